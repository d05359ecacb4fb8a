//! A list that is written one key to an entry, such as `listeners.tcp.1` and `listeners.tcp.2`.

use crate::config::key::Key;

pub(in crate::config) struct List<T> {
    /// `none` wins over a list's entries wherever it stands, as in RabbitMQ.
    pub is_none: bool,
    entries: Vec<(Option<u64>, Option<T>)>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { is_none: false, entries: Vec::new() }
    }
}

impl<T: PartialEq> List<T> {
    /// Even a key that brings no entry does away with the default list.
    pub fn add(&mut self, key: &Key, entry: Option<T>) {
        self.entries.push((key.last_segment().parse().ok(), entry));
    }

    /// Leaves `list` alone if no key was written. Numbered entries come in order, and none twice.
    pub(super) fn replace(mut self, list: &mut Vec<T>) {
        if self.is_none {
            return list.clear();
        }
        if !self.entries.is_empty() {
            list.clear();
        }
        self.entries.sort_by_key(|(number, _)| *number);
        for entry in self.entries.into_iter().filter_map(|(_, entry)| entry) {
            if !list.contains(&entry) {
                list.push(entry);
            }
        }
    }
}
