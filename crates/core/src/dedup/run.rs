//! A run: one piece on disk, with entries sorted by key and then an index of them.
//!
//! The index stays in memory. It has a filter, and the end and checksum of each block of entries.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::key::{Key, KeyRange};
use crate::lane::{Place, Shelf};
use crate::take;
use crate::units::Millis;

const ENTRY_BYTES: usize = 24;
/// On average, since a block is an equal part of the run's range.
const ENTRIES_PER_BLOCK: usize = 64;
const BLOCK_ROW_BYTES: usize = 8;
/// Far above what is ever written, so that a damaged row cannot ask for a huge read.
const MOST_ENTRIES: usize = 1 << 17;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) key: Key,
    pub(super) at: Millis,
}

impl Entry {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(
            [self.key.high, self.key.low, self.at.0].map(u64::to_le_bytes).as_flattened(),
        );
    }

    fn parse_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.as_chunks().0.as_chunks().0.iter().map(|words| {
            let [high, low, at] = words.map(u64::from_le_bytes);
            Self { key: Key { high, low }, at: Millis(at) }
        })
    }
}

/// A run in the checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRow {
    pub(super) salt: u64,
    pub(super) range: KeyRange,
    pub(super) count: u32,
    pub(super) newest: Millis,
    pub(super) place: Place,
    index_crc: u32,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) row: RunRow,
    /// After a restart, it is read by the first lookup that needs it.
    index: OnceLock<Index>,
    unreadable: AtomicBool,
}

#[derive(Debug)]
struct Index {
    filter: Filter,
    blocks: Box<[Block]>,
}

#[derive(Debug)]
struct Block {
    end: u32,
    crc: u32,
}

impl Run {
    pub(super) fn restore(row: RunRow) -> Self {
        Self { row, index: OnceLock::new(), unreadable: AtomicBool::new(false) }
    }

    /// `entries` are sorted and lie in `range`.
    pub(super) fn write<E>(
        salt: u64,
        range: KeyRange,
        entries: &[Entry],
        store: impl FnOnce(&[u8]) -> Result<Place, E>,
    ) -> Result<Self, E> {
        let mut out = Vec::with_capacity(entries.len() * ENTRY_BYTES + Index::len(entries.len()));
        let block_count = entries.len().div_ceil(ENTRIES_PER_BLOCK);
        let mut rest = entries.iter().peekable();
        let blocks = (0..block_count).map(|block| {
            let start = out.len();
            while let Some(entry) = rest.next_if(|next| range.part(next.key, block_count) == block)
            {
                entry.write(&mut out);
            }
            Block { end: out.len() as u32, crc: crc32fast::hash(&out[start..]) }
        });
        let filter = Filter::new(range, entries.iter().map(|entry| entry.key));
        let index = Index { filter, blocks: blocks.collect() };
        let index_at = out.len();
        index.write(&mut out);
        let row = RunRow {
            salt,
            range,
            count: entries.len() as u32,
            newest: entries.iter().map(|entry| entry.at).max().unwrap_or_default(),
            place: store(&out)?,
            index_crc: crc32fast::hash(&out[index_at..]),
        };
        Ok(Self { index: index.into(), ..Self::restore(row) })
    }

    pub(super) fn warm(&self, key: Key) {
        if let Some(index) = self.index.get() {
            index.filter.warm(self.row.range, key);
        }
    }

    #[inline]
    pub(super) fn contains<S: Shelf>(
        &self,
        key: Key,
        since: Millis,
        shelf: &S,
    ) -> Result<bool, S::Error> {
        if self.row.newest <= since {
            return Ok(false);
        }
        let index = match self.index.get() {
            Some(index) => index,
            None => self.read_index(shelf)?,
        };
        if !index.filter.may_hold(self.row.range, key) {
            return Ok(false);
        }
        let block = self.read_block(index, key, shelf)?;
        Ok(Entry::parse_all(&block).any(|entry| entry.key == key && entry.at > since))
    }

    /// Adds the entries to `out`. A run that fails at this is left out of later merges.
    pub(super) fn read_entries<S: Shelf>(
        &self,
        shelf: &S,
        out: &mut Vec<Entry>,
    ) -> Result<(), S::Error> {
        let mut read = || {
            let (len, start) = (self.entries_len(shelf)? as usize, out.len());
            let bytes = shelf.read(self.row.place)?;
            out.extend(Entry::parse_all(bytes.get(..len).ok_or_else(|| self.malformed(shelf))?));
            let fits = out[start..].iter().all(|entry| self.row.range.contains(entry.key));
            if fits { Ok(()) } else { Err(self.malformed(shelf)) }
        };
        read().inspect_err(|_| self.unreadable.store(true, Ordering::Relaxed))
    }

    pub(super) fn can_merge(&self) -> bool {
        !self.unreadable.load(Ordering::Relaxed)
    }

    #[cold]
    fn read_index<S: Shelf>(&self, shelf: &S) -> Result<&Index, S::Error> {
        let at = self.entries_len(shelf)?;
        let bytes = shelf.read(self.part(at, self.row.place.len - at, self.row.index_crc))?;
        let index =
            Index::parse(&bytes, self.row.count as usize).ok_or_else(|| self.malformed(shelf))?;
        Ok(self.index.get_or_init(|| index))
    }

    fn read_block<S: Shelf>(
        &self,
        index: &Index,
        key: Key,
        shelf: &S,
    ) -> Result<Vec<u8>, S::Error> {
        let at = self.row.range.part(key, index.blocks.len());
        let start = at.checked_sub(1).map_or(0, |before| index.blocks[before].end);
        match index.blocks.get(at) {
            Some(&Block { end, crc }) if end > start => {
                shelf.read(self.part(start, end - start, crc))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Also checks that the row agrees with itself.
    fn entries_len<S: Shelf>(&self, shelf: &S) -> Result<u32, S::Error> {
        let count = self.row.count as usize;
        let fits = count <= MOST_ENTRIES
            && self.row.place.len as usize == count * ENTRY_BYTES + Index::len(count);
        if fits { Ok((count * ENTRY_BYTES) as u32) } else { Err(self.malformed(shelf)) }
    }

    fn part(&self, at: u32, len: u32, crc: u32) -> Place {
        Place {
            offset: self.row.place.offset.saturating_add(at.into()),
            len,
            crc,
            ..self.row.place
        }
    }

    fn malformed<S: Shelf>(&self, shelf: &S) -> S::Error {
        shelf.malformed(self.row.place)
    }
}

impl Index {
    fn len(entries: usize) -> usize {
        Filter::encoded_len(entries) + entries.div_ceil(ENTRIES_PER_BLOCK) * BLOCK_ROW_BYTES
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.filter.write(out);
        out.extend(
            self.blocks.iter().flat_map(|block| [block.end, block.crc]).flat_map(u32::to_le_bytes),
        );
    }

    fn parse(mut bytes: &[u8], entries: usize) -> Option<Self> {
        let filter = Filter::parse(bytes.split_off(..Filter::encoded_len(entries))?);
        let mut number = || take(&mut bytes).map(u32::from_le_bytes);
        let mut blocks = Vec::with_capacity(entries.div_ceil(ENTRIES_PER_BLOCK));
        for _ in 0..entries.div_ceil(ENTRIES_PER_BLOCK) {
            blocks.push(Block { end: number()?, crc: number()? });
        }
        let fits = blocks.is_sorted_by_key(|block| block.end)
            && blocks.last()?.end as usize == entries * ENTRY_BYTES;
        fits.then(|| Self { filter, blocks: blocks.into() })
    }
}
