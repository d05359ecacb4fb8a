//! How long a returned message waits, and the four arguments that say so.

use leveret_wire::table::Value;

use super::read::{self, Flaw, LONGEST_SPAN_MS};
use crate::rules::{Backoff, RetryDelay, RetryScope};

pub(super) const TYPE: &str = "x-delayed-retry-type";
pub(super) const MIN: &str = "x-delayed-retry-min";
pub(super) const MAX: &str = "x-delayed-retry-max";
pub(super) const BACKOFF: &str = "x-delayed-retry-backoff";

impl RetryDelay {
    /// `attempt` counts the message's failed deliveries. Both 0 and 1 wait the minimum.
    pub fn wait_ms(&self, attempt: u64) -> u64 {
        let attempt = attempt.max(1);
        let factor = match self.backoff {
            Backoff::Linear => attempt,
            Backoff::Exponential => 1 << (attempt - 1).min(63),
        };
        self.min_ms.saturating_mul(factor).min(self.max_ms)
    }
}

#[derive(Default)]
pub(super) struct RetryDraft {
    pub applies_to: Option<RetryScope>,
    pub min_ms: Option<u64>,
    pub max_ms: Option<u64>,
    pub backoff: Option<Backoff>,
}

impl RetryDraft {
    /// Names the argument that does not fit the others. `min` is what the text calls the minimum.
    pub fn check(&self, min: &str) -> Result<(), (&'static str, Flaw)> {
        match (self.applies_to, self.min_ms, self.max_ms) {
            (Some(_), None, _) => Err((TYPE, Flaw::explained(format!("{min} is required")))),
            (Some(_), Some(min_ms), Some(max_ms)) if max_ms < min_ms => {
                Err((MAX, Flaw::explained(format!("must not be smaller than {min} ({min_ms})"))))
            }
            _ => Ok(()),
        }
    }

    /// Once policies are merged in, the minimum may be above the maximum, which then wins.
    pub fn finish(self) -> Option<RetryDelay> {
        let (applies_to, min_ms) = (self.applies_to?, self.min_ms?);
        let backoff = self.backoff.unwrap_or(Backoff::Linear);
        let max_ms = self.max_ms.unwrap_or(match backoff {
            // As in RabbitMQ, a minimum alone is a fixed delay.
            Backoff::Linear => min_ms,
            Backoff::Exponential => LONGEST_SPAN_MS,
        });
        Some(RetryDelay { applies_to, min_ms: min_ms.min(max_ms), max_ms, backoff })
    }
}

pub(super) fn scope(value: Value<'_>) -> Result<Option<RetryScope>, Flaw> {
    match read::string(value)? {
        b"disabled" => Ok(None),
        b"all" => Ok(Some(RetryScope::All)),
        b"failed" => Ok(Some(RetryScope::Failed)),
        b"returned" => Ok(Some(RetryScope::Returned)),
        _ => Err(Flaw::explained("expected all, failed, returned or disabled")),
    }
}

pub(super) fn backoff(value: Value<'_>) -> Result<Backoff, Flaw> {
    match read::string(value)? {
        b"linear" => Ok(Backoff::Linear),
        b"exponential" => Ok(Backoff::Exponential),
        _ => Err(Flaw::explained("expected linear or exponential")),
    }
}
