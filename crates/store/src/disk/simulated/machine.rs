//! A simulated file system: names, space and power.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};

use fastrand::Rng;

use super::contents::Contents;

pub(super) type InodeId = u64;
type Names = BTreeMap<String, InodeId>;

#[derive(Clone)]
pub(super) struct Machine {
    rng: Rng,
    pub operations: u64,
    pub first_failing_operation: u64,
    pub dead: bool,
    pub capacity: u64,
    pub folders: BTreeSet<String>,
    names: Names,
    synced_names: Names,
    unsynced_moves: Vec<Move>,
    inodes: BTreeMap<InodeId, Inode>,
    next_inode: InodeId,
}

#[derive(Clone, Default)]
struct Inode {
    contents: Contents,
    /// Names and open handles. A file takes up space for as long as it has any.
    references: usize,
}

/// A creation (from nowhere), a rename, or a removal (to nowhere).
#[derive(Clone)]
struct Move {
    inode: InodeId,
    from: Option<String>,
    to: Option<String>,
}

impl Move {
    fn apply(&self, names: &mut Names) {
        if self.from.is_some() {
            names.retain(|_, inode| *inode != self.inode);
        }
        if let Some(to) = &self.to {
            names.insert(to.clone(), self.inode);
        }
    }

    fn is_in(&self, folder: &str) -> bool {
        self.from.iter().chain(&self.to).any(|path| split(path).0 == folder)
    }
}

/// A path's folder and file name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            operations: 0,
            first_failing_operation: u64::MAX,
            dead: false,
            capacity: 1 << 40,
            folders: BTreeSet::from([String::new()]),
            names: Names::new(),
            synced_names: Names::new(),
            unsynced_moves: Vec::new(),
            inodes: BTreeMap::new(),
            next_inode: 0,
        }
    }

    pub fn check_power(&self) -> io::Result<()> {
        if self.dead { Err(io::Error::other("the simulated power is cut")) } else { Ok(()) }
    }

    pub fn count_operation(&mut self) -> io::Result<()> {
        self.dead |= self.operations >= self.first_failing_operation;
        self.check_power()?;
        self.operations += 1;
        Ok(())
    }

    pub fn check_folder(&self, folder: &str) -> io::Result<()> {
        if self.folders.contains(folder) { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
    }

    pub fn find(&self, path: &str) -> io::Result<InodeId> {
        self.names.get(path).copied().ok_or_else(|| ErrorKind::NotFound.into())
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.names.iter().map(|(path, inode)| (path.as_str(), self.inodes[inode].contents.bytes()))
    }

    pub fn contents(&mut self, inode: InodeId) -> &mut Contents {
        &mut self.inode(inode).contents
    }

    fn inode(&mut self, inode: InodeId) -> &mut Inode {
        self.inodes.entry(inode).or_default()
    }

    pub fn hold(&mut self, inode: InodeId) {
        self.inode(inode).references += 1;
    }

    pub fn let_go(&mut self, inode: InodeId) {
        self.inode(inode).references -= 1;
    }

    pub fn free_bytes(&self) -> u64 {
        let present = self.inodes.values().filter(|inode| inode.references > 0);
        self.capacity.saturating_sub(present.map(|inode| inode.contents.bytes().len() as u64).sum())
    }

    /// The longest that a file could be, given the free space.
    pub fn longest_len(&mut self, inode: InodeId) -> u64 {
        self.free_bytes().saturating_add(self.contents(inode).bytes().len() as u64)
    }

    pub fn create(&mut self, path: &str) -> io::Result<InodeId> {
        self.check_folder(split(path).0)?;
        if let Ok(inode) = self.find(path) {
            self.contents(inode).resize(0);
            return Ok(inode);
        }
        let inode = self.next_inode;
        self.next_inode += 1;
        self.hold(inode);
        self.record(Move { inode, from: None, to: Some(path.to_owned()) });
        Ok(inode)
    }

    pub fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        let inode = self.find(from)?;
        if let Ok(replaced) = self.find(to)
            && replaced != inode
        {
            self.let_go(replaced);
        }
        self.record(Move { inode, from: Some(from.to_owned()), to: Some(to.to_owned()) });
        Ok(())
    }

    pub fn remove(&mut self, path: &str) -> io::Result<()> {
        let inode = self.find(path)?;
        self.let_go(inode);
        self.record(Move { inode, from: Some(path.to_owned()), to: None });
        Ok(())
    }

    fn record(&mut self, change: Move) {
        change.apply(&mut self.names);
        self.unsynced_moves.push(change);
    }

    pub fn sync_folder(&mut self, folder: &str) {
        for change in self.unsynced_moves.extract_if(.., |change| change.is_in(folder)) {
            change.apply(&mut self.synced_names);
        }
        self.forget_unreachable_files();
    }

    fn forget_unreachable_files(&mut self) {
        let moved = self.unsynced_moves.iter().map(|change| &change.inode);
        let may_return: BTreeSet<_> = self.synced_names.values().chain(moved).collect();
        self.inodes.retain(|id, inode| inode.references > 0 || may_return.contains(id));
    }

    pub fn lose_power(&mut self) {
        // Where the cut fell is mixed in, so that one seed gives each cut a different outcome.
        self.rng = Rng::with_seed(self.rng.u64(..) ^ self.operations);
        for change in self.unsynced_moves.drain(..) {
            if self.rng.bool() {
                change.apply(&mut self.synced_names);
            }
        }
        self.names.clone_from(&self.synced_names);
        for inode in self.inodes.values_mut() {
            inode.contents.lose_power(&mut self.rng);
        }
    }

    /// Powers on, with no file open.
    pub fn start(&mut self) {
        self.operations = 0;
        self.first_failing_operation = u64::MAX;
        self.dead = false;
        let named: BTreeSet<_> = self.names.values().collect();
        for (id, inode) in &mut self.inodes {
            inode.references = usize::from(named.contains(id));
        }
        self.forget_unreachable_files();
    }
}
