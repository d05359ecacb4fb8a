//! Users and their permissions.

use std::fmt;

use leveret_broker::Node;
use leveret_core::access::{self, Hashing, PasswordHash};
use leveret_core::refusal::Refusal;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Limits, lenient};
use crate::{check_length, check_name, invalid};

/// Text that no error and no debug output shows.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let unquoted = |_| D::Error::custom("a password or its hash must be a string, in quotes");
        String::deserialize(from).map(Self).map_err(unquoted)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct User {
    #[serde(default)]
    pub name: String,
    #[serde(skip_serializing)]
    pub password: Option<Secret>,
    pub password_hash: Option<Secret>,
    /// Of `password_hash`. None is the node's own.
    pub hashing_algorithm: Option<String>,
    #[serde(deserialize_with = "lenient::tags")]
    pub tags: Vec<String>,
    #[serde(default)]
    pub limits: Limits,
}

impl User {
    pub fn new(user: &access::User) -> Self {
        Self {
            name: user.name.clone(),
            password: None,
            password_hash: Some(Secret(user.password.to_base64())),
            hashing_algorithm: Some(user.password.hashing().name().into()),
            tags: user.tags.clone(),
            limits: user.limits.into(),
        }
    }

    /// The user as `node` would have it: a password left out is cleared, a limit left out stays.
    pub fn check(&self, node: &Node) -> Result<access::User, Refusal> {
        check_name("the name of the user", &self.name)?;
        let current = node.account(&self.name).map(|account| account.user);
        let limits = current.as_ref().map(|user| user.limits);
        Ok(access::User {
            name: self.name.clone(),
            password: self.hash(node.settings().hashing, current.map(|user| user.password))?,
            tags: self.tags.clone(),
            limits: self.limits.over_user(limits.unwrap_or_default())?,
        })
    }

    pub fn apply(&self, node: &Node) -> Result<bool, Refusal> {
        Ok(node.put_user(self.check(node)?))
    }

    fn hash(
        &self,
        default: Hashing,
        current: Option<PasswordHash>,
    ) -> Result<PasswordHash, Refusal> {
        let [password, hash] = [&self.password, &self.password_hash]
            .map(|secret| secret.as_ref().filter(|secret| !secret.0.is_empty()));
        match (password, hash) {
            (Some(_), Some(_)) => Err(invalid("give either password or password_hash, not both")),
            (Some(password), None) => Ok(current
                // A new salt would make the same password look like a change.
                .filter(|hash| hash.hashing() == default && hash.verify(password.0.as_bytes()))
                .unwrap_or_else(|| PasswordHash::new(&password.0, default))),
            (None, Some(hash)) => {
                let hashing = self.hashing_algorithm.as_deref().map(Hashing::parse).transpose()?;
                PasswordHash::from_base64(&hash.0, hashing.unwrap_or(default))
            }
            (None, None) => Ok(PasswordHash::none()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Permission {
    #[serde(default)]
    pub user: String,
    #[serde(default)]
    pub vhost: String,
    pub configure: String,
    pub write: String,
    pub read: String,
}

impl Permission {
    pub fn new(user: &str, vhost: &str, permission: &access::Permission) -> Self {
        let access::Permission { configure, write, read } = permission;
        let [configure, write, read] = [configure, write, read].map(|p| p.source().to_owned());
        Self { user: user.into(), vhost: vhost.into(), configure, write, read }
    }

    pub fn check(&self) -> Result<access::Permission, Refusal> {
        access::Permission::new(&self.configure, &self.write, &self.read)
    }

    pub fn apply(&self, node: &Node) -> Result<bool, Refusal> {
        node.set_permission(&self.user, &self.vhost, self.check()?)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TopicPermission {
    #[serde(default)]
    pub user: String,
    #[serde(default)]
    pub vhost: String,
    pub exchange: String,
    pub write: String,
    pub read: String,
}

impl TopicPermission {
    pub fn new(user: &str, vhost: &str, exchange: &str, topic: &access::TopicPermission) -> Self {
        let [user, vhost, exchange, write, read] =
            [user, vhost, exchange, topic.write(), topic.read()].map(str::to_owned);
        Self { user, vhost, exchange, write, read }
    }

    pub fn check(&self) -> Result<access::TopicPermission, Refusal> {
        check_length("the name of the exchange", &self.exchange)?;
        access::TopicPermission::new(&self.write, &self.read)
    }

    pub fn apply(&self, node: &Node) -> Result<bool, Refusal> {
        node.set_topic_permission(&self.user, &self.vhost, &self.exchange, self.check()?)
    }
}
