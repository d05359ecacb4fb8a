//! Queues, exchanges and bindings. They are applied through a client, under its permissions and in
//! its virtual host.

use leveret_broker::{Client, QueueRequest};
use leveret_core::arguments::QueueDefinition;
use leveret_core::refusal::Refusal;
use leveret_core::topology::{self, Destination, ExchangeDefinition, ExchangeKind, clean_name};
use leveret_wire::table::Table;
use serde::{Deserialize, Serialize};

use super::lenient;
use crate::{check_length, check_name};

pub(crate) const QUEUE_TYPE: &str = "x-queue-type";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Queue {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub vhost: String,
    #[serde(deserialize_with = "lenient::flag")]
    pub durable: bool,
    #[serde(deserialize_with = "lenient::flag")]
    pub auto_delete: bool,
    #[serde(with = "lenient::arguments")]
    pub arguments: Table,
    /// Stands in for the argument `x-queue-type`.
    #[serde(rename = "type", skip_serializing)]
    pub kind: Option<String>,
}

impl Queue {
    /// The arguments always state the type, so that another default cannot change it on import.
    pub fn new(vhost: &str, queue: &QueueDefinition) -> Self {
        Self {
            name: queue.name.to_string(),
            vhost: vhost.into(),
            durable: queue.durable,
            auto_delete: queue.auto_delete,
            arguments: with_type(&queue.arguments, Some("classic")),
            kind: None,
        }
    }

    /// The arguments are left to the declaration: those of an existing queue are only compared.
    pub fn check(&self) -> Result<QueueDefinition, Refusal> {
        let name = clean_name(&self.name);
        check_name("the name of the queue", &name)?;
        Ok(QueueDefinition {
            name: name.into(),
            durable: self.durable,
            auto_delete: self.auto_delete,
            arguments: with_type(&self.arguments, self.kind.as_deref()),
        })
    }

    pub fn apply(&self, client: &mut Client) -> Result<bool, Refusal> {
        Self::declare(client, &self.check()?)
    }

    pub(crate) fn declare(client: &mut Client, queue: &QueueDefinition) -> Result<bool, Refusal> {
        let request = QueueRequest {
            name: &queue.name,
            durable: queue.durable,
            exclusive: false,
            auto_delete: queue.auto_delete,
            arguments: queue.arguments.view(),
        };
        client.declare_queue(request).map(|declared| declared.is_new)
    }
}

fn with_type(arguments: &Table, kind: Option<&str>) -> Table {
    match kind.filter(|_| arguments.get(QUEUE_TYPE).is_none()) {
        Some(kind) => arguments.clone().with(QUEUE_TYPE, kind.into()),
        None => arguments.clone(),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub vhost: String,
    /// None is `direct`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "lenient::flag")]
    pub durable: bool,
    #[serde(deserialize_with = "lenient::flag")]
    pub auto_delete: bool,
    #[serde(deserialize_with = "lenient::flag")]
    pub internal: bool,
    #[serde(with = "lenient::arguments")]
    pub arguments: Table,
}

impl Exchange {
    pub fn new(vhost: &str, exchange: &ExchangeDefinition) -> Self {
        let ExchangeDefinition { name, kind, durable, auto_delete, internal, arguments } =
            exchange.clone();
        let (vhost, kind) = (vhost.into(), Some(kind.name().into()));
        Self { name, vhost, kind, durable, auto_delete, internal, arguments }
    }

    /// The arguments are left to the declaration, as for a queue.
    pub fn check(&self) -> Result<ExchangeDefinition, Refusal> {
        let name = clean_name(&self.name).into_owned();
        check_length("the name of the exchange", &name)?;
        Ok(ExchangeDefinition {
            name,
            kind: self.kind.as_deref().map_or(Ok(ExchangeKind::Direct), ExchangeKind::parse)?,
            durable: self.durable,
            auto_delete: self.auto_delete,
            internal: self.internal,
            arguments: self.arguments.clone(),
        })
    }

    pub fn apply(&self, client: &mut Client) -> Result<bool, Refusal> {
        client.declare_exchange(self.check()?)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DestinationType {
    #[default]
    Queue,
    Exchange,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub source: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub vhost: String,
    pub destination: String,
    pub destination_type: DestinationType,
    pub routing_key: String,
    #[serde(with = "lenient::arguments")]
    pub arguments: Table,
}

impl Binding {
    pub fn new(vhost: &str, binding: topology::Binding) -> Self {
        let topology::Binding { source, destination, key: routing_key, arguments } = binding;
        let (destination_type, destination) = match destination {
            Destination::Queue(name) => (DestinationType::Queue, name),
            Destination::Exchange(name) => (DestinationType::Exchange, name),
        };
        Self { source, vhost: vhost.into(), destination, destination_type, routing_key, arguments }
    }

    pub fn check(&self) -> Result<topology::Binding, Refusal> {
        check_length("the routing key", &self.routing_key)?;
        let destination = clean_name(&self.destination).into_owned();
        Ok(topology::Binding {
            source: clean_name(&self.source).into_owned(),
            destination: match self.destination_type {
                DestinationType::Queue => Destination::Queue(destination),
                DestinationType::Exchange => Destination::Exchange(destination),
            },
            key: self.routing_key.clone(),
            arguments: self.arguments.clone(),
        })
    }

    pub fn apply(&self, client: &mut Client) -> Result<bool, Refusal> {
        client.bind(self.check()?)
    }
}
