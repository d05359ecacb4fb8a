//! Writes messages and deduplication ids to segments, and rewrites those that are mostly dead.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use leveret_core::lane::{LaneId, Place, Rewrite};
use leveret_core::queue::Queue;
use leveret_core::units::Millis;
use leveret_store::{Durability, Position, SegmentWriter, StoreError};
use tracing::error;

use super::housekeeper::Housekeeper;
use super::shelf::place;
use crate::{Alarm, LiveQueue, Node};

/// One sweep rewrites no more extents than this, so that spills do not wait long for it.
const MOST_COMPACTIONS: usize = 256;

fn store(
    node: &Node,
    segments: &mut SegmentWriter,
    bytes: &[u8],
    kept: bool,
) -> Result<Place, StoreError> {
    node.pressure.spend_disk_room(bytes.len() as u64);
    let durability = if kept { Durability::Synced } else { Durability::Scratch };
    segments.append(&[bytes], durability).map(place)
}

fn is_damage(error: &StoreError) -> bool {
    matches!(error, StoreError::Damaged { .. })
}

impl Housekeeper {
    fn rewrite(&mut self, queue: &Arc<LiveQueue>, rewrite: &Rewrite) -> Result<(), StoreError> {
        let Self { node, segments, buffer, .. } = self;
        let write = |bytes: &[u8], kept| store(node, segments, bytes, kept);
        let rewritten = rewrite.perform(&node.storage.shelf, buffer, write)?;
        node.change(queue, |state, step| {
            state.queue.rewritten(rewritten, step);
            node.storage.mark_dirty(queue, state);
        });
        Ok(())
    }

    /// Writes the extent that `plan` gives, told whether to merge, and says if there was one.
    fn spill(
        &mut self,
        queue: &Arc<LiveQueue>,
        plan: impl Fn(&Queue, bool) -> Option<Rewrite>,
    ) -> Result<bool, StoreError> {
        let mut attempt = |merge| {
            let Some(rewrite) = plan(&queue.state.lock().queue, merge) else { return Ok(false) };
            self.rewrite(queue, &rewrite).map(|()| true)
        };
        // A damaged neighbour is reported when a consumer gets to it, and must not stop the rest.
        attempt(true).or_else(|error| if is_damage(&error) { attempt(false) } else { Err(error) })
    }

    /// Does one job for each set of ids, and says whether there was any.
    fn spill_ids(&mut self, queue: &Arc<LiveQueue>, flush: bool) -> Result<bool, StoreError> {
        let Self { node, segments, .. } = self;
        let since = queue.window_start(node.now()).unwrap_or(Millis::NEVER);
        let mut has_worked = false;
        for kept in [true, false] {
            let job = queue.seen_if_any().and_then(|mut seen| seen.ids(kept).plan(since, flush));
            let Some(job) = job else { continue };
            match job.perform(&node.storage.shelf, |bytes| store(node, segments, bytes, kept)) {
                Ok(done) => {
                    let mut seen = queue.seen();
                    seen.ids(kept).accept(done);
                    seen.account(node);
                    node.storage.mark_dirty(queue, &mut queue.state.lock());
                    has_worked = true;
                }
                Err(cause) if is_damage(&cause) => {
                    error!("cannot read the deduplication ids of {}: {cause}", queue.resource());
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(has_worked)
    }

    /// Gives each listed queue one turn. One that needs more lists itself again.
    pub(super) fn spill_listed(&mut self) -> Result<(), StoreError> {
        let node = self.node.clone();
        let mut listed = std::mem::take(&mut *node.storage.spilling.lock());
        while let Some(queue) = listed.pop() {
            queue.state.lock().is_spilling = false;
            if let Err(error) = self.take_turn(&queue) {
                queue.state.lock().is_spilling = true;
                node.storage.spilling.lock().extend(listed.into_iter().chain([queue]));
                return Err(error);
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, queue: &Arc<LiveQueue>) -> Result<(), StoreError> {
        let most = self.node.settings.budget.backlog as usize;
        self.spill(queue, |queue, merge| {
            (queue.backlog_bytes() >= most).then(|| queue.plan_backlog_spill(merge))?
        })?;
        if self.spill_ids(queue, false)? && queue.seen().wants_work() {
            self.node.storage.list_for_spill(queue, &mut queue.state.lock());
        }
        Ok(())
    }

    /// Spills from the largest queues until memory is well within its budget.
    pub(super) fn relieve_memory(&mut self) -> Result<(), StoreError> {
        let node = self.node.clone();
        let is_short = node.pressure.is_raised(Alarm::Memory);
        if is_short {
            self.buffer = Vec::new();
        }
        let budget = if is_short { 0 } else { node.unspilled_budget() };
        let Some(over) = node.pressure.unspilled.load(Relaxed).checked_sub(budget + 1) else {
            return Ok(());
        };
        let id_bytes = |queue: &LiveQueue| queue.seen_if_any().map_or(0, |seen| seen.accounted);
        let size = |queue: &LiveQueue| queue.unspilled_bytes() + id_bytes(queue);
        let mut queues: Vec<_> = node.all_queues().into_iter().map(|q| (size(&q), q)).collect();
        queues.retain(|(bytes, _)| *bytes > 0);
        queues.sort_unstable_by_key(|(bytes, _)| Reverse(*bytes));
        let mut wanted = over + 1 + budget / 8;
        for (bytes, queue) in queues {
            if wanted == 0 {
                break;
            }
            // Counted out beforehand, or a fast publisher could keep this going for ever.
            let mut quota = bytes.min(wanted);
            wanted -= quota;
            if id_bytes(&queue) > queue.unspilled_bytes() {
                quota = quota.saturating_sub(id_bytes(&queue));
                self.spill_ids(&queue, true)?;
            }
            while quota > 0 && self.spill(&queue, Queue::plan_memory_spill)? {
                quota = quota.saturating_sub(self.buffer.len() as u64);
                node.pressure.relieve();
            }
        }
        Ok(())
    }

    /// Writes out whatever is only in the journal before `position`.
    pub(super) fn unpin_before(&mut self, position: Position) -> Result<(), StoreError> {
        let behind = self.pins.values().filter(|(_, from)| *from < position);
        let mut queues: Vec<_> = behind.map(|(queue, _)| queue.clone()).collect();
        queues.sort_unstable_by_key(|queue| queue.id);
        for queue in queues {
            while self.spill(&queue, |queue, merge| queue.plan_journal_spill(position.0, merge))? {}
            let ids_from = || queue.seen_if_any()?.kept.journal_needed_from();
            while ids_from().is_some_and(|from| from < position.0)
                && self.spill_ids(&queue, true)?
            {}
        }
        Ok(())
    }

    /// Forgets expired ids, and moves what is still live out of extents and files that are not.
    pub(super) fn compact(&mut self) -> Result<(), StoreError> {
        let node = self.node.clone();
        let sparse = self
            .segments
            .usage()
            .filter(|file| !file.open && file.live_bytes < file.total_bytes / 4);
        let sparse: Vec<u64> = sparse.map(|usage| usage.file).collect();
        let mut turns = 0..MOST_COMPACTIONS;
        for queue in node.all_queues() {
            self.expire_ids(&queue);
            let plan = |after| queue.state.lock().queue.plan_compaction(after, &sparse);
            let mut after = (LaneId(0), 0);
            while let Some(rewrite) = plan(after)
                && turns.next().is_some()
            {
                after = (rewrite.lane(), rewrite.offsets().end);
                match self.rewrite(&queue, &rewrite) {
                    Err(error) if !is_damage(&error) => return Err(error),
                    _ => self.spill_listed()?,
                }
            }
        }
        Ok(())
    }

    fn expire_ids(&self, queue: &Arc<LiveQueue>) {
        let Some(mut seen) = queue.seen_if_any() else { return };
        let since = queue.window_start(self.node.now()).unwrap_or(Millis::NEVER);
        if seen.kept.expire(since) | seen.transient.expire(since) {
            seen.account(&self.node);
            self.node.storage.mark_dirty(queue, &mut queue.state.lock());
        }
    }
}
