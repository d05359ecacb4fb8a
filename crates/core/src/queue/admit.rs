//! How messages enter a queue: which are let in, and into which lane.

use super::{Departure, Fate, Queue, Role};
use crate::lane::{Lane, LaneId, Tally};
use crate::message::{Batch, BatchBuilder, Message, Stored};
use crate::rules::{DeathReason, Overflow};
use crate::step::Step;
use crate::units::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Store,
    /// The queue is full.
    Refuse,
    /// It is stored already.
    Duplicate,
}

/// Judges messages one by one against a `reject-publish` limit, without changing the queue.
#[derive(Debug)]
pub struct Admission {
    queued: Tally,
    limit: Tally,
    /// How many messages would go straight to consumers, and so take no room.
    passing: u64,
    now: Millis,
}

impl Admission {
    pub fn judge(&mut self, message: &Message<'_>) -> Verdict {
        let bytes = self.queued.bytes + message.body.len() as u64;
        if self.queued.count >= self.limit.count || bytes > self.limit.bytes {
            return Verdict::Refuse;
        }
        if self.passing > 0 && !is_held(message, self.now) {
            self.passing -= 1;
        } else {
            self.queued = Tally { count: self.queued.count + 1, bytes };
        }
        Verdict::Store
    }
}

fn is_held(message: &Message<'_>, now: Millis) -> bool {
    message.envelope.due.is_some_and(|due| due > now)
}

/// Gathers messages that are copied into lanes into as few batches as their order allows.
#[derive(Default)]
pub(super) struct Sorter {
    open: Vec<(LaneId, bool, BatchBuilder)>,
}

impl Sorter {
    pub(super) fn push(
        &mut self,
        lane: LaneId,
        message: &Message<'_>,
        persistent: bool,
        queue: &mut Queue,
        step: &mut Step,
    ) {
        let found = self.open.binary_search_by_key(&lane, |(open, ..)| *open);
        let at = found.unwrap_or_else(|at| {
            self.open.insert(at, (lane, persistent, BatchBuilder::default()));
            at
        });
        let (_, open_persistent, builder) = &mut self.open[at];
        if *open_persistent != persistent || builder.is_full() {
            queue.lane_mut(lane).push(builder.finish(*open_persistent), step);
            *open_persistent = persistent;
        }
        builder.push(message);
    }

    pub(super) fn finish(self, queue: &mut Queue, step: &mut Step) {
        for (lane, persistent, mut builder) in self.open {
            queue.lane_mut(lane).push(builder.finish(persistent), step);
        }
    }
}

impl Queue {
    /// The length limits, if there are any.
    pub(super) fn limit(&self) -> Option<Tally> {
        let (count, bytes) = (self.rules.max_length, self.rules.max_length_bytes);
        count.or(bytes)?;
        Some(Tally { count: count.unwrap_or(u64::MAX), bytes: bytes.unwrap_or(u64::MAX) })
    }

    /// What counts against the length limits.
    pub(super) fn queued(&self) -> Tally {
        self.lanes.iter().map(Lane::ready).sum()
    }

    pub fn may_refuse(&self) -> bool {
        self.rules.overflow != Overflow::DropHead && self.limit().is_some()
    }

    /// None if the queue refuses nothing. Call it on a queue that has just advanced.
    pub fn admission(&self, now: Millis) -> Option<Admission> {
        let limit = self.limit().filter(|_| self.may_refuse())?;
        // Under order per key, room at a consumer does not mean that a message can go there.
        let flows = self.status().ready.count == 0 && self.rules.ordered_by.is_none();
        let passing = if flows { self.consumers.room() } else { 0 };
        Some(Admission { queued: self.queued(), limit, passing, now })
    }

    /// Stores the batch. `verdicts` has one for each message, or none if all are to be stored.
    pub fn enqueue(&mut self, batch: &Batch, verdicts: &[Verdict], step: &mut Step) {
        if self.closed {
            return;
        }
        let whole = verdicts.iter().all(|verdict| *verdict == Verdict::Store);
        let prioritised = self.rules.max_priority > 0 && batch.has_priority();
        if whole && self.role == Role::DelayLine {
            return self.lane_mut(LaneId::HELD).push(batch.clone(), step);
        }
        if whole && !prioritised && !batch.has_due() {
            return self.lane_mut(LaneId(0)).push(batch.clone(), step);
        }
        let now = step.now;
        if whole && batch.has_due() && batch.messages().all(|message| is_held(&message, now)) {
            return self.lane_mut(LaneId::HELD).push(batch.clone(), step);
        }
        let mut sorter = Sorter::default();
        for (index, message) in (0..).zip(batch.messages()) {
            match verdicts.get(index as usize).unwrap_or(&Verdict::Store) {
                Verdict::Store => {
                    let held = is_held(&message, now);
                    let lane = if held { LaneId::HELD } else { self.ready_lane(&message) };
                    sorter.push(lane, &message, batch.is_persistent(), self, step);
                }
                Verdict::Refuse => self.refuse(batch, index),
                Verdict::Duplicate => {}
            }
        }
        sorter.finish(self, step);
    }

    pub(super) fn ready_lane(&self, message: &Message<'_>) -> LaneId {
        match message.envelope.attempts {
            Some(_) => LaneId::RETRY,
            None => LaneId(message.envelope.priority.min(self.rules.max_priority).into()),
        }
    }

    fn refuse(&mut self, batch: &Batch, index: u32) {
        if self.rules.overflow == Overflow::RejectPublishDlx && self.rules.dead_letter.is_some() {
            let stored = Stored { batch: batch.clone(), index };
            let fate = Fate::Dead(DeathReason::MaxLength);
            self.departures.push(Departure { stored, receipt: None, fate, survived_crash: false });
        } else {
            self.dropped[DeathReason::MaxLength as usize] += 1;
        }
    }
}
