//! Drives a workload step by step, with a line each second and a result at the end.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::process::{Process, generator_cpu};
use super::report::{BrokerCost, Cpu, whole};
use super::{Latency, Stage, Unit};
use crate::PerfError;
use crate::options::Timing;

/// Totals since the workload began.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// What the rate is made of.
    pub count: u64,
    pub published: Option<u64>,
    pub finished: bool,
}

pub struct Meter {
    broker: Option<Process>,
    live: bool,
    began: Instant,
    latency: Latency,
}

impl Meter {
    pub fn new(broker_pid: Option<u32>, live: bool) -> Result<Self, PerfError> {
        let broker = broker_pid.map(Process::find).transpose()?;
        Ok(Self { broker, live, began: Instant::now(), latency: Latency::new() })
    }

    /// Repeats `step` for the given time, or without one until it has finished.
    pub fn measure(
        &mut self,
        name: &'static str,
        unit: Unit,
        timing: Option<Timing>,
        mut step: impl FnMut(&mut Latency) -> Result<Progress, PerfError>,
    ) -> Result<Stage, PerfError> {
        let warm_up = timing.map_or(Duration::ZERO, |timing| timing.warm_up);
        let before = self.repeat("warm-up", unit, warm_up, Progress::default(), &mut step)?;
        self.latency.take_all();

        let broker_before = self.broker.as_mut().map(Process::usage).transpose()?;
        let (start, cpu_before) = (Instant::now(), generator_cpu());
        let limit = timing.map_or(Duration::MAX, |timing| timing.duration);
        let count = self.repeat(name, unit, limit, before, &mut step)?.count - before.count;
        let (elapsed, cpu) = (start.elapsed(), generator_cpu() - cpu_before);
        let broker_after = self.broker.as_mut().map(Process::usage).transpose()?;

        let broker = broker_before.zip(broker_after).map(|(before, after)| {
            let growth = after.resident_bytes.saturating_sub(before.resident_bytes);
            BrokerCost {
                cpu: Cpu::new(after.cpu.saturating_sub(before.cpu), elapsed, count),
                resident_bytes: after.resident_bytes,
                resident_bytes_each: unit.is_kept().then(|| growth / count.max(1)),
            }
        });
        Ok(Stage {
            name,
            unit,
            count,
            seconds: elapsed.as_secs_f64(),
            per_second: count as f64 / elapsed.as_secs_f64(),
            megabytes_per_second: None,
            latency_us: self.latency.take_all(),
            first_delivery: None,
            generator: Cpu::new(cpu, elapsed, count),
            broker,
        })
    }

    fn repeat(
        &mut self,
        name: &str,
        unit: Unit,
        limit: Duration,
        mut progress: Progress,
        step: &mut impl FnMut(&mut Latency) -> Result<Progress, PerfError>,
    ) -> Result<Progress, PerfError> {
        let start = Instant::now();
        let (mut elapsed, mut shown_at, mut shown) = (Duration::ZERO, Duration::ZERO, progress);
        while elapsed < limit && !progress.finished {
            progress = step(&mut self.latency)?;
            elapsed = start.elapsed();
            if self.live && elapsed.as_secs() > shown_at.as_secs() {
                self.show(name, unit, shown, progress, elapsed - shown_at)?;
                (shown_at, shown) = (elapsed, progress);
            }
        }
        Ok(progress)
    }

    fn show(
        &mut self,
        name: &str,
        unit: Unit,
        from: Progress,
        to: Progress,
        interval: Duration,
    ) -> io::Result<()> {
        let rate = |from: u64, to: u64| whole((to - from) as f64 / interval.as_secs_f64());
        let seconds = self.began.elapsed().as_secs();
        let rate_of_units = rate(from.count, to.count);
        let mut line = format!("{seconds:>4} s  {name:<7} {rate_of_units:>10} {}/s", unit.plural());
        if let Some(published) = to.published {
            line += &format!("  {:>10} published/s", rate(from.published.unwrap_or(0), published));
        }
        if let Some(latency) = self.latency.take_second() {
            line += &format!("  {latency}");
        }
        writeln!(io::stderr(), "{line}")
    }
}
