//! Reads from disk. A lane asks for one, the caller performs it with no lock held, and the lane
//! takes the result.

use std::ops::Range;
use std::sync::Arc;

use super::extent::{Extent, Shelf, TIMERS_PER_BLOCK};
use super::live::Live;
use super::page::{Cache, NextTimer, OnDisk};
use super::{Lane, LaneId, Run, Timer};
use crate::message::Batch;

/// One load of timed messages ends past this size, and gives each page at most its share.
const TIMED_LOAD_BYTES: usize = 1 << 20;
const TIMED_MESSAGES_PER_PAGE: usize = 256;

#[derive(Debug)]
pub struct Load {
    lane: LaneId,
    request: Request,
}

#[derive(Debug)]
enum Request {
    Page(Arc<Extent>),
    Timers { until: Timer, pages: Vec<TimedPage> },
}

#[derive(Debug)]
pub(super) struct TimedPage {
    pub(super) extent: Arc<Extent>,
    pub(super) next: u32,
    pub(super) wanted: Live,
}

#[derive(Debug)]
pub struct Loaded {
    pub(crate) lane: LaneId,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Page(Arc<Extent>, Vec<Run>),
    Timers {
        messages: Vec<(Timer, Batch)>,
        progress: Vec<(Arc<Extent>, NextTimer)>,
    },
    /// The request is void: the lane asks again if it still needs to.
    PageFailed(Arc<Extent>),
    TimersFailed,
}

impl Load {
    pub(super) fn page(lane: LaneId, extent: Arc<Extent>) -> Self {
        Self { lane, request: Request::Page(extent) }
    }

    pub(super) fn timers(lane: LaneId, until: Timer, pages: Vec<TimedPage>) -> Self {
        Self { lane, request: Request::Timers { until, pages } }
    }

    pub fn lane(&self) -> LaneId {
        self.lane
    }

    /// The extents that this reads from.
    pub fn extents(&self) -> impl Iterator<Item = &Arc<Extent>> {
        let timed = match &self.request {
            Request::Page(_) => &[][..],
            Request::Timers { pages, .. } => pages,
        };
        self.cached_extent().into_iter().chain(timed.iter().map(|page| &page.extent))
    }

    /// The extent that stays in memory after this load, until it is evicted or settled.
    pub fn cached_extent(&self) -> Option<&Arc<Extent>> {
        match &self.request {
            Request::Page(extent) => Some(extent),
            Request::Timers { .. } => None,
        }
    }

    /// The offsets that this may touch.
    pub fn offsets(&self) -> Range<u64> {
        let start = self.extents().map(|extent| extent.first).min().unwrap_or(0);
        start..self.extents().map(|extent| extent.end).max().unwrap_or(0)
    }

    pub fn perform<S: Shelf>(&self, shelf: &S) -> Result<Loaded, S::Error> {
        let content = match &self.request {
            Request::Page(extent) => Content::Page(extent.clone(), extent.read_runs(shelf)?),
            Request::Timers { until, pages } => {
                let (mut messages, mut progress, mut bytes) = (Vec::new(), Vec::new(), 0);
                for page in pages {
                    let next = page.read(*until, &mut messages, &mut bytes, shelf)?;
                    progress.push((page.extent.clone(), next));
                }
                Content::Timers { messages, progress }
            }
        };
        Ok(Loaded { lane: self.lane, content })
    }

    pub fn abandon(&self) -> Loaded {
        let content = match &self.request {
            Request::Page(extent) => Content::PageFailed(extent.clone()),
            Request::Timers { .. } => Content::TimersFailed,
        };
        Loaded { lane: self.lane, content }
    }
}

impl TimedPage {
    /// Reads the wanted messages up to `until`, and gives the timer at which it stopped.
    fn read<S: Shelf>(
        &self,
        until: Timer,
        messages: &mut Vec<(Timer, Batch)>,
        bytes: &mut usize,
        shelf: &S,
    ) -> Result<NextTimer, S::Error> {
        let most = messages.len() + TIMED_MESSAGES_PER_PAGE;
        let mut number = self.next as usize;
        loop {
            let block = self.extent.read_timer_block(number / TIMERS_PER_BLOCK, shelf)?;
            let rest = block.get(number % TIMERS_PER_BLOCK..).unwrap_or_default();
            if rest.is_empty() {
                return Ok(None);
            }
            for entry in rest {
                if self.wanted.contains((entry.timer.offset - self.extent.first) as u32) {
                    if entry.timer > until || messages.len() == most || *bytes > TIMED_LOAD_BYTES {
                        return Ok(Some((entry.timer, number as u32)));
                    }
                    let batch = self.extent.read_message(entry, shelf)?;
                    *bytes += batch.bytes().len();
                    messages.push((entry.timer, batch));
                }
                number += 1;
            }
        }
    }
}

impl Lane {
    /// Where the page of this extent is, unless it has been settled or rewritten since.
    fn page_of(&self, extent: &Arc<Extent>) -> Option<usize> {
        let at = self.page_from(extent.first);
        Arc::ptr_eq(&self.pages.get(at)?.disk()?.extent, extent).then_some(at)
    }

    fn disk_of(&mut self, extent: &Arc<Extent>) -> Option<&mut OnDisk> {
        self.page_of(extent).and_then(|at| self.pages[at].disk_mut())
    }

    pub(crate) fn holds(&self, extent: &Arc<Extent>) -> bool {
        self.page_of(extent).is_some()
    }

    pub(crate) fn accept(&mut self, loaded: Loaded) {
        match loaded.content {
            Content::Page(extent, runs) => self.set_cache(&extent, Cache::Loaded(runs)),
            Content::PageFailed(extent) => self.set_cache(&extent, Cache::Absent),
            Content::TimersFailed => self.timers.loading = false,
            Content::Timers { messages, progress } => {
                self.timers.loading = false;
                for (timer, batch) in messages {
                    self.timers.add_read(timer, batch);
                }
                for (extent, next) in progress {
                    let Some(at) = self.page_of(&extent) else { continue };
                    let page = &mut self.pages[at];
                    self.timers.unwatch(page);
                    if let Some(disk) = page.disk_mut() {
                        disk.next_timer = next;
                    }
                    self.timers.watch(page);
                }
            }
        }
    }

    fn set_cache(&mut self, extent: &Arc<Extent>, cache: Cache) {
        if let Some(disk) = self.disk_of(extent) {
            disk.cache = cache;
        }
    }

    /// Drops the copy in memory of a page that is on disk.
    pub(crate) fn evict(&mut self, extent: &Arc<Extent>) {
        let cursor = self.cursor;
        let Some(disk) = self.disk_of(extent) else { return };
        if let Cache::Loaded(runs) = &disk.cache {
            // Otherwise the queue's TTL would have the page read again at once.
            let first_fresh = runs.iter().find(|run| run.end() > cursor);
            disk.stored_from = first_fresh.map_or(disk.stored_from, |run| run.stored_at);
            disk.cache = Cache::Absent;
        }
    }
}
