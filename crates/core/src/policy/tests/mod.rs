mod choice;
mod merging;
mod validation;

use leveret_wire::table::Value;

use super::PolicyKind::{Operator, User};
use super::PolicyValue::{Flag, Integer};
use super::*;
use crate::arguments::QueueDefinition;
use crate::pattern::Pattern;

type Definition<'a> = &'a [(&'a str, PolicyValue)];

fn text(text: &str) -> PolicyValue {
    PolicyValue::Text(text.into())
}

/// Matches every name.
fn policy(name: &str, apply_to: ApplyTo, definition: Definition<'_>) -> Policy {
    let definition = definition.iter().map(|(key, value)| ((*key).into(), value.clone())).collect();
    Policy { name: name.into(), pattern: Pattern::anything(), apply_to, priority: 0, definition }
}

fn policies(all: impl IntoIterator<Item = (PolicyKind, Policy)>) -> Policies {
    let mut policies = Policies::default();
    for (kind, policy) in all {
        policy.validate(kind).unwrap();
        assert!(policies.set(kind, policy));
    }
    policies
}

fn queue(name: &str, arguments: &[(&str, Value<'_>)]) -> QueueDefinition {
    let arguments = arguments.iter().copied().collect();
    QueueDefinition { name: name.into(), durable: true, auto_delete: false, arguments }
}
