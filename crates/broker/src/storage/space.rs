//! Keeps the node going on a full disk.
//!
//! Space comes back only through a checkpoint, which needs some itself, as do the acknowledgements
//! before it. The reserve is lent to those two for a moment at a time, and is taken back before
//! anything else is written.

use leveret_store::{Action, StoreError};

use super::housekeeper::Housekeeper;
use super::shelf::location;
use crate::{Alarm, Node, Pause};

const RETRY_MS: u64 = 100;

/// Says whether the disk was full.
pub(super) fn tolerate_full_disk<T>(result: Result<T, StoreError>) -> Result<bool, StoreError> {
    result.map(|_| false).or_else(|error| if error.is_full_disk() { Ok(true) } else { Err(error) })
}

impl Node {
    /// How long the journal's chore waits after a write.
    pub(super) fn pause_after<T>(&self, write: Result<T, StoreError>) -> Result<Pause, StoreError> {
        if !tolerate_full_disk(write)? {
            return Ok(Pause::None);
        }
        // Later, the housekeeper's own pace limits how fast the reserve is spent.
        if !self.pressure.is_raised(Alarm::Disk) {
            self.storage.housekeeping.raise();
        }
        Ok(Pause::millis(RETRY_MS))
    }
}

impl Housekeeper {
    pub(super) fn check_disk(&mut self, is_full: bool) -> Result<(), StoreError> {
        let (node, disk) = (&self.node, &self.node.storage.disk);
        let failed =
            |source| StoreError::Io { action: Action::Read, path: disk.root().into(), source };
        // First, so that what is written meanwhile counts twice rather than not at all.
        let synced = node.synced();
        let free = disk.free_bytes().map_err(failed)?;
        // Without a margin, publishers would be let in just to fill it again.
        self.is_full = is_full
            || !self.reserve.is_whole()
            || (self.is_full && free < node.settings.budget.files.journal_file_bytes);
        node.report_disk(free, synced, self.is_full);
        if node.pressure.is_raised(Alarm::Disk) {
            node.storage.log.journal.trim_spares(1)?;
        }
        Ok(())
    }

    /// For when the journal or the checkpoint has run out of space.
    pub(super) fn draw_on_reserve(&mut self) -> Result<(), StoreError> {
        self.check_disk(true)?;
        let journal = &self.node.storage.log.journal;
        if journal.is_interrupted() {
            // The writer must finish its block where it began it.
            journal.trim_spares(0)?;
        }
        // Neither a trickle of acknowledgements nor another program may get what freeing space takes.
        if self.can_free_space() {
            self.reserve.release()?;
        } else {
            tolerate_full_disk(self.reserve.release_most())?;
        }
        tolerate_full_disk(self.node.sync().and_then(|_| self.take_checkpoint()))?;
        self.reserve.refill()
    }

    /// Whether committing what has been captured would let a file go.
    fn can_free_space(&self) -> bool {
        let journal = &self.node.storage.log.journal;
        let replay_from = self.pinned_from().unwrap_or(journal.appended());
        journal.bytes_from(replay_from) < journal.bytes_from(self.checkpoint.mark().replay_from)
            || self.segments.would_empty_a_file(self.retired.iter().copied().map(location))
    }
}
