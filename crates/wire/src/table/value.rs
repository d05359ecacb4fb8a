use super::{ArrayRef, TableRef};
use crate::DecodeError;
use crate::primitive::{Reader, write_long_string};

/// A value in a table or an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    I8(i8),
    U8(u8),
    I16(i16),
    U16(u16),
    I32(i32),
    U32(u32),
    I64(i64),
    F32(f32),
    F64(f64),
    /// `value` divided by ten to the power of `scale`.
    Decimal {
        scale: u8,
        value: u32,
    },
    /// A long string, which need not be UTF-8.
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    /// Seconds since the Unix epoch.
    Timestamp(u64),
    Void,
    Array(ArrayRef<'a>),
    Table(TableRef<'a>),
}

impl<'a> Value<'a> {
    /// An integer of any width.
    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::I8(n) => Some(n.into()),
            Self::U8(n) => Some(n.into()),
            Self::I16(n) => Some(n.into()),
            Self::U16(n) => Some(n.into()),
            Self::I32(n) => Some(n.into()),
            Self::U32(n) => Some(n.into()),
            Self::I64(n) => Some(n),
            _ => None,
        }
    }

    /// The bytes of a `Str`. A `Bytes` is not a string to RabbitMQ, so it gives `None`.
    #[inline]
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        match *self {
            Self::Str(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// A `Str` that is valid UTF-8.
    #[inline]
    pub fn as_str(&self) -> Option<&'a str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        match *self {
            Self::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    /// The type's name in RabbitMQ's error texts.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Bool(_) => "bool",
            Self::I8(_) => "byte",
            Self::U8(_) => "unsignedbyte",
            Self::I16(_) => "short",
            Self::U16(_) => "unsignedshort",
            Self::I32(_) => "signedint",
            Self::U32(_) => "unsignedint",
            Self::I64(_) => "long",
            Self::F32(_) => "float",
            Self::F64(_) => "double",
            Self::Decimal { .. } => "decimal",
            Self::Str(_) => "longstr",
            Self::Bytes(_) => "binary",
            Self::Timestamp(_) => "timestamp",
            Self::Void => "void",
            Self::Array(_) => "array",
            Self::Table(_) => "table",
        }
    }

    /// Does not look inside a table or an array: that is the job of `validate`.
    ///
    /// The type letters are RabbitMQ's, which every client follows, not the specification's.
    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        Ok(match reader.u8()? {
            b't' => Self::Bool(reader.u8()? != 0),
            b'b' => Self::I8(i8::from_be_bytes(reader.array()?)),
            b'B' => Self::U8(reader.u8()?),
            b's' => Self::I16(i16::from_be_bytes(reader.array()?)),
            b'u' => Self::U16(reader.u16()?),
            b'I' => Self::I32(i32::from_be_bytes(reader.array()?)),
            b'i' => Self::U32(reader.u32()?),
            b'l' | b'L' => Self::I64(i64::from_be_bytes(reader.array()?)),
            b'f' => Self::F32(f32::from_be_bytes(reader.array()?)),
            b'd' => Self::F64(f64::from_be_bytes(reader.array()?)),
            b'D' => Self::Decimal { scale: reader.u8()?, value: reader.u32()? },
            b'S' => Self::Str(reader.long_string()?),
            b'x' => Self::Bytes(reader.long_string()?),
            b'T' => Self::Timestamp(reader.u64()?),
            b'V' => Self::Void,
            b'A' => Self::Array(ArrayRef(reader.long_string()?)),
            b'F' => Self::Table(TableRef(reader.long_string()?)),
            letter => return Err(DecodeError::UnknownFieldType(letter)),
        })
    }

    #[inline]
    pub(super) fn validate(self, levels_left: usize) -> Result<(), DecodeError> {
        match self {
            Self::Array(_) | Self::Table(_) if levels_left == 0 => Err(DecodeError::TooDeep),
            Self::Array(array) => array.validate(levels_left - 1),
            Self::Table(table) => table.validate(levels_left - 1),
            _ => Ok(()),
        }
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        fn fixed(out: &mut Vec<u8>, letter: u8, bytes: &[u8]) {
            out.push(letter);
            out.extend_from_slice(bytes);
        }
        fn prefixed(out: &mut Vec<u8>, letter: u8, bytes: &[u8]) {
            out.push(letter);
            write_long_string(out, bytes);
        }
        match self {
            Self::Bool(flag) => fixed(out, b't', &[flag.into()]),
            Self::I8(n) => fixed(out, b'b', &n.to_be_bytes()),
            Self::U8(n) => fixed(out, b'B', &[n]),
            Self::I16(n) => fixed(out, b's', &n.to_be_bytes()),
            Self::U16(n) => fixed(out, b'u', &n.to_be_bytes()),
            Self::I32(n) => fixed(out, b'I', &n.to_be_bytes()),
            Self::U32(n) => fixed(out, b'i', &n.to_be_bytes()),
            Self::I64(n) => fixed(out, b'l', &n.to_be_bytes()),
            Self::F32(n) => fixed(out, b'f', &n.to_be_bytes()),
            Self::F64(n) => fixed(out, b'd', &n.to_be_bytes()),
            Self::Decimal { scale, value } => {
                fixed(out, b'D', &[scale]);
                out.extend_from_slice(&value.to_be_bytes());
            }
            Self::Str(bytes) => prefixed(out, b'S', bytes),
            Self::Bytes(bytes) => prefixed(out, b'x', bytes),
            Self::Timestamp(seconds) => fixed(out, b'T', &seconds.to_be_bytes()),
            Self::Void => out.push(b'V'),
            Self::Array(array) => prefixed(out, b'A', array.as_bytes()),
            Self::Table(table) => prefixed(out, b'F', table.as_bytes()),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Str(text.as_bytes())
    }
}
