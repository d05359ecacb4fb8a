//! What a journal record holds: a list of entries, which apply all together or not at all.

use hashbrown::HashMap;
use leveret_core::lane::LaneId;
use leveret_core::message::Batch;
use leveret_core::step::Fact;
use leveret_core::units::{Millis, QueueId};
use leveret_store::{Change, Record};
use serde::{Deserialize, Serialize};

use super::Row;

/// Stored by position: new variants go at the end, and no field changes.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Entry<'a> {
    /// The queue that the entries after it are about.
    Queue(QueueId),
    /// Followed by that many bytes. A record's batches are numbered from zero.
    Batch {
        len: usize,
    },
    Enqueued {
        lane: LaneId,
        first: u64,
        stored_at: Millis,
        batch: usize,
        kept_bytes: u64,
    },
    Settled {
        lane: LaneId,
        start: u64,
        end: u64,
        kept_bytes: u64,
    },
    /// Deduplication ids of 16 bytes each.
    Seen {
        at: Millis,
        ids: &'a [u8],
    },
    Put {
        key: &'a [u8],
        value: &'a [u8],
    },
    Delete {
        key: &'a [u8],
    },
    DeletePrefix {
        prefix: &'a [u8],
    },
}

/// A record in the making.
#[derive(Default)]
pub(crate) struct Entries {
    pub(super) record: Record,
    /// The changes to rows among the entries, which the next checkpoint repeats.
    pub(super) changes: Vec<Change>,
    /// By address, which the record keeps alive: a fan-out's batch is written once.
    batches: HashMap<usize, usize>,
}

impl Entries {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.record.is_empty()
    }

    /// Gets ready for the next record, once the log has taken this one.
    pub(super) fn reset(&mut self) {
        self.batches.clear();
    }

    fn add(&mut self, entry: &Entry<'_>) {
        postcard::to_io(entry, self.record.inline()).expect("a vector takes any entry");
    }

    pub(crate) fn add_facts(&mut self, queue: QueueId, facts: &mut Vec<Fact>) {
        if !facts.is_empty() {
            self.add(&Entry::Queue(queue));
        }
        for fact in facts.drain(..) {
            match fact {
                Fact::Enqueued { lane, run, kept_bytes } => {
                    let (first, stored_at) = (run.first, run.stored_at);
                    let batch = self.add_batch(&run.batch);
                    self.add(&Entry::Enqueued { lane, first, stored_at, batch, kept_bytes });
                }
                Fact::Settled { lane, offsets, kept_bytes } => {
                    let (start, end) = (offsets.start, offsets.end);
                    self.add(&Entry::Settled { lane, start, end, kept_bytes });
                }
                Fact::KeyHeld(key) => self.add_change(Row::HeldKey { queue, key }.put()),
                Fact::KeyFreed(key) => self.add_change(Row::HeldKey { queue, key }.delete()),
                Fact::Rejected(lane, offset) => {
                    self.add_change(Row::Rejection { queue, lane, offset }.put())
                }
                Fact::RejectionDone(lane, offset) => {
                    self.add_change(Row::Rejection { queue, lane, offset }.delete())
                }
            }
        }
    }

    fn add_batch(&mut self, batch: &Batch) -> usize {
        let (bytes, next) = (batch.bytes(), self.batches.len());
        let number = *self.batches.entry(bytes.as_ptr().addr()).or_insert(next);
        if number == next {
            self.add(&Entry::Batch { len: bytes.len() });
            self.record.attach(bytes.clone());
        }
        number
    }

    pub(crate) fn add_seen(&mut self, queue: QueueId, at: Millis, ids: &[[u8; 16]]) {
        self.add(&Entry::Queue(queue));
        self.add(&Entry::Seen { at, ids: ids.as_flattened() });
    }

    pub(crate) fn add_change(&mut self, change: Change) {
        self.add(&match &change {
            Change::Put(key, value) => Entry::Put { key, value },
            Change::Delete(key) => Entry::Delete { key },
            Change::DeletePrefix(prefix) => Entry::DeletePrefix { prefix },
        });
        self.changes.push(change);
    }
}
