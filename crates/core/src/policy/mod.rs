//! Policies: settings that reach queues and exchanges by the pattern of their names.

mod choice;
mod definition;
mod keys;
#[cfg(test)]
mod tests;

pub use choice::{Applied, Policies};
pub use definition::{ApplyTo, Policy, PolicyKind, PolicyValue};
pub use keys::{is_mirroring_key, is_plugin_key};
