//! From the command line to a plan.

mod args;
mod plan;
mod presets;
mod queue_argument;
#[cfg(test)]
pub mod tests;

use std::num::NonZeroU32;

pub use args::{PerfArgs, Phase};
pub use plan::{Flow, Length, Marking, Plan, Routing, Timing};
pub use queue_argument::QueueArgument;

/// Options that are each valid but cannot run together.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum OptionError {
    #[error("{flag} has no meaning for the {workload} workload; leave it out")]
    Inapplicable { flag: &'static str, workload: String },
    #[error("each connection serves one queue, so {queues} queues need {flag} {queues} or more")]
    TooFew { flag: &'static str, queues: u32 },
    #[error("--queues can be at most {0}, except in the queues workload")]
    TooManyQueues(u32),
    #[error("consumers of a stream do not share its messages; give each stream one consumer")]
    SharedStream,
    #[error(
        "with a prefetch of {prefetch}, a consumer never holds the {every} messages that one ack \
         would cover; lower --ack-every or raise --prefetch"
    )]
    AckBeyondPrefetch { every: NonZeroU32, prefetch: u16 },
}
