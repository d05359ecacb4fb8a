//! Folders and files of a [`Disk`] that name themselves in their errors.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Access, Disk, DiskFile};
use crate::error::{Action, Result, StoreError};

/// The name of a journal or segment file. Padded, so that listings are in order.
pub(crate) fn numbered(number: u64) -> String {
    format!("{number:012}")
}

#[derive(Clone)]
pub(crate) struct Folder {
    disk: Arc<dyn Disk>,
    name: &'static str,
}

impl Folder {
    pub fn root(disk: Arc<dyn Disk>) -> Self {
        Self { disk, name: "" }
    }

    pub fn journal(disk: Arc<dyn Disk>) -> Self {
        Self { disk, name: "journal" }
    }

    pub fn segments(disk: Arc<dyn Disk>) -> Self {
        Self { disk, name: "segments" }
    }

    pub fn path(&self) -> PathBuf {
        self.disk.root().join(self.name)
    }

    pub fn path_of(&self, file: &str) -> PathBuf {
        self.path().join(file)
    }

    pub fn relative(&self, file: &str) -> String {
        if self.name.is_empty() { file.to_owned() } else { format!("{}/{file}", self.name) }
    }

    pub fn ensure_exists(&self) -> Result<()> {
        self.disk
            .create_folder(self.name)
            .map_err(|error| Action::Create.failed(self.path(), error))
    }

    pub fn create(&self, file: &str, access: Access) -> Result<File> {
        let path = self.path_of(file);
        match self.disk.create(&self.relative(file), access) {
            Ok(inner) => Ok(File { inner, path }),
            Err(error) => Err(Action::Create.failed(path, error)),
        }
    }

    pub fn open(&self, file: &str, access: Access) -> Result<File> {
        let path = self.path_of(file);
        match self.disk.open(&self.relative(file), access) {
            Ok(inner) => Ok(File { inner, path }),
            Err(error) => Err(Action::Open.failed(path, error)),
        }
    }

    pub fn open_if_present(&self, file: &str, access: Access) -> Result<Option<File>> {
        match self.open(file, access) {
            Err(error) if error.is_not_found() => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// The length of each numbered file, by number. Other files are not ours, and are left alone.
    pub fn numbered_files(&self) -> Result<BTreeMap<u64, u64>> {
        let entries = match self.disk.list(self.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| Action::Read.failed(self.path(), error))?,
        };
        let ours = entries.into_iter().filter_map(|entry| {
            let number = entry.name.parse::<i64>().ok()?.try_into().ok()?;
            (numbered(number) == entry.name).then_some((number, entry.len))
        });
        Ok(ours.collect())
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.disk
            .rename(&self.relative(from), &self.relative(to))
            .map_err(|error| Action::Rename.failed(self.path_of(from), error))
    }

    /// A file that is already gone counts as removed.
    pub fn remove(&self, file: &str) -> Result<()> {
        match self.disk.remove(&self.relative(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(|error| Action::Remove.failed(self.path_of(file), error)),
        }
    }

    pub fn sync(&self) -> Result<()> {
        self.disk.sync_folder(self.name).map_err(|error| Action::Sync.failed(self.path(), error))
    }

    pub fn halted(&self) -> StoreError {
        StoreError::Halted { path: self.path() }
    }
}

pub(crate) struct File {
    inner: Box<dyn DiskFile>,
    path: PathBuf,
}

impl File {
    /// For a file that stays open while it is renamed.
    pub fn known_as(self, path: PathBuf) -> Self {
        Self { path, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn damaged(&self, offset: u64, what: impl Display) -> StoreError {
        StoreError::damaged(&self.path, format_args!("byte {offset}"), what)
    }

    pub fn too_short(&self, offset: u64, len: usize) -> StoreError {
        self.damaged(offset, format_args!("the file ends before the {len} bytes expected there"))
    }

    /// The store reads only what it has written, so reaching the end of the file is damage.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.inner.read_at(offset, buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(self.too_short(offset, buffer.len()))
            }
            read => self.name_failure(Action::Read, read),
        }
    }

    pub fn write_at(&self, offset: u64, parts: &[&[u8]]) -> Result<()> {
        self.name_failure(Action::Write, self.inner.write_at(offset, parts))
    }

    pub fn len(&self) -> Result<u64> {
        self.name_failure(Action::Read, self.inner.len())
    }

    pub fn set_len(&self, len: u64) -> Result<()> {
        self.name_failure(Action::Write, self.inner.set_len(len))
    }

    pub fn sync(&self) -> Result<()> {
        self.name_failure(Action::Sync, self.inner.sync())
    }

    pub fn start_writeback(&self, range: Range<u64>) {
        self.inner.start_writeback(range);
    }

    fn name_failure<T>(&self, action: Action, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| action.failed(&self.path, error))
    }
}
