//! A queue as it was declared, and the table of arguments that it may have.

use std::sync::Arc;

use leveret_wire::table::{Table, Value};
use serde::{Deserialize, Serialize};

use super::equivalence::{check_argument, check_field};
use super::read::{self, Flaw};
use super::retry::{self, RetryDraft};
use super::term::Bare;
use crate::refusal::{Refusal, Resource};
use crate::rules::{DeadLetterRoute, OrderKey, Overflow, QueueRules};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueDefinition {
    pub name: Arc<str>,
    pub durable: bool,
    pub auto_delete: bool,
    pub arguments: Table,
}

impl QueueDefinition {
    /// Validates the arguments of a new queue. Unknown ones are accepted.
    pub fn rules(&self, vhost: &str) -> Result<QueueRules, Refusal> {
        let queue = Resource::queue(&self.name, vhost);
        let arguments = self.arguments.view();
        // A wrong type here has a text of its own.
        read::exchange_name(arguments, DEAD_LETTER_EXCHANGE, queue)?;
        let mut draft = Draft::default();
        for &(name, apply) in ARGUMENTS {
            if let Some(value) = self.argument(name) {
                apply(value, &mut draft).map_err(|flaw| flaw.refusal(name, queue))?;
            }
        }
        read::refuse_foreign(arguments, FOR_OTHER_QUEUE_TYPES, queue)?;
        draft.retry.check(retry::MIN).map_err(|(name, flaw)| flaw.refusal(name, queue))?;
        Ok(draft.finish())
    }

    /// Checks a declaration of this existing queue. As in RabbitMQ, that is its only check: its
    /// arguments are compared, never validated.
    pub fn check_equivalent(&self, received: &Self, vhost: &str) -> Result<(), Refusal> {
        let queue = Resource::queue(&self.name, vhost);
        check_field(queue, "durable", self.durable, received.durable)?;
        check_field(queue, "auto_delete", self.auto_delete, received.auto_delete)?;
        if self.arguments == received.arguments {
            return Ok(());
        }
        ARGUMENTS.iter().try_for_each(|&(name, _)| {
            check_argument(queue, name, self.argument(name), received.argument(name))
        })
    }

    /// Only the queue type has a default that equals its explicit value.
    pub(super) fn argument(&self, name: &str) -> Option<Value<'_>> {
        match (name, self.arguments.get(name)) {
            (QUEUE_TYPE, None | Some(Value::Str(b"" | b"undefined"))) => Some("classic".into()),
            (_, value) => value,
        }
    }
}

#[derive(Default)]
pub(super) struct Draft {
    pub rules: QueueRules,
    pub retry: RetryDraft,
}

impl Draft {
    pub fn finish(self) -> QueueRules {
        QueueRules { retry: self.retry.finish(), ..self.rules }
    }
}

pub(super) type Apply = fn(Value<'_>, &mut Draft) -> Result<(), Flaw>;

const DEAD_LETTER_EXCHANGE: &str = "x-dead-letter-exchange";
pub(super) const DELIVERY_LIMIT: &str = "x-delivery-limit";
const QUEUE_TYPE: &str = "x-queue-type";

pub(super) const UNLIMITED: i64 = -1;

/// The longest routing key or header name that the protocol can carry.
const LONGEST_KEY: usize = 255;

/// Every argument that is validated and compared: RabbitMQ's in its order, then ours.
pub(super) const ARGUMENTS: &[(&str, Apply)] = &[
    ("x-expires", |v, d| set(&mut d.rules.expires_ms, read::positive_span_ms(v))),
    ("x-message-ttl", |v, d| set(&mut d.rules.message_ttl_ms, read::span_ms(v))),
    (DEAD_LETTER_EXCHANGE, |v, d| set(&mut d.rules.dead_letter, dead_letter_exchange(v))),
    ("x-dead-letter-routing-key", dead_letter_routing_key),
    ("x-max-length", |v, d| set(&mut d.rules.max_length, read::count(v))),
    ("x-max-length-bytes", |v, d| set(&mut d.rules.max_length_bytes, read::count(v))),
    ("x-max-priority", |v, d| set(&mut d.rules.max_priority, max_priority(v))),
    ("x-overflow", |v, d| set(&mut d.rules.overflow, overflow(v))),
    ("x-queue-mode", |v, _| check_mode(v)),
    ("x-queue-version", |v, _| check_version(v)),
    ("x-single-active-consumer", |v, d| set(&mut d.rules.single_active_consumer, read::flag(v))),
    (QUEUE_TYPE, |v, _| check_type(v)),
    ("x-queue-master-locator", |_, _| Ok(())),
    ("x-queue-leader-locator", |v, _| check_locator(v)),
    (DELIVERY_LIMIT, |v, d| set(&mut d.rules.delivery_limit, delivery_limit(v))),
    ("x-consumer-timeout", |v, d| set(&mut d.rules.consumer_timeout_ms, read::count(v))),
    (retry::TYPE, |v, d| set(&mut d.retry.applies_to, retry::scope(v))),
    (retry::MIN, |v, d| set(&mut d.retry.min_ms, read::positive_span_ms(v))),
    (retry::MAX, |v, d| set(&mut d.retry.max_ms, read::positive_span_ms(v))),
    (retry::BACKOFF, |v, d| set(&mut d.retry.backoff, retry::backoff(v))),
    ("x-deduplication-window", |v, d| {
        set(&mut d.rules.deduplication_window_ms, read::positive_span_ms(v))
    }),
    ("x-ordered-by", |v, d| set(&mut d.rules.ordered_by, order_key(v))),
];

const FOR_OTHER_QUEUE_TYPES: &[&str] = &[
    "x-dead-letter-strategy",
    "x-initial-cluster-size",
    "x-max-age",
    "x-max-in-memory-bytes",
    "x-max-in-memory-length",
    "x-quorum-initial-group-size",
    "x-stream-max-segment-size-bytes",
];

fn set<Rule>(rule: &mut Rule, value: Result<impl Into<Rule>, Flaw>) -> Result<(), Flaw> {
    *rule = value?.into();
    Ok(())
}

fn dead_letter_exchange(value: Value<'_>) -> Result<DeadLetterRoute, Flaw> {
    let exchange = String::from_utf8_lossy(read::string(value)?).into_owned();
    Ok(DeadLetterRoute { exchange, routing_key: None })
}

fn dead_letter_routing_key(value: Value<'_>, draft: &mut Draft) -> Result<(), Flaw> {
    let key = read::string(value)?;
    let Some(route) = &mut draft.rules.dead_letter else {
        return Err(Flaw::Named("routing_key_but_no_dlx_defined"));
    };
    if key.len() > LONGEST_KEY {
        return Err(Flaw::explained(format!("a routing key has at most {LONGEST_KEY} bytes")));
    }
    route.routing_key = Some(key.to_vec());
    Ok(())
}

fn max_priority(value: Value<'_>) -> Result<u8, Flaw> {
    let priority = read::count(value)?;
    u8::try_from(priority).map_err(|_| Flaw::OverMaximum(priority))
}

fn overflow(value: Value<'_>) -> Result<Overflow, Flaw> {
    match read::string(value)? {
        b"drop-head" => Ok(Overflow::DropHead),
        b"reject-publish" => Ok(Overflow::RejectPublish),
        b"reject-publish-dlx" => Ok(Overflow::RejectPublishDlx),
        _ => Err(Flaw::Named("invalid_overflow")),
    }
}

fn delivery_limit(value: Value<'_>) -> Result<Option<u64>, Flaw> {
    match read::integer(value)? {
        UNLIMITED => Ok(None),
        _ => read::count(value).map(Some),
    }
}

fn order_key(value: Value<'_>) -> Result<OrderKey, Flaw> {
    let text = read::string(value)?;
    match text.strip_prefix(b"header:") {
        Some(name) if (1..=LONGEST_KEY).contains(&name.len()) => Ok(OrderKey::Header(name.into())),
        None if text == b"routing-key" => Ok(OrderKey::RoutingKey),
        _ => Err(Flaw::explained("expected routing-key or header:NAME")),
    }
}

fn check_type(value: Value<'_>) -> Result<(), Flaw> {
    let advice = match read::string(value)? {
        b"classic" => return Ok(()),
        b"quorum" | b"stream" => ": this release has classic queues only",
        _ => "",
    };
    Err(Flaw::explained(format!("unsupported queue type '{}'{advice}", Bare(value))))
}

fn check_mode(value: Value<'_>) -> Result<(), Flaw> {
    match read::string(value)? {
        b"default" | b"lazy" => Ok(()),
        _ => Err(Flaw::explained(format!("unsupported queue mode '{}'", Bare(value)))),
    }
}

fn check_version(value: Value<'_>) -> Result<(), Flaw> {
    match read::count(value)? {
        1 | 2 => Ok(()),
        version => Err(Flaw::explained(format!("unsupported queue version '{version}'"))),
    }
}

fn check_locator(value: Value<'_>) -> Result<(), Flaw> {
    match read::string(value)? {
        b"client-local" | b"balanced" | b"random" | b"least-leaders" | b"min-masters" => Ok(()),
        _ => Err(Flaw::Named("invalid_queue_locator_arg")),
    }
}
