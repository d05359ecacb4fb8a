//! Turns the API's JSON into text for people and for scripts.

pub mod rows;
pub mod text;

use serde_json::Value;

/// A field by its dotted path, such as `queue.name`; null if it is missing.
pub fn field<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |value, key| &value[key])
}
