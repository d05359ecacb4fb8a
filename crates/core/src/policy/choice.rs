//! Chooses the policies for a queue or an exchange, and merges them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::PolicyValue::Integer;
use super::keys::RETRY_MIN;
use super::{Policy, PolicyKind, PolicyValue};
use crate::arguments::QueueDefinition;
use crate::arguments::policy::is_tighter;
use crate::refusal::Refusal;
use crate::rules::QueueRules;

/// One virtual host's policies.
#[derive(Clone, Debug, Default)]
pub struct Policies {
    /// Both in the order in which they are tried.
    user: Vec<Policy>,
    operator: Vec<Policy>,
}

impl Policies {
    /// Takes a policy that passed [`Policy::validate`], and says whether its name is new.
    pub fn set(&mut self, kind: PolicyKind, policy: Policy) -> bool {
        let replaced = self.remove(kind, &policy.name);
        let policies = self.of_kind(kind);
        let place = policies.partition_point(|other| rank(other) < rank(&policy));
        policies.insert(place, policy);
        !replaced
    }

    /// Says whether it was there.
    pub fn remove(&mut self, kind: PolicyKind, name: &str) -> bool {
        let policies = self.of_kind(kind);
        let place = policies.iter().position(|policy| policy.name == name);
        place.map(|place| policies.remove(place)).is_some()
    }

    pub fn get(&self, kind: PolicyKind, name: &str) -> Option<&Policy> {
        self.iter(kind).find(|policy| policy.name == name)
    }

    /// The highest priority first. Among equals, as in RabbitMQ, the name that sorts last.
    pub fn iter(&self, kind: PolicyKind) -> impl Iterator<Item = &Policy> {
        match kind {
            PolicyKind::User => self.user.iter(),
            PolicyKind::Operator => self.operator.iter(),
        }
    }

    pub fn for_exchange(&self, name: &str) -> Option<&Policy> {
        self.choose(PolicyKind::User, name, Policy::suits_exchanges)
    }

    pub fn applied_to(&self, queue: &QueueDefinition) -> Applied<'_> {
        let choose = |kind| self.choose(kind, &queue.name, Policy::suits_classic_queues);
        Applied { policy: choose(PolicyKind::User), operator_policy: choose(PolicyKind::Operator) }
    }

    /// Validates the queue's arguments, then merges its policies in. Policies never make it fail.
    pub fn rules_for(&self, queue: &QueueDefinition, vhost: &str) -> Result<QueueRules, Refusal> {
        let own = queue.rules(vhost)?;
        let definition = self.applied_to(queue).definition();
        if definition.is_empty() {
            return Ok(own);
        }
        Ok(queue.rules_under(|key| definition.get(key).map(|value| value.as_value())))
    }

    fn choose(&self, kind: PolicyKind, name: &str, suits: fn(&Policy) -> bool) -> Option<&Policy> {
        self.iter(kind).find(|policy| policy.pattern.is_match(name.as_bytes()) && suits(policy))
    }

    fn of_kind(&mut self, kind: PolicyKind) -> &mut Vec<Policy> {
        match kind {
            PolicyKind::User => &mut self.user,
            PolicyKind::Operator => &mut self.operator,
        }
    }
}

fn rank(policy: &Policy) -> Reverse<(i64, &str)> {
    Reverse((policy.priority, &policy.name))
}

/// The policies that one queue is under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Applied<'a> {
    pub policy: Option<&'a Policy>,
    pub operator_policy: Option<&'a Policy>,
}

impl<'a> Applied<'a> {
    /// Both merged: the stricter of two numbers, or else the operator's value.
    pub fn definition(&self) -> BTreeMap<&'a str, &'a PolicyValue> {
        let mut merged = BTreeMap::new();
        let policies = self.policy.into_iter().chain(self.operator_policy);
        for (key, value) in policies.flat_map(Policy::for_classic_queues) {
            let current = merged.entry(key.as_str()).or_insert(value);
            if !is_stricter(key, current, value) {
                *current = value;
            }
        }
        merged
    }
}

fn is_stricter(key: &str, value: &PolicyValue, other: &PolicyValue) -> bool {
    match (value, other) {
        (&Integer(value), &Integer(other)) if key == RETRY_MIN => value > other,
        (&Integer(value), &Integer(other)) => is_tighter(value, other),
        _ => false,
    }
}
