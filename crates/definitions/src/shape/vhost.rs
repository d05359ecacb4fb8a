//! A virtual host's own settings.

use leveret_broker::{Login, Node, VhostSettings};
use leveret_core::access::Permission;
use leveret_core::refusal::Refusal;
use serde::{Deserialize, Serialize};

use super::{Limits, lenient};
use crate::{check_name, invalid};

/// RabbitMQ has each setting both at the top and under `metadata`. The top one counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Vhost {
    pub name: String,
    #[serde(flatten)]
    pub top: Metadata,
    #[serde(deserialize_with = "lenient::object")]
    pub metadata: Metadata,
    /// Older exports repeat here what the parameter `vhost-limits` says.
    #[serde(skip_serializing)]
    pub limits: Limits,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub description: String,
    #[serde(deserialize_with = "lenient::tags")]
    pub tags: Vec<String>,
    #[serde(alias = "defaultqueuetype", skip_serializing_if = "Option::is_none")]
    pub default_queue_type: Option<String>,
    #[serde(deserialize_with = "lenient::flag", skip_serializing)]
    tracing: bool,
    #[serde(deserialize_with = "lenient::flag", skip_serializing)]
    protected_from_deletion: bool,
}

impl Vhost {
    pub fn new(name: &str, settings: &VhostSettings) -> Self {
        let VhostSettings { description, tags, default_queue_type, limits: _ } = settings.clone();
        let metadata = Metadata { description, tags, default_queue_type, ..Metadata::default() };
        Self { name: name.into(), top: metadata.clone(), metadata, limits: Limits::default() }
    }

    /// The settings as `node` would have them: a description or tags left out are cleared, and a
    /// default queue type or a limit left out stays.
    pub fn check(&self, node: &Node) -> Result<VhostSettings, Refusal> {
        check_name("the name of the vhost", &self.name)?;
        let current = node.vhost(&self.name).map(|vhost| vhost.settings()).unwrap_or_default();
        let Self { top, metadata, .. } = self;
        let described = if top.description.is_empty() { metadata } else { top };
        let tagged = if top.tags.is_empty() { metadata } else { top };
        let queue_type = top.queue_type()?.or(metadata.queue_type()?).map(str::to_owned);
        Ok(VhostSettings {
            description: described.description.clone(),
            tags: tagged.tags.clone(),
            default_queue_type: queue_type.or(current.default_queue_type),
            limits: self.limits.over_vhost(current.limits)?,
        })
    }

    /// As in RabbitMQ, a user who makes a virtual host gets every permission in it.
    pub fn apply(&self, node: &Node, login: &Login) -> Result<bool, Refusal> {
        Self::put(node, login, &self.name, self.check(node)?)
    }

    pub(crate) fn put(
        node: &Node,
        login: &Login,
        name: &str,
        settings: VhostSettings,
    ) -> Result<bool, Refusal> {
        let is_new = node.put_vhost(name, |current| *current = settings)?;
        if is_new && let Login::User(user) = login {
            node.set_permission(user, name, Permission::everything())?;
        }
        Ok(is_new)
    }

    /// The switches that are on, and that Leveret lacks.
    pub fn ineffective_keys(&self) -> impl Iterator<Item = &'static str> {
        let Self { top, metadata, .. } = self;
        let is_protected = top.protected_from_deletion || metadata.protected_from_deletion;
        [("tracing", top.tracing || metadata.tracing), ("protected_from_deletion", is_protected)]
            .into_iter()
            .filter_map(|(key, is_on)| is_on.then_some(key))
    }
}

impl Metadata {
    fn queue_type(&self) -> Result<Option<&'static str>, Refusal> {
        match self.default_queue_type.as_deref().map(str::trim) {
            None | Some("" | "undefined") => Ok(None),
            Some("classic" | "rabbit_classic_queue") => Ok(Some("classic")),
            Some("quorum" | "rabbit_quorum_queue") => Ok(Some("quorum")),
            Some("stream" | "rabbit_stream_queue") => Ok(Some("stream")),
            Some(other) => Err(invalid(format!(
                "unknown default_queue_type '{other}': use classic, quorum or stream"
            ))),
        }
    }
}
