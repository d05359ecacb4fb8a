//! A virtual host: its exchanges, queues, bindings and policies under one lock.
//!
//! Every change is journaled while that lock is held, so the journal has them in order.

mod exchanges;
mod lifecycle;
mod policies;
mod queues;

use std::sync::Arc;

use hashbrown::HashMap;
use leveret_core::policy::Policies;
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::topology::{Binding, Destination, ExchangeDefinition, Topology};
use leveret_store::Position;
use parking_lot::{RwLock, RwLockWriteGuard};
use serde::{Deserialize, Serialize};

pub use self::queues::DeleteConditions;
use crate::LiveQueue;
use crate::queue::Kind;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VhostSettings {
    pub description: String,
    pub tags: Vec<String>,
    /// None leaves it to the node's setting.
    pub default_queue_type: Option<String>,
    pub limits: VhostLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VhostLimits {
    pub max_connections: Option<u64>,
    pub max_queues: Option<u64>,
}

pub struct Vhost {
    pub(crate) name: Arc<str>,
    pub(crate) tables: Arc<RwLock<Tables>>,
}

pub(crate) struct Tables {
    pub(crate) topology: Topology<Arc<LiveQueue>>,
    /// By the name of their exchange.
    pub(crate) delay_lines: HashMap<Arc<str>, Arc<LiveQueue>>,
    pub(crate) policies: Policies,
    pub(crate) settings: VhostSettings,
    /// How many of the topology's queues carry direct replies.
    reply_queues: usize,
    /// The end of the last change in the journal. Whoever finds a definition here waits for that.
    pub(crate) changed_at: Position,
    is_deleted: bool,
}

impl Tables {
    /// A queue that clients can name.
    pub(crate) fn queue(&self, name: &str) -> Option<&Arc<LiveQueue>> {
        self.topology.queue(name).filter(|queue| queue.kind != Kind::Replies)
    }

    fn queue_count(&self) -> usize {
        self.topology.queues().len() - self.reply_queues
    }

    pub(crate) fn all_queues(&self) -> impl Iterator<Item = &Arc<LiveQueue>> {
        self.topology.queues().chain(self.delay_lines.values())
    }

    fn forget_queues(&mut self, vhost: &str) {
        (self.topology, self.delay_lines) = (Topology::new(vhost), HashMap::new());
        self.reply_queues = 0;
    }
}

impl Vhost {
    pub(crate) fn new(name: &str, settings: VhostSettings) -> Arc<Self> {
        let tables = Tables {
            topology: Topology::new(name),
            delay_lines: HashMap::new(),
            policies: Policies::default(),
            settings,
            reply_queues: 0,
            changed_at: Position::default(),
            is_deleted: false,
        };
        Arc::new(Self { name: name.into(), tables: Arc::new(RwLock::new(tables)) })
    }

    pub(crate) fn missing(name: &str) -> Refusal {
        RefusalKind::NotAllowed.because(format!("vhost {name} not found"))
    }

    /// Its clients may still be on their way out after it has been deleted.
    pub(crate) fn edit(&self) -> Result<RwLockWriteGuard<'_, Tables>, Refusal> {
        Some(self.tables.write())
            .filter(|tables| !tables.is_deleted)
            .ok_or_else(|| Self::missing(&self.name))
    }

    pub(crate) fn forget_queues(&self) {
        self.tables.write().forget_queues(&self.name);
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn settings(&self) -> VhostSettings {
        self.tables.read().settings.clone()
    }

    pub fn policies(&self) -> Policies {
        self.tables.read().policies.clone()
    }

    pub fn queue(&self, name: &str) -> Option<Arc<LiveQueue>> {
        self.tables.read().queue(name).cloned()
    }

    /// In no fixed order.
    pub fn queues(&self) -> Vec<Arc<LiveQueue>> {
        let tables = self.tables.read();
        tables.topology.queues().filter(|queue| queue.kind != Kind::Replies).cloned().collect()
    }

    pub fn queue_count(&self) -> usize {
        self.tables.read().queue_count()
    }

    pub fn exchange_count(&self) -> usize {
        self.tables.read().topology.exchanges().len()
    }

    pub fn exchange(&self, name: &str) -> Option<ExchangeDefinition> {
        self.tables.read().topology.exchange(name).cloned()
    }

    /// In no fixed order.
    pub fn exchanges(&self) -> Vec<ExchangeDefinition> {
        self.tables.read().topology.exchanges().cloned().collect()
    }

    /// Where an `x-delayed-message` exchange holds its messages.
    pub fn delay_line(&self, exchange: &str) -> Option<Arc<LiveQueue>> {
        self.tables.read().delay_lines.get(exchange).cloned()
    }

    /// All but each queue's own, from the default exchange.
    pub fn bindings(&self) -> Vec<Binding> {
        self.tables.read().topology.bindings().collect()
    }

    pub fn bindings_from(&self, exchange: &str) -> Vec<Binding> {
        self.tables.read().topology.bindings_from(exchange)
    }

    pub fn bindings_to(&self, destination: &Destination) -> Vec<Binding> {
        self.tables.read().topology.bindings_to(destination)
    }
}
