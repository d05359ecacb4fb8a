//! Numbered messages, whose bodies show any damage.

use leveret_core::lane::Receipt;
use leveret_core::queue::{DELIVERY_COUNT, Outbox};
use leveret_wire::properties::Properties;
use leveret_wire::table::{Table, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Letter {
    pub number: u64,
    pub is_transient: bool,
    pub priority: u8,
    pub ttl_ms: Option<u64>,
    pub deliver_after_ms: Option<u64>,
    pub exchange_delay_ms: Option<u64>,
    pub id: Option<u64>,
    pub key: Option<u64>,
}

impl Letter {
    pub fn numbered(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    /// Most are small, and a few are large enough to keep extents from being merged.
    pub fn body_len(&self) -> u64 {
        let mut rng = fastrand::Rng::with_seed(self.number);
        if rng.u8(..16) == 0 { rng.u64(8_000..20_000) } else { rng.u64(8..400) }
    }

    pub fn body(&self) -> Vec<u8> {
        let len = self.body_len() as usize;
        let mut body = self.number.to_le_bytes().repeat(len.div_ceil(8));
        body.truncate(len);
        body
    }

    pub fn properties(&self) -> Vec<u8> {
        let numbers = [
            ("x-deliver-after", self.deliver_after_ms),
            ("x-delay", self.exchange_delay_ms),
            ("key", self.key),
        ];
        let header = |(name, number): (_, Option<u64>)| Some((name, Value::I64(number? as i64)));
        let headers: Table = numbers.into_iter().filter_map(header).collect();
        let [ttl, id] = [self.ttl_ms, self.id].map(|number| number.map(|n| n.to_string()));
        let properties = Properties {
            headers: Some(headers.view()),
            delivery_mode: Some(if self.is_transient { 1 } else { 2 }),
            priority: Some(self.priority),
            expiration: ttl.as_deref().map(str::as_bytes),
            message_id: id.as_deref().map(str::as_bytes),
            ..Properties::default()
        };
        let mut raw = Vec::new();
        properties.write(&mut raw);
        raw
    }
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub number: u64,
    pub redelivered: bool,
    pub was_delayed: bool,
    pub failures: u64,
    pub death: Option<String>,
    pub receipt: Receipt,
}

/// Asserts that each body is intact.
pub fn unpack(outbox: &Outbox) -> Vec<Delivery> {
    let deliveries = outbox.deliveries().map(|(message, receipt, redelivered)| {
        let number = u64::from_le_bytes(*message.body.first_chunk().unwrap());
        assert!(message.body == Letter::numbered(number).body(), "message {number} is garbled");
        let headers = message.parsed_properties().headers.unwrap();
        Delivery {
            number,
            redelivered,
            was_delayed: headers.get("x-deliver-after").or(headers.get("x-delay")).is_some(),
            failures: headers.get(DELIVERY_COUNT).map_or(0, |n| n.as_integer().unwrap() as u64),
            death: headers.get("x-last-death-reason").map(|text| text.as_str().unwrap().into()),
            receipt,
        }
    });
    deliveries.collect()
}
