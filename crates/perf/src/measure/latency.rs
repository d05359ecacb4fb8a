//! Latency percentiles.

use std::{fmt, mem};

use hdrhistogram::Histogram;
use serde::Serialize;

const HOUR_NS: u64 = 3_600_000_000_000;

pub struct Latency {
    this_second: Histogram<u64>,
    earlier: Histogram<u64>,
    /// Messages that were written together and read together took equally long, so the histogram
    /// is touched once for each such run, and still counts every message.
    run_ns: u64,
    run_length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Percentiles {
    p50: f64,
    p99: f64,
    p999: f64,
    max: f64,
}

impl Latency {
    pub fn new() -> Self {
        let histogram = Histogram::new_with_max(HOUR_NS, 3).expect("the bounds are valid");
        Self { this_second: histogram.clone(), earlier: histogram, run_ns: 0, run_length: 0 }
    }

    #[inline]
    pub fn record(&mut self, nanoseconds: u64) {
        if nanoseconds != self.run_ns {
            self.end_run();
            self.run_ns = nanoseconds;
        }
        self.run_length += 1;
    }

    fn end_run(&mut self) {
        if self.run_length > 0 {
            self.this_second.saturating_record_n(self.run_ns, mem::take(&mut self.run_length));
        }
    }

    pub fn take_second(&mut self) -> Option<Percentiles> {
        self.end_run();
        let percentiles = Percentiles::of(&self.this_second);
        self.earlier += &self.this_second;
        self.this_second.reset();
        percentiles
    }

    pub fn take_all(&mut self) -> Option<Percentiles> {
        self.take_second();
        let percentiles = Percentiles::of(&self.earlier);
        self.earlier.reset();
        percentiles
    }
}

impl Percentiles {
    /// In microseconds.
    fn of(histogram: &Histogram<u64>) -> Option<Self> {
        let at = |quantile| histogram.value_at_quantile(quantile) as f64 / 1e3;
        (!histogram.is_empty()).then(|| Self {
            p50: at(0.5),
            p99: at(0.99),
            p999: at(0.999),
            max: at(1.0),
        })
    }
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p99, p999, max] =
            [self.p50, self.p99, self.p999, self.max].map(super::report::whole);
        write!(f, "p50 {p50}, p99 {p99}, p99.9 {p999}, max {max} µs")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_weighs_as_much_as_its_messages_and_seconds_add_up() {
        let mut latency = Latency::new();
        (0..995).for_each(|_| latency.record(1_000));
        assert_eq!(latency.take_second().map(|second| second.max), Some(1.0));
        (0..5).for_each(|_| latency.record(2_000));

        let expected = Percentiles { p50: 1.0, p99: 1.0, p999: 2.0, max: 2.0 };
        assert_eq!(latency.take_all(), Some(expected));
        assert_eq!(latency.take_all(), None);
    }
}
