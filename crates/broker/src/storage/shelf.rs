//! The store's segments, as the core's state machines know them.

use std::path::PathBuf;

use leveret_core::lane::{Place, Shelf};
use leveret_store::{Location, SegmentReader, StoreError};

pub(crate) struct SegmentShelf {
    pub(super) reader: SegmentReader,
    pub(super) folder: PathBuf,
}

impl Shelf for SegmentShelf {
    type Error = StoreError;

    fn read(&self, place: Place) -> Result<Vec<u8>, StoreError> {
        self.reader.read(location(place))
    }

    fn malformed(&self, Place { file, offset, .. }: Place) -> StoreError {
        let place = format_args!("byte {offset} of segment {file}");
        StoreError::damaged(&self.folder, place, "the piece there cannot be decoded")
    }
}

pub(super) fn location(Place { file, offset, len, crc }: Place) -> Location {
    Location { file, offset, len, crc }
}

pub(super) fn place(Location { file, offset, len, crc }: Location) -> Place {
    Place { file, offset, len, crc }
}
