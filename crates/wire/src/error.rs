use crate::table::MAX_DEPTH;

/// Why some bytes are not AMQP 0-9-1.
///
/// The texts of frame errors start with RabbitMQ's term for them, which is what people search for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("unknown_frame: type {0} is not method (1), header (2), body (3) or heartbeat (8)")]
    UnknownFrameType(u8),
    #[error("frame_too_large: payload of {size} bytes, limit {max}; keep within frame_max")]
    FrameTooLarge { size: u32, max: u32 },
    #[error("invalid_frame_end_marker: {0} instead of 206; check the frame's declared size")]
    BadFrameEnd(u8),
    #[error("class {class} has no method {method} in AMQP 0-9-1")]
    UnknownMethod { class: u16, method: u16 },
    #[error("the data ends in the middle of a field; check the declared lengths")]
    Truncated,
    #[error("bytes are left over after the last field; check the declared lengths")]
    TrailingBytes,
    #[error("a name or tag is not valid UTF-8")]
    NotUtf8,
    #[error("unknown field type '{}' in a table or array; use RabbitMQ's types", .0.escape_ascii())]
    UnknownFieldType(u8),
    #[error("tables and arrays are nested more than {MAX_DEPTH} deep; flatten them")]
    TooDeep,
    #[error("property flags {0:#06x} announce more than the 14 properties of class basic")]
    UnknownProperty(u16),
}
