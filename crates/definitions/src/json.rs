//! Reads JSON text as editors save it.

use leveret_core::refusal::Refusal;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::invalid;

/// Reads the body of a request. No body counts as `{}`, and a key that is null as absent.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let is_empty = body.trim_ascii().is_empty();
    from_object(if is_empty { Map::new() } else { object(body)? })
}

pub(crate) fn from_object<T: DeserializeOwned>(
    mut object: Map<String, Value>,
) -> Result<T, Refusal> {
    object.retain(|_, value| !value.is_null());
    serde_json::from_value(object.into()).map_err(|cause| invalid(cause.to_string()))
}

/// Its errors quote nothing of the text, which may hold passwords.
pub(crate) fn object<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Refusal> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] = bytes {
        return Err(invalid(
            "the text is in UTF-16, as Windows PowerShell writes it; save it as UTF-8",
        ));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = str::from_utf8(bytes).map_err(|cause| {
        let line = bytes[..cause.valid_up_to()].split(|&byte| byte == b'\n').count();
        invalid(format!("line {line} is not valid UTF-8; save the text as UTF-8"))
    })?;
    if !text.trim_start().starts_with('{') {
        return Err(invalid("expected a JSON object, which starts with {"));
    }
    serde_json::from_str(text).map_err(|cause| invalid(format!("not valid JSON: {cause}")))
}
