//! Turns neighbouring pages into one new extent that holds only their live messages.
//!
//! That one move spills memory, merges small extents and compacts sparse ones. The lane plans
//! it, the caller writes it with no lock held, and the lane swaps it in. Only one may be under way.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::extent::{Extent, Place, Shelf};
use super::live::Live;
use super::page::{Body, Cache, Page};
use super::{Lane, LaneId, Run};

/// Large enough that a long backlog has few extents, small enough to read for one message.
const EXTENT_BYTES: u64 = 512 << 10;
/// Extents below this size are always merged, and never worth compacting for their own sake.
const SMALL_EXTENT_BYTES: u64 = 16 << 10;
const MOST_READ_BYTES: u64 = 8 << 20;
/// Messages that are held for less than this are not worth writing out and reading back singly.
const LONG_HOLD_MS: u64 = 10_000;

#[derive(Debug)]
pub struct Rewrite {
    lane: LaneId,
    durable: bool,
    offsets: Range<u64>,
    pieces: Vec<Piece>,
}

#[derive(Debug)]
struct Piece {
    first: u64,
    live: Live,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Memory(Run),
    Disk(Arc<Extent>),
}

#[derive(Debug)]
pub struct Rewritten {
    pub(crate) lane: LaneId,
    replaces: Range<u64>,
    extent: Extent,
    transient: RoaringBitmap,
}

impl Page {
    fn stored_bytes(&self) -> u64 {
        match &self.body {
            Body::Memory(memory) => memory.run.batch.bytes().len() as u64,
            Body::Disk(disk) => u64::from(disk.extent.place.len),
        }
    }

    /// An estimate, since a page on disk does not know each message's size.
    fn live_bytes(&self) -> u64 {
        let written = self.disk().map_or(self.end - self.first, |disk| disk.extent.count.into());
        self.stored_bytes() * self.live.count() / written.max(1)
    }
}

/// Neighbouring pages that fit in one extent.
struct Group {
    pages: Range<usize>,
    offsets: Range<u64>,
    live_bytes: u64,
    stored_bytes: u64,
}

impl Group {
    fn take(&mut self, at: usize, page: &Page) -> bool {
        let offsets = self.offsets.start.min(page.first)..self.offsets.end.max(page.end);
        let fits = self.live_bytes + page.live_bytes() <= EXTENT_BYTES
            && self.stored_bytes + page.stored_bytes() <= MOST_READ_BYTES
            && offsets.end - offsets.start < u64::from(u32::MAX);
        if fits {
            self.pages = self.pages.start.min(at)..self.pages.end.max(at + 1);
            self.offsets = offsets;
            self.live_bytes += page.live_bytes();
            self.stored_bytes += page.stored_bytes();
        }
        fits
    }
}

impl Lane {
    pub(crate) fn unspilled_bytes(&self) -> usize {
        self.unspilled_bytes
    }

    /// Whether consumers have more than they read ahead to get through before what is in memory.
    pub(crate) fn is_deep(&self) -> bool {
        let beyond = self.page_from(self.cursor) + super::READ_AHEAD_PAGES + 1;
        self.pages.get(beyond).is_some_and(|page| page.disk().is_some())
    }

    /// Whether most of the oldest held messages in memory have long to wait.
    pub(crate) fn is_held_long(&self) -> bool {
        let oldest = (self.id == LaneId::HELD).then(|| self.pages.get(self.first_memory_page()));
        let Some(Body::Memory(memory)) = oldest.flatten().map(|page| &page.body) else {
            return false;
        };
        let median = memory.timers.get(memory.timers.len() / 2);
        median.is_some_and(|timer| timer.at > memory.run.stored_at.after(LONG_HOLD_MS))
    }

    pub(super) fn first_memory_page(&self) -> usize {
        self.pages.partition_point(|page| page.disk().is_some())
    }

    /// The oldest messages in memory, and with them small extents just before, if `merge`.
    pub(crate) fn plan_spill(&self, merge: bool) -> Option<Rewrite> {
        self.plan(self.first_memory_page(), merge, |_| true)
    }

    /// The first extents from `offset` on that are mostly settled or lie in a file that is.
    pub(crate) fn plan_compaction(&self, offset: u64, sparse_files: &[u64]) -> Option<Rewrite> {
        let wasteful = |page: &Page| {
            page.disk().is_some_and(|disk| {
                let sparse = page.stored_bytes() > SMALL_EXTENT_BYTES.max(4 * page.live_bytes());
                // A page in the cache is being consumed, and will go by itself.
                matches!(disk.cache, Cache::Absent)
                    && (sparse || sparse_files.contains(&disk.extent.place.file))
            })
        };
        let mut pages = self.page_from(offset)..self.first_memory_page();
        self.plan(pages.find(|&at| wasteful(&self.pages[at]))?, true, wasteful)
    }

    fn plan(&self, at: usize, merge: bool, joins: impl Fn(&Page) -> bool) -> Option<Rewrite> {
        let page = self.pages.get(at)?;
        let mut group = Group {
            pages: at..at + 1,
            offsets: page.first..page.end,
            live_bytes: page.live_bytes(),
            stored_bytes: page.stored_bytes(),
        };
        for (at, page) in self.pages.iter().enumerate().skip(at + 1) {
            if !joins(page) || !group.take(at, page) {
                break;
            }
        }
        // Taking in only what is no larger than the group rewrites each byte a few times at most.
        for (at, page) in self.pages.range(..at).enumerate().rev().take_while(|_| merge) {
            let small = page.live_bytes() <= group.live_bytes.max(SMALL_EXTENT_BYTES);
            if !small || group.live_bytes > EXTENT_BYTES / 4 || !group.take(at, page) {
                break;
            }
        }
        let pieces = self.pages.range(group.pages).map(|page| Piece {
            first: page.first,
            live: page.live.clone(),
            source: match &page.body {
                Body::Memory(memory) => Source::Memory(memory.run.clone()),
                Body::Disk(disk) => Source::Disk(disk.extent.clone()),
            },
        });
        let (lane, durable) = (self.id, self.durable);
        Some(Rewrite { lane, durable, offsets: group.offsets, pieces: pieces.collect() })
    }

    /// Swaps in a written extent, less whatever has been settled meanwhile.
    pub(crate) fn replace(&mut self, rewritten: Rewritten) {
        let Rewritten { replaces, extent, transient, .. } = rewritten;
        let start = self.page_from(replaces.start);
        let end = self.pages.partition_point(|page| page.first < replaces.end);
        let mut live = RoaringBitmap::new();
        for page in self.pages.drain(start..end.max(start)).collect::<Vec<_>>() {
            for indexes in page.live.stretches(0..page.index_of(page.end)) {
                let offsets = page.offsets(indexes);
                let index = |offset: u64| (offset - extent.first) as u32;
                live.insert_range(index(offsets.start)..index(offsets.end));
            }
            self.forget_page(&page);
        }
        if live.is_empty() {
            self.retired.push(Arc::new(extent));
        } else {
            self.insert_page(start, Page::on_disk(extent, Live::from_bitmap(live), transient));
        }
    }
}

impl Rewrite {
    pub fn lane(&self) -> LaneId {
        self.lane
    }

    pub fn offsets(&self) -> Range<u64> {
        self.offsets.clone()
    }

    /// Encodes the extent in `buffer` and has `store` write it, telling it whether to keep it
    /// through a restart.
    pub fn perform<S: Shelf>(
        &self,
        shelf: &S,
        buffer: &mut Vec<u8>,
        store: impl FnOnce(&[u8], bool) -> Result<Place, S::Error>,
    ) -> Result<Rewritten, S::Error> {
        let mut runs = Vec::new();
        for piece in &self.pieces {
            match &piece.source {
                Source::Memory(run) => piece.keep_live(run, &mut runs),
                Source::Disk(extent) => {
                    extent.read_runs(shelf)?.iter().for_each(|run| piece.keep_live(run, &mut runs));
                }
            }
        }
        let is_kept = |run: &Run| self.durable && run.batch.is_persistent();
        buffer.clear();
        let mut extent = Extent::write(self.lane, &runs, runs.iter().any(is_kept), buffer)
            .ok_or_else(|| shelf.malformed(Place::default()))?;
        extent.place = store(buffer, extent.kept)?;
        let mut transient = RoaringBitmap::new();
        for run in runs.iter().filter(|run| extent.kept && !is_kept(run)) {
            let start = (run.first - extent.first) as u32;
            transient.insert_range(start..start + run.batch.count());
        }
        transient.optimize();
        Ok(Rewritten { lane: self.lane, replaces: self.offsets(), extent, transient })
    }
}

impl Piece {
    fn keep_live(&self, run: &Run, kept: &mut Vec<Run>) {
        let start = run.first.saturating_sub(self.first) as u32;
        for live in self.live.stretches(start..start.saturating_add(run.batch.count())) {
            kept.push(Run {
                first: self.first + u64::from(live.start),
                stored_at: run.stored_at,
                batch: run.batch.part(live.start - start..live.end - start),
            });
        }
    }
}
