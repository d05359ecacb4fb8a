//! What one user may do in one virtual host. Each front door turns its protocol into these calls.

mod consume;
mod exchanges;
mod queues;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::Waker;

use leveret_core::refusal::Refusal;
use leveret_store::Position;

pub use self::consume::{Delivered, Got, Subscription};
pub use self::queues::{Declared, QueueRequest, REPLY_TO};
use crate::access::Grant;
use crate::{Connection, ConnectionEntry, LiveQueue, Login, Node, Stall, Traffic, Vhost};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClientId(u64);

/// Its exclusive queues go when it is dropped.
///
/// While a [`Draft`](crate::Draft) holds publishes, call only `stage`, `commit` and `stall`.
pub struct Client {
    pub(crate) node: Arc<Node>,
    pub(crate) vhost: Arc<Vhost>,
    id: ClientId,
    pub(crate) grant: Grant,
    exclusive_queues: Vec<Weak<LiveQueue>>,
    /// A queue that it has been filling faster than the disk takes it.
    pub(crate) crowded: Option<Arc<LiveQueue>>,
    pub(crate) journaled: Position,
    pub(crate) traffic: Traffic,
}

/// `prefix` and 22 characters that no one can guess.
pub fn random_name(prefix: &str) -> String {
    use base64::Engine;
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    format!("{prefix}{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes))
}

impl Client {
    pub fn new(node: &Arc<Node>, login: Login, vhost: &str) -> Result<Self, Refusal> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let vhost = node.vhost(vhost).ok_or_else(|| Vhost::missing(vhost))?;
        let grant = Grant::new(&node.accounts, login, vhost.name.clone());
        grant.check_vhost()?;
        Ok(Self {
            node: node.clone(),
            vhost,
            id: ClientId(NEXT_ID.fetch_add(1, Relaxed)),
            grant,
            exclusive_queues: Vec::new(),
            crowded: None,
            journaled: Position::default(),
            traffic: Traffic::default(),
        })
    }

    /// Makes it one of the node's connections, which limits count and operators see.
    pub fn connect(&mut self, name: &str, connection: Weak<dyn Connection>) -> Result<(), Refusal> {
        let entry = ConnectionEntry {
            name: name.into(),
            user: self.login().name().into(),
            vhost: self.vhost.name.clone(),
            connected_at: self.node.now(),
            id: self.id,
            connection,
        };
        let vhost_limit = self.vhost.tables.read().settings.limits.max_connections;
        self.node.register(entry, self.grant.limits, vhost_limit)?;
        // A revocation that came before the line above has notified no one.
        self.check_vhost()
    }

    /// Whether the user may still enter the virtual host.
    pub fn check_vhost(&mut self) -> Result<(), Refusal> {
        self.grant().check_vhost()
    }

    /// Counts a channel against the user's limit, until [`Self::close_channel`].
    pub fn open_channel(&mut self) -> Result<(), Refusal> {
        let limits = self.grant().limits;
        self.node.count_channel(self.login().name(), limits)
    }

    pub fn close_channel(&mut self) {
        self.node.uncount_channel(self.login().name());
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    pub fn vhost(&self) -> &Arc<Vhost> {
        &self.vhost
    }

    pub fn login(&self) -> &Login {
        &self.grant.login
    }

    /// Once this is synced, so is all that the client has done or has found declared.
    pub fn journaled(&self) -> Position {
        self.journaled
    }

    /// The front door adds what only it knows: confirms and returns.
    pub fn traffic(&mut self) -> &mut Traffic {
        &mut self.traffic
    }

    /// Why it may not publish now, if so. `waker` is woken when it is time to ask again.
    #[inline]
    pub fn stall(&mut self, waker: &Waker) -> Option<Stall> {
        self.crowded.take_if(|queue| !queue.is_crowded());
        self.node.stall(self.id, self.crowded.as_deref(), waker)
    }

    fn grant(&mut self) -> &Grant {
        self.grant.fresh(&self.node.accounts)
    }

    /// What it has just declared, or found declared or gone, may not be synced yet.
    fn depend_on_topology(&mut self) {
        self.journaled = self.journaled.max(self.vhost.tables.read().changed_at);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        for queue in self.exclusive_queues.iter().filter_map(Weak::upgrade) {
            self.node.delete_queue_if(&queue, |_| true);
        }
        self.node.pressure.forget(self.id);
        self.node.totals.lock().traffic += self.traffic;
        self.node.unregister(self.id);
    }
}
