//! Appends to the journal, syncs it in groups, and wakes those who wait for that.

use std::future::poll_fn;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

use leveret_store::{Change, Journal, JournalWriter, Position, StoreError};
use parking_lot::Mutex;

use super::Entries;
use super::space::tolerate_full_disk;
use crate::{Alarm, Chore, Node, Pause, Signal};

/// Records that no one waits for are synced after this long, or once they are this large.
const LAZY_MS: u64 = 20;
const LAZY_BYTES: u64 = 1 << 20;
/// The records of several clients are gathered up to this size before a sync.
const GATHERED_BYTES: u64 = 256 << 10;
/// The journal is sealed after this long without a record.
const SEAL_MS: u64 = 200;

/// The upper bounds of the sync latency histogram, whose last count is of slower syncs.
const SYNC_BUCKETS_MICROS: [u64; 10] =
    [100, 250, 500, 1_000, 2_500, 5_000, 10_000, 50_000, 250_000, 1_000_000];

#[derive(Clone, Copy, Debug, Default)]
pub struct SyncLatency {
    pub counts: [u64; SYNC_BUCKETS_MICROS.len() + 1],
    pub total_micros: u64,
}

impl SyncLatency {
    pub const BUCKETS_MICROS: [u64; 10] = SYNC_BUCKETS_MICROS;
}

pub(crate) struct Log {
    pub(super) journal: Arc<Journal>,
    pub(super) writer: Mutex<JournalWriter>,
    /// Changes to rows that are in the journal and not yet in the checkpoint, in order.
    changes: Mutex<Vec<Change>>,
    waiters: Mutex<Vec<(Position, Waker)>>,
    /// The syncer does not rest before it has got this far.
    demanded: AtomicU64,
    /// Whether the last sync had more than one client waiting for it.
    is_shared: AtomicBool,
    remind: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Whether the syncer would miss a record that no one waits for.
    is_dozing: AtomicBool,
    latency: Mutex<SyncLatency>,
    pub(super) syncing: Signal,
    pub(super) preparing: Signal,
}

impl Log {
    pub(super) fn new(journal: Arc<Journal>, writer: JournalWriter, changes: Vec<Change>) -> Self {
        Self {
            journal,
            writer: Mutex::new(writer),
            changes: Mutex::new(changes),
            waiters: Mutex::default(),
            demanded: AtomicU64::new(0),
            is_shared: AtomicBool::new(false),
            remind: OnceLock::new(),
            is_dozing: AtomicBool::new(false),
            latency: Mutex::default(),
            syncing: Signal::default(),
            preparing: Signal::default(),
        }
    }

    #[inline]
    pub(crate) fn appended(&self) -> Position {
        self.journal.appended()
    }

    #[inline]
    pub(crate) fn synced(&self) -> Position {
        self.journal.synced()
    }

    pub(crate) fn pending_bytes(&self) -> u64 {
        let synced = self.synced();
        self.appended().0 - synced.0
    }

    /// Gives the end of the record, and leaves `entries` empty.
    pub(crate) fn append(&self, entries: &mut Entries) -> Position {
        let span = if entries.changes.is_empty() {
            self.journal.append(&mut entries.record)
        } else {
            let mut changes = self.changes.lock();
            changes.append(&mut entries.changes);
            self.journal.append(&mut entries.record)
        };
        entries.reset();
        if self.is_dozing.swap(false, SeqCst)
            || span.start.0 / LAZY_BYTES != span.end.0 / LAZY_BYTES
        {
            self.syncing.raise();
        }
        span.end
    }

    /// Journals changes to rows, as one record.
    pub(crate) fn save(&self, changes: impl IntoIterator<Item = Change>) -> Position {
        let mut entries = Entries::default();
        changes.into_iter().for_each(|change| entries.add_change(change));
        self.append(&mut entries)
    }

    pub(super) fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.changes.lock())
    }

    pub(super) fn seal(&self) -> Result<(), StoreError> {
        self.writer.lock().seal()
    }
}

impl Node {
    /// The end of all that has been journaled so far.
    pub fn journaled(&self) -> Position {
        self.storage.log.appended()
    }

    /// Whatever ends at or before this position survives a power cut.
    #[inline]
    pub fn synced(&self) -> Position {
        self.storage.log.synced()
    }

    /// If `position` is not synced yet, has it synced soon and `waker` woken after.
    pub fn is_synced_or_wake(&self, position: Position, waker: &Waker) -> bool {
        let log = &self.storage.log;
        if position <= log.synced() {
            return true;
        }
        let mut waiters = log.waiters.lock();
        if position <= log.synced() {
            return true;
        }
        waiters.push((position, waker.clone()));
        drop(waiters);
        let undemanded = position.0.saturating_sub(log.demanded.load(SeqCst).max(log.synced().0));
        match log.remind.get() {
            _ if undemanded == 0 => {}
            Some(remind) if log.is_shared.load(Relaxed) && undemanded < GATHERED_BYTES => remind(),
            _ => self.demand_sync(),
        }
        false
    }

    /// From now on, while several clients wait for syncs, `remind` is called in place of starting one.
    /// Its owner calls [`Self::demand_sync`] once the clients that are ready have had their turn,
    /// so that they share it: a sync costs as much CPU as a dozen of their turns.
    pub fn gather_syncs(&self, remind: impl Fn() + Send + Sync + 'static) {
        self.storage.log.remind.get_or_init(|| Box::new(remind));
    }

    /// Has all that has been journaled so far synced without delay.
    pub fn demand_sync(&self) {
        let log = &self.storage.log;
        let appended = log.appended().0;
        if log.demanded.fetch_max(appended, SeqCst) < appended {
            log.syncing.raise();
        }
    }

    /// Ends once all that has been journaled so far is synced.
    pub fn until_synced(&self) -> impl Future<Output = ()> {
        let position = self.journaled();
        poll_fn(move |context| match self.is_synced_or_wake(position, context.waker()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
    }

    /// Syncs all that has been journaled so far, on this thread.
    pub fn sync(&self) -> Result<Position, StoreError> {
        let log = &self.storage.log;
        let mut writer = log.writer.lock();
        let (before, started) = (log.synced(), self.clock.steady_micros());
        let (written, synced) = (writer.write(), log.synced());
        drop(writer);
        let micros = self.clock.steady_micros() - started;
        let mut waiters = log.waiters.lock();
        let woken: Vec<_> = waiters.extract_if(.., |(position, _)| *position <= synced).collect();
        drop(waiters);
        let is_shared = woken.windows(2).any(|pair| !pair[0].1.will_wake(&pair[1].1));
        log.is_shared.store(is_shared, Relaxed);
        woken.into_iter().for_each(|(_, waker)| waker.wake());
        if synced > before {
            let mut latency = log.latency.lock();
            latency.counts[SYNC_BUCKETS_MICROS.partition_point(|&bound| bound < micros)] += 1;
            latency.total_micros += micros;
        }
        if log.journal.wants_spare() {
            log.preparing.raise();
        }
        let stride = self.settings.budget.checkpoint;
        if before.0 / stride != synced.0 / stride {
            self.storage.housekeeping.raise();
        }
        written
    }

    pub fn sync_latency(&self) -> SyncLatency {
        *self.storage.log.latency.lock()
    }
}

pub(super) struct Syncer {
    node: Arc<Node>,
    /// When it last knew of nothing pending.
    caught_up_at: u64,
    /// When it last synced, until it has sealed the journal.
    unsealed_since: Option<u64>,
}

impl Syncer {
    pub(super) fn new(node: Arc<Node>) -> Self {
        let now = node.steady_millis();
        Self { node, caught_up_at: now, unsealed_since: Some(now) }
    }

    /// It keeps looking for a while, so that a steady trickle of records never has to wake it.
    fn rest(&mut self, now: u64) -> Result<Pause, StoreError> {
        let log = &self.node.storage.log;
        self.caught_up_at = now;
        if self.unsealed_since.is_some_and(|since| now - since < SEAL_MS) {
            return Ok(Pause::millis(LAZY_MS));
        }
        self.unsealed_since = None;
        tolerate_full_disk(log.seal())?;
        // A swap, so that a record which the next line misses sees the flag.
        log.is_dozing.swap(true, SeqCst);
        Ok(if log.pending_bytes() == 0 { Pause::UntilSignal } else { Pause::None })
    }
}

impl Chore for Syncer {
    fn name(&self) -> &'static str {
        "journal"
    }

    fn is_urgent(&self) -> bool {
        true
    }

    fn signal(&self) -> &Signal {
        &self.node.storage.log.syncing
    }

    fn step(&mut self) -> Result<Pause, StoreError> {
        let log = &self.node.storage.log;
        let now = self.node.steady_millis();
        let (pending, waited) = (log.pending_bytes(), now - self.caught_up_at);
        if pending == 0 {
            return self.rest(now);
        }
        if waited < LAZY_MS && pending < LAZY_BYTES && log.demanded.load(SeqCst) <= log.synced().0 {
            return Ok(Pause::millis(LAZY_MS - waited));
        }
        (self.caught_up_at, self.unsealed_since) = (now, Some(now));
        self.node.pause_after(self.node.sync())
    }
}

/// Writes out journal files ahead of need, since overwriting syncs faster than appending.
pub(super) struct Preparer(pub(super) Arc<Node>);

impl Chore for Preparer {
    fn name(&self) -> &'static str {
        "journal-files"
    }

    fn signal(&self) -> &Signal {
        &self.0.storage.log.preparing
    }

    fn step(&mut self) -> Result<Pause, StoreError> {
        if !self.0.pressure.is_raised(Alarm::Disk) {
            tolerate_full_disk(self.0.storage.log.journal.prepare_spare())?;
            // The journal is growing, which its position does not show if records are small.
            self.0.storage.housekeeping.raise();
        }
        Ok(Pause::UntilSignal)
    }
}
