//! The node itself: who it is, what it uses, and how many objects it has.

use leveret_broker::{Churn, Node, RABBITMQ_VERSION, Resources, SyncLatency};

use super::{Family, write_one};
use crate::text::{Labels, Page, Value};
use crate::{Overview, Process};

struct Usage {
    process: Process,
    resources: Resources,
    memory_limit: u64,
    disk_free_limit: u64,
}

#[rustfmt::skip]
const USAGE: &[Family<Usage>] = &[
    ("node_coarse_metrics", &[
        ("rabbitmq_process_open_fds", "Open files and sockets", |u| u.process.open_files),
        ("rabbitmq_process_resident_memory_bytes", "Memory in use", |u| u.process.resident_bytes),
        ("rabbitmq_disk_space_available_bytes", "Free disk space", |u| u.resources.disk_free),
    ]),
    ("node_metrics", &[
        ("rabbitmq_process_max_fds", "The limit on open files", |u| u.process.max_files),
        ("rabbitmq_resident_memory_limit_bytes", "Publishers are blocked above this",
            |u| u.memory_limit),
        ("rabbitmq_disk_space_available_limit_bytes", "Publishers are blocked below this",
            |u| u.disk_free_limit),
    ]),
    ("alarms", &[
        ("rabbitmq_alarms_memory_used_watermark", "1 while low on memory",
            |u| u.resources.memory_alarm.into()),
        ("rabbitmq_alarms_free_disk_space_watermark", "1 while low on disk",
            |u| u.resources.disk_alarm.into()),
        ("rabbitmq_alarms_file_descriptor_limit", "1 while no more files can be opened",
            |u| (1..=u.process.open_files).contains(&u.process.max_files).into()),
    ]),
];

#[rustfmt::skip]
const CHURN: &[Family<Churn>] = &[("connection_churn_metrics", &[
    ("rabbitmq_connections_opened_total", "Connections opened", |c| c.connections_opened),
    ("rabbitmq_connections_closed_total", "Connections closed or lost", |c| c.connections_closed),
    ("rabbitmq_channels_opened_total", "Channels opened", |c| c.channels_opened),
    ("rabbitmq_channels_closed_total", "Channels closed", |c| c.channels_closed),
    ("rabbitmq_queues_declared_total", "Queue declarations", |c| c.queues_declared),
    ("rabbitmq_queues_created_total", "Queues created", |c| c.queues_created),
    ("rabbitmq_queues_deleted_total", "Queues deleted", |c| c.queues_deleted),
]), ("auth_attempt_metrics", &[
    ("rabbitmq_auth_attempts_total", "Logins", |c| c.logins_accepted + c.logins_refused),
    ("rabbitmq_auth_attempts_succeeded_total", "Logins accepted", |c| c.logins_accepted),
    ("rabbitmq_auth_attempts_failed_total", "Logins refused", |c| c.logins_refused),
])];

#[rustfmt::skip]
const OBJECTS: &[Family<Overview>] = &[("object_totals", &[
    ("rabbitmq_connections", "Open connections", |o| o.connections),
    ("rabbitmq_channels", "Open channels", |o| o.channels),
    ("rabbitmq_consumers", "Consumers", |o| o.consumers),
    ("rabbitmq_queues", "Queues", |o| o.queues),
])];

pub(crate) fn write(page: &mut Page, node: &Node, process: Process, overview: &Overview) {
    write_identity(page, node);
    let settings = node.settings();
    let usage = Usage {
        process,
        resources: node.resources(),
        memory_limit: settings.memory_limit,
        disk_free_limit: settings.disk_free_limit,
    };
    write_one(page, USAGE, Labels::NONE, &usage);
    write_one(page, CHURN, Labels::NONE, &overview.totals.churn);
    write_one(page, OBJECTS, Labels::NONE, overview);
    let (name, help) = ("rabbitmq_erlang_uptime_seconds", "Time since the node started");
    if let Some(page) = page.metric_of("node_metrics", name, help) {
        page.sample(Labels::NONE, Value::millis(node.now().0.saturating_sub(node.started_at().0)));
    }
    if !page.scope.is_detailed() {
        let SyncLatency { counts, total_micros } = node.sync_latency();
        page.histogram(
            ("leveret_journal_sync_seconds", "How long the journal takes to write and sync"),
            Labels::NONE,
            &SyncLatency::BUCKETS_MICROS.map(|micros| micros as f64 / 1e6),
            &counts,
            Value::Micros(total_micros),
        );
    }
}

/// Dashboards join every other series to these two.
fn write_identity(page: &mut Page, node: &Node) {
    let identity = Labels::new(&[
        ("rabbitmq_node", &node.settings().node_name),
        ("rabbitmq_cluster", &node.cluster_name()),
        ("rabbitmq_cluster_permanent_id", &node.cluster_id().unwrap_or_default()),
        ("rabbitmq_endpoint", page.scope.name()),
    ]);
    page.metric("rabbitmq_identity_info", "The node and its cluster").sample(&identity, 1);
    let build = Labels::new(&[
        ("rabbitmq_version", RABBITMQ_VERSION),
        ("erlang_version", "none"),
        ("leveret_version", env!("CARGO_PKG_VERSION")),
    ]);
    page.metric(
        "rabbitmq_build_info",
        "Leveret's release, and the one of RabbitMQ that it matches",
    )
    .sample(&build, 1);
}
