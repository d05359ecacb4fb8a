//! The operating system's file system, on Linux and macOS.
//!
//! On macOS, the standard library's `sync_data` and `sync_all` are `F_FULLFSYNC`.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, IoSlice};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::FallocateFlags;
use rustix::io::{Errno, retry_on_intr};

use super::{Access, Disk, DiskFile, Entry};
use crate::error::{Action, StoreError};

#[derive(Debug)]
pub struct RealDisk {
    root: PathBuf,
    /// The folder itself is what is locked, so there is no lock file to delete by mistake.
    locked_folder: File,
}

impl RealDisk {
    /// Creates the data folder if need be, and keeps others out of it until this is dropped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        let root = std::path::absolute(path).map_err(|error| Action::Open.failed(path, error))?;
        create_durably(&root).map_err(|error| Action::Create.failed(&root, error))?;
        let locked_folder = File::open(&root).map_err(|error| Action::Open.failed(&root, error))?;
        match locked_folder.try_lock() {
            Ok(()) => Ok(Self { root, locked_folder }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked { folder: root }),
            Err(TryLockError::Error(error)) => Err(Action::Lock.failed(root, error)),
        }
    }

    fn open_with(
        &self,
        options: &mut OpenOptions,
        path: &str,
        access: Access,
    ) -> io::Result<Box<dyn DiskFile>> {
        let file = options.read(true).write(true).mode(0o600).open(self.root.join(path))?;
        if access == Access::Direct {
            platform::bypass_cache(&file)?;
        }
        Ok(Box::new(RealFile(file)))
    }
}

impl Drop for RealDisk {
    fn drop(&mut self) {
        // Closing is not enough while a child process, forked by another thread, has yet to exec.
        let _released_on_close_anyway = self.locked_folder.unlock();
    }
}

fn create_durably(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(|parent| File::open(parent)?.sync_all())
}

impl Disk for RealDisk {
    fn root(&self) -> &Path {
        &self.root
    }

    fn create_folder(&self, folder: &str) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.root.join(folder))?;
        self.sync_folder("")
    }

    fn create(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>> {
        self.open_with(OpenOptions::new().create(true).truncate(true), path, access)
    }

    fn open(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>> {
        self.open_with(&mut OpenOptions::new(), path, access)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if !metadata.is_dir() {
                let name = entry.file_name().to_string_lossy().into_owned();
                files.push(Entry { name, len: metadata.len() });
            }
        }
        Ok(files)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.root.join(from), self.root.join(to))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        fs::remove_file(self.root.join(path))
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        File::open(self.root.join(folder))?.sync_all()
    }

    fn free_bytes(&self) -> io::Result<u64> {
        let space = rustix::fs::fstatvfs(&self.locked_folder)?;
        Ok(space.f_bavail.saturating_mul(space.f_frsize))
    }
}

struct RealFile(File);

impl DiskFile for RealFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }

    fn write_at(&self, mut offset: u64, parts: &[&[u8]]) -> io::Result<()> {
        if let [part] = parts {
            return self.0.write_all_at(part, offset);
        }
        let mut slices: Vec<_> =
            parts.iter().filter(|part| !part.is_empty()).map(|part| IoSlice::new(part)).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let written = retry_on_intr(|| rustix::io::pwritev(&self.0, rest, offset))?;
            if written == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            offset += written as u64;
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let old_len = self.len()?;
        if len <= old_len {
            return self.0.set_len(len);
        }
        let added = len - old_len;
        let allocate = || rustix::fs::fallocate(&self.0, FallocateFlags::empty(), old_len, added);
        match retry_on_intr(allocate) {
            Ok(()) => Ok(()),
            Err(errno) if errno == Errno::OPNOTSUPP || errno == Errno::NOTSUP => {
                self.0.set_len(len)
            }
            // A failed allocation can stop half way.
            Err(errno) => self.0.set_len(old_len).and(Err(errno.into())),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn start_writeback(&self, range: Range<u64>) {
        platform::start_writeback(&self.0, range);
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::num::NonZeroU64;

    use rustix::fs::{Advice, OFlags};

    use super::{Errno, File, Range, io};
    use crate::disk::PAGE_BYTES;

    pub fn bypass_cache(file: &File) -> io::Result<()> {
        // Direct I/O must be aligned to the device's sector, which is at most a file system block.
        if rustix::fs::fstatvfs(file)?.f_frsize > PAGE_BYTES as u64 {
            return Ok(());
        }
        match rustix::fs::fcntl_setfl(file, OFlags::DIRECT) {
            Ok(()) | Err(Errno::INVAL) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    /// `DONTNEED` starts writing dirty pages without waiting, and drops only those already clean.
    pub fn start_writeback(file: &File, range: Range<u64>) {
        let len = NonZeroU64::new(range.end - range.start);
        let _only_a_hint = rustix::fs::fadvise(file, range.start, len, Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::{File, Range, io};

    pub fn bypass_cache(_: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn start_writeback(_: &File, _: Range<u64>) {}
}
