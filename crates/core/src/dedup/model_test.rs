//! Random histories against a hash map, with failed jobs and crashes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;

use super::test_shelf::TestShelf;
use super::*;

#[derive(Default)]
struct World {
    set: SeenIds,
    shelf: TestShelf,
    job: Option<Job>,
    done: Option<Done>,
    model: HashMap<u128, Millis>,
    journal: Vec<(u128, Millis)>,
    rows: BTreeMap<u64, RunRow>,
    replay_from: usize,
    since: Millis,
    most_rows: usize,
}

impl World {
    fn check(&self, id: u128) {
        let expected = self.model.get(&id).is_some_and(|&at| at > self.since);
        assert_eq!(self.set.contains(id, self.since, &self.shelf), Ok(expected), "id {id}");
    }

    fn insert(&mut self, id: u128, at: Millis) {
        self.check(id);
        self.set.insert(id, at, self.journal.len() as u64);
        self.journal.push((id, at));
        self.model.entry(id).and_modify(|known| *known = at.max(*known)).or_insert(at);
    }

    /// One of plan, perform and accept, so that anything can happen between them.
    fn work(&mut self, rng: &mut Rng) {
        if let Some(done) = self.done.take() {
            assert!(self.set.plan(self.since, true).is_none());
            if rng.u8(..30) > 0 {
                self.set.accept(done);
            }
        } else if let Some(job) = self.job.take() {
            self.shelf.fails_after.set((rng.u8(..8) == 0).then(|| rng.u32(..8)));
            self.done = job.perform(&self.shelf, |bytes| self.shelf.store(bytes)).ok();
            self.shelf.fails_after.set(None);
        } else {
            self.job = self.set.plan(self.since, rng.u8(..20) == 0);
            assert!(self.job.is_some() || !self.set.wants_work());
        }
    }

    fn checkpoint(&mut self) {
        let Capture { added, removed, retired } = self.set.capture();
        removed.iter().for_each(|number| assert!(self.rows.remove(number).is_some()));
        added
            .into_iter()
            .for_each(|(number, row)| assert!(self.rows.insert(number, row).is_none()));
        retired.into_iter().for_each(|place| self.shelf.free(place));
        self.replay_from =
            self.set.journal_needed_from().map_or(self.journal.len(), |at| at as usize);
        self.most_rows = self.most_rows.max(self.rows.len());
        let mut named: Vec<_> = self.set.places().map(|place| place.file).collect();
        named.sort_unstable();
        assert!(self.shelf.pieces.borrow().keys().eq(&named));
    }

    fn restart(&mut self, run_ids: usize) {
        (self.job, self.done) = (None, None);
        self.set = SeenIds { run_ids, ..SeenIds::default() };
        self.rows.iter().for_each(|(&number, &row)| self.set.restore(number, row));
        let named: BTreeSet<_> = self.set.places().map(|place| place.file).collect();
        self.shelf.pieces.borrow_mut().retain(|file, _| named.contains(file));
        for (position, &(id, at)) in self.journal.iter().enumerate().skip(self.replay_from) {
            self.set.insert(id, at, position as u64);
        }
    }

    fn forget_all(&mut self) {
        self.set.expire(Millis::NEVER);
        self.model.clear();
        self.checkpoint();
    }
}

/// Returns the most runs that the checkpoint held.
fn run_history(seed: u64) -> usize {
    fastrand::seed(seed);
    let rng = &mut Rng::with_seed(seed);
    let (run_ids, window) = (rng.usize(4..100), 10 << rng.u32(..10));
    let (ids, shift) = (50 << rng.u32(..10), rng.u32(..110));
    let mut world = World::default();
    world.restart(run_ids);
    for now in 1..4000_u64 {
        world.since = Millis(now.saturating_sub(window));
        match rng.u32(..1000) {
            0..400 => {
                for _ in 0..rng.u8(..6) {
                    world.insert(rng.u128(..ids) << shift, Millis(now + rng.u64(..5)));
                }
            }
            400..930 => world.work(rng),
            930..970 => _ = world.set.expire(world.since),
            970..995 => world.checkpoint(),
            995..999 => world.restart(run_ids),
            _ if rng.bool() => world.forget_all(),
            _ => world.model.keys().for_each(|&id| world.check(id)),
        }
    }
    world.model.keys().for_each(|&id| world.check(id));
    (world.job, world.done) = (None, None);
    world.forget_all();
    assert!(world.set.is_empty() && world.rows.is_empty(), "seed {seed}");
    assert!(world.shelf.pieces.borrow().is_empty(), "seed {seed}");
    world.most_rows
}

#[test]
fn agrees_with_a_map_and_retires_every_piece_once() {
    let most_rows = (0..40).map(run_history).max();
    assert!(most_rows > Some(60), "no history reached the third level: {most_rows:?}");
}
