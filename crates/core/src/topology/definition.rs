//! Exchanges and bindings as clients declare them, and as they are stored.

use std::borrow::Cow;
use std::fmt;

use leveret_wire::table::Table;
use serde::{Deserialize, Serialize};

use crate::refusal::{Refusal, RefusalKind};

/// Stored by position: new kinds go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExchangeKind {
    Direct,
    Fanout,
    Topic,
    Headers,
    ConsistentHash,
    ModulusHash,
    Random,
    DelayedMessage,
}

impl ExchangeKind {
    pub const ALL: [Self; 8] = [
        Self::Direct,
        Self::Fanout,
        Self::Topic,
        Self::Headers,
        Self::ConsistentHash,
        Self::ModulusHash,
        Self::Random,
        Self::DelayedMessage,
    ];

    pub fn parse(name: &str) -> Result<Self, Refusal> {
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            RefusalKind::PreconditionFailed.because(format!("unknown exchange type '{name}'"))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Fanout => "fanout",
            Self::Topic => "topic",
            Self::Headers => "headers",
            Self::ConsistentHash => "x-consistent-hash",
            Self::ModulusHash => "x-modulus-hash",
            Self::Random => "x-random",
            Self::DelayedMessage => "x-delayed-message",
        }
    }
}

impl fmt::Display for ExchangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExchangeDefinition {
    pub name: String,
    pub kind: ExchangeKind,
    pub durable: bool,
    pub auto_delete: bool,
    pub internal: bool,
    pub arguments: Table,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destination {
    Queue(String),
    Exchange(String),
}

impl Destination {
    /// Canonical bytes, which differ between a queue and an exchange of one name.
    pub(super) fn identity(&self) -> Vec<u8> {
        let (tag, name) = match self {
            Self::Queue(name) => (b"q", name),
            Self::Exchange(name) => (b"e", name),
        };
        [tag, clean_name(name).as_bytes()].concat()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub source: String,
    pub destination: Destination,
    pub key: String,
    pub arguments: Table,
}

impl Binding {
    /// Canonical bytes: equal exactly for bindings that the topology holds to be the same. They
    /// serve as a key on disk, so their form must not change.
    pub fn identity(&self) -> Vec<u8> {
        let (source, destination) = (clean_name(&self.source), self.destination.identity());
        let mut identity = Vec::new();
        for part in [source.as_bytes(), &destination, self.key.as_bytes()] {
            identity.extend_from_slice(&(part.len() as u32).to_be_bytes());
            identity.extend_from_slice(part);
        }
        identity.extend_from_slice(self.arguments.sorted().view().as_bytes());
        identity
    }
}

/// Everything that a change took away, cascades included, for the caller to make durable.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Removed {
    pub exchanges: Vec<ExchangeDefinition>,
    pub bindings: Vec<Binding>,
}

/// Drops CR and LF, as RabbitMQ does from names in every method but a publish.
pub fn clean_name(name: &str) -> Cow<'_, str> {
    const LINE_ENDS: [char; 2] = ['\r', '\n'];
    if name.contains(LINE_ENDS) { name.replace(LINE_ENDS, "").into() } else { name.into() }
}
