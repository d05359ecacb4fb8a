//! The checkpoint: a small ordered map that changes atomically, together with the journal's mark.

mod backend;
mod tables;

use std::sync::Arc;

use crate::disk::{Access, Disk, File, Folder};
use crate::error::{Result, StoreError};
use crate::journal::Mark;
use crate::pins::{Chunk, PinnedFile};
use backend::Backend;
use tables::Tables;

const NAME: &str = "checkpoint";
const UNFINISHED_NAME: &str = "checkpoint.new";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Put(Vec<u8>, Vec<u8>),
    Delete(Vec<u8>),
    DeletePrefix(Vec<u8>),
}

pub struct Checkpoint {
    /// Dropped first: closing writes to the file, and `folder` may be what keeps the disk locked.
    state: State,
    folder: Folder,
    mark: Mark,
}

enum State {
    Open(Tables),
    /// The disk was full, after which redb does nothing until it is opened again.
    Closed,
    Halted,
}

impl Checkpoint {
    /// Opens and verifies the checkpoint. In a new store it creates one, so call this first.
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self> {
        let folder = Folder::root(disk.clone());
        let tables = match folder.open_if_present(NAME, Access::Cached)? {
            Some(file) => open_tables(&folder, file)?,
            None if Folder::journal(disk.clone()).numbered_files()?.is_empty()
                && Folder::segments(disk).numbered_files()?.is_empty() =>
            {
                create_tables(&folder)?
            }
            None => {
                let what = "the file is missing, though the journal or segments are there";
                return Err(StoreError::damaged(folder.path_of(NAME), "byte 0", what));
            }
        };
        // Also for an existing file, whose creator may have been killed before it got this far.
        folder.sync()?;
        let mark = tables.mark().map_err(|error| explain(&folder, error))?;
        Ok(Self { state: State::Open(tables), folder, mark })
    }

    /// The mark of the last commit.
    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// Visits every key and its value, in key order.
    pub fn load(&self, visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let loaded = match &self.state {
            State::Open(tables) => tables.load(visit),
            State::Closed => self.reopen()?.load(visit),
            State::Halted => return Err(self.halted()),
        };
        loaded.map_err(|error| explain(&self.folder, error))
    }

    /// Applies `changes` in order and sets the mark, atomically and durably.
    ///
    /// If the disk is full, this can be tried again later. Any other failure is final.
    pub fn commit(&mut self, changes: &[Change], mark: Mark) -> Result<()> {
        let tables = match std::mem::replace(&mut self.state, State::Halted) {
            State::Open(tables) => Ok(tables),
            State::Closed => self.reopen(),
            State::Halted => Err(self.halted()),
        };
        let committed = tables.and_then(|tables| {
            tables.commit(changes, mark).map_err(|error| explain(&self.folder, error))?;
            self.state = State::Open(tables);
            self.mark = mark;
            Ok(())
        });
        if committed.as_ref().is_err_and(StoreError::is_full_disk) {
            self.state = State::Closed;
        }
        committed
    }

    /// A private copy of the file, which every commit changes in place.
    pub fn copy(&self) -> Result<PinnedFile> {
        let original = self.folder.open(NAME, Access::Cached)?;
        let copy = self.folder.create(UNFINISHED_NAME, Access::Cached)?;
        self.folder.remove(UNFINISHED_NAME)?;
        let (len, mut offset, mut chunk) = (original.len()?, 0, Chunk::default());
        while offset < len {
            let bytes = chunk.up_to(len - offset);
            original.read_at(offset, bytes)?;
            copy.write_at(offset, &[bytes])?;
            offset += bytes.len() as u64;
        }
        Ok(PinnedFile::private(NAME, len, copy))
    }

    fn reopen(&self) -> Result<Tables> {
        open_tables(&self.folder, self.folder.open(NAME, Access::Cached)?)
    }

    fn halted(&self) -> StoreError {
        StoreError::Halted { path: self.folder.path_of(NAME) }
    }
}

fn open_tables(folder: &Folder, file: File) -> Result<Tables> {
    Tables::open(Backend::open(file)?).map_err(|error| explain(folder, error))
}

/// The file gets its name only once it is complete, so a file of that name is never half made.
fn create_tables(folder: &Folder) -> Result<Tables> {
    let file = folder.create(UNFINISHED_NAME, Access::Cached)?.known_as(folder.path_of(NAME));
    let tables = Tables::open(Backend::create(file)?)
        .and_then(|tables| tables.commit(&[], Mark::default()).map(|()| tables))
        .map_err(|error| explain(folder, error))?;
    folder.rename(UNFINISHED_NAME, NAME)?;
    Ok(tables)
}

/// Our own errors come back out of redb as they went in. The rest are about what the file holds.
fn explain(folder: &Folder, error: redb::Error) -> StoreError {
    let what = match error {
        redb::Error::Backend(error) => match error.downcast::<StoreError>() {
            Ok(ours) => return *ours,
            Err(other) => other.to_string(),
        },
        other => other.to_string(),
    };
    StoreError::damaged(folder.path_of(NAME), "its tables", what)
}
