//! The AMQP 0-9-1 codec, free of I/O.
//!
//! Decoding borrows from the input and never allocates. Encoding appends to the caller's buffer.

mod error;
pub mod frame;
pub mod method;
mod primitive;
pub mod properties;
pub mod reply;
pub mod table;

pub use error::DecodeError;
