//! Declares and deletes exchanges.

use std::borrow::Cow;
use std::collections::BTreeSet;

use leveret_wire::table::Table;

use super::bindings::BindingId;
use super::matcher::{DELAYED_TYPE, Matcher};
use super::{ExchangeDefinition, ExchangeId, ExchangeKind, Removed, Topology, clean_name};
use crate::arguments::equivalence::{check_argument, check_field};
use crate::arguments::exchange_name;
use crate::refusal::{Refusal, RefusalKind, Resource};

const ALTERNATE: &str = "alternate-exchange";
const RESERVED_PREFIX: &str = "amq.";

pub(super) struct Exchange {
    pub definition: ExchangeDefinition,
    pub matcher: Matcher,
    /// A name, because that exchange may come and go.
    pub alternate: Option<Box<[u8]>>,
    pub outbound: BTreeSet<BindingId>,
    pub inbound: BTreeSet<BindingId>,
}

impl ExchangeDefinition {
    /// Its kind or, for a delayed exchange, the kind by which it routes.
    #[inline]
    pub fn routes_as(&self) -> ExchangeKind {
        let delayed = || ExchangeKind::parse(self.arguments.get(DELAYED_TYPE)?.as_str()?).ok();
        (self.kind == ExchangeKind::DelayedMessage).then(delayed).flatten().unwrap_or(self.kind)
    }

    /// The one that its own argument names.
    pub fn alternate_exchange(&self) -> Option<&str> {
        self.arguments.get(ALTERNATE)?.as_str()
    }

    /// Whether every virtual host has it, so that it is neither declared nor deleted.
    pub fn is_built_in(&self) -> bool {
        self.name.is_empty() || self.name.starts_with(RESERVED_PREFIX)
    }

    /// Checks the name and the arguments of a new exchange.
    pub fn validate(&self, vhost: &str) -> Result<(), Refusal> {
        self.build(vhost).map(drop)
    }

    fn build(&self, vhost: &str) -> Result<Exchange, Refusal> {
        let name = explicit_name(&self.name)?.into_owned();
        if name.starts_with(RESERVED_PREFIX) {
            return Err(RefusalKind::AccessRefused
                .because(format!("exchange name '{name}' contains reserved prefix 'amq.*'")));
        }
        let arguments = self.arguments.view();
        let alternate = exchange_name(arguments, ALTERNATE, Resource::exchange(&name, vhost))?;
        let matcher = Matcher::new(self.kind, arguments)?;
        Ok(Exchange::new(Self { name, ..self.clone() }, matcher, alternate))
    }
}

impl Exchange {
    fn new(definition: ExchangeDefinition, matcher: Matcher, alternate: Option<&[u8]>) -> Self {
        let (outbound, inbound) = Default::default();
        Self { definition, matcher, alternate: alternate.map(Box::from), outbound, inbound }
    }
}

impl<Q> Topology<Q> {
    /// In no fixed order, and with the built-in ones.
    pub fn exchanges(&self) -> impl ExactSizeIterator<Item = &ExchangeDefinition> {
        self.exchanges.iter().map(|(_, exchange)| &exchange.definition)
    }

    /// Sets the alternate exchange that a policy gives. The exchange's own argument wins, and the
    /// default exchange never has one.
    pub fn set_policy_alternate(&mut self, exchange: &str, alternate: Option<&str>) {
        let Ok(id) = explicit_name(exchange).and_then(|name| self.existing_exchange(&name)) else {
            return;
        };
        let exchange = &mut self.exchanges[id.0];
        if exchange.definition.arguments.get(ALTERNATE).is_none() {
            exchange.alternate = alternate.map(|name| name.as_bytes().into());
        }
    }

    pub fn exchange(&self, name: &str) -> Option<&ExchangeDefinition> {
        Some(self.exchange_by_id(self.exchange_id(clean_name(name).as_bytes())?))
    }

    /// Finds internal exchanges too, as dead letters need.
    #[inline]
    pub fn exchange_id(&self, name: &[u8]) -> Option<ExchangeId> {
        self.exchange_ids.get(name).copied()
    }

    #[inline]
    pub fn exchange_by_id(&self, id: ExchangeId) -> &ExchangeDefinition {
        &self.exchanges[id.0].definition
    }

    /// A passive declaration.
    pub fn check_exchange(&self, name: &str) -> Result<(), Refusal> {
        self.existing_exchange(&explicit_name(name)?).map(drop)
    }

    /// Says whether the exchange is new. It is kept under its [`clean_name`].
    pub fn declare_exchange(&mut self, received: ExchangeDefinition) -> Result<bool, Refusal> {
        let name = explicit_name(&received.name)?;
        if let Some(current) = self.exchange(&name) {
            let exchange = Resource::exchange(&name, &self.vhost);
            return check_equivalent(exchange, current, &received).map(|()| false);
        }
        self.insert_exchange(received.build(&self.vhost)?);
        Ok(true)
    }

    /// Deleting a missing exchange succeeds.
    pub fn delete_exchange(
        &mut self,
        name: &str,
        if_unused: bool,
        removed: &mut Removed,
    ) -> Result<(), Refusal> {
        let name = explicit_name(name)?;
        let exchange = Resource::exchange(&name, &self.vhost);
        if name.starts_with(RESERVED_PREFIX) {
            return Err(RefusalKind::AccessRefused
                .because(format!("deletion of system {exchange} not allowed")));
        }
        let Some(id) = self.exchange_id(name.as_bytes()) else {
            return Ok(());
        };
        if if_unused && !self.exchanges[id.0].outbound.is_empty() {
            return Err(RefusalKind::PreconditionFailed.because(format!("{exchange} in use")));
        }
        self.remove_exchanges(vec![id], removed);
        Ok(())
    }

    pub(super) fn existing_exchange(&self, name: &str) -> Result<ExchangeId, Refusal> {
        self.exchange_id(name.as_bytes())
            .ok_or_else(|| Resource::exchange(name, &self.vhost).not_found())
    }

    /// Also removes each auto-delete exchange that loses its last binding on the way.
    pub(super) fn remove_exchanges(&mut self, mut doomed: Vec<ExchangeId>, removed: &mut Removed) {
        while let Some(id) = doomed.pop() {
            // An exchange that loses its last binding by being deleted is listed twice.
            let Some(exchange) = self.exchanges.get(id.0) else {
                continue;
            };
            for binding in &exchange.outbound | &exchange.inbound {
                doomed.extend(self.detach(binding, removed));
            }
            let definition = self.exchanges.remove(id.0).definition;
            self.exchange_ids.remove(definition.name.as_bytes());
            removed.exchanges.push(definition);
        }
    }

    pub(super) fn predeclare(&mut self) {
        use ExchangeKind::{Direct, Fanout, Headers, Topic};
        let predeclared = [
            ("", Direct, Matcher::QueueName),
            ("amq.direct", Direct, Matcher::Direct(Default::default())),
            ("amq.fanout", Fanout, Matcher::Fanout(Default::default())),
            ("amq.topic", Topic, Matcher::Topic(Default::default())),
            ("amq.headers", Headers, Matcher::Headers(Default::default())),
            ("amq.match", Headers, Matcher::Headers(Default::default())),
            ("amq.rabbitmq.trace", Topic, Matcher::Topic(Default::default())),
        ];
        for (name, kind, matcher) in predeclared {
            let definition = ExchangeDefinition {
                name: name.to_owned(),
                kind,
                durable: true,
                auto_delete: false,
                internal: name.starts_with("amq.rabbitmq."),
                arguments: Table::new(),
            };
            self.insert_exchange(Exchange::new(definition, matcher, None));
        }
    }

    fn insert_exchange(&mut self, exchange: Exchange) {
        let name = exchange.definition.name.as_bytes().into();
        self.exchange_ids.insert(name, ExchangeId(self.exchanges.insert(exchange)));
    }
}

/// The clean name of an exchange other than the default one, which clients may only publish to.
pub(super) fn explicit_name(name: &str) -> Result<Cow<'_, str>, Refusal> {
    Some(clean_name(name)).filter(|name| !name.is_empty()).ok_or_else(|| {
        RefusalKind::AccessRefused.because("operation not permitted on the default exchange")
    })
}

fn check_equivalent(
    exchange: Resource<'_>,
    current: &ExchangeDefinition,
    received: &ExchangeDefinition,
) -> Result<(), Refusal> {
    let compare = |name| {
        check_argument(exchange, name, current.arguments.get(name), received.arguments.get(name))
    };
    check_field(exchange, "type", current.kind, received.kind)?;
    check_field(exchange, "durable", current.durable, received.durable)?;
    check_field(exchange, "auto_delete", current.auto_delete, received.auto_delete)?;
    check_field(exchange, "internal", current.internal, received.internal)?;
    compare(ALTERNATE)?;
    if current.kind == ExchangeKind::DelayedMessage { compare(DELAYED_TYPE) } else { Ok(()) }
}
