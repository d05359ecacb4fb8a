//! Connections and their channels.

use leveret_broker::{ChannelReport, ConnectionReport, Sighting, Stall};

use super::{Family, Table};
use crate::scope::Scope;
use crate::text::{Labels, Page};

#[rustfmt::skip]
const CONNECTIONS: &[Family<ConnectionReport>] = &[
    ("connection_coarse_metrics", &[
        ("rabbitmq_connection_incoming_bytes_total", "Bytes received", |c| c.received_bytes),
        ("rabbitmq_connection_outgoing_bytes_total", "Bytes sent", |c| c.sent_bytes),
    ]),
    ("connection_metrics", &[
        ("rabbitmq_connection_channels", "Open channels", |c| c.channels.len() as u64),
        ("leveret_connection_blocked", "1 for a publisher that an alarm has blocked",
            |c| matches!(c.stall, Some(Stall::Alarm(_))).into()),
    ]),
];

#[rustfmt::skip]
const CHANNELS: &[Family<ChannelReport>] = &[
    ("channel_metrics", &[
        ("rabbitmq_channel_consumers", "Consumers", |c| c.consumers.len() as u64),
        ("rabbitmq_channel_messages_unacked", "Messages delivered and not yet acknowledged",
            |c| c.unacknowledged),
        ("rabbitmq_channel_messages_unconfirmed", "Messages published and not yet confirmed",
            |c| c.unconfirmed),
        ("rabbitmq_channel_messages_uncommitted", "Messages published in the open transaction",
            |c| c.uncommitted),
        ("rabbitmq_consumer_prefetch", "The prefetch of each new consumer", |c| c.prefetch.into()),
        ("rabbitmq_channel_prefetch", "The prefetch that a channel's consumers share",
            |c| c.global_prefetch.into()),
    ]),
    ("channel_exchange_metrics", &[
        ("rabbitmq_channel_messages_published_total", "Messages published", |c| c.published),
    ]),
    ("channel_queue_metrics", &[
        ("rabbitmq_channel_messages_acked_total", "Messages acknowledged", |c| c.acknowledged),
    ]),
];

pub(crate) struct Rows {
    connections: Table<ConnectionReport>,
    channels: Table<ChannelReport>,
}

impl Default for Rows {
    fn default() -> Self {
        Self { connections: Table::new(CONNECTIONS), channels: Table::new(CHANNELS) }
    }
}

impl Rows {
    pub(crate) fn note(&mut self, scope: &Scope, sighting: &Sighting) {
        let Sighting::Connection(entry, report) = sighting else { return };
        if !scope.has_vhost(&entry.vhost) {
            return;
        }
        self.connections.add(scope, report, || Labels::new(&[("connection", &entry.name)]));
        for channel in &report.channels {
            let name = || format!("{} ({})", entry.name, channel.number);
            self.channels.add(scope, channel, || Labels::new(&[("channel", &name())]));
        }
    }

    pub(crate) fn write(mut self, page: &mut Page) {
        self.connections.write(page);
        self.channels.write(page);
    }
}
