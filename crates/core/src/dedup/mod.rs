//! The exact set of message ids that a queue has stored within its deduplication window.
//!
//! New ids fill a memory table, which is then written as a run over all keys. When a range of keys
//! has four runs they are merged, and split among its four quarters if that makes too large a run.
//! So no run or job grows with the set, and a lookup checks at most three filters on each level.

mod filter;
mod job;
mod key;
#[cfg(test)]
mod model_test;
mod run;
mod table;
#[cfg(test)]
mod test_shelf;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use leveret_wire::properties::Properties;
use leveret_wire::table::Value;

pub use self::job::{Done, Job};
use self::job::{Plan, Source};
use self::key::{Key, KeyRange, halves};
use self::run::Run;
pub use self::run::RunRow;
use self::table::Table;
pub use self::tree::Capture;
use self::tree::Tree;
use crate::lane::{Place, Shelf};
use crate::message::value_hash;
use crate::units::Millis;

/// As many as a hash table of 32,768 slots takes. They make a piece of about 720 KiB.
const RUN_IDS: usize = 28_672;

/// The hash of `x-deduplication-header`, or else of `message-id`.
pub fn message_id(properties: &Properties<'_>) -> Option<u128> {
    let header = properties.headers.and_then(|headers| headers.get("x-deduplication-header"));
    // Some clients send an empty id for none, and must not lose every message after the first.
    let is_id = |value: &Value<'_>| !matches!(value, Value::Void | Value::Str(b""));
    header.filter(is_id).or(properties.message_id.map(Value::Str).filter(is_id)).map(value_hash)
}

#[derive(Debug)]
pub struct SeenIds {
    open: Table,
    /// Tables that wait to be written, oldest first.
    closed: Vec<Arc<Table>>,
    tree: Tree,
    /// Chosen for the first job, or restored with the runs.
    salt: Option<u64>,
    under_way: Option<UnderWay>,
    run_ids: usize,
}

#[derive(Debug)]
struct UnderWay {
    plan: Arc<Plan>,
    /// The furthest that the set has expired since the job was planned.
    expired: Millis,
}

impl Default for SeenIds {
    fn default() -> Self {
        Self {
            open: Table::default(),
            closed: Vec::new(),
            tree: Tree::default(),
            salt: None,
            under_way: None,
            run_ids: RUN_IDS,
        }
    }
}

impl SeenIds {
    /// Whether `id` was inserted at a time after `since`.
    pub fn contains<S: Shelf>(&self, id: u128, since: Millis, shelf: &S) -> Result<bool, S::Error> {
        let id = halves(id);
        if self.tables().any(|table| table.contains(id, since)) {
            return Ok(true);
        }
        self.salt.map_or(Ok(false), |salt| self.tree.contains(Key::new(id, salt), since, shelf))
    }

    /// Replay must start no later than `journal_position` to find this insert, and may repeat one
    /// that a run already has.
    pub fn insert(&mut self, id: u128, at: Millis, journal_position: u64) {
        self.open.insert(halves(id), at, journal_position);
        if self.open.len() >= self.run_ids {
            self.close_table();
        }
    }

    /// The size of the memory tables, including one that is being written.
    pub fn unspilled_bytes(&self) -> usize {
        self.tables().map(Table::bytes).sum()
    }

    /// The journal is needed from here on, for the ids that are in no run yet.
    pub fn journal_needed_from(&self) -> Option<u64> {
        self.tables().filter_map(Table::journal_position).min()
    }

    /// Whether a table is full or a merge is due.
    pub fn wants_work(&self) -> bool {
        !self.closed.is_empty() || self.tree.wants_merge()
    }

    /// Whether the set could be dropped: it has no id, no job and nothing left to capture.
    pub fn is_empty(&self) -> bool {
        self.tables().all(Table::is_empty) && self.tree.is_empty() && self.under_way.is_none()
    }

    /// Forgets the tables and runs that hold nothing after `since`, and says whether there were any.
    pub fn expire(&mut self, since: Millis) -> bool {
        if let Some(job) = &mut self.under_way {
            job.expired = job.expired.max(since);
        }
        let open_expired = !self.open.is_empty() && self.open.newest() <= since;
        if open_expired {
            self.open = Table::default();
        }
        let closed_expired = self.closed.extract_if(.., |table| table.newest() <= since).count();
        self.tree.expire(since) || open_expired || closed_expired > 0
    }

    /// The next flush or merge, which keeps only what is after `since`. `flush` forces out even a
    /// small table. There is none until the last job has been accepted or dropped.
    pub fn plan(&mut self, since: Millis, flush: bool) -> Option<Job> {
        self.clear_dropped_job();
        if self.under_way.is_some() {
            return None;
        }
        if flush && self.closed.is_empty() && !self.open.is_empty() {
            self.close_table();
        }
        let (range, source) = match self.closed.first() {
            Some(table) => (KeyRange::ALL, Source::Table(table.clone())),
            None => self.tree.plan_merge().map(|(range, runs)| (range, Source::Runs(runs)))?,
        };
        let salt = *self.salt.get_or_insert_with(|| fastrand::u64(..));
        let (run_ids, stored) = (self.run_ids, Default::default());
        let plan = Arc::new(Plan { source, range, salt, since, run_ids, stored });
        self.under_way = Some(UnderWay { plan: plan.clone(), expired: since });
        Some(Job(plan))
    }

    /// Swaps in what a job wrote, less the runs that have expired meanwhile.
    pub fn accept(&mut self, done: Done) {
        let Some(job) = self.under_way.take_if(|job| Arc::ptr_eq(&job.plan, &done.plan)) else {
            return done.runs.iter().for_each(|run| self.tree.retire(run.row.place));
        };
        match &job.plan.source {
            Source::Table(written) => self.closed.retain(|table| !Arc::ptr_eq(table, written)),
            Source::Runs(merged) => merged.iter().for_each(|run| self.tree.remove(run)),
        }
        for run in done.runs {
            if run.row.newest > job.expired {
                self.tree.add(run);
            } else {
                self.tree.retire(run.row.place);
            }
        }
    }

    /// What has changed since the last capture.
    pub fn capture(&mut self) -> Capture {
        self.clear_dropped_job();
        self.tree.capture(|place| self.under_way.as_ref().is_some_and(|job| job.plan.reads(place)))
    }

    /// Rows come in order of number, before any job is planned.
    pub fn restore(&mut self, number: u64, row: RunRow) {
        self.salt = Some(row.salt);
        self.tree.restore(number, Run::restore(row));
    }

    /// Every piece that is in use, or retired and not yet captured.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.tree.places().chain(self.under_way.iter().flat_map(|job| job.plan.stored()))
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        std::iter::once(&self.open).chain(self.closed.iter().map(Arc::as_ref))
    }

    fn close_table(&mut self) {
        self.closed.push(Arc::new(std::mem::take(&mut self.open)));
    }

    fn clear_dropped_job(&mut self) {
        if let Some(job) = self.under_way.take_if(|job| Arc::get_mut(&mut job.plan).is_some()) {
            job.plan.stored().for_each(|place| self.tree.retire(place));
            self.tree.review(job.plan.range);
        }
    }
}
