//! The message ids that a deduplicating queue has stored within its window.

use std::sync::atomic::Ordering::Relaxed;

use leveret_core::dedup::SeenIds;
use leveret_core::units::Millis;
use leveret_store::StoreError;
use parking_lot::{Mutex, MutexGuard};

use super::LiveQueue;
use crate::Node;
use crate::storage::SegmentShelf;

/// An id lasts no longer than its message could have: otherwise a restart would lose the message
/// and then drop the publisher's second try.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub(crate) kept: SeenIds,
    pub(crate) transient: SeenIds,
    /// What the node's memory count has for these.
    pub(crate) accounted: u64,
}

impl Seen {
    pub(crate) fn contains(
        &self,
        id: u128,
        since: Millis,
        shelf: &SegmentShelf,
    ) -> Result<bool, StoreError> {
        Ok(self.kept.contains(id, since, shelf)? || self.transient.contains(id, since, shelf)?)
    }

    pub(crate) fn ids(&mut self, kept: bool) -> &mut SeenIds {
        if kept { &mut self.kept } else { &mut self.transient }
    }

    pub(crate) fn wants_work(&self) -> bool {
        self.kept.wants_work() || self.transient.wants_work()
    }

    pub(crate) fn account(&mut self, node: &Node) {
        let bytes = (self.kept.unspilled_bytes() + self.transient.unspilled_bytes()) as u64;
        if bytes != self.accounted {
            node.account_memory(std::mem::replace(&mut self.accounted, bytes), bytes);
        }
    }
}

impl LiveQueue {
    /// Ids stored at this time or before no longer count. None if the queue has no window.
    #[inline]
    pub(crate) fn window_start(&self, now: Millis) -> Option<Millis> {
        let window_ms = self.deduplication_window_ms.load(Relaxed);
        (window_ms > 0).then(|| Millis(now.0.saturating_sub(window_ms)))
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.get_or_init(Box::default).lock()
    }

    pub(crate) fn has_seen(&self) -> bool {
        self.seen.get().is_some()
    }

    pub(crate) fn seen_if_any(&self) -> Option<MutexGuard<'_, Seen>> {
        self.seen.get().map(|seen| Mutex::lock(seen))
    }
}
