//! Reads and verifies pieces, from any thread.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Location;
use crate::disk::{Access, File, Folder, numbered};
use crate::error::{Result, StoreError};
use crate::format::FileKind;

const MOST_OPEN_FILES: usize = 32;

/// Up to this length, allocating on a location's word is harmless and saves a system call.
const TRUSTED_LEN: u32 = 64 << 10;

/// No file is this long, and the system refuses some offsets above it rather than find no bytes.
const IMPOSSIBLE_OFFSET: u64 = 1 << 62;

#[derive(Clone)]
pub struct SegmentReader {
    folder: Folder,
    cache: Arc<Mutex<OpenFiles>>,
}

#[derive(Default)]
struct OpenFiles {
    /// By number, the most recently used first.
    files: Vec<(u64, Arc<File>)>,
    removals: u64,
}

impl OpenFiles {
    fn get(&mut self, number: u64) -> Option<Arc<File>> {
        let index = self.files.iter().position(|(open, _)| *open == number)?;
        self.files[..=index].rotate_right(1);
        Some(self.files[0].1.clone())
    }
}

impl SegmentReader {
    pub(super) fn new(folder: Folder) -> Self {
        Self { folder, cache: Arc::default() }
    }

    /// The bytes at `location`. It is damage if they, or their file, are missing or not intact.
    pub fn read(&self, location: Location) -> Result<Vec<u8>> {
        let Location { offset, len, crc, .. } = location;
        if len == 0 {
            // An empty piece does not keep its file alive.
            return Ok(Vec::new());
        }
        let file = self.file_of(location)?;
        if offset > IMPOSSIBLE_OFFSET
            || (len > TRUSTED_LEN && offset + u64::from(len) > file.len()?)
        {
            return Err(file.too_short(offset, len as usize));
        }
        let mut bytes = vec![0; len as usize];
        file.read_at(offset, &mut bytes)?;
        if crc32fast::hash(&bytes) != crc {
            return Err(file.damaged(offset, format_args!("the {len} bytes there are not intact")));
        }
        Ok(bytes)
    }

    fn file_of(&self, location: Location) -> Result<Arc<File>> {
        let mut cache = self.cache.lock();
        if let Some(file) = cache.get(location.file) {
            return Ok(file);
        }
        let removals = cache.removals;
        drop(cache);

        let name = numbered(location.file);
        let Some(file) = self.folder.open_if_present(&name, Access::Cached)? else {
            let place = format_args!("byte {}", location.offset);
            return Err(StoreError::damaged(self.folder.path_of(&name), place, "it is missing"));
        };
        FileKind::Segment.verify(&file)?;
        let file = Arc::new(file);

        let mut cache = self.cache.lock();
        // It may have been removed since it was opened, and would then hold its space for good.
        if cache.removals == removals && cache.get(location.file).is_none() {
            cache.files.truncate(MOST_OPEN_FILES - 1);
            cache.files.insert(0, (location.file, file.clone()));
        }
        Ok(file)
    }

    /// Closes a file that has just been removed.
    pub(super) fn forget(&self, number: u64) {
        let mut cache = self.cache.lock();
        cache.removals += 1;
        let file = cache.get(number);
        cache.files.retain(|(open, _)| *open != number);
        // The last close frees the file's blocks, which is too slow to do under the lock.
        drop(cache);
        drop(file);
    }
}
