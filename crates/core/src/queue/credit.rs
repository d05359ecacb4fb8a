//! A prefetch limit that several consumers share, even on different queues.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU16};

/// Deliveries are counted even with no limit, because one may be set at any time.
#[derive(Debug, Default)]
pub struct SharedCredit {
    limit: AtomicU16,
    used: AtomicI64,
}

impl SharedCredit {
    /// Zero lifts the limit.
    pub fn set_limit(&self, limit: u16) {
        self.limit.store(limit, Relaxed);
    }

    #[inline]
    pub fn is_limited(&self) -> bool {
        self.limit.load(Relaxed) > 0
    }

    /// The caller then has each of the sharing consumers' queues advance.
    pub fn release(&self, deliveries: u32) {
        self.used.fetch_sub(deliveries.into(), Relaxed);
    }

    pub(super) fn charge(&self, deliveries: u32) {
        self.used.fetch_add(deliveries.into(), Relaxed);
    }

    pub(super) fn room(&self) -> u64 {
        match self.limit.load(Relaxed) {
            0 => u64::MAX,
            limit => u64::try_from(i64::from(limit) - self.used.load(Relaxed)).unwrap_or(0),
        }
    }

    pub(super) fn try_claim(&self) -> bool {
        let limit = i64::from(self.limit.load(Relaxed));
        self.used.fetch_update(Relaxed, Relaxed, |used| (used < limit).then_some(used + 1)).is_ok()
    }
}
