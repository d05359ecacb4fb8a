//! Reads the sections of a definitions file.

use std::collections::BTreeMap;

use leveret_core::access::Hashing;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::ImportError;
use crate::json;
use crate::shape::{
    Binding, Exchange, GlobalParameter, Parameter, Permission, Policy, Queue, TopicPermission,
    User, Vhost,
};

/// Well-formed, but not yet checked against a node.
pub struct Document {
    pub(super) users: Vec<User>,
    pub(super) vhosts: Vec<Vhost>,
    pub(super) permissions: Vec<Permission>,
    pub(super) topic_permissions: Vec<TopicPermission>,
    pub(super) global_parameters: Vec<GlobalParameter>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) policies: Vec<Policy>,
    pub(super) queues: Vec<Queue>,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) bindings: Vec<Binding>,
    /// Lists under other names, misspelt perhaps.
    pub(super) unknown_sections: Vec<String>,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self, ImportError> {
        let sections = json::object(bytes).map_err(|refusal| ImportError::Invalid(refusal.text));
        let mut sections = Sections(sections?);
        let mut users: Vec<User> = sections.take("users")?;
        if let Some(hashing) = sections.old_hashing() {
            for user in &mut users {
                user.hashing_algorithm.get_or_insert_with(|| hashing.name().into());
            }
        }
        Ok(Self {
            users,
            vhosts: sections.take("vhosts")?,
            permissions: sections.take("permissions")?,
            topic_permissions: sections.take("topic_permissions")?,
            global_parameters: sections.take("global_parameters")?,
            parameters: sections.take("parameters")?,
            policies: sections.take("policies")?,
            queues: sections.take("queues")?,
            exchanges: sections.take("exchanges")?,
            bindings: sections.take("bindings")?,
            unknown_sections: sections.remaining_lists(),
        })
    }
}

/// Kept as text, since a tree of the whole file would take many times its size.
struct Sections<'a>(BTreeMap<String, &'a RawValue>);

impl Sections<'_> {
    fn take<T: DeserializeOwned>(&mut self, section: &str) -> Result<Vec<T>, ImportError> {
        let Some(text) = self.0.remove(section) else { return Ok(Vec::new()) };
        let entries = entries(text)
            .ok_or_else(|| ImportError::at(section, "a section must be a list, in [ and ]"))?;
        let read = |(index, entry): (usize, &RawValue)| {
            let place = || format!("entry {} of {section}", index + 1);
            let mut object: Map<String, Value> = json::object(entry.get().as_bytes())
                .map_err(|refusal| ImportError::at(place(), refusal))?;
            let name = object.get("name").and_then(Value::as_str).map(str::to_owned);
            // Unlike in a request to the HTTP API.
            if object.get("durable").is_none_or(Value::is_null) {
                object.insert("durable".into(), true.into());
            }
            json::from_object(object).map_err(|refusal| match name {
                Some(name) => ImportError::at(format_args!("{} ('{name}')", place()), refusal),
                None => ImportError::at(place(), refusal),
            })
        };
        entries.into_iter().enumerate().map(read).collect()
    }

    /// Releases up to 3.6.0 did not write down which algorithm they used.
    fn old_hashing(&self) -> Option<Hashing> {
        let version: &str = serde_json::from_str(self.0.get("rabbit_version")?.get()).ok()?;
        let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        match numbers[..] {
            [3, 6, 0] => Some(Hashing::Sha256),
            [2, ..] | [3, 0..=5, ..] => Some(Hashing::Md5),
            _ => None,
        }
    }

    fn remaining_lists(self) -> Vec<String> {
        let is_list = |text| entries(text).is_some_and(|entries| !entries.is_empty());
        self.0.into_iter().filter_map(|(name, text)| is_list(text).then_some(name)).collect()
    }
}

/// None unless it is a list or null.
fn entries(text: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(text.get()).ok().map(Option::unwrap_or_default)
}
