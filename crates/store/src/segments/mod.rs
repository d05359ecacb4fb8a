//! Segments: append-only files of pieces, deleted whole once no piece in them is live.

mod reader;
mod writer;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::disk::{Disk, Folder};
use crate::error::Result;
use crate::limits::Limits;
pub use reader::SegmentReader;
pub use writer::SegmentWriter;

/// Some bytes in a segment file: a piece, or any part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: u64,
    pub offset: u64,
    pub len: u32,
    /// The CRC-32 of those bytes.
    pub crc: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Survives a power cut once [`SegmentWriter::sync`] has returned.
    Synced,
    /// Is never synced, and must not be named after a restart.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileUsage {
    pub file: u64,
    /// The file's length, which includes up to 4 KiB of padding for each sync.
    pub total_bytes: u64,
    pub live_bytes: u64,
    /// Whether pieces are still being appended to it.
    pub open: bool,
}

pub struct Segments;

impl Segments {
    /// Opens the segments, given each piece that the checkpoint names. Files that hold none of
    /// them go at the next [`SegmentWriter::collect`]. Damage shows only when a piece is read.
    pub fn open(
        disk: Arc<dyn Disk>,
        limits: Limits,
        live: impl IntoIterator<Item = Location>,
    ) -> Result<(SegmentWriter, SegmentReader)> {
        let folder = Folder::segments(disk);
        folder.ensure_exists()?;
        let reader = SegmentReader::new(folder.clone());
        let writer = SegmentWriter::open(folder, limits, reader.clone(), live)?;
        Ok((writer, reader))
    }
}
