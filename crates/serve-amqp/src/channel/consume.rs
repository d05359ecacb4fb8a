//! Consumers, `basic.get`, and writing deliveries.

use std::sync::Arc;

use leveret_broker::{ConsumerReport, Draft, Got, LiveQueue, REPLY_TO, Subscription, random_name};
use leveret_core::queue::{Acknowledgement, ConsumerId, ConsumerOptions};
use leveret_wire::frame::{write_content, write_method};
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::{Table, TableRef};

use super::declare::count;
use super::timeouts::Deadlines;
use super::{Channel, Context, Handled};
use crate::fault::{Result, fault, precondition};
use crate::mailbox::Bell;

/// Where deliveries come from: a consumer, or gets from one queue. It lasts while any is unsettled.
pub(super) struct Source {
    pub(super) queue: Arc<LiveQueue>,
    /// Who gets the credit for a settlement, even once cancelled. None for gets.
    pub(super) creditor: Option<ConsumerId>,
    pub(super) consumer: Option<Box<Consumer>>,
    pub(super) unsettled: u64,
    pub(super) deadlines: Deadlines,
}

pub(super) struct Consumer {
    pub(super) tag: Box<str>,
    pub(super) bell: Arc<Bell>,
    subscription: Subscription,
    prefetch: u16,
    exclusive: bool,
    arguments: Table,
}

impl Source {
    fn new(queue: Arc<LiveQueue>, consumer: Option<Box<Consumer>>) -> Self {
        let creditor = consumer.as_ref().map(|consumer| consumer.subscription.id);
        Self { queue, creditor, consumer, unsettled: 0, deadlines: Deadlines::default() }
    }

    /// Stops its consumer in the commit that requeues, so that the others get all in order.
    pub(super) fn withdraw(&self, draft: &mut Draft) {
        if let Some(consumer) = &self.consumer {
            draft.withdraw(&consumer.subscription);
        }
    }

    pub(super) fn report(&self) -> Option<ConsumerReport> {
        let consumer = self.consumer.as_ref()?;
        Some(ConsumerReport {
            tag: consumer.tag.to_string(),
            queue: self.queue.name().clone(),
            acknowledges: consumer.subscription.acknowledges,
            exclusive: consumer.exclusive,
            prefetch: consumer.prefetch,
            single_active: consumer.subscription.single_active(),
            timeout_ms: self.deadlines.timeout_ms,
            arguments: consumer.arguments.clone(),
        })
    }
}

impl Channel {
    pub(super) fn set_prefetch(&mut self, prefetch: u16, global: bool) {
        if global {
            self.global_prefetch = prefetch;
            self.credit.set_limit(prefetch);
            self.ring_all();
        } else {
            self.prefetch = prefetch;
        }
    }

    /// Gives the consumer's tag.
    pub(super) fn consume(
        &mut self,
        queue: &str,
        tag: &str,
        acknowledges: bool,
        exclusive: bool,
        arguments: TableRef<'_>,
        cx: &mut Context<'_>,
    ) -> Result<Box<str>> {
        let tag: Box<str> =
            if tag.is_empty() { random_name("amq.ctag-").into() } else { tag.into() };
        if self.consumers.contains_key(&tag) {
            return Err(fault(
                ReplyCode::NotAllowed,
                format!("attempt to reuse consumer tag '{tag}'"),
            ));
        }
        let most = cx.link.server.options.consumer_max_per_channel;
        if let Some(most) = most.filter(|&most| self.consumers.len() as u64 >= most) {
            return Err(fault(
                ReplyCode::NotAllowed,
                format!("reached maximum ({most}) of consumers per channel"),
            ));
        }
        let queue = self.queue_name(queue)?;
        let is_for_replies = queue == REPLY_TO;
        if is_for_replies && self.reply_source.is_some() {
            return Err(precondition("reply consumer already set"));
        }
        let (source, prefetch) = (self.sources.vacant_key(), self.prefetch);
        let bell = cx.link.mailbox.bell(self.number, source);
        let acknowledgement = match acknowledges {
            true => Acknowledgement::Manual { prefetch, shared: self.credit.clone() },
            false => Acknowledgement::Automatic,
        };
        let options =
            ConsumerOptions { acknowledgement, priority: 0, exclusive, waker: bell.clone().into() };
        let subscription = cx.client.subscribe(queue, options, arguments)?;
        let (queue, arguments) = (subscription.queue.clone(), arguments.to_table());
        let consumer =
            Consumer { tag: tag.clone(), bell, subscription, prefetch, exclusive, arguments };
        self.sources.insert(Source::new(queue, Some(Box::new(consumer))));
        self.consumers.insert(tag.clone(), source);
        self.reply_source = self.reply_source.or(is_for_replies.then_some(source));
        Ok(tag)
    }

    pub(super) fn cancel(&mut self, source: usize, cx: &mut Context<'_>) {
        let Some(consumer) = self.sources[source].consumer.take() else { return };
        cx.client.cancel(&consumer.subscription);
        self.consumers.remove(&consumer.tag);
        self.reply_source.take_if(|reply_source| *reply_source == source);
        self.forget_if_spent(source);
        self.offer_shared_credit();
    }

    /// Ends a consumer that the client has not cancelled, and tells it if it understands.
    pub(super) fn dismiss(&mut self, source: usize, cx: &mut Context<'_>) {
        if let Some(Consumer { tag, .. }) = self.sources[source].consumer.as_deref()
            && cx.link.client_supports("consumer_cancel_notify")
        {
            cx.output.method(self.number, Method::BasicCancel { consumer_tag: tag, nowait: true });
        }
        self.cancel(source, cx);
    }

    #[inline]
    pub(super) fn forget_if_spent(&mut self, source: usize) {
        if matches!(self.sources[source], Source { consumer: None, unsettled: 0, .. }) {
            self.sources.remove(source);
        }
    }

    pub(crate) fn check_access(&mut self, cx: &mut Context<'_>) -> Result {
        let mut consumed = self.consumers.values().map(|&source| &self.sources[source].queue);
        Ok(consumed.try_for_each(|queue| cx.client.check_consuming(queue))?)
    }

    /// Writes what the consumer has been given. Its bell may have outlived it.
    pub(crate) fn deliver(&mut self, at: usize, cx: &mut Context<'_>) {
        let Some(source) = self.sources.get_mut(at) else { return };
        let Some(Consumer { tag, subscription, .. }) = source.consumer.as_deref() else { return };
        let (outbox, scratch) = (&mut cx.workspace.outbox, &mut cx.workspace.properties);
        let delivered = cx.client.pick_up(subscription, outbox);
        let (out, frame_max) = (&mut cx.output.bytes, cx.link.frame_max);
        for (message, receipt, redelivered) in outbox.deliveries() {
            self.last_tag += 1;
            let method = Method::BasicDeliver {
                consumer_tag: tag.as_bytes(),
                delivery_tag: self.last_tag,
                redelivered,
                exchange: message.exchange,
                routing_key: message.routing_key,
            };
            write_method(out, self.number, &method);
            write_content(
                out,
                self.number,
                message.visible_properties(scratch),
                message.body,
                frame_max,
            );
            if subscription.acknowledges {
                self.ledger.push(self.last_tag, at, receipt);
            }
        }
        if subscription.acknowledges && !outbox.is_empty() {
            source.unsettled += outbox.len() as u64;
            source.deadlines.add(self.last_tag, delivered.timeout_ms, cx.next_timeout);
        }
        outbox.clear();
        if delivered.is_last {
            self.dismiss(at, cx);
        }
    }

    pub(super) fn get(
        &mut self,
        queue: &str,
        acknowledges: bool,
        cx: &mut Context<'_>,
    ) -> Result<Handled> {
        let (outbox, scratch) = (&mut cx.workspace.outbox, &mut cx.workspace.properties);
        let got = cx.client.get(self.queue_name(queue)?, acknowledges, outbox, &cx.link.waker)?;
        let (queue, remaining, timeout_ms) = match got {
            Got::Message { queue, remaining, timeout_ms } => (queue, remaining, timeout_ms),
            Got::Loading => return Ok(Handled::Later),
            Got::Empty => {
                cx.output.method(self.number, Method::BasicGetEmpty);
                return Ok(Handled::Done);
            }
        };
        for (message, receipt, redelivered) in outbox.deliveries() {
            self.last_tag += 1;
            let method = Method::BasicGetOk {
                delivery_tag: self.last_tag,
                redelivered,
                exchange: message.exchange,
                routing_key: message.routing_key,
                message_count: count(remaining),
            };
            cx.output.method(self.number, method);
            let (out, properties) = (&mut cx.output.bytes, message.visible_properties(scratch));
            write_content(out, self.number, properties, message.body, cx.link.frame_max);
            if acknowledges {
                let at = self.source_for_get(&queue);
                self.ledger.push(self.last_tag, at, receipt);
                self.sources[at].unsettled += 1;
                self.sources[at].deadlines.add(self.last_tag, timeout_ms, cx.next_timeout);
            }
        }
        outbox.clear();
        Ok(Handled::Done)
    }

    fn source_for_get(&mut self, queue: &Arc<LiveQueue>) -> usize {
        let fits = |source: &Source| source.creditor.is_none() && Arc::ptr_eq(&source.queue, queue);
        if !self.sources.get(self.get_source).is_some_and(fits) {
            self.get_source = self.sources.insert(Source::new(queue.clone(), None));
        }
        self.get_source
    }
}
