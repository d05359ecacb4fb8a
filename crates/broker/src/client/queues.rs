//! A client declares, purges and deletes queues.

use std::sync::Arc;

use leveret_core::access::Action;
use leveret_core::arguments::QueueDefinition;
use leveret_core::refusal::{Refusal, RefusalKind, Resource};
use leveret_core::topology::clean_name;
use leveret_wire::table::TableRef;

use super::{Client, random_name};
use crate::queue::Kind;
use crate::vhost::Tables;
use crate::{DeleteConditions, LiveQueue};

/// Consuming from this name, and giving it as `reply-to`, has replies sent straight back.
pub const REPLY_TO: &str = "amq.rabbitmq.reply-to";

/// What `queue.declare` can carry.
const LONGEST_NAME: usize = 255;

#[derive(Clone, Copy, Debug, Default)]
pub struct QueueRequest<'a> {
    /// Empty for one that the broker makes up.
    pub name: &'a str,
    pub durable: bool,
    pub exclusive: bool,
    pub auto_delete: bool,
    pub arguments: TableRef<'a>,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub name: Arc<str>,
    pub ready: u64,
    pub consumers: usize,
    pub is_new: bool,
}

impl Client {
    pub fn declare_queue(&mut self, request: QueueRequest<'_>) -> Result<Declared, Refusal> {
        if request.name.starts_with(REPLY_TO) {
            return self.check_queue(request.name);
        }
        let name = match clean_name(request.name) {
            name if name.is_empty() => random_name("amq.gen-").into(),
            name if name.starts_with("amq.") => {
                let why = format!("queue name '{name}' contains reserved prefix 'amq.*'");
                return Err(RefusalKind::AccessRefused.because(why));
            }
            name if name.len() > LONGEST_NAME => {
                let why = format!("the name of a queue has at most {LONGEST_NAME} bytes");
                return Err(RefusalKind::PreconditionFailed.because(why));
            }
            name => name,
        };
        self.grant().check_queue(Action::Configure, &name)?;
        self.node.totals.lock().churn.queues_declared += 1;
        let definition = QueueDefinition {
            name: name.into(),
            durable: request.durable && !request.exclusive,
            auto_delete: request.auto_delete,
            arguments: request.arguments.to_table(),
        };
        let kind = if request.exclusive { Kind::Exclusive(self.id) } else { Kind::Shared };

        let vhost = self.vhost.clone();
        let existing = vhost.queue(&definition.name);
        let (queue, is_new) = match existing {
            Some(queue) => (queue, false),
            None => {
                let mut tables = vhost.edit()?;
                match tables.queue(&definition.name) {
                    Some(queue) => (queue.clone(), false),
                    None => (self.create_queue(&mut tables, definition.clone(), kind)?, true),
                }
            }
        };
        if !is_new {
            if queue.kind != kind {
                return Err(locked(&queue));
            }
            queue.definition.check_equivalent(&definition, vhost.name())?;
        }
        Ok(self.declared(&queue, is_new))
    }

    fn create_queue(
        &mut self,
        tables: &mut Tables,
        mut definition: QueueDefinition,
        kind: Kind,
    ) -> Result<Arc<LiveQueue>, Refusal> {
        tables.settings.give_default_type(&mut definition, &self.node.settings);
        let rules = tables.policies.rules_for(&definition, self.vhost.name())?;
        let target = definition.arguments.get("x-dead-letter-exchange").and_then(|v| v.as_str());
        if let Some(exchange) = target {
            self.grant.check_queue(Action::Read, &definition.name)?;
            self.grant.check_exchange(Action::Write, exchange)?;
        }
        let queue = self.node.create_queue(&self.vhost, tables, definition, kind, rules)?;
        if queue.is_exclusive() {
            if self.exclusive_queues.len() == self.exclusive_queues.capacity() {
                self.exclusive_queues.retain(|queue| queue.strong_count() > 0);
                self.exclusive_queues.reserve(self.exclusive_queues.len());
            }
            self.exclusive_queues.push(Arc::downgrade(&queue));
        }
        Ok(queue)
    }

    /// A passive declaration.
    pub fn check_queue(&mut self, name: &str) -> Result<Declared, Refusal> {
        let name = clean_name(name);
        if name.starts_with(REPLY_TO) {
            let is_there =
                name == REPLY_TO || self.vhost.tables.read().topology.queue(&name).is_some();
            return match is_there {
                true => Ok(Declared { name: name.into(), ready: 0, consumers: 1, is_new: false }),
                false => Err(Resource::queue(&name, self.vhost.name()).not_found()),
            };
        }
        let action = self.grant().any_action(&name);
        self.queue(&name, action).map(|queue| self.declared(&queue, false))
    }

    fn declared(&mut self, queue: &Arc<LiveQueue>, is_new: bool) -> Declared {
        self.depend_on_topology();
        let status = self.node.change(queue, |state, step| {
            state.queue.touch(step.now);
            state.queue.advance(step);
            state.queue.status()
        });
        let (ready, consumers) = (status.ready.count, status.consumers);
        Declared { name: queue.name().clone(), ready, consumers, is_new }
    }

    /// Gives the number of messages that went.
    pub fn purge(&mut self, name: &str) -> Result<u64, Refusal> {
        let queue = self.queue(name, Action::Read)?;
        Ok(self.change(&queue, |state, step| state.queue.purge(step)))
    }

    /// Gives the number of messages that went with it, or None if there was no such queue.
    pub fn delete_queue(
        &mut self,
        name: &str,
        conditions: DeleteConditions,
    ) -> Result<Option<u64>, Refusal> {
        let mut deleted = None;
        match self.queue(name, Action::Configure) {
            Err(refusal) if refusal.kind == RefusalKind::NotFound => {}
            Err(refusal) => return Err(refusal),
            Ok(queue) => {
                let mut objection = None;
                deleted = self.node.delete_queue_if(&queue, |queue| {
                    objection = conditions.objection(queue);
                    objection.is_none()
                });
                if let Some(objection) = objection {
                    let why = format!("{} {objection}", queue.resource());
                    return Err(RefusalKind::PreconditionFailed.because(why));
                }
            }
        }
        self.depend_on_topology();
        Ok(deleted)
    }

    /// Finds a queue on which the client may do `action`.
    pub(super) fn queue(&mut self, name: &str, action: Action) -> Result<Arc<LiveQueue>, Refusal> {
        let name = clean_name(name);
        self.grant().check_queue(action, &name)?;
        let missing = || Resource::queue(&name, self.vhost.name()).not_found();
        let queue = self.vhost.queue(&name).ok_or_else(missing)?;
        self.check_owner(&queue).map(|()| queue)
    }

    pub(super) fn check_owner(&self, queue: &LiveQueue) -> Result<(), Refusal> {
        match queue.kind {
            Kind::Exclusive(owner) if owner != self.id => Err(locked(queue)),
            _ => Ok(()),
        }
    }
}

fn locked(queue: &LiveQueue) -> Refusal {
    RefusalKind::ResourceLocked.because(format!(
        "cannot obtain exclusive access to locked {}. It could be originally declared on another \
         connection or the exclusive property value does not match that of the original \
         declaration.",
        queue.resource()
    ))
}
