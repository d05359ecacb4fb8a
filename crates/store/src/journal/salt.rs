//! The store's random secret, which seeds the journal's checksums.

use std::hash::{BuildHasher, RandomState};

use crate::disk::{Access, Folder};
use crate::error::Result;
use crate::format::{Fields, FileKind, PREAMBLE_BYTES, with_checksum, without_checksum};
use crate::pins::PinnedFile;

pub(super) const NAME: &str = "salt";
const UNFINISHED_NAME: &str = "salt.new";

/// The standard library keys its hashers from the operating system's randomness.
pub(super) fn unguessable() -> u64 {
    RandomState::new().hash_one(())
}

pub(super) fn read(folder: &Folder) -> Result<Option<u64>> {
    let Some(file) = folder.open_if_present(NAME, Access::Cached)? else {
        return Ok(None);
    };
    FileKind::Salt.verify(&file)?;
    let offset = PREAMBLE_BYTES as u64;
    let mut stored = [0; size_of::<u64>() + size_of::<u32>()];
    file.read_at(offset, &mut stored)?;
    let salt = without_checksum(&stored).and_then(|salt| Fields(salt).u64());
    salt.map(Some).ok_or_else(|| file.damaged(offset, "the checksum is wrong"))
}

pub(super) fn pin(folder: &Folder) -> Result<PinnedFile> {
    let file = folder.open(NAME, Access::Cached)?;
    Ok(PinnedFile::private(&folder.relative(NAME), file.len()?, file))
}

/// The caller syncs the folder.
pub(super) fn create(folder: &Folder) -> Result<u64> {
    let salt = unguessable();
    folder.ensure_exists()?;
    let file = folder.create(UNFINISHED_NAME, Access::Cached)?;
    file.write_at(0, &[&FileKind::Salt.preamble(), &with_checksum(&[&salt.to_le_bytes()])])?;
    file.sync()?;
    folder.rename(UNFINISHED_NAME, NAME)?;
    Ok(salt)
}
