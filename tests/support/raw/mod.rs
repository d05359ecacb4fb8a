//! A client that sends exactly the bytes it is given, and shows every frame that comes back.

pub mod frames;
mod handshake;
mod socket;

pub use handshake::Handshake;
pub use leveret_wire::frame::{FrameKind, PROTOCOL_HEADER};
pub use leveret_wire::method::Method;
pub use leveret_wire::properties::Properties;
pub use leveret_wire::table::{Table, TableRef, Value};
pub use socket::{Content, Received, Socket};
