//! The keys that a policy may have: what each acts on, and which values it takes.

use std::ops::RangeInclusive;

use leveret_wire::table::Value;

use super::PolicyKind;
use crate::arguments::policy::check_value;
use crate::arguments::read::{self, Flaw};
use crate::arguments::term::Bare;
use crate::refusal::{Refusal, RefusalKind};

pub(super) const ALTERNATE_EXCHANGE: &str = "alternate-exchange";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Exchanges,
    Queues,
    /// RabbitMQ has it for quorum queues only. It takes `apply-to` `classic_queues` to reach a
    /// classic queue, so that an imported policy keeps its meaning.
    ClassicOnRequest,
    /// Classic queues pass over a policy that has it.
    OtherQueueTypes,
    /// Accepted, and no obstacle to the rest of the policy.
    Nothing,
}

enum Values {
    /// Those of the queue argument with the same name.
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
}

const ANY_COUNT: Values = Values::Count(0..=u64::MAX);

const KEYS: &[Key] = {
    use Reach::{ClassicOnRequest, Exchanges, Nothing, OtherQueueTypes, Queues};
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
        Key::new("consumer-timeout", ClassicOnRequest, AsArgument),
        Key::new("delayed-retry-max", ClassicOnRequest, AsArgument),
        Key::new("delayed-retry-min", ClassicOnRequest, AsArgument),
        Key::new("delayed-retry-type", ClassicOnRequest, AsArgument),
        Key::new("delivery-limit", ClassicOnRequest, AsArgument).for_operators(),
        Key::new("consumer-disconnected-timeout", OtherQueueTypes, ANY_COUNT),
        Key::new(
            "dead-letter-strategy",
            OtherQueueTypes,
            OneOf(&["at-most-once", "at-least-once"]),
        ),
        Key::new("initial-cluster-size", OtherQueueTypes, ANY_COUNT),
        Key::new("max-age", OtherQueueTypes, Age),
        Key::new("max-in-memory-bytes", OtherQueueTypes, ANY_COUNT).for_operators(),
        Key::new("max-in-memory-length", OtherQueueTypes, ANY_COUNT).for_operators(),
        Key::new("stream-max-segment-size-bytes", OtherQueueTypes, Count(0..=3_000_000_000)),
        Key::new("target-group-size", OtherQueueTypes, Count(1..=u64::MAX)).for_operators(),
        Key::new("queue-leader-locator", Nothing, AsArgument),
        Key::new("queue-master-locator", Nothing, AsArgument).for_operators(),
        Key::new("queue-mode", Nothing, AsArgument),
        Key::new("queue-version", Nothing, AsArgument).for_operators(),
        // Unlike the other keys for streams, RabbitMQ lets classic queues take a policy with it.
        Key::new("stream-filter-size-bytes", Nothing, Count(16..=255)),
    ]
};

impl Key {
    pub fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| key.name == name)
    }

    const fn new(name: &'static str, reach: Reach, values: Values) -> Self {
        Self { name, reach, values, for_operators: false }
    }

    const fn for_operators(self) -> Self {
        Self { for_operators: true, ..self }
    }

    fn is_open_to(&self, kind: PolicyKind) -> bool {
        kind == PolicyKind::User || self.for_operators
    }

    fn check(&self, value: Value<'_>) -> Result<(), Flaw> {
        let (valid, expected) = match &self.values {
            Values::AsArgument => return check_value(self.name, value),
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
                "a number followed by Y, M, D, h, m or s".to_owned(),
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

pub(super) fn check(kind: PolicyKind, name: &str, value: Value<'_>) -> Result<(), Refusal> {
    let text = match Key::named(name).filter(|key| key.is_open_to(kind)).map(|key| key.check(value))
    {
        Some(Ok(())) => return Ok(()),
        Some(Err(flaw)) => format!("'{}' is not a valid value for '{name}': {flaw}", Bare(value)),
        None => format!("'{name}' is not a recognised policy setting: {}", advice(kind, name)),
    };
    Err(RefusalKind::PreconditionFailed.because(text))
}

fn advice(kind: PolicyKind, name: &str) -> String {
    if is_mirroring_key(name) {
        return "classic queues are not mirrored, so remove it".to_owned();
    }
    if is_plugin_key(name) {
        return "it belongs to a RabbitMQ plugin that Leveret lacks, so remove it".to_owned();
    }
    let is_useful = |key: &&Key| !matches!(key.reach, Reach::OtherQueueTypes | Reach::Nothing);
    let keys = KEYS.iter().filter(is_useful).filter(|key| key.is_open_to(kind));
    let subject = match kind {
        PolicyKind::User => "a policy",
        PolicyKind::Operator => "an operator policy",
    };
    format!("{subject} can set {}", keys.map(|key| key.name).collect::<Vec<_>>().join(", "))
}

fn is_age(text: &str) -> bool {
    let number = text.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's']);
    number.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
}
