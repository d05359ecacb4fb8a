//! The kinds of method argument. Each has a Rust type, and a function of its name to read and write it.

use crate::DecodeError;
use crate::primitive::{Reader, SHORT_STRING_MAX, write_long_string, write_short_string};
use crate::table::TableRef;

macro_rules! field_type {
    (bit, $a:lifetime) => { bool };
    (text, $a:lifetime) => { &$a str };
    (short_string, $a:lifetime) => { &$a [u8] };
    (long_string, $a:lifetime) => { &$a [u8] };
    (table, $a:lifetime) => { $crate::table::TableRef<$a> };
    ($integer:ident, $a:lifetime) => { $integer };
}
pub(super) use field_type;

/// A method's bits are all adjacent and at most eight, so they share one octet, lowest bit first.
pub(super) struct FieldReader<'a> {
    reader: Reader<'a>,
    bits: Option<u8>,
}

macro_rules! read_plainly {
    ($a:lifetime: $($kind:ident)*) => {$(
        #[inline(always)]
        pub(super) fn $kind(&mut self) -> Result<field_type!($kind, $a), DecodeError> {
            self.reader.$kind()
        }
    )*};
}

impl<'a> FieldReader<'a> {
    #[inline(always)]
    pub(super) fn new(reader: Reader<'a>) -> Self {
        Self { reader, bits: None }
    }

    read_plainly!('a: u8 u16 u32 u64 short_string long_string table);

    #[inline(always)]
    pub(super) fn bit(&mut self) -> Result<bool, DecodeError> {
        let bits = self.bits.map_or_else(|| self.reader.u8(), Ok)?;
        self.bits = Some(bits >> 1);
        Ok(bits & 1 == 1)
    }

    pub(super) fn text(&mut self) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.reader.short_string()?).map_err(|_| DecodeError::NotUtf8)
    }

    #[inline(always)]
    pub(super) fn finish(self) -> Result<(), DecodeError> {
        self.reader.finish()
    }
}

pub(super) struct FieldWriter<'o> {
    out: &'o mut Vec<u8>,
    bits_written: u8,
}

macro_rules! write_integers {
    ($($integer:ident)*) => {$(
        #[inline(always)]
        pub(super) fn $integer(&mut self, value: $integer) {
            self.out.extend_from_slice(&value.to_be_bytes());
        }
    )*};
}

impl<'o> FieldWriter<'o> {
    #[inline(always)]
    pub(super) fn new(out: &'o mut Vec<u8>) -> Self {
        Self { out, bits_written: 0 }
    }

    write_integers!(u8 u16 u32 u64);

    #[inline(always)]
    pub(super) fn bit(&mut self, value: bool) {
        let bit = u8::from(value) << self.bits_written;
        match self.out.last_mut() {
            Some(octet) if self.bits_written > 0 => *octet |= bit,
            _ => self.out.push(bit),
        }
        self.bits_written += 1;
    }

    /// Cuts between characters, so that what is sent is still UTF-8.
    pub(super) fn text(&mut self, text: &str) {
        self.short_string(&text.as_bytes()[..text.floor_char_boundary(SHORT_STRING_MAX)]);
    }

    #[inline(always)]
    pub(super) fn short_string(&mut self, bytes: &[u8]) {
        write_short_string(self.out, bytes);
    }

    pub(super) fn long_string(&mut self, bytes: &[u8]) {
        write_long_string(self.out, bytes);
    }

    pub(super) fn table(&mut self, table: TableRef<'_>) {
        self.long_string(table.as_bytes());
    }
}
