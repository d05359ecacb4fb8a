use std::{fmt, iter};

use super::{MAX_DEPTH, Value};
use crate::DecodeError;
use crate::primitive::Reader;

/// A borrowed array: well-formed values, without the length prefix. Equality is byte for byte.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ArrayRef<'a>(pub(super) &'a [u8]);

impl<'a> ArrayRef<'a> {
    /// Validates every value, nested ones too, to a depth of [`MAX_DEPTH`].
    pub fn parse(values: &'a [u8]) -> Result<Self, DecodeError> {
        let array = Self(values);
        array.validate(MAX_DEPTH - 1)?;
        Ok(array)
    }

    pub(super) fn validate(self, levels_left: usize) -> Result<(), DecodeError> {
        let mut reader = Reader(self.0);
        while !reader.0.is_empty() {
            Value::read(&mut reader)?.validate(levels_left)?;
        }
        Ok(())
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Value<'a>> + Clone {
        let mut reader = Reader(self.0);
        // The values are well-formed, so a read fails only at their end.
        iter::from_fn(move || Value::read(&mut reader).ok())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn to_array(self) -> Array {
        Array(self.0.to_vec())
    }
}

impl fmt::Debug for ArrayRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// An owned [`ArrayRef`]. An empty one allocates nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Array(Vec<u8>);

impl Array {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub fn view(&self) -> ArrayRef<'_> {
        ArrayRef(&self.0)
    }

    pub fn push(&mut self, value: Value<'_>) {
        value.write(&mut self.0);
    }

    #[must_use]
    pub fn with(mut self, value: Value<'_>) -> Self {
        self.push(value);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> + Clone {
        self.view().iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<Value<'a>> for Array {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(values: I) -> Self {
        values.into_iter().fold(Self::new(), Self::with)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
