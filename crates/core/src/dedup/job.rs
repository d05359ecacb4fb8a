//! Writes a memory table as a run, or merges some runs of one range. No lock is held meanwhile.

use std::sync::{Arc, OnceLock};

use super::key::{FAN_OUT, KeyRange};
use super::run::{Entry, Run};
use super::table::Table;
use crate::lane::{Place, Shelf};
use crate::units::Millis;

/// Performed once. If it or its result is dropped, the set retires whatever it had stored.
#[derive(Debug)]
pub struct Job(pub(super) Arc<Plan>);

#[derive(Debug)]
pub struct Done {
    pub(super) plan: Arc<Plan>,
    pub(super) runs: Vec<Run>,
}

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) source: Source,
    pub(super) range: KeyRange,
    pub(super) salt: u64,
    pub(super) since: Millis,
    /// More ids than this are split among the range's children.
    pub(super) run_ids: usize,
    pub(super) stored: [OnceLock<Place>; FAN_OUT],
}

#[derive(Debug)]
pub(super) enum Source {
    Table(Arc<Table>),
    Runs(Vec<Arc<Run>>),
}

impl Job {
    /// Has `store` write up to four pieces, all of which must last through a restart.
    pub fn perform<S: Shelf>(
        &self,
        shelf: &S,
        mut store: impl FnMut(&[u8]) -> Result<Place, S::Error>,
    ) -> Result<Done, S::Error> {
        let plan = &self.0;
        let mut entries = match &plan.source {
            Source::Table(table) => table.sorted_entries(plan.salt),
            Source::Runs(runs) => merge(runs, shelf)?,
        };
        entries.retain(|entry| entry.at > plan.since);
        let splits = entries.len() > plan.run_ids;
        let range_of =
            |entry: &Entry| plan.range.child(entry.key).filter(|_| splits).unwrap_or(plan.range);
        let mut runs = Vec::new();
        let mut rest = &entries[..];
        for stored in &plan.stored {
            let Some(range) = rest.first().map(range_of) else { break };
            let part;
            (part, rest) = rest.split_at(rest.partition_point(|entry| range_of(entry) == range));
            let run = Run::write(plan.salt, range, part, &mut store)?;
            stored.get_or_init(|| run.row.place);
            runs.push(run);
        }
        Ok(Done { plan: plan.clone(), runs })
    }
}

impl Plan {
    pub(super) fn reads(&self, place: Place) -> bool {
        matches!(&self.source, Source::Runs(runs) if runs.iter().any(|run| run.row.place == place))
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = Place> {
        self.stored.iter().filter_map(|place| place.get().copied())
    }
}

/// Each key once, in order, with its latest time.
fn merge<S: Shelf>(runs: &[Arc<Run>], shelf: &S) -> Result<Vec<Entry>, S::Error> {
    let mut entries = Vec::new();
    for run in runs {
        run.read_entries(shelf, &mut entries)?;
    }
    // The stable sort finds the sorted stretches and merges them.
    entries.sort_by_key(|entry| entry.key);
    entries.dedup_by(|next, kept| {
        let same = next.key == kept.key;
        if same {
            kept.at = kept.at.max(next.at);
        }
        same
    });
    Ok(entries)
}
