//! What the node is, and what it holds.

use leveret_broker::{RABBITMQ_VERSION, Sighting};
use leveret_core::access::Tag;
use leveret_core::topology::ExchangeKind;
use leveret_metrics::Overview;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Call, Failure, Result, done, merge, ok};
use crate::history::{NODE_RETENTION_MS, RETENTION_MS, Rates, Reading};
use crate::{Listening, Service};

/// Clients require the fields. No Erlang runs here.
const NO_ERLANG: &str = "none";

fn versions() -> Value {
    let exchange_type = |kind: ExchangeKind| json!({"name": kind.name(), "description": format!("{kind} exchange"), "enabled": true});
    json!({
        "product_name": "Leveret",
        "product_version": env!("CARGO_PKG_VERSION"),
        "rabbitmq_version": RABBITMQ_VERSION,
        "erlang_version": NO_ERLANG,
        "erlang_full_version": NO_ERLANG,
        "rates_mode": "basic",
        "exchange_types": ExchangeKind::ALL.map(exchange_type),
    })
}

pub(super) fn version(_: &Call) -> Result {
    ok(RABBITMQ_VERSION.into())
}

pub(super) fn overview(call: &Call) -> Result {
    let (node, rates, is_monitor) =
        (call.node(), Rates::wanted_by(call)?, call.caller.has(Tag::Monitoring));
    let totals = if is_monitor { Overview::gather(node) } else { own_share(call)? };
    let mut overview = json!({
        "management_version": RABBITMQ_VERSION,
        "cluster_name": node.cluster_name(),
        "node": call.node_name(),
        "default_queue_type": node.settings().default_queue_type,
        "disable_stats": false,
        "enable_queue_totals": false,
        "is_op_policy_updating_enabled": true,
        "statistics_db_event_queue": 0,
        "sample_retention_policies": {
            "global": [RETENTION_MS / 1000, NODE_RETENTION_MS / 1000],
            "basic": [RETENTION_MS / 1000],
            "detailed": [RETENTION_MS / 1000],
        },
        "object_totals": {
            "connections": totals.connections,
            "channels": totals.channels,
            "consumers": totals.consumers,
            "exchanges": totals.exchanges,
            "queues": totals.queues,
        },
        "queue_totals": {"messages_delayed": totals.held.count + totals.held_by_exchanges.count},
    });
    merge(&mut overview, versions());
    let mut reading = Reading::overview(&totals);
    if is_monitor {
        let listeners = call.server.options.listeners.iter().map(|door| listener(call, door));
        overview["listeners"] = listeners.collect();
        overview["contexts"] = contexts(call);
    } else {
        reading = reading.within(&call.vhosts()?);
    }
    rates.add(&mut overview, &reading);
    call.show(overview)
}

/// The caller's connections, and what is in the virtual hosts that it may enter.
fn own_share(call: &Call) -> Result<Overview> {
    let exchanges = call.vhosts()?.iter().map(|vhost| vhost.exchange_count() as u64).sum();
    let mut share = Overview { exchanges, ..Overview::default() };
    call.node().census(|sighting| match &sighting {
        Sighting::Connection(entry, _) if call.caller.may_see(&entry.user) => {
            share.count(&sighting)
        }
        Sighting::Queue(queue, report) | Sighting::DelayLine(queue, report)
            if call.caller.may_enter(queue.vhost().name()) =>
        {
            share.count(&sighting);
            if matches!(sighting, Sighting::Queue(..)) {
                share.totals.activity += report.activity;
                share.totals.traffic.received += report.activity.published;
            }
        }
        _ => {}
    });
    Ok(share)
}

fn listener(call: &Call, door: &Listening) -> Value {
    json!({
        "node": call.node_name(),
        "protocol": door.protocol(),
        "ip_address": door.address.ip(),
        "port": door.address.port(),
        "tls": door.tls.is_some(),
        "socket_opts": {},
    })
}

fn contexts(call: &Call) -> Value {
    let options = &call.server.options;
    let context = |door: &Listening| {
        let (description, prefix) = match door.service {
            Service::Amqp => return None,
            Service::Management => ("Leveret Management", options.path_prefix.as_str()),
            Service::Prometheus => ("Leveret Prometheus", ""),
        };
        Some(json!({
            "node": call.node_name(),
            "description": description,
            "path": if prefix.is_empty() { "/" } else { prefix },
            "ip": door.address.ip(),
            "port": door.address.port().to_string(),
            "ssl": door.tls.is_some(),
        }))
    };
    options.listeners.iter().filter_map(context).collect()
}

pub(super) fn check_node(call: &Call) -> Result<()> {
    call.selects("node", call.node_name()).then_some(()).ok_or_else(Failure::not_found)
}

fn describe_node(call: &Call) -> Result<Value> {
    check_node(call)?;
    let (node, process) = (call.node(), (call.server.options.measure_process)());
    let (settings, resources) = (node.settings(), node.resources());
    let mut description = json!({
        "name": settings.node_name,
        "type": "disc",
        "running": true,
        "being_drained": false,
        "os_pid": std::process::id().to_string(),
        "uptime": node.now().0.saturating_sub(node.started_at().0),
        "processors": std::thread::available_parallelism().map_or(1, usize::from),
        "mem_limit": settings.memory_limit,
        "mem_alarm": resources.memory_alarm,
        "mem_calculation_strategy": "rss",
        "disk_free_limit": settings.disk_free_limit,
        "disk_free_alarm": resources.disk_alarm,
        "fd_total": process.max_files,
        "sockets_total": process.max_files,
        "db_dir": call.server.options.data_dir.to_string_lossy(),
        "contexts": contexts(call),
        "partitions": [],
        "cluster_links": [],
        "applications": [],
        "enabled_plugins": [],
    });
    merge(&mut description, versions());
    Rates::wanted_by(call)?.add(&mut description, &Reading::node(node, &process));
    Ok(description)
}

pub(super) fn nodes(call: &Call) -> Result {
    call.list([describe_node(call)?])
}

pub(super) fn node(call: &Call) -> Result {
    call.show(describe_node(call)?)
}

/// RabbitMQ's categories are those of Erlang's runtime. This is its word for having none.
pub(super) fn memory(call: &Call) -> Result {
    check_node(call)?;
    ok(json!({"memory": "not_available"}))
}

pub(super) fn cluster_name(call: &Call) -> Result {
    ok(json!({"name": call.node().cluster_name()}))
}

pub(super) fn set_cluster_name(call: &Call) -> Result {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let Named { name } = call.read()?;
    call.node().set_parameter("cluster_name", json!(name).to_string());
    done()
}
