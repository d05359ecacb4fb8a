//! The recent values of one object's numbers.

use std::collections::VecDeque;

/// A point is kept only where the values changed, so an idle object has just one.
#[derive(Debug, Default)]
pub(super) struct Series {
    /// Oldest first, each with its time in milliseconds.
    points: VecDeque<(u64, Box<[u64]>)>,
    /// Whether older points have been forgotten. If not, all was zero before the first.
    is_cut: bool,
    pub(super) recorded_at: u64,
}

impl Series {
    /// Keeps at most `most` points, and none that stopped mattering before `since`.
    pub(super) fn record(&mut self, now: u64, values: &[u64], since: u64, most: usize) {
        self.recorded_at = now;
        if self.points.back().is_none_or(|(_, last)| **last != *values) {
            self.points.push_back((now, values.into()));
        }
        while self.points.len() > most || self.points.get(1).is_some_and(|(at, _)| *at <= since) {
            self.points.pop_front();
            self.is_cut = true;
        }
        if self.points.capacity() > 2 * self.points.len() {
            self.points.shrink_to_fit();
        }
    }

    pub(super) fn is_changing(&self) -> bool {
        self.points.len() > 1
    }

    /// None for a time that has been forgotten.
    pub(super) fn value_at(&self, time: u64, field: usize) -> Option<u64> {
        match self.points.partition_point(|(at, _)| *at <= time).checked_sub(1) {
            Some(point) => Some(self.points[point].1.get(field).copied().unwrap_or(0)),
            None => (!self.is_cut).then_some(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Series;

    #[test]
    fn values_hold_between_changes_and_start_from_zero() {
        let mut series = Series::default();
        for (now, value) in [(10, 1), (20, 1), (30, 4)] {
            series.record(now, &[value], 0, 9);
        }
        assert_eq!([5, 10, 29, 99].map(|at| series.value_at(at, 0)), [0, 1, 1, 4].map(Some));
        assert_eq!(series.points.len(), 2);
    }

    #[test]
    fn it_is_bounded_and_shrinks_to_one_point_when_idle() {
        let mut series = Series::default();
        (1..=100).for_each(|now| series.record(now, &[now], 0, 3));
        assert_eq!([97, 98].map(|at| series.value_at(at, 0)), [None, Some(98)]);

        series.record(500, &[100], 400, 3);
        assert_eq!((series.points.len(), series.value_at(450, 0)), (1, Some(100)));
    }
}
