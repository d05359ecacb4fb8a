//! The load generator behind `leveret perf`.
//!
//! One thread drives every connection. It has to cost far less than the broker that it measures,
//! so nothing is allocated, encoded or timed per message.

mod client;
mod error;
mod flow;
mod lifecycle;
mod measure;
mod options;
mod topology;

pub use error::PerfError;
pub use flow::Fault;
pub use options::{OptionError, PerfArgs};

use client::Broker;
use measure::{Meter, Stage, report};
use options::Plan;

/// Runs the workload and prints the result. From then on, Ctrl-C and SIGTERM end a run only after
/// its queues are deleted; a second signal ends the process at once.
pub fn run(args: PerfArgs) -> Result<(), PerfError> {
    let outcome = measure(&args);
    if args.json {
        report::print_json(&args.workload_name(), &outcome)?;
    } else if let Ok(stages) = &outcome {
        report::print_summary(&args.workload_name(), stages)?;
    }
    outcome.map(drop)
}

fn measure(args: &PerfArgs) -> Result<Vec<Stage>, PerfError> {
    let plan = args.plan()?;
    let broker = Broker::new(args.url.parse()?, args.stall_timeout)?;
    let meter = &mut Meter::new(args.broker_pid, !args.json)?;
    let prefix = &args.name_prefix();
    rlimit::increase_nofile_limit(u64::MAX)?;

    let stage = match plan {
        Plan::Flow(flow) => return flow::run(&flow, prefix, &broker, meter),
        Plan::Queues { count, concurrency, arguments } => {
            lifecycle::queues(count, concurrency, &arguments, prefix, &broker, meter)
        }
        Plan::Connections { count, concurrency } => {
            lifecycle::connections(count, concurrency, &broker, meter)
        }
        Plan::Churn { timing, concurrency } => {
            lifecycle::churn(timing, concurrency, &broker, meter)
        }
    };
    Ok(vec![stage?])
}
