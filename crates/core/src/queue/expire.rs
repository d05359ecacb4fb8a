//! What happens to ready and held messages with no consumer involved: they fall due, expire, or
//! are pushed out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::admit::Sorter;
use super::order::key_of;
use super::{Departure, Fate, Queue, Role};
use crate::lane::{Expiry, Found, LaneId, Receipt};
use crate::message::{Envelope, Message, Stored};
use crate::rules::{DeathReason, Overflow};
use crate::step::Step;
use crate::units::Millis;

/// The queue's lock is let go after this many timers, so that a mass expiry stalls no one.
pub(super) const MOST_TIMERS_AT_ONCE: usize = 4096;

impl Queue {
    /// Makes held messages ready, in the order that they fall due. Says when to call it again.
    pub(super) fn release_due(&mut self, step: &mut Step) -> Millis {
        if self.lanes.first().is_none_or(|lane| lane.id != LaneId::HELD) {
            return Millis::NEVER;
        }
        let mut sorter = Sorter::default();
        let mut budget = 0..MOST_TIMERS_AT_ONCE;
        let again = loop {
            let Some(expiry) = self.lanes[0].next_expiry(None) else { break Millis::NEVER };
            if expiry.at() > step.now || budget.next().is_none() {
                break expiry.at();
            }
            if step.is_swamped || (self.role == Role::DelayLine && !self.may_depart()) {
                break Millis::NEVER;
            }
            match self.lanes[0].take_expired(expiry, step) {
                Found::Here((receipt, stored)) => self.release(receipt, stored, &mut sorter, step),
                Found::Loading => break Millis::NEVER,
                Found::Nothing => {}
            }
        };
        sorter.finish(self, step);
        again
    }

    fn release(&mut self, receipt: Receipt, stored: Stored, sorter: &mut Sorter, step: &mut Step) {
        let survived_crash = self.lanes[0].survived_crash(&receipt, &stored);
        if self.role == Role::DelayLine {
            return self.departures.push(Departure {
                stored,
                receipt: Some(receipt),
                fate: Fate::Due,
                survived_crash,
            });
        }
        let held = stored.message();
        let message =
            Message { envelope: Envelope { due: None, survived_crash, ..held.envelope }, ..held };
        sorter.push(self.ready_lane(&message), &message, stored.batch.is_persistent(), self, step);
        self.lanes[0].settle(&receipt, step);
    }

    /// The earliest deadline of the ready messages in the lane at this place in `lanes`.
    #[inline]
    fn next_expiry(&self, place: usize) -> Option<Expiry> {
        let lane = &self.lanes[place];
        let has_ready = lane.id != LaneId::HELD && lane.ready().count > 0;
        has_ready.then(|| lane.next_expiry(self.rules.message_ttl_ms))?
    }

    #[inline]
    fn next_deadline(&self) -> Millis {
        let expiries = (0..self.lanes.len()).filter_map(|place| self.next_expiry(place));
        expiries.map(|expiry| expiry.at()).min().unwrap_or(Millis::NEVER)
    }

    /// Kills ready messages whose deadline is `until` or earlier. Says when to call it again;
    /// never, if it waits for something after which the queue advances anyway.
    #[inline]
    pub(super) fn expire(&mut self, until: Millis, step: &mut Step) -> Millis {
        let deadline = self.next_deadline();
        if deadline > until { deadline } else { self.expire_overdue(until, step) }
    }

    fn expire_overdue(&mut self, until: Millis, step: &mut Step) -> Millis {
        // Ties go in the order of delivery.
        let turn = |queue: &Self, place| {
            queue.next_expiry(place).map(|expiry| Reverse((expiry.at(), place, expiry)))
        };
        let mut turns: BinaryHeap<_> =
            (0..self.lanes.len()).filter_map(|place| turn(self, place)).collect();
        let mut budget = 0..MOST_TIMERS_AT_ONCE;
        while let Some(Reverse((at, place, expiry))) = turns.pop() {
            if at > until || budget.next().is_none() {
                return at;
            }
            if !self.may_kill(step) {
                break;
            }
            match self.lanes[place].take_expired(expiry, step) {
                Found::Here((receipt, stored)) => {
                    self.kill_ready(receipt, stored, DeathReason::Expired, step);
                }
                Found::Loading => break,
                Found::Nothing => {}
            }
            turns.extend(turn(self, place));
        }
        Millis::NEVER
    }

    /// Under `drop-head`, kills the oldest messages of the lowest priority until the limits hold.
    /// It waits for those that expired by `until` and are yet to be read, since they take no room.
    pub(super) fn trim(&mut self, until: Millis, step: &mut Step) {
        let Some(limit) = self.limit().filter(|_| self.rules.overflow == Overflow::DropHead) else {
            return;
        };
        if self.next_deadline() <= until {
            return;
        }
        while self.may_kill(step) {
            let queued = self.queued();
            if queued.count <= limit.count && queued.bytes <= limit.bytes {
                return;
            }
            let oldest = self.lane_to_trim().map(|place| self.lanes[place].take_oldest(step));
            let Some(Found::Here((receipt, stored))) = oldest else { return };
            self.kill_ready(receipt, stored, DeathReason::MaxLength, step);
        }
    }

    /// Requeued messages are the head of a queue without priorities, and above all in one with.
    fn lane_to_trim(&self) -> Option<usize> {
        let retries = (self.rules.max_priority == 0).then(|| self.lane_index(LaneId::RETRY).ok());
        let has_ready = |&place: &usize| self.lanes[place].ready().count > 0;
        retries.flatten().filter(has_ready).or_else(|| (0..self.lanes.len()).rfind(has_ready))
    }

    pub(super) fn kill_ready(
        &mut self,
        mut receipt: Receipt,
        stored: Stored,
        reason: DeathReason,
        step: &mut Step,
    ) {
        if let Some(ordered_by) = &self.rules.ordered_by {
            let message = stored.message();
            if message.envelope.attempts.is_some() {
                receipt.key = key_of(ordered_by, &message);
            } else {
                self.unpark(&receipt, &message);
            }
        }
        self.wake_getters(step);
        self.kill(receipt, stored, reason, step);
    }
}
