//! The node's message counters, which outlive connections and queues.

use leveret_broker::{Activity, SIZE_BUCKETS};
use leveret_core::rules::DeathReason;

use super::{Family, write_one};
use crate::Overview;
use crate::text::{Labels, Page};

const PROTOCOL: (&str, &str) = ("protocol", "amqp091");
const QUEUE_TYPE: (&str, &str) = ("queue_type", "rabbit_classic_queue");

#[rustfmt::skip]
const BY_PROTOCOL: &[Family<Overview>] = &[("global", &[
    ("rabbitmq_global_publishers", "Open channels that have published", |o| o.publishers),
    ("rabbitmq_global_consumers", "Consumers", |o| o.consumers),
    ("rabbitmq_global_messages_received_total", "Messages published",
        |o| o.totals.traffic.received),
    ("rabbitmq_global_messages_received_confirm_total", "Messages published in confirm mode",
        |o| o.totals.traffic.received_confirm),
    ("rabbitmq_global_messages_confirmed_total", "Messages confirmed",
        |o| o.totals.traffic.confirmed),
    ("rabbitmq_global_messages_routed_total", "Messages routed, once for each queue",
        |o| o.totals.traffic.routed),
    ("rabbitmq_global_messages_unroutable_dropped_total", "Messages that had nowhere to go",
        |o| o.totals.traffic.unroutable_dropped),
    ("rabbitmq_global_messages_unroutable_returned_total", "Mandatory messages sent back",
        |o| o.totals.traffic.unroutable_returned),
])];

#[rustfmt::skip]
const BY_QUEUE_TYPE: &[Family<Activity>] = &[("global", &[
    ("rabbitmq_global_messages_delivered_total", "Deliveries of any kind", Activity::delivered),
    ("rabbitmq_global_messages_delivered_consume_auto_ack_total",
        "Deliveries to consumers that do not acknowledge", |a| a.delivered_auto_ack),
    ("rabbitmq_global_messages_delivered_consume_manual_ack_total",
        "Deliveries to consumers that acknowledge", |a| a.delivered_manual_ack),
    ("rabbitmq_global_messages_delivered_get_auto_ack_total",
        "Messages fetched with no acknowledgement to follow", |a| a.got_auto_ack),
    ("rabbitmq_global_messages_delivered_get_manual_ack_total",
        "Messages fetched with an acknowledgement to follow", |a| a.got_manual_ack),
    ("rabbitmq_global_messages_get_empty_total", "Fetches that found nothing", |a| a.got_empty),
    ("rabbitmq_global_messages_redelivered_total", "Repeated deliveries", |a| a.redelivered),
    ("rabbitmq_global_messages_acknowledged_total", "Messages acknowledged", |a| a.acknowledged),
])];

pub(crate) fn write(page: &mut Page, overview: &Overview) {
    if page.scope.is_detailed() {
        return;
    }
    let (totals, protocol) = (&overview.totals, Labels::new(&[PROTOCOL]));
    write_one(page, BY_PROTOCOL, &protocol, overview);
    write_one(page, BY_QUEUE_TYPE, &Labels::new(&[PROTOCOL, QUEUE_TYPE]), &totals.activity);
    page.histogram(
        ("rabbitmq_message_size_bytes", "The sizes of published bodies"),
        &protocol,
        &SIZE_BUCKETS.map(|bytes| bytes as f64),
        &totals.traffic.sizes,
        totals.traffic.received_bytes.into(),
    );
    for reason in DeathReason::ALL {
        write_deaths(page, overview, reason, reason.name());
    }
}

/// The strategies are those that RabbitMQ gives a classic queue with and without dead-lettering.
fn write_deaths(
    page: &mut Page,
    Overview { totals, .. }: &Overview,
    reason: DeathReason,
    name: &str,
) {
    let strategy = |strategy| Labels::new(&[QUEUE_TYPE, ("dead_letter_strategy", strategy)]);
    let name = format!("rabbitmq_global_messages_dead_lettered_{name}_total");
    page.metric(&name, "Messages that died for this reason")
        .sample(&strategy("at_most_once"), totals.dead_lettered[reason as usize])
        .sample(&strategy("disabled"), totals.dropped[reason as usize]);
}
