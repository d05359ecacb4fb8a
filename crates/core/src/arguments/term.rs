//! Values as RabbitMQ's error texts show them, which is as Erlang terms.

use std::fmt::{Display, Formatter, Result};

use leveret_wire::table::Value;

/// Shows a string as `<<"text">>`.
pub(crate) struct Term<'a>(pub Value<'a>);

/// Shows a string as it is, and anything else as a [`Term`].
pub(crate) struct Bare<'a>(pub Value<'a>);

impl Display for Term<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.0 {
            Value::Bool(flag) => flag.fmt(f),
            Value::F32(number) => write!(f, "{:?}", f64::from(number)),
            Value::F64(number) => write!(f, "{number:?}"),
            Value::Decimal { scale, value } => write!(f, "{{{scale},{value}}}"),
            Value::Str(bytes) | Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok("") => f.write_str("<<>>"),
                Ok(text) if text.is_ascii() => write!(f, "<<{text:?}>>"),
                Ok(text) => write!(f, "<<{text:?}/utf8>>"),
                Err(_) => write!(f, "<<{}>>", joined(bytes.iter().map(u8::to_string))),
            },
            Value::Timestamp(seconds) => seconds.fmt(f),
            Value::Void => f.write_str("undefined"),
            Value::Array(array) => {
                let items = array.iter().map(|item| format!("{{{}}}", typed(item)));
                write!(f, "[{}]", joined(items))
            }
            Value::Table(table) => {
                let entries = table
                    .iter()
                    .map(|(key, value)| format!("{{{},{}}}", Term(Value::Str(key)), typed(value)));
                write!(f, "[{}]", joined(entries))
            }
            integer => integer.as_integer().unwrap_or_default().fmt(f),
        }
    }
}

impl Display for Bare<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.0 {
            Value::Str(bytes) | Value::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            other => Term(other).fmt(f),
        }
    }
}

fn typed(value: Value<'_>) -> String {
    format!("{},{}", value.type_name(), Term(value))
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}
