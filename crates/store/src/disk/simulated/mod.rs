//! A disk in memory that can lose power, fill up and rot, the same way for the same seed.
//!
//! It has the faults that the store must survive. In a power cut, each 512-byte sector of an
//! unsynced write is kept, lost or garbled, and each unsynced creation, rename, removal and change
//! of length is kept or lost, whatever happens to the others. What was synced stays.

mod contents;
mod machine;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::{Access, Disk, DiskFile, Entry, PAGE_BYTES};
use contents::Contents;
use machine::{InodeId, Machine, split};

/// Clones are handles to the same disk.
#[derive(Clone)]
pub struct SimulatedDisk {
    machine: Arc<Mutex<Machine>>,
}

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        Self::started(Machine::new(seed))
    }

    fn started(mut machine: Machine) -> Self {
        machine.start();
        Self { machine: Arc::new(Mutex::new(machine)) }
    }

    /// How many mutating calls, syncs included, this disk has taken since it started.
    pub fn operations(&self) -> u64 {
        self.machine.lock().operations
    }

    /// Once [`Self::operations`] has reached `operations`, the next mutating call fails, and so
    /// does every call after it.
    pub fn cut_power_after(&self, operations: u64) {
        self.machine.lock().first_failing_operation = operations;
    }

    pub fn is_dead(&self) -> bool {
        self.machine.lock().dead
    }

    /// A separate disk that holds what a power cut at this moment leaves of this one.
    pub fn reboot(&self) -> Self {
        let mut machine = self.machine.lock().clone();
        machine.lose_power();
        Self::started(machine)
    }

    /// A separate disk as the next process finds this one after `kill -9`: everything is there,
    /// but what was unsynced still is.
    pub fn restart_process(&self) -> Self {
        Self::started(self.machine.lock().clone())
    }

    /// Limits the total length of all files. Removed files count until they are closed.
    pub fn set_capacity(&self, bytes: u64) {
        self.machine.lock().capacity = bytes;
    }

    /// Every file's path and contents.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        self.machine.lock().files().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).collect()
    }

    /// Flips one bit of the byte at `offset`, durably. Panics if there is no such byte.
    pub fn flip_bit(&self, path: &str, offset: u64) {
        let offset = offset as usize;
        self.damage(path, |file| {
            file.write(offset, vec![file.bytes()[offset] ^ (1 << (offset % 8))]);
        });
    }

    /// Cuts a file short, durably. Panics if there is no such file.
    pub fn truncate(&self, path: &str, len: u64) {
        self.damage(path, |file| file.resize(len as usize));
    }

    fn damage(&self, path: &str, harm: impl FnOnce(&mut Contents)) {
        let mut machine = self.machine.lock();
        let inode = machine.find(path).unwrap_or_else(|_| panic!("there is no file {path}"));
        harm(machine.contents(inode));
        machine.contents(inode).sync();
    }

    fn reading(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let machine = self.machine.lock();
        machine.check_power()?;
        Ok(machine)
    }

    fn mutating(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let mut machine = self.machine.lock();
        machine.count_operation()?;
        Ok(machine)
    }

    fn handle(&self, machine: &mut Machine, inode: InodeId, access: Access) -> Box<dyn DiskFile> {
        machine.hold(inode);
        Box::new(SimulatedFile { disk: self.clone(), inode, access })
    }
}

impl Disk for SimulatedDisk {
    fn root(&self) -> &Path {
        Path::new("")
    }

    fn create_folder(&self, folder: &str) -> io::Result<()> {
        self.mutating()?.folders.insert(folder.to_owned());
        Ok(())
    }

    fn create(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>> {
        let mut machine = self.mutating()?;
        let inode = machine.create(path)?;
        Ok(self.handle(&mut machine, inode, access))
    }

    fn open(&self, path: &str, access: Access) -> io::Result<Box<dyn DiskFile>> {
        let mut machine = self.reading()?;
        let inode = machine.find(path)?;
        Ok(self.handle(&mut machine, inode, access))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Entry>> {
        let machine = self.reading()?;
        machine.check_folder(folder)?;
        let inside = machine.files().filter_map(|(path, bytes)| {
            let (parent, name) = split(path);
            (parent == folder).then(|| Entry { name: name.to_owned(), len: bytes.len() as u64 })
        });
        Ok(inside.collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.mutating()?.rename(from, to)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.mutating()?.remove(path)
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        let mut machine = self.mutating()?;
        machine.check_folder(folder)?;
        machine.sync_folder(folder);
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(self.reading()?.free_bytes())
    }
}

struct SimulatedFile {
    disk: SimulatedDisk,
    inode: InodeId,
    access: Access,
}

impl SimulatedFile {
    fn check_alignment(&self, offset: u64, buffer: &[u8]) -> io::Result<()> {
        let combined = offset as usize | buffer.len() | buffer.as_ptr().addr();
        if self.access == Access::Direct && !combined.is_multiple_of(PAGE_BYTES) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "unaligned direct I/O"));
        }
        Ok(())
    }
}

impl DiskFile for SimulatedFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.check_alignment(offset, buffer)?;
        let mut machine = self.disk.reading()?;
        let rest = machine.contents(self.inode).bytes().get(offset as usize..);
        let wanted = rest.and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(wanted.ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, offset: u64, parts: &[&[u8]]) -> io::Result<()> {
        parts.iter().try_for_each(|part| self.check_alignment(offset, part))?;
        let mut machine = self.disk.mutating()?;
        let mut bytes = parts.concat();
        let room = machine.longest_len(self.inode).saturating_sub(offset) as usize;
        let fits = bytes.len() <= room;
        bytes.truncate(room);
        machine.contents(self.inode).write(offset as usize, bytes);
        if fits { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.disk.reading()?.contents(self.inode).bytes().len() as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let mut machine = self.disk.mutating()?;
        if len > machine.longest_len(self.inode) {
            return Err(ErrorKind::StorageFull.into());
        }
        machine.contents(self.inode).resize(len as usize);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.mutating()?.contents(self.inode).sync();
        Ok(())
    }

    fn start_writeback(&self, _: Range<u64>) {}
}

impl Drop for SimulatedFile {
    fn drop(&mut self) {
        self.disk.machine.lock().let_go(self.inode);
    }
}
