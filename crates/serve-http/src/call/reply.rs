//! The usual successful answers.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::{Failure, Result};

pub(crate) const JSON: &str = "application/json";

pub(crate) fn json(value: &Value) -> Response {
    ([(header::CONTENT_TYPE, JSON)], value.to_string()).into_response()
}

pub(crate) fn ok(value: Value) -> Result {
    Ok(json(&value))
}

pub(crate) fn found(value: Option<Value>) -> Result {
    ok(value.ok_or_else(Failure::not_found)?)
}

pub(crate) fn done() -> Result {
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(crate) fn stored(is_new: bool) -> Result {
    if is_new { Ok(StatusCode::CREATED.into_response()) } else { done() }
}

pub(crate) fn deleted(was_there: bool) -> Result {
    if was_there { done() } else { Err(Failure::not_found()) }
}

/// Adds the fields of one JSON object to another.
pub(crate) fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
