//! Messages, queues and routing as plain state machines, free of I/O and locks.

pub mod access;
pub mod arguments;
pub mod death;
pub mod dedup;
pub mod lane;
pub mod message;
pub mod pattern;
pub mod policy;
pub mod queue;
pub mod refusal;
pub mod rules;
pub mod step;
pub mod topology;
pub mod units;

/// Splits the first `N` bytes off `bytes`.
#[inline(always)]
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}
