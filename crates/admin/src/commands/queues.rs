//! `leveret queues`

use clap::{Args, Subcommand};
use serde_json::json;

use super::session::{Column, Session};
use super::values::Arguments;
use crate::error::Result;

const COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("name", "name"),
    ("type", "type"),
    ("ready", "messages_ready"),
    ("unacked", "messages_unacknowledged"),
    ("delayed", "messages_delayed"),
    ("consumers", "consumers"),
    ("oldest (ms)", "oldest_message_age_ms"),
    ("policy", "policy"),
];

#[derive(Args)]
pub struct Queues {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List queues (the default)
    List {
        /// Only those whose name contains this text
        filter: Option<String>,
    },
    /// Show all about one queue
    Show { name: String },
    /// Create a queue, unless the same one exists
    #[command(visible_alias = "add")]
    Declare {
        name: String,
        /// [default: that of the virtual host]
        #[arg(long = "type", value_name = "TYPE", value_parser = ["classic", "quorum", "stream"])]
        kind: Option<String>,
        /// Forget the queue on a restart
        #[arg(long)]
        transient: bool,
        /// Delete the queue when its last consumer leaves
        #[arg(long)]
        auto_delete: bool,
        #[command(flatten)]
        arguments: Arguments,
    },
    /// Drop a queue's ready messages
    Purge { name: String },
    /// Delete a queue and its messages
    Delete {
        name: String,
        /// Refuse if it holds messages
        #[arg(long)]
        if_empty: bool,
        /// Refuse if it has consumers
        #[arg(long)]
        if_unused: bool,
    },
}

impl Queues {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List { filter: None }) {
            Verb::List { filter: None } => session.list(session.all("queues"), COLUMNS),
            Verb::List { filter: Some(text) } => {
                session.list(session.all("queues").query("name", text), COLUMNS)
            }
            Verb::Show { name } => session.show(&session.one("queues", &name)),
            Verb::Declare { name, kind, transient, auto_delete, arguments } => {
                let mut arguments = arguments.into_map();
                arguments.extend(kind.map(|kind| ("x-queue-type".into(), kind.into())));
                let body = json!({"durable": !transient, "auto_delete": auto_delete, "arguments": arguments});
                session.put(&session.one("queues", &name), &body, &format!("declared queue {name}"))
            }
            Verb::Purge { name } => {
                let contents = session.one("queues", &name).join(Some("contents"));
                session.delete(&contents, &format!("purged queue {name}"))
            }
            Verb::Delete { name, if_empty, if_unused } => {
                let queue = session.one("queues", &name);
                let queue = queue.query("if-empty", if_empty).query("if-unused", if_unused);
                session.delete(&queue, &format!("deleted queue {name}"))
            }
        }
    }
}
