//! The workloads that move messages, which are all one flow with different settings.

mod checker;
mod consumer;
mod layout;
mod producer;
mod seen;
mod stamp;
mod template;
mod topic;
mod traffic;

use std::time::{SystemTime, UNIX_EPOCH};

pub use checker::Fault;
use layout::Layout;
use traffic::{Ledger, Sides, Traffic};

use crate::PerfError;
use crate::client::{Broker, Pool};
use crate::measure::{FirstDelivery, Meter, Stage, Unit};
use crate::options::{Flow, Length, Phase, Routing, Timing};
use crate::topology::{Declaration, explain_refusal};

pub fn run(
    flow: &Flow,
    prefix: &str,
    broker: &Broker,
    meter: &mut Meter,
) -> Result<Vec<Stage>, PerfError> {
    let layout = Layout::new(flow, prefix);
    let pool = layout.topology.connect(broker)?;
    let (checker, first_series) = layout.checker();
    let ledger = Ledger { checker, first_series, body: template::body(flow.body_bytes) };
    let mut run = Run { layout, ledger, broker, meter };

    let outcome = run.set_up(pool).and_then(|()| run.stages());
    let keep_queues = match outcome {
        Ok(_) => matches!(flow.length, Length::Backlog(_, Phase::Fill)),
        // This run has made nothing, and what is there may be another's backlog.
        Err(PerfError::WrongBacklog { .. } | PerfError::Unsupported { .. }) => true,
        Err(_) => false,
    };
    if keep_queues {
        return outcome;
    }
    match run.layout.topology.delete_after(broker, outcome)? {
        (_, left @ 1..) if has_exact_counts(flow) => Err(Fault::Leftovers(left).into()),
        (stages, _) => Ok(stages),
    }
}

/// A stream keeps what was consumed, and the counts of replicated queues lag.
fn has_exact_counts(flow: &Flow) -> bool {
    flow.queue_type() == "classic"
}

struct Run<'a> {
    layout: Layout<'a>,
    ledger: Ledger,
    broker: &'a Broker,
    meter: &'a mut Meter,
}

impl Run<'_> {
    fn set_up(&mut self, mut pool: Pool<'_>) -> Result<(), PerfError> {
        let (declaration, expected) = match self.layout.flow.length {
            Length::Backlog(count, Phase::Drain) => {
                for (producer, &series) in (0..).zip(&self.ledger.first_series) {
                    self.ledger.checker.send(series, self.layout.quota_of(producer));
                }
                (Declaration::Passive, count)
            }
            _ => (Declaration::Durable, 0),
        };
        let found = self.layout.declare_queues(&mut pool, declaration).map_err(explain_refusal)?;
        if found != expected && has_exact_counts(self.layout.flow) {
            return Err(PerfError::WrongBacklog { expected, found });
        }
        self.layout.bind_queues(&mut pool)?;
        pool.close(|_, _| Ok(()))
    }

    fn stages(&mut self) -> Result<Vec<Stage>, PerfError> {
        let timing = match self.layout.flow.length {
            Length::Timed(timing) => Some(timing),
            Length::Messages(_) => None,
            Length::Backlog(_, phase) => {
                let fill = (phase != Phase::Drain).then_some(("fill", Sides::Producers));
                let drain = (phase != Phase::Fill).then_some(("drain", Sides::Consumers));
                let halves = fill.into_iter().chain(drain);
                return halves.map(|(name, sides)| self.measure(name, sides, None)).collect();
            }
        };
        if self.layout.flow.consumers > 0 {
            return Ok(vec![self.measure("run", Sides::Both, timing)?]);
        }
        let stage = self.measure("run", Sides::Producers, timing)?;
        Traffic::start(&self.layout, &mut self.ledger, Sides::Consumers, self.broker)?.finish()?;
        Ok(vec![stage])
    }

    fn measure(
        &mut self,
        name: &'static str,
        sides: Sides,
        timing: Option<Timing>,
    ) -> Result<Stage, PerfError> {
        let flow = self.layout.flow;
        let fans_out = flow.routing == Routing::Fanout && sides != Sides::Producers;
        let unit = if fans_out { Unit::Deliveries } else { Unit::Messages };

        let began = SystemTime::now();
        let mut traffic = Traffic::start(&self.layout, &mut self.ledger, sides, self.broker)?;
        let mut stage = self.meter.measure(name, unit, timing, |latency| traffic.step(latency))?;
        stage.megabytes_per_second = Some(stage.per_second * f64::from(flow.body_bytes) / 1e6);
        if sides == Sides::Consumers {
            stage.first_delivery = traffic.first_delivery().map(|time| {
                let since = |start| time.duration_since(start).unwrap_or_default().as_secs_f64();
                FirstDelivery { after_seconds: since(began), unix_seconds: since(UNIX_EPOCH) }
            });
        }
        traffic.finish()?;
        Ok(stage)
    }
}
