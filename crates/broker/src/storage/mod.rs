//! Keeps the node on disk: the journal's records, spills to segments, checkpoints and recovery.

mod backup;
mod checkpoint;
mod entries;
mod housekeeper;
pub(crate) mod keys;
mod loader;
mod log;
mod recovery;
mod replay;
mod rows;
mod shelf;
mod space;
mod spill;

use std::sync::Arc;
use std::sync::mpsc::Sender;

use leveret_store::{Disk, StoreError};
use parking_lot::Mutex;

pub use self::backup::BackupError;
pub(crate) use self::entries::Entries;
use self::housekeeper::Housekeeper;
use self::loader::Loads;
use self::log::Log;
pub use self::log::SyncLatency;
pub(crate) use self::rows::Row;
pub(crate) use self::shelf::SegmentShelf;
use crate::queue::State;
use crate::{Chore, LiveQueue, Signal};

pub(crate) struct Storage {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) log: Log,
    pub(crate) shelf: SegmentShelf,
    pub(crate) loads: Loads,
    pub(crate) housekeeping: Signal,
    backup_requests: Sender<backup::Request>,
    /// Queues that have changed since a checkpoint last captured them.
    dirty: Mutex<Vec<Arc<LiveQueue>>>,
    /// Queues with a backlog, or deduplication ids, to write out.
    spilling: Mutex<Vec<Arc<LiveQueue>>>,
}

impl Storage {
    pub(crate) fn signals(&self) -> [&Signal; 4] {
        [&self.housekeeping, &self.loads.signal, &self.log.syncing, &self.log.preparing]
    }

    /// Comes before the change is journaled, so that a checkpoint past it cannot miss the queue.
    #[inline]
    pub(crate) fn mark_dirty(&self, queue: &Arc<LiveQueue>, state: &mut State) {
        if !std::mem::replace(&mut state.is_dirty, true) {
            self.dirty.lock().push(queue.clone());
        }
    }

    pub(crate) fn list_for_spill(&self, queue: &Arc<LiveQueue>, state: &mut State) {
        if !std::mem::replace(&mut state.is_spilling, true) {
            self.spilling.lock().push(queue.clone());
            self.housekeeping.raise();
        }
    }
}

/// A node's background work. Each chore wants a thread of its own.
pub struct Chores {
    housekeeper: Housekeeper,
    others: Vec<Box<dyn Chore>>,
}

impl Chores {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut dyn Chore> {
        let others = self.others.iter_mut().map(|chore| &mut **chore as &mut dyn Chore);
        others.chain([&mut self.housekeeper as &mut dyn Chore])
    }

    /// Stops cleanly, once every client is gone: the next start knows just what was delivered.
    pub fn finish(mut self) -> Result<(), StoreError> {
        self.housekeeper.finish()
    }
}
