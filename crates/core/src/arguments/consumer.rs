//! The arguments of a consumer.

use leveret_wire::table::{TableRef, Value};

use super::read::{self, Flaw};
use crate::refusal::{Refusal, Resource};

const FOR_STREAMS: &[&str] = &["x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConsumerRules {
    pub priority: i64,
    pub timeout_ms: Option<u64>,
}

impl ConsumerRules {
    pub fn parse(arguments: TableRef<'_>, queue: Resource<'_>) -> Result<Self, Refusal> {
        let rules = Self {
            priority: optional(arguments, "x-priority", read::integer, queue)?.unwrap_or(0),
            timeout_ms: optional(arguments, "x-consumer-timeout", read::count, queue)?,
        };
        read::refuse_foreign(arguments, FOR_STREAMS, queue)?;
        Ok(rules)
    }
}

fn optional<T>(
    arguments: TableRef<'_>,
    name: &str,
    read: fn(Value<'_>) -> Result<T, Flaw>,
    queue: Resource<'_>,
) -> Result<Option<T>, Refusal> {
    arguments.get(name).map(read).transpose().map_err(|flaw| flaw.refusal(name, queue))
}
