//! Messages, queues and routing as plain state machines, free of I/O and locks.

pub mod refusal;
pub mod rules;
pub mod units;
