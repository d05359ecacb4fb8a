//! Timing a workload, and saying what it cost.

mod latency;
mod meter;
mod process;
pub mod report;

pub use latency::Latency;
pub use meter::{Meter, Progress};
pub use report::{FirstDelivery, Stage, Unit};
