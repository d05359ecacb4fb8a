//! Tries each object on a model of its virtual host, and keeps those that are to be added.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use leveret_broker::{Client, Login, Node, VhostSettings};
use leveret_core::arguments::QueueDefinition;
use leveret_core::policy::{Policy, PolicyKind, is_mirroring_key, is_plugin_key};
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::topology::{
    Binding, Destination, ExchangeDefinition, ExchangeKind, Topology, clean_name,
};
use leveret_core::units::QueueId;

use crate::shape::{self, OPERATOR_POLICY, QUEUE_TYPE, Setting, VHOST_LIMITS};
use crate::{check_name, invalid, table};

const RESERVED_PREFIX: &str = "amq.";

/// What is left out of one object, and why.
pub(super) enum Skips {
    Nothing,
    Whole(String),
    Part { part: String, why: &'static str },
}

pub(super) struct Host {
    name: String,
    settings: VhostSettings,
    /// What is there, and what is to come. It lacks exclusive queues.
    model: Topology<QueueDefinition>,
    exclusive_queues: HashSet<Arc<str>>,
    skipped_queues: HashSet<Arc<str>>,
    skipped_exchanges: HashSet<String>,
    policies: BTreeMap<String, Policy>,
    operator_policies: BTreeMap<String, Policy>,
    exchanges: Vec<ExchangeDefinition>,
    queues: Vec<QueueDefinition>,
    bindings: Vec<Binding>,
}

impl Host {
    pub fn new(node: &Node, name: &str, settings: VhostSettings) -> Self {
        let mut host = Self {
            name: name.into(),
            settings,
            model: Topology::new(name),
            exclusive_queues: HashSet::new(),
            skipped_queues: HashSet::new(),
            skipped_exchanges: HashSet::new(),
            policies: BTreeMap::new(),
            operator_policies: BTreeMap::new(),
            exchanges: Vec::new(),
            queues: Vec::new(),
            bindings: Vec::new(),
        };
        let Some(vhost) = node.vhost(name) else { return host };
        for queue in vhost.queues() {
            match queue.is_exclusive() {
                true => _ = host.exclusive_queues.insert(queue.name().clone()),
                false => host.model_queue(queue.definition().clone()),
            }
        }
        // The model refuses the default exchange, and bindings whose queue it lacks.
        for exchange in vhost.exchanges() {
            _ = host.model.declare_exchange(exchange);
        }
        for binding in vhost.bindings() {
            // As an export has them: JSON does not keep the width of a number.
            let arguments = table::from_json(&table::to_json(binding.arguments.view()));
            _ = arguments.and_then(|arguments| host.model.bind(Binding { arguments, ..binding }));
        }
        host
    }

    pub fn apply(self, node: &Arc<Node>, login: &Login) -> Result<(), Refusal> {
        if node.vhost(&self.name).is_none_or(|vhost| vhost.settings() != self.settings) {
            shape::Vhost::put(node, login, &self.name, self.settings)?;
        }
        let mut client = Client::new(node, Login::Operator, &self.name)?;
        // Before the queues, so that each is matched against the policies once.
        let policies = self.policies.into_values().map(|policy| (PolicyKind::User, policy));
        let operators = self.operator_policies.into_values().map(|p| (PolicyKind::Operator, p));
        node.set_policies(client.vhost(), policies.chain(operators).collect())?;
        for exchange in self.exchanges {
            client.declare_exchange(exchange)?;
        }
        for queue in self.queues {
            shape::Queue::declare(&mut client, &queue)?;
        }
        self.bindings.into_iter().try_for_each(|binding| client.bind(binding).map(drop))
    }

    pub fn add_parameter(&mut self, parameter: &shape::Parameter) -> Result<Skips, Refusal> {
        check_name("the component", &parameter.component)?;
        match parameter.component.as_str() {
            OPERATOR_POLICY => self.add_policy(PolicyKind::Operator, &parameter.policy()?),
            VHOST_LIMITS => {
                if let Setting::Limits(limits) = parameter.check()? {
                    self.settings.limits = limits;
                }
                Ok(Skips::Nothing)
            }
            _ => Ok(Skips::Whole("it belongs to a RabbitMQ plugin that Leveret lacks".into())),
        }
    }

    pub fn add_policy(
        &mut self,
        kind: PolicyKind,
        given: &shape::Policy,
    ) -> Result<Skips, Refusal> {
        let is_foreign = |key: &str| is_mirroring_key(key) || is_plugin_key(key);
        let keys = given.definition.keys().map(String::as_str);
        let foreign: Vec<&str> = keys.filter(|key| is_foreign(key)).collect();
        let why = match foreign.iter().filter(|key| is_mirroring_key(key)).count() {
            0 => "Leveret lacks that plugin",
            count if count == foreign.len() => "classic queues are not mirrored",
            _ => "classic queues are not mirrored, and Leveret lacks that plugin",
        };
        let (mut policy, foreign) = (given.clone(), foreign.join(", "));
        policy.definition.retain(|key, _| !is_foreign(key));
        if policy.definition.is_empty() && !foreign.is_empty() {
            return Ok(Skips::Whole(format!(
                "it sets only {foreign}, and {why}; a policy of lower priority may apply instead"
            )));
        }
        let policies = match kind {
            PolicyKind::User => &mut self.policies,
            PolicyKind::Operator => &mut self.operator_policies,
        };
        policies.insert(policy.name.clone(), policy.check(kind)?);
        Ok(if foreign.is_empty() { Skips::Nothing } else { Skips::Part { part: foreign, why } })
    }

    pub fn add_exchange(&mut self, exchange: &shape::Exchange) -> Result<Skips, Refusal> {
        let name = clean_name(&exchange.name);
        let is_there = self.model.exchange(&name).is_some();
        if name.is_empty() {
            return Ok(Skips::Whole("only the default exchange has no name".into()));
        }
        let why = if name.starts_with(RESERVED_PREFIX) {
            if is_there {
                return Ok(Skips::Nothing);
            }
            Some(format!("names that start with {RESERVED_PREFIX} are reserved"))
        } else {
            plugin_type(exchange).map(|kind| format!("Leveret lacks the exchange type {kind}"))
        };
        if let Some(why) = why {
            self.skipped_exchanges.insert(name.into());
            return Ok(Skips::Whole(why));
        }
        let exchange = exchange.check()?;
        match self.model.declare_exchange(exchange.clone()) {
            Ok(is_new) => self.exchanges.extend(is_new.then_some(exchange)),
            Err(why) if is_there => {
                return Err(invalid(format!("{why}; make the two agree, or delete the exchange")));
            }
            Err(why) => return Err(why),
        }
        Ok(Skips::Nothing)
    }

    pub fn add_queue(&mut self, node: &Node, queue: &shape::Queue) -> Result<Skips, Refusal> {
        let mut queue = queue.check()?;
        if let Some(current) = self.model.queue(&queue.name) {
            return Ok(match current.check_equivalent(&queue, &self.name) {
                Ok(()) => Skips::Nothing,
                Err(why) => Skips::Whole(format!("it exists and is left as it is: {why}")),
            });
        }
        self.settings.give_default_type(&mut queue, node.settings());
        let kind = queue.arguments.get(QUEUE_TYPE).and_then(|kind| kind.as_str());
        let why = if self.exclusive_queues.contains(&queue.name) {
            Some("a connection has an exclusive queue of this name".into())
        } else if queue.name.starts_with(RESERVED_PREFIX) {
            Some(format!("names that start with {RESERVED_PREFIX} are reserved"))
        } else {
            kind.filter(|kind| is_foreign_queue_type(kind))
                .map(|kind| format!("its type is {kind}, and this release has classic queues only"))
        };
        if let Some(why) = why {
            self.skipped_queues.insert(queue.name);
            return Ok(Skips::Whole(why));
        }
        queue.rules(&self.name)?;
        let count = (self.model.queues().len() + self.exclusive_queues.len()) as u64;
        if let Some(limit) = self.settings.limits.max_queues.filter(|&limit| count >= limit) {
            return Err(invalid(format!(
                "the vhost's limit of {limit} queues is reached; raise its max-queues"
            )));
        }
        self.model_queue(queue.clone());
        self.queues.push(queue);
        Ok(Skips::Nothing)
    }

    pub fn add_binding(&mut self, binding: &shape::Binding) -> Result<Skips, Refusal> {
        check_name("the destination", &binding.destination)?;
        let binding = binding.check()?;
        let (source, destination) = (&binding.source, &binding.destination);
        if source.is_empty() && *destination == Destination::Queue(binding.key.clone()) {
            // Every queue has this one.
            return Ok(Skips::Nothing);
        }
        let lost_destination = match destination {
            Destination::Queue(name) => self.lost_queue(name),
            Destination::Exchange(name) => self.lost_exchange(name),
        };
        if let Some(why) = lost_destination.or_else(|| self.lost_exchange(source)) {
            return Ok(Skips::Whole(why));
        }
        match self.model.bind(binding.clone()) {
            Ok(is_new) => self.bindings.extend(is_new.then_some(binding)),
            Err(why) if why.kind == RefusalKind::NotFound => {
                return Err(invalid(format!("{why}; define it, or remove the binding")));
            }
            Err(why) => return Err(why),
        }
        Ok(Skips::Nothing)
    }

    fn lost_queue(&self, name: &str) -> Option<String> {
        if self.exclusive_queues.contains(name) {
            return Some("the queue is exclusive to a connection".into());
        }
        self.skipped_queues.contains(name).then(|| format!("the queue '{name}' is skipped"))
    }

    fn lost_exchange(&self, name: &str) -> Option<String> {
        if self.model.exchange(name).is_some() {
            None
        } else if name.starts_with("amq.rabbitmq.") {
            Some(format!("Leveret lacks the exchange '{name}'"))
        } else {
            let is_skipped = self.skipped_exchanges.contains(name);
            is_skipped.then(|| format!("the exchange '{name}' is skipped"))
        }
    }

    fn model_queue(&mut self, queue: QueueDefinition) {
        let id = QueueId(self.model.queues().len() as u64);
        self.model.add_queue(queue.name.clone(), id, queue);
    }
}

/// Other unknown types are likelier to be misspelt, and are errors.
fn plugin_type(exchange: &shape::Exchange) -> Option<&str> {
    let kind = exchange.kind.as_deref()?;
    let kind = match ExchangeKind::parse(kind) {
        Ok(ExchangeKind::DelayedMessage) => exchange.arguments.get("x-delayed-type")?.as_str()?,
        _ => kind,
    };
    (kind.starts_with("x-") && ExchangeKind::parse(kind).is_err()).then_some(kind)
}

/// RabbitMQ also takes a type by the name of its module, which is how plugins' types go.
fn is_foreign_queue_type(kind: &str) -> bool {
    matches!(kind, "quorum" | "stream")
        || kind.starts_with("rabbit_") && kind != "rabbit_classic_queue"
}
