//! Decides when publishers must wait: briefly for the disk to catch up, or under an alarm.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Waker;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracing::{info, warn};

use crate::client::ClientId;
use crate::{LiveQueue, Node, Notice, Position};

/// How long the process has to shrink, once the node holds next to no messages in memory.
const SHRINK_MS: u64 = 2_000;
/// Publishers may always add this much between two looks at the disk.
const LEAST_DISK_ROOM: u64 = 256 << 10;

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
    excess: Mutex<Excess>,
    disk_free: AtomicU64,
    /// What may be written before the disk is looked at again, and where the journal ended then.
    disk_room: AtomicU64,
    disk_checked_at: AtomicU64,
    alarms: [AtomicBool; 2],
    waiting: Mutex<HashMap<ClientId, Waker>>,
}

/// Memory over the limit that no waiting will free, such as pages that the allocator keeps.
#[derive(Default)]
struct Excess {
    /// The size that the process may have until it is next within the limit.
    tolerated: u64,
    /// Since when the node has been over the limit with nothing left to give back.
    stuck_since: Option<u64>,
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

    /// A spill makes room in memory, which publishers must not take for room on the disk.
    pub(crate) fn spend_disk_room(&self, bytes: u64) {
        self.disk_room.store(self.disk_room.load(Relaxed).saturating_sub(bytes), Relaxed);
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
            let unspilled = self.pressure.unspilled.load(Relaxed);
            let unchecked = appended.0.saturating_sub(self.pressure.disk_checked_at.load(Relaxed));
            let is_behind = replay > budget.longest_replay()
                || unspilled > 2 * budget.memory
                || unspilled + unchecked > self.pressure.disk_room.load(Relaxed)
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

    /// Whether what waits for the disk has filled its share of memory.
    pub(crate) fn is_swamped(&self) -> bool {
        let budget = &self.settings.budget;
        self.pressure.unspilled.load(Relaxed) > 2 * budget.memory
            || self.storage.log.pending_bytes() > 2 * budget.unsynced
    }

    /// The node's owner says how large the process is, several times a second.
    pub fn report_memory(&self, used: u64) {
        self.pressure.memory_used.store(used, Relaxed);
        let was_short = self.pressure.is_raised(Alarm::Memory);
        let is_short = self.is_short_of_memory(used);
        self.pressure.set(Alarm::Memory, is_short);
        if is_short && !was_short {
            self.notify(|_| true, &Notice::LowOnMemory);
        }
    }

    fn is_short_of_memory(&self, used: u64) -> bool {
        let (limit, now) = (self.settings.memory_limit, self.steady_millis());
        let mut excess = self.pressure.excess.lock();
        if used <= limit {
            *excess = Excess::default();
            return false;
        }
        let synced = self.synced();
        let held = self.pressure.unspilled.load(Relaxed) + (self.journaled().0 - synced.0);
        if used <= excess.tolerated || held > self.settings.budget.backlog {
            excess.stuck_since = None;
        } else if now >= *excess.stuck_since.get_or_insert(now) + SHRINK_MS {
            // With the default limit, half as much again is nine tenths of the machine.
            let tolerated = used.saturating_add(limit / 16).min(limit.saturating_add(limit / 2));
            *excess = Excess { tolerated, stuck_since: None };
            if used <= tolerated {
                warn!(
                    "the process takes {used} bytes with no messages in memory, so publishers \
                     may go on; raise vm_memory_high_watermark, which is {limit} bytes"
                );
            }
        }
        used > excess.tolerated
    }

    /// `synced` is where the journal on the disk ended when `free` was measured.
    pub(crate) fn report_disk(&self, free: u64, synced: Position, is_full: bool) {
        let (pressure, limit) = (&self.pressure, self.settings.disk_free_limit);
        pressure.disk_free.store(free, Relaxed);
        // Publishers can cross the limit, and so raise the alarm, but not come near the end.
        pressure.disk_room.store(free.saturating_sub(limit / 2).max(LEAST_DISK_ROOM), Relaxed);
        pressure.disk_checked_at.store(synced.0, Relaxed);
        pressure.set(Alarm::Disk, is_full || free < limit);
    }

    /// How much may be in memory and in no segment: less when the disk could barely take it.
    pub(crate) fn unspilled_budget(&self) -> u64 {
        let (pressure, budget) = (&self.pressure, self.settings.budget.memory);
        match pressure.is_raised(Alarm::Disk) {
            true => budget,
            false => budget.min(pressure.disk_room.load(Relaxed) / 2),
        }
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
