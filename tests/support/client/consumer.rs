//! Receiving and settling.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::iter;

use amqprs::channel::{
    BasicAckArguments, BasicCancelArguments, BasicConsumeArguments, BasicGetArguments,
    BasicNackArguments, BasicQosArguments, BasicRejectArguments, ConsumerMessage,
};
use tokio::sync::mpsc::UnboundedReceiver;

use super::channel::Channel;
use super::finish;
use super::message::Delivery;

/// A consumer that acks by hand, with a tag from the broker: `consumer(queue).exclusive(true)`.
pub fn consumer(queue: &str) -> BasicConsumeArguments {
    BasicConsumeArguments::new(queue, "")
}

#[derive(Default)]
pub struct Consumer {
    pub tag: String,
    deliveries: RefCell<Option<UnboundedReceiver<ConsumerMessage>>>,
}

impl Consumer {
    #[track_caller]
    pub fn next(&self) -> Delivery {
        let mut deliveries = self.deliveries.borrow_mut();
        let received = finish(deliveries.as_mut().expect("the consumer was refused").recv());
        received.expect("no delivery came").expect("the consumer has ended").into()
    }

    /// The deliveries that have arrived and were not yet taken.
    pub fn deliveries_so_far(&self) -> Vec<Delivery> {
        let mut deliveries = self.deliveries.borrow_mut();
        iter::from_fn(|| deliveries.as_mut()?.try_recv().ok()).map(Delivery::from).collect()
    }

    /// Asserts the labels of the next deliveries: bodies, with `*` after a redelivered one.
    #[track_caller]
    pub fn expect(&self, labels: &[&str]) -> Vec<Delivery> {
        let mut deliveries = Vec::new();
        for label in labels {
            let delivery = self.next();
            assert_eq!(delivery.label(), *label, "delivery {} of {labels:?}", deliveries.len());
            deliveries.push(delivery);
        }
        deliveries
    }
}

impl Channel {
    #[track_caller]
    pub fn consume(&self, queue: &str) -> Consumer {
        self.start(consumer(queue))
    }

    #[track_caller]
    pub fn start(&self, consumer: impl Borrow<BasicConsumeArguments>) -> Consumer {
        self.call(async {
            let (tag, deliveries) = self.inner.basic_consume_rx(consumer.borrow().clone()).await?;
            Ok(Consumer { tag, deliveries: RefCell::new(Some(deliveries)) })
        })
    }

    /// Returns the tag that cancel-ok names.
    #[track_caller]
    pub fn cancel(&self, consumer_tag: &str) -> String {
        self.call(self.inner.basic_cancel(BasicCancelArguments::new(consumer_tag)))
    }

    /// Takes a message, leaving it unacked.
    #[track_caller]
    pub fn get(&self, queue: &str) -> Option<Delivery> {
        self.call(self.inner.basic_get(BasicGetArguments::new(queue))).map(Delivery::from)
    }

    #[track_caller]
    pub fn get_no_ack(&self, queue: &str) -> Option<Delivery> {
        let request = BasicGetArguments::new(queue).no_ack(true).finish();
        self.call(self.inner.basic_get(request)).map(Delivery::from)
    }

    /// Removes the ready messages and returns their labels. A get sees the channel's earlier
    /// publishes and acks, so this also proves what is not there.
    pub fn drain(&self, queue: &str) -> Vec<String> {
        iter::from_fn(|| self.get_no_ack(queue)).map(|delivery| delivery.label()).collect()
    }

    #[track_caller]
    pub fn qos(&self, size: u32, count: u16, global: bool) {
        self.call(self.inner.basic_qos(BasicQosArguments::new(size, count, global)));
    }

    #[track_caller]
    pub fn prefetch(&self, count: u16) {
        self.qos(0, count, false);
    }

    #[track_caller]
    pub fn global_prefetch(&self, count: u16) {
        self.qos(0, count, true);
    }

    #[track_caller]
    pub fn ack(&self, tag: u64) {
        self.call(self.inner.basic_ack(BasicAckArguments::new(tag, false)));
    }

    #[track_caller]
    pub fn ack_up_to(&self, tag: u64) {
        self.call(self.inner.basic_ack(BasicAckArguments::new(tag, true)));
    }

    /// basic.nack with requeue.
    #[track_caller]
    pub fn requeue(&self, tag: u64) {
        self.call(self.inner.basic_nack(BasicNackArguments::new(tag, false, true)));
    }

    #[track_caller]
    pub fn requeue_up_to(&self, tag: u64) {
        self.call(self.inner.basic_nack(BasicNackArguments::new(tag, true, true)));
    }

    /// basic.nack without requeue.
    #[track_caller]
    pub fn discard(&self, tag: u64) {
        self.call(self.inner.basic_nack(BasicNackArguments::new(tag, false, false)));
    }

    #[track_caller]
    pub fn discard_up_to(&self, tag: u64) {
        self.call(self.inner.basic_nack(BasicNackArguments::new(tag, true, false)));
    }

    #[track_caller]
    pub fn reject(&self, tag: u64, requeue: bool) {
        self.call(self.inner.basic_reject(BasicRejectArguments::new(tag, requeue)));
    }

    #[track_caller]
    pub fn recover(&self, requeue: bool) {
        self.call(self.inner.basic_recover(requeue));
    }
}
