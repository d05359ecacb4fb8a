//! Declares a virtual host without losing the settings that it has.

use serde_json::{Map, Value};

use super::{Client, route};
use crate::error::{Result, found};
use crate::output::text::plain;

#[derive(clap::Args)]
pub struct VhostSettings {
    /// What the virtual host is for
    #[arg(long)]
    pub description: Option<String>,
    /// Labels, with commas between them
    #[arg(long)]
    pub tags: Option<String>,
    /// The type of a queue that is declared without one: classic, quorum or stream
    #[arg(long, value_name = "TYPE")]
    pub default_queue_type: Option<String>,
}

impl Client {
    pub fn put_vhost(&self, name: &str, settings: &VhostSettings) -> Result {
        let route = route(&["vhosts", name]);
        let current = found(self.get(&route))?.unwrap_or_default();
        let mut body = Map::new();
        for (key, given) in [
            ("description", &settings.description),
            ("tags", &settings.tags),
            ("default_queue_type", &settings.default_queue_type),
        ] {
            let kept =
                current.get(key).map(plain).filter(|text| !matches!(&text[..], "" | "undefined"));
            body.extend(given.clone().or(kept).map(|text| (key.to_owned(), Value::from(text))));
        }
        self.put(&route, &body.into())
    }
}
