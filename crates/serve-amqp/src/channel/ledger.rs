//! A channel's unsettled deliveries, in order of tag.
//!
//! One that is settled out of turn leaves a gap, so that settling never moves the others.

use std::collections::VecDeque;

use leveret_core::lane::Receipt;

/// Room for this many entries is always kept.
const KEPT_ENTRIES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) tag: u64,
    pub(super) source: usize,
    /// None if the message has been taken back for a timeout. Settling it is then no fault.
    pub(super) receipt: Option<Receipt>,
    is_gap: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The first is never a gap.
    entries: VecDeque<Entry>,
    gaps: usize,
}

impl Ledger {
    #[inline]
    pub(super) fn push(&mut self, tag: u64, source: usize, receipt: Receipt) {
        self.entries.push_back(Entry { tag, source, receipt: Some(receipt), is_gap: false });
    }

    /// Where the unsettled delivery with this tag is.
    #[inline]
    pub(super) fn find(&self, tag: u64) -> Option<usize> {
        let guess = usize::try_from(tag.checked_sub(self.entries.front()?.tag)?).ok()?;
        let at = match self.entries.get(guess) {
            Some(entry) if entry.tag == tag => guess,
            _ => self.entries.binary_search_by_key(&tag, |entry| entry.tag).ok()?,
        };
        (!self.entries[at].is_gap).then_some(at)
    }

    /// Takes out the entry that `find` found.
    #[inline]
    pub(super) fn take(&mut self, at: usize) -> Entry {
        let entry = self.entries[at];
        if at > 0 {
            self.entries[at].is_gap = true;
            self.gaps += 1;
            if self.gaps > KEPT_ENTRIES.max(self.entries.len() / 2) {
                self.close_gaps();
            }
            return entry;
        }
        self.entries.pop_front();
        while self.gaps > 0 && self.entries.pop_front_if(|entry| entry.is_gap).is_some() {
            self.gaps -= 1;
        }
        if self.entries.is_empty() {
            self.entries.shrink_to(KEPT_ENTRIES);
        }
        entry
    }

    /// Takes out the oldest entry, if its tag is `tag` or less.
    #[inline]
    pub(super) fn take_through(&mut self, tag: u64) -> Option<Entry> {
        (self.entries.front()?.tag <= tag).then(|| self.take(0))
    }

    fn close_gaps(&mut self) {
        self.entries.retain(|entry| !entry.is_gap);
        self.gaps = 0;
    }

    /// Puts back entries that were taken out.
    pub(super) fn restore(&mut self, entries: impl ExactSizeIterator<Item = Entry>) {
        if entries.len() > 0 {
            self.close_gaps();
            self.entries.extend(entries);
            self.entries.make_contiguous().sort_by_key(|entry| entry.tag);
        }
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut().filter(|entry| !entry.is_gap)
    }
}
