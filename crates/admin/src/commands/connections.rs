//! `leveret connections`

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::session::{Column, Session};
use crate::api::route;
use crate::error::{Result, found};

const COLUMNS: &[Column] = &[
    ("name", "name"),
    ("vhost", "vhost"),
    ("user", "user"),
    ("state", "state"),
    ("channels", "channels"),
    ("tls", "ssl"),
    ("client's name", "client_properties.connection_name"),
];
const CHANNEL_COLUMNS: &[Column] = &[
    ("name", "name"),
    ("vhost", "vhost"),
    ("user", "user"),
    ("consumers", "consumer_count"),
    ("prefetch", "prefetch_count"),
    ("unacked", "messages_unacknowledged"),
    ("confirms", "confirm"),
];
const CONSUMER_COLUMNS: &[Column] = &[
    ("vhost", "queue.vhost"),
    ("queue", "queue.name"),
    ("tag", "consumer_tag"),
    ("channel", "channel_details.name"),
    ("prefetch", "prefetch_count"),
    ("active", "active"),
];

#[derive(Args)]
pub struct Connections {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List connections (the default)
    List,
    /// Show all about one connection
    Show { name: String },
    /// List the connections' channels
    Channels,
    /// List the connections' consumers
    Consumers,
    /// Close one connection, or many
    #[command(group(ArgGroup::new("which").required(true)))]
    Close {
        #[arg(group = "which")]
        name: Option<String>,
        /// Every connection, within --vhost if given
        #[arg(long, group = "which")]
        all: bool,
        /// Every connection of this user, within --vhost if given
        #[arg(long, group = "which", value_name = "USER")]
        of_user: Option<String>,
        /// What the client is told
        #[arg(long, default_value = "closed by an operator")]
        reason: String,
    },
}

impl Connections {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(session.all_below_vhost("connections"), COLUMNS),
            Verb::Show { name } => session.show(&route(&["connections", &name])),
            Verb::Channels => session.list(session.all_below_vhost("channels"), CHANNEL_COLUMNS),
            Verb::Consumers => session.list(session.all("consumers"), CONSUMER_COLUMNS),
            Verb::Close { name: Some(name), reason, .. } => {
                session.client.close_connection(&name, &reason)?;
                session.report(&format!("closed {name}"), json!({"closed": 1}))
            }
            Verb::Close { of_user, reason, .. } => close_many(session, of_user.as_deref(), &reason),
        }
    }
}

fn close_many(session: &mut Session, user: Option<&str>, reason: &str) -> Result {
    // Listed first: closing would shift the pages.
    let mut names = Vec::new();
    let connections = session.all_below_vhost("connections").query("columns", "name,user");
    session.client.for_each(&connections, |connection| {
        if user.is_none_or(|user| connection["user"] == user) {
            names.extend(connection["name"].as_str().map(str::to_owned));
        }
        Ok(())
    })?;
    for name in &names {
        found(session.client.close_connection(name, reason))?;
    }
    session.report(&format!("connections closed: {}", names.len()), json!({"closed": names.len()}))
}
