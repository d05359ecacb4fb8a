//! Queues.

use std::sync::Arc;

use leveret_broker::{DeleteConditions, LiveQueue, QueueReport};
use leveret_core::policy::Policies;
use leveret_core::queue::Status;
use leveret_core::rules::DeathReason;
use leveret_definitions::shape::Queue;
use leveret_definitions::table::value_to_json;
use serde_json::{Value, json};

use crate::api::traffic::consumers_of;
use crate::call::{Call, Failure, Result, deleted, done, merge, stored};
use crate::history::{Rates, Reading, lengths};
use crate::listing::{Item, field};

/// The fields beside numbers that lists are sorted by.
const TRAITS: [&str; 8] =
    ["type", "node", "state", "durable", "auto_delete", "exclusive", "policy", "operator_policy"];

/// What the queues of one virtual host share in one answer.
struct Context<'a> {
    call: &'a Call,
    rates: &'a Rates<'a>,
    vhost: &'a str,
    policies: Policies,
}

struct Shown<'a>(Arc<LiveQueue>, &'a Context<'a>);

impl Shown<'_> {
    /// The numbers that have no rate.
    fn gauges(&self, report: &QueueReport) -> [(&'static str, Option<u64>); 10] {
        let Status { ready, held, unacknowledged, consumers, .. } = report.status;
        let age =
            report.oldest_ready.map(|since| self.1.call.node().now().0.saturating_sub(since.0));
        [
            ("consumers", Some(consumers as u64)),
            ("memory", Some(report.memory_bytes)),
            ("message_bytes", Some(ready.bytes + unacknowledged.bytes)),
            ("message_bytes_ready", Some(ready.bytes)),
            ("message_bytes_unacknowledged", Some(unacknowledged.bytes)),
            ("messages_delayed", Some(held.count)),
            ("messages_duplicate", Some(report.activity.duplicates)),
            ("messages_dead_lettered", Some(report.dead_lettered.iter().sum())),
            ("messages_dropped", Some(report.dropped.iter().sum())),
            ("oldest_message_age_ms", age),
        ]
    }

    /// One of [`TRAITS`].
    fn trait_named(&self, name: &str, report: &QueueReport) -> Option<Value> {
        let Self(queue, Context { call, policies, .. }) = self;
        let applied = || policies.applied_to(queue.definition());
        Some(match name {
            "type" => "classic".into(),
            "node" => call.node_name().into(),
            "state" => if report.fault.is_some() { "crashed" } else { "running" }.into(),
            "durable" => queue.definition().durable.into(),
            "auto_delete" => queue.definition().auto_delete.into(),
            "exclusive" => queue.is_exclusive().into(),
            "policy" => json!(applied().policy.map(|policy| &policy.name)),
            "operator_policy" => json!(applied().operator_policy.map(|policy| &policy.name)),
            _ => return None,
        })
    }
}

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        (self.1.vhost, self.0.name())
    }

    fn describe(&self) -> Value {
        let Self(queue, Context { rates, vhost, policies, .. }) = self;
        let (mut shown, report) = (json!(Queue::new(vhost, queue.definition())), queue.report());
        let traits = TRAITS.into_iter().map(|name| (name, self.trait_named(name, &report)));
        merge(&mut shown, traits.collect());
        merge(&mut shown, self.gauges(&report).into_iter().collect());
        let effective = policies.applied_to(queue.definition()).definition().into_iter();
        shown["effective_policy_definition"] =
            effective.map(|(key, value)| (key, value_to_json(value.as_value()))).collect();
        shown["dead_lettered_by_reason"] = by_reason(report.dead_lettered);
        shown["dropped_by_reason"] = by_reason(report.dropped);
        if let Some(fault) = &report.fault {
            shown["fault"] = json!(fault);
        }
        rates.add(&mut shown, &Reading::queue(queue, &report));
        shown
    }

    /// Tries the cheapest places first.
    fn field(&self, path: &str) -> Value {
        let report = self.0.report();
        let lengths = lengths(report.status.ready.count, report.status.unacknowledged.count);
        (named(lengths, path))
            .or_else(|| self.trait_named(path, &report))
            .or_else(|| named(self.gauges(&report), path))
            .or_else(|| self.1.rates.field(&Reading::queue(&self.0, &report), path))
            .or_else(|| field(&self.describe(), path).cloned())
            .unwrap_or_default()
    }
}

fn named<T: Into<Value>, const N: usize>(fields: [(&str, T); N], wanted: &str) -> Option<Value> {
    fields.into_iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
}

fn by_reason(counts: [u64; 4]) -> Value {
    DeathReason::ALL.into_iter().map(|reason| (reason.name(), counts[reason as usize])).collect()
}

/// The one in the path.
fn existing(call: &Call) -> Result<Arc<LiveQueue>> {
    call.vhost()?.queue(call.param("queue")).ok_or_else(Failure::not_found)
}

pub(super) fn list(call: &Call) -> Result {
    let (vhosts, rates) = (call.vhosts()?, &Rates::wanted_by(call)?);
    let contexts: Vec<_> = (vhosts.iter())
        .map(|vhost| Context { call, rates, vhost: vhost.name(), policies: vhost.policies() })
        .collect();
    call.list(vhosts.iter().zip(&contexts).flat_map(|(vhost, context)| {
        vhost.queues().into_iter().map(move |queue| Shown(queue, context))
    }))
}

pub(super) fn show(call: &Call) -> Result {
    let (queue, rates) = (existing(call)?, &Rates::wanted_by(call)?);
    let (vhost, policies) = (queue.vhost().name(), queue.vhost().policies());
    let mut description =
        Shown(queue.clone(), &Context { call, rates, vhost, policies }).describe();
    // Finding them means asking every connection.
    let consumers = (description["consumers"] != 0).then(|| consumers_of(call, &queue));
    description["consumer_details"] = consumers.unwrap_or_default().into();
    call.show(description)
}

pub(super) fn put(call: &Call) -> Result {
    let mut client = call.client()?;
    stored(Queue { name: call.param("queue").into(), ..call.read()? }.apply(&mut client)?)
}

pub(super) fn delete(call: &Call) -> Result {
    let conditions =
        DeleteConditions { if_unused: call.flag("if-unused"), if_empty: call.flag("if-empty") };
    deleted(call.client()?.delete_queue(call.param("queue"), conditions)?.is_some())
}

pub(super) fn purge(call: &Call) -> Result {
    call.client()?.purge(existing(call)?.name())?;
    done()
}
