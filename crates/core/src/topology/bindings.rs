//! Adds, lists and removes bindings.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use leveret_wire::table::Table;
use slab::Slab;

use super::exchanges::explicit_name;
use super::matcher::Link;
use super::{Binding, Destination, ExchangeId, Removed, Target, Topology, clean_name};
use crate::refusal::{Refusal, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BindingId(usize);

/// A binding with ids for names and its arguments in key order.
#[derive(PartialEq, Eq, Hash)]
struct Record {
    source: ExchangeId,
    target: Target,
    key: Box<str>,
    arguments: Table,
}

/// Holds each binding once, and finds it by id or by content.
#[derive(Default)]
pub(super) struct Bindings {
    records: Slab<Record>,
    ids: HashTable<BindingId>,
    hasher: DefaultHashBuilder,
}

impl Bindings {
    fn find(&self, record: &Record) -> Option<BindingId> {
        self.ids.find(self.hasher.hash_one(record), |id| self.records[id.0] == *record).copied()
    }

    fn next_id(&self) -> BindingId {
        BindingId(self.records.vacant_key())
    }

    fn insert(&mut self, record: Record) {
        let id = BindingId(self.records.insert(record));
        let hash = |id: &BindingId| self.hasher.hash_one(&self.records[id.0]);
        self.ids.insert_unique(hash(&id), id, hash);
    }

    fn remove(&mut self, id: BindingId) -> Record {
        let record = self.records.remove(id.0);
        if let Ok(entry) = self.ids.find_entry(self.hasher.hash_one(&record), |&other| other == id)
        {
            entry.remove();
        }
        record
    }
}

impl<Q> Topology<Q> {
    /// In no fixed order, and without each queue's implicit binding to the default exchange.
    pub fn bindings(&self) -> impl ExactSizeIterator<Item = Binding> {
        self.bindings.records.iter().map(|(_, record)| self.binding_of(record))
    }

    /// Empty if there is no such exchange.
    pub fn bindings_from(&self, exchange: &str) -> Vec<Binding> {
        let source = self.existing_exchange(&clean_name(exchange));
        source.map(|id| self.list(&self.exchanges[id.0].outbound)).unwrap_or_default()
    }

    /// Empty if there is no such destination.
    pub fn bindings_to(&self, destination: &Destination) -> Vec<Binding> {
        match self.target_of(destination) {
            Ok(Target::Queue(id)) => self.list(&self.queues[&id].inbound),
            Ok(Target::Exchange(id)) => self.list(&self.exchanges[id.0].inbound),
            Err(_) => Vec::new(),
        }
    }

    /// Says whether the binding is new.
    pub fn bind(&mut self, binding: Binding) -> Result<bool, Refusal> {
        refuse_default_exchange(&binding)?;
        let record = self.record_of(&binding)?;
        if self.bindings.find(&record).is_some() {
            return Ok(false);
        }
        let link = Link { target: record.target, binding: self.bindings.next_id() };
        let source = &mut self.exchanges[record.source.0];
        source.matcher.insert(&binding, link)?;
        source.outbound.insert(link.binding);
        self.inbound(link.target).insert(link.binding);
        self.bindings.insert(record);
        Ok(true)
    }

    /// Succeeds also when the binding, or either of its ends, is missing.
    pub fn unbind(&mut self, binding: &Binding, removed: &mut Removed) -> Result<(), Refusal> {
        refuse_default_exchange(binding)?;
        let id = self.record_of(binding).ok().and_then(|record| self.bindings.find(&record));
        self.remove_bindings(id, removed);
        Ok(())
    }

    /// Also removes the auto-delete exchanges that they leave unused.
    pub(super) fn remove_bindings(
        &mut self,
        ids: impl IntoIterator<Item = BindingId>,
        removed: &mut Removed,
    ) {
        let doomed = ids.into_iter().filter_map(|id| self.detach(id, removed)).collect();
        self.remove_exchanges(doomed, removed);
    }

    /// Removes one binding. Gives its source if that is now due to delete itself.
    pub(super) fn detach(&mut self, id: BindingId, removed: &mut Removed) -> Option<ExchangeId> {
        let record = self.bindings.remove(id);
        let binding = self.binding_of(&record);
        let Record { source: source_id, target, .. } = record;
        self.inbound(target).remove(&id);
        let source = &mut self.exchanges[source_id.0];
        source.matcher.remove(&binding, Link { target, binding: id });
        source.outbound.remove(&id);
        removed.bindings.push(binding);
        (source.definition.auto_delete && source.outbound.is_empty()).then_some(source_id)
    }

    fn list(&self, ids: &BTreeSet<BindingId>) -> Vec<Binding> {
        ids.iter().map(|id| self.binding_of(&self.bindings.records[id.0])).collect()
    }

    fn binding_of(&self, record: &Record) -> Binding {
        let destination = match record.target {
            Target::Queue(id) => Destination::Queue(self.queues[&id].name.to_string()),
            Target::Exchange(id) => Destination::Exchange(self.exchange_by_id(id).name.clone()),
        };
        Binding {
            source: self.exchange_by_id(record.source).name.clone(),
            destination,
            key: record.key.to_string(),
            arguments: record.arguments.clone(),
        }
    }

    fn record_of(&self, binding: &Binding) -> Result<Record, Refusal> {
        let source = self.existing_exchange(&clean_name(&binding.source))?;
        let target = self.target_of(&binding.destination)?;
        let key = binding.key.as_str().into();
        Ok(Record { source, target, key, arguments: binding.arguments.sorted() })
    }

    fn target_of(&self, destination: &Destination) -> Result<Target, Refusal> {
        Ok(match destination {
            Destination::Exchange(name) => {
                Target::Exchange(self.existing_exchange(&clean_name(name))?)
            }
            Destination::Queue(name) => {
                let name = clean_name(name);
                let missing = || Resource::queue(&name, &self.vhost).not_found();
                Target::Queue(*self.queue_ids.get(&*name).ok_or_else(missing)?)
            }
        })
    }

    fn inbound(&mut self, target: Target) -> &mut BTreeSet<BindingId> {
        match target {
            Target::Queue(id) => {
                &mut self.queues.get_mut(&id).expect("a queue outlives its bindings").inbound
            }
            Target::Exchange(id) => &mut self.exchanges[id.0].inbound,
        }
    }
}

fn refuse_default_exchange(binding: &Binding) -> Result<(), Refusal> {
    if let Destination::Exchange(name) = &binding.destination {
        explicit_name(name)?;
    }
    explicit_name(&binding.source).map(drop)
}
