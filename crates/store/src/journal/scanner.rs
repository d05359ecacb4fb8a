//! Reads the blocks of journal files, one file at a time.

use std::ops::Range;

use super::block::{Header, Place};
use crate::disk::{Access, File, Folder, PAGE_BYTES, Pages, numbered};
use crate::error::Result;
use crate::format::FileKind;

const PAGE: u64 = PAGE_BYTES as u64;
const READ_BYTES: usize = 2 << 20;

/// Memory that scanners share, so that each file does not fault in its own.
pub(super) struct Buffer(Pages);

impl Buffer {
    pub fn new() -> Self {
        Self(Pages::contiguous(READ_BYTES))
    }
}

pub(super) struct Scanner<'a> {
    pub file: File,
    /// The file's length in whole pages. Blocks are padded, so none reaches into a partial page.
    len: u64,
    first_place: Place,
    buffer: &'a mut Pages,
    /// The part of the file that is at the start of `buffer`.
    window: Range<u64>,
}

impl<'a> Scanner<'a> {
    pub fn open(folder: &Folder, salt: u64, sequence: u64, buffer: &'a mut Buffer) -> Result<Self> {
        let file = folder.open(&numbered(sequence), Access::Direct)?;
        Ok(Self {
            len: file.len()? / PAGE * PAGE,
            file,
            first_place: Place { salt, sequence, offset: 0 },
            buffer: &mut buffer.0,
            window: 0..0,
        })
    }

    /// The header of the first block, at the cost of reading one page.
    pub fn first_header(&self) -> Result<Option<Header>> {
        if self.len == 0 {
            return Ok(None);
        }
        let mut page = Pages::new(PAGE_BYTES);
        self.file.read_at(0, &mut page)?;
        let is_journal = FileKind::Journal.recognises(&self.file, &page)?;
        Ok(Header::decode(&page, self.first_place).filter(|_| is_journal))
    }

    /// The header and framed records of the block at `offset`, if there is an intact one.
    pub fn block_at(&mut self, offset: u64) -> Result<Option<(Header, &[u8])>> {
        let Some(header) = self.header_at(offset)? else {
            return Ok(None);
        };
        let block = self.read(offset, header.block_bytes())?;
        Ok(block.and_then(|block| header.records(block)).map(|records| (header, records)))
    }

    /// Whether the writing of any block was begun after the one at `offset`.
    pub fn has_header_after(&mut self, offset: u64) -> Result<bool> {
        for later in (offset + PAGE..self.len).step_by(PAGE_BYTES) {
            if self.header_at(later)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn header_at(&mut self, offset: u64) -> Result<Option<Header>> {
        let place = Place { offset, ..self.first_place };
        Ok(self.read(offset, PAGE)?.and_then(|page| Header::decode(page, place)))
    }

    /// None if the file ends too early. Offsets only go up from one call to the next.
    fn read(&mut self, offset: u64, len: u64) -> Result<Option<&[u8]>> {
        if offset + len > self.len {
            return Ok(None);
        }
        if offset + len > self.window.end {
            self.slide_window(offset, len as usize)?;
        }
        Ok(Some(&self.buffer[(offset - self.window.start) as usize..][..len as usize]))
    }

    fn slide_window(&mut self, offset: u64, least_len: usize) -> Result<()> {
        let mut kept = self.window.end.saturating_sub(offset) as usize;
        if least_len > self.buffer.len() {
            *self.buffer = Pages::contiguous(least_len);
            kept = 0;
        } else if kept > 0 {
            let from = (offset - self.window.start) as usize;
            self.buffer.copy_within(from..from + kept, 0);
        }
        let len = (self.len - offset).min(self.buffer.len() as u64);
        self.window = offset..offset + len;
        self.file.read_at(offset + kept as u64, &mut self.buffer[kept..len as usize])
    }
}
