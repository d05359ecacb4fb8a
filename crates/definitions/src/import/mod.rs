//! Imports definitions: reads a document, checks all of it against the node, and only then applies.

mod document;
mod host;
mod plan;

use std::fmt::Display;
use std::sync::Arc;

use leveret_broker::{Login, Node};
use leveret_core::refusal::Refusal;
use tracing::{info, warn};

pub use self::document::Document;
use self::plan::Plan;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Imported {
    /// A line for each thing that was left out, with the reason. They have been logged.
    pub skipped: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    /// Nothing has changed.
    #[error("{0}")]
    Invalid(String),

    #[error("the broker changed during the import, which is only partly done; repeat it: {0}")]
    Interrupted(Refusal),
}

impl ImportError {
    fn at(object: impl Display, cause: impl Display) -> Self {
        Self::Invalid(format!("{object}: {cause}"))
    }
}

/// [`Document::parse`], then [`Document::import`].
pub fn import(
    node: &Arc<Node>,
    login: Login,
    vhost: Option<&str>,
    bytes: &[u8],
) -> Result<Imported, ImportError> {
    Document::parse(bytes)?.import(node, login, vhost)
}

impl Document {
    /// Into the whole node, or with every object into `vhost`. It blocks for as long as it takes.
    ///
    /// The caller has made sure that `login` is an administrator: as in RabbitMQ, permissions on
    /// queues and exchanges do not bind an import.
    pub fn import(
        self,
        node: &Arc<Node>,
        login: Login,
        vhost: Option<&str>,
    ) -> Result<Imported, ImportError> {
        let skipped = Plan::new(node, self, vhost)?.apply(&login);
        let skipped = skipped.map_err(ImportError::Interrupted)?;
        for item in &skipped {
            warn!(item, "skipped in the definitions");
        }
        info!(user = login.name(), vhost, skipped = skipped.len(), "definitions imported");
        Ok(Imported { skipped })
    }
}
