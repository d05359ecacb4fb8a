//! Why a broker could not start, or could not go on.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use leveret_core::refusal::Refusal;
use leveret_net::NetError;
use leveret_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error(transparent)]
    Store(#[from] StoreError),

    #[error(transparent)]
    Net(#[from] NetError),

    #[error("the setting {key} is not valid: {refusal}")]
    Setting { key: &'static str, refusal: Refusal },

    #[error("cannot import the definitions in {path}: {source}")]
    Definitions { path: PathBuf, source: Box<dyn Error + Send + Sync> },

    #[error(
        "{0} is left from a backup that did not finish, so this data folder may lack messages; \
         take the backup again, into an empty folder"
    )]
    IncompleteBackup(PathBuf),

    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: io::Error },

    #[error("a thread of the broker panicked; please report this, with the log")]
    Panicked,
}

impl BrokerError {
    pub(super) fn setting(key: &'static str) -> impl Fn(Refusal) -> Self {
        move |refusal| Self::Setting { key, refusal }
    }

    pub(super) fn definitions<E: Error + Send + Sync + 'static>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Definitions { path: path.into(), source: cause.into() }
    }

    pub(super) fn system(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |source| Self::System { action, source }
    }
}
