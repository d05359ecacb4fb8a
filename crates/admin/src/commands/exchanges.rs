//! `leveret exchanges`

use clap::{Args, Subcommand};
use serde_json::json;

use super::session::{Column, Session};
use super::values::{Arguments, exchange_name};
use crate::error::Result;

const COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("name", "name"),
    ("type", "type"),
    ("durable", "durable"),
    ("internal", "internal"),
    ("policy", "policy"),
];

#[derive(Args)]
pub struct Exchanges {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List exchanges (the default)
    List,
    /// Show all about one exchange
    Show { name: String },
    /// Create an exchange, unless the same one exists
    #[command(visible_alias = "add")]
    Declare {
        name: String,
        /// Such as direct, fanout, topic or headers
        #[arg(long = "type", value_name = "TYPE", default_value = "direct")]
        kind: String,
        /// Forget the exchange on a restart
        #[arg(long)]
        transient: bool,
        /// Delete the exchange when its last binding goes
        #[arg(long)]
        auto_delete: bool,
        /// Take messages only from other exchanges
        #[arg(long)]
        internal: bool,
        #[command(flatten)]
        arguments: Arguments,
    },
    /// Delete an exchange and its bindings
    Delete {
        name: String,
        /// Refuse if it has bindings
        #[arg(long)]
        if_unused: bool,
    },
}

impl Exchanges {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(session.all("exchanges"), COLUMNS),
            Verb::Show { name } => session.show(&session.one("exchanges", exchange_name(&name))),
            Verb::Declare { name, kind, transient, auto_delete, internal, arguments } => {
                let body = json!({
                    "type": kind,
                    "durable": !transient,
                    "auto_delete": auto_delete,
                    "internal": internal,
                    "arguments": arguments.into_map(),
                });
                let exchange = session.one("exchanges", &name);
                session.put(&exchange, &body, &format!("declared exchange {name}"))
            }
            Verb::Delete { name, if_unused } => {
                let exchange = session.one("exchanges", &name).query("if-unused", if_unused);
                session.delete(&exchange, &format!("deleted exchange {name}"))
            }
        }
    }
}
