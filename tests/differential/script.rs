//! Random scripts whose outcome RabbitMQ fixes.
//!
//! Queues come in pairs that dead-letter only to each other, and only the first of a pair is bound
//! to the exchanges, so no two messages race for a queue. RabbitMQ's quirks are avoided: `drop-head`
//! never meets priorities or a TTL of 0, and a message's own TTL never runs out, since it might not
//! be at the head.

use fastrand::Rng;

use crate::support::{Broker, Name};

pub const QUEUES: usize = 4;
pub const EXCHANGE_KINDS: [&str; 4] = ["direct", "topic", "fanout", "headers"];

const ROUTING_KEYS: [&str; 4] = ["a", "b", "a.b", ""];
const BINDING_KEYS: [&str; 6] = ["a", "b", "a.b", "*", "a.#", "#"];
const COLOURS: [&str; 2] = ["red", "blue"];

pub fn partner(queue: usize) -> usize {
    queue ^ 1
}

/// The same on both brokers, so that headers and error texts can be compared.
#[derive(Clone, Copy)]
pub struct Names {
    pub queues: [Name; QUEUES],
    /// For each queue, a fanout exchange that leads to it alone.
    pub entrances: [Name; QUEUES],
    pub exchanges: [Name; EXCHANGE_KINDS.len()],
    pub missing: Name,
}

impl Names {
    pub fn new(broker: &Broker) -> Self {
        Self {
            queues: std::array::from_fn(|at| broker.name_ending(&format!(".queue{at}"))),
            entrances: std::array::from_fn(|at| broker.name_ending(&format!(".entrance{at}"))),
            exchanges: EXCHANGE_KINDS.map(|kind| broker.name_ending(&format!(".{kind}"))),
            missing: broker.name(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Arguments {
    pub ttl: Option<i32>,
    pub max_length: Option<i32>,
    pub max_bytes: Option<i32>,
    pub overflow: Option<&'static str>,
    pub max_priority: Option<i32>,
    pub dead_letters: Option<DeadLetters>,
}

#[derive(Clone, Copy, Debug)]
pub enum DeadLetters {
    PartnerByKey,
    PartnerByExchange,
    MissingExchange,
}

#[derive(Debug)]
pub struct Binding {
    pub queue: usize,
    pub exchange: usize,
    pub key: &'static str,
    pub colour: Option<&'static str>,
}

#[derive(Debug)]
pub enum Address {
    Queue(usize),
    Exchange { exchange: usize, key: &'static str, copy: Option<&'static str> },
}

#[derive(Debug)]
pub struct Publish {
    pub address: Address,
    pub body: String,
    pub priority: Option<u8>,
    pub colour: Option<&'static str>,
    pub has_expiration: bool,
    pub mandatory: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Ack,
    Nack { requeue: bool },
    Reject { requeue: bool },
}

#[derive(Debug)]
pub enum Step {
    Publish(Publish),
    Bind(Binding),
    Unbind(Binding),
    On(usize, Action),
    Reconnect,
}

/// What is done to one queue, on a channel that serves that queue alone.
#[derive(Debug)]
pub enum Action {
    Get {
        auto_ack: bool,
    },
    /// Starts a consumer, or cancels the one that there is.
    ToggleConsumer {
        prefetch: u16,
        auto_ack: bool,
    },
    /// `pick` chooses among the deliveries that are unacknowledged by then.
    Settle {
        pick: usize,
        verb: Verb,
        multiple: bool,
    },
    Recover,
    ReopenChannel,
    Purge,
    Redeclare(Arguments),
    Replace(Arguments),
    Drain,
}

/// The queues' first arguments, and the steps. The last steps show all that is left.
pub fn generate(seed: u64, steps: usize) -> ([Arguments; QUEUES], Vec<Step>) {
    let mut dice = Dice(Rng::with_seed(seed));
    let queues = std::array::from_fn(|_| dice.arguments());
    let mut script: Vec<_> = (0..6).map(|_| Step::Bind(dice.binding())).collect();
    script.extend((0..steps).map(|number| dice.step(number)));
    script.push(Step::Reconnect);
    script.extend((0..QUEUES).map(|queue| Step::On(queue, Action::Drain)));
    (queues, script)
}

struct Dice(Rng);

impl Dice {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())]
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    fn maybe<T: Copy>(&mut self, chance: u8, options: &[T]) -> Option<T> {
        self.percent(chance).then(|| self.pick(options))
    }

    fn arguments(&mut self) -> Arguments {
        use DeadLetters::*;
        let max_length = self.maybe(50, &[0, 1, 2, 3, 5]);
        let max_bytes = self.maybe(25, &[5, 12, 30]);
        let overflow = self.maybe(60, &["drop-head", "reject-publish", "reject-publish-dlx"]);
        let drops = max_length.or(max_bytes).is_some() && overflow.is_none_or(|o| o == "drop-head");
        let routes = [PartnerByKey, PartnerByExchange];
        Arguments {
            ttl: self.maybe(35, &[0, 3_600_000]).filter(|&ttl| ttl > 0 || !drops),
            max_length,
            max_bytes,
            overflow,
            max_priority: self.maybe(50, &[1, 3, 9]).filter(|_| !drops),
            dead_letters: self.maybe(75, &routes).or(self.maybe(50, &[MissingExchange])),
        }
    }

    fn binding(&mut self) -> Binding {
        Binding {
            queue: self.0.usize(..QUEUES / 2) * 2,
            exchange: self.0.usize(..EXCHANGE_KINDS.len()),
            key: self.pick(&BINDING_KEYS),
            colour: self.maybe(50, &COLOURS),
        }
    }

    fn step(&mut self, number: usize) -> Step {
        match self.0.u8(..100) {
            0..42 => Step::Publish(self.publish(number)),
            42..44 => Step::Bind(self.binding()),
            44..47 => Step::Unbind(self.binding()),
            47..49 => Step::Reconnect,
            _ => Step::On(self.0.usize(..QUEUES), self.action()),
        }
    }

    fn publish(&mut self, number: usize) -> Publish {
        let address = if self.0.bool() {
            Address::Queue(self.0.usize(..QUEUES))
        } else {
            Address::Exchange {
                exchange: self.0.usize(..EXCHANGE_KINDS.len()),
                key: self.pick(&ROUTING_KEYS),
                copy: self.maybe(20, &ROUTING_KEYS),
            }
        };
        Publish {
            address,
            body: format!("{number}{}", ".".repeat(self.0.usize(..5))),
            priority: self.maybe(70, &[0, 1, 2, 5, 200]),
            colour: self.maybe(50, &COLOURS),
            has_expiration: self.percent(20),
            mandatory: self.0.bool(),
        }
    }

    fn action(&mut self) -> Action {
        match self.0.u8(..100) {
            0..25 => Action::Get { auto_ack: self.percent(20) },
            25..40 => {
                Action::ToggleConsumer { prefetch: self.0.u16(..4), auto_ack: self.percent(10) }
            }
            40..84 => {
                let requeue = self.0.bool();
                let verb =
                    self.pick(&[Verb::Ack, Verb::Nack { requeue }, Verb::Reject { requeue }]);
                Action::Settle { pick: self.0.usize(..12), verb, multiple: self.percent(30) }
            }
            84..87 => Action::Recover,
            87..91 => Action::ReopenChannel,
            91..94 => Action::Purge,
            94..97 => Action::Redeclare(self.arguments()),
            _ => Action::Replace(self.arguments()),
        }
    }
}
