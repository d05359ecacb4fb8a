//! Adds queues to a virtual host, and removes them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use leveret_core::arguments::QueueDefinition;
use leveret_core::queue::Queue;
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::rules::QueueRules;
use leveret_core::topology::Removed;
use leveret_core::units::QueueId;

use super::Tables;
use crate::connections::reached;
use crate::queue::Kind;
use crate::storage::Row;
use crate::{LiveQueue, Node, Settings, Vhost, VhostSettings};

const QUEUE_TYPE: &str = "x-queue-type";

#[derive(Clone, Copy, Debug, Default)]
pub struct DeleteConditions {
    pub if_unused: bool,
    pub if_empty: bool,
}

impl DeleteConditions {
    /// The one that `queue` does not meet.
    pub(crate) fn objection(self, queue: &Queue) -> Option<&'static str> {
        let status = queue.status();
        if self.if_empty && status.ready.count + status.held.count > 0 {
            Some("not empty")
        } else {
            (self.if_unused && status.consumers > 0).then_some("in use")
        }
    }
}

impl VhostSettings {
    /// Writes the default type, unless that is classic, into a new queue that names none.
    pub fn give_default_type(&self, queue: &mut QueueDefinition, node: &Settings) {
        let default_type = self.default_queue_type.as_ref().unwrap_or(&node.default_queue_type);
        // Only classic queues can be transient or auto-delete, whatever the default.
        if default_type != "classic"
            && queue.durable
            && !queue.auto_delete
            && queue.arguments.get(QUEUE_TYPE).is_none()
        {
            queue.arguments.push(QUEUE_TYPE, default_type.as_str().into());
        }
    }
}

impl Node {
    pub(super) fn new_queue_id(&self) -> QueueId {
        QueueId(self.next_queue_id.fetch_add(1, Relaxed))
    }

    /// The name is free, and `rules` are those of the definition.
    pub(crate) fn create_queue(
        &self,
        vhost: &Arc<Vhost>,
        tables: &mut Tables,
        definition: QueueDefinition,
        kind: Kind,
        rules: QueueRules,
    ) -> Result<Arc<LiveQueue>, Refusal> {
        let (name, host) = (&definition.name, vhost.name());
        if kind == Kind::Replies {
            tables.reply_queues += 1;
        } else if let Some(limit) =
            reached(tables.settings.limits.max_queues, tables.queue_count() as u64)
        {
            return Err(RefusalKind::PreconditionFailed.because(format!(
                "cannot declare queue '{name}': queue limit in vhost '{host}' ({limit}) is reached"
            )));
        } else {
            self.totals.lock().churn.queues_created += 1;
        }
        let id = self.new_queue_id();
        if definition.durable {
            self.save(
                tables,
                Row::Queue { id, vhost: host.into(), definition: definition.clone() }.put(),
            );
        }
        let queue = LiveQueue::new(id, vhost.clone(), definition, kind, rules, self.now());
        tables.topology.add_queue(queue.name().clone(), id, queue.clone());
        Ok(queue)
    }

    pub(crate) fn restore_queue(
        &self,
        vhost: &Arc<Vhost>,
        id: QueueId,
        definition: QueueDefinition,
    ) -> Result<(), Refusal> {
        let mut tables = vhost.edit()?;
        let rules = tables.policies.rules_for(&definition, vhost.name())?;
        let queue = LiveQueue::new(id, vhost.clone(), definition, Kind::Shared, rules, self.now());
        tables.topology.add_queue(queue.name().clone(), id, queue);
        Ok(())
    }

    /// Deletes the queue if it is still there and `is_wanted` says so, and gives the number of
    /// ready and held messages that went with it.
    pub(crate) fn delete_queue_if(
        &self,
        queue: &Arc<LiveQueue>,
        is_wanted: impl FnOnce(&Queue) -> bool,
    ) -> Option<u64> {
        self.work(|work| {
            let mut tables = queue.vhost.tables.write();
            let mut state = queue.state.lock();
            if state.queue.is_closed() || !is_wanted(&state.queue) {
                return None;
            }
            let status = state.queue.status();
            self.close(work, queue, &mut state);
            drop(state);
            let mut removed = Removed::default();
            tables.topology.remove_queue(queue.id, &mut removed);
            match queue.kind {
                Kind::Replies => tables.reply_queues -= 1,
                _ => self.totals.lock().churn.queues_deleted += 1,
            }
            self.save_removal(&queue.vhost, &mut tables, work, &removed, Some(queue));
            Some(status.ready.count + status.held.count)
        })
    }
}
