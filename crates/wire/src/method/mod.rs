//! The methods of AMQP 0-9-1, with RabbitMQ's extensions.

mod catalogue;
mod define;
mod fields;

pub use catalogue::Method;

use crate::DecodeError;
use crate::primitive::Reader;

/// The two numbers that open a method frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MethodId {
    pub class: u16,
    pub method: u16,
}

impl MethodId {
    /// The id in a method frame's payload, whether or not the rest of it can be decoded.
    #[inline]
    pub fn of(payload: &[u8]) -> Option<Self> {
        Self::read(&mut Reader(payload)).ok()
    }

    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { class: reader.u16()?, method: reader.u16()? })
    }

    /// Publish, deliver and ack occur once per message. Their code is inlined into the caller, while
    /// all other methods share one function.
    #[inline(always)]
    const fn is_hot(self) -> bool {
        matches!(self, Self { class: 60, method: 40 | 60 | 80 })
    }
}

impl<'a> Method<'a> {
    /// Decodes the whole payload of a method frame.
    #[inline(always)]
    pub fn parse(payload: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader(payload);
        let id = MethodId::read(&mut reader)?;
        if id.is_hot() {
            return Self::decode::<true>(id, reader);
        }
        // Returned directly, this call's result would force the hot methods through memory too.
        let method = Self::decode_cold(id, reader)?;
        Ok(method)
    }

    #[inline(never)]
    fn decode_cold(id: MethodId, arguments: Reader<'a>) -> Result<Self, DecodeError> {
        Self::decode::<false>(id, arguments)
    }

    #[inline(always)]
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if self.id().is_hot() { self.encode::<true>(out) } else { self.encode_cold(out) }
    }

    #[inline(never)]
    fn encode_cold(&self, out: &mut Vec<u8>) {
        self.encode::<false>(out);
    }
}
