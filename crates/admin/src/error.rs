//! What can go wrong, sorted by what a script would do about it.

use std::io;
use std::path::Path;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Login(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    /// A failure for which `rabbitmqctl` has an exit code of its own.
    #[error("{1}")]
    Coded(u8, String),
    /// The reader has seen enough, as with `| head`.
    #[error("the output was closed")]
    ClosedPipe,
}

impl Error {
    pub fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::Failed(format!("cannot {action} {}: {cause}", path.display()))
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::ClosedPipe => 0,
            Self::Failed(_) => 1,
            Self::Usage(_) => 2,
            Self::Unreachable(_) => 3,
            Self::Login(_) => 4,
            Self::NotFound(_) => 5,
            Self::Refused(_) => 6,
            Self::Coded(code, _) => *code,
        }
    }
}

/// Tells absence from failure.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}
