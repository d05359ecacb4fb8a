//! Ids that are in no run yet.

use hashbrown::HashMap;

use super::key::{Id, Key};
use super::run::Entry;
use crate::units::Millis;

#[derive(Debug, Default)]
pub(super) struct Table {
    times: HashMap<Id, Millis>,
    newest: Millis,
    journal_position: Option<u64>,
}

impl Table {
    pub(super) fn contains(&self, id: Id, since: Millis) -> bool {
        self.times.get(&id).is_some_and(|&at| at > since)
    }

    pub(super) fn insert(&mut self, id: Id, at: Millis, journal_position: u64) {
        self.times.entry(id).and_modify(|known| *known = at.max(*known)).or_insert(at);
        self.newest = self.newest.max(at);
        self.journal_position =
            Some(journal_position.min(self.journal_position.unwrap_or(u64::MAX)));
    }

    pub(super) fn len(&self) -> usize {
        self.times.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        self.times.allocation_size()
    }

    pub(super) fn newest(&self) -> Millis {
        self.newest
    }

    pub(super) fn journal_position(&self) -> Option<u64> {
        self.journal_position
    }

    pub(super) fn sorted_entries(&self, salt: u64) -> Vec<Entry> {
        let entries = self.times.iter().map(|(&id, &at)| Entry { key: Key::new(id, salt), at });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_unstable_by_key(|entry| entry.key);
        entries
    }
}
