//! Health checks: 200 and `ok`, or 503 with the reason.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use leveret_broker::Alarm;
use serde_json::{Value, json};

use super::overview::check_node;
use crate::Service;
use crate::call::{Call, Failure, Result, json, merge};

fn verdict(objection: Option<&str>, mut details: Value) -> Result {
    let (status, outcome) = match objection {
        None => (StatusCode::OK, json!({"status": "ok"})),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, json!({"status": "failed", "reason": why})),
    };
    merge(&mut details, outcome);
    Ok((status, json(&details)).into_response())
}

fn stopping(call: &Call) -> Option<&'static str> {
    call.node().is_stopping().then_some("the node is stopping")
}

fn full(call: &Call) -> Option<&'static str> {
    let (most, count) = (call.node().settings().connection_max, call.node().connection_count());
    most.filter(|&most| count as u64 >= most).map(|_| "node connection limit is reached")
}

fn raised(call: &Call) -> impl Iterator<Item = (Alarm, &'static str)> {
    let resources = call.node().resources();
    let memory = resources.memory_alarm.then_some((Alarm::Memory, "memory"));
    memory.into_iter().chain(resources.disk_alarm.then_some((Alarm::Disk, "disk")))
}

/// A node answers only once all its data is recovered, and a single node has no quorum to lose.
pub(super) fn in_service(call: &Call) -> Result {
    check_node(call)?;
    verdict(stopping(call), json!({}))
}

/// Whether the user could publish in the virtual host now.
pub(super) fn aliveness(call: &Call) -> Result {
    call.client()?;
    verdict(stopping(call).or(raised(call).next().map(|(alarm, _)| alarm.reason())), json!({}))
}

pub(super) fn alarms(call: &Call) -> Result {
    let describe = |(_, resource)| json!({"node": call.node_name(), "resource": resource});
    let alarms: Vec<_> = raised(call).map(describe).collect();
    match alarms.is_empty() {
        true => verdict(None, json!({})),
        false => verdict(Some("resource alarm(s) in effect"), json!({"alarms": alarms})),
    }
}

pub(super) fn connection_limit(call: &Call) -> Result {
    verdict(full(call), json!({}))
}

pub(super) fn ready(call: &Call) -> Result {
    let listens = call.server.options.listeners.iter().any(|door| door.service == Service::Amqp);
    let deaf = (!listens).then_some("no active listeners for messaging protocols");
    verdict(stopping(call).or(full(call)).or(deaf), json!({}))
}

pub(super) fn port(call: &Call) -> Result {
    let port: u16 = call.param("port").parse().map_err(|_| Failure::bad_request("Invalid port"))?;
    let ports: Vec<_> = call.server.options.listeners.iter().map(|l| l.address.port()).collect();
    match ports.contains(&port) {
        true => verdict(None, json!({"port": port})),
        false => verdict(Some("No active listener"), json!({"missing": port, "ports": ports})),
    }
}

pub(super) fn protocols(call: &Call) -> Result {
    let present: Vec<_> = call.server.options.listeners.iter().map(|l| l.protocol()).collect();
    let wanted = call.param("protocols").to_lowercase();
    let wanted: Vec<_> = wanted.split(',').map(|name| usual_name(name.trim())).collect();
    let missing: Vec<_> = wanted.iter().filter(|name| !present.contains(name)).collect();
    match missing.is_empty() {
        true => verdict(None, json!({"protocols": wanted})),
        false => {
            verdict(Some("No active listener"), json!({"missing": missing, "protocols": present}))
        }
    }
}

fn usual_name(protocol: &str) -> &str {
    match protocol {
        "amqp091" | "amqp0.9.1" | "amqp0-9-1" | "amqp0_9_1" => "amqp",
        "amqps" | "amqp/tls" => "amqp/ssl",
        "management" | "http_api" | "ui" => "http",
        "prometheus" => "http/prometheus",
        other => other,
    }
}

pub(super) fn certificates(call: &Call) -> Result {
    let days = match call.param("unit") {
        "days" => 1,
        "weeks" => 7,
        "months" => 30,
        "years" => 365,
        _ => return Err(Failure::bad_request("the unit must be days, weeks, months or years")),
    };
    let count: u32 = call.param("n").parse().map_err(|_| Failure::bad_request("Invalid period"))?;
    let limit = call.node().now().0 / 1000 + u64::from(count) * days * 86_400;
    let expiring = call.server.options.listeners.iter().filter_map(|door| {
        let expiry = door.tls.as_ref()?.expires_at()?;
        let (protocol, port) = (door.protocol(), door.address.port());
        (expiry <= limit).then(|| {
            json!({"node": call.node_name(), "protocol": protocol, "port": port, "expires_at": expiry})
        })
    });
    let expired: Vec<_> = expiring.collect();
    match expired.is_empty() {
        true => verdict(None, json!({})),
        false => verdict(Some("Certificates expiring"), json!({"expired": expired})),
    }
}
