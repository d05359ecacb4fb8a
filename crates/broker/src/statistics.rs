//! Counters. Each has one owner, who counts without atomics; they are summed on demand.

use std::ops::AddAssign;

use crate::Node;

macro_rules! counters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)+ } $($list:ident: $len:expr,)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u64,)+
            $(pub $list: [u64; $len],)?
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)+
                $(self.$list.iter_mut().zip(other.$list).for_each(|(sum, n)| *sum += n);)?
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

/// The share of connections and queues that are gone. Add the live ones' for the node's totals.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub traffic: Traffic,
    pub activity: Activity,
    /// By `DeathReason`, as in [`QueueReport`](crate::QueueReport).
    pub dead_lettered: [u64; 4],
    pub dropped: [u64; 4],
    /// This one is complete.
    pub churn: Churn,
}

impl Node {
    pub fn totals(&self) -> Totals {
        *self.totals.lock()
    }
}
