//! The life of a journal file: spare, in use, released, and spare again under a higher number.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::Position;
use super::block::Place;
use crate::disk::{Access, File, Folder, PAGE_BYTES, Pages, numbered};
use crate::error::Result;
use crate::format::{FileKind, PREAMBLE_BYTES};
use crate::limits::Limits;
use crate::pins::{PinnedFile, Pins};

const UNFINISHED_SPARE: &str = "spare.new";

/// The most of a new spare that one of the writer's syncs can be stuck behind.
const ZEROS_PER_SYNC: usize = 256 << 10;

/// Both lists are in order of sequence number, and spares come after the files in use.
#[derive(Default)]
pub(super) struct Inventory {
    pub in_use: VecDeque<InUse>,
    pub spares: VecDeque<Spare>,
}

#[derive(Clone, Copy)]
pub(super) struct InUse {
    pub sequence: u64,
    /// Where the file's first block starts, and so where the file before it ends.
    pub start: Position,
}

#[derive(Clone, Copy)]
pub(super) struct Spare {
    pub sequence: u64,
    pub is_name_synced: bool,
}

pub(super) struct Files {
    pub folder: Folder,
    pub file_bytes: u64,
    most_spares: usize,
    /// Never locked across I/O.
    inventory: Mutex<Inventory>,
    /// Locked across the one call that gives a file the number, so that files appear in order.
    /// The writer needs it only to create a file, which the kernel would make wait just as long.
    next_sequence: Mutex<u64>,
    /// Lets each kind of background work run on one thread at a time.
    preparing: Mutex<()>,
    releasing: Mutex<Pins>,
}

impl Files {
    pub fn new(folder: Folder, limits: Limits, inventory: Inventory) -> Self {
        let last_spare = inventory.spares.back().map(|spare| spare.sequence);
        let last = last_spare.or(inventory.in_use.back().map(|file| file.sequence));
        Self {
            folder,
            file_bytes: limits.journal_file_bytes.max(1).next_multiple_of(PAGE_BYTES as u64),
            most_spares: limits.journal_spare_files,
            inventory: Mutex::new(inventory),
            next_sequence: Mutex::new(last.unwrap_or(0) + 1),
            preparing: Mutex::new(()),
            releasing: Mutex::default(),
        }
    }

    pub fn spares(&self) -> usize {
        self.inventory.lock().spares.len()
    }

    pub fn wants_spare(&self) -> bool {
        self.most_spares > 0 && self.spares() == 0
    }

    /// The next file to write to, under a name that is durable: the oldest spare, or an empty file.
    pub fn take_next(&self) -> Result<(u64, File)> {
        let take_spare = || self.inventory.lock().spares.pop_front();
        let open = |spare: Spare| {
            self.folder.open(&numbered(spare.sequence), Access::Direct).map(|file| (spare, file))
        };
        let (next, file) = match take_spare() {
            Some(spare) => open(spare)?,
            None => {
                let mut next_sequence = self.next_sequence.lock();
                // One may have arrived meanwhile, and must not be passed over.
                match take_spare() {
                    Some(spare) => open(spare)?,
                    None => {
                        let sequence = *next_sequence;
                        let file = self.folder.create(&numbered(sequence), Access::Direct)?;
                        *next_sequence += 1;
                        (Spare { sequence, is_name_synced: false }, file)
                    }
                }
            }
        };
        if !next.is_name_synced {
            self.folder.sync()?;
        }
        Ok((next.sequence, file))
    }

    /// Called once the file's first block is synced. Until then, recovery needs the file before it.
    pub fn note_in_use(&self, file: InUse) {
        self.inventory.lock().in_use.push_back(file);
    }

    pub fn prepare_spare(&self) -> Result<bool> {
        let _preparing = self.preparing.lock();
        if !self.wants_spare() {
            return Ok(false);
        }
        let prepared = self.write_out_spare().and_then(|()| self.add_spare(UNFINISHED_SPARE));
        if prepared.is_err() {
            // Gives the space back. The first failure is the one to report.
            let _ = self.folder.remove(UNFINISHED_SPARE);
        }
        prepared?;
        self.sync_spare_names()?;
        Ok(true)
    }

    fn write_out_spare(&self) -> Result<()> {
        let file = self.folder.create(UNFINISHED_SPARE, Access::Direct)?;
        let mut piece = Pages::new(ZEROS_PER_SYNC);
        piece[..PREAMBLE_BYTES].copy_from_slice(&FileKind::Journal.preamble());
        for offset in (0..self.file_bytes).step_by(ZEROS_PER_SYNC) {
            let len = (self.file_bytes - offset).min(ZEROS_PER_SYNC as u64);
            file.write_at(offset, &[&piece[..len as usize]])?;
            file.sync()?;
            piece[..PREAMBLE_BYTES].fill(0);
        }
        Ok(())
    }

    fn add_spare(&self, name: &str) -> Result<()> {
        let mut next_sequence = self.next_sequence.lock();
        let sequence = *next_sequence;
        self.folder.rename(name, &numbered(sequence))?;
        *next_sequence += 1;
        self.inventory.lock().spares.push_back(Spare { sequence, is_name_synced: false });
        Ok(())
    }

    fn sync_spare_names(&self) -> Result<()> {
        let newest = self.inventory.lock().spares.back().copied();
        let Some(newest) = newest.filter(|newest| !newest.is_name_synced) else {
            return Ok(());
        };
        self.folder.sync()?;
        for spare in &mut self.inventory.lock().spares {
            spare.is_name_synced |= spare.sequence <= newest.sequence;
        }
        Ok(())
    }

    pub fn release_before(&self, position: Position) -> Result<()> {
        let mut pins = self.releasing.lock();
        let (before, _) = self.split_at(position);
        for sequence in before.into_iter().filter(|&sequence| pins.let_go(sequence)) {
            let name = numbered(sequence);
            if self.spares() < self.most_spares && self.is_worth_reusing(&name)? {
                self.add_spare(&name)?;
            } else {
                self.folder.remove(&name)?;
            }
            self.inventory.lock().in_use.retain(|file| file.sequence != sequence);
        }
        self.sync_spare_names()
    }

    /// The files in use that hold nothing at or after `position`, and the others.
    pub fn split_at(&self, position: Position) -> (Vec<u64>, Vec<u64>) {
        let in_use = &self.inventory.lock().in_use;
        let first_needed = in_use.iter().rposition(|file| file.start <= position).unwrap_or(0);
        let mut before: Vec<u64> = in_use.iter().map(|file| file.sequence).collect();
        let needed = before.split_off(first_needed);
        (before, needed)
    }

    /// `end` is where the writer's next block goes, if it has a file.
    pub fn pin_from(&self, position: Position, end: Option<Place>) -> Result<Vec<PinnedFile>> {
        let mut pins = self.releasing.lock();
        let pin = |sequence| {
            let len = match end.filter(|end| end.sequence == sequence) {
                Some(end) => end.offset,
                None => self.folder.open(&numbered(sequence), Access::Cached)?.len()?,
            };
            let whole_pages = len - len % PAGE_BYTES as u64;
            Ok(pins.pin(&self.folder, sequence, whole_pages, Access::Direct))
        };
        self.split_at(position).1.into_iter().map(pin).collect()
    }

    /// A file that grew by appends ends a little short of the full size, and is still of use.
    fn is_worth_reusing(&self, name: &str) -> Result<bool> {
        let Some(file) = self.folder.open_if_present(name, Access::Cached)? else {
            return Ok(false);
        };
        Ok((self.file_bytes / 4 * 3..=self.file_bytes).contains(&file.len()?))
    }

    pub fn trim_spares(&self, keep: usize) -> Result<()> {
        loop {
            let mut inventory = self.inventory.lock();
            let is_over = inventory.spares.len() > keep;
            let Some(surplus) = is_over.then(|| inventory.spares.pop_back()).flatten() else {
                return Ok(());
            };
            drop(inventory);
            self.folder.remove(&numbered(surplus.sequence))?;
        }
    }
}
