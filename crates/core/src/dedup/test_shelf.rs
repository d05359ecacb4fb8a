//! Pieces in memory, which insists that each is freed once and never read afterwards.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::lane::{Place, Shelf};

#[derive(Debug, PartialEq)]
pub enum Fault {
    Injected,
    Checksum,
    Malformed,
}

#[derive(Default)]
pub struct TestShelf {
    pub pieces: RefCell<BTreeMap<u64, Vec<u8>>>,
    /// How many reads and writes succeed before one fails.
    pub fails_after: Cell<Option<u32>>,
    pub ignores_checksums: bool,
    pub reads: Cell<usize>,
    pub writes: Cell<u64>,
}

impl TestShelf {
    pub fn store(&self, bytes: &[u8]) -> Result<Place, Fault> {
        assert!(bytes.len() <= 1 << 20);
        self.operate()?;
        let file = self.writes.replace(self.writes.get() + 1);
        self.pieces.borrow_mut().insert(file, bytes.to_vec());
        Ok(Place { file, offset: 0, len: bytes.len() as u32, crc: crc32fast::hash(bytes) })
    }

    pub fn free(&self, place: Place) {
        assert!(self.pieces.borrow_mut().remove(&place.file).is_some(), "freed twice");
    }

    fn operate(&self) -> Result<(), Fault> {
        let left = self.fails_after.get();
        self.fails_after.set(left.and_then(|left| left.checked_sub(1)));
        if left == Some(0) { Err(Fault::Injected) } else { Ok(()) }
    }
}

impl Shelf for TestShelf {
    type Error = Fault;

    fn read(&self, place: Place) -> Result<Vec<u8>, Fault> {
        assert!(place.len <= 1 << 20);
        self.operate()?;
        self.reads.set(self.reads.get() + 1);
        let piece = &self.pieces.borrow()[&place.file];
        let bytes = &piece[place.offset as usize..][..place.len as usize];
        let intact = self.ignores_checksums || crc32fast::hash(bytes) == place.crc;
        if intact { Ok(bytes.to_vec()) } else { Err(Fault::Checksum) }
    }

    fn malformed(&self, _: Place) -> Fault {
        Fault::Malformed
    }
}
