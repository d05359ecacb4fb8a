//! Leveret as a library: start a whole broker inside your own process.

pub mod config;
pub mod logging;
pub mod machine;
