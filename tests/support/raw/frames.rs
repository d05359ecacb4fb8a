//! Frames as bytes, for a test to join, reorder or spoil.

use leveret_wire::frame;
use leveret_wire::method::Method;
use leveret_wire::properties::Properties;
use leveret_wire::table::TableRef;

pub const FRAME_MAX: u32 = 131_072;
pub const NO_PROPERTIES: &[u8] = &[0, 0];

const HEADERS_FLAG: [u8; 2] = [0x20, 0];

pub const CHANNEL_CLOSE: Method =
    Method::ChannelClose { reply_code: 200, reply_text: "", class_id: 0, method_id: 0 };
pub const CONNECTION_CLOSE: Method =
    Method::ConnectionClose { reply_code: 200, reply_text: "", class_id: 0, method_id: 0 };

/// A frame of any type, with any payload.
pub fn frame(kind: u8, channel: u16, payload: &[u8]) -> Vec<u8> {
    [&[kind][..], &channel.to_be_bytes(), &long_string(payload), &[0xCE]].concat()
}

/// `bytes` after their 32-bit length, which is also how tables and arrays are written.
pub fn long_string(bytes: &[u8]) -> Vec<u8> {
    [&u32::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}

pub fn heartbeat(channel: u16) -> Vec<u8> {
    frame(8, channel, &[])
}

pub fn method(channel: u16, method: Method) -> Vec<u8> {
    let mut out = Vec::new();
    frame::write_method(&mut out, channel, &method);
    out
}

pub fn header(channel: u16, body_size: u64, properties: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    frame::write_content_header(&mut out, channel, properties, body_size);
    out
}

pub fn body(channel: u16, bytes: &[u8]) -> Vec<u8> {
    frame(3, channel, bytes)
}

/// Only the method of a publish to a queue.
pub fn publish(channel: u16, queue: &str) -> Vec<u8> {
    let routing_key = queue.as_bytes();
    let (mandatory, immediate) = (false, false);
    method(channel, Method::BasicPublish { exchange: b"", routing_key, mandatory, immediate })
}

/// All the frames of a publish to a queue.
pub fn publication(channel: u16, queue: &str, properties: &[u8], body: &[u8]) -> Vec<u8> {
    let mut out = publish(channel, queue);
    frame::write_content(&mut out, channel, properties, body, FRAME_MAX as usize);
    out
}

pub fn properties(properties: Properties) -> Vec<u8> {
    let mut out = Vec::new();
    properties.write(&mut out);
    out
}

/// Properties that are only a headers table of these entries, well-formed or not.
pub fn headers(entries: &[u8]) -> Vec<u8> {
    [&HEADERS_FLAG[..], &long_string(entries)].concat()
}

/// The entries of a table that has `depth` levels, its own included.
pub fn nested(depth: usize) -> Vec<u8> {
    (1..depth).fold(Vec::new(), |inner, _| [&b"\x01kF"[..], &long_string(&inner)].concat())
}

pub fn consume<'a>(queue: &'a str, consumer_tag: &'a str, no_ack: bool) -> Method<'a> {
    let (no_local, exclusive, nowait, arguments) = (false, false, false, TableRef::default());
    Method::BasicConsume { queue, consumer_tag, no_local, no_ack, exclusive, nowait, arguments }
}

pub fn declare_exclusive(queue: &str) -> Method<'_> {
    Method::QueueDeclare {
        queue,
        passive: false,
        durable: false,
        exclusive: true,
        auto_delete: false,
        nowait: false,
        arguments: TableRef::default(),
    }
}
