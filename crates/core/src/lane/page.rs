//! A stretch of a lane's offsets whose messages are stored together.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::extent::Extent;
use super::live::Live;
use super::{LaneId, Load, Timer};
use crate::message::{Batch, Message, Stored};
use crate::step::Step;
use crate::units::Millis;

/// A batch, with the offsets and the time that one lane gave it.
#[derive(Clone, Debug)]
pub struct Run {
    pub first: u64,
    pub stored_at: Millis,
    pub batch: Batch,
}

impl Run {
    #[inline]
    pub fn end(&self) -> u64 {
        self.first.saturating_add(u64::from(self.batch.count()))
    }

    #[inline]
    pub(crate) fn index_of(&self, offset: u64) -> u32 {
        (offset - self.first) as u32
    }

    #[inline(always)]
    pub(crate) fn message(&self, offset: u64) -> Message<'_> {
        self.batch.message(self.index_of(offset))
    }

    pub(crate) fn stored(&self, offset: u64) -> Stored {
        Stored { batch: self.batch.clone(), index: self.index_of(offset) }
    }

    /// When each message that has a time of its own falls due (if held) or expires.
    pub(super) fn timers(&self, lane: LaneId) -> impl Iterator<Item = Timer> {
        let timed = lane == LaneId::HELD || self.batch.has_deadline();
        let offsets = if timed { self.first..self.end() } else { 0..0 };
        offsets.filter_map(move |offset| {
            let message = self.message(offset);
            let at = match lane {
                LaneId::HELD => message.envelope.due?,
                _ => message.deadline(self.stored_at, None),
            };
            (lane == LaneId::HELD || at != Millis::NEVER).then_some(Timer { at, offset })
        })
    }
}

/// A page exists only while one of its messages is live. It spans fewer than 2^32 offsets.
#[derive(Debug)]
pub(super) struct Page {
    pub(super) first: u64,
    pub(super) end: u64,
    pub(super) live: Live,
    pub(super) body: Body,
}

#[derive(Debug)]
pub(super) enum Body {
    Memory(InMemory),
    Disk(Box<OnDisk>),
}

#[derive(Debug)]
pub(super) struct InMemory {
    pub(super) run: Run,
    /// For persistent messages: replay must start no later than this to find them.
    pub(super) journal_position: Option<u64>,
    /// Those yet to fire, the next one last.
    pub(super) timers: Vec<Timer>,
}

/// The next timer to read from an extent's index, and its number there.
pub(super) type NextTimer = Option<(Timer, u32)>;

#[derive(Debug)]
pub(super) struct OnDisk {
    pub(super) extent: Arc<Extent>,
    /// The messages that a restart drops.
    pub(super) transient: RoaringBitmap,
    pub(super) cache: Cache,
    /// No message that is still to be delivered was stored before this.
    pub(super) stored_from: Millis,
    pub(super) next_timer: NextTimer,
    /// Whether it differs from what the last checkpoint holds.
    pub(super) changed: bool,
}

#[derive(Debug)]
pub(super) enum Cache {
    Absent,
    Loading,
    Loaded(Vec<Run>),
}

impl Page {
    pub(super) fn on_disk(extent: Extent, live: Live, transient: RoaringBitmap) -> Self {
        let (first, end) = (extent.first, extent.end);
        let disk = OnDisk {
            transient,
            cache: Cache::Absent,
            stored_from: extent.stored_from,
            next_timer: extent.first_timer.map(|timer| (timer, 0)),
            changed: true,
            extent: Arc::new(extent),
        };
        Self { first, end, live, body: Body::Disk(Box::new(disk)) }
    }

    /// The nearest index of the page to `offset`.
    #[inline]
    pub(super) fn index_of(&self, offset: u64) -> u32 {
        (offset.clamp(self.first, self.end) - self.first) as u32
    }

    #[inline]
    pub(super) fn offsets(&self, indexes: Range<u32>) -> Range<u64> {
        self.first + u64::from(indexes.start)..self.first + u64::from(indexes.end)
    }

    pub(super) fn disk(&self) -> Option<&OnDisk> {
        match &self.body {
            Body::Memory(_) => None,
            Body::Disk(disk) => Some(disk),
        }
    }

    #[inline]
    pub(super) fn disk_mut(&mut self) -> Option<&mut OnDisk> {
        match &mut self.body {
            Body::Memory(_) => None,
            Body::Disk(disk) => Some(disk),
        }
    }

    /// The run that holds `offset`, if it is in memory.
    #[inline]
    pub(super) fn run(&self, offset: u64) -> Option<&Run> {
        match &self.body {
            Body::Memory(memory) => Some(&memory.run),
            Body::Disk(disk) => {
                let Cache::Loaded(runs) = &disk.cache else { return None };
                let run = runs.get(runs.partition_point(|run| run.end() <= offset))?;
                (run.first <= offset).then_some(run)
            }
        }
    }

    /// When the message was stored or, if it is not in memory, a time no later than that.
    pub(super) fn stored_at(&self, offset: u64) -> Option<Millis> {
        self.run(offset).map(|run| run.stored_at).or_else(|| Some(self.disk()?.stored_from))
    }

    /// Asks for the page to be read, unless it is in memory or on its way.
    #[inline]
    pub(super) fn want(&mut self, lane: LaneId, step: &mut Step) {
        if let Some(disk) = self.disk_mut()
            && matches!(disk.cache, Cache::Absent)
        {
            disk.cache = Cache::Loading;
            step.loads.push(Load::page(lane, disk.extent.clone()));
        }
    }

    /// The memory that writing the page out would free.
    pub(super) fn unspilled_bytes(&self) -> usize {
        match &self.body {
            Body::Memory(memory) => {
                size_of::<Self>()
                    + memory.run.batch.bytes().len()
                    + memory.timers.capacity() * size_of::<Timer>()
            }
            Body::Disk(_) => 0,
        }
    }
}
