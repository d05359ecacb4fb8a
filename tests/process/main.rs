//! The `leveret` program as an operator meets it: started, signalled and killed.
//!
//! `LEVERET_SEEDS=10` kills it ten times as often.

#[path = "../support/mod.rs"]
mod support;

mod backlog;
mod hoarding;
mod killing;
mod numbered;
mod program;
mod starting;
mod stopping;
