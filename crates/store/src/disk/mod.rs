//! The file system as the store sees it, so that a simulator can stand in for it.

mod folder;
mod pages;
mod real;
pub mod simulated;

use std::io;
use std::ops::Range;
use std::path::Path;

pub(crate) use folder::{File, Folder, numbered};
pub(crate) use pages::Pages;
pub use real::RealDisk;

/// The unit of direct I/O, and the most that a torn write is assumed to harm around itself.
pub(crate) const PAGE_BYTES: usize = 4096;

/// A data folder. Paths are relative to it, with `/` between their parts; `""` is the folder itself.
///
/// Creating, renaming or removing a file is durable only once its folder has been synced.
pub trait Disk: Send + Sync {
    /// Where the data folder is, for messages.
    fn root(&self) -> &Path;

    /// Makes sure, durably, that a folder exists directly inside the data folder.
    fn create_folder(&self, folder: &str) -> io::Result<()>;

    /// Creates a file, or empties an existing one.
    fn create(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>>;

    fn open(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>>;

    /// The files in a folder, in any order.
    fn list(&self, folder: &str) -> io::Result<Vec<Entry>>;

    /// Atomically gives a file another name in the same folder.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    fn remove(&self, path: &str) -> io::Result<()>;

    fn sync_folder(&self, folder: &str) -> io::Result<()>;

    fn free_bytes(&self) -> io::Result<u64>;
}

/// An open file. Changes to its contents and length are durable only once it has been synced.
#[expect(clippy::len_without_is_empty)]
pub trait DiskFile: Send + Sync {
    /// Fills `buffer`, or fails with [`io::ErrorKind::UnexpectedEof`].
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Writes all the parts, one after another. A failure may leave some bytes written.
    fn write_at(&self, offset: u64, parts: &[&[u8]]) -> io::Result<()>;

    fn len(&self) -> io::Result<u64>;

    /// Cuts the file, or extends it with zeros for which space is set aside.
    fn set_len(&self, len: u64) -> io::Result<()>;

    fn sync(&self) -> io::Result<()>;

    /// Hints that `range` is final, so that a later sync has less to do.
    fn start_writeback(&self, range: Range<u64>);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Cached,
    /// Past the page cache where possible. Offsets, lengths and buffers must be aligned to 4 KiB.
    Direct,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub len: u64,
}
