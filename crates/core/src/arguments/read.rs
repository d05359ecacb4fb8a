//! Reads one argument's value, or says what is wrong with it.

use leveret_wire::table::{TableRef, Value};

use crate::refusal::{Refusal, RefusalKind, Resource};

/// Ten years, the longest time to live that RabbitMQ takes.
pub(super) const LONGEST_SPAN_MS: u64 = 315_360_000_000;

/// What is wrong with a value, in RabbitMQ's words where it has any.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("\"expected integer, got {0}\"")]
    NotInteger(&'static str),
    #[error("{{unacceptable_type,{0}}}")]
    WrongType(&'static str),
    #[error("{{value_negative,{0}}}")]
    Negative(i64),
    #[error("{{value_zero,0}}")]
    Zero,
    #[error("{{value_too_large,{0}}}")]
    TooLong(u64),
    #[error("{{max_value_exceeded,{0}}}")]
    OverMaximum(u64),
    #[error("{0}")]
    Named(&'static str),
    #[error("\"{0}\"")]
    Explained(String),
}

impl Flaw {
    pub fn explained(text: impl Into<String>) -> Self {
        Self::Explained(text.into())
    }

    pub fn refusal(self, name: &str, queue: Resource<'_>) -> Refusal {
        RefusalKind::PreconditionFailed.because(format!("invalid arg '{name}' for {queue}: {self}"))
    }
}

pub(super) fn integer(value: Value<'_>) -> Result<i64, Flaw> {
    value.as_integer().ok_or(Flaw::NotInteger(value.type_name()))
}

pub(crate) fn count(value: Value<'_>) -> Result<u64, Flaw> {
    let number = integer(value)?;
    u64::try_from(number).map_err(|_| Flaw::Negative(number))
}

pub(super) fn span_ms(value: Value<'_>) -> Result<u64, Flaw> {
    match count(value)? {
        span @ ..=LONGEST_SPAN_MS => Ok(span),
        span => Err(Flaw::TooLong(span)),
    }
}

pub(super) fn positive_span_ms(value: Value<'_>) -> Result<u64, Flaw> {
    match span_ms(value)? {
        0 => Err(Flaw::Zero),
        span => Ok(span),
    }
}

pub(super) fn flag(value: Value<'_>) -> Result<bool, Flaw> {
    value.as_bool().ok_or(Flaw::WrongType(value.type_name()))
}

pub(crate) fn string(value: Value<'_>) -> Result<&[u8], Flaw> {
    value.as_bytes().ok_or(Flaw::WrongType(value.type_name()))
}

/// Reads an argument that names an exchange, which need not exist.
pub(crate) fn exchange_name<'a>(
    arguments: TableRef<'a>,
    name: &str,
    owner: Resource<'_>,
) -> Result<Option<&'a [u8]>, Refusal> {
    match arguments.get(name) {
        None => Ok(None),
        Some(Value::Str(exchange)) => Ok(Some(exchange)),
        Some(other) => Err(RefusalKind::PreconditionFailed
            .because(format!("invalid type '{}' for arg '{name}' in {owner}", other.type_name()))),
    }
}

/// Refuses arguments that mean something only to other queue types.
pub(super) fn refuse_foreign(
    arguments: TableRef<'_>,
    foreign: &[&str],
    queue: Resource<'_>,
) -> Result<(), Refusal> {
    let first =
        arguments.iter().find_map(|(key, _)| foreign.iter().find(|name| name.as_bytes() == key));
    first.map_or(Ok(()), |name| {
        Err(RefusalKind::PreconditionFailed.because(format!(
            "invalid arg '{name}' for {queue} of queue type rabbit_classic_queue"
        )))
    })
}
