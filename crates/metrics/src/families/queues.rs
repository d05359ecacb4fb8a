//! Queues, and the delayed exchanges that hold messages as they do.

use leveret_broker::{Activity, LiveQueue, Node, QueueReport, Sighting};
use leveret_core::rules::DeathReason;
use leveret_core::units::Millis;

use super::{Family, Table, write_rows};
use crate::Overview;
use crate::scope::Scope;
use crate::text::{Labels, Page, Value};

/// The family of the metrics that RabbitMQ lacks.
const OWN: &str = "leveret_queue_metrics";

#[rustfmt::skip]
const QUEUES: &[Family<QueueReport>] = &[
    ("queue_coarse_metrics", &[
        ("rabbitmq_queue_messages_ready", "Messages awaiting a consumer", |q| q.status.ready.count),
        ("rabbitmq_queue_messages_unacked", "Messages delivered and not yet acknowledged",
            |q| q.status.unacknowledged.count),
        ("rabbitmq_queue_messages", "Ready and unacknowledged messages",
            |q| q.status.ready.count + q.status.unacknowledged.count),
    ]),
    ("queue_consumer_count", &[
        ("rabbitmq_queue_consumers", "Consumers", |q| q.status.consumers as u64),
    ]),
    ("queue_metrics", &[
        ("rabbitmq_queue_consumers", "Consumers", |q| q.status.consumers as u64),
        ("rabbitmq_queue_process_memory_bytes", "Memory in use", |q| q.memory_bytes),
        ("rabbitmq_queue_messages_bytes", "The bodies of ready and unacknowledged messages",
            |q| q.status.ready.bytes + q.status.unacknowledged.bytes),
        ("rabbitmq_queue_messages_ready_bytes", "The bodies of ready messages",
            |q| q.status.ready.bytes),
        ("rabbitmq_queue_messages_unacked_bytes", "The bodies of unacknowledged messages",
            |q| q.status.unacknowledged.bytes),
    ]),
    (OWN, &[
        ("leveret_queue_messages_delayed", "Messages that are delayed or await a retry",
            |q| q.status.held.count),
        ("leveret_queue_damaged", "1 for a queue whose messages cannot be read back",
            |q| q.fault.is_some().into()),
    ]),
];

#[rustfmt::skip]
const ACTIVITY: &[Family<Activity>] = &[
    ("channel_queue_exchange_metrics", &[
        ("rabbitmq_queue_messages_published_total", "Messages taken in", |a| a.published),
    ]),
    ("queue_delivery_metrics", &[
        ("rabbitmq_queue_messages_delivered_ack_total", "Deliveries to consumers that acknowledge",
            |a| a.delivered_manual_ack),
        ("rabbitmq_queue_messages_delivered_total",
            "Deliveries to consumers that do not acknowledge", |a| a.delivered_auto_ack),
        ("rabbitmq_queue_get_ack_total", "Messages fetched with an acknowledgement to follow",
            |a| a.got_manual_ack),
        ("rabbitmq_queue_get_total", "Messages fetched with no acknowledgement to follow",
            |a| a.got_auto_ack),
        ("rabbitmq_queue_get_empty_total", "Fetches that found nothing", |a| a.got_empty),
        ("rabbitmq_queue_messages_redelivered_total", "Repeated deliveries",
            |a| a.redelivered),
        ("rabbitmq_queue_messages_acked_total", "Messages acknowledged",
            |a| a.acknowledged),
    ]),
    (OWN, &[
        ("leveret_queue_messages_duplicate_total", "Messages left out because their id was known",
            |a| a.duplicates),
    ]),
];

const DELAY_LINES: &[Family<QueueReport>] = &[(
    OWN,
    &[("leveret_exchange_messages_delayed", "Messages held by delayed exchanges", |line| {
        line.status.held.count
    })],
)];

pub(crate) struct Rows {
    now: Millis,
    queues: Table<QueueReport>,
    delay_lines: Table<QueueReport>,
}

impl Rows {
    pub(crate) fn new(node: &Node) -> Self {
        Self { now: node.now(), queues: Table::new(QUEUES), delay_lines: Table::new(DELAY_LINES) }
    }

    pub(crate) fn note(&mut self, scope: &Scope, sighting: &Sighting) {
        let (table, kind, queue, report): (_, _, &LiveQueue, _) = match sighting {
            Sighting::Queue(queue, report) => (&mut self.queues, "queue", queue, report),
            Sighting::DelayLine(line, report) => (&mut self.delay_lines, "exchange", line, report),
            Sighting::Connection(..) => return,
        };
        let vhost = queue.vhost().name();
        if scope.has_vhost(vhost) {
            table.add(scope, report, || Labels::new(&[("vhost", vhost), (kind, queue.name())]));
        }
    }

    pub(crate) fn write(mut self, page: &mut Page, overview: &Overview) {
        self.queues.write(page);
        self.delay_lines.write(page);
        let totals = &overview.totals;
        let whole_node = page.scope.is_aggregated().then_some(History {
            labels: Labels::NONE,
            oldest_ready: overview.oldest_ready,
            activity: &totals.activity,
            dead_lettered: totals.dead_lettered,
            dropped: totals.dropped,
        });
        let each_queue = self.queues.rows.iter().map(|(labels, report)| History {
            labels,
            oldest_ready: report.oldest_ready,
            activity: &report.activity,
            dead_lettered: report.dead_lettered,
            dropped: report.dropped,
        });
        write_history(page, self.now, &each_queue.chain(whole_node).collect::<Vec<_>>());
    }
}

/// What a queue and the whole node both have, but is no sum over the live queues.
struct History<'a> {
    labels: &'a Labels,
    oldest_ready: Option<Millis>,
    activity: &'a Activity,
    dead_lettered: [u64; 4],
    dropped: [u64; 4],
}

fn write_history(page: &mut Page, now: Millis, rows: &[History]) {
    let help = "How long the oldest ready message has been stored; 0 without one";
    if let Some(page) = page.metric_of(OWN, "leveret_queue_oldest_message_age_seconds", help) {
        for row in rows {
            let age = row.oldest_ready.map_or(0, |stored| now.0.saturating_sub(stored.0));
            page.sample(row.labels, Value::millis(age));
        }
    }
    write_rows(page, ACTIVITY, rows.iter().map(|row| (row.labels, row.activity)));
    let mut by_reason = |name, help, read: fn(&History) -> [u64; 4]| {
        let Some(page) = page.metric_of(OWN, name, help) else { return };
        for row in rows {
            for reason in DeathReason::ALL {
                page.sample(
                    &row.labels.clone().with("reason", reason.name()),
                    read(row)[reason as usize],
                );
            }
        }
    };
    by_reason(
        "leveret_queue_messages_dead_lettered_total",
        "Messages that died and reached another queue",
        |row| row.dead_lettered,
    );
    by_reason(
        "leveret_queue_messages_dropped_total",
        "Messages that died, or were refused, and reached no other queue",
        |row| row.dropped,
    );
}
