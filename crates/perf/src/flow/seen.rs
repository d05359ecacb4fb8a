//! A set of numbers that mostly arrive in order.

use roaring::RoaringTreemap;

#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Everything below this has been seen.
    floor: u64,
    /// Boxed, because there can be millions of sets and nearly all have no gap.
    beyond_gap: Option<Box<RoaringTreemap>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    HighestYet,
    /// The higher number `overtaken_by` came first.
    Late {
        overtaken_by: u64,
    },
    Repeat,
}

impl Seen {
    #[inline]
    pub fn insert(&mut self, number: u64) -> Arrival {
        if number == self.floor && self.beyond_gap.is_none() {
            self.floor += 1;
            return Arrival::HighestYet;
        }
        self.insert_out_of_turn(number)
    }

    #[cold]
    fn insert_out_of_turn(&mut self, number: u64) -> Arrival {
        if number < self.floor {
            return Arrival::Repeat;
        }
        let beyond_gap = self.beyond_gap.get_or_insert_default();
        let higher = beyond_gap.max().filter(|&highest| highest > number);
        if !beyond_gap.insert(number) {
            return Arrival::Repeat;
        }
        self.raise_floor();
        higher.map_or(Arrival::HighestYet, |overtaken_by| Arrival::Late { overtaken_by })
    }

    pub fn insert_all_below(&mut self, end: u64) {
        self.floor = self.floor.max(end);
        if let Some(beyond_gap) = &mut self.beyond_gap {
            beyond_gap.remove_range(..end);
        }
        self.raise_floor();
    }

    fn raise_floor(&mut self) {
        let Some(beyond_gap) = &mut self.beyond_gap else { return };
        while beyond_gap.remove(self.floor) {
            self.floor += 1;
        }
        if beyond_gap.is_empty() {
            self.beyond_gap = None;
        }
    }

    pub fn count(&self) -> u64 {
        self.floor + self.beyond_gap.as_ref().map_or(0, |beyond_gap| beyond_gap.len())
    }

    pub fn first_missing(&self) -> u64 {
        self.floor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_closes_when_the_late_number_arrives() {
        let mut seen = Seen::default();
        let arrivals = [0, 2, 3, 2, 1, 1, 4].map(|number| seen.insert(number));

        use Arrival::{HighestYet, Late, Repeat};
        let late = Late { overtaken_by: 3 };
        assert_eq!(
            arrivals,
            [HighestYet, HighestYet, HighestYet, Repeat, late, Repeat, HighestYet]
        );
        assert_eq!((seen.count(), seen.first_missing()), (5, 5));
    }

    #[test]
    fn a_range_counts_earlier_singles_once() {
        let mut seen = Seen::default();
        for number in [2, 5, 8] {
            seen.insert(number);
        }
        seen.insert_all_below(5);
        assert_eq!((seen.count(), seen.first_missing()), (7, 6));

        seen.insert_all_below(3);
        assert_eq!(seen.count(), 7);
    }
}
