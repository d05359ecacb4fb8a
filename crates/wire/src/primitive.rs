//! Big-endian numbers and length-prefixed strings, from which all else is built.

use crate::DecodeError;
use crate::table::TableRef;

/// The most bytes that a short string holds.
pub(crate) const SHORT_STRING_MAX: usize = u8::MAX as usize;

/// The bytes that are still to be decoded.
#[derive(Clone)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(DecodeError::Truncated)?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Truncated)
    }

    #[inline(always)]
    pub(crate) fn u8(&mut self) -> Result<u8, DecodeError> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline(always)]
    pub(crate) fn u16(&mut self) -> Result<u16, DecodeError> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self) -> Result<u32, DecodeError> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline(always)]
    pub(crate) fn u64(&mut self) -> Result<u64, DecodeError> {
        self.array().map(u64::from_be_bytes)
    }

    #[inline(always)]
    pub(crate) fn short_string(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = self.u8()?;
        self.take(len.into())
    }

    #[inline(always)]
    pub(crate) fn long_string(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = self.u32()?;
        self.take(len as usize)
    }

    #[inline(always)]
    pub(crate) fn table(&mut self) -> Result<TableRef<'a>, DecodeError> {
        TableRef::parse(self.long_string()?)
    }

    #[inline(always)]
    pub(crate) fn finish(&self) -> Result<(), DecodeError> {
        if self.0.is_empty() { Ok(()) } else { Err(DecodeError::TrailingBytes) }
    }
}

/// Cuts what does not fit.
#[inline(always)]
pub(crate) fn write_short_string(out: &mut Vec<u8>, bytes: &[u8]) {
    let len = bytes.len().min(SHORT_STRING_MAX);
    out.push(len as u8);
    out.extend_from_slice(&bytes[..len]);
}

/// Cuts what does not fit.
#[inline]
pub(crate) fn write_long_string(out: &mut Vec<u8>, bytes: &[u8]) {
    let len = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
    out.extend_from_slice(&len.to_be_bytes());
    out.extend_from_slice(&bytes[..len as usize]);
}
