//! Reads the checkpoint and applies the journal to it, giving the rows and each queue's contents.

use std::collections::BTreeMap;

use bytes::Bytes;
use leveret_core::dedup::SeenIds;
use leveret_core::lane::{Lane, LaneId, Place, Run};
use leveret_core::message::Batch;
use leveret_core::units::QueueId;
use leveret_store::{Change, Position};

use super::entries::Entry;
use super::{Row, keys};

#[derive(Default)]
pub(super) struct Contents {
    pub(super) lanes: BTreeMap<LaneId, Lane>,
    pub(super) seen: Option<SeenIds>,
    /// These two stay among the rows until replay is over, since the journal may delete them.
    pub(super) held_keys: Vec<u64>,
    pub(super) rejections: Vec<(LaneId, u64)>,
    /// Whether the checkpoint lags behind this.
    pub(super) is_replayed: bool,
}

impl Contents {
    fn lane(&mut self, id: LaneId) -> &mut Lane {
        self.lanes.entry(id).or_insert_with(|| Lane::new(id, true))
    }

    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        let extents = self.lanes.values().flat_map(Lane::extents).map(|extent| extent.place);
        extents.chain(self.seen.iter().flat_map(SeenIds::places))
    }
}

/// Each method gives None for bytes that make no sense.
#[derive(Default)]
pub(super) struct Replay {
    /// All rows but those that went into `queues`.
    pub(super) rows: BTreeMap<Vec<u8>, Row>,
    pub(super) queues: BTreeMap<QueueId, Contents>,
    /// The journal's changes to rows, for the next checkpoint.
    pub(super) changes: Vec<Change>,
    pub(super) highest_queue_id: u64,
}

impl Replay {
    /// Rows come in key order, so a lane comes before its pages.
    pub(super) fn row(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        match postcard::from_bytes(value).ok()? {
            Row::Lane { queue, lane, row } => {
                self.contents(queue).lanes.insert(lane, Lane::restore(lane, row));
            }
            Row::Page { queue, lane, row } => {
                self.contents(queue).lanes.get_mut(&lane)?.restore_page(row).then_some(())?;
            }
            Row::SeenRun { queue, number, row } => {
                self.contents(queue).seen.get_or_insert_default().restore(number, row);
            }
            row => _ = self.rows.insert(key.to_vec(), row),
        }
        Some(())
    }

    fn contents(&mut self, queue: QueueId) -> &mut Contents {
        self.queues.entry(queue).or_default()
    }

    pub(super) fn record(&mut self, at: Position, mut bytes: &[u8]) -> Option<()> {
        let (mut queue, mut batches) = (None, Vec::new());
        while !bytes.is_empty() {
            let entry;
            (entry, bytes) = postcard::take_from_bytes(bytes).ok()?;
            match entry {
                Entry::Queue(id) => {
                    self.contents(id).is_replayed = true;
                    queue = Some(id);
                }
                Entry::Batch { len } => {
                    batches.push(Batch::parse(Bytes::copy_from_slice(bytes.split_off(..len)?))?);
                }
                Entry::Enqueued { lane, first, stored_at, batch, kept_bytes } => {
                    let run = Run { first, stored_at, batch: batches.get(batch)?.clone() };
                    self.contents(queue?).lane(lane).replay_enqueued(run, kept_bytes, at.0);
                }
                Entry::Settled { lane, start, end, kept_bytes } => {
                    self.contents(queue?).lane(lane).replay_settled(start..end, kept_bytes);
                }
                Entry::Seen { at: time, ids } => {
                    let seen = self.contents(queue?).seen.get_or_insert_default();
                    for id in ids.as_chunks().0 {
                        seen.insert(u128::from_le_bytes(*id), time, at.0);
                    }
                }
                Entry::Put { key, value } => self.change(Change::Put(key.into(), value.into()))?,
                Entry::Delete { key } => self.change(Change::Delete(key.into()))?,
                Entry::DeletePrefix { prefix } => {
                    self.change(Change::DeletePrefix(prefix.into()))?
                }
            }
        }
        Some(())
    }

    fn change(&mut self, change: Change) -> Option<()> {
        match &change {
            Change::Put(key, value) => self.row(key, value)?,
            Change::Delete(key) => _ = self.rows.remove(key),
            Change::DeletePrefix(prefix) => {
                let from_prefix = self.rows.range(prefix.clone()..).map(|(key, _)| key.clone());
                let doomed: Vec<_> =
                    from_prefix.take_while(|key| key.starts_with(prefix)).collect();
                doomed.iter().for_each(|key| _ = self.rows.remove(key));
            }
        }
        if let Some(id) = keys::dropped_queue(&change) {
            self.queues.remove(&id);
            self.highest_queue_id = self.highest_queue_id.max(id.0);
        }
        self.changes.push(change);
        Some(())
    }
}
