//! The node: everything that its clients and chores share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use leveret_core::units::Millis;
use parking_lot::{Mutex, RwLock};

use crate::access::Accounts;
use crate::connections::{Notice, Registry};
use crate::pressure::Pressure;
use crate::storage::{Row, Storage};
use crate::timers::Timers;
use crate::{Settings, Signal, Totals, Vhost};

pub trait Clock: Send + Sync {
    /// The wall clock, since deadlines outlive the process.
    fn now(&self) -> Millis;

    /// Microseconds from any fixed moment, never going back.
    fn steady_micros(&self) -> u64;
}

pub struct Node {
    pub(crate) settings: Settings,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) started_at: Millis,
    /// Absent until the first start has set up the default user, or what replaces it.
    pub(crate) cluster_id: Mutex<Option<String>>,
    /// Names and their values, as JSON.
    pub(crate) parameters: Mutex<BTreeMap<String, String>>,
    pub(crate) accounts: Accounts,
    pub(crate) vhosts: RwLock<BTreeMap<Arc<str>, Arc<Vhost>>>,
    pub(crate) next_queue_id: AtomicU64,
    pub(crate) registry: Mutex<Registry>,
    /// The share of connections and queues that are gone, and all the churn.
    pub(crate) totals: Mutex<Totals>,
    /// The highest that any census has found.
    pub(crate) reported_totals: Mutex<Totals>,
    pub(crate) storage: Storage,
    pub(crate) timers: Timers,
    pub(crate) pressure: Pressure,
    pub(crate) stopping: AtomicBool,
}

impl Node {
    pub(crate) fn new(settings: Settings, clock: Arc<dyn Clock>, storage: Storage) -> Self {
        Self {
            settings,
            started_at: clock.now(),
            clock,
            cluster_id: Mutex::default(),
            parameters: Mutex::default(),
            accounts: Accounts::default(),
            vhosts: RwLock::default(),
            next_queue_id: AtomicU64::new(1),
            registry: Mutex::default(),
            totals: Mutex::default(),
            reported_totals: Mutex::default(),
            storage,
            timers: Timers::default(),
            pressure: Pressure::default(),
            stopping: AtomicBool::new(false),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    #[inline]
    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    pub(crate) fn steady_millis(&self) -> u64 {
        self.clock.steady_micros() / 1000
    }

    pub fn started_at(&self) -> Millis {
        self.started_at
    }

    /// The global parameter, else the setting, else the node's name.
    pub fn cluster_name(&self) -> String {
        let set = self
            .parameters
            .lock()
            .get("cluster_name")
            .and_then(|json| serde_json::from_str(json).ok());
        set.or_else(|| self.settings.cluster_name.clone())
            .unwrap_or_else(|| self.settings.node_name.clone())
    }

    /// None until [`Self::finish_first_start`].
    pub fn cluster_id(&self) -> Option<String> {
        self.cluster_id.lock().clone()
    }

    /// Notes that the first users and virtual hosts are in place. A start that was cut short
    /// before this is a first start again.
    pub fn finish_first_start(&self) {
        let mut cluster_id = self.cluster_id.lock();
        let id = cluster_id.get_or_insert_with(|| crate::client::random_name("leveret-"));
        self.storage.log.save([Row::ClusterId(id.clone()).put()]);
    }

    /// The global parameters, with their values as JSON.
    pub fn parameters(&self) -> BTreeMap<String, String> {
        self.parameters.lock().clone()
    }

    /// Says whether the parameter is new.
    pub fn set_parameter(&self, name: &str, json: String) -> bool {
        let mut parameters = self.parameters.lock();
        self.storage.log.save([Row::Parameter { name: name.into(), json: json.clone() }.put()]);
        parameters.insert(name.into(), json).is_none()
    }

    /// Says whether the parameter was there.
    pub fn clear_parameter(&self, name: &str) -> bool {
        let mut parameters = self.parameters.lock();
        let Some((name, json)) = parameters.remove_entry(name) else { return false };
        self.storage.log.save([Row::Parameter { name, json }.delete()]);
        true
    }

    /// Refuses new connections and tells the open ones to close. From now on a consumer that goes
    /// takes no auto-delete queue with it, and its deliveries do not count as failed.
    pub fn begin_stop(&self) {
        self.stopping.store(true, Relaxed);
        let reason = "broker forced connection closure with reason 'shutdown'";
        self.notify(|_| true, &Notice::Close(reason.into()));
    }

    /// Ends every chore's pause.
    pub fn wake_chores(&self) {
        self.timers.signal.raise();
        self.storage.signals().into_iter().for_each(Signal::raise);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }
}

impl Drop for Node {
    /// Queues and their virtual host refer to each other.
    fn drop(&mut self) {
        self.vhosts.get_mut().values().for_each(|vhost| vhost.forget_queues());
    }
}
