//! RabbitMQ's JSON shapes, written once for definitions files and the HTTP API.
//!
//! Changes are journaled and not yet durable: the caller syncs the node.

mod export;
mod import;
mod json;
pub mod shape;
pub mod table;

pub use export::export;
pub use import::{Document, ImportError, Imported, import};
pub use json::parse;
use leveret_core::refusal::{Refusal, RefusalKind};

fn invalid(why: impl Into<String>) -> Refusal {
    RefusalKind::PreconditionFailed.because(why)
}

/// For a name or a key that travels in one of AMQP's short strings.
fn check_length(what: &str, text: &str) -> Result<(), Refusal> {
    match text.len() {
        0..=255 => Ok(()),
        length => Err(invalid(format!("{what} has {length} bytes, and AMQP carries at most 255"))),
    }
}

fn check_name(what: &str, name: &str) -> Result<(), Refusal> {
    if name.is_empty() {
        return Err(invalid(format!("{what} is missing or empty")));
    }
    check_length(what, name)
}
