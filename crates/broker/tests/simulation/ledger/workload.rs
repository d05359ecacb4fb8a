//! A client that does a little of everything, and notes what the node then holds.

use std::collections::BTreeSet;

use fastrand::Rng;
use leveret_broker::{Commit, DeleteConditions, Draft, Position};
use leveret_core::queue::{Outcome, Settlement};
use leveret_core::topology::ExchangeKind;
use leveret_wire::table::{Table, Value};

use crate::letter::{Delivery, Letter};
use crate::machine::{Machine, binding};

/// Deduplicates, retries, and has its dead letters go to [`DEAD`].
pub const ORDERS: &str = "orders";
pub const DEAD: &str = "dead";
/// Fed by the delayed exchange.
const DUE: &str = "due";
/// These are bound to the fanout exchange, and come and go.
const COPIES: [&str; 3] = ["red", "green", "blue"];
const QUEUES: [&str; 6] = [ORDERS, DEAD, DUE, COPIES[0], COPIES[1], COPIES[2]];
pub const LONGEST_WAIT_MS: u64 = 2_000;

/// What survives a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    pub queues: BTreeSet<&'static str>,
    pub exchanges: BTreeSet<&'static str>,
    /// The queues that have a binding.
    pub bound: BTreeSet<&'static str>,
    /// By [`home`], since the node moves dead letters in its own time.
    pub messages: BTreeSet<(&'static str, u64)>,
    pub rejected: BTreeSet<u64>,
    pub ids: BTreeSet<u64>,
}

impl Holdings {
    fn remove(&mut self, queue: &'static str, number: u64) {
        self.messages.remove(&(home(queue), number));
        self.rejected.remove(&number);
    }
}

pub fn home(queue: &'static str) -> &'static str {
    if queue == DEAD { ORDERS } else { queue }
}

pub fn known_name(name: &str) -> Option<&'static str> {
    QUEUES.into_iter().chain(["fan", "later"]).find(|known| *known == name)
}

pub struct Ledger {
    /// The holdings since the last confirmed change, each with the position that confirms it.
    pub history: Vec<(Position, Holdings)>,
    pub delivered: BTreeSet<(&'static str, u64)>,
    pub tried_ids: Vec<u64>,
    pub may_have_stopped: bool,
    pub now: u64,
    published: u64,
}

impl Ledger {
    pub fn new(now: u64) -> Self {
        Self {
            history: vec![Default::default()],
            delivered: BTreeSet::new(),
            tried_ids: Vec::new(),
            may_have_stopped: false,
            now,
            published: 0,
        }
    }

    pub fn confirm(&mut self, synced: Position) {
        let last = self.history.iter().rposition(|(position, _)| *position <= synced);
        self.history.drain(..last.unwrap());
    }
}

pub struct Workload<'a> {
    machine: Machine,
    ledger: &'a mut Ledger,
    holdings: Holdings,
    out: Vec<(&'static str, Delivery)>,
    rng: Rng,
}

impl<'a> Workload<'a> {
    pub fn new(machine: Machine, ledger: &'a mut Ledger, seed: u64) -> Self {
        let holdings = ledger.history[0].1.clone();
        Self { machine, ledger, holdings, out: Vec::new(), rng: Rng::with_seed(seed) }
    }

    pub fn run(mut self, operations: usize) -> Machine {
        self.set_up();
        for _ in 0..operations {
            if self.machine.disk.is_dead() {
                break;
            }
            match self.rng.u8(..100) {
                0..50 => self.commit(),
                50..75 => self.get(),
                75..83 => _ = self.machine.node.sync(),
                83..93 => {
                    self.ledger.now += self.rng.u64(..LONGEST_WAIT_MS / 4);
                    self.machine.set_time(self.ledger.now);
                }
                _ => self.change_a_copy(),
            }
            (0..self.rng.u8(..4)).for_each(|_| self.machine.step_any());
            self.ledger.confirm(self.machine.node.synced());
        }
        self.machine
    }

    /// A front door answers its client once this position is synced.
    fn note(&mut self) {
        if self.ledger.history.last().unwrap().1 != self.holdings {
            self.ledger.history.push((self.machine.client.journaled(), self.holdings.clone()));
        }
    }

    fn set_up(&mut self) {
        for (name, kind) in [("fan", ExchangeKind::Fanout), ("later", ExchangeKind::DelayedMessage)]
        {
            self.machine.declare_exchange(name, kind);
            self.holdings.exchanges.insert(name);
            self.note();
        }
        QUEUES.into_iter().rev().for_each(|name| self.declare(name));
        COPIES.into_iter().for_each(|name| self.bind("fan", name));
        self.bind("later", DUE);
    }

    fn declare(&mut self, name: &'static str) {
        let orders = [
            ("x-dead-letter-exchange", "".into()),
            ("x-dead-letter-routing-key", DEAD.into()),
            ("x-deduplication-window", Value::I32(86_400_000)),
            ("x-delayed-retry-type", "failed".into()),
            ("x-delayed-retry-min", Value::I32(200)),
            ("x-delivery-limit", Value::I32(1)),
        ];
        let arguments: Table = orders.into_iter().filter(|_| name == ORDERS).collect();
        self.machine.declare(name, &arguments);
        self.holdings.queues.insert(name);
        self.note();
    }

    fn bind(&mut self, exchange: &str, name: &'static str) {
        self.machine.client.bind(binding(exchange, name)).unwrap();
        self.holdings.bound.insert(name);
        self.note();
    }

    fn change_a_copy(&mut self) {
        let name = self.rng.choice(COPIES).unwrap();
        let Self { machine: Machine { client, .. }, holdings, out, .. } = self;
        if !holdings.bound.contains(name) {
            self.declare(name);
            return self.bind("fan", name);
        }
        match self.rng.u8(..3) {
            0 => {
                client.purge(name).unwrap();
                let is_out = |number| out.iter().any(|(q, d)| (*q, d.number) == (name, number));
                holdings.messages.retain(|&(queue, number)| queue != name || is_out(number));
            }
            1 => {
                client.unbind(&binding("fan", name)).unwrap();
                holdings.bound.remove(name);
            }
            _ => {
                client.delete_queue(name, DeleteConditions::default()).unwrap();
                out.retain(|(queue, _)| *queue != name);
                holdings.messages.retain(|(queue, _)| *queue != name);
                holdings.queues.remove(name);
                holdings.bound.remove(name);
            }
        }
        self.note();
    }

    fn get(&mut self) {
        let queue = *self.rng.choice(&self.holdings.queues).unwrap();
        let acknowledges = self.rng.u8(..4) > 0;
        for _ in 0..self.rng.u8(1..12) {
            let got = self.machine.get(queue, acknowledges);
            assert!(got.is_ok() || self.machine.disk.is_dead(), "{got:?}");
            let Ok(Some(delivery)) = got else { return };
            let is_first = self.ledger.delivered.insert((queue, delivery.number));
            assert!(is_first || delivery.redelivered, "{queue} repeats {delivery:?} unmarked");
            if acknowledges {
                self.out.push((queue, delivery));
            } else {
                self.holdings.remove(queue, delivery.number);
                self.note();
            }
        }
    }

    /// Publishes and settlements together, as in a transaction.
    fn commit(&mut self) {
        let mut draft = Draft::default();
        self.rng.shuffle(&mut self.out);
        for (queue, delivery) in self.out.split_off(self.rng.usize(..=self.out.len())) {
            let other = if queue == ORDERS { Outcome::Rejected } else { Outcome::Returned };
            let outcome = self.rng.choice([Outcome::Done, Outcome::Done, Outcome::Failed, other]);
            let (receipt, outcome) = (delivery.receipt, outcome.unwrap());
            draft.settle(
                &self.machine.queue(queue),
                Settlement { receipt, outcome, consumer: None },
            );
            if outcome == Outcome::Done {
                self.holdings.remove(queue, delivery.number);
            } else if outcome == Outcome::Rejected
                && self.holdings.messages.contains(&(ORDERS, delivery.number))
            {
                self.holdings.rejected.insert(delivery.number);
            }
        }
        (0..self.rng.u8(..8)).for_each(|_| self.stage(&mut draft));
        let committed = self.machine.client.commit(&mut draft, Commit::AllOrNothing);
        if committed.refused.is_empty() {
            self.note();
        } else {
            assert!(self.machine.disk.is_dead());
        }
    }

    fn stage(&mut self, draft: &mut Draft) {
        let Self { machine, ledger, holdings, rng, .. } = self;
        ledger.published += 1;
        let number = ledger.published;
        let mut letter = Letter { is_transient: rng.u8(..5) == 0, ..Letter::numbered(number) };
        let wait_ms = Some(rng.u64(1..LONGEST_WAIT_MS));
        let (exchange, targets) = match rng.u8(..8) {
            0 => {
                (letter.exchange_delay_ms, letter.is_transient) = (wait_ms, false);
                ("later", vec![DUE])
            }
            1..4 => ("fan", COPIES.into_iter().filter(|q| holdings.bound.contains(q)).collect()),
            kind => {
                letter.ttl_ms = wait_ms.filter(|_| kind == 4);
                letter.deliver_after_ms = wait_ms.filter(|_| kind == 5);
                let old = rng.choice(&ledger.tried_ids).copied().filter(|_| rng.u8(..4) == 0);
                letter.id = Some(old.unwrap_or(number)).filter(|_| !letter.is_transient);
                ledger.tried_ids.extend(letter.id.filter(|_| old.is_none()));
                let is_new = letter.id.is_none_or(|id| holdings.ids.insert(id));
                ("", if is_new { vec![ORDERS] } else { vec![] })
            }
        };
        if !letter.is_transient {
            holdings.messages.extend(targets.into_iter().map(|queue| (queue, number)));
        }
        machine.stage(draft, exchange, ORDERS, &letter);
    }
}
