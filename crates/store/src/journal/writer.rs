//! Turns pending records into synced blocks.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::block::{Header, Place, records_hasher};
use super::files::InUse;
use super::{Journal, Position, Record, salt};
use crate::disk::{File, PAGE_BYTES, Pages};
use crate::error::{Result, StoreError};
use crate::pins::PinnedFile;

/// A block goes to the disk in writes of at most this size.
const STAGING_BYTES: usize = 2 << 20;

/// How much room for inline bytes is kept from one block to the next.
const KEPT_BATCH_BYTES: usize = 256 << 10;

pub struct JournalWriter {
    journal: Arc<Journal>,
    salt: u64,
    run: u64,
    /// None at first: a run leaves earlier runs' files, and any torn tail in them, as they are.
    current: Option<Current>,
    /// Swapped with the journal's pending records, so that both keep their capacity.
    batch: Record,
    staging: Pages,
    is_sealed: bool,
    has_failed: bool,
}

struct Current {
    file: File,
    /// Where the next block goes.
    place: Place,
    /// The file's length when it was taken. Overwriting is much faster than appending.
    written_out_bytes: u64,
}

impl JournalWriter {
    pub(super) fn new(journal: Arc<Journal>, salt: u64, is_sealed: bool) -> Self {
        Self {
            journal,
            salt,
            run: salt::unguessable(),
            current: None,
            batch: Record::default(),
            staging: Pages::contiguous(STAGING_BYTES),
            is_sealed,
            has_failed: false,
        }
    }

    /// Writes and syncs all pending records as one block, and returns [`Journal::synced`].
    /// If the disk is full, this can be tried again later. After any other failure, every call fails.
    pub fn write(&mut self) -> Result<Position> {
        self.check_not_failed()?;
        if self.journal.is_interrupted() {
            self.commit_batch()?;
        }
        std::mem::swap(&mut self.batch, &mut self.journal.pending.lock());
        if !self.batch.is_empty() {
            self.commit_batch()?;
        }
        Ok(self.journal.synced())
    }

    /// Follows the last block with an empty one, if it held records. That proves that it was
    /// synced, so that damage to it is not taken for a torn tail.
    pub fn seal(&mut self) -> Result<()> {
        self.check_not_failed()?;
        // Interrupted records are left for `write`, whose caller tells those who wait for them.
        if self.is_sealed || !self.batch.is_empty() { Ok(()) } else { self.commit_batch() }
    }

    /// Pins what recovery needs to replay the synced records from `position` on.
    pub fn pin_from(&self, position: Position) -> Result<Vec<PinnedFile>> {
        self.check_not_failed()?;
        let (files, end) = (&self.journal.files, self.current.as_ref().map(|file| file.place));
        let mut pinned = vec![salt::pin(&files.folder)?];
        pinned.extend(files.pin_from(position, end)?);
        Ok(pinned)
    }

    fn check_not_failed(&self) -> Result<()> {
        if self.has_failed { Err(self.journal.files.folder.halted()) } else { Ok(()) }
    }

    fn commit_batch(&mut self) -> Result<()> {
        let start = self.journal.synced();
        let header = Header { run: self.run, start, records_bytes: self.batch.len() as u64 };
        let written = self.write_block(header);
        let is_full = written.as_ref().is_err_and(StoreError::is_full_disk);
        self.journal.is_interrupted.store(is_full, Ordering::Relaxed);
        written.inspect_err(|_| self.has_failed = !is_full)?;
        self.journal.synced.store(header.end().0, Ordering::Release);
        self.is_sealed = self.batch.is_empty();
        self.batch.clear();
        self.batch.shrink_to(KEPT_BATCH_BYTES);
        Ok(())
    }

    fn write_block(&mut self, header: Header) -> Result<()> {
        let current = self.file_for(header.block_bytes())?;
        let Current { file, place, .. } = self.current.insert(current);

        let mut output = Output { file, offset: place.offset, staging: &mut self.staging, len: 0 };
        let encoded = header.encode(*place);
        output.put(&encoded)?;
        let mut hasher = records_hasher(&encoded);
        for part in self.batch.parts() {
            hasher.update(part);
            output.put(part)?;
        }
        output.put(&hasher.finalize().to_le_bytes())?;
        output.pad_and_flush()?;
        file.sync()?;

        if place.offset == 0 {
            self.journal.files.note_in_use(InUse { sequence: place.sequence, start: header.start });
        }
        place.offset += header.block_bytes();
        Ok(())
    }

    fn file_for(&mut self, block_bytes: u64) -> Result<Current> {
        let files = &self.journal.files;
        if let Some(current) = self.current.take() {
            let end = current.place.offset + block_bytes;
            // An interrupted block stays in its place: it may be readable there already.
            if self.journal.is_interrupted()
                || end <= current.written_out_bytes
                || (end <= files.file_bytes && files.spares() == 0)
            {
                return Ok(current);
            }
        }
        let (sequence, file) = files.take_next()?;
        let place = Place { salt: self.salt, sequence, offset: 0 };
        Ok(Current { written_out_bytes: file.len()?, file, place })
    }
}

/// Gathers bytes into aligned writes.
struct Output<'a> {
    file: &'a File,
    offset: u64,
    staging: &'a mut [u8],
    len: usize,
}

impl Output<'_> {
    fn put(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some((fitting, rest)) = bytes.split_at_checked(self.staging.len() - self.len)
            && !rest.is_empty()
        {
            self.stage(fitting);
            self.pad_and_flush()?;
            bytes = rest;
        }
        self.stage(bytes);
        Ok(())
    }

    fn stage(&mut self, bytes: &[u8]) {
        self.staging[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    fn pad_and_flush(&mut self) -> Result<()> {
        self.stage(&[0; PAGE_BYTES][..self.len.next_multiple_of(PAGE_BYTES) - self.len]);
        self.file.write_at(self.offset, &[&self.staging[..self.len]])?;
        self.offset += std::mem::take(&mut self.len) as u64;
        Ok(())
    }
}
