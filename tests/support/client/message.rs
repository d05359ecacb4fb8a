//! Messages on their way in and out.

use amqprs::channel::{BasicPublishArguments, ConsumerMessage, GetMessage};
use amqprs::{BasicProperties, FieldTable, FieldValue};

#[derive(Clone)]
pub struct Message {
    pub(super) address: BasicPublishArguments,
    pub(super) properties: BasicProperties,
    pub(super) body: Vec<u8>,
}

pub fn message(exchange: &str, key: &str, body: impl Into<Vec<u8>>) -> Message {
    let address = BasicPublishArguments::new(exchange, key);
    Message { address, properties: BasicProperties::default(), body: body.into() }
}

impl Message {
    pub fn mandatory(mut self) -> Self {
        self.address.mandatory = true;
        self
    }

    pub fn immediate(mut self) -> Self {
        self.address.immediate = true;
        self
    }

    pub fn persistent(self) -> Self {
        self.with(|properties| properties.with_persistence(true))
    }

    pub fn headers(self, headers: FieldTable) -> Self {
        self.with(|properties| properties.with_headers(headers))
    }

    pub fn priority(self, priority: u8) -> Self {
        self.with(|properties| properties.with_priority(priority))
    }

    pub fn expiring(self, ttl_ms: i32) -> Self {
        self.with(|properties| properties.with_expiration(&ttl_ms.to_string()))
    }

    pub fn id(self, id: &str) -> Self {
        self.with(|properties| properties.with_message_id(id))
    }

    pub fn with(mut self, set: impl FnOnce(&mut BasicProperties) -> &mut BasicProperties) -> Self {
        set(&mut self.properties);
        self
    }

    pub fn properties(&self) -> &BasicProperties {
        &self.properties
    }
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub tag: u64,
    pub redelivered: bool,
    pub exchange: String,
    pub key: String,
    /// What get-ok said was left in the queue.
    pub remaining: Option<u32>,
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

impl Delivery {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).expect("a text body")
    }

    /// The body, followed by `*` if it is a redelivery.
    pub fn label(&self) -> String {
        format!("{}{}", self.text(), if self.redelivered { "*" } else { "" })
    }

    pub fn header(&self, name: &str) -> Option<&FieldValue> {
        self.properties.headers()?.get(&name.try_into().unwrap())
    }
}

impl From<GetMessage> for Delivery {
    fn from((method, properties, body): GetMessage) -> Self {
        Self {
            tag: method.delivery_tag(),
            redelivered: method.redelivered(),
            exchange: method.exchange().clone(),
            key: method.routing_key().clone(),
            remaining: Some(method.message_count()),
            properties,
            body,
        }
    }
}

impl From<ConsumerMessage> for Delivery {
    fn from(message: ConsumerMessage) -> Self {
        let method = message.deliver.unwrap();
        Self {
            tag: method.delivery_tag(),
            redelivered: method.redelivered(),
            exchange: method.exchange().clone(),
            key: method.routing_key().clone(),
            remaining: None,
            properties: message.basic_properties.unwrap(),
            body: message.content.unwrap(),
        }
    }
}
