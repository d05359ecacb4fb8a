//! Exchanges.

use leveret_broker::Vhost;
use leveret_core::policy::Policies;
use leveret_core::topology::ExchangeDefinition;
use leveret_definitions::shape::Exchange;
use serde_json::{Value, json};

use super::exchange_name;
use crate::call::{Call, Failure, Result, deleted, stored};
use crate::listing::Item;

struct Shown<'a>(ExchangeDefinition, &'a Vhost, &'a Policies);

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        (self.1.name(), &self.0.name)
    }

    fn describe(&self) -> Value {
        let Self(exchange, vhost, policies) = self;
        let mut description = json!(Exchange::new(vhost.name(), exchange));
        if let Some(policy) = policies.for_exchange(&exchange.name) {
            description["policy"] = json!(policy.name);
        }
        if let Some(line) = vhost.delay_line(&exchange.name) {
            description["messages_delayed"] = line.report().status.held.count.into();
        }
        description
    }
}

/// The one in the path.
fn existing(call: &Call) -> Result<ExchangeDefinition> {
    call.vhost()?.exchange(exchange_name(call.param("exchange"))).ok_or_else(Failure::not_found)
}

pub(super) fn list(call: &Call) -> Result {
    let vhosts: Vec<_> =
        call.vhosts()?.into_iter().map(|vhost| (vhost.policies(), vhost)).collect();
    call.list(vhosts.iter().flat_map(|(policies, vhost)| {
        vhost.exchanges().into_iter().map(|exchange| Shown(exchange, vhost, policies))
    }))
}

pub(super) fn show(call: &Call) -> Result {
    let vhost = call.vhost()?;
    call.show(Shown(existing(call)?, &vhost, &vhost.policies()).describe())
}

pub(super) fn put(call: &Call) -> Result {
    let (mut client, name) = (call.client()?, exchange_name(call.param("exchange")).into());
    stored(Exchange { name, ..call.read()? }.apply(&mut client)?)
}

pub(super) fn delete(call: &Call) -> Result {
    let name = exchange_name(call.param("exchange"));
    deleted(call.client()?.delete_exchange(name, call.flag("if-unused"))?)
}
