//! What the broker says unasked, taken from the library's callbacks in wire order.

use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use amqprs::callbacks::{ChannelCallback, ConnectionCallback};
use amqprs::channel::Channel;
use amqprs::connection::Connection;
use amqprs::error::Error;
use amqprs::{Ack, BasicProperties, Cancel, CloseChannel, Nack, Return};
use async_trait::async_trait;

use crate::support::close::{Close, Scope};

#[derive(Debug)]
pub enum Event {
    Confirmed { tag: u64, multiple: bool, stored: bool },
    Returned(Box<Returned>),
    Cancelled { consumer_tag: String, nowait: bool },
}

#[derive(Debug)]
pub struct Returned {
    pub method: Return,
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

pub(super) type CloseSlot = Arc<OnceLock<Close>>;

pub(super) struct ConnectionListener {
    pub closed: CloseSlot,
}

pub(super) struct ChannelListener {
    pub closed: CloseSlot,
    pub events: Sender<Event>,
}

#[async_trait]
impl ConnectionCallback for ConnectionListener {
    async fn close(&mut self, _: &Connection, close: amqprs::Close) -> Result<(), Error> {
        self.closed.get_or_init(|| Close {
            scope: Scope::Connection,
            code: close.reply_code(),
            text: close.reply_text().clone(),
            method: (close.class_id(), close.method_id()),
        });
        Ok(())
    }

    async fn blocked(&mut self, _: &Connection, _: String) {}

    async fn unblocked(&mut self, _: &Connection) {}

    async fn secret_updated(&mut self, _: &Connection) {}
}

impl ChannelListener {
    fn report(&self, event: Event) {
        // Fails only when the test is done with the channel.
        self.events.send(event).ok();
    }
}

#[async_trait]
impl ChannelCallback for ChannelListener {
    async fn close(&mut self, _: &Channel, close: CloseChannel) -> Result<(), Error> {
        self.closed.get_or_init(|| Close {
            scope: Scope::Channel,
            code: close.reply_code(),
            text: close.reply_text().clone(),
            method: (close.class_id(), close.method_id()),
        });
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, cancel: Cancel) -> Result<(), Error> {
        let consumer_tag = cancel.consumer_tag().clone();
        self.report(Event::Cancelled { consumer_tag, nowait: cancel.no_wait() });
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, Error> {
        Ok(active)
    }

    async fn publish_ack(&mut self, _: &Channel, ack: Ack) {
        let (tag, multiple) = (ack.delivery_tag(), ack.mutiple());
        self.report(Event::Confirmed { tag, multiple, stored: true });
    }

    async fn publish_nack(&mut self, _: &Channel, nack: Nack) {
        let (tag, multiple) = (nack.delivery_tag(), nack.multiple());
        self.report(Event::Confirmed { tag, multiple, stored: false });
    }

    async fn publish_return(
        &mut self,
        _: &Channel,
        method: Return,
        properties: BasicProperties,
        body: Vec<u8>,
    ) {
        self.report(Event::Returned(Box::new(Returned { method, properties, body })));
    }
}
