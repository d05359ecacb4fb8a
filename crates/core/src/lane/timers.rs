//! Finds the lane's next message to expire or fall due, wherever it sits.
//!
//! Memory holds one timer for each page, plus the messages read from disk just before their time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::load::{Load, TimedPage};
use super::page::{Body, Page};
use super::{Found, Lane, LaneId, Receipt};
use crate::message::{Batch, Stored};
use crate::step::Step;
use crate::units::Millis;

/// Messages on disk are read this long before their time, so that they are not late.
const LOOKAHEAD_MS: u64 = 100;
/// Reading in advance pauses when this much has been read.
const LOOKAHEAD_BYTES: usize = 2 << 20;
const PAGES_PER_LOAD: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Timer {
    pub(super) at: Millis,
    pub(super) offset: u64,
}

#[derive(Debug, Default)]
pub(super) struct Timers {
    memory_pages: BTreeSet<Timer>,
    disk_pages: BTreeSet<Timer>,
    waiting: BTreeSet<Timer>,
    read: BTreeMap<Timer, Batch>,
    read_bytes: usize,
    pub(super) loading: bool,
}

/// The next thing to happen in a lane by time. It may turn out to concern a settled message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Expiry {
    timer: Timer,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Waiting,
    Read,
    MemoryPage,
    DiskPage,
    /// The oldest fresh message, by the queue's TTL.
    Head,
}

impl Expiry {
    pub(crate) fn at(&self) -> Millis {
        self.timer.at
    }
}

impl Timers {
    fn next_of(&mut self, page: &Page) -> Option<(&mut BTreeSet<Timer>, Timer)> {
        match &page.body {
            Body::Memory(memory) => Some((&mut self.memory_pages, *memory.timers.last()?)),
            Body::Disk(disk) => Some((&mut self.disk_pages, disk.next_timer?.0)),
        }
    }

    pub(super) fn watch(&mut self, page: &Page) {
        if let Some((set, timer)) = self.next_of(page) {
            set.insert(timer);
        }
    }

    pub(super) fn unwatch(&mut self, page: &Page) {
        if let Some((set, timer)) = self.next_of(page) {
            set.remove(&timer);
        }
    }

    pub(super) fn watch_waiting(&mut self, receipt: &Receipt) {
        if receipt.deadline != Millis::NEVER {
            self.waiting.insert(Timer { at: receipt.deadline, offset: receipt.offset });
        }
    }

    pub(super) fn unwatch_waiting(&mut self, receipt: &Receipt) {
        self.waiting.remove(&Timer { at: receipt.deadline, offset: receipt.offset });
    }

    pub(super) fn forget_ready(&mut self) {
        self.waiting.clear();
        self.read.clear();
        self.read_bytes = 0;
    }

    pub(super) fn add_read(&mut self, timer: Timer, batch: Batch) {
        self.read_bytes += cost(&batch);
        self.read_bytes -= self.read.insert(timer, batch).as_ref().map_or(0, cost);
    }
}

fn cost(batch: &Batch) -> usize {
    size_of::<(Timer, Batch)>() + batch.bytes().len()
}

impl Lane {
    #[inline]
    pub(crate) fn next_expiry(&self, queue_ttl_ms: Option<u64>) -> Option<Expiry> {
        let timers = &self.timers;
        let candidates = [
            (timers.waiting.first().copied(), Source::Waiting),
            (timers.read.keys().next().copied(), Source::Read),
            (timers.memory_pages.first().copied(), Source::MemoryPage),
            (timers.disk_pages.first().copied(), Source::DiskPage),
            (queue_ttl_ms.and_then(|ttl_ms| self.head_timer(ttl_ms)), Source::Head),
        ];
        let expiry = |(timer, source): (Option<Timer>, _)| Some(Expiry { timer: timer?, source });
        candidates.into_iter().filter_map(expiry).min()
    }

    fn head_timer(&self, ttl_ms: u64) -> Option<Timer> {
        // Held messages have no TTL yet, and retried ones carry their deadline with them.
        if self.id >= LaneId::RETRY {
            return None;
        }
        let (at, offsets) = self.fresh_offsets(1)?;
        let stored_at = self.pages[at].stored_at(offsets.start)?;
        Some(Timer { at: stored_at.after(ttl_ms), offset: offsets.start })
    }

    pub(crate) fn oldest_ready(&self) -> Option<Millis> {
        let offset = self.first_waiting().or_else(|| Some(self.fresh_offsets(1)?.1.start))?;
        self.pages.get(self.page_from(offset))?.stored_at(offset)
    }

    /// Takes out the message that `next_expiry` has just named, if it is still ready.
    pub(crate) fn take_expired(
        &mut self,
        expiry: Expiry,
        step: &mut Step,
    ) -> Found<(Receipt, Stored)> {
        let Timer { at, offset } = expiry.timer;
        let stored = match expiry.source {
            Source::Waiting => return self.take_waiting_message(offset, step),
            Source::Head => return self.take_first_fresh(step),
            Source::DiskPage => return Found::Loading,
            Source::MemoryPage => self.pop_memory_timer(offset),
            Source::Read => self.timers.read.pop_first().map(|(_, batch)| {
                self.timers.read_bytes -= cost(&batch);
                Stored { batch, index: 0 }
            }),
        };
        let stored = stored.filter(|_| self.is_fresh(offset));
        stored.map_or(Found::Nothing, |stored| self.take_out_of_turn(offset, stored, at))
    }

    pub(crate) fn take_fresh_at(
        &mut self,
        offset: u64,
        step: &mut Step,
    ) -> Found<(Receipt, Stored)> {
        match if self.is_fresh(offset) { self.fetch(offset, step) } else { Found::Nothing } {
            Found::Here(run) => self.take_out_of_turn(offset, run.stored(offset), Millis::NEVER),
            Found::Loading => Found::Loading,
            Found::Nothing => Found::Nothing,
        }
    }

    fn take_out_of_turn(
        &mut self,
        offset: u64,
        stored: Stored,
        deadline: Millis,
    ) -> Found<(Receipt, Stored)> {
        let receipt = self.receipt(offset, &stored.batch, &stored.message(), deadline);
        self.cursor = self.fresh_offsets(1).map_or(self.cursor, |(_, fresh)| fresh.start);
        if offset == self.cursor {
            self.take_fresh(&receipt);
        } else {
            self.taken_early.insert(offset);
            self.count_out(&receipt);
        }
        Found::Here((receipt, stored))
    }

    fn pop_memory_timer(&mut self, offset: u64) -> Option<Stored> {
        self.timers.memory_pages.pop_first();
        let at = self.page_from(offset);
        let Body::Memory(memory) = &mut self.pages.get_mut(at)?.body else { return None };
        memory.timers.pop();
        self.timers.memory_pages.extend(memory.timers.last());
        Some(memory.run.stored(offset))
    }

    /// Takes out the oldest ready message.
    pub(crate) fn take_oldest(&mut self, step: &mut Step) -> Found<(Receipt, Stored)> {
        match self.first_waiting() {
            Some(offset) => self.take_waiting_message(offset, step),
            None => self.take_first_fresh(step),
        }
    }

    fn take_waiting_message(&mut self, offset: u64, step: &mut Step) -> Found<(Receipt, Stored)> {
        let run = match self.fetch(offset, step) {
            Found::Loading => return Found::Loading,
            Found::Here(run) => Some(run),
            Found::Nothing => None,
        };
        let taken = self.take_waiting(offset).zip(run);
        taken.map_or(Found::Nothing, |(receipt, run)| Found::Here((receipt, run.stored(offset))))
    }

    fn take_first_fresh(&mut self, step: &mut Step) -> Found<(Receipt, Stored)> {
        // Expiry takes from all lanes in turn, and their next pages would not fit in the cache.
        match self.fresh(0, step) {
            Found::Here((run, offsets)) => {
                let stored = Stored { index: run.index_of(offsets.start), batch: run.batch };
                let message = stored.message();
                let receipt = self.receipt(offsets.start, &stored.batch, &message, Millis::NEVER);
                self.take_fresh(&receipt);
                Found::Here((receipt, stored))
            }
            Found::Loading => Found::Loading,
            Found::Nothing => Found::Nothing,
        }
    }

    /// Asks for the messages on disk whose time is near, or says when to ask.
    #[inline]
    pub(crate) fn read_timers_ahead(&mut self, step: &mut Step) -> Millis {
        let Some(&first) = self.timers.disk_pages.first().filter(|_| !self.timers.loading) else {
            return Millis::NEVER;
        };
        let mut until = Timer { at: step.now.after(LOOKAHEAD_MS), offset: u64::MAX };
        if first > until {
            return Millis(first.at.0 - LOOKAHEAD_MS);
        }
        let mut page_count = PAGES_PER_LOAD;
        if self.timers.read_bytes >= LOOKAHEAD_BYTES {
            // Read only what must fire before anything that is in memory may.
            match self.timers.read.keys().next() {
                Some(&read) if first < read => (until, page_count) = (until.min(read), 1),
                _ => return Millis::NEVER,
            }
        }
        until = self.timers.disk_pages.iter().nth(page_count).map_or(until, |t| until.min(*t));
        let near = self.timers.disk_pages.range(..=until).take(page_count);
        let pages = near.filter_map(|timer| {
            let page = self.pages.get(self.page_from(timer.offset))?;
            let disk = page.disk()?;
            let mut wanted = page.live.clone();
            wanted.remove_range(0..page.index_of(self.cursor));
            Some(TimedPage { extent: disk.extent.clone(), next: disk.next_timer?.1, wanted })
        });
        step.loads.push(Load::timers(self.id, until, pages.collect()));
        self.timers.loading = true;
        Millis::NEVER
    }
}
