//! Hands ready messages to consumers, in order.

use std::task::Waker;

use super::consumers::Consumers;
use super::order::{OrderKeys, key_of};
use super::{ConsumerId, ConsumerOptions, Outbox, Queue};
use crate::lane::{Found, Lane, LaneId, READ_AHEAD_PAGES, Receipt, Wait};
use crate::message::Batch;
use crate::rules::QueueRules;
use crate::step::Step;

/// How many messages may wait behind blocked order keys before dispatch stops looking past them.
/// The priorities in use share this.
const MOST_PARKED: usize = 65_536;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetched {
    Message,
    Empty,
    /// The next message is on disk. The waker is woken when it is time to ask again.
    Loading,
}

/// Why dispatch stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    Empty,
    Full,
    /// For the disk, or for expiry to clear the way.
    Waiting,
}

trait Taker {
    /// Says whether it took the message.
    fn offer(&mut self, batch: &Batch, index: u32, receipt: Receipt, step: &mut Step) -> bool;
}

impl Taker for Consumers {
    #[inline]
    fn offer(&mut self, batch: &Batch, index: u32, receipt: Receipt, step: &mut Step) -> bool {
        Consumers::offer(self, batch, index, receipt, step)
    }
}

/// A lone outbox takes one message.
impl Taker for Outbox {
    fn offer(&mut self, batch: &Batch, index: u32, receipt: Receipt, _: &mut Step) -> bool {
        let has_room = self.is_empty();
        if has_room {
            self.push(batch, index, receipt);
        }
        has_room
    }
}

impl Queue {
    /// None if the queue is in exclusive use, or cannot be put to it.
    pub fn subscribe(&mut self, options: ConsumerOptions) -> Option<ConsumerId> {
        self.consumers.add(options)
    }

    /// What the consumer had not picked up becomes ready again, as if it had never been chosen.
    pub fn cancel(&mut self, id: ConsumerId, step: &mut Step) {
        let Some(outbox) = self.consumers.remove(id) else { return };
        self.last_used = step.now;
        if !self.closed {
            outbox.receipts().for_each(|&receipt| self.put_back(receipt));
        }
    }

    /// Swaps what awaits the consumer into the empty `outbox`.
    pub fn pick_up(&mut self, id: ConsumerId, outbox: &mut Outbox, step: &mut Step) {
        let settled = self.consumers.pick_up(id, outbox);
        self.note_delivered(outbox, settled, step);
    }

    /// Puts the next message in the empty `outbox`. Call it on a queue that has just advanced.
    pub fn get(
        &mut self,
        acknowledges: bool,
        outbox: &mut Outbox,
        waker: &Waker,
        step: &mut Step,
    ) -> Fetched {
        self.last_used = step.now;
        let stop = match self.awaits_requeues(step) {
            true => Stop::Waiting,
            false => feed(&mut self.lanes, &self.rules, &mut self.keys, outbox, step),
        };
        self.note_delivered(outbox, !acknowledges, step);
        if !outbox.is_empty() {
            Fetched::Message
        } else if stop == Stop::Waiting || !self.given_back.is_empty() {
            if !self.getters.iter().any(|getter| getter.will_wake(waker)) {
                self.getters.push(waker.clone());
            }
            Fetched::Loading
        } else {
            Fetched::Empty
        }
    }

    fn note_delivered(&mut self, outbox: &Outbox, settled: bool, step: &mut Step) {
        if self.closed {
            return;
        }
        for receipt in outbox.receipts() {
            if settled {
                self.remove(receipt, step);
            } else {
                self.unacknowledged.count += 1;
                self.unacknowledged.bytes += u64::from(receipt.body_len);
                self.lane_mut(receipt.lane).mark_delivered(receipt);
            }
        }
    }

    pub(super) fn dispatch(&mut self, step: &mut Step) {
        if self.consumers.may_have_room() && !self.awaits_requeues(step) {
            feed(&mut self.lanes, &self.rules, &mut self.keys, &mut self.consumers, step);
        }
    }
}

fn feed(
    lanes: &mut [Lane],
    rules: &QueueRules,
    keys: &mut OrderKeys,
    taker: &mut impl Taker,
    step: &mut Step,
) -> Stop {
    let most_parked = rules.ordered_by.as_ref().map_or(usize::MAX, |_| {
        MOST_PARKED / lanes.iter().filter(|lane| lane.id < LaneId::RETRY).count().max(1)
    });
    for lane in lanes.iter_mut().filter(|lane| lane.id != LaneId::HELD && lane.ready().count > 0) {
        let mut stop = feed_returned(lane, keys, taker, step);
        if stop == Stop::Empty && lane.parked() < most_parked {
            stop = feed_fresh(lane, rules, keys, most_parked, taker, step);
        }
        if stop != Stop::Empty {
            return stop;
        }
    }
    Stop::Empty
}

fn feed_returned(
    lane: &mut Lane,
    keys: &mut OrderKeys,
    taker: &mut impl Taker,
    step: &mut Step,
) -> Stop {
    while let Some(receipt) = lane.first_returned() {
        let Found::Here(run) = lane.fetch(receipt.offset, step) else { return Stop::Waiting };
        if receipt.deadline < step.now {
            return Stop::Waiting;
        }
        if !taker.offer(&run.batch, run.index_of(receipt.offset), receipt, step) {
            return Stop::Full;
        }
        lane.take_waiting(receipt.offset);
        keys.went_out(&receipt);
    }
    Stop::Empty
}

#[inline]
fn feed_fresh(
    lane: &mut Lane,
    rules: &QueueRules,
    keys: &mut OrderKeys,
    most_parked: usize,
    taker: &mut impl Taker,
    step: &mut Step,
) -> Stop {
    loop {
        let (run, offsets) = match lane.fresh(READ_AHEAD_PAGES, step) {
            Found::Here(fresh) => fresh,
            Found::Loading => return Stop::Waiting,
            Found::Nothing => return Stop::Empty,
        };
        for offset in offsets {
            let message = run.message(offset);
            let deadline = message.deadline(run.stored_at, rules.message_ttl_ms);
            if deadline < step.now {
                return Stop::Waiting;
            }
            let mut receipt = lane.receipt(offset, &run.batch, &message, deadline);
            if let Some(ordered_by) = &rules.ordered_by {
                let key = key_of(ordered_by, &message);
                // A message that is being retried is itself what blocks its key.
                if lane.id != LaneId::RETRY && keys.is_blocked(key) {
                    keys.park(key, &receipt);
                    lane.take_fresh(&receipt);
                    lane.put_back(receipt, Wait::Parked);
                    if lane.parked() >= most_parked {
                        return Stop::Empty;
                    }
                    continue;
                }
                receipt.key = key;
            }
            if !taker.offer(&run.batch, run.index_of(offset), receipt, step) {
                return Stop::Full;
            }
            lane.take_fresh(&receipt);
            keys.went_out(&receipt);
        }
    }
}
