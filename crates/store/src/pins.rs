//! Holds files as they are for a backup, while the store moves on.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use crate::disk::{Access, File, Folder, Pages, numbered};
use crate::error::Result;

const CHUNK_BYTES: usize = 256 << 10;

/// Keeps a file from being deleted or recycled for as long as it exists.
#[derive(Default)]
struct Pin {
    is_obsolete: AtomicBool,
}

/// The pins on one folder's numbered files.
#[derive(Default)]
pub(crate) struct Pins(BTreeMap<u64, Weak<Pin>>);

impl Pins {
    /// The first `len` bytes of the file must be final.
    pub fn pin(&mut self, folder: &Folder, number: u64, len: u64, access: Access) -> PinnedFile {
        let known = self.0.entry(number).or_default();
        let pin = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&pin);
        let name = numbered(number);
        let path = folder.relative(&name);
        PinnedFile {
            path,
            len,
            source: Source::Shared { folder: folder.clone(), name, access, pin },
        }
    }

    /// The store is done with the file. Says whether it may go now.
    pub fn let_go(&mut self, number: u64) -> bool {
        let pin = self.0.get(&number).and_then(Weak::upgrade);
        match &pin {
            Some(pin) => pin.is_obsolete.store(true, Relaxed),
            None => _ = self.0.remove(&number),
        }
        pin.is_none()
    }
}

/// A file of the data folder, as it was when it was pinned. Dropping this lets its space go.
pub struct PinnedFile {
    path: String,
    len: u64,
    source: Source,
}

enum Source {
    /// Opened for each read, since a backlog can have more files than a process may hold open.
    Shared { folder: Folder, name: String, access: Access, pin: Arc<Pin> },
    /// A file that never changes, or a copy with no name, which a crash cannot leave behind.
    Private(File),
}

impl PinnedFile {
    pub(crate) fn private(path: &str, len: u64, file: File) -> Self {
        Self { path: path.into(), len, source: Source::Private(file) }
    }

    /// Relative to the data folder.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn bytes(&self) -> u64 {
        self.len
    }

    /// Whether only its pin keeps it on the disk.
    pub fn is_obsolete(&self) -> bool {
        match &self.source {
            Source::Shared { pin, .. } => pin.is_obsolete.load(Relaxed),
            Source::Private(_) => true,
        }
    }

    /// The next bytes after `offset`, which is 0 or where an earlier chunk ended.
    pub fn read<'a>(&self, offset: u64, chunk: &'a mut Chunk) -> Result<&'a [u8]> {
        let chunk = chunk.up_to(self.len - offset);
        match &self.source {
            Source::Shared { folder, name, access, .. } => {
                folder.open(name, *access)?.read_at(offset, chunk)?;
            }
            Source::Private(file) => file.read_at(offset, chunk)?,
        }
        Ok(chunk)
    }
}

/// Memory to read a [`PinnedFile`] into.
pub struct Chunk(Pages);

impl Chunk {
    pub(crate) fn up_to(&mut self, len: u64) -> &mut [u8] {
        &mut self.0[..len.min(CHUNK_BYTES as u64) as usize]
    }
}

impl Default for Chunk {
    fn default() -> Self {
        Self(Pages::new(CHUNK_BYTES))
    }
}
