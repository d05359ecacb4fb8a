//! A broker's state in a dozen lines.

use serde_json::{Map, Value};

use crate::api::{Client, route};
use crate::console::Console;
use crate::error::{Error, Result, found};
use crate::output::field;
use crate::output::rows::Rows;
use crate::output::text::plain;

const FROM_OVERVIEW: &[(&str, &str)] = &[
    ("node", "node"),
    ("cluster_name", "cluster_name"),
    ("product_name", "product_name"),
    ("product_version", "product_version"),
    ("rabbitmq_version", "rabbitmq_version"),
    ("connections", "object_totals.connections"),
    ("channels", "object_totals.channels"),
    ("consumers", "object_totals.consumers"),
    ("exchanges", "object_totals.exchanges"),
    ("queues", "object_totals.queues"),
    ("messages_ready", "queue_totals.messages_ready"),
    ("messages_unacknowledged", "queue_totals.messages_unacknowledged"),
];
const FROM_NODE: &[(&str, &str)] = &[
    ("pid", "os_pid"),
    ("uptime_ms", "uptime"),
    ("memory_used_bytes", "mem_used"),
    ("memory_limit_bytes", "mem_limit"),
    ("memory_alarm", "mem_alarm"),
    ("disk_free_bytes", "disk_free"),
    ("disk_free_limit_bytes", "disk_free_limit"),
    ("disk_alarm", "disk_free_alarm"),
];

pub struct Status(Vec<(&'static str, Value)>);

impl Status {
    pub fn fetch(client: &Client) -> Result<Self> {
        let overview = client.get(&route(&["overview"]))?;
        // Only users who may monitor get to see a node.
        let node = match overview["node"].as_str().map(|name| client.get(&route(&["nodes", name])))
        {
            None | Some(Err(Error::Refused(_))) => Value::Null,
            Some(answer) => found(answer)?.unwrap_or_default(),
        };
        let mut facts = Vec::new();
        for (source, fields) in [(&overview, FROM_OVERVIEW), (&node, FROM_NODE)] {
            facts.extend(fields.iter().map(|&(name, path)| (name, field(source, path).clone())));
        }
        let listeners = overview["listeners"].as_array().into_iter().flatten().map(|listener| {
            let [protocol, ip, port] =
                ["protocol", "ip_address", "port"].map(|key| plain(&listener[key]));
            let ip = if ip.contains(':') { format!("[{ip}]") } else { ip };
            format!("{protocol} {ip}:{port}")
        });
        facts.push(("listeners", listeners.collect()));
        facts.retain(|(_, value)| !value.is_null());
        Ok(Self(facts))
    }

    pub fn into_json(self) -> Value {
        self.0
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect::<Map<_, _>>()
            .into()
    }

    pub fn print(&self, console: &mut Console) -> Result {
        let mut rows = Rows::suited_to(console, None);
        for (name, value) in &self.0 {
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                rows.push(console, [name.to_string(), plain(value)].into_iter())?;
            }
        }
        rows.finish(console)
    }
}
