//! Messages encoded once, side by side. Memory, the journal and segments hold the same bytes:
//! the entries, where each ends (`u32`), their count (`u32`), and whether they are persistent.

use std::ops::Range;

use bytes::Bytes;

use super::{Message, entry};

const FOOTER_BYTES: usize = 5;
const END_BYTES: usize = 4;

/// One or more messages, all persistent or all transient. Cloning shares the bytes.
#[derive(Clone, Debug)]
pub struct Batch {
    bytes: Bytes,
    ends_at: u32,
    len: u32,
    persistent: bool,
    summary: Summary,
}

/// Lets a queue store a whole batch without looking at its messages.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    body_bytes: u64,
    has_priority: bool,
    has_deadline: bool,
    has_due: bool,
}

impl Summary {
    #[inline]
    fn add(&mut self, message: &Message<'_>) {
        let envelope = &message.envelope;
        self.body_bytes += message.body.len() as u64;
        self.has_priority |= envelope.priority > 0;
        self.has_deadline |= envelope.ttl_ms.is_some() || envelope.attempts.is_some();
        self.has_due |= envelope.due.is_some();
    }
}

impl Batch {
    /// Checks every entry, so that reading one later cannot fail.
    pub fn parse(bytes: Bytes) -> Option<Self> {
        let (rest, &[a, b, c, d, persistent]) = bytes.split_last_chunk::<FOOTER_BYTES>()?;
        let len = u32::from_le_bytes([a, b, c, d]);
        let ends_at = rest.len().checked_sub((len as usize).checked_mul(END_BYTES)?)?;
        let (entries, ends) = rest.split_at(ends_at);
        let mut summary = Summary::default();
        let mut start = 0;
        for end in ends.as_chunks::<END_BYTES>().0 {
            let end = u32::from_le_bytes(*end) as usize;
            summary.add(&entry::read(entries.get(start..end)?)?);
            start = end;
        }
        let ends_at = u32::try_from(ends_at).ok()?;
        (len > 0).then_some(Self { bytes, ends_at, len, persistent: persistent != 0, summary })
    }

    /// A batch of the one message that `entry_range` found.
    pub(crate) fn from_entry(entry: &[u8], persistent: bool) -> Option<Self> {
        let mut builder = BatchBuilder::default();
        builder.push(&entry::read(entry)?);
        Some(builder.finish(persistent))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn count(&self) -> u32 {
        self.len
    }

    pub fn is_persistent(&self) -> bool {
        self.persistent
    }

    pub fn body_bytes(&self) -> u64 {
        self.summary.body_bytes
    }

    pub(crate) fn has_priority(&self) -> bool {
        self.summary.has_priority
    }

    pub(crate) fn has_deadline(&self) -> bool {
        self.summary.has_deadline
    }

    pub(crate) fn has_due(&self) -> bool {
        self.summary.has_due
    }

    /// Whether the two are clones of one batch.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.bytes.as_ptr() == other.bytes.as_ptr()
    }

    #[inline(always)]
    pub fn message(&self, index: u32) -> Message<'_> {
        entry::read(&self.bytes[self.entry_range(index)]).expect("entries are checked on entry")
    }

    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        (0..self.len).map(|index| self.message(index))
    }

    #[inline(always)]
    pub(crate) fn entry_range(&self, index: u32) -> Range<usize> {
        let ends = self.bytes[self.ends_at as usize..].as_chunks::<END_BYTES>().0;
        let end_of = |index: u32| u32::from_le_bytes(ends[index as usize]) as usize;
        index.checked_sub(1).map_or(0, end_of)..end_of(index)
    }

    /// Some of the messages, copied unless they are all.
    pub(crate) fn part(&self, indexes: Range<u32>) -> Self {
        if indexes == (0..self.len) {
            return self.clone();
        }
        let mut builder = BatchBuilder::default();
        indexes.for_each(|index| builder.push(&self.message(index)));
        builder.finish(self.persistent)
    }
}

/// One message of a batch.
#[derive(Clone, Debug)]
pub struct Stored {
    pub batch: Batch,
    pub index: u32,
}

impl Stored {
    pub fn message(&self) -> Message<'_> {
        self.batch.message(self.index)
    }
}

#[derive(Debug, Default)]
pub struct BatchBuilder {
    entries: Vec<u8>,
    ends: Vec<[u8; END_BYTES]>,
    summary: Summary,
    /// The size of the last batch: the best guess at the next, which saves growing by copies.
    last_bytes: usize,
}

impl BatchBuilder {
    /// A batch is closed at this size, so that one slow message holds little else in memory.
    const FULL_BYTES: usize = 256 << 10;
    /// Room for an entry's head and names, and the footer.
    const SLACK_BYTES: usize = 64;

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() >= Self::FULL_BYTES
    }

    #[inline]
    pub fn push(&mut self, message: &Message<'_>) {
        if self.entries.capacity() == 0 {
            let own = message.routing_key.len() + message.properties.len() + message.body.len();
            self.entries.reserve_exact(self.last_bytes.max(own) + Self::SLACK_BYTES);
        }
        entry::write(message, &mut self.entries);
        self.ends.push((self.entries.len() as u32).to_le_bytes());
        self.summary.add(message);
    }

    /// Leaves the builder empty and ready for the next batch.
    pub fn finish(&mut self, persistent: bool) -> Batch {
        let mut bytes = std::mem::take(&mut self.entries);
        let (ends_at, len) = (bytes.len() as u32, self.ends.len() as u32);
        bytes.reserve_exact(self.ends.len() * END_BYTES + FOOTER_BYTES);
        bytes.extend_from_slice(self.ends.as_flattened());
        bytes.extend_from_slice(&len.to_le_bytes());
        bytes.push(u8::from(persistent));
        self.ends.clear();
        self.last_bytes = (bytes.len() + bytes.len() / 4).min(Self::FULL_BYTES * 5 / 4);
        let summary = std::mem::take(&mut self.summary);
        Batch { bytes: bytes.into_boxed_slice().into(), ends_at, len, persistent, summary }
    }
}
