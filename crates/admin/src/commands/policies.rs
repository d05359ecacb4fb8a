//! `leveret policies`

use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::session::{Column, Session};
use super::values::object;
use crate::error::Result;

const COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("name", "name"),
    ("pattern", "pattern"),
    ("applies to", "apply-to"),
    ("priority", "priority"),
    ("definition", "definition"),
];

#[derive(Args)]
pub struct Policies {
    /// Work on operator policies, which cap what users' policies may ask for
    #[arg(long, global = true)]
    operator: bool,
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List policies (the default)
    List,
    /// Show one policy
    Show { name: String },
    /// Create or replace a policy
    #[command(visible_aliases = ["add", "declare"])]
    Set {
        name: String,
        /// A regular expression over names
        pattern: String,
        /// A JSON object, such as '{"max-length":1000}'
        #[arg(value_parser = object)]
        definition: Map<String, Value>,
        /// Of the policies that match, the highest wins
        #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
        priority: i64,
        /// all, exchanges, queues, classic_queues, quorum_queues or streams
        #[arg(long, value_name = "KIND", default_value = "all")]
        apply_to: String,
    },
    /// Delete a policy
    Delete { name: String },
}

impl Policies {
    pub fn run(self, session: &mut Session) -> Result {
        let kind = if self.operator { "operator-policies" } else { "policies" };
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(session.all(kind), COLUMNS),
            Verb::Show { name } => session.show(&session.one(kind, &name)),
            Verb::Set { name, pattern, definition, priority, apply_to } => {
                let body = json!({
                    "pattern": pattern,
                    "definition": definition,
                    "priority": priority,
                    "apply-to": apply_to,
                });
                session.put(&session.one(kind, &name), &body, &format!("set policy {name}"))
            }
            Verb::Delete { name } => {
                session.delete(&session.one(kind, &name), &format!("deleted policy {name}"))
            }
        }
    }
}
