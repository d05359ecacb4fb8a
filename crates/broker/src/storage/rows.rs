//! The values of the checkpoint's rows.

use leveret_core::access::{Permission, TopicPermission, User};
use leveret_core::arguments::QueueDefinition;
use leveret_core::dedup::RunRow;
use leveret_core::lane::{LaneId, LaneRow, PageRow};
use leveret_core::policy::{Policy, PolicyKind};
use leveret_core::topology::{Binding, ExchangeDefinition};
use leveret_core::units::QueueId;
use leveret_store::Change;
use serde::{Deserialize, Serialize};

use super::keys::{self, Key};
use crate::VhostSettings;

/// Stored by position: new variants go at the end, and no field changes.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Row {
    ClusterId(String),
    /// Present only between a clean stop and the next start.
    CleanStop,
    NextQueueId(u64),
    Parameter {
        name: String,
        json: String,
    },
    User(User),
    Permission {
        user: String,
        vhost: String,
        permission: Permission,
    },
    TopicPermission {
        user: String,
        vhost: String,
        exchange: String,
        permission: TopicPermission,
    },
    Vhost {
        name: String,
        settings: VhostSettings,
    },
    Policy {
        vhost: String,
        kind: PolicyKind,
        policy: Policy,
    },
    Exchange {
        vhost: String,
        definition: ExchangeDefinition,
        delay_line: Option<QueueId>,
    },
    Binding {
        vhost: String,
        binding: Binding,
    },
    Queue {
        id: QueueId,
        vhost: String,
        definition: QueueDefinition,
    },
    Lane {
        queue: QueueId,
        lane: LaneId,
        row: LaneRow,
    },
    Page {
        queue: QueueId,
        lane: LaneId,
        row: PageRow,
    },
    HeldKey {
        queue: QueueId,
        key: u64,
    },
    SeenRun {
        queue: QueueId,
        number: u64,
        row: RunRow,
    },
    Rejection {
        queue: QueueId,
        lane: LaneId,
        offset: u64,
    },
}

impl Row {
    fn key(&self) -> Key {
        match self {
            Self::ClusterId(_) => keys::node("cluster"),
            Self::CleanStop => keys::node("stopped"),
            Self::NextQueueId(_) => keys::node("queue"),
            Self::Parameter { name, .. } => keys::parameter(name),
            Self::User(user) => keys::user(&user.name),
            Self::Permission { user, vhost, .. } => keys::permission(user, vhost),
            Self::TopicPermission { user, vhost, exchange, .. } => {
                keys::topic_permission(user, vhost, exchange)
            }
            Self::Vhost { name, .. } => keys::vhost(name),
            Self::Policy { vhost, kind, policy } => keys::policy(vhost, *kind, &policy.name),
            Self::Exchange { vhost, definition, .. } => keys::exchange(vhost, &definition.name),
            Self::Binding { vhost, binding } => keys::binding(vhost, binding),
            Self::Queue { id, .. } => keys::queue(*id),
            Self::Lane { queue, lane, .. } => keys::lane(*queue, *lane),
            Self::Page { queue, lane, row } => keys::page(*queue, *lane, row.extent.first),
            Self::HeldKey { queue, key } => keys::held_key(*queue, *key),
            Self::SeenRun { queue, number, .. } => keys::seen_run(*queue, *number),
            Self::Rejection { queue, lane, offset } => keys::rejection(*queue, *lane, *offset),
        }
    }

    pub(crate) fn put(&self) -> Change {
        let value = postcard::to_stdvec(self).expect("every part of a row knows its length");
        Change::Put(self.key().0, value)
    }

    pub(crate) fn delete(&self) -> Change {
        self.key().delete()
    }
}
