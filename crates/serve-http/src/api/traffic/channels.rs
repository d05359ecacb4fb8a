//! Lists channels and consumers.

use leveret_broker::{ChannelReport, ConsumerReport, LiveQueue};
use leveret_definitions::table;
use serde_json::{Value, json};

use super::connections::{Open, require_sight, selected};
use crate::call::{Call, Failure, Result};
use crate::history::{Rates, Reading};
use crate::listing::Item;

#[derive(Clone, Copy)]
struct Channel<'a> {
    open: &'a Open,
    report: &'a ChannelReport,
    call: &'a Call,
}

impl<'a> Channel<'a> {
    fn all(connections: &'a [Open], call: &'a Call) -> impl Iterator<Item = Self> {
        connections.iter().flat_map(move |open| {
            open.report.channels.iter().map(move |report| Self { open, report, call })
        })
    }

    fn name(&self) -> String {
        format!("{} ({})", self.open.entry.name, self.report.number)
    }

    fn consumers(self) -> impl Iterator<Item = Consumer<'a>> {
        self.report.consumers.iter().map(move |report| Consumer(self, report))
    }
}

struct Shown<'a>(String, Channel<'a>, &'a Rates<'a>);

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        (&self.1.open.entry.vhost, &self.0)
    }

    fn describe(&self) -> Value {
        let Self(name, Channel { open, report, call }, rates) = self;
        let (entry, peer) = (&open.entry, open.report.peer);
        let mut channel = json!({
            "name": name,
            "number": report.number,
            "node": call.node_name(),
            "user": entry.user,
            "vhost": entry.vhost,
            "state": open.state(),
            "confirm": report.confirms,
            "transactional": report.transactional,
            "prefetch_count": report.prefetch,
            "global_prefetch_count": report.global_prefetch,
            "consumer_count": report.consumers.len(),
            "messages_unacknowledged": report.unacknowledged,
            "messages_unconfirmed": report.unconfirmed,
            "messages_uncommitted": report.uncommitted,
            "connection_details": {
                "name": entry.name,
                "peer_host": peer.ip(),
                "peer_port": peer.port(),
            },
        });
        rates.add(&mut channel, &Reading::channel(entry, report));
        channel
    }
}

struct Consumer<'a>(Channel<'a>, &'a ConsumerReport);

impl Item for Consumer<'_> {
    fn identity(&self) -> (&str, &str) {
        (&self.0.open.entry.vhost, &self.1.queue)
    }

    fn describe(&self) -> Value {
        let Self(channel, consumer) = self;
        let Open { entry, report } = channel.open;
        json!({
            "consumer_tag": consumer.tag,
            "queue": {"name": consumer.queue, "vhost": entry.vhost},
            "ack_required": consumer.acknowledges,
            "exclusive": consumer.exclusive,
            "prefetch_count": consumer.prefetch,
            "active": consumer.single_active.unwrap_or(true),
            "activity_status": match consumer.single_active {
                None => "up",
                Some(true) => "single_active",
                Some(false) => "waiting",
            },
            "consumer_timeout": consumer.timeout_ms.unwrap_or(0),
            "arguments": table::to_json(consumer.arguments.view()),
            "channel_details": {
                "name": channel.name(),
                "number": channel.report.number,
                "connection_name": entry.name,
                "node": channel.call.node_name(),
                "user": entry.user,
                "peer_host": report.peer.ip(),
                "peer_port": report.peer.port(),
            },
        })
    }
}

pub(super) fn list(call: &Call) -> Result {
    let (connections, rates) = (selected(call)?, Rates::wanted_by(call)?);
    call.list(Channel::all(&connections, call).map(|one| Shown(one.name(), one, &rates)))
}

pub(super) fn show(call: &Call) -> Result {
    let name = call.param("channel");
    let entries = call.node().connections().into_iter();
    let connections: Vec<_> =
        entries.filter(|entry| name.starts_with(&*entry.name)).filter_map(Open::new).collect();
    let channel = Channel::all(&connections, call).find(|channel| channel.name() == name);
    let channel = channel.ok_or_else(Failure::not_found)?;
    require_sight(call, &channel.open.entry)?;
    let mut description = Shown(name.into(), channel, &Rates::wanted_by(call)?).describe();
    description["consumer_details"] = channel.consumers().map(|one| one.describe()).collect();
    call.show(description)
}

/// Whoever may enter a virtual host sees all its consumers.
fn connections_to(call: &Call, is_wanted: impl Fn(&str) -> bool) -> Vec<Open> {
    let entries = call.node().connections().into_iter();
    entries.filter(|entry| is_wanted(&entry.vhost)).filter_map(Open::new).collect()
}

pub(super) fn consumers(call: &Call) -> Result {
    call.vhosts()?;
    let connections =
        connections_to(call, |vhost| call.selects("vhost", vhost) && call.caller.may_enter(vhost));
    call.list(Channel::all(&connections, call).flat_map(Channel::consumers))
}

pub(in crate::api) fn consumers_of(call: &Call, queue: &LiveQueue) -> Vec<Value> {
    let connections = connections_to(call, |vhost| vhost == queue.vhost().name());
    let consumers = Channel::all(&connections, call).flat_map(Channel::consumers);
    consumers.filter(|one| one.1.queue == *queue.name()).map(|one| one.describe()).collect()
}
