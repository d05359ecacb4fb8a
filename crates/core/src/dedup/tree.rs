//! The runs by key range, which of them to merge next, and what the checkpoint knows of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;

use super::key::{FAN_OUT, Key, KeyRange};
use super::run::{Run, RunRow};
use crate::lane::{Place, Shelf};
use crate::units::Millis;

const LOOKUP_BATCH: usize = 16;

/// What has changed since the last capture.
#[derive(Debug, Default)]
pub struct Capture {
    pub added: Vec<(u64, RunRow)>,
    /// To be applied before `added`.
    pub removed: Vec<u64>,
    /// To be freed once the checkpoint is committed.
    pub retired: Vec<Place>,
}

#[derive(Debug)]
struct Numbered {
    number: u64,
    run: Arc<Run>,
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    ranges: HashMap<KeyRange, Vec<Numbered>>,
    /// No range that has runs is narrower.
    narrowest: Option<KeyRange>,
    /// The ranges that are due for a merge.
    crowded: BTreeSet<KeyRange>,
    next_number: u64,
    changes: Capture,
}

impl Tree {
    pub(super) fn contains<S: Shelf>(
        &self,
        key: Key,
        since: Millis,
        shelf: &S,
    ) -> Result<bool, S::Error> {
        let ranges = std::iter::successors(Some(KeyRange::ALL), |range| range.child(key));
        let ranges = ranges.take_while(|&range| Some(range) <= self.narrowest);
        let mut runs =
            ranges.flat_map(|range| self.runs_in(range)).map(|held| &*held.run).peekable();
        while let Some(&first) = runs.peek() {
            // Asking for all the filters' lines before testing any lets the cache misses overlap.
            let mut batch = [first; LOOKUP_BATCH];
            let count = batch.iter_mut().zip(&mut runs).map(|(slot, run)| *slot = run).count();
            batch[..count].iter().for_each(|run| run.warm(key));
            for run in &batch[..count] {
                if run.contains(key, since, shelf)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(super) fn add(&mut self, run: Run) {
        self.changes.added.push((self.next_number, run.row));
        self.restore(self.next_number, run);
    }

    pub(super) fn restore(&mut self, number: u64, run: Run) {
        let range = run.row.range;
        self.next_number = self.next_number.max(number.saturating_add(1));
        self.narrowest = self.narrowest.max(Some(range));
        self.ranges.entry(range).or_default().push(Numbered { number, run: Arc::new(run) });
        self.review(range);
    }

    /// Does nothing if the run has expired meanwhile.
    pub(super) fn remove(&mut self, run: &Arc<Run>) {
        let Some(runs) = self.ranges.get_mut(&run.row.range) else { return };
        let Some(at) = runs.iter().position(|held| Arc::ptr_eq(&held.run, run)) else { return };
        let number = runs.remove(at).number;
        if runs.is_empty() {
            self.ranges.remove(&run.row.range);
        }
        match self.changes.added.binary_search_by_key(&number, |&(added, _)| added) {
            Ok(at) => drop(self.changes.added.remove(at)),
            Err(_) => self.changes.removed.push(number),
        }
        self.retire(run.row.place);
        self.review(run.row.range);
    }

    pub(super) fn retire(&mut self, place: Place) {
        self.changes.retired.push(place);
    }

    /// Says whether any run went.
    pub(super) fn expire(&mut self, since: Millis) -> bool {
        let mut expired: Vec<_> = self
            .runs()
            .filter(|held| held.run.row.newest <= since)
            .map(|held| (held.number, held.run.clone()))
            .collect();
        if expired.is_empty() {
            return false;
        }
        expired.sort_unstable_by_key(|&(number, _)| number);
        expired.iter().for_each(|(_, run)| self.remove(run));
        self.ranges.shrink_to_fit();
        self.narrowest = self.ranges.keys().max().copied();
        true
    }

    /// Notes whether `range` is due for a merge.
    pub(super) fn review(&mut self, range: KeyRange) {
        if self.mergeable(range).nth(FAN_OUT - 1).is_some() {
            self.crowded.insert(range);
        } else {
            self.crowded.remove(&range);
        }
    }

    pub(super) fn wants_merge(&self) -> bool {
        !self.crowded.is_empty()
    }

    /// The widest range goes first, because the most lookups pass through it.
    pub(super) fn plan_merge(&self) -> Option<(KeyRange, Vec<Arc<Run>>)> {
        let range = *self.crowded.first()?;
        let mut runs: Vec<_> = self.mergeable(range).cloned().collect();
        runs.sort_by_key(|run| run.row.count);
        runs.truncate(FAN_OUT);
        // A large run is not rewritten for the sake of a few small ones.
        while let [smaller @ .., largest] = &runs[..]
            && smaller.len() >= 2
            && u64::from(largest.row.count)
                > smaller.iter().map(|run| u64::from(run.row.count)).sum()
        {
            runs.pop();
        }
        Some((range, runs))
    }

    /// A retired piece that `is_being_read` waits for a later capture.
    pub(super) fn capture(&mut self, is_being_read: impl Fn(Place) -> bool) -> Capture {
        let retired = self.changes.retired.extract_if(.., |place| is_being_read(*place)).collect();
        std::mem::replace(&mut self.changes, Capture { retired, ..Capture::default() })
    }

    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        self.runs().map(|held| held.run.row.place).chain(self.changes.retired.iter().copied())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ranges.is_empty() && self.changes.retired.is_empty()
    }

    fn runs(&self) -> impl Iterator<Item = &Numbered> {
        self.ranges.values().flatten()
    }

    fn runs_in(&self, range: KeyRange) -> &[Numbered] {
        self.ranges.get(&range).map_or(&[], Vec::as_slice)
    }

    fn mergeable(&self, range: KeyRange) -> impl Iterator<Item = &Arc<Run>> {
        self.runs_in(range).iter().map(|held| &held.run).filter(|run| run.can_merge())
    }
}
