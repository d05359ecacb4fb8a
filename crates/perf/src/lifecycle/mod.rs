//! Workloads that make and end queues and connections, rather than move messages.

mod churn;

pub use churn::churn;

use crate::PerfError;
use crate::client::{Broker, Errand, Errands, Opening, Pool};
use crate::measure::{Meter, Progress, Stage, Unit};
use crate::options::QueueArgument;
use crate::topology::{Declaration, Topology, declare, explain_refusal};

pub fn connections(
    count: u32,
    concurrency: u32,
    broker: &Broker,
    meter: &mut Meter,
) -> Result<Stage, PerfError> {
    let mut pool = Pool::new(broker)?;
    let mut opening = Opening::new(count as usize, concurrency as usize);
    let stage = meter.measure("run", Unit::Connections, None, |_| {
        opening.step(&mut pool)?;
        Ok(Progress { count: opening.opened as u64, published: None, finished: opening.is_done() })
    })?;
    pool.close(|_, _| Ok(()))?;
    Ok(stage)
}

pub fn queues(
    count: u32,
    concurrency: u32,
    arguments: &[QueueArgument],
    prefix: &str,
    broker: &Broker,
    meter: &mut Meter,
) -> Result<Stage, PerfError> {
    let topology = Topology { prefix, queues: count, exchange_kind: Some("direct") };
    let pool = Pool::open(broker, concurrency as usize)?;
    let outcome = declare_and_bind(&topology, arguments, pool, meter).map_err(explain_refusal);
    Ok(topology.delete_after(broker, outcome)?.0)
}

fn declare_and_bind(
    topology: &Topology<'_>,
    arguments: &[QueueArgument],
    mut pool: Pool<'_>,
    meter: &mut Meter,
) -> Result<Stage, PerfError> {
    topology.declare_exchange(&mut pool)?;
    let arguments = QueueArgument::table(arguments);
    let errands = (0..topology.queues).map(|index| {
        let queue = &topology.queue(index);
        Errand::of(&declare(queue, Declaration::Durable, arguments.view()))
            .then(&topology.bind(queue, queue))
    });
    let mut errands = Errands::start(&mut pool, errands)?;
    let stage = meter.measure("run", Unit::Queues, None, |_| {
        errands.step(&mut pool)?;
        Ok(Progress { count: errands.finished, published: None, finished: errands.is_done() })
    })?;
    pool.close(|_, _| Ok(()))?;
    Ok(stage)
}
