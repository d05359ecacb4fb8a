//! Reads from a published message's properties what its queues need to know.

use leveret_core::arguments::parse_expiration;
use leveret_core::message::Envelope;
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::units::Millis;
use leveret_wire::properties::Properties;
use leveret_wire::table::Value;

pub(super) struct Addressing {
    pub(super) envelope: Envelope,
    /// Whether it has a `CC` or `BCC` header.
    pub(super) has_copies: bool,
}

/// When a wait that begins in the millisecond `now` is surely over.
pub(super) fn due_after(now: Millis, wait_ms: u64) -> Millis {
    now.after(wait_ms).after((wait_ms > 0).into())
}

impl Addressing {
    #[inline]
    pub(super) fn read(properties: &Properties<'_>, now: Millis) -> Result<Self, Refusal> {
        let mut envelope = Envelope {
            priority: properties.priority.unwrap_or(0),
            ttl_ms: properties.expiration.map(parse_expiration).transpose()?,
            ..Envelope::default()
        };
        let mut has_copies = false;
        for (name, value) in properties.headers.unwrap_or_default().iter() {
            let due = match name {
                b"CC" | b"BCC" if matches!(value, Value::Array(_)) => {
                    has_copies = true;
                    envelope.has_blind_copies |= name == b"BCC";
                    continue;
                }
                b"CC" | b"BCC" => return Err(invalid(name, value, "an array of routing keys")),
                b"x-deliver-after" => due_after(now, milliseconds(name, value)?),
                b"x-deliver-at" => Millis(milliseconds(name, value)?),
                _ => continue,
            };
            envelope.due = envelope.due.max(Some(due).filter(|&due| due > now));
        }
        Ok(Self { envelope, has_copies })
    }
}

fn milliseconds(name: &[u8], value: Value<'_>) -> Result<u64, Refusal> {
    let number = value.as_integer().and_then(|number| u64::try_from(number).ok());
    number.ok_or_else(|| invalid(name, value, "an integer number of milliseconds, from 0"))
}

#[cold]
fn invalid(name: &[u8], value: Value<'_>, expected: &str) -> Refusal {
    let (name, found) = (name.escape_ascii(), value.type_name());
    RefusalKind::PreconditionFailed
        .because(format!("invalid message: header '{name}' ({found}) must be {expected}"))
}
