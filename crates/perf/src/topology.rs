//! The queues and the exchange of a run: their names, the requests that make them, their removal.

use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::TableRef;

use crate::PerfError;
use crate::client::{Broker, Errand, Errands, Pool};

const MAX_CONNECTIONS: u32 = 16;

pub struct Topology<'a> {
    /// The name of the exchange, and the start of each queue's.
    pub prefix: &'a str,
    pub queues: u32,
    pub exchange_kind: Option<&'static str>,
}

impl Topology<'_> {
    pub fn queue(&self, index: u32) -> String {
        format!("{}-{index}", self.prefix)
    }

    /// Connections for declaring or deleting.
    pub fn connect<'a>(&self, broker: &'a Broker) -> Result<Pool<'a>, PerfError> {
        Pool::open(broker, self.queues.min(MAX_CONNECTIONS) as usize)
    }

    pub fn declare_exchange(&self, pool: &mut Pool<'_>) -> Result<(), PerfError> {
        let declare = self.exchange_kind.map(|kind| Method::ExchangeDeclare {
            exchange: self.prefix,
            kind,
            passive: false,
            durable: true,
            auto_delete: false,
            internal: false,
            nowait: false,
            arguments: TableRef::default(),
        });
        Errands::run(pool, declare.iter().map(Errand::of)).map(drop)
    }

    pub fn bind<'a>(&'a self, queue: &'a str, routing_key: &'a str) -> Method<'a> {
        let arguments = TableRef::default();
        Method::QueueBind { queue, exchange: self.prefix, routing_key, nowait: false, arguments }
    }

    /// Deletes everything whether or not the run succeeded. A success comes back with the number
    /// of messages that the queues still held.
    pub fn delete_after<T>(
        &self,
        broker: &Broker,
        outcome: Result<T, PerfError>,
    ) -> Result<(T, u64), PerfError> {
        let deleted = self.delete(&broker.ignoring_interruption());
        if deleted.is_err() {
            eprintln!("warning: queues whose names start with {:?} may remain", self.prefix);
        }
        Ok((outcome?, deleted?))
    }

    fn delete(&self, broker: &Broker) -> Result<u64, PerfError> {
        let pool = &mut self.connect(broker)?;
        // First, so that its bindings go in one step.
        let exchange = self.exchange_kind.map(|_| Method::ExchangeDelete {
            exchange: self.prefix,
            if_unused: false,
            nowait: false,
        });
        Errands::run(pool, exchange.iter().map(Errand::of))?;

        let queues = (0..self.queues).map(|index| {
            let queue = &self.queue(index);
            Errand::of(&Method::QueueDelete {
                queue,
                if_unused: false,
                if_empty: false,
                nowait: false,
            })
        });
        let messages = Errands::run(pool, queues)?;
        pool.close(|_, _| Ok(()))?;
        Ok(messages)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declaration {
    Durable,
    Exclusive,
    Passive,
}

pub fn declare<'a>(queue: &'a str, kind: Declaration, arguments: TableRef<'a>) -> Method<'a> {
    Method::QueueDeclare {
        queue,
        passive: kind == Declaration::Passive,
        durable: kind == Declaration::Durable,
        exclusive: kind == Declaration::Exclusive,
        auto_delete: false,
        nowait: false,
        arguments,
    }
}

pub fn consume<'a>(queue: &'a str, no_ack: bool, arguments: TableRef<'a>) -> Method<'a> {
    Method::BasicConsume {
        queue,
        consumer_tag: "perf",
        no_local: false,
        no_ack,
        exclusive: false,
        nowait: false,
        arguments,
    }
}

/// Tells a broker that lacks a queue type or an argument from one that failed.
pub fn explain_refusal(error: PerfError) -> PerfError {
    use ReplyCode::{CommandInvalid, NotImplemented, PreconditionFailed};
    let refusals = [PreconditionFailed, CommandInvalid, NotImplemented].map(ReplyCode::code);
    match error {
        PerfError::Closed { code, text } if refusals.contains(&code) => {
            PerfError::Unsupported { code, text }
        }
        other => other,
    }
}
