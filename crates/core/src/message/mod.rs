//! A message, and the batches in which messages are held, journaled and spilled.

mod batch;
mod entry;
mod headers;

pub use batch::{Batch, BatchBuilder, Stored};
pub use headers::{edit_headers, value_hash};
use leveret_wire::properties::Properties;

use crate::units::Millis;

/// A view of one message. The properties stay the bytes that the publisher sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message<'a> {
    pub exchange: &'a [u8],
    pub routing_key: &'a [u8],
    pub properties: &'a [u8],
    pub body: &'a [u8],
    pub envelope: Envelope,
}

/// What queues need to know of a message, kept beside it so that they need not parse it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub origin: Origin,
    /// The `BCC` header is stored, since it routes dead letters, but no consumer may see it.
    pub has_blind_copies: bool,
    /// A crash may have undone the move that brought it here, after a consumer had seen it here.
    pub survived_crash: bool,
    pub priority: u8,
    pub ttl_ms: Option<u64>,
    /// The message is held until then.
    pub due: Option<Millis>,
    /// Present once the message has come back to a queue that counts deliveries.
    pub attempts: Option<Attempts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Client,
    /// The broker wrote its `x-death` header.
    DeadLetter,
    /// A dead letter whose routing keys, `CC` and `BCC` included, have been replaced.
    RekeyedDeadLetter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempts {
    pub failures: u32,
    pub returns: u32,
    /// When it expires, as reckoned from when it was first stored.
    pub deadline: Millis,
}

impl<'a> Message<'a> {
    /// The properties were checked when the message was published, so this does not fail.
    pub fn parsed_properties(&self) -> Properties<'a> {
        Properties::parse(self.properties).unwrap_or_default()
    }

    /// The properties as a consumer gets them.
    #[inline]
    pub fn visible_properties<'b>(&'b self, scratch: &'b mut Vec<u8>) -> &'b [u8] {
        match self.envelope.has_blind_copies {
            true => edit_headers(&self.parsed_properties(), &[("BCC", None)], scratch),
            false => self.properties,
        }
    }

    /// When the message expires, if it became ready at `stored_at`.
    #[inline]
    pub fn deadline(&self, stored_at: Millis, queue_ttl_ms: Option<u64>) -> Millis {
        match self.envelope.attempts {
            Some(attempts) => attempts.deadline,
            None => {
                let unlimited = |ttl: Option<u64>| ttl.unwrap_or(u64::MAX);
                stored_at.after(unlimited(self.envelope.ttl_ms).min(unlimited(queue_ttl_ms)))
            }
        }
    }
}
