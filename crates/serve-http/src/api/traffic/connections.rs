//! Lists and closes connections.

use leveret_broker::{ConnectionEntry, ConnectionReport, Notice, Stall};
use leveret_core::access::Tag;
use leveret_definitions::table;
use serde_json::{Value, json};
use tracing::info;

use crate::call::{Call, Failure, Result, done};
use crate::history::{Rates, Reading};
use crate::listing::Item;

pub(super) struct Open {
    pub(super) entry: ConnectionEntry,
    pub(super) report: ConnectionReport,
}

impl Open {
    pub(super) fn new(entry: ConnectionEntry) -> Option<Self> {
        Some(Self { report: entry.report()?, entry })
    }

    pub(super) fn state(&self) -> &'static str {
        match self.report.stall {
            None => "running",
            Some(Stall::Flow) => "flow",
            Some(Stall::Alarm(_)) => "blocked",
        }
    }
}

/// Those that the path names and the caller may see.
pub(super) fn selected(call: &Call) -> Result<Vec<Open>> {
    call.vhosts()?;
    if call.optional("user").is_some_and(|user| !call.caller.may_see(user)) {
        return Err(not_theirs());
    }
    let mut entries = call.node().connections();
    entries.retain(|entry| {
        call.selects("vhost", &entry.vhost)
            && call.selects("user", &entry.user)
            && call.selects("connection", &entry.name)
    });
    if call.optional("connection").is_some() {
        require_sight(call, entries.first().ok_or_else(Failure::not_found)?)?;
    }
    Ok(entries.into_iter().filter(|e| call.caller.may_see(&e.user)).filter_map(Open::new).collect())
}

pub(super) fn require_sight(call: &Call, entry: &ConnectionEntry) -> Result<()> {
    call.caller.may_see(&entry.user).then_some(()).ok_or_else(not_theirs)
}

fn not_theirs() -> Failure {
    Failure::refused("User not authorised to access object")
}

struct Shown<'a>(&'a Open, &'a Call, &'a Rates<'a>);

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        (&self.0.entry.vhost, &self.0.entry.name)
    }

    fn describe(&self) -> Value {
        let Self(open @ Open { entry, report }, call, rates) = self;
        let (tls_version, cipher) = report.tls.clone().unzip();
        let mut connection = json!({
            "name": entry.name,
            "node": call.node_name(),
            "type": "network",
            "user": entry.user,
            "vhost": entry.vhost,
            "state": open.state(),
            "protocol": report.protocol,
            "connected_at": entry.connected_at.0,
            "host": report.local.ip(),
            "port": report.local.port(),
            "peer_host": report.peer.ip(),
            "peer_port": report.peer.port(),
            "ssl": report.tls.is_some(),
            "ssl_protocol": tls_version,
            "ssl_cipher": cipher,
            "auth_mechanism": report.mechanism,
            "timeout": report.heartbeat_secs,
            "frame_max": report.frame_max,
            "channel_max": report.channel_max,
            "channels": report.channels.len(),
            "client_properties": table::to_json(report.client_properties.view()),
        });
        if let Some(name) = connection["client_properties"].get("connection_name") {
            connection["user_provided_name"] = name.clone();
        }
        rates.add(&mut connection, &Reading::connection(entry, report));
        connection
    }
}

pub(super) fn list(call: &Call) -> Result {
    let rates = Rates::wanted_by(call)?;
    call.list(selected(call)?.iter().map(|open| Shown(open, call, &rates)))
}

pub(super) fn show(call: &Call) -> Result {
    let open = selected(call)?.pop().ok_or_else(Failure::not_found)?;
    call.show(Shown(&open, call, &Rates::wanted_by(call)?).describe())
}

pub(super) fn close(call: &Call) -> Result {
    let Open { entry, .. } = selected(call)?.pop().ok_or_else(Failure::not_found)?;
    require_power_over(call, &entry.user)?;
    send_away(call, &entry);
    done()
}

pub(super) fn close_all_of_user(call: &Call) -> Result {
    require_power_over(call, call.param("user"))?;
    selected(call)?.iter().for_each(|open| send_away(call, &open.entry));
    done()
}

fn require_power_over(call: &Call, user: &str) -> Result<()> {
    let may = call.caller.has(Tag::Administrator) || call.caller.is(user);
    may.then_some(()).ok_or_else(not_theirs)
}

fn send_away(call: &Call, entry: &ConnectionEntry) {
    let reason = call.head.headers.get("x-reason").map(|r| String::from_utf8_lossy(r.as_bytes()));
    let reason = reason.unwrap_or("Closed via management plugin".into());
    info!(connection = &*entry.name, by = call.caller.login().name(), "closing a connection");
    entry.notify(Notice::Close(reason.into()));
}
