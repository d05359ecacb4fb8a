//! Order per key: one message of a key *blocks* it, and the later ones are parked behind.

use std::collections::VecDeque;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use leveret_wire::table::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::Queue;
use crate::lane::{LaneId, Receipt, Wait};
use crate::message::Message;
use crate::rules::OrderKey;
use crate::step::{Fact, Step};

/// A message without the header has no key, and waits for no other.
const NO_KEY: u64 = 0;

/// Keys are known by a hash. Two that collide only take turns when they need not have.
pub(super) fn key_of(ordered_by: &OrderKey, message: &Message<'_>) -> u64 {
    let hash = match ordered_by {
        OrderKey::RoutingKey => xxh3_64(message.routing_key),
        OrderKey::Header(name) => {
            match message.parsed_properties().headers.and_then(|headers| headers.get(name)) {
                None | Some(Value::Void) => return NO_KEY,
                Some(value) => crate::message::value_hash(value) as u64,
            }
        }
    };
    hash.max(1)
}

fn place(receipt: &Receipt) -> (LaneId, u64) {
    (receipt.lane, receipt.offset)
}

#[derive(Debug, Default)]
pub(super) struct OrderKeys {
    blocked: HashMap<u64, Blocked>,
    times_freed: u64,
}

#[derive(Debug, Default)]
struct Blocked {
    /// The blocking message if it is out, rather than ready or held. Others with its key may be
    /// out too, from before the queue's rules changed, and they free nothing.
    out: Option<(LaneId, u64)>,
    /// Whether a restart finds the key blocked.
    journaled: bool,
    /// Some of these may have expired or been dropped since.
    parked: VecDeque<(LaneId, u64)>,
}

impl OrderKeys {
    pub(super) fn times_freed(&self) -> u64 {
        self.times_freed
    }

    pub(super) fn is_blocked(&self, key: u64) -> bool {
        self.blocked.contains_key(&key)
    }

    pub(super) fn park(&mut self, key: u64, receipt: &Receipt) {
        self.blocked.entry(key).or_default().parked.push_back(place(receipt));
    }

    #[inline]
    pub(super) fn went_out(&mut self, receipt: &Receipt) {
        if receipt.key != NO_KEY {
            self.blocked.entry(receipt.key).or_default().out.get_or_insert(place(receipt));
        }
    }

    pub(super) fn came_back(&mut self, receipt: &Receipt) {
        if let Some(blocked) = self.blocked.get_mut(&receipt.key) {
            blocked.out.take_if(|out| *out == place(receipt));
        }
    }

    /// The blocking message has left its place in line, so a restart cannot tell that it is first.
    pub(super) fn journal(&mut self, key: u64, step: &mut Step) {
        if let Some(blocked) = self.blocked.get_mut(&key)
            && !std::mem::replace(&mut blocked.journaled, true)
        {
            step.facts.push(Fact::KeyHeld(key));
        }
    }

    pub(super) fn restore(&mut self, key: u64) {
        self.blocked.entry(key).or_default().journaled = true;
    }

    /// For a purge: only messages that are out still block, and nothing is parked.
    pub(super) fn forget_queued(&mut self, step: &mut Step) {
        self.blocked.retain(|&key, blocked| {
            blocked.parked = VecDeque::new();
            if blocked.journaled && blocked.out.is_none() {
                step.facts.push(Fact::KeyFreed(key));
            }
            blocked.out.is_some()
        });
    }
}

impl Queue {
    /// The key's blocking message is gone, so the first that is parked behind it takes over.
    #[inline]
    pub(super) fn free_key(&mut self, receipt: &Receipt, step: &mut Step) {
        if receipt.key != NO_KEY {
            self.pass_key_on(receipt, step);
        }
    }

    fn pass_key_on(&mut self, gone: &Receipt, step: &mut Step) {
        let key = gone.key;
        let Entry::Occupied(blocked) = self.keys.blocked.entry(key) else { return };
        if blocked.get().out.is_some_and(|out| out != place(gone)) {
            return;
        }
        let Blocked { journaled, mut parked, .. } = blocked.remove();
        self.keys.times_freed += 1;
        if journaled {
            step.facts.push(Fact::KeyFreed(key));
        }
        while let Some((lane, offset)) = parked.pop_front() {
            let lane = self.lane_mut(lane);
            if let Some(receipt) = lane.take_waiting(offset) {
                lane.put_back(Receipt { key, ..receipt }, Wait::Returned);
                self.keys.blocked.insert(key, Blocked { parked, ..Blocked::default() });
                return;
            }
        }
    }

    /// Lets every parked message go, because the keys no longer mean anything.
    pub(super) fn free_all_keys(&mut self, step: &mut Step) {
        for (key, blocked) in std::mem::take(&mut self.keys.blocked) {
            step.facts.extend(blocked.journaled.then_some(Fact::KeyFreed(key)));
            for (lane, offset) in blocked.parked {
                let lane = self.lane_mut(lane);
                if let Some(receipt) = lane.take_waiting(offset) {
                    lane.put_back(receipt, Wait::Returned);
                }
            }
        }
    }

    /// Keeps the list behind a key from growing while its parked messages expire or are dropped.
    pub(super) fn unpark(&mut self, receipt: &Receipt, message: &Message<'_>) {
        if let Some(ordered_by) = &self.rules.ordered_by
            && let Some(blocked) = self.keys.blocked.get_mut(&key_of(ordered_by, message))
            && let Some(at) = blocked.parked.iter().position(|&p| p == place(receipt))
        {
            blocked.parked.remove(at);
        }
    }
}
