//! Checks a whole document against a node, and keeps the changes that it calls for.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use leveret_broker::{Login, Node};
use leveret_core::access::{self, User};
use leveret_core::policy::PolicyKind;
use leveret_core::refusal::Refusal;

use super::host::{Host, Skips};
use super::{Document, ImportError};
use crate::invalid;
use crate::shape::{self, DestinationType, GlobalParameter};

/// They describe the cluster that wrote the file.
const INTERNAL_PARAMETERS: [&str; 2] = ["internal_cluster_id", "imported_definition_hash_value"];

pub(super) struct Plan<'a> {
    node: &'a Arc<Node>,
    /// Takes every object, whatever its own `vhost` says.
    only_vhost: Option<&'a str>,
    hosts: BTreeMap<String, Host>,
    users: BTreeMap<String, User>,
    permissions: Vec<(shape::Permission, access::Permission)>,
    topic_permissions: Vec<(shape::TopicPermission, access::TopicPermission)>,
    global_parameters: Vec<GlobalParameter>,
    skipped: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(
        node: &'a Arc<Node>,
        mut document: Document,
        only_vhost: Option<&'a str>,
    ) -> Result<Self, ImportError> {
        let mut plan = Self {
            node,
            only_vhost,
            hosts: BTreeMap::new(),
            users: BTreeMap::new(),
            permissions: Vec::new(),
            topic_permissions: Vec::new(),
            global_parameters: Vec::new(),
            skipped: Vec::new(),
        };
        for name in &document.unknown_sections {
            plan.skipped.push(format!("section '{name}': definitions have no such section"));
        }
        if only_vhost.is_some() {
            plan.skip_node_sections(&document);
        } else {
            plan.add_vhosts(&document.vhosts)?;
            plan.add_access(&mut document)?;
            plan.add_global_parameters(&mut document)?;
        }
        plan.add_contents(document)?;
        Ok(plan)
    }

    /// Gives what was skipped. Fails only if the node has changed since the plan was made.
    pub fn apply(self, login: &Login) -> Result<Vec<String>, Refusal> {
        let node = self.node;
        for host in self.hosts.into_values() {
            host.apply(node, login)?;
        }
        // A file is imported at every start, and the log should tell only of real changes.
        let mut accounts: BTreeMap<_, _> =
            node.accounts().into_iter().map(|a| (a.user.name.clone(), a)).collect();
        for (name, user) in self.users {
            if accounts.get(&name).is_none_or(|account| account.user != user) {
                node.put_user(user);
            }
        }
        // First, so that a new user is at no moment free of them.
        for (shape, topic) in self.topic_permissions {
            let place = (shape.vhost, shape.exchange);
            let account = accounts.get_mut(&shape.user);
            if account.and_then(|a| a.topic_permissions.remove(&place)).as_ref() != Some(&topic) {
                node.set_topic_permission(&shape.user, &place.0, &place.1, topic)?;
            }
        }
        for (shape, permission) in self.permissions {
            let account = accounts.get_mut(&shape.user);
            let current = account.and_then(|account| account.permissions.remove(&shape.vhost));
            if current.as_ref() != Some(&permission) {
                node.set_permission(&shape.user, &shape.vhost, permission)?;
            }
        }
        for parameter in self.global_parameters {
            parameter.apply(node)?;
        }
        Ok(self.skipped)
    }

    fn skip_node_sections(&mut self, document: &Document) {
        let sections = [
            ("users", document.users.len()),
            ("vhosts", document.vhosts.len()),
            ("permissions", document.permissions.len()),
            ("topic_permissions", document.topic_permissions.len()),
            ("global_parameters", document.global_parameters.len()),
        ];
        for (name, _) in sections.into_iter().filter(|&(_, entries)| entries > 0) {
            let why = "it is not part of one vhost; import the file without naming a vhost";
            self.skipped.push(format!("section '{name}': {why}"));
        }
    }

    fn add_vhosts(&mut self, vhosts: &[shape::Vhost]) -> Result<(), ImportError> {
        let mut count = self.node.vhosts().len() as u64;
        for vhost in vhosts {
            let (name, object) = (&vhost.name, format!("vhost '{}'", vhost.name));
            let settings = vhost.check(self.node).map_err(|why| ImportError::at(&object, why))?;
            let is_repeated = self.hosts.contains_key(name);
            if !is_repeated && self.node.vhost(name).is_none() {
                count += 1;
                if let Some(limit) = self.node.settings().vhost_max.filter(|&limit| count > limit) {
                    let why = format!("the limit of {limit} vhosts is reached; raise vhost_max");
                    return Err(ImportError::at(object, why));
                }
            }
            for key in vhost.ineffective_keys() {
                self.skipped.push(format!("{key} of {object}: Leveret does not have this setting"));
            }
            self.hosts.insert(name.clone(), Host::new(self.node, name, settings));
        }
        Ok(())
    }

    fn add_access(&mut self, document: &mut Document) -> Result<(), ImportError> {
        for user in document.users.drain(..) {
            let at = |why| ImportError::at(format_args!("user '{}'", user.name), why);
            self.users.insert(user.name.clone(), user.check(self.node).map_err(at)?);
        }
        for shape in document.permissions.drain(..) {
            let checked = self.grant("permission", &shape.user, &shape.vhost, shape.check())?;
            self.permissions.push((shape, checked));
        }
        for shape in document.topic_permissions.drain(..) {
            let checked =
                self.grant("topic permission", &shape.user, &shape.vhost, shape.check())?;
            self.topic_permissions.push((shape, checked));
        }
        Ok(())
    }

    fn grant<T>(
        &self,
        kind: &str,
        user: &str,
        vhost: &str,
        checked: Result<T, Refusal>,
    ) -> Result<T, ImportError> {
        let checked = if !self.users.contains_key(user) && self.node.account(user).is_none() {
            Err(invalid("there is no such user; add it to the section users"))
        } else if !self.hosts.contains_key(vhost) && self.node.vhost(vhost).is_none() {
            Err(no_vhost())
        } else {
            checked
        };
        checked.map_err(|why| {
            ImportError::at(format_args!("{kind} of user '{user}' in vhost '{vhost}'"), why)
        })
    }

    fn add_global_parameters(&mut self, document: &mut Document) -> Result<(), ImportError> {
        for parameter in document.global_parameters.drain(..) {
            let name = parameter.name.as_str();
            let at = |why| ImportError::at(format_args!("global parameter '{name}'"), why);
            parameter.check().map_err(at)?;
            if !INTERNAL_PARAMETERS.contains(&name) {
                self.global_parameters.push(parameter);
            }
        }
        Ok(())
    }

    fn add_contents(&mut self, document: Document) -> Result<(), ImportError> {
        for parameter in document.parameters {
            let object = format_args!("{} parameter '{}'", parameter.component, parameter.name);
            self.add(object, &parameter.vhost, |host| host.add_parameter(&parameter))?;
        }
        for policy in document.policies {
            let object = format_args!("policy '{}'", policy.name);
            self.add(object, &policy.vhost, |host| host.add_policy(PolicyKind::User, &policy))?;
        }
        for exchange in document.exchanges {
            let object = format_args!("exchange '{}'", exchange.name);
            self.add(object, &exchange.vhost, |host| host.add_exchange(&exchange))?;
        }
        let node = self.node;
        for queue in document.queues {
            let object = format_args!("queue '{}'", queue.name);
            self.add(object, &queue.vhost, |host| host.add_queue(node, &queue))?;
        }
        for binding in document.bindings {
            let shape::Binding { source, destination, routing_key: key, .. } = &binding;
            let kind = match binding.destination_type {
                DestinationType::Queue => "queue",
                DestinationType::Exchange => "exchange",
            };
            let object = format_args!("binding '{key}' from '{source}' to {kind} '{destination}'");
            self.add(object, &binding.vhost, |host| host.add_binding(&binding))?;
        }
        Ok(())
    }

    /// Has `add` check one object in its virtual host, and names the object in what comes back.
    fn add(
        &mut self,
        object: impl Display,
        vhost: &str,
        add: impl FnOnce(&mut Host) -> Result<Skips, Refusal>,
    ) -> Result<(), ImportError> {
        let vhost = self.only_vhost.unwrap_or(vhost);
        if vhost.is_empty() {
            let why = "it names no vhost; add the key vhost, or import the file into one vhost";
            return Err(ImportError::at(object, why));
        }
        if !self.hosts.contains_key(vhost)
            && let Some(existing) = self.node.vhost(vhost)
        {
            self.hosts.insert(vhost.into(), Host::new(self.node, vhost, existing.settings()));
        }
        let object = format_args!("{object} in vhost '{vhost}'");
        let skips = self.hosts.get_mut(vhost).ok_or_else(no_vhost).and_then(add);
        let skips = skips.map_err(|why| ImportError::at(object, why))?;
        self.skipped.extend(match skips {
            Skips::Nothing => None,
            Skips::Whole(why) => Some(format!("{object}: {why}")),
            Skips::Part { part, why } => Some(format!("{part} of {object}: {why}")),
        });
        Ok(())
    }
}

fn no_vhost() -> Refusal {
    invalid("there is no such vhost; create it, or add it to the section vhosts")
}
