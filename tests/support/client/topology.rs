//! Queues, exchanges and bindings.

use std::borrow::Borrow;

use amqprs::FieldTable;
use amqprs::channel::{
    ExchangeBindArguments, ExchangeDeclareArguments, ExchangeDeleteArguments,
    ExchangeUnbindArguments, QueueBindArguments, QueueDeclareArguments, QueueDeleteArguments,
    QueuePurgeArguments, QueueUnbindArguments,
};

use super::channel::Channel;
use crate::support::broker::Name;
use crate::support::wait::eventually;

/// A declaration with every flag off: `queue(name).durable(true)`.
pub fn queue(name: &str) -> QueueDeclareArguments {
    QueueDeclareArguments::new(name)
}

/// A declaration with every flag off: `exchange(name, "topic").internal(true)`.
pub fn exchange(name: &str, kind: &str) -> ExchangeDeclareArguments {
    ExchangeDeclareArguments::new(name, kind)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Counts {
    pub ready: u32,
    pub consumers: u32,
}

impl Channel {
    /// Returns the queue's name.
    #[track_caller]
    pub fn declare(&self, queue: impl Borrow<QueueDeclareArguments>) -> Name {
        self.call(self.inner.queue_declare(queue.borrow().clone())).unwrap_or_default().0.leak()
    }

    /// What a passive declare answers.
    #[track_caller]
    pub fn counts(&self, name: &str) -> Counts {
        let reply = self.call(self.inner.queue_declare(queue(name).passive(true).finish()));
        let (_, ready, consumers) = reply.unwrap_or_default();
        Counts { ready, consumers }
    }

    /// Waits, because RabbitMQ lets a declare overtake publishes and acks.
    #[track_caller]
    pub fn await_ready(&self, queue: &str, ready: u32) {
        eventually(ready, || self.counts(queue).ready);
    }

    /// Asks on another channel of this connection, since a no closes the channel.
    pub fn has_queue(&self, name: &str) -> bool {
        let refusal = self.connection().channel().attempt(|probe| probe.counts(name));
        refusal.is_none_or(|close| close.code != 404)
    }

    pub fn has_exchange(&self, name: &str) -> bool {
        let refusal = self.connection().channel().attempt(|probe| {
            probe.declare_exchange(exchange(name, "direct").passive(true));
        });
        refusal.is_none_or(|close| close.code != 404)
    }

    #[track_caller]
    pub fn purge(&self, queue: &str) -> u32 {
        self.call(self.inner.queue_purge(QueuePurgeArguments::new(queue))).unwrap_or_default()
    }

    #[track_caller]
    pub fn delete(&self, queue: &str) -> u32 {
        self.delete_with(QueueDeleteArguments::new(queue))
    }

    #[track_caller]
    pub fn delete_if_unused(&self, queue: &str) -> u32 {
        self.delete_with(QueueDeleteArguments::new(queue).if_unused(true).finish())
    }

    #[track_caller]
    pub fn delete_if_empty(&self, queue: &str) -> u32 {
        self.delete_with(QueueDeleteArguments::new(queue).if_empty(true).finish())
    }

    #[track_caller]
    fn delete_with(&self, request: QueueDeleteArguments) -> u32 {
        self.call(self.inner.queue_delete(request)).unwrap_or_default()
    }

    #[track_caller]
    pub fn bind(&self, queue: &str, exchange: &str, key: &str) {
        self.bind_with(queue, exchange, key, FieldTable::new());
    }

    #[track_caller]
    pub fn bind_with(&self, queue: &str, exchange: &str, key: &str, arguments: FieldTable) {
        let request = QueueBindArguments::new(queue, exchange, key).arguments(arguments).finish();
        self.call(self.inner.queue_bind(request));
    }

    #[track_caller]
    pub fn unbind(&self, queue: &str, exchange: &str, key: &str) {
        self.unbind_with(queue, exchange, key, FieldTable::new());
    }

    #[track_caller]
    pub fn unbind_with(&self, queue: &str, exchange: &str, key: &str, arguments: FieldTable) {
        let request = QueueUnbindArguments::new(queue, exchange, key).arguments(arguments).finish();
        self.call(self.inner.queue_unbind(request));
    }

    #[track_caller]
    pub fn declare_exchange(&self, exchange: impl Borrow<ExchangeDeclareArguments>) {
        self.call(self.inner.exchange_declare(exchange.borrow().clone()));
    }

    #[track_caller]
    pub fn delete_exchange(&self, name: &str) {
        self.call(self.inner.exchange_delete(ExchangeDeleteArguments::new(name)));
    }

    #[track_caller]
    pub fn delete_exchange_if_unused(&self, name: &str) {
        let request = ExchangeDeleteArguments::new(name).if_unused(true).finish();
        self.call(self.inner.exchange_delete(request));
    }

    /// Like `bind`, names the destination first.
    #[track_caller]
    pub fn bind_exchange(&self, destination: &str, source: &str, key: &str) {
        self.call(self.inner.exchange_bind(ExchangeBindArguments::new(destination, source, key)));
    }

    #[track_caller]
    pub fn unbind_exchange(&self, destination: &str, source: &str, key: &str) {
        let request = ExchangeUnbindArguments::new(destination, source, key);
        self.call(self.inner.exchange_unbind(request));
    }
}
