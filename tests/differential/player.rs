//! Plays a script on one broker and notes what comes back.

use std::time::Duration;
use std::{array, mem, thread};

use amqprs::channel::QueueDeclareArguments;

use crate::script::*;
use crate::sighting::{Sighting, describe};
use crate::support::*;

/// No reply says that dead letters have stopped moving, so the client looks until nothing has
/// changed this many times in a row.
const CALM_LOOKS: usize = 3;

/// Also lets a TTL of 0 run out between steps.
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

pub struct Player {
    names: Names,
    /// Declares, and publishes with confirms.
    control: Channel,
    desks: [Desk; QUEUES],
    sighting: Sighting,
}

/// The channel that takes from one queue, so that its delivery tags depend on no other.
struct Desk {
    channel: Channel,
    consumer: Option<Subscription>,
    unacked: Vec<Unacked>,
}

struct Subscription {
    consumer: Consumer,
    auto_ack: bool,
}

struct Unacked {
    tag: u64,
    /// None for a get.
    consumer_tag: Option<String>,
}

impl Desk {
    fn beside(control: &Channel) -> Self {
        Self { channel: control.connection().channel(), consumer: None, unacked: Vec::new() }
    }

    /// RabbitMQ handles one method for several consumers' deliveries in no fixed order.
    fn has_one_source(&self) -> bool {
        self.unacked.windows(2).all(|pair| pair[0].consumer_tag == pair[1].consumer_tag)
    }

    fn settle(&mut self, pick: usize, verb: Verb, multiple: bool) {
        let Some(at) = pick.checked_rem(self.unacked.len()) else { return };
        let multiple = multiple && self.has_one_source() && !matches!(verb, Verb::Reject { .. });
        let (ch, tag) = (&self.channel, self.unacked[at].tag);
        match (verb, multiple) {
            (Verb::Ack, false) => ch.ack(tag),
            (Verb::Ack, true) => ch.ack_up_to(tag),
            (Verb::Nack { requeue: true }, false) => ch.requeue(tag),
            (Verb::Nack { requeue: true }, true) => ch.requeue_up_to(tag),
            (Verb::Nack { requeue: false }, false) => ch.discard(tag),
            (Verb::Nack { requeue: false }, true) => ch.discard_up_to(tag),
            (Verb::Reject { requeue }, _) => ch.reject(tag, requeue),
        }
        self.unacked.drain(if multiple { 0 } else { at }..=at);
    }
}

impl Player {
    pub fn set_up(broker: &Broker, names: Names, queues: &[Arguments; QUEUES]) -> Self {
        let player = Self::join(broker, names);
        let entrances = names.entrances.map(|name| (name, "fanout"));
        for (name, kind) in names.exchanges.into_iter().zip(EXCHANGE_KINDS).chain(entrances) {
            player.control.declare_exchange(exchange(name, kind).durable(true));
        }
        for (at, arguments) in queues.iter().enumerate() {
            player.create(at, arguments);
        }
        player
    }

    pub fn join(broker: &Broker, names: Names) -> Self {
        let control = broker.channel();
        control.confirm_select();
        let desks = array::from_fn(|_| Desk::beside(&control));
        Self { names, control, desks, sighting: Sighting::default() }
    }

    pub fn sighting(&self) -> &Sighting {
        &self.sighting
    }

    pub fn take_sighting(&mut self) -> Sighting {
        mem::take(&mut self.sighting)
    }

    pub fn play(&mut self, step: &Step) {
        match step {
            Step::Publish(publish) => self.publish(publish),
            Step::Bind(binding) => self.change(binding, Channel::bind_with),
            Step::Unbind(binding) => self.change(binding, Channel::unbind_with),
            Step::On(at, action) => self.act(*at, action),
            // One at a time, or the queues' returns would race with each other's dead letters.
            Step::Reconnect => (0..QUEUES).for_each(|at| self.act(at, &Action::ReopenChannel)),
        }
    }

    pub fn await_calm(&mut self) {
        let mut calm_looks = 0;
        while calm_looks < CALM_LOOKS {
            thread::sleep(BETWEEN_LOOKS);
            let changes = (0..QUEUES).filter(|&at| self.look_at(at)).count();
            calm_looks = if changes == 0 { calm_looks + 1 } else { 0 };
        }
    }

    /// Says whether anything has changed.
    fn look_at(&mut self, at: usize) -> bool {
        let desk = &mut self.desks[at];
        let Counts { ready, consumers } = desk.channel.counts(self.names.queues[at]);
        let counts = (ready, consumers);
        let mut changed = mem::replace(&mut self.sighting.counts[at], counts) != counts;
        let Some(Subscription { consumer, auto_ack }) = &desk.consumer else { return changed };
        for delivery in consumer.deliveries_so_far() {
            changed = true;
            self.sighting.deliveries[at].push(describe(&delivery));
            if !auto_ack {
                let consumer_tag = Some(consumer.tag.clone());
                desk.unacked.push(Unacked { tag: delivery.tag, consumer_tag });
            }
        }
        changed
    }

    fn act(&mut self, at: usize, action: &Action) {
        let (q, desk) = (self.names.queues[at], &mut self.desks[at]);
        match *action {
            Action::Get { auto_ack } => drop(self.get(at, auto_ack)),
            Action::Drain => while self.get(at, true).is_some() {},
            Action::ToggleConsumer { prefetch, auto_ack } => match desk.consumer.take() {
                Some(old) => drop(desk.channel.cancel(&old.consumer.tag)),
                None => {
                    desk.channel.prefetch(prefetch);
                    let consumer = desk.channel.start(consumer(q).manual_ack(!auto_ack));
                    desk.consumer = Some(Subscription { consumer, auto_ack });
                }
            },
            Action::Settle { pick, verb, multiple } => desk.settle(pick, verb, multiple),
            Action::Recover if desk.has_one_source() => {
                desk.unacked.clear();
                desk.channel.recover(true);
            }
            Action::Recover | Action::ReopenChannel => {
                *desk = Desk::beside(&self.control);
                self.await_calm();
            }
            Action::Purge => {
                self.sighting.answers.push(format!("purged {}", desk.channel.purge(q)))
            }
            Action::Redeclare(ref arguments) => {
                let probe = self.control.connection().channel();
                let refusal = probe.attempt(|ch| ch.declare(self.declaration(at, arguments)));
                self.sighting.answers.push(format!("{refusal:?}"));
            }
            Action::Replace(ref arguments) => {
                self.act(at, &Action::ReopenChannel);
                self.sighting.answers.push(format!("deleted {}", self.control.delete(q)));
                self.create(at, arguments);
            }
        }
    }

    fn get(&mut self, at: usize, auto_ack: bool) -> Option<Delivery> {
        let (q, desk) = (self.names.queues[at], &mut self.desks[at]);
        let delivery = if auto_ack { desk.channel.get_no_ack(q) } else { desk.channel.get(q) }?;
        self.sighting.deliveries[at].push(describe(&delivery));
        if !auto_ack {
            desk.unacked.push(Unacked { tag: delivery.tag, consumer_tag: None });
        }
        Some(delivery)
    }

    fn publish(&mut self, publish: &Publish) {
        let (x, key, copy) = match publish.address {
            Address::Queue(at) => ("", self.names.queues[at], None),
            Address::Exchange { exchange, key, copy } => {
                (self.names.exchanges[exchange], key, copy)
            }
        };
        let headers = table_of([
            ("colour", publish.colour.map(Field::from)),
            ("CC", copy.map(|key| [key].into_field())),
        ]);
        let mut outgoing = message(x, key, &*publish.body).persistent().headers(headers);
        outgoing = publish.priority.into_iter().fold(outgoing, Message::priority);
        if publish.has_expiration {
            outgoing = outgoing.expiring(7_200_000);
        }
        self.control.publish(if publish.mandatory { outgoing.mandatory() } else { outgoing });
        let mut event = self.control.event();
        if let Event::Returned(returned) = event {
            self.sighting.answers.push(format!("returned: {}", returned.method));
            event = self.control.event();
        }
        let Event::Confirmed { tag, stored, .. } = event else { panic!("no confirm: {event:?}") };
        self.sighting.answers.push(format!("{tag} {}", if stored { "acked" } else { "nacked" }));
    }

    fn change(&self, binding: &Binding, method: fn(&Channel, &str, &str, &str, FieldTable)) {
        let (q, x) = (self.names.queues[binding.queue], self.names.exchanges[binding.exchange]);
        let arguments = table_of([("colour", binding.colour.map(Field::from))]);
        method(&self.control, q, x, binding.key, arguments);
    }

    fn create(&self, at: usize, arguments: &Arguments) {
        let q = self.control.declare(self.declaration(at, arguments));
        self.control.bind(q, self.names.entrances[at], "");
    }

    fn declaration(&self, at: usize, arguments: &Arguments) -> QueueDeclareArguments {
        let (dlx, key) = match arguments.dead_letters {
            None => (None, None),
            Some(DeadLetters::PartnerByKey) => (Some(""), Some(self.names.queues[partner(at)])),
            Some(DeadLetters::PartnerByExchange) => (Some(self.names.entrances[partner(at)]), None),
            Some(DeadLetters::MissingExchange) => (Some(self.names.missing), None),
        };
        let arguments = table_of([
            ("x-message-ttl", arguments.ttl.map(Field::I)),
            ("x-max-length", arguments.max_length.map(Field::I)),
            ("x-max-length-bytes", arguments.max_bytes.map(Field::I)),
            ("x-overflow", arguments.overflow.map(Field::from)),
            ("x-max-priority", arguments.max_priority.map(Field::I)),
            ("x-dead-letter-exchange", dlx.map(Field::from)),
            ("x-dead-letter-routing-key", key.map(Field::from)),
        ]);
        queue(self.names.queues[at]).durable(true).arguments(arguments).finish()
    }
}

/// A table of the entries that have a value.
fn table_of<const N: usize>(entries: [(&str, Option<Field>); N]) -> FieldTable {
    let mut table = FieldTable::new();
    for (name, value) in entries.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        table.insert(name.try_into().unwrap(), value);
    }
    table
}
