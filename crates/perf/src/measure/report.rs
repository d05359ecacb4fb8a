//! Results, for people and as JSON.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use thousands::Separable;

use super::latency::Percentiles;
use crate::PerfError;

/// One measured stretch. `backlog` has two, and other workloads one.
#[derive(Debug, Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub unit: Unit,
    pub count: u64,
    pub seconds: f64,
    pub per_second: f64,
    pub megabytes_per_second: Option<f64>,
    pub latency_us: Option<Percentiles>,
    pub first_delivery: Option<FirstDelivery>,
    pub generator: Cpu,
    pub broker: Option<BrokerCost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Messages,
    Deliveries,
    Queues,
    Connections,
    Cycles,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct FirstDelivery {
    /// Since the generator began to connect for the drain.
    pub after_seconds: f64,
    /// To compare with when the broker was started.
    pub unix_seconds: f64,
}

#[derive(Debug, Serialize)]
pub struct Cpu {
    /// Of one core.
    cpu_share: f64,
    cpu_ns_each: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct BrokerCost {
    #[serde(flatten)]
    pub cpu: Cpu,
    pub resident_bytes: u64,
    pub resident_bytes_each: Option<u64>,
}

impl Unit {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Deliveries => "deliveries",
            Self::Queues => "queues",
            Self::Connections => "connections",
            Self::Cycles => "cycles",
        }
    }

    /// Whether they all still exist at the end, so that the memory of each can be told.
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Queues | Self::Connections)
    }
}

impl Cpu {
    pub fn new(used: Duration, elapsed: Duration, count: u64) -> Self {
        let cpu_ns_each = (count > 0).then(|| used.as_nanos() as f64 / count as f64);
        Self { cpu_share: used.div_duration_f64(elapsed), cpu_ns_each }
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}% of a core", self.cpu_share * 100.0)?;
        self.cpu_ns_each.map_or(Ok(()), |each| write!(f, ", {} ns each", whole(each)))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rate, count) = (whole(self.per_second), self.count.separate_with_commas());
        writeln!(f, "{rate} {}/s ({count} in {:.2} s)", self.unit.plural(), self.seconds)?;
        if let Some(megabytes) = self.megabytes_per_second {
            writeln!(f, "  bodies          {megabytes:.1} MB/s")?;
        }
        if let Some(latency) = self.latency_us {
            writeln!(f, "  latency         {latency}")?;
        }
        if let Some(first) = self.first_delivery {
            writeln!(f, "  first delivery  after {:.1} ms", first.after_seconds * 1e3)?;
        }
        writeln!(f, "  generator CPU   {}", self.generator)?;
        let Some(broker) = &self.broker else { return Ok(()) };
        writeln!(f, "  broker CPU      {}", broker.cpu)?;
        write!(f, "  broker memory   {:.1} MiB", broker.resident_bytes as f64 / 1_048_576.0)?;
        match broker.resident_bytes_each {
            Some(each) => writeln!(f, ", {} B each", each.separate_with_commas()),
            None => writeln!(f),
        }
    }
}

pub fn whole(number: f64) -> String {
    (number.round() as u64).separate_with_commas()
}

pub fn print_summary(workload: &str, stages: &[Stage]) -> io::Result<()> {
    stages.iter().try_for_each(|stage| write!(io::stdout(), "{workload} {}: {stage}", stage.name))
}

pub fn print_json(workload: &str, outcome: &Result<Vec<Stage>, PerfError>) -> io::Result<()> {
    let report = match outcome {
        Ok(stages) => json!({ "workload": workload, "stages": stages }),
        Err(error) => json!({
            "workload": workload,
            "error": error.to_string(),
            "unsupported": matches!(error, PerfError::Unsupported { .. }),
        }),
    };
    writeln!(io::stdout(), "{report}")
}
