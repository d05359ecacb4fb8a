//! The methods that declare, bind, purge and delete. Each is answered once it is synced.

use std::sync::Arc;

use leveret_broker::{DeleteConditions, QueueRequest};
use leveret_core::topology::{Binding, Destination, ExchangeDefinition, ExchangeKind};
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::TableRef;

use super::{Channel, Context};
use crate::fault::{Result, fault};

/// Counts on the wire have 32 bits.
pub(super) fn count(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

fn binding(source: &str, destination: Destination, key: &str, arguments: TableRef<'_>) -> Binding {
    Binding { source: source.into(), destination, key: key.into(), arguments: arguments.to_table() }
}

impl Channel {
    pub(super) fn declare(&mut self, method: Method<'_>, cx: &mut Context<'_>) -> Result {
        let client = &mut *cx.client;
        let (reply, nowait) = match method {
            Method::ExchangeDeclare { exchange, passive: true, nowait, .. } => {
                client.check_exchange(exchange)?;
                (Method::ExchangeDeclareOk, nowait)
            }
            Method::ExchangeDeclare {
                exchange,
                kind,
                durable,
                auto_delete,
                internal,
                nowait,
                arguments,
                ..
            } => {
                let (name, arguments) = (exchange.into(), arguments.to_table());
                let kind = ExchangeKind::parse(kind)?;
                let definition =
                    ExchangeDefinition { name, kind, durable, auto_delete, internal, arguments };
                client.declare_exchange(definition)?;
                (Method::ExchangeDeclareOk, nowait)
            }
            Method::ExchangeDelete { exchange, if_unused, nowait } => {
                client.delete_exchange(exchange, if_unused)?;
                (Method::ExchangeDeleteOk, nowait)
            }
            Method::ExchangeBind { destination, source, routing_key, nowait, arguments } => {
                let destination = Destination::Exchange(destination.into());
                client.bind(binding(source, destination, routing_key, arguments))?;
                (Method::ExchangeBindOk, nowait)
            }
            Method::ExchangeUnbind { destination, source, routing_key, nowait, arguments } => {
                let destination = Destination::Exchange(destination.into());
                client.unbind(&binding(source, destination, routing_key, arguments))?;
                (Method::ExchangeUnbindOk, nowait)
            }
            Method::QueueDeclare {
                queue: name,
                passive,
                durable,
                exclusive,
                auto_delete,
                nowait,
                arguments,
            } => {
                let request = QueueRequest { name, durable, exclusive, auto_delete, arguments };
                let declared =
                    if passive { client.check_queue(name) } else { client.declare_queue(request) }?;
                let (message_count, consumer_count) =
                    (count(declared.ready), count(declared.consumers as u64));
                let queue = &**self.last_queue.insert(declared.name);
                if !nowait {
                    cx.wait_for_sync();
                    let reply = Method::QueueDeclareOk { queue, message_count, consumer_count };
                    cx.output.method(self.number, reply);
                }
                return Ok(());
            }
            Method::QueueBind { queue, exchange, routing_key, nowait, arguments } => {
                client.bind(self.queue_binding(queue, exchange, routing_key, arguments)?)?;
                (Method::QueueBindOk, nowait)
            }
            Method::QueueUnbind { queue, exchange, routing_key, arguments } => {
                client.unbind(&self.queue_binding(queue, exchange, routing_key, arguments)?)?;
                (Method::QueueUnbindOk, false)
            }
            Method::QueuePurge { queue, nowait } => {
                let purged = client.purge(self.queue_name(queue)?)?;
                (Method::QueuePurgeOk { message_count: count(purged) }, nowait)
            }
            Method::QueueDelete { queue, if_unused, if_empty, nowait } => {
                let conditions = DeleteConditions { if_unused, if_empty };
                let deleted = client.delete_queue(self.queue_name(queue)?, conditions)?;
                (Method::QueueDeleteOk { message_count: count(deleted.unwrap_or(0)) }, nowait)
            }
            _ => return Err(fault(ReplyCode::CommandInvalid, "unimplemented method")),
        };
        if !nowait {
            cx.wait_for_sync();
        }
        self.reply(reply, nowait, cx);
        Ok(())
    }

    /// An empty name stands for the queue that the channel last declared.
    pub(super) fn queue_name<'a>(&'a self, given: &'a str) -> Result<&'a str> {
        let last = self.last_queue.as_ref().map(Arc::as_ref);
        let name = if given.is_empty() { last } else { Some(given) };
        name.ok_or_else(|| fault(ReplyCode::NotFound, "no previously declared queue"))
    }

    fn queue_binding(
        &self,
        queue: &str,
        exchange: &str,
        key: &str,
        arguments: TableRef<'_>,
    ) -> Result<Binding> {
        let name = self.queue_name(queue)?;
        let key = if queue.is_empty() && key.is_empty() { name } else { key };
        Ok(binding(exchange, Destination::Queue(name.into()), key, arguments))
    }
}
