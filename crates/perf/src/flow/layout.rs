//! The queues and bindings of a flow, and which of them each producer and consumer deals with.

use leveret_wire::table::{TableRef, Value};

use super::checker::{Checker, Destinations};
use super::stamp::SeriesId;
use super::topic;
use crate::PerfError;
use crate::client::{Errand, Errands, Pool};
use crate::options::{Flow, Length, Marking, QueueArgument, Routing};
use crate::topology::{Declaration, Topology, declare};

/// When dead-lettering, each even queue is followed by the odd one that takes its dead letters.
pub struct Layout<'a> {
    pub flow: &'a Flow,
    pub topology: Topology<'a>,
}

impl<'a> Layout<'a> {
    pub fn new(flow: &'a Flow, prefix: &'a str) -> Self {
        let exchange_kind = match flow.routing {
            Routing::Direct | Routing::DeadLetter => None,
            Routing::Fanout => Some("fanout"),
            Routing::Topic => Some("topic"),
        };
        let queues = flow.queues * hops(flow);
        Self { flow, topology: Topology { prefix, queues, exchange_kind } }
    }

    /// Returns how many messages the queues already hold.
    pub fn declare_queues(&self, pool: &mut Pool<'_>, kind: Declaration) -> Result<u64, PerfError> {
        let errands = (0..self.flow.queues).map(|n| {
            let index = n * hops(self.flow);
            let queue = &self.topology.queue(index);
            let arguments = QueueArgument::table(&self.flow.queue_arguments);
            if !self.is_rejected_from(index) {
                return Errand::of(&declare(queue, kind, arguments.view()));
            }
            let dead_letters = &self.topology.queue(index + 1);
            let arguments = arguments
                .with("x-dead-letter-exchange", Value::Str(b""))
                .with("x-dead-letter-routing-key", Value::Str(dead_letters.as_bytes()));
            Errand::of(&declare(queue, kind, arguments.view())).then(&declare(
                dead_letters,
                kind,
                TableRef::default(),
            ))
        });
        Errands::run(pool, errands)
    }

    pub fn bind_queues(&self, pool: &mut Pool<'_>) -> Result<(), PerfError> {
        let bindings = match self.flow.routing {
            Routing::Direct | Routing::DeadLetter => Vec::new(),
            Routing::Fanout => (0..self.flow.queues).map(|queue| (String::new(), queue)).collect(),
            Routing::Topic => topic::bindings(self.flow.queues).collect(),
        };
        self.topology.declare_exchange(pool)?;
        let errands = bindings
            .iter()
            .map(|(key, queue)| Errand::of(&self.topology.bind(&self.topology.queue(*queue), key)));
        Errands::run(pool, errands).map(drop)
    }

    /// The exchange and the routing key.
    pub fn address_of(&self, producer: u32) -> (&str, String) {
        match self.flow.routing {
            Routing::Direct | Routing::DeadLetter => {
                ("", self.topology.queue(self.first_queue_of(producer)))
            }
            Routing::Fanout => (self.topology.prefix, String::new()),
            Routing::Topic => (self.topology.prefix, topic::Key::BLANK.to_owned()),
        }
    }

    /// A checker that knows every series, and the first series of each producer.
    pub fn checker(&self) -> (Checker, Vec<SeriesId>) {
        let mut checker = Checker::new(self.topology.queues, self.flow.promises_order());
        let producers = 0..self.flow.producers;
        let first_series = producers.map(|n| checker.add_series(self.series_of(n))).collect();
        (checker, first_series)
    }

    fn series_of(&self, producer: u32) -> Vec<Destinations> {
        let destinations = match self.flow.routing {
            Routing::Direct | Routing::DeadLetter => {
                Destinations { first: self.first_queue_of(producer), count: hops(self.flow) }
            }
            Routing::Fanout => Destinations { first: 0, count: self.flow.queues },
            Routing::Topic => return topic::routes(self.flow.queues).collect(),
        };
        let series = match self.flow.marking {
            Marking::None | Marking::Delay => 1,
            Marking::Priority => usize::from(Marking::TOP_PRIORITY) + 1,
            Marking::OrderingKey => Marking::KEYS as usize,
        };
        vec![destinations; series]
    }

    /// How many messages the producer is to publish.
    pub fn quota_of(&self, producer: u32) -> u64 {
        let (producer, producers) = (u64::from(producer), u64::from(self.flow.producers));
        match self.flow.length {
            Length::Timed(_) => u64::MAX,
            Length::Messages(count) | Length::Backlog(count, _) => {
                count / producers + u64::from(producer < count % producers)
            }
        }
    }

    /// The queue of each consumer. Every queue has one, even if the flow is measured without any.
    pub fn consumed_queues(&self) -> impl Iterator<Item = u32> {
        let consumers = self.flow.consumers.max(self.flow.queues) * hops(self.flow);
        (0..self.topology.queues).cycle().take(consumers as usize)
    }

    pub fn is_rejected_from(&self, queue: u32) -> bool {
        self.flow.routing == Routing::DeadLetter && queue.is_multiple_of(2)
    }

    fn first_queue_of(&self, producer: u32) -> u32 {
        producer % self.flow.queues * hops(self.flow)
    }
}

/// How many queues a message passes through, one after the other.
fn hops(flow: &Flow) -> u32 {
    if flow.routing == Routing::DeadLetter { 2 } else { 1 }
}
