//! A page on disk: its runs, then its messages' timers, sorted by time.
//!
//! The timers say where each message lies, so one that is due is read without its neighbours.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{LaneId, Run, Timer};
use crate::message::Batch;
use crate::take;
use crate::units::Millis;

/// Some checksummed bytes of a segment file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: u64,
    pub offset: u64,
    pub len: u32,
    pub crc: u32,
}

/// Reads and verifies what a place names.
pub trait Shelf {
    type Error;

    fn read(&self, place: Place) -> Result<Vec<u8>, Self::Error>;

    /// The error for bytes that match their checksum and yet make no sense.
    fn malformed(&self, place: Place) -> Self::Error;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub first: u64,
    pub end: u64,
    pub place: Place,
    /// Whether it holds persistent messages, and so belongs in the checkpoint.
    pub kept: bool,
    /// How many messages were written.
    pub(super) count: u32,
    pub(super) stored_from: Millis,
    pub(super) first_timer: Option<Timer>,
    runs_len: u32,
    timer_block_crcs: Vec<u32>,
}

/// An entry of the timer index.
pub(super) struct TimedMessage {
    pub(super) timer: Timer,
    at: u32,
    len: u32,
    crc: u32,
    persistent: bool,
}

const TIMER_BYTES: usize = 25;
pub(super) const TIMERS_PER_BLOCK: usize = 128;
const TIMER_BLOCK_BYTES: usize = TIMER_BYTES * TIMERS_PER_BLOCK;

impl Extent {
    /// Encodes `runs` into the empty `out`. The caller stores that and fills in the place.
    pub(super) fn write(lane: LaneId, runs: &[Run], kept: bool, out: &mut Vec<u8>) -> Option<Self> {
        let (first, end) = (runs.first()?.first, runs.last()?.end());
        let mut timed = Vec::new();
        for run in runs {
            let bytes = run.batch.bytes();
            out.extend_from_slice(&run.first.to_le_bytes());
            out.extend_from_slice(&run.stored_at.0.to_le_bytes());
            out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            timed.extend(run.timers(lane).map(|timer| {
                let entry = run.batch.entry_range(run.index_of(timer.offset));
                TimedMessage {
                    timer,
                    at: (out.len() + entry.start) as u32,
                    len: entry.len() as u32,
                    crc: crc32fast::hash(&bytes[entry]),
                    persistent: run.batch.is_persistent(),
                }
            }));
            out.extend_from_slice(bytes);
        }
        let runs_len = out.len();
        timed.sort_unstable_by_key(|message| message.timer);
        for message in &timed {
            out.extend_from_slice(&message.timer.at.0.to_le_bytes());
            let index = (message.timer.offset - first) as u32;
            for number in [index, message.at, message.len, message.crc] {
                out.extend_from_slice(&number.to_le_bytes());
            }
            out.push(u8::from(message.persistent));
        }
        let blocks = out[runs_len..].chunks(TIMER_BLOCK_BYTES);
        Some(Self {
            first,
            end,
            place: Place::default(),
            kept,
            count: runs.iter().map(|run| run.batch.count()).sum(),
            stored_from: runs.iter().map(|run| run.stored_at).min()?,
            first_timer: timed.first().map(|message| message.timer),
            runs_len: runs_len as u32,
            timer_block_crcs: blocks.map(crc32fast::hash).collect(),
        })
    }

    pub(super) fn read_runs<S: Shelf>(&self, shelf: &S) -> Result<Vec<Run>, S::Error> {
        let bytes = Bytes::from(shelf.read(self.place)?);
        self.parse_runs(&bytes).ok_or_else(|| shelf.malformed(self.place))
    }

    fn parse_runs(&self, bytes: &Bytes) -> Option<Vec<Run>> {
        let rest = &mut bytes.get(..self.runs_len as usize)?;
        let mut runs = Vec::new();
        while !rest.is_empty() {
            let first = u64::from_le_bytes(take(rest)?);
            let stored_at = Millis(u64::from_le_bytes(take(rest)?));
            let len = u32::from_le_bytes(take(rest)?) as usize;
            let batch = Batch::parse(bytes.slice_ref(rest.split_off(..len)?))?;
            runs.push(Run { first, stored_at, batch });
        }
        Some(runs)
    }

    /// Empty past the last block.
    pub(super) fn read_timer_block<S: Shelf>(
        &self,
        block: usize,
        shelf: &S,
    ) -> Result<Vec<TimedMessage>, S::Error> {
        let Some(&crc) = self.timer_block_crcs.get(block) else { return Ok(Vec::new()) };
        let at = self.runs_len.saturating_add((block * TIMER_BLOCK_BYTES) as u32);
        let len = self.place.len.saturating_sub(at).min(TIMER_BLOCK_BYTES as u32);
        let bytes = shelf.read(self.part(at, len, crc))?;
        Ok(bytes.chunks_exact(TIMER_BYTES).filter_map(|entry| self.parse_timer(entry)).collect())
    }

    fn parse_timer(&self, mut entry: &[u8]) -> Option<TimedMessage> {
        let rest = &mut entry;
        let time = Millis(u64::from_le_bytes(take(rest)?));
        let mut number = || take(rest).map(u32::from_le_bytes);
        let (index, at, len, crc) = (number()?, number()?, number()?, number()?);
        let timer = Timer { at: time, offset: self.first.checked_add(u64::from(index))? };
        Some(TimedMessage { timer, at, len, crc, persistent: take(rest)? != [0] })
    }

    pub(super) fn read_message<S: Shelf>(
        &self,
        message: &TimedMessage,
        shelf: &S,
    ) -> Result<Batch, S::Error> {
        let place = self.part(message.at, message.len, message.crc);
        let entry = shelf.read(place)?;
        Batch::from_entry(&entry, message.persistent).ok_or_else(|| shelf.malformed(place))
    }

    fn part(&self, at: u32, len: u32, crc: u32) -> Place {
        let offset = self.place.offset.saturating_add(u64::from(at));
        Place { file: self.place.file, offset, len, crc }
    }
}
