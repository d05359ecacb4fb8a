//! `leveret bindings`

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::session::{Column, Session};
use super::values::{Arguments, exchange_name};
use crate::api::{Route, route};
use crate::error::{Error, Result};

const COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("source", "source"),
    ("destination", "destination"),
    ("kind", "destination_type"),
    ("routing key", "routing_key"),
    ("arguments", "arguments"),
];

#[derive(Args)]
pub struct Bindings {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List bindings (the default)
    List,
    /// Bind a queue or an exchange to an exchange
    #[command(visible_alias = "declare")]
    Add(Binding),
    /// Delete the binding with exactly this key and these arguments
    Delete(Binding),
}

#[derive(Args)]
struct Binding {
    /// The exchange that messages come from
    source: String,
    /// The queue that they go to
    destination: String,
    #[arg(default_value = "")]
    routing_key: String,
    /// The destination is an exchange
    #[arg(long)]
    to_exchange: bool,
    #[command(flatten)]
    arguments: Arguments,
}

impl Binding {
    /// Where the API keeps the bindings between the two ends, and what tells this one from the rest.
    fn locate(self, vhost: &str) -> (Route, Value) {
        let kind = if self.to_exchange { "e" } else { "q" };
        let between =
            route(&["bindings", vhost, "e", exchange_name(&self.source), kind, &self.destination]);
        (between, json!({"routing_key": self.routing_key, "arguments": self.arguments.into_map()}))
    }
}

impl Bindings {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(session.all("bindings"), COLUMNS),
            Verb::Add(binding) => {
                let (between, body) = binding.locate(session.vhost());
                session.client.post(&between, &body)?;
                session.done("added the binding")
            }
            Verb::Delete(binding) => {
                let (between, wanted) = binding.locate(session.vhost());
                let bindings = session.client.get(&between)?;
                let is_wanted = |it: &&Value| {
                    ["routing_key", "arguments"].iter().all(|key| it[key] == wanted[key])
                };
                let binding = bindings.as_array().into_iter().flatten().find(is_wanted);
                let key =
                    binding.and_then(|it| it["properties_key"].as_str()).ok_or_else(|| {
                        Error::NotFound(
                            "no binding has that routing key and those arguments".into(),
                        )
                    })?;
                session.delete(&between.join(Some(key)), "deleted the binding")
            }
        }
    }
}
