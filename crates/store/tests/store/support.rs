use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use leveret_store::disk::Access;
use leveret_store::simulated::SimulatedDisk;
use leveret_store::{
    Checkpoint, Disk, Journal, JournalWriter, Limits, Mark, Position, Record, StoreError,
};

pub const PAGE: u64 = 4096;

pub const TINY: Limits =
    Limits { journal_file_bytes: 4 * PAGE, journal_spare_files: 2, segment_file_bytes: 3 * PAGE };

pub type Records = Vec<(Range<Position>, Vec<u8>)>;

pub fn shared(disk: &SimulatedDisk) -> Arc<dyn Disk> {
    Arc::new(disk.clone())
}

pub struct OpenJournal {
    pub journal: Arc<Journal>,
    pub writer: JournalWriter,
    /// Those that were replayed, then those that were appended.
    pub records: Records,
}

impl OpenJournal {
    pub fn recover(disk: Arc<dyn Disk>, limits: Limits, mark: Mark) -> Result<Self, StoreError> {
        let mut records = Records::new();
        let (journal, writer) = Journal::recover(disk, limits, &mark, |range, bytes| {
            records.push((range, bytes.to_vec()));
            Ok(())
        })?;
        Ok(Self { journal, writer, records })
    }

    /// With tiny files, from the very start.
    pub fn on(disk: &SimulatedDisk) -> Result<Self, StoreError> {
        Self::recover(shared(disk), TINY, Mark::default())
    }

    pub fn append(&mut self, bytes: &[u8]) {
        let mut record = Record::default();
        record.inline().extend_from_slice(bytes);
        self.records.push((self.journal.append(&mut record), bytes.to_vec()));
    }

    /// Writes one record as a block of its own.
    pub fn commit(&mut self, bytes: &[u8]) -> Position {
        self.append(bytes);
        self.writer.write().unwrap()
    }
}

pub fn mark_at(position: Position) -> Mark {
    Mark { replay_from: position, synced: position }
}

pub fn entries(checkpoint: &Checkpoint) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, StoreError> {
    let mut entries = Vec::new();
    checkpoint.load(|key, value| {
        entries.push((key.to_vec(), value.to_vec()));
        Ok(())
    })?;
    assert!(entries.is_sorted());
    Ok(entries.into_iter().collect())
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn path(folder: &str, number: u64) -> String {
    format!("{folder}/{number:012}")
}

/// The number and length of each numbered file in a folder.
pub fn numbered_files(disk: &dyn Disk, folder: &str) -> BTreeMap<u64, u64> {
    let entries = disk.list(folder).unwrap().into_iter();
    entries.filter_map(|entry| Some((entry.name.parse().ok()?, entry.len))).collect()
}

pub fn numbers(disk: &dyn Disk, folder: &str) -> Vec<u64> {
    numbered_files(disk, folder).into_keys().collect()
}

pub fn used_bytes(disk: &SimulatedDisk) -> u64 {
    disk.files().values().map(|bytes| bytes.len() as u64).sum()
}

pub fn overwrite(disk: &dyn Disk, path: &str, offset: u64, bytes: &[u8]) {
    let file = disk.open(path, Access::Cached).unwrap();
    file.write_at(offset, &[bytes]).unwrap();
    file.sync().unwrap();
}

/// Makes a file start as the next format version would.
pub fn raise_version(disk: &SimulatedDisk, path: &str) {
    let mut preamble = [&disk.files()[path][..8], &2u32.to_le_bytes()].concat();
    preamble.extend(crc32fast::hash(&preamble).to_le_bytes());
    overwrite(disk, path, 0, &preamble);
}

#[track_caller]
pub fn failure<T>(result: Result<T, StoreError>) -> StoreError {
    result.err().expect("it should have failed")
}

#[track_caller]
pub fn assert_damaged<T>(result: Result<T, StoreError>, path: &str, case: impl Debug) {
    match result.err() {
        Some(StoreError::Damaged { file, .. }) if file.ends_with(path) => {}
        other => panic!("{case:?}: expected damage to {path}, got {other:?}"),
    }
}
