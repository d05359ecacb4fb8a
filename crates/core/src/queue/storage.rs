//! The queue's side of spilling, loading, checkpoints and recovery. Its lanes do the work.

use std::sync::Arc;

use super::Queue;
use crate::lane::{Capture, Extent, Lane, LaneId, Loaded, Rewrite, Rewritten, Shutdown};
use crate::step::Step;

impl Queue {
    /// Memory taken by messages that are in no segment.
    pub fn unspilled_bytes(&self) -> usize {
        self.lanes.iter().map(Lane::unspilled_bytes).sum()
    }

    /// The part of that which no consumer will want soon.
    pub fn backlog_bytes(&self) -> usize {
        self.backlog_lanes().map(Lane::unspilled_bytes).sum()
    }

    fn backlog_lanes(&self) -> impl Iterator<Item = &Lane> {
        let unattended = self.consumers.count() == 0;
        self.lanes.iter().filter(move |lane| unattended || lane.is_deep() || lane.is_held_long())
    }

    /// The earliest journal position that holds a message of this queue that is in no segment.
    pub fn journal_needed_from(&self) -> Option<u64> {
        self.lanes.iter().filter_map(Lane::journal_needed_from).min()
    }

    pub fn has_messages(&self) -> bool {
        !self.lanes.iter().all(Lane::is_empty)
    }

    /// Whether a checkpoint would free segment space.
    pub fn has_retired_extents(&self) -> bool {
        self.lanes.iter().any(Lane::has_retired)
    }

    pub fn plan_backlog_spill(&self, merge: bool) -> Option<Rewrite> {
        self.backlog_lanes().max_by_key(|lane| lane.unspilled_bytes())?.plan_spill(merge)
    }

    pub fn plan_memory_spill(&self, merge: bool) -> Option<Rewrite> {
        self.lanes.iter().max_by_key(|lane| lane.unspilled_bytes())?.plan_spill(merge)
    }

    /// A step towards needing nothing in the journal before `position`.
    pub fn plan_journal_spill(&self, position: u64, merge: bool) -> Option<Rewrite> {
        let pins = |lane: &&Lane| lane.journal_needed_from().is_some_and(|from| from < position);
        self.lanes.iter().find(pins)?.plan_spill(merge)
    }

    /// The next compaction in the order of lanes and offsets, after the one that ended at `after`.
    pub fn plan_compaction(&self, after: (LaneId, u64), sparse_files: &[u64]) -> Option<Rewrite> {
        self.lanes.iter().rev().filter(|lane| lane.id >= after.0).find_map(|lane| {
            lane.plan_compaction(if lane.id == after.0 { after.1 } else { 0 }, sparse_files)
        })
    }

    pub fn rewritten(&mut self, rewritten: Rewritten, step: &mut Step) {
        self.lane_mut(rewritten.lane).replace(rewritten);
        self.wake_getters(step);
    }

    pub fn loaded(&mut self, loaded: Loaded, step: &mut Step) {
        self.lane_mut(loaded.lane).accept(loaded);
        self.wake_getters(step);
    }

    pub fn wake_getters(&mut self, step: &mut Step) {
        step.wakers.append(&mut self.getters);
    }

    /// Whether the extent is still in use.
    pub fn holds(&self, lane: LaneId, extent: &Arc<Extent>) -> bool {
        self.lane_index(lane).is_ok_and(|at| self.lanes[at].holds(extent))
    }

    pub fn evict(&mut self, lane: LaneId, extent: &Arc<Extent>) {
        self.lane_mut(lane).evict(extent);
    }

    pub fn capture(&mut self) -> Vec<Capture> {
        self.lanes.iter_mut().map(Lane::capture).collect()
    }

    /// Gives a new queue the lanes and blocked order keys that recovery found.
    pub fn restore(
        &mut self,
        lanes: impl IntoIterator<Item = Lane>,
        blocked_keys: impl IntoIterator<Item = u64>,
        shutdown: Shutdown,
    ) {
        self.lanes = lanes.into_iter().collect();
        self.lanes.sort_by_key(|lane| std::cmp::Reverse(lane.id));
        self.lanes.iter_mut().for_each(|lane| lane.finish_recovery(shutdown));
        blocked_keys.into_iter().for_each(|key| self.keys.restore(key));
    }
}
