//! Writes a node's definitions, in an order that depends only on their names.

use std::collections::HashSet;

use leveret_broker::{Node, RABBITMQ_VERSION, Vhost};
use leveret_core::policy::PolicyKind;
use leveret_core::topology::Destination;
use serde_json::{Value, json};

use crate::shape::{
    self, Binding, Exchange, GlobalParameter, Limits, Parameter, Permission, Policy, Queue,
    TopicPermission, User,
};

/// All definitions, or those of one virtual host without its name, so that they import into any.
/// A virtual host that does not exist has none.
pub fn export(node: &Node, vhost: Option<&str>) -> Value {
    let mut contents = Contents::default();
    let mut document = match vhost {
        None => whole_node(node, &mut contents),
        Some(name) => one_vhost(node, name, &mut contents),
    };
    document["rabbit_version"] = RABBITMQ_VERSION.into();
    document["rabbitmq_version"] = RABBITMQ_VERSION.into();
    document["product_name"] = "Leveret".into();
    document["product_version"] = env!("CARGO_PKG_VERSION").into();
    document["parameters"] = json!(contents.parameters);
    document["policies"] = json!(contents.policies);
    document["queues"] = json!(contents.queues);
    document["exchanges"] = json!(contents.exchanges);
    document["bindings"] = json!(contents.bindings);
    document
}

fn whole_node(node: &Node, contents: &mut Contents) -> Value {
    let (mut users, mut permissions, mut topics) = (Vec::new(), Vec::new(), Vec::new());
    for account in node.accounts() {
        let user = &account.user.name;
        users.push(User::new(&account.user));
        for (vhost, permission) in &account.permissions {
            permissions.push(Permission::new(user, vhost, permission));
        }
        for ((vhost, exchange), topic) in &account.topic_permissions {
            topics.push(TopicPermission::new(user, vhost, exchange, topic));
        }
    }
    let mut vhosts = Vec::new();
    for vhost in node.vhosts() {
        vhosts.push(shape::Vhost::new(vhost.name(), &vhost.settings()));
        contents.add(&vhost, vhost.name());
    }
    json!({
        "rabbitmq_definition_format": "cluster",
        "original_cluster_name": node.cluster_name(),
        "users": users,
        "vhosts": vhosts,
        "permissions": permissions,
        "topic_permissions": topics,
        "global_parameters": GlobalParameter::all_in(node),
    })
}

fn one_vhost(node: &Node, name: &str, contents: &mut Contents) -> Value {
    let vhost = node.vhost(name).inspect(|vhost| contents.add(vhost, ""));
    let settings = vhost.map(|vhost| vhost.settings()).unwrap_or_default();
    json!({
        "rabbitmq_definition_format": "single_virtual_host",
        "original_vhost_name": name,
        "description": settings.description,
        "metadata": shape::Vhost::new(name, &settings).metadata,
        "limits": Limits::from(settings.limits),
    })
}

#[derive(Default)]
struct Contents {
    parameters: Vec<Parameter>,
    policies: Vec<Policy>,
    queues: Vec<Queue>,
    exchanges: Vec<Exchange>,
    bindings: Vec<Binding>,
}

impl Contents {
    /// `label` goes into each object's `vhost`.
    fn add(&mut self, vhost: &Vhost, label: &str) {
        let parameters = Parameter::all_in(vhost).into_iter();
        self.parameters.extend(parameters.map(|p| Parameter { vhost: label.into(), ..p }));

        let policies = vhost.policies();
        let policies = policies.iter(PolicyKind::User).map(|policy| Policy::new(label, policy));
        self.policies.extend(sorted(policies, |policy| policy.name.clone()));

        let (mut queues, exchanges) = (vhost.queues(), vhost.exchanges());
        queues.retain(|queue| !queue.is_exclusive());
        let shapes = queues.iter().map(|queue| Queue::new(label, queue.definition()));
        self.queues.extend(sorted(shapes, |queue| queue.name.clone()));

        let declared = exchanges.iter().filter(|exchange| !exchange.is_built_in());
        let shapes = declared.map(|exchange| Exchange::new(label, exchange));
        self.exchanges.extend(sorted(shapes, |exchange| exchange.name.clone()));

        // Clients go on declaring meanwhile, and a binding without its ends would not import.
        let queues: HashSet<&str> = queues.iter().map(|queue| &**queue.name()).collect();
        let exchanges: HashSet<&str> = exchanges.iter().map(|exchange| &*exchange.name).collect();
        let bindings = vhost.bindings().into_iter().filter(|binding| {
            exchanges.contains(&*binding.source)
                && match &binding.destination {
                    Destination::Queue(name) => queues.contains(&**name),
                    Destination::Exchange(name) => exchanges.contains(&**name),
                }
        });
        self.bindings.extend(sorted(bindings.map(|b| Binding::new(label, b)), |b| {
            let arguments = b.arguments.view().as_bytes().to_vec();
            let ends = (b.source.clone(), b.destination_type, b.destination.clone());
            (ends, b.routing_key.clone(), arguments)
        }));
    }
}

fn sorted<T, K: Ord>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_by_cached_key(key);
    items
}
