//! Why a listener cannot be opened.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;

/// Its text gives the cause and the cure.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("cannot listen on {address}: {cause}; {}", cure(cause))]
    Listen { address: SocketAddr, cause: io::Error },
    /// `role` is the option that names the file.
    #[error("cannot use the TLS {role} {path:?}: {problem}")]
    TlsFile { role: &'static str, path: PathBuf, problem: String },
    #[error("verify_peer needs authorities to check certificates against; set cacertfile")]
    NoAuthorities,
    #[error(
        "none of the listed TLS ciphers is available in the listed versions; add one such as \
         TLS_AES_256_GCM_SHA384 (TLS 1.3) or ECDHE-RSA-AES256-GCM-SHA384 (TLS 1.2)"
    )]
    NoCiphers,
}

fn cure(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::AddrInUse => "stop the program that has this port, or choose another port",
        ErrorKind::PermissionDenied => "choose a port above 1023, or grant the right to use it",
        ErrorKind::AddrNotAvailable => "choose an address that this machine has",
        _ => "check the address, and the limit on open files (ulimit -n)",
    }
}
