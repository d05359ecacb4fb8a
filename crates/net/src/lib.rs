//! What every front door shares: listening sockets, the PROXY protocol and TLS.
//!
//! A [`Listener`] hands each connection to a protocol as a [`Stream`] and a [`Peer`].

mod admission;
mod error;
mod handshake;
mod listener;
mod options;
mod peer;
mod proxy;
mod stream;
mod tls;

pub use error::NetError;
pub use listener::Listener;
pub use options::{LoginFrom, SanKind, Secret, TcpOptions, TlsOptions, TlsVersion};
pub use peer::{Peer, TlsPeer};
pub use stream::Stream;
pub use tls::{Tls, supports_cipher};
