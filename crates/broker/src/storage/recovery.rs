//! Opens the data folder, and builds the node from what replay found there.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use leveret_core::lane::Shutdown;
use leveret_core::units::QueueId;
use leveret_store::{Checkpoint, Disk, Journal, Reserve, Segments, StoreError};
use parking_lot::Mutex;

use super::housekeeper::Housekeeper;
use super::loader::Loader;
use super::log::{Log, Preparer, Syncer};
use super::replay::{Contents, Replay};
use super::shelf::location;
use super::{Chores, Row, SegmentShelf, Storage};
use crate::timers::Timekeeper;
use crate::{Chore, Clock, LiveQueue, Node, Settings, Signal, Vhost};

const UNDECODABLE: &str = "it cannot be decoded, though its checksum is right";

impl Node {
    /// Recovers the node that `disk` holds, or starts an empty one.
    pub fn open(
        disk: Arc<dyn Disk>,
        clock: Arc<dyn Clock>,
        settings: Settings,
    ) -> Result<(Arc<Self>, Chores), StoreError> {
        match Self::recover(disk.clone(), clock.clone(), settings.clone()) {
            Err(error) if error.is_full_disk() => {
                Reserve::new(disk.clone(), 0).release()?;
                Self::recover(disk, clock, settings)
            }
            opened => opened,
        }
    }

    fn recover(
        disk: Arc<dyn Disk>,
        clock: Arc<dyn Clock>,
        settings: Settings,
    ) -> Result<(Arc<Self>, Chores), StoreError> {
        let damaged =
            |place: &dyn Display, what: &dyn Display| StoreError::damaged(disk.root(), place, what);
        let limits = settings.budget.files;
        let checkpoint = Checkpoint::open(disk.clone())?;
        let mut replay = Replay::default();
        checkpoint.load(|key, value| {
            let row = format_args!("row {} of the checkpoint", key.escape_ascii());
            replay.row(key, value).ok_or_else(|| damaged(&row, &UNDECODABLE))
        })?;
        let mark = checkpoint.mark();
        let (journal, writer) = Journal::recover(disk.clone(), limits, &mark, |span, record| {
            let place = format_args!("position {} of the journal", span.start.0);
            replay.record(span.start, record).ok_or_else(|| damaged(&place, &UNDECODABLE))
        })?;
        let live = replay.queues.values().flat_map(Contents::places).map(location);
        let (segments, reader) = Segments::open(disk.clone(), limits, live)?;

        let (backup_requests, requested_backups) = std::sync::mpsc::channel();
        let storage = Storage {
            disk: disk.clone(),
            log: Log::new(journal, writer, replay.changes),
            shelf: SegmentShelf { reader, folder: disk.root().into() },
            loads: Default::default(),
            housekeeping: Signal::default(),
            backup_requests,
            dirty: Mutex::default(),
            spilling: Mutex::default(),
        };
        let node = Arc::new(Self::new(settings, clock, storage));
        node.pressure.replay_from.store(mark.replay_from.0, Relaxed);
        node.reserve_queue_id(QueueId(replay.highest_queue_id));
        let shutdown = node
            .restore(replay.rows.into_values().collect(), replay.queues)
            .map_err(|what| damaged(&"its definitions", &what))?;
        if shutdown == Shutdown::Clean {
            node.storage.log.save([Row::CleanStop.delete()]);
            // Before any delivery, or a crash would bring that message back unmarked.
            node.sync()?;
        }

        let mut housekeeper =
            Housekeeper::new(node.clone(), checkpoint, segments, requested_backups);
        housekeeper.reserve.refill()?;
        housekeeper.check_disk(false)?;
        let others: Vec<Box<dyn Chore>> = vec![
            Box::new(Syncer::new(node.clone())),
            Box::new(Preparer(node.clone())),
            Box::new(Loader::new(node.clone())),
            Box::new(Timekeeper(node.clone())),
        ];
        Ok((node, Chores { housekeeper, others }))
    }

    fn reserve_queue_id(&self, id: QueueId) {
        self.next_queue_id.fetch_max(id.0.saturating_add(1), Relaxed);
    }

    fn restore(
        &self,
        mut rows: Vec<Row>,
        mut contents: BTreeMap<QueueId, Contents>,
    ) -> Result<Shutdown, String> {
        // Each row after those that it refers to.
        rows.sort_by_key(|row| match row {
            Row::Queue { .. } | Row::Exchange { .. } => 1,
            Row::Binding { .. } => 2,
            _ => 0,
        });
        let vhost = |name: &str| self.vhost(name).ok_or(format!("vhost '{name}' is missing"));
        let mut shutdown = Shutdown::Crash;
        for row in rows {
            match row {
                Row::ClusterId(id) => *self.cluster_id.lock() = Some(id),
                Row::CleanStop => shutdown = Shutdown::Clean,
                Row::NextQueueId(id) => _ = self.next_queue_id.fetch_max(id, Relaxed),
                Row::Parameter { name, json } => _ = self.parameters.lock().insert(name, json),
                Row::Vhost { name, settings } => {
                    self.vhosts.write().insert(name.as_str().into(), Vhost::new(&name, settings));
                }
                Row::Policy { vhost: name, kind, policy } => {
                    vhost(&name)?.tables.write().policies.set(kind, policy);
                }
                Row::Queue { id, vhost: name, definition } => {
                    self.restore_queue(&vhost(&name)?, id, definition).map_err(|r| r.text)?;
                }
                Row::Exchange { vhost: name, definition, delay_line } => {
                    self.restore_exchange(&vhost(&name)?, definition, delay_line)
                        .map_err(|refusal| refusal.text)?;
                }
                Row::Binding { vhost: name, binding } => {
                    vhost(&name)?.tables.write().topology.bind(binding).map_err(|r| r.text)?;
                }
                Row::HeldKey { queue, key } => {
                    contents.entry(queue).or_default().held_keys.push(key)
                }
                Row::Rejection { queue, lane, offset } => {
                    contents.entry(queue).or_default().rejections.push((lane, offset))
                }
                other => self.accounts.restore(other).ok_or("a permission has no user")?,
            }
        }
        let queues = self.all_queues();
        for queue in &queues {
            self.reserve_queue_id(queue.id);
            if let Some(contents) = contents.remove(&queue.id) {
                self.refill(queue, contents, shutdown);
            }
        }
        if let Some(id) = contents.keys().next() {
            return Err(format!("there are messages of queue {}, which is not defined", id.0));
        }
        // This sets their timers, now that all are there to take one another's dead letters.
        queues.iter().for_each(|queue| self.change(queue, |_, _| ()));
        Ok(shutdown)
    }

    fn refill(
        &self,
        queue: &Arc<LiveQueue>,
        Contents { lanes, seen, held_keys, rejections, is_replayed }: Contents,
        shutdown: Shutdown,
    ) {
        if let Some(ids) = seen {
            let mut seen = queue.seen();
            seen.kept = ids;
            seen.account(self);
        }
        let mut state = queue.state.lock();
        state.queue.restore(lanes.into_values(), held_keys, shutdown);
        state.queue.restore_rejections(rejections);
        if is_replayed {
            self.storage.mark_dirty(queue, &mut state);
        }
        if queue.has_seen() {
            self.storage.list_for_spill(queue, &mut state);
        }
    }
}
