//! The settings of a listener, as plain data.

use std::fmt;
use std::path::PathBuf;

/// Socket options for listeners and the connections that they accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TcpOptions {
    pub backlog: u32,
    pub nodelay: bool,
    pub keepalive: bool,
    /// `None` leaves the size to the kernel.
    pub send_buffer: Option<usize>,
    pub receive_buffer: Option<usize>,
}

impl Default for TcpOptions {
    fn default() -> Self {
        Self {
            // RabbitMQ's 128 overflows when many clients reconnect at once.
            backlog: 4096,
            nodelay: true,
            keepalive: false,
            send_buffer: None,
            receive_buffer: None,
        }
    }
}

/// A server's certificate, and what it asks of clients. The files are PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsOptions {
    pub certfile: PathBuf,
    pub keyfile: PathBuf,
    /// Unlocks an encrypted key.
    pub password: Option<Secret>,
    /// Authorities that clients' certificates may come from, and that complete our own chain.
    pub cacertfile: Option<PathBuf>,
    /// Asks clients for a certificate, and refuses one that `cacertfile` does not vouch for.
    pub verify_peer: bool,
    /// With `verify_peer`, also refuses a client that has no certificate.
    pub fail_if_no_peer_cert: bool,
    /// How many intermediate certificates a client's chain may have.
    pub depth: u8,
    /// Empty allows every version.
    pub versions: Vec<TlsVersion>,
    /// IANA or OpenSSL names, best first. Empty allows every suite.
    pub ciphers: Vec<String>,
    /// Chooses the suite by our order rather than the client's.
    pub honor_cipher_order: bool,
    /// Lets a returning client skip most of the handshake.
    pub reuse_sessions: bool,
    pub login_from: LoginFrom,
}

impl Default for TlsOptions {
    fn default() -> Self {
        Self {
            certfile: PathBuf::new(),
            keyfile: PathBuf::new(),
            password: None,
            cacertfile: None,
            verify_peer: false,
            fail_if_no_peer_cert: true,
            depth: 10,
            versions: Vec::new(),
            ciphers: Vec::new(),
            honor_cipher_order: false,
            reuse_sessions: true,
            login_from: LoginFrom::DistinguishedName,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsVersion {
    V1_2,
    V1_3,
}

/// The part of a client's certificate that names its user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginFrom {
    DistinguishedName,
    CommonName,
    /// `index` counts from zero among the names of this kind.
    SubjectAlternativeName {
        kind: SanKind,
        index: usize,
    },
}

/// A kind of subject alternative name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SanKind {
    #[default]
    Dns,
    Ip,
    Email,
    Uri,
    OtherName,
}

/// Text that must not reach a log: it has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
