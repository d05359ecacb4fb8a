//! A lane in the checkpoint, and how it is rebuilt from that and the journal.
//!
//! The checkpoint describes only the pages on disk. Those in memory are found again by replay.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::extent::Extent;
use super::live::Live;
use super::page::{Body, Page};
use super::{Lane, LaneId, Receipt, Run, Tally};
use crate::message::Stored;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LaneRow {
    next_offset: u64,
    /// Every message before this is in an extent or settled.
    spilled_end: u64,
    delivered_end: u64,
    crash_end: u64,
    kept_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PageRow {
    pub extent: Arc<Extent>,
    live: RoaringBitmap,
}

/// What has changed in a lane since it was last captured.
#[derive(Debug)]
pub struct Capture {
    pub lane: LaneId,
    /// Absent if the lane does not survive a restart.
    pub row: Option<LaneRow>,
    /// To be removed before the changed pages are saved, and freed once that is committed.
    pub retired: Vec<Arc<Extent>>,
    pub changed: Vec<PageRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    Clean,
    Crash,
}

impl Lane {
    /// The oldest page that is on disk only in the journal, and its position there.
    fn first_journaled(&self) -> Option<(u64, u64)> {
        self.pages.range(self.first_memory_page()..).find_map(|page| match &page.body {
            Body::Memory(memory) => Some((page.first, memory.journal_position?)),
            Body::Disk(_) => None,
        })
    }

    /// The journal is needed from here on.
    pub(crate) fn journal_needed_from(&self) -> Option<u64> {
        self.first_journaled().map(|(_, position)| position)
    }

    pub(crate) fn has_retired(&self) -> bool {
        !self.retired.is_empty()
    }

    pub(crate) fn capture(&mut self) -> Capture {
        let mut changed = Vec::new();
        for page in &mut self.pages {
            let Body::Disk(disk) = &mut page.body else { break };
            if std::mem::take(&mut disk.changed) && disk.extent.kept {
                let mut live = page.live.to_bitmap() - &disk.transient;
                live.optimize();
                changed.push(PageRow { extent: disk.extent.clone(), live });
            }
        }
        let row = self.durable.then(|| LaneRow {
            next_offset: self.next_offset,
            spilled_end: self.first_journaled().map_or(self.next_offset, |(first, _)| first),
            delivered_end: self.delivered_end,
            crash_end: self.crash_end,
            kept_bytes: self.kept_bytes,
        });
        Capture { lane: self.id, row, retired: std::mem::take(&mut self.retired), changed }
    }

    /// Starts recovery. Until it ends, the cursor marks where the extents end.
    pub fn restore(id: LaneId, row: LaneRow) -> Self {
        let LaneRow { next_offset, spilled_end: cursor, delivered_end, crash_end, kept_bytes } =
            row;
        Self { next_offset, cursor, delivered_end, crash_end, kept_bytes, ..Self::new(id, true) }
    }

    /// Pages come in order. Says whether this one fits.
    #[must_use]
    pub fn restore_page(&mut self, row: PageRow) -> bool {
        let extent = Arc::unwrap_or_clone(row.extent);
        let span = extent.end.checked_sub(extent.first).and_then(|span| u32::try_from(span).ok());
        let fits = self.pages.back().is_none_or(|last| last.end <= extent.first)
            && span.is_some_and(|span| row.live.max().is_none_or(|max| max < span));
        if fits {
            let page = Page::on_disk(extent, Live::from_bitmap(row.live), RoaringBitmap::new());
            let at = self.pages.len();
            self.insert_page(at, page);
            // With only transient messages left, the page goes now.
            if self.page_shrank(at)
                && let Some(disk) = self.pages[at].disk_mut()
            {
                disk.changed = false;
            }
        }
        fits
    }

    pub fn replay_enqueued(&mut self, run: Run, kept_bytes: u64, journal_position: u64) {
        self.kept_bytes = kept_bytes;
        if run.first >= self.cursor && self.pages.back().is_none_or(|last| last.end <= run.first) {
            self.append_page(run, Some(journal_position));
        }
    }

    pub fn replay_settled(&mut self, offsets: Range<u64>, kept_bytes: u64) {
        self.kept_bytes = kept_bytes;
        self.next_offset = self.next_offset.max(offsets.end);
        self.settle_range(offsets);
    }

    /// The extents in use, and those that the checkpoint still names.
    pub fn extents(&self) -> impl Iterator<Item = &Arc<Extent>> {
        self.pages.iter().map_while(|page| Some(&page.disk()?.extent)).chain(&self.retired)
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Whether a message that moves on from here must arrive marked as redelivered.
    pub(crate) fn survived_crash(&self, receipt: &Receipt, stored: &Stored) -> bool {
        receipt.offset < self.crash_end || stored.message().envelope.survived_crash
    }

    pub(crate) fn finish_recovery(&mut self, shutdown: Shutdown) {
        let count = self.pages.iter().map(|page| page.live.count()).sum();
        self.ready = Tally { count, bytes: self.kept_bytes };
        self.ready_kept_bytes = self.kept_bytes;
        self.cursor = 0;
        if shutdown == Shutdown::Crash {
            (self.delivered_end, self.crash_end) = (self.next_offset, self.next_offset);
        }
        self.redelivered_end = self.delivered_end;
    }
}
