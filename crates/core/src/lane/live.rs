//! Which of a page's messages are not settled yet.

use std::ops::Range;

use roaring::RoaringBitmap;

/// Indexes counted from the page's first offset. Settling in order only moves a number.
#[derive(Clone, Debug)]
pub(super) enum Live {
    Run(Range<u32>),
    Scattered(RoaringBitmap),
}

impl Live {
    pub(super) fn from_bitmap(mut bitmap: RoaringBitmap) -> Self {
        match (bitmap.min(), bitmap.max()) {
            (Some(min), Some(max)) if u64::from(max - min) + 1 != bitmap.len() => {
                bitmap.optimize();
                Self::Scattered(bitmap)
            }
            (Some(min), Some(max)) => Self::Run(min..max.saturating_add(1)),
            _ => Self::Run(0..0),
        }
    }

    pub(super) fn to_bitmap(&self) -> RoaringBitmap {
        match self {
            Self::Run(run) => {
                let mut bitmap = RoaringBitmap::new();
                bitmap.insert_range(run.clone());
                bitmap
            }
            Self::Scattered(bitmap) => bitmap.clone(),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Run(run) => run.is_empty(),
            Self::Scattered(bitmap) => bitmap.is_empty(),
        }
    }

    pub(super) fn count(&self) -> u64 {
        match self {
            Self::Run(run) => run.len() as u64,
            Self::Scattered(bitmap) => bitmap.len(),
        }
    }

    pub(super) fn contains(&self, index: u32) -> bool {
        match self {
            Self::Run(run) => run.contains(&index),
            Self::Scattered(bitmap) => bitmap.contains(index),
        }
    }

    /// Says whether it was there.
    #[inline]
    pub(super) fn remove(&mut self, index: u32) -> bool {
        match self {
            Self::Run(run) if !run.contains(&index) => false,
            Self::Run(run) if run.start == index => run.next().is_some(),
            Self::Run(_) => {
                self.remove_range(index..index + 1);
                true
            }
            Self::Scattered(bitmap) => bitmap.remove(index),
        }
    }

    pub(super) fn remove_range(&mut self, gone: Range<u32>) {
        match self {
            Self::Run(run) if gone.start <= run.start => {
                run.start = gone.end.clamp(run.start, run.end);
            }
            Self::Run(run) if gone.end >= run.end => run.end = run.end.min(gone.start),
            Self::Run(_) => {
                let mut bitmap = self.to_bitmap();
                bitmap.remove_range(gone);
                // Runs would be split ever finer by the removals that follow.
                bitmap.remove_run_compression();
                *self = Self::Scattered(bitmap);
            }
            Self::Scattered(bitmap) => _ = bitmap.remove_range(gone),
        }
    }

    /// The first live index from `from` on, with up to `most` - 1 that follow it without a gap.
    #[inline]
    pub(super) fn stretch(&self, from: u32, most: u32) -> Option<Range<u32>> {
        match self {
            Self::Run(run) => {
                let start = run.start.max(from);
                (start < run.end).then(|| start..run.end.min(start.saturating_add(most)))
            }
            Self::Scattered(bitmap) => {
                let mut indexes = bitmap.range(from..);
                let start = indexes.next()?;
                let following = indexes.zip(1..most).take_while(|(index, n)| index - start == *n);
                Some(start..start + 1 + following.count() as u32)
            }
        }
    }

    /// Every unbroken run of live indexes within `window`, in order.
    pub(super) fn stretches(&self, window: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let mut from = window.start;
        std::iter::from_fn(move || {
            let found = self.stretch(from, window.end.checked_sub(from)?.max(1))?;
            from = found.end;
            (found.start < window.end).then(|| found.start..found.end.min(window.end))
        })
    }
}
