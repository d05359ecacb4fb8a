//! What can go wrong in the store.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {}: {source}; {}", path.display(), cure(source))]
    Io { action: Action, path: PathBuf, source: io::Error },

    #[error(
        "{} is damaged at {place}: {what}; check the disk, and restore the data folder from a backup",
        file.display()
    )]
    Damaged { file: PathBuf, place: String, what: String },

    #[error(
        "{} has format version {found}, but this Leveret reads up to {supported}; run a newer Leveret",
        file.display()
    )]
    NewerFormat { file: PathBuf, found: u32, supported: u32 },

    #[error(
        "the data folder {} is in use by another Leveret; stop that one, or choose another folder with --data-dir",
        folder.display()
    )]
    Locked { folder: PathBuf },

    /// What reached the disk is unknown after some failures, and only recovery can find out.
    #[error("{} takes no more writes after an earlier failure; restart Leveret", path.display())]
    Halted { path: PathBuf },
}

impl StoreError {
    pub fn damaged(
        file: impl Into<PathBuf>,
        place: impl fmt::Display,
        what: impl fmt::Display,
    ) -> Self {
        Self::Damaged { file: file.into(), place: place.to_string(), what: what.to_string() }
    }

    /// Whether freeing space would cure this. Never so for a sync, which must not be retried.
    pub fn is_full_disk(&self) -> bool {
        matches!(self, Self::Io { action, source, .. } if *action != Action::Sync && is_full(source))
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == ErrorKind::NotFound)
    }
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn cure(error: &io::Error) -> &'static str {
    match error.kind() {
        _ if is_full(error) => "free some disk space",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "let this user write there, or choose another folder with --data-dir"
        }
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
            "move the file that is in the way, or choose another folder with --data-dir"
        }
        _ => "check the disk and the system log",
    }
}

/// What the store was doing when an I/O call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Open,
    Lock,
    Read,
    Write,
    Sync,
    Rename,
    Remove,
}

impl Action {
    pub(crate) fn failed(self, path: impl Into<PathBuf>, source: io::Error) -> StoreError {
        StoreError::Io { action: self, path: path.into(), source }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Create => "create",
            Self::Open => "open",
            Self::Lock => "lock",
            Self::Read => "read",
            Self::Write => "write",
            Self::Sync => "sync",
            Self::Rename => "rename",
            Self::Remove => "remove",
        })
    }
}
