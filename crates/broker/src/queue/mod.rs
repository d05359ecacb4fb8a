//! A queue as the node holds it: the core's state machine behind a lock, with its bookkeeping.

mod change;
mod seen;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use leveret_core::arguments::QueueDefinition;
use leveret_core::queue::{Queue, Role, Status};
use leveret_core::refusal::Resource;
use leveret_core::rules::QueueRules;
use leveret_core::units::{Millis, QueueId};
use parking_lot::Mutex;

pub(crate) use self::change::Work;
pub(crate) use self::seen::Seen;
use crate::client::ClientId;
use crate::statistics::Deaths;
use crate::{Activity, Vhost};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Shared,
    Exclusive(ClientId),
    /// Carries direct replies to one channel. Clients can only publish to it.
    Replies,
    /// Holds the messages of the delayed exchange that has the same name.
    DelayLine,
}

pub struct LiveQueue {
    pub(crate) id: QueueId,
    pub(crate) vhost: Arc<Vhost>,
    pub(crate) definition: QueueDefinition,
    pub(crate) kind: Kind,
    pub(crate) state: Mutex<State>,
    /// Has a lock of its own, because looking an id up may read the disk.
    seen: OnceLock<Box<Mutex<Seen>>>,
    /// These repeat parts of `state` for those who do not hold its lock. Zero is no window.
    deduplication_window_ms: AtomicU64,
    unspilled: AtomicU64,
    crowded: AtomicBool,
}

pub(crate) struct State {
    pub(crate) queue: Queue,
    pub(crate) activity: Activity,
    /// Those that departed. The queue counts the others.
    pub(crate) deaths: Deaths,
    /// Its entry among the timers.
    pub(crate) scheduled: Millis,
    /// Whether it is listed for the next checkpoint.
    pub(crate) is_dirty: bool,
    /// Whether it is listed for spilling.
    pub(crate) is_spilling: bool,
    /// Whether a thread is routing its departures.
    pub(crate) is_departing: bool,
    /// The last queue that its departures have crowded.
    pub(crate) outlet: Weak<LiveQueue>,
    /// Why its messages cannot be read back.
    pub(crate) fault: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct QueueReport {
    pub status: Status,
    pub activity: Activity,
    /// By `DeathReason`: the messages that died here and reached another queue, or none.
    pub dead_lettered: [u64; 4],
    pub dropped: [u64; 4],
    /// When the ready message that has waited longest was stored.
    pub oldest_ready: Option<Millis>,
    pub memory_bytes: u64,
    pub fault: Option<Box<str>>,
}

impl LiveQueue {
    pub(crate) fn new(
        id: QueueId,
        vhost: Arc<Vhost>,
        definition: QueueDefinition,
        kind: Kind,
        rules: QueueRules,
        now: Millis,
    ) -> Arc<Self> {
        let role = if kind == Kind::DelayLine { Role::DelayLine } else { Role::Queue };
        let deduplication_window_ms = rules.deduplication_window_ms.unwrap_or(0).into();
        let state = State {
            queue: Queue::new(rules, role, definition.durable, now),
            activity: Activity::default(),
            deaths: Deaths::default(),
            scheduled: Millis::NEVER,
            is_dirty: false,
            is_spilling: false,
            is_departing: false,
            outlet: Weak::new(),
            fault: None,
        };
        Arc::new(Self {
            id,
            vhost,
            definition,
            kind,
            state: Mutex::new(state),
            seen: OnceLock::new(),
            deduplication_window_ms,
            unspilled: AtomicU64::new(0),
            crowded: AtomicBool::new(false),
        })
    }

    pub fn name(&self) -> &Arc<str> {
        &self.definition.name
    }

    pub fn definition(&self) -> &QueueDefinition {
        &self.definition
    }

    pub fn vhost(&self) -> &Arc<Vhost> {
        &self.vhost
    }

    pub fn is_exclusive(&self) -> bool {
        matches!(self.kind, Kind::Exclusive(_))
    }

    pub fn resource(&self) -> Resource<'_> {
        match self.kind {
            Kind::DelayLine => Resource::exchange(self.name(), self.vhost.name()),
            _ => Resource::queue(self.name(), self.vhost.name()),
        }
    }

    pub fn report(&self) -> QueueReport {
        self.report_from(&self.state.lock())
    }

    fn report_from(&self, state: &State) -> QueueReport {
        let status = state.queue.status();
        QueueReport {
            status,
            activity: state.activity,
            dead_lettered: state.deaths.dead_lettered,
            dropped: std::array::from_fn(|at| status.dropped[at] + state.deaths.dropped[at]),
            oldest_ready: state.queue.oldest_ready(),
            memory_bytes: size_of::<Self>() as u64 + self.unspilled_bytes(),
            fault: state.fault.clone(),
        }
    }

    pub(crate) fn unspilled_bytes(&self) -> u64 {
        self.unspilled.load(Relaxed)
    }

    /// Whether its backlog has outrun the disk, so that its publishers should wait.
    pub(crate) fn is_crowded(&self) -> bool {
        self.crowded.load(Relaxed)
    }
}

impl fmt::Debug for LiveQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.resource(), f)
    }
}
