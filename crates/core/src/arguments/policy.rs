//! Queue arguments as policies give them: under the argument's name, less its `x-`.

use leveret_wire::table::Value;

use super::QueueDefinition;
use super::queue::{ARGUMENTS, Apply, DELIVERY_LIMIT, Draft, UNLIMITED};
use super::read::{Flaw, LONGEST_SPAN_MS};
use super::retry;
use crate::rules::{DeadLetterRoute, QueueRules};

/// Checks the values that `policy` gives for arguments, and names the key at fault.
pub(crate) fn check_values<'a>(
    policy: impl Fn(&str) -> Option<Value<'a>>,
) -> Result<(), (&'static str, Flaw)> {
    let mut draft = Draft::default();
    // A policy may give the routing key for an exchange that the queue names.
    draft.rules.dead_letter = Some(DeadLetterRoute { exchange: String::new(), routing_key: None });
    for &(name, apply) in ARGUMENTS {
        let key = policy_key(name);
        if let Some(value) = policy(key) {
            apply_leniently(name, apply, value, &mut draft).map_err(|flaw| (key, flaw))?;
        }
    }
    draft.retry.check(policy_key(retry::MIN)).map_err(|(name, flaw)| (policy_key(name), flaw))
}

/// Whether `limit` is a tighter one than `other`. A negative number sets no limit.
pub(crate) fn is_tighter(limit: i64, other: i64) -> bool {
    limit.cast_unsigned() < other.cast_unsigned()
}

impl QueueDefinition {
    /// Merges valid arguments with a policy: the smaller of two numbers, or else the argument.
    /// As in RabbitMQ, the type of retry is the exception.
    pub(crate) fn rules_under<'a>(
        &'a self,
        policy: impl Fn(&str) -> Option<Value<'a>>,
    ) -> QueueRules {
        let mut draft = Draft::default();
        for &(name, apply) in ARGUMENTS {
            let value = match (self.argument(name), policy(policy_key(name))) {
                (Some(own), Some(Value::I64(limit)))
                    if own.as_integer().is_some_and(|own| is_tighter(limit, own)) =>
                {
                    Some(Value::I64(limit))
                }
                (own, given) if name == retry::TYPE => given.or(own),
                (own, given) => own.or(given),
            };
            if let Some(value) = value {
                // What can still fail is a dead-letter routing key with no exchange: it is idle.
                apply_leniently(name, apply, value, &mut draft).ok();
            }
        }
        draft.finish()
    }
}

fn policy_key(argument: &str) -> &str {
    argument.trim_start_matches("x-")
}

/// RabbitMQ takes wider ranges in a policy than in an argument.
fn apply_leniently(
    name: &str,
    apply: Apply,
    value: Value<'_>,
    draft: &mut Draft,
) -> Result<(), Flaw> {
    match apply(value, draft) {
        Err(Flaw::TooLong(_)) => apply(Value::I64(LONGEST_SPAN_MS.cast_signed()), draft),
        Err(Flaw::Negative(_)) if name == DELIVERY_LIMIT => apply(Value::I64(UNLIMITED), draft),
        outcome => outcome,
    }
}
