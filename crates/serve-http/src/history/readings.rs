//! The numbers that have rates, under RabbitMQ's names.

use std::sync::Arc;

use leveret_broker::{
    Activity, ChannelReport, Churn, ConnectionEntry, ConnectionReport, LiveQueue, Node,
    QueueReport, Vhost,
};
use leveret_metrics::{Overview, Process};

use super::Subject;

/// Which query parameters ask for a number's history.
#[derive(Clone, Copy)]
pub(super) enum Group {
    Lengths,
    Messages,
    Data,
    Node,
}

impl Group {
    pub(super) const NAMES: [&str; 4] = ["lengths", "msg_rates", "data_rates", "node_stats"];
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    /// Empty for the object itself.
    pub(super) section: &'static str,
    pub(super) name: &'static str,
    pub(super) group: Group,
}

/// One object's numbers at one moment.
pub(crate) struct Reading {
    pub(super) subject: Subject,
    pub(super) fields: Vec<Field>,
    pub(super) values: Vec<u64>,
}

const STATS: &str = "message_stats";
/// As many as a queue has.
const USUAL_FIELDS: usize = 12;

pub(crate) fn lengths(ready: u64, unacknowledged: u64) -> [(&'static str, u64); 3] {
    [
        ("messages", ready + unacknowledged),
        ("messages_ready", ready),
        ("messages_unacknowledged", unacknowledged),
    ]
}

impl Reading {
    pub(crate) fn overview(overview: &Overview) -> Self {
        let Overview { ready, unacknowledged, totals, .. } = overview;
        let traffic = [
            ("confirm", totals.traffic.confirmed),
            ("drop_unroutable", totals.traffic.unroutable_dropped),
            ("return_unroutable", totals.traffic.unroutable_returned),
        ];
        // It begins with a virtual host's fields, in their order, which `within` relies on.
        Self::of(Subject::Overview)
            .lengths("queue_totals", ready.count, unacknowledged.count)
            .with(STATS, Group::Messages, [("publish", totals.traffic.received)])
            .deliveries(&totals.activity)
            .with(STATS, Group::Messages, traffic)
            .churn("churn_rates", &totals.churn)
    }

    pub(crate) fn node(node: &Node, process: &Process) -> Self {
        let resources = [
            ("mem_used", process.resident_bytes),
            ("fd_used", process.open_files),
            ("sockets_used", node.connection_count() as u64),
            ("disk_free", node.resources().disk_free),
        ];
        Self::of(Subject::Node).with("", Group::Node, resources).churn("", &node.totals().churn)
    }

    /// The sum of its queues, each of which `visit` is shown.
    pub(crate) fn vhost(vhost: &Vhost, mut visit: impl FnMut(&LiveQueue, &QueueReport)) -> Self {
        let (mut ready, mut unacknowledged, mut activity) = (0, 0, Activity::default());
        for queue in vhost.queues() {
            let report = queue.report();
            ready += report.status.ready.count;
            unacknowledged += report.status.unacknowledged.count;
            activity += report.activity;
            visit(&queue, &report);
        }
        Self::of(Subject::Vhost(vhost.name().into())).queues(ready, unacknowledged, &activity)
    }

    pub(crate) fn queue(
        queue: &LiveQueue,
        QueueReport { status, activity, .. }: &QueueReport,
    ) -> Self {
        Self::of(Subject::Queue { vhost: queue.vhost().name().into(), name: queue.name().clone() })
            .queues(status.ready.count, status.unacknowledged.count, activity)
    }

    pub(crate) fn connection(entry: &ConnectionEntry, report: &ConnectionReport) -> Self {
        let bytes = [("recv_oct", report.received_bytes), ("send_oct", report.sent_bytes)];
        Self::of(Subject::Connection(entry.name.clone())).with("", Group::Data, bytes)
    }

    pub(crate) fn channel(entry: &ConnectionEntry, channel: &ChannelReport) -> Self {
        let counts = [
            ("publish", channel.published),
            ("deliver_get", channel.delivered),
            ("ack", channel.acknowledged),
        ];
        Self::of(Subject::Channel(entry.name.clone(), channel.number)).with(
            STATS,
            Group::Messages,
            counts,
        )
    }

    /// Makes it the reading of some virtual hosts alone, whose history is the sum of theirs.
    pub(crate) fn within(self, vhosts: &[Arc<Vhost>]) -> Self {
        let names = vhosts.iter().map(|vhost| vhost.name().into()).collect();
        Self { subject: Subject::Vhosts(names), ..self }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Field, u64)> {
        self.fields.iter().copied().zip(self.values.iter().copied())
    }

    fn of(subject: Subject) -> Self {
        let (fields, values) = (Vec::with_capacity(USUAL_FIELDS), Vec::with_capacity(USUAL_FIELDS));
        Self { subject, fields, values }
    }

    fn with<const N: usize>(
        mut self,
        section: &'static str,
        group: Group,
        numbers: [(&'static str, u64); N],
    ) -> Self {
        self.fields.extend(numbers.map(|(name, _)| Field { section, name, group }));
        self.values.extend(numbers.map(|(_, value)| value));
        self
    }

    fn queues(self, ready: u64, unacknowledged: u64, activity: &Activity) -> Self {
        self.lengths("", ready, unacknowledged)
            .with(STATS, Group::Messages, [("publish", activity.published)])
            .deliveries(activity)
    }

    fn lengths(self, section: &'static str, ready: u64, unacknowledged: u64) -> Self {
        self.with(section, Group::Lengths, lengths(ready, unacknowledged))
    }

    fn deliveries(self, activity: &Activity) -> Self {
        let ways = [
            ("deliver", activity.delivered_manual_ack),
            ("deliver_no_ack", activity.delivered_auto_ack),
            ("get", activity.got_manual_ack),
            ("get_no_ack", activity.got_auto_ack),
        ];
        let others = [
            ("deliver_get", ways.iter().map(|(_, count)| count).sum()),
            ("get_empty", activity.got_empty),
            ("redeliver", activity.redelivered),
            ("ack", activity.acknowledged),
        ];
        self.with(STATS, Group::Messages, ways).with(STATS, Group::Messages, others)
    }

    fn churn(self, section: &'static str, churn: &Churn) -> Self {
        let counts = [
            ("connection_created", churn.connections_opened),
            ("connection_closed", churn.connections_closed),
            ("channel_created", churn.channels_opened),
            ("channel_closed", churn.channels_closed),
            ("queue_declared", churn.queues_declared),
            ("queue_created", churn.queues_created),
            ("queue_deleted", churn.queues_deleted),
        ];
        self.with(section, Group::Node, counts)
    }
}
