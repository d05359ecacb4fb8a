//! The management HTTP API: where it is, how to call it, and the operations that take several calls.

mod client;
mod definitions;
mod target;
mod tls;
mod users;
mod vhosts;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use client::Client;
pub use target::{ConnectOptions, LocalAccess};
pub use users::Secret;
pub use vhosts::VhostSettings;

use crate::error::{Error, Result};

pub const DEFAULT_VHOST: &str = "/";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// An address below `/api/`. Names get in only through here, so none can change its shape.
#[derive(Clone, Debug)]
pub struct Route {
    segments: Vec<String>,
    query: Vec<String>,
}

pub fn route(segments: &[&str]) -> Route {
    Route { segments: segments.iter().map(|&name| name.to_owned()).collect(), query: Vec::new() }
}

impl Route {
    pub fn join(mut self, segment: Option<&str>) -> Self {
        self.segments.extend(segment.map(str::to_owned));
        self
    }

    pub fn query(mut self, key: &str, value: impl ToString) -> Self {
        self.query.push(format!("{key}={}", percent_encode(&value.to_string())));
        self
    }

    fn encode(&self) -> Result<String> {
        // These would address the parent, so an unset shell variable could mean "all of them".
        if let Some(name) = self.segments.iter().find(|name| matches!(&name[..], "" | "." | "..")) {
            return Err(Error::Usage(format!("\"{name}\" cannot be used as a name")));
        }
        let path: Vec<String> = self.segments.iter().map(|name| percent_encode(name)).collect();
        let mark = if self.query.is_empty() { "" } else { "?" };
        Ok(format!("{}{mark}{}", path.join("/"), self.query.join("&")))
    }

    /// RabbitMQ fails when it is asked for a page of some other lists.
    fn has_pages(&self) -> bool {
        let kind = match &self.segments[..] {
            [parent, _, kind] if parent == "vhosts" => kind,
            [kind, ..] => kind,
            [] => return false,
        };
        matches!(&kind[..], "queues" | "exchanges" | "connections" | "channels")
    }

    fn describe(&self) -> String {
        match self.segments.split_first() {
            Some((kind, names)) if !names.is_empty() => format!("{kind} {names:?}"),
            _ => self.segments.concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        let encoded = route(&["queues", "/", "a.b/c?d#é"]).query("name", "x&y").encode();
        assert_eq!(encoded.unwrap(), "queues/%2F/a.b%2Fc%3Fd%23%C3%A9?name=x%26y");
        for name in ["", ".", ".."] {
            assert!(matches!(route(&["vhosts", name]).encode(), Err(Error::Usage(_))));
        }
    }
}
