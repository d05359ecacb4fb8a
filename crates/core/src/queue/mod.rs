//! A queue as a state machine: each call takes a [`Step`] with the time, and leaves effects in it.
//!
//! After any calls that change the queue, call [`Queue::advance`].

mod admit;
mod consumers;
mod credit;
mod dispatch;
mod expire;
mod order;
mod rejections;
mod settle;
mod storage;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::task::Waker;

pub use self::admit::{Admission, Verdict};
use self::consumers::Consumers;
pub use self::consumers::{Acknowledgement, ConsumerId, ConsumerOptions, Outbox};
pub use self::credit::SharedCredit;
pub use self::dispatch::Fetched;
use self::order::OrderKeys;
use self::rejections::Rejections;
pub use self::settle::{ACQUIRED_COUNT, DELIVERY_COUNT, Departure, Fate, Outcome, Settlement};
use crate::lane::{Lane, LaneId, Receipt, Tally};
use crate::rules::QueueRules;
use crate::step::Step;
use crate::units::Millis;

const SWAMPED_WAIT_MS: u64 = 5;

/// What becomes of a held message when it is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It becomes ready.
    Queue,
    /// It departs, to be routed by the exchange that this queue holds messages for.
    DelayLine,
}

#[derive(Debug)]
pub struct Queue {
    rules: QueueRules,
    role: Role,
    /// Whether persistent messages survive a restart.
    durable: bool,
    /// Only those that have been used, the highest first.
    lanes: Vec<Lane>,
    consumers: Consumers,
    keys: OrderKeys,
    /// Messages that consumers have and are yet to settle.
    unacknowledged: Tally,
    /// Given back by a consumer, and to be dealt with in order as soon as they are in memory.
    given_back: VecDeque<(Receipt, Outcome)>,
    /// How many of those are not rejections.
    requeues_given_back: usize,
    /// A requeue may have put the queue over its limit since it last advanced.
    requeued: bool,
    rejections: Rejections,
    departures: Vec<Departure>,
    /// Callers of `get` that wait for the disk.
    getters: Vec<Waker>,
    last_used: Millis,
    wake_at: Millis,
    dropped: [u64; 4],
    closed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub ready: Tally,
    /// Delayed, or awaiting a retry.
    pub held: Tally,
    pub unacknowledged: Tally,
    pub consumers: usize,
    /// Messages that died without a departure since the broker started, by `DeathReason`.
    pub dropped: [u64; 4],
}

impl Queue {
    pub fn new(rules: QueueRules, role: Role, durable: bool, now: Millis) -> Self {
        Self {
            consumers: Consumers::new(rules.single_active_consumer),
            rules,
            role,
            durable,
            lanes: Vec::new(),
            keys: OrderKeys::default(),
            unacknowledged: Tally::default(),
            given_back: VecDeque::new(),
            requeues_given_back: 0,
            requeued: false,
            rejections: Rejections::default(),
            departures: Vec::new(),
            getters: Vec::new(),
            last_used: now,
            wake_at: Millis::NEVER,
            dropped: [0; 4],
            closed: false,
        }
    }

    pub fn rules(&self) -> &QueueRules {
        &self.rules
    }

    /// A policy has changed. Priorities and the single active consumer are fixed for life.
    pub fn set_rules(&mut self, rules: QueueRules, step: &mut Step) {
        if self.closed {
            return;
        }
        if rules.ordered_by != self.rules.ordered_by {
            self.free_all_keys(step);
        }
        if rules.expires_ms != self.rules.expires_ms {
            self.last_used = step.now;
        }
        self.rules = rules;
    }

    /// When the ready message that has waited longest was stored.
    pub fn oldest_ready(&self) -> Option<Millis> {
        let lanes = self.lanes.iter().filter(|lane| lane.id != LaneId::HELD);
        lanes.filter_map(Lane::oldest_ready).min()
    }

    /// False for one that waits its turn to be the single active consumer.
    pub fn is_active(&self, consumer: ConsumerId) -> bool {
        self.consumers.is_active(consumer)
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn consumer_count(&self) -> usize {
        self.consumers.count()
    }

    pub fn status(&self) -> Status {
        let tally = |held| {
            let lanes = self.lanes.iter().filter(|lane| (lane.id == LaneId::HELD) == held);
            lanes.map(Lane::ready).sum()
        };
        Status {
            ready: tally(false),
            held: tally(true),
            unacknowledged: self.unacknowledged,
            consumers: self.consumers.count(),
            dropped: self.dropped,
        }
    }

    /// Does all that can be done now: expires, releases, delivers and trims.
    pub fn advance(&mut self, step: &mut Step) {
        self.repeat_rejections(step);
        let move_wake = self.handle_given_back(step).min(self.release_due(step));
        loop {
            // A message whose deadline is this very moment may still be delivered: that is TTL 0.
            let past = Millis(step.now.0.saturating_sub(1));
            self.expire(past, step);
            // As in RabbitMQ, a requeue must fit before any consumer is asked. A publish need not.
            if std::mem::take(&mut self.requeued) {
                self.trim(past, step);
            }
            self.dispatch(step);
            let freed = self.keys.times_freed();
            let expiry_wake = self.expire(step.now, step);
            self.trim(step.now, step);
            if self.keys.times_freed() == freed {
                self.wake_at = move_wake.min(expiry_wake).min(self.abandoned_at());
                break;
            }
        }
        for lane in &mut self.lanes {
            self.wake_at = self.wake_at.min(lane.read_timers_ahead(step));
        }
        if step.is_swamped && self.may_have_moves() {
            self.wake_at = self.wake_at.min(step.now.after(SWAMPED_WAIT_MS));
        }
        // However far behind this queue is, it takes its turn after the others that are due.
        self.wake_at = self.wake_at.max(step.now);
    }

    fn may_have_moves(&self) -> bool {
        self.rules.dead_letter.is_some()
            || !self.given_back.is_empty()
            || self.status().held.count > 0
    }

    /// When `advance` next has something to do by time alone.
    pub fn wake_at(&self) -> Millis {
        self.wake_at
    }

    /// Notes a use, which puts off `x-expires`.
    pub fn touch(&mut self, now: Millis) {
        self.last_used = now;
    }

    /// When the queue should be deleted for lack of use.
    pub fn abandoned_at(&self) -> Millis {
        let expires_ms = self.rules.expires_ms.filter(|_| self.consumers.count() == 0);
        expires_ms.map_or(Millis::NEVER, |span| self.last_used.after(span))
    }

    /// Removes the ready and the held messages, and says how many there were.
    pub fn purge(&mut self, step: &mut Step) -> u64 {
        self.keys.forget_queued(step);
        self.lanes.iter_mut().map(|lane| lane.purge(step)).sum()
    }

    /// Ends the queue's life. It journals nothing more, and ignores receipts that are still out.
    pub fn close(&mut self, step: &mut Step) {
        self.closed = true;
        self.lanes.iter_mut().for_each(Lane::clear);
        self.consumers.dismiss_all(step);
        self.wake_getters(step);
        (self.given_back, self.requeues_given_back) = (VecDeque::new(), 0);
        self.rejections = Rejections::default();
        self.departures.clear();
        self.keys = OrderKeys::default();
        self.rules.expires_ms = None;
    }

    #[inline]
    fn lane_index(&self, id: LaneId) -> Result<usize, usize> {
        self.lanes.binary_search_by(|lane| id.cmp(&lane.id))
    }

    #[inline]
    fn lane_mut(&mut self, id: LaneId) -> &mut Lane {
        let at = self.lane_index(id).unwrap_or_else(|at| {
            self.lanes.reserve_exact(1);
            self.lanes.insert(at, Lane::new(id, self.durable));
            at
        });
        &mut self.lanes[at]
    }
}
