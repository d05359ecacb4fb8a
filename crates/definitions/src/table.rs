//! Field tables as JSON: arguments, headers and client properties.

use base64::prelude::{BASE64_STANDARD, Engine};
use leveret_core::refusal::Refusal;
use leveret_wire::table::{Array, MAX_DEPTH, Table, TableRef, Value};
use serde_json::{Map, Value as Json};

use crate::{check_length, invalid};

/// An object. Of two entries with one key the first counts, as it does for the broker.
pub fn to_json(table: TableRef<'_>) -> Json {
    let mut object = Map::new();
    for (key, value) in table.iter() {
        object.entry(String::from_utf8_lossy(key)).or_insert_with(|| value_to_json(value));
    }
    object.into()
}

/// A float that is not finite becomes null.
pub fn value_to_json(value: Value<'_>) -> Json {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::F32(number) => f64::from(number).into(),
        Value::F64(number) => number.into(),
        Value::Decimal { scale, value } => (f64::from(value) / 10f64.powi(scale.into())).into(),
        Value::Str(bytes) | Value::Bytes(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => format!("Not UTF-8, base64 is: {}", BASE64_STANDARD.encode(bytes)).into(),
        },
        Value::Timestamp(seconds) => seconds.into(),
        Value::Array(array) => array.iter().map(value_to_json).collect(),
        Value::Table(table) => to_json(table),
        integer_or_void => integer_or_void.as_integer().into(),
    }
}

/// Takes an object, or `[]` or null for an empty one.
pub fn from_json(json: &Json) -> Result<Table, Refusal> {
    match json {
        Json::Object(object) => table_of(object, MAX_DEPTH - 1),
        Json::Array(items) if items.is_empty() => Ok(Table::new()),
        Json::Null => Ok(Table::new()),
        _ => Err(invalid("arguments and headers must be a JSON object")),
    }
}

/// Lends the value to `take`, since it may borrow a table or an array that is built here. It is
/// shallow enough to go into a table.
pub fn value_from_json<R>(json: &Json, take: impl FnOnce(Value<'_>) -> R) -> Result<R, Refusal> {
    lend(json, MAX_DEPTH - 1, take)
}

fn table_of(object: &Map<String, Json>, levels_left: usize) -> Result<Table, Refusal> {
    let mut table = Table::new();
    for (key, json) in object {
        check_length("the key of an argument or a header", key)?;
        lend(json, levels_left, |value| table.push(key, value))?;
    }
    Ok(table)
}

fn array_of(items: &[Json], levels_left: usize) -> Result<Array, Refusal> {
    let mut array = Array::new();
    items.iter().try_for_each(|json| lend(json, levels_left, |value| array.push(value)))?;
    Ok(array)
}

fn lend<R>(
    json: &Json,
    levels_left: usize,
    take: impl FnOnce(Value<'_>) -> R,
) -> Result<R, Refusal> {
    let deeper = || {
        let too_deep = || invalid(format!("values may be nested at most {MAX_DEPTH} levels deep"));
        levels_left.checked_sub(1).ok_or_else(too_deep)
    };
    Ok(match json {
        Json::Null => take(Value::Void),
        Json::Bool(flag) => take(Value::Bool(*flag)),
        Json::Number(number) => take(match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => Value::I64(integer),
            (None, Some(float)) if number.is_f64() => Value::F64(float),
            _ => return Err(invalid(format!("{number} is over the maximum, {}", i64::MAX))),
        }),
        Json::String(text) => take(text.as_str().into()),
        Json::Array(items) => take(Value::Array(array_of(items, deeper()?)?.view())),
        Json::Object(object) => take(Value::Table(table_of(object, deeper()?)?.view())),
    })
}
