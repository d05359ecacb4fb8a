//! What a front door does for its clients.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use leveret_broker::{Draft, Got, LiveQueue, Publication, QueueRequest, Subscription};
use leveret_core::queue::{Acknowledgement, ConsumerOptions, Outbox, Outcome, Settlement};
use leveret_core::refusal::Refusal;
use leveret_core::topology::{Binding, Destination, ExchangeDefinition, ExchangeKind};
use leveret_wire::properties::Properties;
use leveret_wire::table::{Table, TableRef};

use super::Machine;
use crate::letter::{Delivery, Letter, unpack};

#[derive(Default)]
struct Bell(AtomicBool);

impl Bell {
    fn has_rung(&self) -> bool {
        self.0.swap(false, Relaxed)
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

pub struct Consumer {
    pub subscription: Subscription,
    bell: Arc<Bell>,
}

pub fn binding(exchange: &str, queue: &str) -> Binding {
    let destination = Destination::Queue(queue.into());
    Binding { source: exchange.into(), destination, key: String::new(), arguments: Table::new() }
}

impl Machine {
    pub fn declare(&mut self, name: &str, arguments: &Table) {
        let arguments = arguments.view();
        let request = QueueRequest { name, durable: true, arguments, ..QueueRequest::default() };
        self.client.declare_queue(request).unwrap();
    }

    /// A delayed one routes as a fanout.
    pub fn declare_exchange(&mut self, name: &str, kind: ExchangeKind) {
        let mut arguments = Table::new();
        if kind == ExchangeKind::DelayedMessage {
            arguments.push("x-delayed-type", "fanout".into());
        }
        let (name, durable, auto_delete, internal) = (name.into(), true, false, false);
        let exchange = ExchangeDefinition { name, kind, durable, auto_delete, internal, arguments };
        self.client.declare_exchange(exchange).unwrap();
    }

    pub fn queue(&self, name: &str) -> Arc<LiveQueue> {
        self.client.vhost().queue(name).unwrap()
    }

    pub fn stage(&mut self, draft: &mut Draft, exchange: &str, key: &str, letter: &Letter) {
        let raw_properties = &letter.properties();
        let message = Publication {
            exchange: exchange.as_bytes(),
            routing_key: key.as_bytes(),
            raw_properties,
            properties: &Properties::parse(raw_properties).unwrap(),
            body: &letter.body(),
        };
        self.client.stage(draft, message).unwrap();
    }

    pub fn commit(&mut self, draft: &mut Draft) -> Vec<u32> {
        self.client.commit(draft, leveret_broker::Commit::EachAlone).refused
    }

    /// Gives the places of those that were refused.
    pub fn publish(&mut self, queue: &str, letters: &[Letter]) -> Vec<u32> {
        let mut draft = Draft::default();
        letters.iter().for_each(|letter| self.stage(&mut draft, "", queue, letter));
        self.commit(&mut draft)
    }

    /// For one that `get` gave.
    pub fn settle(&mut self, queue: &str, delivery: &Delivery, outcome: Outcome) {
        let mut draft = Draft::default();
        let settlement = Settlement { receipt: delivery.receipt, outcome, consumer: None };
        draft.settle(&self.queue(queue), settlement);
        self.commit(&mut draft);
    }

    pub fn get(&mut self, queue: &str, acknowledges: bool) -> Result<Option<Delivery>, Refusal> {
        let (bell, mut outbox) = (Arc::new(Bell::default()), Outbox::default());
        let waker = Waker::from(bell.clone());
        for _ in 0..1000 {
            if !matches!(self.client.get(queue, acknowledges, &mut outbox, &waker)?, Got::Loading) {
                return Ok(unpack(&outbox).pop());
            }
            while !bell.has_rung() {
                if !self.step("loader") && !self.step_timers() {
                    assert!(self.disk.is_dead(), "a get waits, and nothing will wake it");
                    return Ok(None);
                }
            }
        }
        panic!("a get never ends");
    }

    /// With no prefetch, it does not acknowledge.
    pub fn subscribe(&mut self, queue: &str, prefetch: Option<u16>) -> Consumer {
        let bell = Arc::new(Bell::default());
        let manual = |prefetch| Acknowledgement::Manual { prefetch, shared: Arc::default() };
        let options = ConsumerOptions {
            acknowledgement: prefetch.map_or(Acknowledgement::Automatic, manual),
            priority: 0,
            exclusive: false,
            waker: bell.clone().into(),
        };
        let subscription = self.client.subscribe(queue, options, TableRef::default()).unwrap();
        Consumer { subscription, bell }
    }

    /// All that comes, with no time passing, to a consumer that looks only when it is woken.
    pub fn receive(&mut self, consumer: &Consumer) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        self.catch_up();
        while consumer.bell.has_rung() {
            let mut outbox = Outbox::default();
            self.client.pick_up(&consumer.subscription, &mut outbox);
            deliveries.extend(unpack(&outbox));
            self.catch_up();
        }
        deliveries
    }

    pub fn drain(&mut self, queue: &str) -> Vec<Delivery> {
        let consumer = self.subscribe(queue, None);
        let deliveries = self.receive(&consumer);
        self.client.cancel(&consumer.subscription);
        deliveries
    }
}
