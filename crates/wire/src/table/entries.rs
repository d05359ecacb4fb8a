use std::{fmt, iter};

use serde::{Deserialize, Serialize};

use super::{MAX_DEPTH, Value};
use crate::DecodeError;
use crate::primitive::{Reader, write_short_string};

/// A borrowed table: well-formed entries, without the length prefix. Equality is byte for byte.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TableRef<'a>(pub(super) &'a [u8]);

impl<'a> TableRef<'a> {
    /// Validates every entry, nested ones too, to a depth of [`MAX_DEPTH`].
    #[inline]
    pub fn parse(entries: &'a [u8]) -> Result<Self, DecodeError> {
        let table = Self(entries);
        table.validate(MAX_DEPTH - 1)?;
        Ok(table)
    }

    pub(super) fn validate(self, levels_left: usize) -> Result<(), DecodeError> {
        let mut reader = Reader(self.0);
        while !reader.0.is_empty() {
            reader.short_string()?;
            Value::read(&mut reader)?.validate(levels_left)?;
        }
        Ok(())
    }

    /// The entries in their order on the wire. Keys need not be UTF-8, nor unique.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], Value<'a>)> + Clone {
        let mut reader = Reader(self.0);
        // The entries are well-formed, so a read fails only at their end.
        iter::from_fn(move || Some((reader.short_string().ok()?, Value::read(&mut reader).ok()?)))
    }

    /// The first value under `key`.
    #[inline]
    pub fn get(self, key: impl AsRef<[u8]>) -> Option<Value<'a>> {
        let wanted = key.as_ref();
        self.iter().find_map(|(key, value)| (key == wanted).then_some(value))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn to_table(self) -> Table {
        Table(self.0.to_vec())
    }
}

impl fmt::Debug for TableRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.iter().map(|(key, value)| (String::from_utf8_lossy(key), value));
        f.debug_map().entries(entries).finish()
    }
}

/// An owned [`TableRef`]. An empty one allocates nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>")]
pub struct Table(Vec<u8>);

impl Table {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub fn view(&self) -> TableRef<'_> {
        TableRef(&self.0)
    }

    /// Appends an entry, even if its key is already there. A key is cut to 255 bytes.
    ///
    /// Depth is not checked: wrapping a client's table in another may exceed [`MAX_DEPTH`].
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: Value<'_>) {
        write_short_string(&mut self.0, key.as_ref());
        value.write(&mut self.0);
    }

    #[must_use]
    pub fn with(mut self, key: impl AsRef<[u8]>, value: Value<'_>) -> Self {
        self.push(key, value);
        self
    }

    /// The first value under `key`.
    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value<'_>> {
        self.view().get(key)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Value<'_>)> + Clone {
        self.view().iter()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same entries in key order, so that tables which differ only in order become equal.
    /// Duplicate keys and nested tables keep their order.
    #[must_use]
    pub fn sorted(&self) -> Self {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_by_key(|&(key, _)| key);
        entries.into_iter().collect()
    }
}

impl TryFrom<Vec<u8>> for Table {
    type Error = DecodeError;

    fn try_from(entries: Vec<u8>) -> Result<Self, DecodeError> {
        TableRef::parse(&entries)?;
        Ok(Self(entries))
    }
}

impl<'a, K: AsRef<[u8]>> FromIterator<(K, Value<'a>)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, Value<'a>)>>(entries: I) -> Self {
        entries.into_iter().fold(Self::new(), |table, (key, value)| table.with(key, value))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
