//! How messages that are out come back or leave: acknowledgements, retries and deaths.

use leveret_wire::table::Value;

use super::admit::Sorter;
use super::expire::MOST_TIMERS_AT_ONCE;
use super::{ConsumerId, Queue};
use crate::lane::{Found, LaneId, Receipt, Tally, Wait};
use crate::message::{Attempts, Envelope, Message, Stored, edit_headers};
use crate::rules::{DeathReason, RetryScope};
use crate::step::Step;
use crate::units::Millis;

pub const DELIVERY_COUNT: &str = "x-delivery-count";
pub const ACQUIRED_COUNT: &str = "x-acquired-count";

/// Expiry, trimming and rejections wait while this many departures are yet to be routed.
const MOST_DEPARTURES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Acknowledged, or stored at its new place.
    Done,
    /// Refused, not to be requeued.
    Rejected,
    /// Requeued, and counts against the delivery limit.
    Failed,
    /// Requeued through no fault of the message.
    Returned,
    /// Requeued because the broker is stopping, which counts for nothing.
    Interrupted,
}

#[derive(Clone, Copy, Debug)]
pub struct Settlement {
    pub receipt: Receipt,
    pub outcome: Outcome,
    /// Who gets the credit back.
    pub consumer: Option<ConsumerId>,
}

/// A message on its way to other queues. It stays stored here until [`Queue::departed`].
#[derive(Debug)]
pub struct Departure {
    pub stored: Stored,
    /// Absent for one that was never stored.
    pub receipt: Option<Receipt>,
    pub fate: Fate,
    /// For its next envelope.
    pub survived_crash: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Dead(DeathReason),
    /// Its exchange's delay is over.
    Due,
}

impl Queue {
    /// A consumer is through with a delivery.
    #[inline]
    pub fn settle(&mut self, settlement: &Settlement, step: &mut Step) {
        if self.closed {
            return;
        }
        let Settlement { receipt, outcome, consumer } = settlement;
        let Tally { count, bytes } = &mut self.unacknowledged;
        (*count, *bytes) = (count.saturating_sub(1), bytes.saturating_sub(receipt.body_len.into()));
        if let Some(consumer) = consumer {
            self.consumers.give_credit(*consumer);
        }
        match outcome {
            Outcome::Done => self.remove(receipt, step),
            _ => self.give_back(*receipt, *outcome, step),
        }
    }

    fn give_back(&mut self, receipt: Receipt, outcome: Outcome, step: &mut Step) {
        let rules = &self.rules;
        let counts_deliveries = rules.delivery_limit.is_some()
            || rules.retry.is_some()
            || rules.consumer_timeout_ms.is_some();
        match outcome {
            Outcome::Rejected if rules.dead_letter.is_none() => {
                self.dropped[DeathReason::Rejected as usize] += 1;
                self.remove(&receipt, step);
            }
            Outcome::Rejected => self.given_back.push_back((receipt, outcome)),
            Outcome::Failed | Outcome::Returned if counts_deliveries => {
                self.requeues_given_back += 1;
                self.given_back.push_back((receipt, outcome));
            }
            _ => {
                self.requeued = true;
                self.put_back(Receipt { redelivered: true, ..receipt });
            }
        }
    }

    pub(super) fn put_back(&mut self, receipt: Receipt) {
        self.keys.came_back(&receipt);
        self.lane_mut(receipt.lane).put_back(receipt, Wait::Returned);
    }

    #[inline]
    pub(super) fn remove(&mut self, receipt: &Receipt, step: &mut Step) {
        self.lane_mut(receipt.lane).settle(receipt, step);
        self.free_key(receipt, step);
    }

    /// Whether deliveries must wait for requeued messages, which go first. They do not wait for
    /// storage to catch up, which on a full disk may take consumers to make room.
    #[inline]
    pub(super) fn awaits_requeues(&self, step: &Step) -> bool {
        self.requeues_given_back > 0 && !self.is_given_back_put_off(step)
    }

    fn is_given_back_put_off(&self, step: &Step) -> bool {
        step.is_swamped && self.given_back.len() > MOST_TIMERS_AT_ONCE
    }

    /// Says when to call it again.
    pub(super) fn handle_given_back(&mut self, step: &mut Step) -> Millis {
        if self.given_back.is_empty() || self.is_given_back_put_off(step) {
            return Millis::NEVER;
        }
        let (mut budget, mut again) = (0..MOST_TIMERS_AT_ONCE, Millis::NEVER);
        let (mut sorter, mut scratch) = (Sorter::default(), Vec::new());
        while let Some(&(receipt, outcome)) = self.given_back.front()
            && self.may_depart()
        {
            if budget.next().is_none() {
                again = step.now;
                break;
            }
            let stored = match self.lane_mut(receipt.lane).fetch(receipt.offset, step) {
                Found::Here(run) => {
                    Some(Stored { index: run.index_of(receipt.offset), batch: run.batch })
                }
                Found::Loading => break,
                Found::Nothing => None,
            };
            self.given_back.pop_front();
            self.requeues_given_back -= usize::from(outcome != Outcome::Rejected);
            match (stored, outcome) {
                (None, _) => {}
                (Some(stored), Outcome::Rejected) => {
                    self.kill(receipt, stored, DeathReason::Rejected, step);
                }
                (Some(stored), _) => {
                    self.retry(receipt, stored, outcome, &mut sorter, &mut scratch, step);
                }
            }
        }
        sorter.finish(self, step);
        // Otherwise a getter would wake itself each time that it asked.
        if self.given_back.is_empty() {
            self.wake_getters(step);
            self.given_back.shrink_to(MOST_TIMERS_AT_ONCE);
        }
        again
    }

    /// Stores the message anew with its counts raised, which makes them durable and keeps a
    /// million waiting retries out of memory.
    fn retry(
        &mut self,
        receipt: Receipt,
        stored: Stored,
        outcome: Outcome,
        sorter: &mut Sorter,
        scratch: &mut Vec<u8>,
        step: &mut Step,
    ) {
        let message = stored.message();
        let failed = outcome == Outcome::Failed;
        let first = Attempts { failures: 0, returns: 0, deadline: receipt.deadline };
        let mut attempts = message.envelope.attempts.unwrap_or(first);
        attempts.failures = attempts.failures.saturating_add(failed.into());
        attempts.returns = attempts.returns.saturating_add(1);
        if self.rules.delivery_limit.is_some_and(|limit| u64::from(attempts.failures) > limit) {
            return self.kill(receipt, stored, DeathReason::DeliveryLimit, step);
        }
        let delay = self.rules.retry.filter(|retry| match retry.applies_to {
            RetryScope::All => true,
            RetryScope::Failed => failed,
            RetryScope::Returned => !failed,
        });
        let due = delay
            .map(|delay| step.now.after(delay.wait_ms(attempts.failures.into())))
            // Just past the deadline, since at the deadline itself it could still be delivered.
            .map(|due| due.min(attempts.deadline.after(1)))
            .filter(|due| *due > step.now);
        let count = |count: u32| (count > 0).then_some(Value::I64(count.into()));
        let counts =
            [(DELIVERY_COUNT, count(attempts.failures)), (ACQUIRED_COUNT, count(attempts.returns))];
        let survived_crash = self.lane_mut(receipt.lane).survived_crash(&receipt, &stored);
        let copy = Message {
            properties: edit_headers(&message.parsed_properties(), &counts, scratch),
            envelope: Envelope {
                due,
                attempts: Some(attempts),
                survived_crash,
                ..message.envelope
            },
            ..message
        };
        let lane = if due.is_some() { LaneId::HELD } else { LaneId::RETRY };
        sorter.push(lane, &copy, stored.batch.is_persistent(), self, step);
        self.lane_mut(receipt.lane).settle(&receipt, step);
        self.keys.came_back(&receipt);
        if receipt.kept {
            self.keys.journal(receipt.key, step);
        }
    }

    pub(super) fn may_depart(&self) -> bool {
        self.departures.len() < MOST_DEPARTURES
    }

    pub(super) fn may_kill(&self, step: &Step) -> bool {
        self.may_depart() && !(step.is_swamped && self.rules.dead_letter.is_some())
    }

    pub(super) fn kill(
        &mut self,
        receipt: Receipt,
        stored: Stored,
        reason: DeathReason,
        step: &mut Step,
    ) {
        if self.rules.dead_letter.is_none() {
            self.dropped[reason as usize] += 1;
            return self.departed(&receipt, step);
        }
        self.keys.went_out(&receipt);
        let survived_crash = self.lane_mut(receipt.lane).survived_crash(&receipt, &stored);
        self.departures.push(Departure {
            survived_crash,
            stored,
            receipt: Some(receipt),
            fate: Fate::Dead(reason),
        });
    }

    pub fn has_departures(&self) -> bool {
        !self.departures.is_empty()
    }

    /// To keep their order, route these before taking the next.
    pub fn take_departures(&mut self) -> Vec<Departure> {
        std::mem::take(&mut self.departures)
    }

    /// Removes a departure. Journal this in one record with its arrival elsewhere.
    pub fn departed(&mut self, receipt: &Receipt, step: &mut Step) {
        if !self.closed {
            self.remove(receipt, step);
            self.forget_rejection(receipt.lane, receipt.offset, step);
        }
    }
}
