//! A message's properties and body, to and from JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use leveret_definitions::table;
use leveret_wire::properties::Properties;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::call::{Failure, Result};

/// What a header frame holds at the usual `frame_max`. No consumer could be sent more.
const LARGEST_PROPERTIES: usize = (128 << 10) - 20;

pub(super) fn short_string<'a>(name: &str, text: &'a str) -> Result<&'a [u8]> {
    let fits = text.len() <= usize::from(u8::MAX);
    fits.then_some(text.as_bytes())
        .ok_or_else(|| Failure::bad_request(format!("{name} has at most 255 bytes")))
}

fn texts<'a, 'b>(all: &'b mut Properties<'a>) -> [(&'static str, &'b mut Option<&'a [u8]>); 10] {
    [
        ("content_type", &mut all.content_type),
        ("content_encoding", &mut all.content_encoding),
        ("correlation_id", &mut all.correlation_id),
        ("reply_to", &mut all.reply_to),
        ("expiration", &mut all.expiration),
        ("message_id", &mut all.message_id),
        ("type", &mut all.kind),
        ("user_id", &mut all.user_id),
        ("app_id", &mut all.app_id),
        ("cluster_id", &mut all.cluster_id),
    ]
}

/// Gives the properties as they are on the wire. Like RabbitMQ, it passes over unknown names.
pub(super) fn encode(json: &Value) -> Result<Vec<u8>> {
    // RabbitMQ writes an empty object as an empty list.
    if !json.is_object() && json.as_array().is_none_or(|list| !list.is_empty()) {
        return Err(Failure::bad_request("properties must be an object"));
    }
    let headers = Some(&json["headers"]).filter(|headers| !headers.is_null());
    if headers.and_then(Value::as_object).is_some_and(|all| all.values().any(Value::is_null)) {
        return Err(Failure::bad_request("null_not_allowed"));
    }
    let headers = headers.map(table::from_json).transpose()?;
    let mut properties = Properties {
        headers: headers.as_ref().map(|headers| headers.view()),
        delivery_mode: property(json, "delivery_mode")?,
        priority: property(json, "priority")?,
        timestamp: property(json, "timestamp")?,
        ..Properties::default()
    };
    for (name, slot) in texts(&mut properties) {
        *slot = property(json, name)?.map(|text| short_string(name, text)).transpose()?;
    }
    let mut raw = Vec::new();
    properties.write(&mut raw);
    (raw.len() <= LARGEST_PROPERTIES).then_some(raw).ok_or_else(|| {
        Failure::bad_request(format!("the properties have at most {LARGEST_PROPERTIES} bytes"))
    })
}

fn property<'a, T: Deserialize<'a>>(json: &'a Value, name: &str) -> Result<Option<T>> {
    Option::deserialize(&json[name]).map_err(|why| Failure::bad_request(format!("{name}: {why}")))
}

pub(super) fn describe(mut properties: Properties<'_>) -> Map<String, Value> {
    let others = [
        ("headers", properties.headers.map(table::to_json)),
        ("delivery_mode", properties.delivery_mode.map(Value::from)),
        ("priority", properties.priority.map(Value::from)),
        ("timestamp", properties.timestamp.map(Value::from)),
    ];
    let texts = texts(&mut properties)
        .map(|(name, text)| (name, text.map(|text| String::from_utf8_lossy(text).into())));
    texts
        .into_iter()
        .chain(others)
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .collect()
}

#[derive(Clone, Copy, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    String,
    Base64,
}

impl Encoding {
    pub(super) fn decode(self, payload: String) -> Result<Vec<u8>> {
        match self {
            Self::String => Ok(payload.into()),
            Self::Base64 => BASE64_STANDARD
                .decode(payload.split_ascii_whitespace().collect::<String>())
                .map_err(|cause| Failure::bad_request(format!("payload is not base64: {cause}"))),
        }
    }

    /// Text is used only for a body that is text.
    pub(super) fn encode(self, body: &[u8]) -> (Self, String) {
        match (self, str::from_utf8(body)) {
            (Self::String, Ok(text)) => (self, text.into()),
            _ => (Self::Base64, BASE64_STANDARD.encode(body)),
        }
    }
}
