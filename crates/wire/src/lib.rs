//! The AMQP 0-9-1 codec, free of I/O.
//!
//! Decoding borrows from the input and never allocates. Encoding appends to the caller's buffer.

mod error;
mod primitive;
pub mod reply;
pub mod table;

pub use error::DecodeError;
