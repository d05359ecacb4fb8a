//! What an operator relies on: access control, TLS, policies, metrics and logs.
//!
//! Each test starts a broker of its own, in this process or as the real program.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod fixtures;
mod metrics;
mod policies;
mod process;
mod restarts;
