//! What every command shares: the broker, the virtual host, and the shape of the output.

use std::path::Path;

use serde_json::{Value, json};

use crate::api::{Client, ConnectOptions, DEFAULT_VHOST, Route, route};
use crate::console::Console;
use crate::error::Result;
use crate::output::field;
use crate::output::rows::{JsonRows, Rows};
use crate::output::text::plain;

#[derive(clap::Args)]
pub struct CommonOptions {
    /// The virtual host [default: all of them for a list, otherwise /]
    #[arg(short = 'p', long, global = true)]
    vhost: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The fields to list, by their names in --json
    #[arg(long, global = true, value_delimiter = ',', value_name = "FIELD,...")]
    columns: Vec<String>,
    #[command(flatten)]
    connect: ConnectOptions,
}

/// A heading, and the field of the API that fills the column.
pub type Column<'a> = (&'a str, &'a str);

pub struct Session<'a, 'io> {
    pub client: Client,
    pub console: &'a mut Console<'io>,
    pub json: bool,
    pub chosen_vhost: Option<String>,
    columns: Vec<String>,
}

impl<'a, 'io> Session<'a, 'io> {
    pub fn open(
        options: CommonOptions,
        data_dir: &Path,
        console: &'a mut Console<'io>,
    ) -> Result<Self> {
        let CommonOptions { vhost, json, columns, connect } = options;
        Ok(Self {
            client: Client::new(&connect, data_dir)?,
            console,
            json,
            chosen_vhost: vhost,
            columns,
        })
    }

    pub fn vhost(&self) -> &str {
        self.chosen_vhost.as_deref().unwrap_or(DEFAULT_VHOST)
    }

    /// Everything of a kind, within the virtual host if one was chosen.
    pub fn all(&self, kind: &str) -> Route {
        route(&[kind]).join(self.chosen_vhost.as_deref())
    }

    /// The same, for the kinds that the API keeps below `vhosts`.
    pub fn all_below_vhost(&self, kind: &str) -> Route {
        self.chosen_vhost.as_ref().map_or(route(&[kind]), |vhost| route(&["vhosts", vhost, kind]))
    }

    pub fn one(&self, kind: &str, name: &str) -> Route {
        route(&[kind, self.vhost(), name])
    }

    pub fn list(&mut self, mut route: Route, usual: &[Column]) -> Result {
        let Self { client, console, .. } = self;
        let chosen: Vec<Column> = self.columns.iter().map(|name| (&name[..], &name[..])).collect();
        let columns = if chosen.is_empty() { usual } else { &chosen };
        if !self.json || !chosen.is_empty() {
            let fields: Vec<&str> = columns.iter().map(|&(_, path)| path).collect();
            route = route.query("columns", fields.join(","));
        }
        if self.json {
            let mut rows = JsonRows::default();
            client.for_each(&route, |item| rows.push(console, &item.to_string()))?;
            return rows.finish(console);
        }
        let header = columns.iter().map(|(heading, _)| heading.to_string()).collect();
        let mut rows = Rows::suited_to(console, Some(header));
        client.for_each(&route, |item| {
            rows.push(console, columns.iter().map(|(_, path)| plain(field(item, path))))
        })?;
        rows.finish(console)
    }

    pub fn show(&mut self, route: &Route) -> Result {
        let mut object = self.client.get(route)?;
        if !self.columns.is_empty() {
            object = self.columns.iter().map(|path| (path, field(&object, path).clone())).collect();
        }
        if self.json {
            return self.console.json(&object);
        }
        let mut lines = Vec::new();
        flatten("", &object, &mut lines);
        let mut rows = Rows::suited_to(self.console, None);
        lines.into_iter().try_for_each(|line| rows.push(self.console, line.into_iter()))?;
        rows.finish(self.console)
    }

    /// Says what was done: in words to a person, as `details` with `--json`, and not at all to a pipe.
    pub fn report(&mut self, words: &str, mut details: Value) -> Result {
        if self.json {
            details["result"] = "ok".into();
            self.console.json(&details)
        } else if self.console.output_is_terminal {
            self.console.line(words)
        } else {
            Ok(())
        }
    }

    pub fn done(&mut self, words: &str) -> Result {
        self.report(words, json!({}))
    }

    pub fn put(&mut self, route: &Route, body: &Value, words: &str) -> Result {
        self.client.put(route, body)?;
        self.done(words)
    }

    pub fn delete(&mut self, route: &Route, words: &str) -> Result {
        self.client.delete(route)?;
        self.done(words)
    }
}

/// One line for each field, under the dotted path that `--columns` takes.
fn flatten(path: &str, value: &Value, lines: &mut Vec<[String; 2]>) {
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| flatten(&below(key), value, lines));
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(&below(&index.to_string()), item, lines);
            }
        }
        _ if path == "password_hash" => {}
        _ => lines.push([path.to_owned(), plain(value)]),
    }
}
