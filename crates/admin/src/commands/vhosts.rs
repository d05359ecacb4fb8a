//! `leveret vhosts`

use clap::{Args, Subcommand};

use super::limits::LimitVerb;
use super::session::{Column, Session};
use crate::api::{VhostSettings, route};
use crate::error::Result;

const COLUMNS: &[Column] = &[
    ("name", "name"),
    ("queue type", "default_queue_type"),
    ("messages", "messages"),
    ("tags", "tags"),
    ("description", "description"),
];

#[derive(Args)]
pub struct Vhosts {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List virtual hosts (the default)
    List,
    /// Show all about one virtual host
    Show { name: String },
    /// Create a virtual host, or change its settings
    #[command(visible_alias = "declare")]
    Add {
        name: String,
        #[command(flatten)]
        settings: VhostSettings,
    },
    /// Delete a virtual host and all that is in it
    Delete { name: String },
    #[command(flatten)]
    Limit(LimitVerb),
}

impl Vhosts {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(route(&["vhosts"]), COLUMNS),
            Verb::Show { name } => session.show(&route(&["vhosts", &name])),
            Verb::Add { name, settings } => {
                session.client.put_vhost(&name, &settings)?;
                session.done(&format!("declared virtual host {name}"))
            }
            Verb::Delete { name } => {
                session.delete(&route(&["vhosts", &name]), &format!("deleted virtual host {name}"))
            }
            Verb::Limit(verb) => verb.run("vhost", session),
        }
    }
}
