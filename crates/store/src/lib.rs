//! The journal, segment files and checkpoint, over a replaceable disk.
//!
//! The store holds opaque bytes. It starts no thread and reads no clock: its background work is
//! step functions for its owner to call. `docs/storage-format.md` describes the files.

pub mod checkpoint;
pub mod disk;
mod error;
mod format;
pub mod journal;
mod limits;
mod pins;
mod reserve;
pub mod segments;

pub use checkpoint::{Change, Checkpoint};
pub use disk::{Disk, DiskFile, RealDisk, simulated};
pub use error::{Action, StoreError};
pub use journal::{Journal, JournalWriter, Mark, Position, Record};
pub use limits::Limits;
pub use pins::{Chunk, PinnedFile};
pub use reserve::Reserve;
pub use segments::{Durability, FileUsage, Location, SegmentReader, SegmentWriter, Segments};
