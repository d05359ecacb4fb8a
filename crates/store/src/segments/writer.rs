//! Appends pieces, and keeps count of what is live in each file.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use super::{Durability, FileUsage, Location, SegmentReader};
use crate::disk::{Access, File, Folder, PAGE_BYTES, numbered};
use crate::error::{Action, Result};
use crate::format::{FileKind, PREAMBLE_BYTES};
use crate::limits::Limits;
use crate::pins::{PinnedFile, Pins};

/// Writeback is started in runs of this size, so that a sync finds little left to do.
const WRITEBACK_BYTES: u64 = 1 << 20;

pub struct SegmentWriter {
    folder: Folder,
    file_bytes: u64,
    reader: SegmentReader,
    files: BTreeMap<u64, Segment>,
    pins: Pins,
    next_number: u64,
    /// The file that takes each [`Durability`]'s pieces.
    synced_tail: Option<Tail>,
    scratch_tail: Option<Tail>,
    /// Full files that the next sync has yet to cover.
    unsynced: Vec<Tail>,
    has_unsynced_names: bool,
    has_failed: bool,
}

#[derive(Default)]
struct Segment {
    total_bytes: u64,
    live_bytes: u64,
    is_scratch: bool,
}

struct Tail {
    number: u64,
    file: File,
    next_offset: u64,
    written_back: u64,
    synced: u64,
}

impl Tail {
    fn start_writeback(&mut self) {
        let end = self.next_offset / WRITEBACK_BYTES * WRITEBACK_BYTES;
        if end > self.written_back {
            self.file.start_writeback(self.written_back..end);
            self.written_back = end;
        }
    }

    fn sync(&mut self) -> Result<()> {
        if self.synced < self.next_offset {
            self.file.sync()?;
            // A torn write can garble a whole sector, so new pieces share none with synced ones.
            self.next_offset = self.next_offset.next_multiple_of(PAGE_BYTES as u64);
            self.synced = self.next_offset;
        }
        Ok(())
    }
}

impl SegmentWriter {
    pub(super) fn open(
        folder: Folder,
        limits: Limits,
        reader: SegmentReader,
        live: impl IntoIterator<Item = Location>,
    ) -> Result<Self> {
        let mut files = BTreeMap::<u64, Segment>::new();
        for (number, len) in folder.numbered_files()? {
            files.entry(number).or_default().total_bytes = len;
        }
        for piece in live {
            let segment = files.entry(piece.file).or_default();
            segment.live_bytes += u64::from(piece.len);
            let end = piece.offset.saturating_add(piece.len.into());
            segment.total_bytes = segment.total_bytes.max(end);
        }
        Ok(Self {
            folder,
            file_bytes: limits.segment_file_bytes,
            reader,
            next_number: files.last_key_value().map_or(1, |(last, _)| last.saturating_add(1)),
            files,
            pins: Pins::default(),
            synced_tail: None,
            scratch_tail: None,
            unsynced: Vec::new(),
            has_unsynced_names: false,
            has_failed: false,
        })
    }

    /// Appends `parts` as one live piece, which can be read at once. A failure changes nothing.
    pub fn append(&mut self, parts: &[&[u8]], durability: Durability) -> Result<Location> {
        self.check_not_failed()?;
        let len =
            u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).map_err(|_| {
                Action::Write.failed(self.folder.path(), ErrorKind::FileTooLarge.into())
            })?;
        let mut hasher = crc32fast::Hasher::new();
        parts.iter().for_each(|part| hasher.update(part));

        let tail = self.tail_with_room(durability)?;
        let (file, offset) = (tail.number, tail.next_offset);
        tail.file.write_at(offset, parts)?;
        tail.next_offset += u64::from(len);
        if durability == Durability::Synced {
            tail.start_writeback();
        }

        let segment = self.files.entry(file).or_default();
        segment.total_bytes = offset + u64::from(len);
        segment.live_bytes += u64::from(len);
        Ok(Location { file, offset, len, crc: hasher.finalize() })
    }

    fn tail(&mut self, durability: Durability) -> &mut Option<Tail> {
        match durability {
            Durability::Synced => &mut self.synced_tail,
            Durability::Scratch => &mut self.scratch_tail,
        }
    }

    fn tail_with_room(&mut self, durability: Durability) -> Result<&mut Tail> {
        let tail = match self.tail(durability).take() {
            Some(tail) if tail.next_offset < self.file_bytes => tail,
            full => {
                self.unsynced.extend(full.filter(|_| durability == Durability::Synced));
                self.has_unsynced_names |= durability == Durability::Synced;
                self.create_file(durability)?
            }
        };
        Ok(self.tail(durability).insert(tail))
    }

    fn create_file(&mut self, durability: Durability) -> Result<Tail> {
        let number = self.next_number;
        let file = self.folder.create(&numbered(number), Access::Cached)?;
        // Listed before it is written, so that it is collected if that fails.
        let next_offset = PREAMBLE_BYTES as u64;
        let is_scratch = durability == Durability::Scratch;
        self.files.insert(number, Segment { total_bytes: next_offset, live_bytes: 0, is_scratch });
        self.next_number = number.saturating_add(1);
        file.write_at(0, &[&FileKind::Segment.preamble()])?;
        Ok(Tail { number, file, next_offset, written_back: 0, synced: 0 })
    }

    /// Makes every [`Durability::Synced`] piece durable. A failure is final.
    pub fn sync(&mut self) -> Result<()> {
        self.check_not_failed()?;
        self.sync_files().inspect_err(|_| self.has_failed = true)
    }

    fn sync_files(&mut self) -> Result<()> {
        self.unsynced.iter_mut().chain(&mut self.synced_tail).try_for_each(Tail::sync)?;
        self.unsynced.clear();
        if std::mem::take(&mut self.has_unsynced_names) {
            self.folder.sync()?;
        }
        Ok(())
    }

    fn check_not_failed(&self) -> Result<()> {
        if self.has_failed { Err(self.folder.halted()) } else { Ok(()) }
    }

    /// Marks a live piece dead. No committed checkpoint may name it by the next [`Self::collect`].
    pub fn release(&mut self, piece: Location) {
        let len = u64::from(piece.len);
        match self.files.get_mut(&piece.file) {
            Some(segment) if segment.live_bytes >= len => segment.live_bytes -= len,
            _ => debug_assert!(len == 0, "released {piece:?}, which is not live"),
        }
    }

    /// Whether releasing these pieces would leave some file with nothing live.
    pub fn would_empty_a_file(&self, pieces: impl IntoIterator<Item = Location>) -> bool {
        let mut released = BTreeMap::<u64, u64>::new();
        pieces.into_iter().any(|piece| {
            let bytes = released.entry(piece.file).or_default();
            *bytes += u64::from(piece.len);
            self.files.get(&piece.file).is_some_and(|file| file.live_bytes == *bytes)
        })
    }

    /// Deletes the files that hold nothing live, even those that are being appended to.
    pub fn collect(&mut self) -> Result<()> {
        let dead = self.usage().filter(|usage| usage.live_bytes == 0);
        for number in dead.map(|usage| usage.file).collect::<Vec<_>>() {
            self.synced_tail.take_if(|tail| tail.number == number);
            self.scratch_tail.take_if(|tail| tail.number == number);
            self.unsynced.retain(|tail| tail.number != number);
            if self.pins.let_go(number) {
                self.folder.remove(&numbered(number))?;
                self.reader.forget(number);
                self.files.remove(&number);
            }
        }
        Ok(())
    }

    /// Pins every file that a checkpoint may name.
    pub fn pin_live(&mut self) -> Vec<PinnedFile> {
        let live = self.files.iter().filter(|(_, file)| file.live_bytes > 0 && !file.is_scratch);
        live.map(|(&number, file)| {
            self.pins.pin(&self.folder, number, file.total_bytes, Access::Cached)
        })
        .collect()
    }

    /// Every file, oldest first.
    pub fn usage(&self) -> impl Iterator<Item = FileUsage> {
        let tails = || self.synced_tail.iter().chain(&self.scratch_tail);
        self.files.iter().map(move |(&file, segment)| FileUsage {
            file,
            total_bytes: segment.total_bytes,
            live_bytes: segment.live_bytes,
            open: tails().any(|tail| tail.number == file && tail.next_offset < self.file_bytes),
        })
    }
}
