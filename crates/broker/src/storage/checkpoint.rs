//! Saves what has changed, so that the journal before it and dead segments can go.
//!
//! Queues are captured one by one while they keep changing. Replay starts before any capture, and
//! a fact that a row already reflects does no harm.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use leveret_core::lane::Capture;
use leveret_core::units::{Millis, QueueId};
use leveret_store::{Mark, Position, StoreError};

use super::housekeeper::Housekeeper;
use super::shelf::location;
use super::{Row, keys};
use crate::LiveQueue;

impl Housekeeper {
    pub(super) fn take_checkpoint(&mut self) -> Result<(), StoreError> {
        let node = self.node.clone();
        let (log, last) = (&node.storage.log, self.checkpoint.mark());
        let covered = log.appended();
        let dirty = std::mem::take(&mut *node.storage.dirty.lock());
        dirty.into_iter().for_each(|queue| self.capture(queue));
        // After the captures, so that a queue's deletion comes after its last rows.
        self.changes.append(&mut log.take_changes());

        let pinned = self.pinned_from().unwrap_or(covered);
        let replay_from = pinned.min(covered).max(last.replay_from);
        if !self.changes.is_empty() || replay_from > last.replay_from {
            let synced = node.sync()?;
            self.segments.sync()?;
            self.changes.push(Row::NextQueueId(node.next_queue_id.load(Relaxed)).put());
            self.checkpoint.commit(&self.changes, Mark { replay_from, synced })?;
            self.changes = Vec::new();
            node.pressure.replay_from.store(replay_from.0, Relaxed);
        }
        self.covered = covered;
        self.retired.drain(..).for_each(|place| self.segments.release(location(place)));
        self.segments.collect()?;
        log.journal.release_before(replay_from)
    }

    /// The start of the oldest record that a captured queue still needs.
    pub(super) fn pinned_from(&self) -> Option<Position> {
        self.pins.values().map(|(_, from)| *from).min()
    }

    fn capture(&mut self, queue: Arc<LiveQueue>) {
        // Held throughout, so that no id slips in between the two parts.
        let mut seen = queue.seen_if_any();
        let mut state = queue.state.lock();
        // The first id may have arrived since the line above; the next checkpoint must not miss it.
        if seen.is_none() && queue.has_seen() {
            drop(state);
            drop(seen);
            return self.capture(queue);
        }
        state.is_dirty = false;
        let (lanes, is_closed) = (state.queue.capture(), state.queue.is_closed());
        let mut needed_from = state.queue.journal_needed_from();
        drop(state);
        lanes.into_iter().for_each(|lane| self.save_lane(queue.id, lane));

        if let Some(seen) = &mut seen {
            if is_closed {
                seen.kept.expire(Millis::NEVER);
                seen.transient.expire(Millis::NEVER);
                seen.account(&self.node);
            }
            let (id, kept) = (queue.id, seen.kept.capture());
            self.changes.extend(kept.removed.iter().map(|&run| keys::seen_run(id, run).delete()));
            let added = kept.added.into_iter();
            self.changes
                .extend(added.map(|(number, row)| Row::SeenRun { queue: id, number, row }.put()));
            self.retired.extend(kept.retired.into_iter().chain(seen.transient.capture().retired));
            needed_from = needed_from.into_iter().chain(seen.kept.journal_needed_from()).min();
        }
        drop(seen);
        if is_closed {
            // Its deletion is journaled under this lock, and must be synced before its data goes.
            drop(queue.vhost.tables.read());
        }
        match needed_from {
            Some(from) => self.pins.insert(queue.id, (queue, Position(from))),
            None => self.pins.remove(&queue.id),
        };
    }

    fn save_lane(&mut self, queue: QueueId, Capture { lane, row, retired, changed }: Capture) {
        for extent in retired {
            self.retired.push(extent.place);
            self.changes
                .extend(extent.kept.then(|| keys::page(queue, lane, extent.first).delete()));
        }
        self.changes.extend(changed.into_iter().map(|row| Row::Page { queue, lane, row }.put()));
        self.changes.extend(row.map(|row| Row::Lane { queue, lane, row }.put()));
    }
}
