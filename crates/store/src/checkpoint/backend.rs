//! The file that redb lives in.
//!
//! redb rewrites its first sector in place at every commit, and trusts flags there that no checksum
//! covers. So that a garbled sector is survived, and a flipped flag does not bring back an older
//! commit, that sector is kept in two checksummed copies in front of redb's own bytes.

use std::fmt;

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

use crate::disk::{File, PAGE_BYTES};
use crate::error::{Result, StoreError};
use crate::format::{Fields, FileKind, with_checksum, without_checksum};

const HEAD_BYTES: usize = 512;
const COPY_BYTES: usize = size_of::<u64>() + HEAD_BYTES + size_of::<u32>();
const COPY_OFFSETS: [u64; 2] = [PAGE_BYTES as u64, 2 * PAGE_BYTES as u64];
const REDB_OFFSET: u64 = 3 * PAGE_BYTES as u64;

pub(super) struct Backend {
    file: File,
    head: Mutex<Head>,
}

/// redb's first sector.
struct Head {
    bytes: [u8; HEAD_BYTES],
    generation: u64,
    is_changed: bool,
    /// The copy that is known to be on the disk. It is left alone until the other one is.
    synced_copy: usize,
}

impl Backend {
    pub fn create(file: File) -> Result<Self> {
        file.write_at(0, &[&FileKind::Checkpoint.preamble()])?;
        file.set_len(REDB_OFFSET)?;
        let head = Head { bytes: [0; _], generation: 0, is_changed: false, synced_copy: 0 };
        Ok(Self { file, head: Mutex::new(head) })
    }

    pub fn open(file: File) -> Result<Self> {
        FileKind::Checkpoint.verify(&file)?;
        // redb would take an empty file for a new database.
        if file.len()? <= REDB_OFFSET {
            return Err(file.damaged(REDB_OFFSET, "the file ends before its contents start"));
        }
        // After `kill -9`, what can be read may not be on the disk yet.
        file.sync()?;
        let copies = [Head::read(&file, 0)?, Head::read(&file, 1)?];
        let Some(head) = copies.into_iter().flatten().max_by_key(|head| head.generation) else {
            return Err(file.damaged(COPY_OFFSETS[0], "neither copy of the header is intact"));
        };
        Ok(Self { file, head: Mutex::new(head) })
    }

    fn sync(&self) -> Result<()> {
        let mut head = self.head.lock();
        if !head.is_changed {
            return self.file.sync();
        }
        head.generation += 1;
        let copy = with_checksum(&[&head.generation.to_le_bytes(), &head.bytes]);
        let (old, new) = (head.synced_copy, 1 - head.synced_copy);
        self.file.write_at(COPY_OFFSETS[new], &[&copy])?;
        self.file.sync()?;
        head.synced_copy = new;
        head.is_changed = false;
        // Both copies end up the same, so that damage to either loses nothing.
        self.file.write_at(COPY_OFFSETS[old], &[&copy])
    }
}

impl Head {
    fn read(file: &File, copy: usize) -> Result<Option<Self>> {
        let mut stored = [0; COPY_BYTES];
        file.read_at(COPY_OFFSETS[copy], &mut stored)?;
        Ok(without_checksum(&stored).map(Fields).and_then(|mut fields| {
            let generation = fields.u64()?;
            let bytes = fields.0.try_into().ok()?;
            Some(Self { bytes, generation, is_changed: false, synced_copy: copy })
        }))
    }
}

/// How many of the `len` bytes at `offset` lie in the first sector.
fn bytes_in_head(offset: u64, len: usize) -> usize {
    len.min((HEAD_BYTES as u64).saturating_sub(offset) as usize)
}

fn through_redb(error: StoreError) -> BackendError {
    BackendError::Other(Box::new(error))
}

type BackendResult<T> = std::result::Result<T, BackendError>;

impl StorageBackend for Backend {
    fn len(&self) -> BackendResult<u64> {
        Ok(self.file.len().map_err(through_redb)?.saturating_sub(REDB_OFFSET))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> BackendResult<()> {
        self.file.read_at(REDB_OFFSET + offset, out).map_err(through_redb)?;
        let len = bytes_in_head(offset, out.len());
        if len > 0 {
            out[..len].copy_from_slice(&self.head.lock().bytes[offset as usize..][..len]);
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> BackendResult<()> {
        let (in_head, rest) = data.split_at(bytes_in_head(offset, data.len()));
        if !in_head.is_empty() {
            let mut head = self.head.lock();
            head.bytes[offset as usize..][..in_head.len()].copy_from_slice(in_head);
            head.is_changed = true;
        }
        if !rest.is_empty() {
            let offset = REDB_OFFSET + offset + in_head.len() as u64;
            self.file.write_at(offset, &[rest]).map_err(through_redb)?;
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> BackendResult<()> {
        self.file.set_len(REDB_OFFSET + len).map_err(through_redb)
    }

    fn sync_data(&self) -> BackendResult<()> {
        self.sync().map_err(through_redb)
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.path().fmt(formatter)
    }
}
