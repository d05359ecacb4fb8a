//! Splitting a byte stream into frames, and writing them.

use crate::DecodeError;
use crate::method::Method;
use crate::primitive::Reader;

/// What a client sends first.
pub const PROTOCOL_HEADER: [u8; 8] = *b"AMQP\x00\x00\x09\x01";

/// The bytes of a frame that are not payload: type, channel, size and the end octet.
pub const FRAME_OVERHEAD: usize = PREFIX_LEN + 1;

/// The only class whose methods carry content.
pub const BASIC_CLASS: u16 = 60;

const PREFIX_LEN: usize = 7;
const FRAME_END: u8 = 0xCE;
const MAX_PAYLOAD: usize = u32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FrameKind {
    Method = 1,
    Header = 2,
    Body = 3,
    Heartbeat = 8,
}

impl TryFrom<u8> for FrameKind {
    type Error = DecodeError;

    #[inline]
    fn try_from(octet: u8) -> Result<Self, DecodeError> {
        [Self::Method, Self::Header, Self::Body, Self::Heartbeat]
            .into_iter()
            .find(|&kind| kind as u8 == octet)
            .ok_or(DecodeError::UnknownFrameType(octet))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub kind: FrameKind,
    pub channel: u16,
    pub payload: &'a [u8],
}

impl Frame<'_> {
    /// How many bytes of the input this frame took.
    #[inline]
    pub fn wire_len(&self) -> usize {
        self.payload.len() + FRAME_OVERHEAD
    }
}

/// The frame at the start of `input`, or `None` until all of it has arrived.
///
/// An unknown type or an excessive size is refused from the first seven bytes, so the caller never
/// has to buffer more than `max_payload` plus [`FRAME_OVERHEAD`].
#[inline]
pub fn parse(input: &[u8], max_payload: usize) -> Result<Option<Frame<'_>>, DecodeError> {
    let Some((prefix, rest)) = input.split_first_chunk::<PREFIX_LEN>() else {
        return Ok(None);
    };
    let mut prefix = Reader(prefix);
    let kind = FrameKind::try_from(prefix.u8()?)?;
    let channel = prefix.u16()?;
    let size = prefix.u32()?;
    if size as usize > max_payload {
        return Err(DecodeError::FrameTooLarge { size, max: max_payload as u32 });
    }
    match rest.split_at_checked(size as usize) {
        Some((payload, [FRAME_END, ..])) => Ok(Some(Frame { kind, channel, payload })),
        Some((_, &[other, ..])) => Err(DecodeError::BadFrameEnd(other)),
        _ => Ok(None),
    }
}

/// The payload of a header frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContentHeader<'a> {
    pub class_id: u16,
    pub body_size: u64,
    /// The flags and the list, which [`Properties::parse`](crate::properties::Properties::parse)
    /// has yet to validate.
    pub properties: &'a [u8],
}

impl<'a> ContentHeader<'a> {
    #[inline]
    pub fn parse(payload: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader(payload);
        let class_id = reader.u16()?;
        let _weight = reader.u16()?;
        let body_size = reader.u64()?;
        Ok(Self { class_id, body_size, properties: reader.0 })
    }
}

pub fn write_heartbeat(out: &mut Vec<u8>) {
    write_frame(out, FrameKind::Heartbeat, 0, &[], &[]);
}

/// A short string over 255 bytes is cut.
#[inline(always)]
pub fn write_method(out: &mut Vec<u8>, channel: u16, method: &Method<'_>) {
    let start = out.len();
    out.extend_from_slice(&prefix(FrameKind::Method, channel, 0));
    method.write(out);
    let size = out.len() - start - PREFIX_LEN;
    out[start..][..PREFIX_LEN].copy_from_slice(&prefix(FrameKind::Method, channel, size));
    out.push(FRAME_END);
}

/// Writes what follows a publish, deliver, get-ok or return: the header frame, then the body frames.
#[inline]
pub fn write_content(
    out: &mut Vec<u8>,
    channel: u16,
    properties: &[u8],
    body: &[u8],
    frame_max: usize,
) {
    write_content_header(out, channel, properties, body.len() as u64);
    write_body(out, channel, body, frame_max);
}

/// `properties` are the flags and the list, so at least two bytes.
#[inline]
pub fn write_content_header(out: &mut Vec<u8>, channel: u16, properties: &[u8], body_size: u64) {
    let mut fixed = [0; 12];
    fixed[..2].copy_from_slice(&BASIC_CLASS.to_be_bytes());
    fixed[4..].copy_from_slice(&body_size.to_be_bytes());
    write_frame(out, FrameKind::Header, channel, &fixed, properties);
}

/// Writes frames of at most `frame_max` bytes, overhead included, and none for an empty body.
/// As in `connection.tune`, zero means no limit.
#[inline]
pub fn write_body(out: &mut Vec<u8>, channel: u16, body: &[u8], frame_max: usize) {
    let max_payload = match frame_max {
        0 => MAX_PAYLOAD,
        _ => frame_max.saturating_sub(FRAME_OVERHEAD).clamp(1, MAX_PAYLOAD),
    };
    for piece in body.chunks(max_payload) {
        write_frame(out, FrameKind::Body, channel, &[], piece);
    }
}

/// Writes a frame whose payload is `head` and then `tail`.
#[inline(always)]
fn write_frame(out: &mut Vec<u8>, kind: FrameKind, channel: u16, head: &[u8], tail: &[u8]) {
    let size = head.len() + tail.len();
    // Otherwise the end octet after a large payload could double the buffer.
    out.reserve(size + FRAME_OVERHEAD);
    out.extend_from_slice(&prefix(kind, channel, size));
    out.extend_from_slice(head);
    out.extend_from_slice(tail);
    out.push(FRAME_END);
}

#[inline(always)]
fn prefix(kind: FrameKind, channel: u16, size: usize) -> [u8; PREFIX_LEN] {
    let [c0, c1] = channel.to_be_bytes();
    let [s0, s1, s2, s3] = (size as u32).to_be_bytes();
    [kind as u8, c0, c1, s0, s1, s2, s3]
}
