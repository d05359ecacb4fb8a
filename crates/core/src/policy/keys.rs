//! The keys that a policy may have: what each acts on, and which values it takes.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use leveret_wire::table::Value;

use super::{Policy, PolicyKind};
use crate::arguments::policy::check_values;
use crate::arguments::read::{self, Flaw};
use crate::refusal::{Refusal, RefusalKind};

pub(super) const ALTERNATE_EXCHANGE: &str = "alternate-exchange";
pub(super) const RETRY_MIN: &str = "delayed-retry-min";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Exchanges,
    Queues,
    /// RabbitMQ has it for quorum queues only. It takes `apply-to` `classic_queues` to reach a
    /// classic queue, so that an imported policy keeps its meaning.
    QueuesOnRequest,
    Nothing,
}

enum Values {
    /// Those of the queue argument with the same name, which [`check_values`] checks together.
    AsArgument,
    Text,
    OneOf(&'static [&'static str]),
    Count(RangeInclusive<u64>),
    Age,
}

pub(super) struct Key {
    name: &'static str,
    pub reach: Reach,
    values: Values,
    for_operators: bool,
    /// A classic queue that it does not reach passes over the whole policy.
    pub essential: bool,
}

const STRATEGIES: &[&str] = &["at-most-once", "at-least-once"];
const ANY_COUNT: Values = Values::Count(0..=u64::MAX);

const KEYS: &[Key] = {
    use Reach::{Exchanges, Nothing, Queues, QueuesOnRequest};
    use Values::{Age, AsArgument, Count, OneOf, Text};
    &[
        Key::new(ALTERNATE_EXCHANGE, Exchanges, Text),
        Key::new("dead-letter-exchange", Queues, AsArgument),
        Key::new("dead-letter-routing-key", Queues, AsArgument),
        Key::new("deduplication-window", Queues, AsArgument),
        Key::new("delayed-retry-backoff", Queues, AsArgument),
        Key::new("expires", Queues, AsArgument).for_operators(),
        Key::new("max-length", Queues, AsArgument).for_operators(),
        Key::new("max-length-bytes", Queues, AsArgument).for_operators(),
        Key::new("message-ttl", Queues, AsArgument).for_operators(),
        Key::new("ordered-by", Queues, AsArgument),
        Key::new("overflow", Queues, AsArgument).for_operators(),
        Key::new("consumer-timeout", QueuesOnRequest, AsArgument),
        Key::new("delayed-retry-max", QueuesOnRequest, AsArgument).for_operators(),
        Key::new(RETRY_MIN, QueuesOnRequest, AsArgument).for_operators(),
        Key::new("delayed-retry-type", QueuesOnRequest, AsArgument).for_operators(),
        Key::new("delivery-limit", QueuesOnRequest, AsArgument).for_operators().essential(),
        Key::new("consumer-disconnected-timeout", Nothing, ANY_COUNT),
        Key::new("dead-letter-strategy", Nothing, OneOf(STRATEGIES)).essential(),
        Key::new("initial-cluster-size", Nothing, ANY_COUNT).essential(),
        Key::new("max-age", Nothing, Age).essential(),
        Key::new("max-in-memory-bytes", Nothing, ANY_COUNT).for_operators().essential(),
        Key::new("max-in-memory-length", Nothing, ANY_COUNT).for_operators().essential(),
        Key::new("queue-leader-locator", Nothing, AsArgument),
        Key::new("queue-master-locator", Nothing, Text).for_operators(),
        Key::new("queue-mode", Nothing, AsArgument),
        Key::new("queue-version", Nothing, AsArgument).for_operators(),
        Key::new("stream-filter-size-bytes", Nothing, Count(16..=255)),
        Key::new("stream-max-segment-size-bytes", Nothing, Count(0..=3_000_000_000)).essential(),
        Key::new("target-group-size", Nothing, Count(1..=u64::MAX)).for_operators().essential(),
    ]
};

impl Key {
    pub fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.name == name)
    }

    const fn new(name: &'static str, reach: Reach, values: Values) -> Self {
        Self { name, reach, values, for_operators: false, essential: false }
    }

    const fn for_operators(self) -> Self {
        Self { for_operators: true, ..self }
    }

    const fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    fn is_open_to(&self, kind: PolicyKind) -> bool {
        kind == PolicyKind::User || self.for_operators
    }

    fn check(&self, value: Value<'_>) -> Result<(), Flaw> {
        let (valid, expected) = match &self.values {
            Values::AsArgument => return Ok(()),
            Values::Text => return read::string(value).map(drop),
            Values::OneOf(words) => {
                (value.as_str().is_some_and(|word| words.contains(&word)), words.join(" or "))
            }
            Values::Count(range) => (
                range.contains(&read::count(value)?),
                match *range.end() {
                    u64::MAX => format!("at least {}", range.start()),
                    end => format!("{} to {end}", range.start()),
                },
            ),
            Values::Age => (
                value.as_str().is_some_and(is_age),
                "a positive number followed by Y, M, D, h, m or s".to_owned(),
            ),
        };
        if valid { Ok(()) } else { Err(Flaw::explained(format!("expected {expected}"))) }
    }
}

/// Whether it set up classic queue mirroring, which RabbitMQ 4 dropped.
pub fn is_mirroring_key(key: &str) -> bool {
    key.starts_with("ha-")
}

/// Whether it belongs to a RabbitMQ plugin: federation, shovel or sharding.
pub fn is_plugin_key(key: &str) -> bool {
    key.starts_with("federation-")
        || key.starts_with("shovel")
        || matches!(key, "shards-per-node" | "routing-key")
}

pub(super) fn check(policy: &Policy, kind: PolicyKind) -> Result<(), Refusal> {
    let refuse = |text: String| RefusalKind::PreconditionFailed.because(text);
    let invalid = |name: &str, flaw: Flaw| refuse(format!("invalid value for '{name}': {flaw}"));
    for (name, value) in &policy.definition {
        let key = Key::named(name).filter(|key| key.is_open_to(kind)).ok_or_else(|| {
            refuse(format!("'{name}' is not a recognised policy setting: {}", advice(kind, name)))
        })?;
        key.check(value.as_value()).map_err(|flaw| invalid(name, flaw))?;
    }
    check_values(|name| Some(policy.definition.get(name)?.as_value()))
        .map_err(|(name, flaw)| invalid(name, flaw))
}

fn advice(kind: PolicyKind, name: &str) -> String {
    if is_mirroring_key(name) {
        return "classic queues are not mirrored, so remove it".to_owned();
    }
    if is_plugin_key(name) {
        return "it belongs to a RabbitMQ plugin that Leveret lacks, so remove it".to_owned();
    }
    let is_useful = |key: &&Key| key.reach != Reach::Nothing;
    let keys = KEYS.iter().filter(is_useful).filter(|key| key.is_open_to(kind));
    let subject = match kind {
        PolicyKind::User => "a policy",
        PolicyKind::Operator => "an operator policy",
    };
    format!("{subject} can set {}", keys.map(|key| key.name).collect::<Vec<_>>().join(", "))
}

fn is_age(text: &str) -> bool {
    let number = text.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's']);
    number.is_some_and(|number| number.parse::<NonZeroU64>().is_ok())
}
