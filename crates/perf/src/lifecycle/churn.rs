//! Short-lived clients: connect, declare an exclusive queue, publish, consume, close.

use leveret_wire::frame;
use leveret_wire::method::Method;
use leveret_wire::table::TableRef;

use crate::client::{Broker, CHANNEL, Context, Event, IDLE_WAIT, Pool};
use crate::measure::{Latency, Meter, Progress, Stage, Unit};
use crate::options::Timing;
use crate::topology::{Declaration, consume, declare};
use crate::{Fault, PerfError};

const NO_PROPERTIES: &[u8] = &[0, 0];

/// One client. Its number is its message's body.
#[derive(Clone, Copy, Default)]
struct Cycle {
    number: u128,
    started_ns: u64,
}

struct Churn<'a> {
    broker: &'a Broker,
    pool: Pool<'a>,
    /// By connection.
    cycles: Vec<Cycle>,
    started: u128,
    finished: u64,
}

pub fn churn(
    timing: Timing,
    concurrency: u32,
    broker: &Broker,
    meter: &mut Meter,
) -> Result<Stage, PerfError> {
    let cycles = vec![Cycle::default(); concurrency as usize];
    let mut churn = Churn { broker, pool: Pool::new(broker)?, cycles, started: 0, finished: 0 };
    let stage = meter.measure("run", Unit::Cycles, Some(timing), |latency| {
        churn.replace_closed()?;
        churn.step(latency)?;
        Ok(Progress { count: churn.finished, published: None, finished: false })
    })?;
    let unmeasured = &mut Latency::new();
    while churn.pool.len() > 0 {
        churn.step(unmeasured)?;
    }
    Ok(stage)
}

impl Churn<'_> {
    fn replace_closed(&mut self) -> Result<(), PerfError> {
        while self.pool.len() < self.cycles.len() {
            self.started += 1;
            let cycle = Cycle { number: self.started, started_ns: self.broker.now_ns() };
            self.cycles[self.pool.connect()?] = cycle;
        }
        Ok(())
    }

    fn step(&mut self, latency: &mut Latency) -> Result<(), PerfError> {
        self.pool.turn(IDLE_WAIT, |context, event| {
            let cycle = self.cycles[context.connection];
            if let Event::Closed = event {
                self.finished += 1;
                latency.record(context.now_ns - cycle.started_ns);
            }
            cycle.advance(context, event)
        })?;
        Ok(())
    }
}

impl Cycle {
    fn advance(self, context: Context<'_>, event: Event<'_>) -> Result<(), PerfError> {
        let (outbox, body) = (context.outbox, self.number.to_le_bytes());
        match event {
            Event::Opened => outbox.send(&declare("", Declaration::Exclusive, TableRef::default())),
            Event::Method(&Method::QueueDeclareOk { queue, .. }) => {
                outbox.send(&Method::BasicPublish {
                    exchange: b"",
                    routing_key: queue.as_bytes(),
                    mandatory: false,
                    immediate: false,
                });
                frame::write_content(&mut outbox.0, CHANNEL, NO_PROPERTIES, &body, 0);
                outbox.send(&consume(queue, true, TableRef::default()));
            }
            Event::Body(received) if received == body => outbox.close(),
            Event::Body(_) => return Err(Fault::BodyContent.into()),
            Event::Method(Method::BasicConsumeOk { .. })
            | Event::Deliver { .. }
            | Event::Header { .. }
            | Event::Closed => {}
            Event::Method(other) => return Err(PerfError::Unexpected(other.name())),
        }
        Ok(())
    }
}
