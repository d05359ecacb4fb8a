//! The open connections of every front door: their limits, and how to inspect or close them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use leveret_core::access::UserLimits;
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_core::units::Millis;
use leveret_wire::table::Table;

use crate::client::ClientId;
use crate::{Node, Stall, Traffic};

/// A front door's side of a connection. The node calls it with no lock held.
pub trait Connection: Send + Sync {
    /// Takes effect soon, on the connection's own task.
    fn notify(&self, notice: Notice);

    /// None once it has begun to close.
    fn report(&self) -> Option<ConnectionReport>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// With the reason to give the client.
    Close(String),
    /// The user's permissions have changed, and its consumers may have lost theirs.
    AccessChanged,
    /// The memory alarm has been raised.
    LowOnMemory,
}

#[derive(Clone)]
pub struct ConnectionEntry {
    /// `PEER:PORT -> HOST:PORT`.
    pub name: Arc<str>,
    pub user: Arc<str>,
    pub vhost: Arc<str>,
    pub connected_at: Millis,
    pub(crate) id: ClientId,
    pub(crate) connection: Weak<dyn Connection>,
}

impl ConnectionEntry {
    pub fn report(&self) -> Option<ConnectionReport> {
        self.connection.upgrade()?.report()
    }

    pub fn notify(&self, notice: Notice) {
        if let Some(connection) = self.connection.upgrade() {
            connection.notify(notice);
        }
    }
}

#[derive(Clone, Debug)]
pub struct ConnectionReport {
    pub protocol: &'static str,
    pub peer: SocketAddr,
    pub local: SocketAddr,
    /// The TLS version and cipher.
    pub tls: Option<(&'static str, String)>,
    pub mechanism: &'static str,
    pub client_properties: Table,
    pub heartbeat_secs: u16,
    pub frame_max: u32,
    pub channel_max: u16,
    pub stall: Option<Stall>,
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub traffic: Traffic,
    pub channels: Vec<ChannelReport>,
}

#[derive(Clone, Debug)]
pub struct ChannelReport {
    pub number: u16,
    pub confirms: bool,
    pub transactional: bool,
    pub prefetch: u16,
    pub global_prefetch: u16,
    pub unacknowledged: u64,
    pub unconfirmed: u64,
    pub uncommitted: u64,
    pub published: u64,
    pub delivered: u64,
    pub acknowledged: u64,
    pub consumers: Vec<ConsumerReport>,
}

#[derive(Clone, Debug)]
pub struct ConsumerReport {
    pub tag: String,
    pub queue: Arc<str>,
    pub acknowledges: bool,
    pub exclusive: bool,
    pub prefetch: u16,
    /// None unless its queue has a single active consumer.
    pub single_active: Option<bool>,
    pub timeout_ms: Option<u64>,
    pub arguments: Table,
}

#[derive(Default)]
pub(crate) struct Registry {
    entries: BTreeMap<ClientId, ConnectionEntry>,
    by_user: HashMap<Arc<str>, Usage>,
    by_vhost: HashMap<Arc<str>, Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    connections: u64,
    channels: u64,
}

/// The limit, if `count` has reached it.
pub(crate) fn reached(limit: Option<u64>, count: u64) -> Option<u64> {
    limit.filter(|&limit| count >= limit)
}

impl Node {
    /// The oldest first.
    pub fn connections(&self) -> Vec<ConnectionEntry> {
        self.registry.lock().entries.values().cloned().collect()
    }

    pub fn connection_count(&self) -> usize {
        self.registry.lock().entries.len()
    }

    pub(crate) fn notify(&self, concerns: impl Fn(&ConnectionEntry) -> bool, notice: &Notice) {
        let registry = self.registry.lock();
        let entries: Vec<_> = registry.entries.values().filter(|e| concerns(e)).cloned().collect();
        drop(registry);
        entries.iter().for_each(|entry| entry.notify(notice.clone()));
    }

    pub(crate) fn register(
        &self,
        entry: ConnectionEntry,
        user_limits: UserLimits,
        vhost_limit: Option<u64>,
    ) -> Result<(), Refusal> {
        let ConnectionEntry { user, vhost, .. } = &entry;
        let mut registry = self.registry.lock();
        let count = |usage: Option<&Usage>| usage.map_or(0, |usage| usage.connections);
        let all = registry.entries.len() as u64;
        let objection = if self.is_stopping() {
            "the node is shutting down".to_owned()
        } else if let Some(limit) = reached(self.settings.connection_max, all) {
            format!("connection refused: node connection limit ({limit}) is reached")
        } else if let Some(limit) = reached(vhost_limit, count(registry.by_vhost.get(vhost))) {
            format!(
                "access to vhost '{vhost}' refused for user '{user}': \
                 connection limit ({limit}) is reached"
            )
        } else if let Some(limit) =
            reached(user_limits.max_connections, count(registry.by_user.get(user)))
        {
            format!(
                "connection refused for user '{user}': user connection limit ({limit}) is reached"
            )
        } else {
            registry.by_user.entry(user.clone()).or_default().connections += 1;
            registry.by_vhost.entry(vhost.clone()).or_default().connections += 1;
            registry.entries.insert(entry.id, entry);
            self.totals.lock().churn.connections_opened += 1;
            return Ok(());
        };
        Err(RefusalKind::NotAllowed.because(objection))
    }

    pub(crate) fn unregister(&self, id: ClientId) {
        let Registry { entries, by_user, by_vhost } = &mut *self.registry.lock();
        let Some(entry) = entries.remove(&id) else { return };
        for (usages, name) in [(by_user, &entry.user), (by_vhost, &entry.vhost)] {
            let usage = usages.entry(name.clone()).or_default();
            usage.connections -= 1;
            if usage.connections == 0 {
                usages.remove(name);
            }
        }
        self.totals.lock().churn.connections_closed += 1;
    }

    pub(crate) fn count_channel(&self, user: &str, limits: UserLimits) -> Result<(), Refusal> {
        if let Some(usage) = self.registry.lock().by_user.get_mut(user) {
            if let Some(limit) = reached(limits.max_channels, usage.channels) {
                return Err(RefusalKind::NotAllowed.because(format!(
                    "number of channels opened for user '{user}' has reached \
                     the maximum allowed user limit of ({limit})"
                )));
            }
            usage.channels += 1;
        }
        self.totals.lock().churn.channels_opened += 1;
        Ok(())
    }

    pub(crate) fn uncount_channel(&self, user: &str) {
        if let Some(usage) = self.registry.lock().by_user.get_mut(user) {
            usage.channels = usage.channels.saturating_sub(1);
        }
        self.totals.lock().churn.channels_closed += 1;
    }
}
