//! The layout of a block: a header, framed records, their checksum, and zeros to the end of a page.

use crc32fast::Hasher;

use super::Position;
use crate::disk::PAGE_BYTES;
use crate::format::{Fields, FileKind, PREAMBLE_BYTES};

const HEADER_BYTES: usize = PREAMBLE_BYTES + 4 * 8 + CHECKSUM_BYTES;
const CHECKSUM_BYTES: usize = 4;

/// Where a block is. A header is valid only in the place that it was written for, which tells it
/// from what is left in a recycled file, and from a message body made to look like one.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub salt: u64,
    pub sequence: u64,
    pub offset: u64,
}

impl Place {
    fn checksum(self, header: &[u8]) -> u32 {
        let mut hasher = Hasher::new();
        for seed in [self.salt, self.sequence, self.offset] {
            hasher.update(&seed.to_le_bytes());
        }
        hasher.update(header);
        hasher.finalize()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// Random for each run, so that two torn writes to one place cannot add up to a valid block.
    pub run: u64,
    /// The position of the first record. Everything before it was synced before this was written.
    pub start: Position,
    pub records_bytes: u64,
}

impl Header {
    pub fn encode(self, place: Place) -> [u8; HEADER_BYTES] {
        let mut header = [0; HEADER_BYTES];
        let (checked, checksum) = header.split_at_mut(HEADER_BYTES - CHECKSUM_BYTES);
        let (preamble, fields) = checked.split_at_mut(PREAMBLE_BYTES);
        preamble.copy_from_slice(&FileKind::Journal.preamble());
        let values = [place.sequence, self.run, self.start.0, self.records_bytes];
        fields.copy_from_slice(values.map(u64::to_le_bytes).as_flattened());
        checksum.copy_from_slice(&place.checksum(checked).to_le_bytes());
        header
    }

    pub fn decode(page: &[u8], place: Place) -> Option<Self> {
        let mut fields = Fields(page.get(PREAMBLE_BYTES..)?);
        if fields.u64()? != place.sequence {
            return None;
        }
        let header = Self {
            run: fields.u64()?,
            start: Position(fields.u64()?),
            records_bytes: fields.u64()?,
        };
        let is_in_range = (header.start.0 | header.records_bytes) < 1 << 62;
        (is_in_range && page.starts_with(&header.encode(place))).then_some(header)
    }

    pub fn end(self) -> Position {
        Position(self.start.0 + self.records_bytes)
    }

    /// The size of the whole block on disk.
    pub fn block_bytes(self) -> u64 {
        (self.records_bytes + (HEADER_BYTES + CHECKSUM_BYTES) as u64)
            .next_multiple_of(PAGE_BYTES as u64)
    }

    /// The framed records of the block that this header starts, if all of them are intact.
    pub fn records(self, block: &[u8]) -> Option<&[u8]> {
        let (header, rest) = block.split_first_chunk()?;
        let (records, rest) = rest.split_at_checked(self.records_bytes.try_into().ok()?)?;
        let mut hasher = records_hasher(header);
        hasher.update(records);
        (Fields(rest).u32()? == hasher.finalize()).then_some(records)
    }
}

/// Goes on from the header's checksum, which ties the records to that header and its place.
pub(super) fn records_hasher(header: &[u8; HEADER_BYTES]) -> Hasher {
    let [.., a, b, c, d] = *header;
    Hasher::new_with_initial(u32::from_le_bytes([a, b, c, d]))
}
