//! The verbs for limits, which users and virtual hosts share.

use clap::Subcommand;
use serde_json::json;

use super::session::Session;
use crate::api::route;
use crate::error::Result;

#[derive(Subcommand)]
pub enum LimitVerb {
    /// List limits
    Limits { name: Option<String> },
    /// Set a limit
    SetLimit {
        name: String,
        /// max-connections; max-channels for a user; max-queues for a virtual host
        limit: String,
        #[arg(allow_negative_numbers = true)]
        value: i64,
    },
    /// Remove a limit
    ClearLimit { name: String, limit: String },
}

impl LimitVerb {
    /// `owner` is `user` or `vhost`.
    pub fn run(self, owner: &str, session: &mut Session) -> Result {
        let kind = format!("{owner}-limits");
        match self {
            Self::Limits { name } => session.list(
                route(&[&kind]).join(name.as_deref()),
                &[(owner, owner), ("limits", "value")],
            ),
            Self::SetLimit { name, limit, value } => {
                let words = format!("set {limit} of {name} to {value}");
                session.put(&route(&[&kind, &name, &limit]), &json!({"value": value}), &words)
            }
            Self::ClearLimit { name, limit } => session
                .delete(&route(&[&kind, &name, &limit]), &format!("cleared {limit} of {name}")),
        }
    }
}
