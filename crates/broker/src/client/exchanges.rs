//! A client declares and deletes exchanges, and binds.

use leveret_core::access::Action;
use leveret_core::refusal::{Refusal, Resource};
use leveret_core::topology::{Binding, Destination, ExchangeDefinition, ExchangeKind, clean_name};

use super::Client;
use crate::vhost::Tables;

impl Client {
    /// Says whether the exchange is new.
    pub fn declare_exchange(&mut self, mut exchange: ExchangeDefinition) -> Result<bool, Refusal> {
        exchange.name = clean_name(&exchange.name).into_owned();
        let grant = self.grant();
        grant.check_exchange(Action::Configure, &exchange.name)?;
        if let Some(alternate) = exchange.alternate_exchange() {
            grant.check_exchange(Action::Read, &exchange.name)?;
            grant.check_exchange(Action::Write, alternate)?;
        }
        self.node.declare_exchange(&self.vhost, exchange).inspect(|_| self.depend_on_topology())
    }

    /// A passive declaration.
    pub fn check_exchange(&mut self, name: &str) -> Result<(), Refusal> {
        let (name, grant) = (clean_name(name), self.grant());
        grant.check_exchange(grant.any_action(&name), &name)?;
        self.vhost.tables.read().topology.check_exchange(&name)?;
        self.depend_on_topology();
        Ok(())
    }

    /// Says whether there was such an exchange.
    pub fn delete_exchange(&mut self, name: &str, if_unused: bool) -> Result<bool, Refusal> {
        self.grant().check_exchange(Action::Configure, &clean_name(name))?;
        let deleted = self.node.delete_exchange(&self.vhost, name, if_unused);
        deleted.inspect(|_| self.depend_on_topology())
    }

    /// Says whether the binding is new.
    pub fn bind(&mut self, binding: Binding) -> Result<bool, Refusal> {
        self.check_binding_rights(&binding)?;
        let bound = self.node.bind(&self.vhost, binding, |t, b| self.check_binding_ends(t, b));
        bound.inspect(|_| self.depend_on_topology())
    }

    /// Says whether there was such a binding.
    pub fn unbind(&mut self, binding: &Binding) -> Result<bool, Refusal> {
        self.check_binding_rights(binding)?;
        let unbound = self.node.unbind(&self.vhost, binding, |t, b| self.check_binding_ends(t, b));
        unbound.inspect(|_| self.depend_on_topology())
    }

    fn check_binding_rights(&mut self, binding: &Binding) -> Result<(), Refusal> {
        let grant = self.grant();
        match &binding.destination {
            Destination::Queue(name) => grant.check_queue(Action::Write, &clean_name(name))?,
            Destination::Exchange(name) => {
                grant.check_exchange(Action::Write, &clean_name(name))?
            }
        }
        grant.check_exchange(Action::Read, &clean_name(&binding.source))
    }

    fn check_binding_ends(&self, tables: &Tables, binding: &Binding) -> Result<(), Refusal> {
        let source = tables.topology.exchange(&binding.source);
        if let Some(source) = source.filter(|source| source.routes_as() == ExchangeKind::Topic) {
            self.grant.check_topic(Action::Read, &source.name, binding.key.as_bytes())?;
        }
        let Destination::Queue(name) = &binding.destination else { return Ok(()) };
        let name = clean_name(name);
        match (tables.queue(&name), tables.topology.queue(&name)) {
            (Some(queue), _) => self.check_owner(queue),
            (None, Some(_hidden)) => Err(Resource::queue(&name, self.vhost.name()).not_found()),
            (None, None) => Ok(()),
        }
    }
}
