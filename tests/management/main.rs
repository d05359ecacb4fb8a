//! The HTTP API, and the command line that is built on it, against running brokers.

mod browsers;
mod clients;
mod command_line;
mod fixture;
mod listeners;
mod lists;
mod messages;
mod node;
mod provisioning;
mod rabbitmqctl;
mod rights;
#[path = "../support/mod.rs"]
mod support;
mod topology;
