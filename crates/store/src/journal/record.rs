//! Records, and how they are framed inside a block.

use bytes::Bytes;

/// Bytes that reach the journal all together or not at all: what was written to [`Self::inline`]
/// and given to [`Self::attach`], in the order of the calls.
#[derive(Debug, Default)]
pub struct Record {
    inline: Vec<u8>,
    attachments: Vec<Attachment>,
    attached_bytes: usize,
}

#[derive(Debug)]
struct Attachment {
    /// How many inline bytes come before it.
    at: usize,
    bytes: Bytes,
}

impl Record {
    /// All the inline bytes so far. Append to them; do not remove any that precede an attachment.
    pub fn inline(&mut self) -> &mut Vec<u8> {
        &mut self.inline
    }

    /// Adds shared bytes without copying them.
    pub fn attach(&mut self, bytes: Bytes) {
        self.attached_bytes += bytes.len();
        self.attachments.push(Attachment { at: self.inline.len(), bytes });
    }

    pub fn len(&self) -> usize {
        self.inline.len() + self.attached_bytes
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn clear(&mut self) {
        self.inline.clear();
        self.attachments.clear();
        self.attached_bytes = 0;
    }

    /// Moves `record` to the end of this one, after its length in LEB128.
    pub(super) fn push_framed(&mut self, record: &mut Self) {
        let mut len = record.len();
        while len >= 0x80 {
            self.inline.push(len as u8 | 0x80);
            len >>= 7;
        }
        self.inline.push(len as u8);

        let shift = self.inline.len();
        self.inline.extend_from_slice(&record.inline);
        let moved = record.attachments.drain(..);
        self.attachments.extend(moved.map(|moved| Attachment { at: moved.at + shift, ..moved }));
        self.attached_bytes += record.attached_bytes;
        record.clear();
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let tail = self.attachments.last().map_or(0, |last| last.at);
        let mut start = 0;
        let pairs = self.attachments.iter().flat_map(move |Attachment { at, bytes }| {
            [&self.inline[std::mem::replace(&mut start, *at)..*at], bytes]
        });
        pairs.chain([&self.inline[tail..]])
    }

    /// Gives back what a burst made the buffers grow to, beyond `bytes` each.
    pub(super) fn shrink_to(&mut self, bytes: usize) {
        self.inline.shrink_to(bytes);
        self.attachments.shrink_to(bytes / size_of::<Attachment>());
    }
}

/// The first record of `framed`, and what follows it.
pub(super) fn split_framed(framed: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut len = 0;
    for (index, byte) in framed.iter().enumerate().take(usize::BITS as usize / 7) {
        len |= usize::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return framed[index + 1..].split_at_checked(len);
        }
    }
    None
}
