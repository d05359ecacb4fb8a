//! The load generator behind leveret perf.
