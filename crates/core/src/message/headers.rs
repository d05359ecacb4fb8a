//! The headers of a stored message.

use leveret_wire::properties::Properties;
use leveret_wire::table::{Table, Value};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

/// The raw properties with each named header set, or removed if it has no value.
#[cold]
pub fn edit_headers<'a>(
    properties: &Properties<'_>,
    edits: &[(&str, Option<Value<'_>>)],
    out: &'a mut Vec<u8>,
) -> &'a [u8] {
    let is_edited = |name: &[u8]| edits.iter().any(|(edited, _)| edited.as_bytes() == name);
    let kept = properties.headers.unwrap_or_default().iter().filter(|(name, _)| !is_edited(name));
    let added = edits.iter().filter_map(|(name, value)| Some((name.as_bytes(), (*value)?)));
    let headers: Table = kept.chain(added).collect();
    out.clear();
    Properties { headers: Some(headers.view()), ..*properties }.write(out);
    out
}

/// Identifies a header's value, the same in every release. Integers are equal across widths.
pub fn value_hash(value: Value<'_>) -> u128 {
    match (value, value.as_integer()) {
        (Value::Str(bytes) | Value::Bytes(bytes), _) => xxh3_128(bytes),
        (_, Some(number)) => xxh3_128_with_seed(&number.to_le_bytes(), 1),
        _ => xxh3_128_with_seed(Table::new().with("", value).view().as_bytes(), 2),
    }
}
