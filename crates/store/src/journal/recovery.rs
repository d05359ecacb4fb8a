//! Replays the journal, and tells a torn tail from damage.
//!
//! A block is synced before the next is begun, so a valid header proves that all before it was
//! synced. Each file is read up to its first block that is not intact, and then:
//!
//! | What comes next | Verdict |
//! | --- | --- |
//! | a file that starts at the position reached | the end of this file, or an earlier run's torn tail |
//! | a file that starts anywhere else | damage |
//! | a valid header later in the last file, or in the first spare | damage |
//! | nothing, short of what the checkpoint saw synced | damage |
//! | nothing | the end of the journal, or a torn tail |

use std::ops::Range;

use super::files::{InUse, Inventory, Spare};
use super::record::split_framed;
use super::scanner::{Buffer, Scanner};
use super::{Mark, Position, salt};
use crate::disk::{Folder, numbered};
use crate::error::{Result, StoreError};

const BAD_BLOCK: &str = "a block that had been synced is not intact";

pub(super) struct Recovered {
    pub salt: u64,
    pub inventory: Inventory,
    pub end: Position,
    pub is_sealed: bool,
}

pub(super) fn recover(
    folder: &Folder,
    mark: &Mark,
    mut visit: impl FnMut(Range<Position>, &[u8]) -> Result<()>,
) -> Result<Recovered> {
    let sequences: Vec<u64> = folder.numbered_files()?.into_keys().collect();
    let salt = match salt::read(folder)? {
        Some(salt) => salt,
        None if sequences.is_empty() && *mark == Mark::default() => salt::create(folder)?,
        None => {
            let path = folder.path_of(salt::NAME);
            return Err(StoreError::damaged(path, "byte 0", "the file is missing"));
        }
    };
    let buffer = Buffer::new();
    let mut replay = Replay { folder, salt, buffer, mark, end: Position(0), is_sealed: true };
    let mut inventory = replay.take_inventory(&sequences)?;
    replay.replay_files(inventory.in_use.make_contiguous(), &mut visit)?;
    if let Some(spare) = inventory.spares.front() {
        replay.check_never_used(spare.sequence)?;
    }
    replay.check_reached_mark()?;
    // After `kill -9`, names that were seen here may not be on the disk yet.
    folder.sync()?;
    Ok(Recovered { salt, inventory, end: replay.end, is_sealed: replay.is_sealed })
}

struct Replay<'a> {
    folder: &'a Folder,
    salt: u64,
    buffer: Buffer,
    mark: &'a Mark,
    end: Position,
    is_sealed: bool,
}

impl Replay<'_> {
    fn scanner(&mut self, sequence: u64) -> Result<Scanner<'_>> {
        Scanner::open(self.folder, self.salt, sequence, &mut self.buffer)
    }

    fn take_inventory(&mut self, sequences: &[u64]) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        for &sequence in sequences {
            match self.scanner(sequence)?.first_header()? {
                None => inventory.spares.push_back(Spare { sequence, is_name_synced: true }),
                Some(header) => {
                    // The writer is past any blank files before this one, so they count as empty.
                    let passed = inventory.spares.drain(..).map(|spare| spare.sequence);
                    let in_use = |sequence| InUse { sequence, start: header.start };
                    inventory.in_use.extend(passed.chain([sequence]).map(in_use));
                }
            }
        }
        Ok(inventory)
    }

    fn replay_files(
        &mut self,
        files: &[InUse],
        visit: &mut impl FnMut(Range<Position>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        // Files before this one were released, and a power cut may have brought back any of them.
        let first = match files.iter().rposition(|file| file.start <= self.mark.replay_from) {
            Some(first) => first,
            None if files.is_empty() => return Ok(()),
            None => {
                let path = self.folder.path_of(&numbered(files[0].sequence));
                let what = missing_records(self.mark.replay_from, files[0].start);
                return Err(StoreError::damaged(path, "byte 0", what));
            }
        };
        self.end = files[first].start;
        for (index, file) in files.iter().enumerate().skip(first) {
            self.replay_file(file.sequence, files.get(index + 1), visit)?;
        }
        Ok(())
    }

    fn replay_file(
        &mut self,
        sequence: u64,
        next: Option<&InUse>,
        visit: &mut impl FnMut(Range<Position>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut scanner = Scanner::open(self.folder, self.salt, sequence, &mut self.buffer)?;
        if next.is_none() {
            // After `kill -9`, its last block may be readable and yet not on the disk.
            scanner.file.sync()?;
        }
        let mut offset = 0;
        while let Some((header, mut records)) = scanner.block_at(offset)? {
            let is_in_order = header.start == self.end;
            while is_in_order && let Some((record, rest)) = split_framed(records) {
                let start = self.end;
                self.end.0 += (records.len() - rest.len()) as u64;
                records = rest;
                if start >= self.mark.replay_from {
                    visit(start..self.end, record)?;
                }
            }
            if !is_in_order || !records.is_empty() {
                return Err(scanner.file.damaged(offset, "the block's records do not follow on"));
            }
            self.is_sealed = header.records_bytes == 0;
            offset += header.block_bytes();
        }
        match next {
            Some(next) if next.start != self.end => {
                let what = missing_records(self.end, next.start);
                let fault_here = scanner.file.damaged(offset, &what);
                let next = self.scanner(next.sequence)?;
                Err(if next.first_header()?.is_some() {
                    fault_here
                } else {
                    next.file.damaged(0, what)
                })
            }
            None if scanner.has_header_after(offset)? => {
                Err(scanner.file.damaged(offset, BAD_BLOCK))
            }
            _ => Ok(()),
        }
    }

    /// A last file whose first header is damaged looks like a spare, but for its later blocks.
    fn check_never_used(&mut self, sequence: u64) -> Result<()> {
        let mut scanner = self.scanner(sequence)?;
        if scanner.has_header_after(0)? { Err(scanner.file.damaged(0, BAD_BLOCK)) } else { Ok(()) }
    }

    fn check_reached_mark(&self) -> Result<()> {
        let expected = self.mark.synced.max(self.mark.replay_from);
        if self.end < expected {
            let what = missing_records(self.end, expected);
            return Err(StoreError::damaged(self.folder.path(), "its end", what));
        }
        Ok(())
    }
}

fn missing_records(from: Position, to: Position) -> String {
    format!("the synced records from position {} to {} are damaged or missing", from.0, to.0)
}
