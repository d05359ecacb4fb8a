//! Adds exchanges and bindings to a virtual host, and removes them.

use std::sync::Arc;

use leveret_core::arguments::QueueDefinition;
use leveret_core::refusal::Refusal;
use leveret_core::rules::QueueRules;
use leveret_core::topology::{
    Binding, Destination, ExchangeDefinition, ExchangeKind, Removed, clean_name,
};
use leveret_core::units::QueueId;
use leveret_wire::table::Table;

use super::Tables;
use crate::queue::{Kind, Work};
use crate::storage::{Row, keys};
use crate::{LiveQueue, Node, Vhost};

impl Tables {
    /// Whether both ends survive a restart. They may be among what has just been removed.
    fn is_durable(
        &self,
        binding: &Binding,
        removed: &Removed,
        queue: Option<&Arc<LiveQueue>>,
    ) -> bool {
        let exchange = |name: &str| {
            let gone = || removed.exchanges.iter().find(|exchange| exchange.name == name);
            self.topology.exchange(name).or_else(gone).is_some_and(|exchange| exchange.durable)
        };
        exchange(&binding.source)
            && match &binding.destination {
                Destination::Exchange(name) => exchange(name),
                Destination::Queue(name) => self
                    .queue(&clean_name(name))
                    .or(queue)
                    .is_some_and(|queue| queue.definition.durable),
            }
    }
}

impl Node {
    /// Says whether the exchange is new.
    pub(crate) fn declare_exchange(
        &self,
        vhost: &Arc<Vhost>,
        definition: ExchangeDefinition,
    ) -> Result<bool, Refusal> {
        let mut tables = vhost.edit()?;
        let is_delayed = definition.kind == ExchangeKind::DelayedMessage;
        let delay_line = is_delayed.then(|| self.new_queue_id());
        let is_new = self.insert_exchange(vhost, &mut tables, &definition, delay_line)?;
        if is_new && definition.durable {
            let row = Row::Exchange { vhost: vhost.name().into(), definition, delay_line };
            self.save(&mut tables, row.put());
        }
        Ok(is_new)
    }

    pub(crate) fn restore_exchange(
        &self,
        vhost: &Arc<Vhost>,
        definition: ExchangeDefinition,
        delay_line: Option<QueueId>,
    ) -> Result<(), Refusal> {
        self.insert_exchange(vhost, &mut *vhost.edit()?, &definition, delay_line).map(drop)
    }

    /// The definition has its clean name.
    fn insert_exchange(
        &self,
        vhost: &Arc<Vhost>,
        tables: &mut Tables,
        exchange: &ExchangeDefinition,
        delay_line: Option<QueueId>,
    ) -> Result<bool, Refusal> {
        if !tables.topology.declare_exchange(exchange.clone())? {
            return Ok(false);
        }
        tables.apply_exchange_policy(&exchange.name);
        if let Some(id) = delay_line {
            let definition = QueueDefinition {
                name: exchange.name.as_str().into(),
                durable: exchange.durable,
                auto_delete: false,
                arguments: Table::new(),
            };
            let (rules, now) = (QueueRules::default(), self.now());
            let line = LiveQueue::new(id, vhost.clone(), definition, Kind::DelayLine, rules, now);
            tables.delay_lines.insert(line.name().clone(), line);
        }
        Ok(true)
    }

    /// Says whether there was such an exchange.
    pub(crate) fn delete_exchange(
        &self,
        vhost: &Vhost,
        name: &str,
        if_unused: bool,
    ) -> Result<bool, Refusal> {
        self.remove(vhost, |tables, removed| {
            tables.topology.delete_exchange(name, if_unused, removed)
        })
    }

    /// Says whether the binding is new.
    pub(crate) fn bind(
        &self,
        vhost: &Vhost,
        binding: Binding,
        check: impl FnOnce(&Tables, &Binding) -> Result<(), Refusal>,
    ) -> Result<bool, Refusal> {
        let mut tables = vhost.edit()?;
        check(&tables, &binding)?;
        let is_new = tables.topology.bind(binding.clone())?;
        if is_new && tables.is_durable(&binding, &Removed::default(), None) {
            self.save(&mut tables, Row::Binding { vhost: vhost.name().into(), binding }.put());
        }
        Ok(is_new)
    }

    /// Says whether there was such a binding.
    pub(crate) fn unbind(
        &self,
        vhost: &Vhost,
        binding: &Binding,
        check: impl FnOnce(&Tables, &Binding) -> Result<(), Refusal>,
    ) -> Result<bool, Refusal> {
        self.remove(vhost, |tables, removed| {
            check(tables, binding)?;
            tables.topology.unbind(binding, removed)
        })
    }

    fn remove(
        &self,
        vhost: &Vhost,
        remove: impl FnOnce(&mut Tables, &mut Removed) -> Result<(), Refusal>,
    ) -> Result<bool, Refusal> {
        self.work(|work| {
            let (mut tables, mut removed) = (vhost.edit()?, Removed::default());
            remove(&mut tables, &mut removed)?;
            self.save_removal(vhost, &mut tables, work, &removed, None);
            Ok(removed != Removed::default())
        })
    }

    /// Journals all that went in one change to the topology, the deleted `queue` included.
    pub(super) fn save_removal(
        &self,
        vhost: &Vhost,
        tables: &mut Tables,
        work: &mut Work,
        removed: &Removed,
        queue: Option<&Arc<LiveQueue>>,
    ) {
        for binding in removed.bindings.iter().filter(|b| tables.is_durable(b, removed, queue)) {
            work.entries.add_change(keys::binding(vhost.name(), binding).delete());
        }
        for exchange in &removed.exchanges {
            if exchange.durable {
                work.entries.add_change(keys::exchange(vhost.name(), &exchange.name).delete());
            }
            if let Some(line) = tables.delay_lines.remove(exchange.name.as_str()) {
                self.close(work, &line, &mut line.state.lock());
            }
        }
        self.save_work(tables, work);
    }
}
