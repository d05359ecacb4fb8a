//! The exchanges that give each message to one of their destinations.
//!
//! A choice by hash depends only on the names and weights that are bound, so it survives a restart.
//! Changing a hash function here would move users' keys between queues on an upgrade.

use std::collections::BTreeMap;

use leveret_wire::table::{TableRef, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::links::{Link, Links};
use crate::arguments::equivalence::comparable;
use crate::arguments::term::{Bare, Term};
use crate::refusal::{Refusal, RefusalKind};
use crate::topology::found::Found;
use crate::topology::{Binding, RouteInput};

pub struct Pool {
    choice: Choice,
    /// The links of one seat all have the same target, barring a collision of 64-bit hashes.
    seats: BTreeMap<Seat, Links>,
}

pub enum Choice {
    Consistent(HashSubject),
    Modulus,
    Random,
}

/// The part of a message that a consistent-hash exchange hashes.
pub enum HashSubject {
    RoutingKey,
    Header(Box<[u8]>),
    CorrelationId,
    MessageId,
    Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Seat {
    weight: u64,
    destination_hash: u64,
}

impl Pool {
    pub fn new(choice: Choice) -> Self {
        Self { choice, seats: BTreeMap::new() }
    }

    pub fn insert(&mut self, binding: &Binding, link: Link) -> Result<(), Refusal> {
        self.seats.entry(self.seat(binding)?).or_default().insert(link);
        Ok(())
    }

    pub fn remove(&mut self, binding: &Binding, link: Link) {
        if let Ok(seat) = self.seat(binding)
            && let Some(links) = self.seats.get_mut(&seat)
        {
            links.remove(link);
            if links.is_empty() {
                self.seats.remove(&seat);
            }
        }
    }

    pub fn depends_on_key_only(&self) -> bool {
        matches!(self.choice, Choice::Modulus | Choice::Consistent(HashSubject::RoutingKey))
    }

    pub fn pick(&self, input: &RouteInput<'_>, rng: &mut fastrand::Rng, found: &mut Found) {
        let chosen = match &self.choice {
            Choice::Consistent(subject) => self.highest_bidder(subject.hash(input)),
            Choice::Modulus => self.nth(xxh3_64(input.routing_key)),
            Choice::Random => self.nth(rng.u64(..)),
        };
        if let Some(links) = chosen {
            links.add_to(found);
        }
    }

    fn seat(&self, binding: &Binding) -> Result<Seat, Refusal> {
        let weight = match self.choice {
            Choice::Consistent(_) => parse_weight(&binding.key)?,
            Choice::Modulus | Choice::Random => 1,
        };
        Ok(Seat { weight, destination_hash: xxh3_64(&binding.destination.identity()) })
    }

    fn nth(&self, number: u64) -> Option<&Links> {
        self.seats.values().nth(number.checked_rem(self.seats.len() as u64)? as usize)
    }

    /// Weighted rendezvous hashing. Each seat draws a number for the message without regard to the
    /// others, so one that joins or leaves moves only its own share, and a weight takes no memory.
    fn highest_bidder(&self, message_hash: u64) -> Option<&Links> {
        let message = message_hash.to_le_bytes();
        let mut draws = self
            .seats
            .iter()
            .map(|(seat, links)| {
                (seat.weight, xxh3_64_with_seed(&message, seat.destination_hash), links)
            })
            .peekable();
        // Among equal weights the highest draw wins, which leaves one logarithm for each weight.
        let bids = std::iter::from_fn(|| {
            let mut best = draws.next()?;
            while let Some(rival) = draws.next_if(|rival| rival.0 == best.0) {
                best = std::cmp::max_by_key(best, rival, |&(_, draw, _)| draw);
            }
            let (weight, draw, links) = best;
            Some(((draw as f64 / u64::MAX as f64).ln() / weight as f64, links))
        });
        bids.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, links)| links)
    }
}

fn parse_weight(key: &str) -> Result<u64, Refusal> {
    let flaw = match key.parse::<i64>() {
        Ok(weight @ 1..) => return Ok(weight.unsigned_abs()),
        Ok(_) => "greater than 0".to_owned(),
        Err(_) => format!("an integer: {}", Term(key.into())),
    };
    Err(RefusalKind::PreconditionFailed.because(format!("The binding key must be {flaw}")))
}

impl HashSubject {
    pub fn parse(arguments: TableRef<'_>) -> Result<Self, Refusal> {
        let flaw = match (arguments.get("hash-header"), arguments.get("hash-property")) {
            (None, None) => return Ok(Self::RoutingKey),
            (Some(Value::Str(name)), None) => return Ok(Self::Header(name.into())),
            (None, Some(Value::Str(b"correlation_id"))) => return Ok(Self::CorrelationId),
            (None, Some(Value::Str(b"message_id"))) => return Ok(Self::MessageId),
            (None, Some(Value::Str(b"timestamp"))) => return Ok(Self::Timestamp),
            (None, Some(other)) => format!("Unsupported property: {}", Bare(other)),
            (Some(other), None) => {
                format!("hash-header must be a string, not {}", other.type_name())
            }
            (Some(_), Some(_)) => "hash-header and hash-property are mutually exclusive".to_owned(),
        };
        Err(RefusalKind::PreconditionFailed.because(flaw))
    }

    /// Messages that lack the subject all hash alike.
    fn hash(&self, input: &RouteInput<'_>) -> u64 {
        let subject = match self {
            Self::RoutingKey => Some(Value::Str(input.routing_key)),
            Self::Header(name) => input.headers().get(name),
            Self::CorrelationId => input.properties.correlation_id.map(Value::Str),
            Self::MessageId => input.properties.message_id.map(Value::Str),
            Self::Timestamp => input.properties.timestamp.map(Value::Timestamp),
        };
        let of_number = |number: u64| xxh3_64(&number.to_le_bytes());
        match subject.map(comparable) {
            Some(Value::Str(bytes)) => xxh3_64(bytes),
            Some(Value::Array(array)) => xxh3_64(array.as_bytes()),
            Some(Value::Table(table)) => xxh3_64(table.as_bytes()),
            Some(Value::I64(number)) => of_number(number.cast_unsigned()),
            Some(Value::F64(number)) => of_number(number.to_bits()),
            Some(Value::Timestamp(seconds)) => of_number(seconds),
            Some(Value::Decimal { value, .. }) => of_number(value.into()),
            Some(Value::Bool(flag)) => of_number(flag.into()),
            _ => 0,
        }
    }
}
