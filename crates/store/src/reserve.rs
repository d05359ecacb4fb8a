//! A file that only takes up space, so that there is some to work with when the disk fills.

use std::sync::Arc;

use crate::disk::{Access, Disk, File, Folder};
use crate::error::Result;
use crate::format::FileKind;

const NAME: &str = "reserve";

/// Less free space than this is left to whoever wants it.
const LEAST_GROWTH_BYTES: u64 = 16 << 10;

pub struct Reserve {
    folder: Folder,
    wanted_bytes: u64,
    held_bytes: u64,
    /// None at first: an earlier run's file may be a sparse copy, which holds no space.
    file: Option<File>,
}

impl Reserve {
    pub fn new(disk: Arc<dyn Disk>, wanted_bytes: u64) -> Self {
        Self { folder: Folder::root(disk), wanted_bytes, held_bytes: 0, file: None }
    }

    pub fn is_whole(&self) -> bool {
        self.held_bytes == self.wanted_bytes
    }

    /// Gives all the space to the disk.
    pub fn release(&mut self) -> Result<()> {
        (self.file, self.held_bytes) = (None, 0);
        self.folder.remove(NAME)
    }

    /// Gives the disk all but the last quarter.
    pub fn release_most(&mut self) -> Result<()> {
        let kept = self.wanted_bytes / 4;
        if self.held_bytes > kept { self.resize(kept) } else { Ok(()) }
    }

    /// Takes back as much as the disk has. It finds that out by trying, because a privileged
    /// process can use more than the system reports as free.
    pub fn refill(&mut self) -> Result<()> {
        let mut growth = self.wanted_bytes - self.held_bytes;
        while growth > 0 {
            match self.resize(self.held_bytes + growth) {
                Ok(()) => growth = growth.min(self.wanted_bytes - self.held_bytes),
                Err(error) if !error.is_full_disk() => return Err(error),
                Err(_) if growth <= LEAST_GROWTH_BYTES => break,
                Err(_) => growth /= 2,
            }
        }
        Ok(())
    }

    fn resize(&mut self, len: u64) -> Result<()> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let file = self.folder.create(NAME, Access::Cached)?;
                file.write_at(0, &[&FileKind::Reserve.preamble()])?;
                file
            }
        };
        self.file.insert(file).set_len(len)?;
        self.held_bytes = len;
        Ok(())
    }
}
