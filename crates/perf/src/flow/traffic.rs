//! Producers and consumers at work on one pool of connections.

use std::time::{Duration, SystemTime};

use leveret_wire::method::Method;
use leveret_wire::table::{Table, Value};

use super::checker::{Checker, Fault, MessageAt};
use super::consumer::{Consumer, Settling};
use super::layout::Layout;
use super::producer::{Pace, Producer};
use super::stamp::SeriesId;
use super::template::Template;
use crate::PerfError;
use crate::client::{Broker, Context, Event, IDLE_WAIT, Pool};
use crate::measure::{Latency, Progress};
use crate::options::{Flow, Marking, Routing};
use crate::topology::consume;

/// How far publishing may run ahead of consuming, so that a rate is a steady state.
const MAX_AHEAD_MESSAGES: u64 = 50_000;
const MAX_AHEAD_BYTES: u64 = 64 << 20;

/// A sleep may overrun by this much, so the end of a paced wait is spent polling.
const SLEEP_OVERRUN: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sides {
    Producers,
    Consumers,
    Both,
}

/// What lasts from a fill to its drain.
pub struct Ledger {
    pub checker: Checker,
    pub first_series: Vec<SeriesId>,
    pub body: Vec<u8>,
}

pub struct Traffic<'a> {
    broker: &'a Broker,
    pool: Pool<'a>,
    clients: Clients<'a>,
    next_producer: usize,
    published: u64,
}

/// Producers have the first connections of the pool, and consumers the rest.
struct Clients<'a> {
    flow: &'a Flow,
    sides: Sides,
    checker: &'a mut Checker,
    producers: Vec<Producer>,
    consumers: Vec<Consumer<'a>>,
    deliveries: u64,
    messages_delivered: u64,
    first_delivery: Option<SystemTime>,
}

impl<'a> Traffic<'a> {
    pub fn start(
        layout: &Layout<'a>,
        ledger: &'a mut Ledger,
        sides: Sides,
        broker: &'a Broker,
    ) -> Result<Self, PerfError> {
        let Ledger { checker, first_series, body } = ledger;
        let first_series = if sides == Sides::Consumers { &[] } else { &first_series[..] };
        let queues: Vec<_> =
            layout.consumed_queues().filter(|_| sides != Sides::Producers).collect();
        let mut traffic = Self {
            broker,
            pool: Pool::open(broker, first_series.len() + queues.len())?,
            clients: Clients {
                flow: layout.flow,
                sides,
                checker,
                producers: Vec::new(),
                consumers: Vec::new(),
                deliveries: 0,
                messages_delivered: 0,
                first_delivery: None,
            },
            next_producer: 0,
            published: 0,
        };
        let start_ns = broker.now_ns();
        for &series in first_series {
            traffic.add_producer(layout, series, body, start_ns)?;
        }
        for queue in queues {
            traffic.add_consumer(layout, queue, body)?;
        }
        Ok(traffic)
    }

    fn add_producer(
        &mut self,
        layout: &Layout<'_>,
        first_series: SeriesId,
        body: &[u8],
        start_ns: u64,
    ) -> Result<(), PerfError> {
        let Flow { confirm_window, per_second, producers, .. } = *layout.flow;
        let id = self.clients.producers.len();
        if confirm_window.is_some() {
            self.pool.send(id, |outbox| outbox.send(&Method::ConfirmSelect { nowait: false }))?;
        }
        let turn = id as u32;
        let (exchange, routing_key) = layout.address_of(turn);
        let frame_max = self.pool.connection(id)?.frame_max();
        let template = Template::new(layout.flow, exchange, &routing_key, body, frame_max);
        let pace = per_second.map(|per_second| Pace { start_ns, per_second, turn, producers });
        let quota = layout.quota_of(turn);
        self.clients.producers.push(Producer::new(
            template,
            first_series,
            quota,
            confirm_window,
            pace,
        ));
        Ok(())
    }

    fn add_consumer(
        &mut self,
        layout: &Layout<'_>,
        queue: u32,
        body: &'a [u8],
    ) -> Result<(), PerfError> {
        let flow = layout.flow;
        let settling = match flow.ack_every {
            _ if layout.is_rejected_from(queue) => Settling::Reject,
            Some(every) => Settling::AckEvery(every),
            None => Settling::Auto,
        };
        let mut arguments = Table::new();
        if flow.queue_type() == "stream" {
            arguments.push("x-stream-offset", Value::Str(b"first"));
        }
        let id = self.clients.producers.len() + self.clients.consumers.len();
        self.clients.consumers.push(Consumer::new(queue, settling, body));
        self.pool.send(id, |outbox| {
            let prefetch_count = flow.prefetch;
            outbox.send(&Method::BasicQos { prefetch_size: 0, prefetch_count, global: false });
            let no_ack = settling == Settling::Auto;
            outbox.send(&consume(&layout.topology.queue(queue), no_ack, arguments.view()));
        })
    }

    /// One write for each producer that can publish, then one read for each connection with input.
    pub fn step(&mut self, latency: &mut Latency) -> Result<Progress, PerfError> {
        let wait = self.publish()?;
        let clients = &mut self.clients;
        match self.pool.turn(wait, |context, event| clients.on_event(context, event, latency)) {
            // A queue may be holding back the rest until a half-filled group is acknowledged.
            Ok(false) if wait == IDLE_WAIT => self.ack_all()?,
            Ok(_) => {}
            Err(error @ PerfError::Stalled(_)) if self.clients.awaits_only_deliveries() => {
                self.clients.checker.verify_complete()?;
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        if self.clients.deliveries > 0 {
            self.clients.first_delivery.get_or_insert_with(SystemTime::now);
        }
        Ok(self.progress())
    }

    /// Returns how long the next turn may wait.
    fn publish(&mut self) -> Result<Duration, PerfError> {
        let now_ns = self.broker.now_ns();
        let count = self.clients.producers.len();
        let mut wait = IDLE_WAIT;
        let mut allowance = self.allowance();
        // Starts after the last one that wrote, so that a scarce allowance goes round.
        for id in (self.next_producer..count).chain(0..self.next_producer) {
            let connection = self.pool.connection(id)?;
            let producer = &mut self.clients.producers[id];
            if !connection.is_writable() {
                continue;
            }
            let mut ready_at_ns = producer.ready_at_ns(allowance);
            if ready_at_ns.is_some_and(|ready_at_ns| ready_at_ns <= now_ns) {
                self.published +=
                    producer.publish(connection, self.clients.checker, allowance, now_ns)?;
                allowance = self.allowance();
                ready_at_ns = self.clients.producers[id].ready_at_ns(allowance);
                self.next_producer = id + 1;
                self.pool.note_progress(now_ns);
            }
            if let Some(ready_at_ns) = ready_at_ns {
                let until_ready = Duration::from_nanos(ready_at_ns.saturating_sub(now_ns));
                wait = wait.min(until_ready.saturating_sub(SLEEP_OVERRUN));
            }
        }
        Ok(wait)
    }

    /// How many more messages may be published now. Each copy of a fanned-out message counts.
    fn allowance(&self) -> u64 {
        let Clients { flow, sides, ref checker, messages_delivered, .. } = self.clients;
        if sides != Sides::Both {
            return u64::MAX;
        }
        let cap = (MAX_AHEAD_BYTES / u64::from(flow.body_bytes)).clamp(1, MAX_AHEAD_MESSAGES);
        match flow.routing {
            Routing::Fanout => {
                cap.saturating_sub(checker.outstanding()).div_ceil(flow.queues.into())
            }
            _ => cap.saturating_sub(self.published - messages_delivered),
        }
    }

    fn progress(&self) -> Progress {
        let Clients { flow, sides, checker, producers, .. } = &self.clients;
        let count = match (sides, flow.routing) {
            (Sides::Producers, _) => producers.iter().map(Producer::accepted).sum(),
            (_, Routing::Fanout) => self.clients.deliveries,
            _ => self.clients.messages_delivered,
        };
        let delivered = *sides == Sides::Producers || checker.outstanding() == 0;
        Progress {
            count,
            published: (*sides == Sides::Both).then_some(self.published),
            finished: delivered && producers.iter().all(Producer::is_done),
        }
    }

    fn ack_all(&mut self) -> Result<(), PerfError> {
        let ids = self.clients.producers.len()..;
        ids.zip(&mut self.clients.consumers)
            .try_for_each(|(id, consumer)| self.pool.send(id, |outbox| consumer.ack_all(outbox)))
    }

    pub fn first_delivery(&self) -> Option<SystemTime> {
        self.clients.first_delivery
    }

    /// Stops publishing, waits for every confirm and delivery that is owed, and disconnects.
    pub fn finish(mut self) -> Result<(), PerfError> {
        let unmeasured = &mut Latency::new();
        self.clients.producers.iter_mut().for_each(Producer::stop);
        while !self.progress().finished {
            self.step(unmeasured)?;
        }
        self.ack_all()?;
        self.pool.close(|context, event| self.clients.on_event(context, event, unmeasured))
    }
}

impl Clients<'_> {
    #[inline(always)]
    fn on_event(
        &mut self,
        context: Context<'_>,
        event: Event<'_>,
        latency: &mut Latency,
    ) -> Result<(), PerfError> {
        let Some(index) = context.connection.checked_sub(self.producers.len()) else {
            return match event {
                Event::Method(method) => self.producers[context.connection].on_method(method),
                Event::Closed => Ok(()),
                _ => Err(PerfError::Unexpected("delivery to a producer")),
            };
        };
        let consumer = &mut self.consumers[index];
        let Some(stamp) = consumer.on_event(event, context.outbox)? else {
            return Ok(());
        };
        let (series, sequence) = (stamp.series, stamp.sequence);
        let is_last =
            self.checker.receive(MessageAt { series, sequence, queue: consumer.queue })?;
        self.deliveries += 1;
        self.messages_delivered += u64::from(is_last);

        if self.sides == Sides::Both && (is_last || self.flow.routing != Routing::DeadLetter) {
            let age_ns = stamp.age_ns(context.now_ns);
            // Half, because the broker's clock may be coarse.
            if self.flow.marking == Marking::Delay && age_ns < Marking::DELAY.as_nanos() as u64 / 2
            {
                return Err(Fault::Early.into());
            }
            latency.record(age_ns);
        }
        Ok(())
    }

    fn awaits_only_deliveries(&self) -> bool {
        self.sides != Sides::Producers
            && self.producers.iter().all(|producer| producer.accepted() == producer.published)
    }
}
