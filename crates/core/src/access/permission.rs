//! What one user may do in one virtual host.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::pattern::Pattern;
use crate::refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Configure,
    Write,
    Read,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Configure => "configure",
            Self::Write => "write",
            Self::Read => "read",
        })
    }
}

/// Patterns for the names of queues and exchanges.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permission {
    pub configure: Pattern,
    pub write: Pattern,
    pub read: Pattern,
}

impl Permission {
    pub fn new(configure: &str, write: &str, read: &str) -> Result<Self, Refusal> {
        Ok(Self {
            configure: Pattern::new(configure)?,
            write: Pattern::new(write)?,
            read: Pattern::new(read)?,
        })
    }

    pub fn everything() -> Self {
        let anything = Pattern::anything();
        Self { configure: anything.clone(), write: anything.clone(), read: anything }
    }

    /// An empty pattern allows nothing. The caller names the default exchange `amq.default`.
    #[inline]
    pub fn allows(&self, action: Action, name: &[u8]) -> bool {
        let pattern = match action {
            Action::Configure => &self.configure,
            Action::Write => &self.write,
            Action::Read => &self.read,
        };
        !pattern.source().is_empty() && pattern.is_match(name)
    }
}

/// Patterns for the routing keys of one topic exchange, which may hold `{username}` and `{vhost}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicPermission {
    write: String,
    read: String,
}

impl TopicPermission {
    pub fn new(write: &str, read: &str) -> Result<Self, Refusal> {
        for template in [write, read] {
            Pattern::check_length(template)?;
            expand(template, "username", "vhost")?;
        }
        Ok(Self { write: write.to_owned(), read: read.to_owned() })
    }

    pub fn write(&self) -> &str {
        &self.write
    }

    pub fn read(&self) -> &str {
        &self.read
    }

    /// Compiles two patterns, so keep the result. The names count as literal text.
    pub fn expand(&self, user: &str, vhost: &str) -> TopicGrant {
        TopicGrant {
            write: expand(&self.write, user, vhost).ok(),
            read: expand(&self.read, user, vhost).ok(),
        }
    }
}

/// A [`TopicPermission`] with the names filled in. A pattern that they broke allows nothing.
#[derive(Clone, Debug)]
pub struct TopicGrant {
    write: Option<Pattern>,
    read: Option<Pattern>,
}

impl TopicGrant {
    /// Publishing is a write and binding a read. A routing key is never configured.
    #[inline]
    pub fn allows(&self, action: Action, routing_key: &[u8]) -> bool {
        let pattern = match action {
            Action::Configure => &None,
            Action::Write => &self.write,
            Action::Read => &self.read,
        };
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(routing_key))
    }
}

fn expand(template: &str, user: &str, vhost: &str) -> Result<Pattern, Refusal> {
    // As in RabbitMQ, an empty pattern allows only the empty routing key.
    let template = if template.is_empty() { "^$" } else { template };
    // Escaping covers braces, so a user named `{vhost}` is not substituted again.
    let source = template
        .replace("{username}", &fancy_regex::escape(user))
        .replace("{vhost}", &fancy_regex::escape(vhost));
    Pattern::compile(&source)
}
