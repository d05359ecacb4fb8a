//! The `expiration` property of a message.

use super::read::LONGEST_SPAN_MS;
use crate::refusal::{Refusal, RefusalKind};

/// The time to live in milliseconds: decimal digits, with an optional sign.
#[inline]
pub fn parse_expiration(expiration: &[u8]) -> Result<u64, Refusal> {
    str::from_utf8(expiration)
        .ok()
        .and_then(|text| u64::try_from(text.parse::<i64>().ok()?).ok())
        .filter(|&span| span <= LONGEST_SPAN_MS)
        .ok_or_else(|| refusal(&String::from_utf8_lossy(expiration)))
}

#[cold]
fn refusal(text: &str) -> Refusal {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let leftover = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = unsigned.trim_start_matches('0');
    let flaw = if leftover == unsigned {
        "no_integer".to_owned()
    } else if !leftover.is_empty() {
        format!("{{leftover_string,{leftover:?}}}")
    } else if text.starts_with('-') {
        format!("{{value_negative,-{number}}}")
    } else {
        format!("{{value_too_large,{number}}}")
    };
    RefusalKind::PreconditionFailed.because(format!("invalid expiration '{text}': {flaw}"))
}
