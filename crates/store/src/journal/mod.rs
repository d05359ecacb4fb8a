//! The journal: atomic records, written in synced blocks to files that are reused.

mod block;
mod files;
mod record;
mod recovery;
mod salt;
mod scanner;
mod writer;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::disk::{Disk, Folder};
use crate::error::Result;
use crate::limits::Limits;
use files::Files;
pub use record::Record;
pub use writer::JournalWriter;

/// How many bytes of records, with their framing, have been appended in the life of the store.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position(pub u64);

/// What a checkpoint knows about the journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// Records that start before this are covered by the checkpoint.
    pub replay_from: Position,
    /// The journal had been synced this far, so one that ends earlier is damaged.
    pub synced: Position,
}

/// The side of the journal that threads share. Its [`JournalWriter`] makes records durable.
pub struct Journal {
    /// The framed records that the writer has not taken yet.
    pending: Mutex<Record>,
    /// Changes only while `pending` is locked.
    appended: AtomicU64,
    synced: AtomicU64,
    is_interrupted: AtomicBool,
    files: Files,
}

impl Journal {
    /// Opens or creates the journal, and visits in order each record that starts at or after
    /// `mark.replay_from`. A torn tail is dropped; any other fault is an error.
    pub fn recover(
        disk: Arc<dyn Disk>,
        limits: Limits,
        mark: &Mark,
        visit: impl FnMut(Range<Position>, &[u8]) -> Result<()>,
    ) -> Result<(Arc<Self>, JournalWriter)> {
        let folder = Folder::journal(disk);
        let recovered = recovery::recover(&folder, mark, visit)?;
        let journal = Arc::new(Self {
            pending: Mutex::default(),
            appended: AtomicU64::new(recovered.end.0),
            synced: AtomicU64::new(recovered.end.0),
            is_interrupted: AtomicBool::new(false),
            files: Files::new(folder, limits, recovered.inventory),
        });
        let writer = JournalWriter::new(journal.clone(), recovered.salt, recovered.is_sealed);
        Ok((journal, writer))
    }

    /// Queues a record for the writer and leaves `record` empty. Does no I/O.
    pub fn append(&self, record: &mut Record) -> Range<Position> {
        let mut pending = self.pending.lock();
        let len_before = pending.len();
        pending.push_framed(record);
        let start = self.appended.load(Ordering::Relaxed);
        let end = start + (pending.len() - len_before) as u64;
        self.appended.store(end, Ordering::Release);
        Position(start)..Position(end)
    }

    pub fn appended(&self) -> Position {
        Position(self.appended.load(Ordering::Acquire))
    }

    /// Records that end at or before this survive a power cut.
    pub fn synced(&self) -> Position {
        Position(self.synced.load(Ordering::Acquire))
    }

    /// Whether a full disk has stopped the writer in a block, which its next call takes up again.
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    /// About how much of the disk the records from `position` on take up. That is far more than
    /// their length if each was synced alone.
    pub fn bytes_from(&self, position: Position) -> u64 {
        self.files.split_at(position).1.len() as u64 * self.files.file_bytes
    }

    /// Whether [`Self::prepare_spare`] has work to do.
    pub fn wants_spare(&self) -> bool {
        self.files.wants_spare()
    }

    /// Writes out a file for the writer to move on to, if none is ready, and says whether it did.
    pub fn prepare_spare(&self) -> Result<bool> {
        self.files.prepare_spare()
    }

    /// Recycles or deletes the files that hold nothing at or after `position`, which must not be
    /// past the `replay_from` of the last committed checkpoint.
    pub fn release_before(&self, position: Position) -> Result<()> {
        self.files.release_before(position)
    }

    /// Deletes all but `keep` of the spare files.
    pub fn trim_spares(&self, keep: usize) -> Result<()> {
        self.files.trim_spares(keep)
    }
}
