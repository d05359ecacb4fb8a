//! One virtual host's exchanges, queue names and bindings, and routing through them.
//!
//! A change costs its own size, never the table's. Routing takes `&self` and keeps its working
//! state in the caller's [`Routes`].

mod bindings;
mod definition;
mod exchanges;
mod found;
mod matcher;
mod message;
mod routing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use slab::Slab;

use self::bindings::{BindingId, Bindings};
pub use self::definition::{
    Binding, Destination, ExchangeDefinition, ExchangeKind, Removed, clean_name,
};
use self::exchanges::Exchange;
pub(crate) use self::message::listed_keys;
pub use self::message::{ExtraKeys, RouteInput, delay_ms};
pub use self::routing::Routes;
use crate::units::QueueId;

/// Valid until the topology next changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExchangeId(usize);

/// Where a binding leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Target {
    Queue(QueueId),
    Exchange(ExchangeId),
}

/// `Q` is the caller's handle to a queue.
pub struct Topology<Q> {
    vhost: Box<str>,
    queues: HashMap<QueueId, NamedQueue<Q>>,
    queue_ids: HashMap<Arc<str>, QueueId>,
    exchanges: Slab<Exchange>,
    exchange_ids: HashMap<Box<[u8]>, ExchangeId>,
    bindings: Bindings,
}

struct NamedQueue<Q> {
    name: Arc<str>,
    handle: Q,
    inbound: BTreeSet<BindingId>,
}

impl<Q> Topology<Q> {
    /// Starts with the default exchange and the `amq.*` ones.
    pub fn new(vhost: &str) -> Self {
        let mut topology = Self {
            vhost: vhost.into(),
            queues: HashMap::new(),
            queue_ids: HashMap::new(),
            exchanges: Slab::new(),
            exchange_ids: HashMap::new(),
            bindings: Bindings::default(),
        };
        topology.predeclare();
        topology
    }

    /// Neither the name nor the id may be in use.
    pub fn add_queue(&mut self, name: Arc<str>, id: QueueId, handle: Q) {
        debug_assert!(!self.queue_ids.contains_key(&name) && !self.queues.contains_key(&id));
        self.queue_ids.insert(name.clone(), id);
        self.queues.insert(id, NamedQueue { name, handle, inbound: BTreeSet::new() });
    }

    pub fn queue(&self, name: &str) -> Option<&Q> {
        self.queue_by_id(*self.queue_ids.get(name)?)
    }

    #[inline]
    pub fn queue_by_id(&self, id: QueueId) -> Option<&Q> {
        self.queues.get(&id).map(|queue| &queue.handle)
    }

    /// In no fixed order.
    pub fn queues(&self) -> impl ExactSizeIterator<Item = &Q> {
        self.queues.values().map(|queue| &queue.handle)
    }

    /// Takes its bindings with it. Gives the handle back, unless the queue was already gone.
    pub fn remove_queue(&mut self, id: QueueId, removed: &mut Removed) -> Option<Q> {
        let inbound = std::mem::take(&mut self.queues.get_mut(&id)?.inbound);
        self.remove_bindings(inbound, removed);
        let queue = self.queues.remove(&id)?;
        self.queue_ids.remove(&queue.name);
        Some(queue.handle)
    }
}
