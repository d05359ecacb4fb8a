//! Readers for the several ways in which RabbitMQ and its users write one value.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// `true` or `"true"`.
pub fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    match Value::deserialize(from)? {
        Value::Bool(flag) => Some(flag),
        other => other.as_str().and_then(|text| text.trim().parse().ok()),
    }
    .ok_or_else(|| D::Error::custom("a flag such as durable must be true or false"))
}

/// `5` or `"5"`.
pub fn integer<'de, D: Deserializer<'de>, T: From<i64>>(from: D) -> Result<T, D::Error> {
    let value = Value::deserialize(from)?;
    let number = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
    number.map(T::from).ok_or_else(|| D::Error::custom(format!("{value} is not a whole number")))
}

/// `["a", "b"]` or `"a, b"`.
pub fn tags<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let value = Value::deserialize(from)?;
    let tags: Option<Vec<&str>> = match &value {
        Value::Array(tags) => tags.iter().map(Value::as_str).collect(),
        other => other.as_str().map(|text| text.split(',').collect()),
    };
    let tags = tags.ok_or_else(|| {
        D::Error::custom("tags must be a list of strings, or one string with commas")
    })?;
    Ok(tags.into_iter().map(str::trim).filter(|tag| !tag.is_empty()).map(Into::into).collect())
}

/// Erlang has one form for an empty list and an empty object, so RabbitMQ may write `[]`.
pub fn object<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    let object = match Value::deserialize(from)? {
        Value::Object(object) => object,
        Value::Array(items) if items.is_empty() => Map::new(),
        other => return Err(D::Error::custom(format!("{other} is not a JSON object"))),
    };
    crate::json::from_object(object).map_err(D::Error::custom)
}

pub mod arguments {
    use leveret_wire::table::Table;
    use serde::{Serialize, Serializer};

    use super::{Deserialize, Deserializer, Error, Value};
    use crate::table;

    pub fn serialize<S: Serializer>(arguments: &Table, to: S) -> Result<S::Ok, S::Error> {
        table::to_json(arguments.view()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Table, D::Error> {
        table::from_json(&Value::deserialize(from)?).map_err(D::Error::custom)
    }
}
