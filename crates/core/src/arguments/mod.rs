//! Checks the arguments that clients send, and turns them into rules.

mod consumer;
pub(crate) mod equivalence;
mod expiration;
pub(crate) mod policy;
mod queue;
pub(crate) mod read;
mod retry;
pub(crate) mod term;
#[cfg(test)]
mod tests;

pub use consumer::ConsumerRules;
pub use expiration::parse_expiration;
pub use queue::QueueDefinition;
pub(crate) use read::exchange_name;
