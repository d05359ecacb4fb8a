//! What every front door shares: listening sockets, the PROXY protocol and TLS.

mod options;

pub use options::{LoginFrom, SanKind, Secret, TcpOptions, TlsOptions, TlsVersion};
