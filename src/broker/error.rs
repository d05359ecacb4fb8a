//! Why a broker could not start, or could not go on.

use std::io;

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

    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: io::Error },

    #[error("a thread of the broker panicked; please report this, with the log")]
    Panicked,
}

impl BrokerError {
    pub(super) fn setting(key: &'static str) -> impl Fn(Refusal) -> Self {
        move |refusal| Self::Setting { key, refusal }
    }

    pub(super) fn system(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |source| Self::System { action, source }
    }
}
