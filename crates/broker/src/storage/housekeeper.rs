//! Decides when to spill, checkpoint and compact. It alone writes segments and the checkpoint.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use hashbrown::HashMap;
use leveret_core::lane::Place;
use leveret_core::units::QueueId;
use leveret_store::{Change, Checkpoint, Position, Reserve, SegmentWriter, StoreError};

use super::Row;
use super::backup::{Backups, Request};
use super::space::tolerate_full_disk;
use crate::{Alarm, Chore, LiveQueue, Node, Pause, Signal};

const TICK_MS: u64 = 250;
const CHECKPOINT_MS: u64 = 2_000;
const SWEEP_MS: u64 = 10_000;
/// An idle node keeps no more written-out journal files than this.
const IDLE_SPARES: usize = 1;

pub(super) struct Housekeeper {
    pub(super) node: Arc<Node>,
    pub(super) checkpoint: Checkpoint,
    pub(super) segments: SegmentWriter,
    pub(super) buffer: Vec<u8>,
    /// Queues that have something only in the journal, and from where.
    pub(super) pins: HashMap<QueueId, (Arc<LiveQueue>, Position)>,
    /// What has been captured, and awaits a commit.
    pub(super) changes: Vec<Change>,
    pub(super) retired: Vec<Place>,
    /// Where the journal ended when the last checkpoint began.
    pub(super) covered: Position,
    pub(super) backup_requests: Receiver<Request>,
    pub(super) backups: Backups,
    pub(super) reserve: Reserve,
    /// Whether a write has lately failed for lack of space.
    pub(super) is_full: bool,
    checkpointed_at: u64,
    swept_at: u64,
    swept_to: Position,
}

impl Housekeeper {
    pub(super) fn new(
        node: Arc<Node>,
        checkpoint: Checkpoint,
        segments: SegmentWriter,
        backup_requests: Receiver<Request>,
    ) -> Self {
        let (now, covered) = (node.steady_millis(), checkpoint.mark().replay_from);
        Self {
            reserve: Reserve::new(node.storage.disk.clone(), node.settings.disk_reserve),
            is_full: false,
            node,
            checkpoint,
            segments,
            buffer: Vec::new(),
            pins: HashMap::new(),
            changes: Vec::new(),
            retired: Vec::new(),
            covered,
            backup_requests,
            backups: Backups::default(),
            checkpointed_at: now,
            swept_at: now,
            swept_to: covered,
        }
    }

    fn checkpoint_if_due(&mut self, now: u64) -> Result<(), StoreError> {
        let (budget, appended) = (self.node.settings.budget, self.node.journaled());
        let replay_from = self.checkpoint.mark().replay_from;
        let replay = appended.0 - replay_from.0;
        let padding = self.node.storage.log.journal.bytes_from(replay_from).saturating_sub(replay);
        let is_padded = padding > budget.longest_pin() + 2 * budget.files.journal_file_bytes;
        if appended.0 / budget.checkpoint == self.covered.0 / budget.checkpoint
            && replay <= budget.longest_replay()
            && !is_padded
            && now < self.checkpointed_at + CHECKPOINT_MS
        {
            return Ok(());
        }
        self.checkpointed_at = now;
        // An idle node writes everything out, so that a restart has nothing to replay.
        let is_idle = appended == self.covered;
        let wants_space = is_padded || self.node.pressure.is_raised(Alarm::Disk);
        let slack = if is_idle || wants_space { 0 } else { budget.longest_pin() };
        if self.reserve.is_whole() {
            // On a full disk it is the checkpoint that frees space.
            tolerate_full_disk(self.unpin_before(Position(appended.0.saturating_sub(slack))))?;
        }
        self.take_checkpoint()
    }

    fn sweep_if_due(&mut self, now: u64) -> Result<(), StoreError> {
        if now < self.swept_at + SWEEP_MS {
            return Ok(());
        }
        self.swept_at = now;
        let appended = self.node.journaled();
        let traffic = appended.0 - std::mem::replace(&mut self.swept_to, appended).0;
        if traffic < self.node.settings.budget.checkpoint {
            self.node.storage.log.journal.trim_spares(IDLE_SPARES)?;
            self.buffer = Vec::new();
        }
        self.compact()
    }

    pub(super) fn finish(&mut self) -> Result<(), StoreError> {
        let node = self.node.clone();
        // How far each lane has been delivered is in no record, only in its row.
        for queue in node.all_queues().iter().filter(|queue| queue.definition.durable) {
            let mut state = queue.state.lock();
            if state.queue.has_messages() {
                node.storage.mark_dirty(queue, &mut state);
            }
        }
        if tolerate_full_disk(self.save_all())? {
            node.storage.log.journal.trim_spares(0)?;
            self.reserve.release()?;
            return self.save_all().and(self.reserve.refill());
        }
        Ok(())
    }

    fn save_all(&mut self) -> Result<(), StoreError> {
        self.node.sync()?;
        self.take_checkpoint()?;
        self.node.storage.log.save([Row::CleanStop.put()]);
        self.node.sync()?;
        self.node.storage.log.seal()
    }
}

impl Chore for Housekeeper {
    fn name(&self) -> &'static str {
        "housekeeper"
    }

    fn signal(&self) -> &Signal {
        &self.node.storage.housekeeping
    }

    fn step(&mut self) -> Result<Pause, StoreError> {
        let now = self.node.steady_millis();
        self.serve_backups(now)?;
        self.reserve.refill()?;
        let is_full = !self.reserve.is_whole()
            || tolerate_full_disk(self.spill_listed())?
                | tolerate_full_disk(self.relieve_memory())?
                | tolerate_full_disk(self.sweep_if_due(now))?;
        let is_stuck = tolerate_full_disk(self.checkpoint_if_due(now))?
            || self.node.storage.log.journal.is_interrupted();
        if is_stuck {
            self.draw_on_reserve()?;
        }
        self.check_disk(is_full || is_stuck)?;
        let node = &self.node;
        node.pressure.relieve();
        let has_more = !node.storage.spilling.lock().is_empty()
            || node.pressure.unspilled.load(Relaxed) > node.unspilled_budget();
        Ok(if has_more && !self.is_full { Pause::None } else { Pause::millis(TICK_MS) })
    }
}
