//! Decides when publishers must wait: briefly for the disk to catch up, or under an alarm.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Waker;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracing::{info, warn};

use crate::client::ClientId;
use crate::{LiveQueue, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    Disk,
    Memory,
}

impl Alarm {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Disk => "low on disk",
            Self::Memory => "low on memory",
        }
    }

    fn cure(self) -> &'static str {
        match self {
            Self::Disk => "consume messages, free some space, or lower disk_free_limit",
            Self::Memory => "acknowledge deliveries, or raise vm_memory_high_watermark",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Storage is catching up, which takes moments.
    Flow,
    Alarm(Alarm),
}

#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub memory_used: u64,
    /// The part of that taken by messages and ids that are in no segment.
    pub unspilled_bytes: u64,
    pub memory_alarm: bool,
    pub disk_free: u64,
    pub disk_alarm: bool,
}

#[derive(Default)]
pub(crate) struct Pressure {
    /// The memory taken by messages and ids that are in no segment.
    pub(crate) unspilled: AtomicU64,
    /// Where a restart would begin to replay.
    pub(crate) replay_from: AtomicU64,
    memory_used: AtomicU64,
    disk_free: AtomicU64,
    alarms: [AtomicBool; 2],
    waiting: Mutex<HashMap<ClientId, Waker>>,
}

impl Pressure {
    fn alarm(&self) -> Option<Alarm> {
        [Alarm::Disk, Alarm::Memory].into_iter().find(|&alarm| self.is_raised(alarm))
    }

    pub(crate) fn is_raised(&self, alarm: Alarm) -> bool {
        self.alarms[alarm as usize].load(Relaxed)
    }

    fn set(&self, alarm: Alarm, raised: bool) {
        if self.alarms[alarm as usize].swap(raised, Relaxed) == raised {
            return;
        }
        match raised {
            true => warn!("{}, so publishers are blocked; {}", alarm.reason(), alarm.cure()),
            false => info!("no longer {}", alarm.reason()),
        }
        self.wake_all();
    }

    /// Something has been freed, so whoever waits may try again.
    pub(crate) fn relieve(&self) {
        if self.alarm().is_none() {
            self.wake_all();
        }
    }

    fn wake_all(&self) {
        let waiting = std::mem::take(&mut *self.waiting.lock());
        waiting.into_values().for_each(Waker::wake);
    }

    pub(crate) fn forget(&self, client: ClientId) {
        self.waiting.lock().remove(&client);
    }
}

impl Node {
    /// Why the client may not publish now, if so. `waker` is woken when it is time to ask again.
    #[inline]
    pub(crate) fn stall(
        &self,
        client: ClientId,
        crowded: Option<&LiveQueue>,
        waker: &Waker,
    ) -> Option<Stall> {
        let (log, budget) = (&self.storage.log, &self.settings.budget);
        let appended = log.appended();
        let stall = || {
            let replay = appended.0.saturating_sub(self.pressure.replay_from.load(Relaxed));
            let is_behind = replay > budget.longest_replay()
                || self.pressure.unspilled.load(Relaxed) > 2 * budget.memory
                || crowded.is_some_and(LiveQueue::is_crowded);
            self.pressure.alarm().map(Stall::Alarm).or(is_behind.then_some(Stall::Flow))
        };
        if stall().is_some() {
            self.pressure.waiting.lock().insert(client, waker.clone());
            // Asked again, in case relief came before the waker was in place.
            if let Some(stall) = stall() {
                self.storage.housekeeping.raise();
                return Some(stall);
            }
        }
        let waits = appended.0.saturating_sub(log.synced().0) > budget.unsynced
            && !self.is_synced_or_wake(appended, waker);
        waits.then_some(Stall::Flow)
    }

    /// The node's owner says how large the process is, several times a second.
    pub fn report_memory(&self, used: u64) {
        self.pressure.memory_used.store(used, Relaxed);
        self.pressure.set(Alarm::Memory, used > self.settings.memory_limit);
    }

    pub(crate) fn report_disk(&self, free: u64, is_full: bool) {
        self.pressure.disk_free.store(free, Relaxed);
        self.pressure.set(Alarm::Disk, is_full || free < self.settings.disk_free_limit);
    }

    pub(crate) fn would_end_disk_alarm(&self, freed: u64) -> bool {
        self.pressure.disk_free.load(Relaxed) + freed >= self.settings.disk_free_limit
    }

    pub fn resources(&self) -> Resources {
        let pressure = &self.pressure;
        Resources {
            memory_used: pressure.memory_used.load(Relaxed),
            unspilled_bytes: pressure.unspilled.load(Relaxed),
            memory_alarm: pressure.is_raised(Alarm::Memory),
            disk_free: pressure.disk_free.load(Relaxed),
            disk_alarm: pressure.is_raised(Alarm::Disk),
        }
    }
}
