//! The keys of the checkpoint's rows. Whatever belongs to a user, a virtual host or a queue shares
//! a prefix, and goes with it in one change.

use leveret_core::lane::LaneId;
use leveret_core::policy::PolicyKind;
use leveret_core::topology::Binding;
use leveret_core::units::QueueId;
use leveret_store::Change;

const QUEUE: u8 = b'q';

pub(crate) struct Key(pub(super) Vec<u8>);

impl Key {
    fn with(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    /// With its length, so that no name is a prefix of another.
    fn with_name(self, name: &str) -> Self {
        self.with((name.len() as u32).to_be_bytes()).with(name)
    }

    pub(crate) fn delete(self) -> Change {
        Change::Delete(self.0)
    }

    /// This row, and every row under it.
    pub(crate) fn delete_all(self) -> Change {
        Change::DeletePrefix(self.0)
    }
}

pub(super) fn node(fact: &str) -> Key {
    Key(vec![b'n']).with(fact)
}

pub(super) fn parameter(name: &str) -> Key {
    Key(vec![b'g']).with(name)
}

pub(crate) fn user(name: &str) -> Key {
    Key(vec![b'u']).with_name(name)
}

pub(crate) fn permission(name: &str, vhost: &str) -> Key {
    user(name).with("p").with_name(vhost)
}

pub(crate) fn topic_permission(name: &str, vhost: &str, exchange: &str) -> Key {
    user(name).with("t").with_name(vhost).with(exchange)
}

pub(crate) fn vhost(name: &str) -> Key {
    Key(vec![b'v']).with_name(name)
}

pub(crate) fn policy(host: &str, kind: PolicyKind, name: &str) -> Key {
    let tag = match kind {
        PolicyKind::User => "p",
        PolicyKind::Operator => "o",
    };
    vhost(host).with(tag).with(name)
}

pub(crate) fn exchange(host: &str, name: &str) -> Key {
    vhost(host).with("e").with(name)
}

pub(crate) fn binding(host: &str, binding: &Binding) -> Key {
    vhost(host).with("b").with(binding.identity())
}

pub(super) fn queue(id: QueueId) -> Key {
    Key(vec![QUEUE]).with(id.0.to_be_bytes())
}

pub(super) fn lane(id: QueueId, lane: LaneId) -> Key {
    queue(id).with("l").with(lane.0.to_be_bytes())
}

pub(super) fn page(id: QueueId, lane_id: LaneId, first: u64) -> Key {
    lane(id, lane_id).with(first.to_be_bytes())
}

pub(super) fn held_key(id: QueueId, key: u64) -> Key {
    queue(id).with("k").with(key.to_be_bytes())
}

pub(super) fn rejection(id: QueueId, lane: LaneId, offset: u64) -> Key {
    queue(id).with("r").with(lane.0.to_be_bytes()).with(offset.to_be_bytes())
}

pub(super) fn seen_run(id: QueueId, number: u64) -> Key {
    queue(id).with("s").with(number.to_be_bytes())
}

pub(crate) fn drop_queue(id: QueueId) -> Change {
    queue(id).delete_all()
}

/// The queue that `change` drops, if it drops one.
pub(super) fn dropped_queue(change: &Change) -> Option<QueueId> {
    let Change::DeletePrefix(prefix) = change else { return None };
    let id = prefix.strip_prefix(&[QUEUE])?.try_into().ok()?;
    Some(QueueId(u64::from_be_bytes(id)))
}
