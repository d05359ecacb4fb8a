//! Messages, queues and routing as plain state machines, free of I/O and locks.

pub mod arguments;
pub mod death;
pub mod refusal;
pub mod rules;
pub mod topology;
pub mod units;
