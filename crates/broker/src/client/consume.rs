//! A client takes messages: as a consumer, or one at a time.

use std::sync::Arc;
use std::task::Waker;

use leveret_core::access::Action;
use leveret_core::arguments::{ConsumerRules, QueueDefinition};
use leveret_core::queue::{Acknowledgement, ConsumerId, ConsumerOptions, Fetched, Outbox};
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::rules::QueueRules;
use leveret_core::step::Step;
use leveret_wire::table::{Table, TableRef};

use super::{Client, REPLY_TO, random_name};
use crate::LiveQueue;
use crate::queue::{Kind, State};

/// A consumer. It lasts until [`Client::cancel`].
#[derive(Debug)]
pub struct Subscription {
    pub queue: Arc<LiveQueue>,
    pub id: ConsumerId,
    pub acknowledges: bool,
    own_timeout_ms: Option<u64>,
}

impl Subscription {
    /// None unless its queue has a single active consumer.
    pub fn single_active(&self) -> Option<bool> {
        let queue = &self.queue.state.lock().queue;
        queue.rules().single_active_consumer.then(|| queue.is_active(self.id))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Delivered {
    /// How long the consumer has to settle these messages.
    pub timeout_ms: Option<u64>,
    /// The queue has been deleted, and no more will come.
    pub is_last: bool,
}

#[derive(Debug)]
pub enum Got {
    /// It is in the outbox.
    Message {
        queue: Arc<LiveQueue>,
        remaining: u64,
        timeout_ms: Option<u64>,
    },
    Empty,
    /// The message is on disk. Ask again once the waker has been woken.
    Loading,
}

impl Client {
    /// The priority in `options` is replaced by that of `arguments`. The queue [`REPLY_TO`] stands
    /// for a new one, whose name is the address to reply to.
    pub fn subscribe(
        &mut self,
        queue: &str,
        options: ConsumerOptions,
        arguments: TableRef<'_>,
    ) -> Result<Subscription, Refusal> {
        let acknowledges = !matches!(options.acknowledgement, Acknowledgement::Automatic);
        let (queue, rules) = if queue == REPLY_TO {
            (self.create_reply_queue(acknowledges)?, ConsumerRules::default())
        } else {
            let queue = self.queue(queue, Action::Read)?;
            let rules = ConsumerRules::parse(arguments, queue.resource())?;
            (queue, rules)
        };
        let options = ConsumerOptions { priority: rules.priority, ..options };
        let id = self.change(&queue, |state, _| match state.queue.is_closed() {
            true => Err(queue.resource().not_found()),
            false => state.queue.subscribe(options).ok_or_else(|| {
                RefusalKind::AccessRefused.because(format!("{} in exclusive use", queue.resource()))
            }),
        })?;
        Ok(Subscription { queue, id, acknowledges, own_timeout_ms: rules.timeout_ms })
    }

    fn create_reply_queue(&self, acknowledges: bool) -> Result<Arc<LiveQueue>, Refusal> {
        if acknowledges {
            return Err(
                RefusalKind::PreconditionFailed.because("reply consumer cannot acknowledge")
            );
        }
        let definition = QueueDefinition {
            name: random_name(&format!("{REPLY_TO}.")).into(),
            durable: false,
            auto_delete: true,
            arguments: Table::new(),
        };
        let (vhost, rules) = (&self.vhost, QueueRules::default());
        self.node.create_queue(vhost, &mut *vhost.edit()?, definition, Kind::Replies, rules)
    }

    /// Whether the user may still consume from the queue.
    pub fn check_consuming(&mut self, queue: &LiveQueue) -> Result<(), Refusal> {
        match queue.kind {
            Kind::Replies => Ok(()),
            _ => self.grant().check_queue(Action::Read, queue.name()),
        }
    }

    /// Swaps what awaits the consumer into the empty `outbox`, and lets the queue give it more.
    pub fn pick_up(&mut self, consumer: &Subscription, outbox: &mut Outbox) -> Delivered {
        self.change(&consumer.queue, |State { queue, activity, .. }, step| {
            queue.pick_up(consumer.id, outbox, step);
            activity.redelivered += outbox.redeliveries() as u64;
            match consumer.acknowledges {
                true => activity.delivered_manual_ack += outbox.len() as u64,
                false => activity.delivered_auto_ack += outbox.len() as u64,
            }
            let timeout_ms = consumer.own_timeout_ms.or(queue.rules().consumer_timeout_ms);
            Delivered { timeout_ms, is_last: queue.is_closed() }
        })
    }

    /// Its unsettled deliveries stay out. An auto-delete queue goes with its last consumer.
    pub fn cancel(&mut self, Subscription { queue, id, .. }: &Subscription) {
        let is_unused = self.change(queue, |state, step| {
            state.queue.cancel(*id, step);
            state.queue.consumer_count() == 0
        });
        if is_unused && queue.definition.auto_delete && !self.node.is_stopping() {
            self.node.delete_queue_if(queue, |queue| queue.consumer_count() == 0);
            self.depend_on_topology();
        }
    }

    /// Takes the next message, into the empty `outbox`.
    pub fn get(
        &mut self,
        queue: &str,
        acknowledges: bool,
        outbox: &mut Outbox,
        waker: &Waker,
    ) -> Result<Got, Refusal> {
        let live = self.queue(queue, Action::Read)?;
        self.change(&live, |State { queue, activity, fault, .. }, step| {
            queue.advance(step);
            match queue.get(acknowledges, outbox, waker, step) {
                Fetched::Message => {
                    activity.redelivered += outbox.redeliveries() as u64;
                    match acknowledges {
                        true => activity.got_manual_ack += 1,
                        false => activity.got_auto_ack += 1,
                    }
                    let remaining = queue.status().ready.count;
                    let timeout_ms = queue.rules().consumer_timeout_ms;
                    Ok(Got::Message { queue: live.clone(), remaining, timeout_ms })
                }
                Fetched::Empty => {
                    activity.got_empty += 1;
                    Ok(Got::Empty)
                }
                Fetched::Loading => match fault {
                    Some(fault) => Err(RefusalKind::InternalError.because(&**fault)),
                    None => Ok(Got::Loading),
                },
            }
        })
    }

    #[inline]
    pub(super) fn change<R>(
        &mut self,
        queue: &Arc<LiveQueue>,
        edit: impl FnOnce(&mut State, &mut Step) -> R,
    ) -> R {
        self.node.work(|work| {
            let result = self.node.change_in(work, queue, edit);
            self.journaled = self.journaled.max(work.journaled);
            result
        })
    }
}
