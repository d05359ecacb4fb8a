//! What routing reads from a message.

use leveret_wire::properties::Properties;
use leveret_wire::table::{TableRef, Value};

/// Whether a message has routing keys besides the one that it was published with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraKeys {
    /// Those in its `CC` and `BCC` headers.
    FromHeaders,
    /// None, whatever its headers say: a dead-letter routing key has replaced them.
    None,
}

#[derive(Clone, Copy)]
pub struct RouteInput<'a> {
    pub routing_key: &'a [u8],
    pub properties: &'a Properties<'a>,
    pub extra_keys: ExtraKeys,
    /// The message has waited out its `x-delay`, so no exchange holds it again.
    pub release: bool,
}

impl<'a> RouteInput<'a> {
    #[inline]
    pub(super) fn headers(&self) -> TableRef<'a> {
        self.properties.headers.unwrap_or_default()
    }

    #[inline]
    pub fn for_each_key(&self, mut visit: impl FnMut(&'a [u8])) {
        visit(self.routing_key);
        if self.extra_keys == ExtraKeys::FromHeaders {
            for (name, value) in self.headers().iter() {
                if matches!(name, b"CC" | b"BCC") {
                    listed_keys(value).for_each(&mut visit);
                }
            }
        }
    }
}

/// The routing keys in the value of a `CC` or `BCC` header.
#[inline]
pub(crate) fn listed_keys(header: Value<'_>) -> impl Iterator<Item = &[u8]> {
    let items = if let Value::Array(items) = header { items } else { Default::default() };
    items.iter().filter_map(|item| item.as_bytes())
}

/// How long an `x-delayed-message` exchange holds the message. As in RabbitMQ's plugin, `x-delay`
/// is an integer, a float or a string of digits, and outside 1 to 2³² − 1 it means no delay.
pub fn delay_ms(properties: &Properties<'_>) -> Option<u64> {
    let delay = match properties.headers?.get("x-delay")? {
        Value::F32(number) => number as i64,
        Value::F64(number) => number as i64,
        Value::Str(text) | Value::Bytes(text) => str::from_utf8(text).ok()?.parse().ok()?,
        other => other.as_integer()?,
    };
    u32::try_from(delay).ok().filter(|&delay| delay > 0).map(u64::from)
}
