//! What the checkpoint keeps in redb.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::Change;
use super::backend::Backend;
use crate::error::StoreError;
use crate::journal::{Mark, Position};

const CACHE_BYTES: usize = 1 << 20;

/// Each value is stored after a checksum of its key and itself, as redb's reads check none.
const ENTRIES: TableDefinition<&[u8], (u32, &[u8])> = TableDefinition::new("entries");
const MARK: TableDefinition<(), (u64, u64)> = TableDefinition::new("mark");

type RedbResult<T> = Result<T, redb::Error>;

pub(super) struct Tables(Database);

impl Tables {
    pub fn open(backend: Backend) -> RedbResult<Self> {
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            // Without this, redb trusts the file, and may panic on a damaged one.
            .set_check_integrity_on_open(true)
            .create_with_backend(backend)?;
        Ok(Self(database))
    }

    pub fn mark(&self) -> RedbResult<Mark> {
        let table = self.0.begin_read()?.open_table(MARK)?;
        let row = table.get(())?.ok_or_else(|| corrupted("the journal's mark is missing"))?;
        let (replay_from, synced) = row.value();
        Ok(Mark { replay_from: Position(replay_from), synced: Position(synced) })
    }

    pub fn load(
        &self,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), StoreError>,
    ) -> RedbResult<()> {
        let table = self.0.begin_read()?.open_table(ENTRIES)?;
        for entry in table.iter()? {
            let (key, value) = entry?;
            let (key, (stored_checksum, value)) = (key.value(), value.value());
            if checksum(key, value) != stored_checksum {
                return Err(corrupted(&format!("entry {} is not intact", key.escape_ascii())));
            }
            visit(key, value).map_err(|error| redb::Error::Backend(Box::new(error)))?;
        }
        Ok(())
    }

    pub fn commit(&self, changes: &[Change], mark: Mark) -> RedbResult<()> {
        let mut transaction = self.0.begin_write()?;
        // With one phase, redb takes a damaged last commit for a torn one and silently undoes it.
        transaction.set_two_phase_commit(true);
        let mut entries = transaction.open_table(ENTRIES)?;
        for change in changes {
            match change {
                Change::Put(key, value) => {
                    entries.insert(&key[..], (checksum(key, value), &value[..]))?;
                }
                Change::Delete(key) => {
                    entries.remove(&key[..])?;
                }
                Change::DeletePrefix(prefix) => match first_key_after(prefix) {
                    Some(end) => entries.retain_in(&prefix[..]..&end[..], |_, _| false)?,
                    None => entries.retain_in(&prefix[..].., |_, _| false)?,
                },
            }
        }
        drop(entries);
        transaction.open_table(MARK)?.insert((), (mark.replay_from.0, mark.synced.0))?;
        Ok(transaction.commit()?)
    }
}

fn checksum(key: &[u8], value: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(value);
    hasher.finalize()
}

/// The lowest key above all that start with `prefix`, if there is one.
fn first_key_after(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte != u8::MAX)?;
    let mut key = prefix[..=last].to_vec();
    key[last] += 1;
    Some(key)
}

fn corrupted(what: &str) -> redb::Error {
    redb::Error::Corrupted(what.to_owned())
}
