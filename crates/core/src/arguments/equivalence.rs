//! Compares a second declaration of a queue or an exchange with the first.

use std::fmt::Display;

use leveret_wire::table::Value;

use super::term::Bare;
use crate::refusal::{Refusal, RefusalKind, Resource};

/// The form in which values are compared: a number's width and a string's type do not count.
#[inline]
pub(crate) fn comparable(value: Value<'_>) -> Value<'_> {
    match value {
        Value::F32(number) => Value::F64(number.into()),
        Value::Bytes(bytes) => Value::Str(bytes),
        other => other.as_integer().map_or(other, Value::I64),
    }
}

pub(crate) fn check_field<T: PartialEq + Display>(
    resource: Resource<'_>,
    name: &str,
    current: T,
    received: T,
) -> Result<(), Refusal> {
    if current == received {
        return Ok(());
    }
    Err(inequivalent(resource, name, format!("'{current}'"), format!("'{received}'")))
}

pub(crate) fn check_argument(
    resource: Resource<'_>,
    name: &str,
    current: Option<Value<'_>>,
    received: Option<Value<'_>>,
) -> Result<(), Refusal> {
    if current.map(comparable) == received.map(comparable) {
        return Ok(());
    }
    let on_both_sides = current.is_some() && received.is_some();
    let show = |value: Option<Value<'_>>| match value {
        None => "none".to_owned(),
        Some(value) if on_both_sides => format!("'{}'", Bare(value)),
        Some(value) => format!("the value '{}' of type '{}'", Bare(value), value.type_name()),
    };
    Err(inequivalent(resource, name, show(current), show(received)))
}

fn inequivalent(resource: Resource<'_>, name: &str, current: String, received: String) -> Refusal {
    RefusalKind::PreconditionFailed.because(format!(
        "inequivalent arg '{name}' for {resource}: received {received} but current is {current}"
    ))
}
