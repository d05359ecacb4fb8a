//! Where an id lies on disk: its key, and the tree of key ranges that runs belong to.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// An id in two halves, which pack more tightly than a `u128`.
pub(super) type Id = [u64; 2];

pub(super) fn halves(id: u128) -> Id {
    [(id >> 64) as u64, id as u64]
}

/// An id after a secret permutation, so that keys are evenly spread whatever clients choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) high: u64,
    pub(super) low: u64,
}

impl Key {
    /// Each step can be undone, so different ids never share a key.
    pub(super) fn new([mut high, mut low]: Id, salt: u64) -> Self {
        let mix = |half: u64| xxh3_64_with_seed(&half.to_le_bytes(), salt);
        high ^= mix(low);
        low ^= mix(high);
        high ^= mix(low);
        Self { high, low }
    }
}

const BITS_PER_LEVEL: u32 = 2;
/// How many children a range has, and how many runs it collects before they are merged.
pub(super) const FAN_OUT: usize = 1 << BITS_PER_LEVEL;

/// The keys with one prefix, written as a one bit and then the prefix. Wider ranges sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct KeyRange(pub(super) u64);

impl KeyRange {
    pub(super) const ALL: Self = Self(1);

    fn prefix_bits(self) -> u32 {
        (self.0 | 1).ilog2()
    }

    pub(super) fn contains(self, key: Key) -> bool {
        self.0 == (1 << 63 | key.high >> 1) >> (63 - self.prefix_bits())
    }

    /// The child that holds `key`, unless the prefix can grow no longer.
    pub(super) fn child(self, key: Key) -> Option<Self> {
        let digit = (key.high << self.prefix_bits()) >> (64 - BITS_PER_LEVEL);
        Some(Self(self.0.checked_mul(FAN_OUT as u64)? | digit))
    }

    /// Which of `parts` equal parts of this range holds `key`.
    pub(super) fn part(self, key: Key, parts: usize) -> usize {
        ((u128::from(key.high << self.prefix_bits()) * parts as u128) >> 64) as usize
    }
}
