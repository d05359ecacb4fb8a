//! The first bytes of every body: which message this is, and when it was sent.

/// The messages of one producer that share destinations, priority and ordering key. Each series
/// is numbered from 0, so whatever order the broker promises is a count going up by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SeriesId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub series: SeriesId,
    pub sequence: u64,
    /// Nanoseconds into the run. Only 48 bits travel, so it wraps after three days.
    pub sent_ns: u64,
}

const LOW_48_BITS: u64 = (1 << 48) - 1;

impl Stamp {
    pub const BYTES: usize = 16;

    pub fn encode(self) -> [u8; Self::BYTES] {
        let packed = u128::from(self.sequence & LOW_48_BITS)
            | u128::from(self.series.0) << 48
            | u128::from(self.sent_ns) << 80;
        packed.to_le_bytes()
    }

    pub fn decode(bytes: [u8; Self::BYTES]) -> Self {
        let packed = u128::from_le_bytes(bytes);
        Self {
            sequence: packed as u64 & LOW_48_BITS,
            series: SeriesId((packed >> 48) as u32),
            sent_ns: (packed >> 80) as u64,
        }
    }

    pub fn age_ns(self, now_ns: u64) -> u64 {
        now_ns.wrapping_sub(self.sent_ns) & LOW_48_BITS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_survive_at_their_limits() {
        let stamp = Stamp { series: SeriesId(u32::MAX - 1), sequence: LOW_48_BITS, sent_ns: 5 };
        assert_eq!(Stamp::decode(stamp.encode()), stamp);
    }

    #[test]
    fn age_is_right_across_the_wrap_of_the_clock() {
        let sent_ns = (3 << 48) - 10;
        let stamp = Stamp::decode(Stamp { series: SeriesId(0), sequence: 0, sent_ns }.encode());
        assert_eq!(stamp.age_ns(sent_ns + 25), 25);
    }
}
