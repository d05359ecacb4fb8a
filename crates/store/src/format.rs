//! The preamble that every file starts with, and helpers for fixed layouts.

use crate::disk::File;
use crate::error::{Result, StoreError};

const VERSION: u32 = 1;

/// Magic, version and their checksum, which tells a newer format from a damaged version number.
pub(crate) const PREAMBLE_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum FileKind {
    Checkpoint,
    Journal,
    Reserve,
    Salt,
    Segment,
}

impl FileKind {
    fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Checkpoint => b"LVRTCKPT",
            Self::Journal => b"LVRTJRNL",
            Self::Reserve => b"LVRTRSRV",
            Self::Salt => b"LVRTSALT",
            Self::Segment => b"LVRTSEGM",
        }
    }

    pub fn preamble(self) -> [u8; PREAMBLE_BYTES] {
        let mut preamble = [0; PREAMBLE_BYTES];
        preamble[..8].copy_from_slice(self.magic());
        preamble[8..12].copy_from_slice(&VERSION.to_le_bytes());
        let checksum = crc32fast::hash(&preamble[..12]);
        preamble[12..].copy_from_slice(&checksum.to_le_bytes());
        preamble
    }

    /// Whether `start`, the first bytes of `file`, holds this kind's preamble. A newer one is an error.
    pub fn recognises(self, file: &File, start: &[u8]) -> Result<bool> {
        let version = start
            .get(..PREAMBLE_BYTES)
            .and_then(without_checksum)
            .and_then(|checked| checked.strip_prefix(self.magic()))
            .and_then(|version| Fields(version).u32());
        match version {
            Some(found) if found > VERSION => {
                Err(StoreError::NewerFormat { file: file.path().into(), found, supported: VERSION })
            }
            version => Ok(version == Some(VERSION)),
        }
    }

    pub fn verify(self, file: &File) -> Result<()> {
        let mut start = [0; PREAMBLE_BYTES];
        file.read_at(0, &mut start)?;
        if self.recognises(file, &start)? {
            Ok(())
        } else {
            Err(file.damaged(0, "it does not start with its magic number and version"))
        }
    }
}

pub(crate) fn with_checksum(parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = parts.concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The bytes before a trailing checksum, if it is right.
pub(crate) fn without_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (checked, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(checked) == u32::from_le_bytes(*checksum)).then_some(checked)
}

/// Takes little-endian numbers off the front of a slice.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    pub fn u32(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.take().map(u64::from_le_bytes)
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }
}
