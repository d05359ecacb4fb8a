//! A message's properties: 16 flags that say which are present, then their values.

use crate::DecodeError;
use crate::primitive::{Reader, write_long_string, write_short_string};
use crate::table::TableRef;

const FIRST_FLAG: u16 = 1 << 15;

/// A fifteenth property, and the mark that more flags follow. A consumer would misread the list.
const UNKNOWN_FLAGS: u16 = 0b11;

/// Generates the struct and its codec from the properties in their order on the wire.
macro_rules! define_properties {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)+) => {
        /// The properties of class basic. Strings need not be UTF-8, and empty is not absent.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Properties<'a> {
            $($(#[$doc])* pub $name: Option<$type>,)+
        }

        impl<'a> Properties<'a> {
            /// Validates all of `raw`, headers included.
            // Inlined, the caller pays nothing to store the properties that it does not look at.
            #[inline(always)]
            pub fn parse(raw: &'a [u8]) -> Result<Self, DecodeError> {
                let mut reader = Reader(raw);
                let flags = reader.u16()?;
                if flags & UNKNOWN_FLAGS != 0 {
                    return Err(DecodeError::UnknownProperty(flags));
                }
                let properties = Self {$(
                    $name: match flags & FIRST_FLAG >> Position::$name as u16 {
                        0 => None,
                        _ => Some(Property::read(&mut reader)?),
                    },
                )+};
                reader.finish()?;
                Ok(properties)
            }

            /// Appends the flags and the list. A string over 255 bytes is cut.
            pub fn write(&self, out: &mut Vec<u8>) {
                let mut flags = 0;
                $(if self.$name.is_some() {
                    flags |= FIRST_FLAG >> Position::$name as u16;
                })+
                out.extend_from_slice(&flags.to_be_bytes());
                $(if let Some(value) = self.$name {
                    value.write(out);
                })+
            }
        }

        #[expect(non_camel_case_types, reason = "the variants are named after the fields")]
        enum Position {
            $($name,)+
        }
    };
}

define_properties! {
    content_type: &'a [u8],
    content_encoding: &'a [u8],
    headers: TableRef<'a>,
    /// 2 is persistent.
    delivery_mode: u8,
    priority: u8,
    correlation_id: &'a [u8],
    reply_to: &'a [u8],
    /// Milliseconds, in decimal digits.
    expiration: &'a [u8],
    message_id: &'a [u8],
    /// Seconds since the Unix epoch.
    timestamp: u64,
    /// `type` in the specification.
    kind: &'a [u8],
    user_id: &'a [u8],
    app_id: &'a [u8],
    cluster_id: &'a [u8],
}

trait Property<'a>: Sized {
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError>;
    fn write(self, out: &mut Vec<u8>);
}

impl<'a> Property<'a> for &'a [u8] {
    #[inline(always)]
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        reader.short_string()
    }

    fn write(self, out: &mut Vec<u8>) {
        write_short_string(out, self);
    }
}

impl<'a> Property<'a> for TableRef<'a> {
    #[inline(always)]
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        reader.table()
    }

    fn write(self, out: &mut Vec<u8>) {
        write_long_string(out, self.as_bytes());
    }
}

impl Property<'_> for u8 {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.u8()
    }

    fn write(self, out: &mut Vec<u8>) {
        out.push(self);
    }
}

impl Property<'_> for u64 {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.u64()
    }

    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_be_bytes());
    }
}
