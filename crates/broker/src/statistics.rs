//! Counters. Each has one owner, who counts without atomics; they are summed on demand.

use std::ops::AddAssign;
use std::sync::Arc;

use crate::queue::Kind;
use crate::{ConnectionEntry, ConnectionReport, LiveQueue, Node, QueueReport};

macro_rules! counters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)+ } $($list:ident: $len:expr,)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u64,)+
            $(pub $list: [u64; $len],)?
        }

        impl $name {
            fn merge(&mut self, other: Self, by: fn(u64, u64) -> u64) {
                $(self.$field = by(self.$field, other.$field);)+
                $(merge(&mut self.$list, other.$list, by);)?
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                self.merge(other, u64::wrapping_add);
            }
        }
    };
}

/// The upper bounds of [`Traffic::sizes`], whose last count is of larger bodies.
pub const SIZE_BUCKETS: [u64; 8] =
    [100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 50_000_000, 100_000_000];

counters! {
    /// What publishers have sent.
    Traffic {
        received,
        received_bytes,
        /// Those whose publisher asked for a confirm.
        received_confirm,
        confirmed,
        /// A message counts once for each queue that it reaches.
        routed,
        unroutable_dropped,
        unroutable_returned,
    }
    sizes: SIZE_BUCKETS.len() + 1,
}

counters! {
    /// What has happened in a queue since the node started.
    Activity {
        published,
        delivered_auto_ack,
        delivered_manual_ack,
        got_auto_ack,
        got_manual_ack,
        got_empty,
        redelivered,
        acknowledged,
        duplicates,
    }
}

counters! {
    Churn {
        connections_opened,
        connections_closed,
        channels_opened,
        channels_closed,
        queues_declared,
        queues_created,
        queues_deleted,
        logins_accepted,
        logins_refused,
    }
}

impl Activity {
    /// To consumers and to `basic.get`.
    pub fn delivered(&self) -> u64 {
        self.delivered_auto_ack
            + self.delivered_manual_ack
            + self.got_auto_ack
            + self.got_manual_ack
    }
}

impl Traffic {
    #[inline]
    pub(crate) fn receive(&mut self, body_bytes: u64) {
        self.received += 1;
        self.received_bytes += body_bytes;
        self.sizes[SIZE_BUCKETS.iter().take_while(|&&bound| bound < body_bytes).count()] += 1;
    }
}

/// By `DeathReason`: the messages that reached another queue, and those that reached none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Deaths {
    pub(crate) dead_lettered: [u64; 4],
    pub(crate) dropped: [u64; 4],
}

impl AddAssign for Deaths {
    fn add_assign(&mut self, other: Self) {
        merge(&mut self.dead_lettered, other.dead_lettered, u64::wrapping_add);
        merge(&mut self.dropped, other.dropped, u64::wrapping_add);
    }
}

/// The node's counters since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub traffic: Traffic,
    pub activity: Activity,
    /// By `DeathReason`, as in [`QueueReport`].
    pub dead_lettered: [u64; 4],
    pub dropped: [u64; 4],
    pub churn: Churn,
}

impl Totals {
    pub(crate) fn add_queue(&mut self, report: &QueueReport) {
        self.activity += report.activity;
        merge(&mut self.dead_lettered, report.dead_lettered, u64::wrapping_add);
        merge(&mut self.dropped, report.dropped, u64::wrapping_add);
    }

    fn raise_to(&mut self, other: Self) {
        self.traffic.merge(other.traffic, u64::max);
        self.activity.merge(other.activity, u64::max);
        merge(&mut self.dead_lettered, other.dead_lettered, u64::max);
        merge(&mut self.dropped, other.dropped, u64::max);
        self.churn.merge(other.churn, u64::max);
    }
}

fn merge<const N: usize>(ours: &mut [u64; N], theirs: [u64; N], by: fn(u64, u64) -> u64) {
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = by(*ours, theirs));
}

/// What [`Node::census`] comes across.
pub enum Sighting {
    Connection(ConnectionEntry, ConnectionReport),
    Queue(Arc<LiveQueue>, QueueReport),
    /// Holds the messages of the delayed exchange that has the same name.
    DelayLine(Arc<LiveQueue>, QueueReport),
}

impl Node {
    /// Only the share of connections and queues that are gone, and all the churn.
    pub fn totals(&self) -> Totals {
        *self.totals.lock()
    }

    /// Shows `visit` each connection and queue once, and gives the node's whole totals.
    ///
    /// An object that ends meanwhile moves its counts to the share of those that are gone. That
    /// share is read first, so nothing counts twice. The object may be missed until the next
    /// census, so no counter is let fall below what has been reported before.
    pub fn census(&self, mut visit: impl FnMut(Sighting)) -> Totals {
        let mut totals = self.totals();
        for entry in self.connections() {
            if let Some(report) = entry.report() {
                totals.traffic += report.traffic;
                visit(Sighting::Connection(entry, report));
            }
        }
        for queue in self.all_queues() {
            let report = queue.report();
            totals.add_queue(&report);
            match queue.kind {
                Kind::Shared | Kind::Exclusive(_) => visit(Sighting::Queue(queue, report)),
                Kind::DelayLine => visit(Sighting::DelayLine(queue, report)),
                Kind::Replies => {}
            }
        }
        let mut reported = self.reported_totals.lock();
        reported.raise_to(totals);
        *reported
    }
}
