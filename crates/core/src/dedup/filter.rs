//! A Bloom filter that answers from one cache line, and lets through about one absent key in 240.

use super::key::{Key, KeyRange};

const BITS_PER_KEY: usize = 12;
const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Line([u64; 8]);

impl Line {
    /// One bit in each word.
    fn of(key: Key) -> Self {
        Self(std::array::from_fn(|word| 1 << (key.low >> (6 * word) & 63)))
    }
}

#[derive(Debug)]
pub(super) struct Filter(Box<[Line]>);

impl Filter {
    pub(super) fn encoded_len(keys: usize) -> usize {
        (keys * BITS_PER_KEY).div_ceil(8 * LINE_BYTES) * LINE_BYTES
    }

    pub(super) fn new(range: KeyRange, keys: impl ExactSizeIterator<Item = Key>) -> Self {
        let count = Self::encoded_len(keys.len()) / LINE_BYTES;
        let mut lines = vec![Line::default(); count];
        for key in keys {
            for (word, bit) in lines[range.part(key, count)].0.iter_mut().zip(Line::of(key).0) {
                *word |= bit;
            }
        }
        Self(lines.into())
    }

    /// Brings the key's line into the cache.
    pub(super) fn warm(&self, range: KeyRange, key: Key) {
        std::hint::black_box(self.0.get(range.part(key, self.0.len())).map(|line| line.0[0]));
    }

    pub(super) fn may_hold(&self, range: KeyRange, key: Key) -> bool {
        // With no branch on each word, the cache misses of several filters overlap.
        self.0.get(range.part(key, self.0.len())).is_some_and(|line| {
            let words = line.0.iter().zip(Line::of(key).0);
            words.fold(0, |missing, (word, bit)| missing | bit & !word) == 0
        })
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.0.iter().flat_map(|line| line.0).flat_map(u64::to_le_bytes));
    }

    pub(super) fn parse(bytes: &[u8]) -> Self {
        let lines = bytes.as_chunks().0.as_chunks().0.iter();
        Self(lines.map(|words| Line(words.map(u64::from_le_bytes))).collect())
    }
}
