//! The running node, behind an API that knows no protocol.
//!
//! It starts no thread and reads no clock of its own: [`Node::open`] hands out [`Chore`]s for its
//! owner to drive. Locks are taken in this order: accounts, virtual hosts, one host's tables,
//! deduplication sets by queue id, queues by id, the journal.

mod access;
mod chore;
mod client;
mod connections;
mod node;
mod pressure;
mod publish;
mod queue;
mod settings;
mod statistics;
mod storage;
mod timers;
mod vhost;

pub use access::{Account, Attempt, Login, LoginError};
pub use chore::{Chore, Pause, Signal};
pub use client::{
    Client, Declared, Delivered, Got, QueueRequest, REPLY_TO, Subscription, random_name,
};
pub use connections::{
    ChannelReport, Connection, ConnectionEntry, ConnectionReport, ConsumerReport, Notice,
};
pub use leveret_store::{Position, StoreError};
pub use node::{Clock, Node};
pub use pressure::{Alarm, Resources, Stall};
pub use publish::{Commit, Committed, Draft, Publication, Routed};
pub use queue::{LiveQueue, QueueReport};
pub use settings::{Budget, Settings};
pub use statistics::{Activity, Churn, SIZE_BUCKETS, Sighting, Totals, Traffic};
pub use storage::{BackupError, Chores, SyncLatency};
pub use vhost::{DeleteConditions, Vhost, VhostLimits, VhostSettings};

/// The release of RabbitMQ that Leveret matches. Clients switch features on by it.
pub const RABBITMQ_VERSION: &str = "4.3.0";
