//! One message as bytes: a fixed head, the envelope's optional parts, then the message's own.

use super::{Attempts, Envelope, Message, Origin};
use crate::units::Millis;

const DEAD_LETTER: u8 = 1;
const HAS_TTL: u8 = 1 << 1;
const HAS_DUE: u8 = 1 << 2;
const HAS_ATTEMPTS: u8 = 1 << 3;
const REKEYED: u8 = 1 << 4;
const HAS_BLIND_COPIES: u8 = 1 << 5;
const SURVIVED_CRASH: u8 = 1 << 6;

/// The exchange and the routing key are at most 255 bytes each, as every protocol has them.
#[inline]
pub(super) fn write(message: &Message<'_>, out: &mut Vec<u8>) {
    let Message { exchange, routing_key, properties, body, envelope } = message;
    let flag = |present: bool, flag: u8| if present { flag } else { 0 };
    let flags = flag(envelope.origin == Origin::DeadLetter, DEAD_LETTER)
        | flag(envelope.origin == Origin::RekeyedDeadLetter, REKEYED)
        | flag(envelope.has_blind_copies, HAS_BLIND_COPIES)
        | flag(envelope.survived_crash, SURVIVED_CRASH)
        | flag(envelope.ttl_ms.is_some(), HAS_TTL)
        | flag(envelope.due.is_some(), HAS_DUE)
        | flag(envelope.attempts.is_some(), HAS_ATTEMPTS);
    let [a, b, c, d] = (properties.len() as u32).to_le_bytes();
    let (exchange_len, key_len) = (exchange.len() as u8, routing_key.len() as u8);
    out.extend_from_slice(&[flags, envelope.priority, exchange_len, key_len, a, b, c, d]);
    if let Some(ttl_ms) = envelope.ttl_ms {
        out.extend_from_slice(&ttl_ms.to_le_bytes());
    }
    if let Some(due) = envelope.due {
        out.extend_from_slice(&due.0.to_le_bytes());
    }
    if let Some(attempts) = envelope.attempts {
        out.extend_from_slice(&attempts.failures.to_le_bytes());
        out.extend_from_slice(&attempts.returns.to_le_bytes());
        out.extend_from_slice(&attempts.deadline.0.to_le_bytes());
    }
    out.extend_from_slice(exchange);
    out.extend_from_slice(routing_key);
    out.extend_from_slice(properties);
    out.extend_from_slice(body);
}

#[inline(always)]
pub(super) fn read(mut bytes: &[u8]) -> Option<Message<'_>> {
    let rest = &mut bytes;
    let [flags, priority, exchange_len, key_len, a, b, c, d] = crate::take(rest)?;
    let origin = match flags & (DEAD_LETTER | REKEYED) {
        0 => Origin::Client,
        DEAD_LETTER => Origin::DeadLetter,
        _ => Origin::RekeyedDeadLetter,
    };
    let mut envelope = Envelope {
        origin,
        has_blind_copies: flags & HAS_BLIND_COPIES != 0,
        survived_crash: flags & SURVIVED_CRASH != 0,
        priority,
        ..Envelope::default()
    };
    if flags & HAS_TTL != 0 {
        envelope.ttl_ms = Some(u64::from_le_bytes(crate::take(rest)?));
    }
    if flags & HAS_DUE != 0 {
        envelope.due = Some(Millis(u64::from_le_bytes(crate::take(rest)?)));
    }
    if flags & HAS_ATTEMPTS != 0 {
        envelope.attempts = Some(Attempts {
            failures: u32::from_le_bytes(crate::take(rest)?),
            returns: u32::from_le_bytes(crate::take(rest)?),
            deadline: Millis(u64::from_le_bytes(crate::take(rest)?)),
        });
    }
    Some(Message {
        exchange: rest.split_off(..usize::from(exchange_len))?,
        routing_key: rest.split_off(..usize::from(key_len))?,
        properties: rest.split_off(..u32::from_le_bytes([a, b, c, d]) as usize)?,
        body: rest,
        envelope,
    })
}
