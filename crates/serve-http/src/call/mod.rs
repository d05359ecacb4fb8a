//! One request, as a handler sees it.

mod dispatch;
mod failure;
mod reply;
mod stream;
mod wait;

use std::cell::Cell;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::RawPathParams;
use axum::http::Method;
use axum::http::request::Parts;
use leveret_broker::{Client, Node, Vhost};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(crate) use self::dispatch::by;
pub(crate) use self::failure::{Failure, Result};
pub(crate) use self::reply::{JSON, deleted, done, found, json, merge, ok, stored};
use self::stream::Responder;
use crate::Server;
use crate::guard::Caller;

pub(crate) struct Call {
    pub(crate) server: Arc<Server>,
    pub(crate) caller: Caller,
    pub(crate) head: Parts,
    pub(crate) body: Bytes,
    params: RawPathParams,
    query: hashbrown::HashMap<String, String>,
    responder: Cell<Option<Responder>>,
}

impl Call {
    pub(crate) fn node(&self) -> &Arc<Node> {
        &self.server.node
    }

    pub(crate) fn node_name(&self) -> &str {
        &self.node().settings().node_name
    }

    /// A decoded segment of the path, if this route has it.
    pub(crate) fn optional(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    pub(crate) fn param(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    /// Whether `value` is the one in the path, if this route has such a segment.
    pub(crate) fn selects(&self, name: &str, value: &str) -> bool {
        self.optional(name).is_none_or(|wanted| wanted == value)
    }

    pub(crate) fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.query(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let invalid = |_| Failure::bad_request(format!("{name} must be a whole number, from 0"));
        self.query(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    /// The body, which is a JSON object or nothing.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(leveret_definitions::parse(&self.body)?)
    }

    /// The virtual host in the path, if the caller may enter it.
    pub(crate) fn vhost(&self) -> Result<Arc<Vhost>> {
        self.vhost_if(Caller::may_enter)
    }

    /// That one, or all that the caller may enter if the path has none.
    pub(crate) fn vhosts(&self) -> Result<Vec<Arc<Vhost>>> {
        self.vhosts_if(Caller::may_enter)
    }

    pub(crate) fn vhosts_if(&self, may: fn(&Caller, &str) -> bool) -> Result<Vec<Arc<Vhost>>> {
        if self.optional("vhost").is_some() {
            return Ok(vec![self.vhost_if(may)?]);
        }
        let mut vhosts = self.node().vhosts();
        vhosts.retain(|vhost| may(&self.caller, vhost.name()));
        Ok(vhosts)
    }

    fn vhost_if(&self, may: fn(&Caller, &str) -> bool) -> Result<Arc<Vhost>> {
        match self.node().vhost(self.param("vhost")) {
            Some(vhost) if may(&self.caller, vhost.name()) => Ok(vhost),
            Some(_) => Err(no_entry()),
            None if self.head.method == Method::PUT => Err(Failure::missing("vhost_not_found")),
            None => Err(Failure::not_found()),
        }
    }

    /// Acts in the path's virtual host, under the caller's permissions.
    pub(crate) fn client(&self) -> Result<Client> {
        Client::new(self.node(), self.caller.login(), self.vhost()?.name()).map_err(|_| no_entry())
    }
}

fn no_entry() -> Failure {
    Failure::refused("User not authorised to access virtual host")
}

/// Forms send numbers as text, and RabbitMQ takes them so.
pub(crate) fn lenient_number<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    source: D,
) -> std::result::Result<T, D::Error> {
    match Value::deserialize(source)? {
        Value::String(text) => serde_json::from_str(&text),
        other => serde_json::from_value(other),
    }
    .map_err(D::Error::custom)
}
