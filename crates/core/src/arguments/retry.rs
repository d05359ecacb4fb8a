//! How long a returned message waits, and the four arguments that say so.

use leveret_wire::table::Value;

use super::read::{self, Flaw, LONGEST_SPAN_MS};
use crate::refusal::{Refusal, Resource};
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
    pub fn finish(self, queue: Resource<'_>) -> Result<Option<RetryDelay>, Refusal> {
        let Some(applies_to) = self.applies_to else {
            return Ok(None);
        };
        let min_ms = self
            .min_ms
            .ok_or_else(|| Flaw::explained(format!("{MIN} is required")).refusal(TYPE, queue))?;
        let backoff = self.backoff.unwrap_or(Backoff::Linear);
        let max_ms = self.max_ms.unwrap_or(match backoff {
            // As in RabbitMQ, a minimum alone is a fixed delay.
            Backoff::Linear => min_ms,
            Backoff::Exponential => LONGEST_SPAN_MS,
        });
        if max_ms < min_ms {
            let flaw = Flaw::explained(format!("must not be smaller than {MIN} ({min_ms})"));
            return Err(flaw.refusal(MAX, queue));
        }
        Ok(Some(RetryDelay { applies_to, min_ms, max_ms, backoff }))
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
