//! A lane: an append-only run of messages, in memory and on disk, and how far each has got.
//!
//! A live message is *fresh* (never handed out), *waiting* (passed over or returned, and ready
//! again) or *out* (someone holds its receipt). An offset in no page is settled.

mod extent;
mod live;
mod load;
mod page;
mod saved;
mod spill;
mod timers;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::extent::{Extent, Place, Shelf};
use self::live::Live;
pub use self::load::{Load, Loaded};
pub use self::page::Run;
use self::page::{Body, InMemory, Page};
pub use self::saved::{Capture, LaneRow, PageRow, Shutdown};
pub use self::spill::{Rewrite, Rewritten};
pub(crate) use self::timers::Expiry;
use self::timers::{Timer, Timers};
use crate::message::{Batch, Message};
use crate::step::{Fact, Step};
use crate::units::Millis;

/// A priority, or one of two special lanes. Higher lanes are served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LaneId(pub u16);

impl LaneId {
    /// Messages that came back to a queue that counts deliveries.
    pub const RETRY: Self = Self(256);
    /// Messages that are not due yet. They are never delivered from here.
    pub const HELD: Self = Self(257);
}

/// All that is needed to settle or return a message that is out. It is used exactly once.
#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub(crate) offset: u64,
    pub(crate) deadline: Millis,
    /// The order key that this message blocks, or zero.
    pub(crate) key: u64,
    pub(crate) body_len: u32,
    pub(crate) lane: LaneId,
    /// Whether the message survives a restart.
    pub(crate) kept: bool,
    pub(crate) redelivered: bool,
}

/// A number of messages and the size of their bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    pub bytes: u64,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            count: a.count + b.count,
            bytes: a.bytes + b.bytes,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// For a consumer.
    Returned,
    /// For an earlier message with the same order key.
    Parked,
}

/// A lookup that may need the disk.
pub(crate) enum Found<T> {
    Here(T),
    Loading,
    Nothing,
}

#[derive(Debug)]
pub struct Lane {
    pub(crate) id: LaneId,
    durable: bool,
    /// In offset order; those on disk come first.
    pages: VecDeque<Page>,
    next_offset: u64,
    /// Live messages from here on are fresh, except those in `taken_early`.
    cursor: u64,
    taken_early: BTreeSet<u64>,
    returned: BTreeMap<u64, Receipt>,
    parked: BTreeMap<u64, Receipt>,
    timers: Timers,
    /// Messages before this offset may have reached a consumer.
    delivered_end: u64,
    /// Fresh messages before this offset may have reached a consumer before the last restart.
    redelivered_end: u64,
    /// Messages before this offset were here at the last crash.
    crash_end: u64,
    ready: Tally,
    ready_kept_bytes: u64,
    kept_bytes: u64,
    unspilled_bytes: usize,
    /// Extents that the next checkpoint lets go of.
    retired: Vec<std::sync::Arc<Extent>>,
}

/// How many pages past the one being delivered are read in advance.
pub(crate) const READ_AHEAD_PAGES: usize = 2;

impl Lane {
    pub fn new(id: LaneId, durable: bool) -> Self {
        Self {
            id,
            durable,
            pages: VecDeque::new(),
            next_offset: 0,
            cursor: 0,
            taken_early: BTreeSet::new(),
            returned: BTreeMap::new(),
            parked: BTreeMap::new(),
            timers: Timers::default(),
            delivered_end: 0,
            redelivered_end: 0,
            crash_end: 0,
            ready: Tally::default(),
            ready_kept_bytes: 0,
            kept_bytes: 0,
            unspilled_bytes: 0,
            retired: Vec::new(),
        }
    }

    /// The fresh and the waiting messages.
    pub(crate) fn ready(&self) -> Tally {
        self.ready
    }

    pub(crate) fn parked(&self) -> usize {
        self.parked.len()
    }

    pub(crate) fn push(&mut self, batch: Batch, step: &mut Step) {
        let run = Run { first: self.next_offset, stored_at: step.now, batch };
        self.ready.count += u64::from(run.batch.count());
        self.ready.bytes += run.batch.body_bytes();
        let kept = self.durable && run.batch.is_persistent();
        if kept {
            self.ready_kept_bytes += run.batch.body_bytes();
            self.kept_bytes += run.batch.body_bytes();
            let (lane, kept_bytes) = (self.id, self.kept_bytes);
            step.facts.push(Fact::Enqueued { lane, run: run.clone(), kept_bytes });
        }
        self.append_page(run, kept.then_some(step.journal_position));
    }

    fn append_page(&mut self, run: Run, journal_position: Option<u64>) {
        let mut timers: Vec<Timer> = run.timers(self.id).collect();
        timers.sort_unstable_by(|a, b| b.cmp(a));
        self.next_offset = self.next_offset.max(run.end());
        let page = Page {
            first: run.first,
            end: run.end(),
            live: Live::Run(0..run.batch.count()),
            body: Body::Memory(InMemory { run, journal_position, timers }),
        };
        self.insert_page(self.pages.len(), page);
    }

    fn insert_page(&mut self, at: usize, page: Page) {
        self.unspilled_bytes += page.unspilled_bytes();
        self.timers.watch(&page);
        self.pages.insert(at, page);
    }

    fn forget_page(&mut self, page: &Page) {
        self.unspilled_bytes -= page.unspilled_bytes();
        self.timers.unwatch(page);
        self.retired.extend(page.disk().map(|disk| disk.extent.clone()));
        if self.pages.capacity() > 4 * self.pages.len() + 64 {
            self.pages.shrink_to(2 * self.pages.len());
        }
    }

    /// The first page that ends after `offset`, or the number of pages.
    #[inline]
    fn page_from(&self, offset: u64) -> usize {
        match self.pages.front() {
            Some(front) if offset < front.end => 0,
            _ => self.pages.partition_point(|page| page.end <= offset),
        }
    }

    /// The run that holds a live message. Asks for it to be read if it is not in memory.
    #[inline]
    pub(crate) fn fetch(&mut self, offset: u64, step: &mut Step) -> Found<Run> {
        let at = self.page_from(offset);
        let Some(page) = self.pages.get_mut(at).filter(|page| page.first <= offset) else {
            return Found::Nothing;
        };
        page.want(self.id, step);
        page.run(offset).map_or(Found::Loading, |run| Found::Here(run.clone()))
    }

    /// The oldest fresh message with up to `most` - 1 that follow it unbroken, and their page.
    #[inline]
    fn fresh_offsets(&self, most: u32) -> Option<(usize, Range<u64>)> {
        let mut from = self.cursor;
        let mut at = self.page_from(from);
        loop {
            let page = self.pages.get(at)?;
            let Some(indexes) = page.live.stretch(page.index_of(from), most) else {
                at += 1;
                continue;
            };
            let offsets = page.offsets(indexes);
            match self.taken_early.range(offsets.clone()).next() {
                Some(&taken) if taken == offsets.start => from = taken + 1,
                Some(&taken) => return Some((at, offsets.start..taken)),
                None => return Some((at, offsets)),
            }
        }
    }

    /// The oldest fresh messages, as far as one run holds them. Has `pages_ahead` more read.
    #[inline]
    pub(crate) fn fresh(
        &mut self,
        pages_ahead: usize,
        step: &mut Step,
    ) -> Found<(Run, Range<u64>)> {
        let Some((at, offsets)) = self.fresh_offsets(256) else { return Found::Nothing };
        self.cursor = offsets.start;
        if self.pages[at].disk().is_some() {
            let ahead = self.pages.iter_mut().skip(at).take(1 + pages_ahead);
            ahead.for_each(|page| page.want(self.id, step));
        }
        match self.pages[at].run(offsets.start) {
            Some(run) => Found::Here((run.clone(), offsets.start..offsets.end.min(run.end()))),
            None => Found::Loading,
        }
    }

    fn is_fresh(&self, offset: u64) -> bool {
        let holds = |page: &Page| page.first <= offset && page.live.contains(page.index_of(offset));
        offset >= self.cursor
            && !self.taken_early.contains(&offset)
            && self.pages.get(self.page_from(offset)).is_some_and(holds)
    }

    /// The receipt that a fresh message gets when it is taken.
    #[inline]
    pub(crate) fn receipt(
        &self,
        offset: u64,
        batch: &Batch,
        message: &Message<'_>,
        deadline: Millis,
    ) -> Receipt {
        Receipt {
            offset,
            deadline,
            key: 0,
            body_len: message.body.len() as u32,
            lane: self.id,
            kept: self.durable && batch.is_persistent(),
            redelivered: offset < self.redelivered_end
                || self.id == LaneId::RETRY
                || message.envelope.survived_crash,
        }
    }

    /// Takes out the first of the messages that `fresh` gave.
    #[inline]
    pub(crate) fn take_fresh(&mut self, receipt: &Receipt) {
        self.cursor = receipt.offset + 1;
        self.count_out(receipt);
    }

    #[inline]
    fn count_out(&mut self, receipt: &Receipt) {
        let bytes = u64::from(receipt.body_len);
        self.ready.count -= 1;
        self.ready.bytes = self.ready.bytes.saturating_sub(bytes);
        if receipt.kept {
            self.ready_kept_bytes = self.ready_kept_bytes.saturating_sub(bytes);
        }
    }

    /// Makes a message that is out ready again, in its old place.
    pub(crate) fn put_back(&mut self, receipt: Receipt, wait: Wait) {
        let bytes = u64::from(receipt.body_len);
        self.ready.count += 1;
        self.ready.bytes += bytes;
        self.ready_kept_bytes += if receipt.kept { bytes } else { 0 };
        self.timers.watch_waiting(&receipt);
        match wait {
            Wait::Returned => self.returned.insert(receipt.offset, receipt),
            Wait::Parked => self.parked.insert(receipt.offset, receipt),
        };
    }

    #[inline]
    pub(crate) fn first_returned(&self) -> Option<Receipt> {
        self.returned.first_key_value().map(|(_, receipt)| *receipt)
    }

    /// The offset of the oldest waiting message.
    pub(crate) fn first_waiting(&self) -> Option<u64> {
        [&self.returned, &self.parked].iter().filter_map(|map| map.keys().next().copied()).min()
    }

    pub(crate) fn take_waiting(&mut self, offset: u64) -> Option<Receipt> {
        let receipt = self.returned.remove(&offset).or_else(|| self.parked.remove(&offset))?;
        self.timers.unwatch_waiting(&receipt);
        self.count_out(&receipt);
        Some(receipt)
    }

    /// Notes that a consumer may have seen this message.
    #[inline]
    pub(crate) fn mark_delivered(&mut self, receipt: &Receipt) {
        self.delivered_end = self.delivered_end.max(receipt.offset + 1);
    }

    /// Removes a message that is out, for good.
    #[inline]
    pub(crate) fn settle(&mut self, receipt: &Receipt, step: &mut Step) {
        let offset = receipt.offset;
        let at = self.page_from(offset);
        let Some(page) = self.pages.get_mut(at).filter(|page| page.first <= offset) else { return };
        if !page.live.remove(page.index_of(offset)) {
            return;
        }
        self.page_shrank(at);
        if !self.taken_early.is_empty() {
            self.taken_early.remove(&offset);
        }
        if receipt.kept {
            self.kept_bytes = self.kept_bytes.saturating_sub(u64::from(receipt.body_len));
            step.settled(self.id, offset..offset + 1, self.kept_bytes);
        }
    }

    /// Says whether the page is still there.
    #[inline]
    fn page_shrank(&mut self, at: usize) -> bool {
        let page = &mut self.pages[at];
        if let Some(disk) = page.disk_mut() {
            disk.changed = true;
        }
        if page.live.is_empty()
            && let Some(page) = self.pages.remove(at)
        {
            self.forget_page(&page);
            return false;
        }
        true
    }

    fn settle_range(&mut self, offsets: Range<u64>) {
        // From the back, where removing a page moves none of the others that are to go.
        let end = self.pages.partition_point(|page| page.first < offsets.end);
        for at in (self.page_from(offsets.start)..end).rev() {
            let page = &mut self.pages[at];
            page.live.remove_range(page.index_of(offsets.start)..page.index_of(offsets.end));
            self.page_shrank(at);
        }
    }

    /// Settles every ready message without reading any, and says how many there were.
    pub(crate) fn purge(&mut self, step: &mut Step) -> u64 {
        let purged = std::mem::take(&mut self.ready).count;
        if purged == 0 {
            return 0;
        }
        let waiting = [&mut self.returned, &mut self.parked].map(std::mem::take);
        let mut ranges: Vec<_> =
            waiting.into_iter().flatten().map(|(offset, _)| offset..offset + 1).collect();
        for &out in self.taken_early.range(self.cursor..) {
            ranges.push(self.cursor..out);
            self.cursor = out + 1;
        }
        ranges.push(self.cursor..self.next_offset);
        self.cursor = self.next_offset;
        self.timers.forget_ready();
        let ready_kept_bytes = std::mem::take(&mut self.ready_kept_bytes);
        self.kept_bytes = self.kept_bytes.saturating_sub(ready_kept_bytes);
        for offsets in ranges.into_iter().filter(|offsets| !offsets.is_empty()) {
            self.settle_range(offsets.clone());
            if self.durable {
                step.settled(self.id, offsets, self.kept_bytes);
            }
        }
        purged
    }

    /// Drops every message, out or not, and keeps only what the next checkpoint must let go of.
    pub(crate) fn clear(&mut self) {
        self.settle_range(0..u64::MAX);
        *self = Self { retired: std::mem::take(&mut self.retired), ..Self::new(self.id, false) };
    }
}
