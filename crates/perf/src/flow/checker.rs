//! Compares what arrives with what was sent.

use std::fmt;

use super::seen::{Arrival, Seen};
use super::stamp::SeriesId;

/// The queues that a series must reach: `count` in a row from `first`, wrapping after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destinations {
    pub first: u32,
    pub count: u32,
}

/// Something that a broker must never do.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{0} arrived twice")]
    Duplicate(MessageAt),
    #[error("{message} arrived out of order, after message {overtaken_by}")]
    Reordered { message: MessageAt, overtaken_by: u64 },
    #[error("{0} was routed wrongly: none of that queue's bindings matches it")]
    Misrouted(MessageAt),
    #[error("{0} was never sent: it is damaged, or someone else publishes to the queue")]
    NeverSent(MessageAt),
    #[error("deliveries are lost or stuck: {count} never arrived, among them {example}")]
    Missing { count: u64, example: MessageAt },
    #[error("a body of {received} bytes arrived where {sent} were sent")]
    BodyLength { sent: u64, received: u64 },
    #[error("a body arrived with other bytes than were sent")]
    BodyContent,
    #[error("a message arrived before it was due; does this broker know x-deliver-after?")]
    Early,
    #[error("the broker refused to store message {0} with basic.nack; see its log and limits")]
    Nacked(u64),
    #[error("the broker confirmed message {0}, which was not waiting for a confirm")]
    StrayConfirm(u64),
    #[error("every message was settled, yet the queues still held {0}")]
    Leftovers(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageAt {
    pub series: SeriesId,
    pub sequence: u64,
    pub queue: u32,
}

impl fmt::Display for MessageAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "message {} of series {} in queue {}", self.sequence, self.series.0, self.queue)
    }
}

struct Series {
    destinations: Destinations,
    sent: u64,
    /// Where its records start in `Checker::arrivals`, one for each destination.
    first_record: usize,
}

pub struct Checker {
    queues: u32,
    ordered: bool,
    series: Vec<Series>,
    arrivals: Vec<Seen>,
    outstanding: u64,
}

impl Checker {
    pub fn new(queues: u32, ordered: bool) -> Self {
        Self { queues, ordered, series: Vec::new(), arrivals: Vec::new(), outstanding: 0 }
    }

    /// Adds series with consecutive ids, and returns the first.
    pub fn add_series(&mut self, series: impl IntoIterator<Item = Destinations>) -> SeriesId {
        let first = SeriesId(self.series.len() as u32);
        for destinations in series {
            let first_record = self.arrivals.len();
            self.arrivals.resize(first_record + destinations.count as usize, Seen::default());
            self.series.push(Series { destinations, sent: 0, first_record });
        }
        first
    }

    /// Notes `count` more messages, and returns the sequence number of the first.
    #[inline]
    pub fn send(&mut self, series: SeriesId, count: u64) -> u64 {
        let series = &mut self.series[series.0 as usize];
        self.outstanding += count * u64::from(series.destinations.count);
        series.sent += count;
        series.sent - count
    }

    /// Returns whether the queue is the last of the message's destinations, which lets the caller
    /// count each message once.
    #[inline]
    pub fn receive(&mut self, message: MessageAt) -> Result<bool, Fault> {
        let series = self.series.get(message.series.0 as usize);
        let Some(series) = series.filter(|series| message.sequence < series.sent) else {
            return Err(Fault::NeverSent(message));
        };
        let Destinations { first, count } = series.destinations;
        let position =
            message.queue.checked_sub(first).unwrap_or_else(|| message.queue + self.queues - first);
        if position >= count {
            return Err(Fault::Misrouted(message));
        }
        match self.arrivals[series.first_record + position as usize].insert(message.sequence) {
            Arrival::Repeat => Err(Fault::Duplicate(message)),
            Arrival::Late { overtaken_by } if self.ordered => {
                Err(Fault::Reordered { message, overtaken_by })
            }
            Arrival::HighestYet | Arrival::Late { .. } => {
                self.outstanding -= 1;
                Ok(position + 1 == count)
            }
        }
    }

    /// Deliveries that are owed and have not arrived.
    pub fn outstanding(&self) -> u64 {
        self.outstanding
    }

    pub fn verify_complete(&self) -> Result<(), Fault> {
        for (id, series) in (0..).zip(&self.series) {
            let Destinations { first, count } = series.destinations;
            for (queue, seen) in (first..first + count).zip(&self.arrivals[series.first_record..]) {
                let sequence = seen.first_missing();
                if sequence < series.sent {
                    let example =
                        MessageAt { series: SeriesId(id), sequence, queue: queue % self.queues };
                    return Err(Fault::Missing { count: self.outstanding, example });
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDERED: bool = true;
    const UNORDERED: bool = false;

    fn at(series: u32, sequence: u64, queue: u32) -> MessageAt {
        MessageAt { series: SeriesId(series), sequence, queue }
    }

    /// Of three queues, series 0 sent three messages to queue 1, and series 1 one to 2 and 0.
    fn check(ordered: bool, arrivals: &[(u32, u64, u32)]) -> Result<(), Fault> {
        let mut checker = Checker::new(3, ordered);
        checker.add_series([(1, 1), (2, 2)].map(|(first, count)| Destinations { first, count }));
        checker.send(SeriesId(0), 3);
        checker.send(SeriesId(1), 1);
        for &(series, sequence, queue) in arrivals {
            checker.receive(at(series, sequence, queue))?;
        }
        checker.verify_complete()?;
        assert_eq!(checker.outstanding(), 0);
        Ok(())
    }

    #[test]
    fn series_and_queues_may_interleave() {
        let arrivals = [(1, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 2), (0, 2, 1)];
        assert_eq!(check(ORDERED, &arrivals), Ok(()));
    }

    #[test]
    fn a_loss_is_caught_in_the_middle_at_the_end_and_in_one_of_two_queues() {
        let all = [(0, 0, 1), (0, 1, 1), (0, 2, 1), (1, 0, 2), (1, 0, 0)];
        for ordered in [ORDERED, UNORDERED] {
            for lost in all {
                let rest: Vec<_> = all.into_iter().filter(|&arrival| arrival != lost).collect();
                let example = at(lost.0, lost.1, lost.2);
                assert_eq!(check(ordered, &rest), Err(Fault::Missing { count: 1, example }));
            }
        }
    }

    #[test]
    fn a_duplicate_is_caught_before_and_beyond_a_gap() {
        for ordered in [ORDERED, UNORDERED] {
            for sequence in [0, 2] {
                let arrivals = [(0, sequence, 1); 2];
                assert_eq!(check(ordered, &arrivals), Err(Fault::Duplicate(at(0, sequence, 1))));
            }
        }
    }

    #[test]
    fn reordering_is_a_fault_only_where_order_is_promised() {
        let arrivals = [(0, 0, 1), (0, 2, 1), (0, 1, 1), (1, 0, 2), (1, 0, 0)];
        let reordered = Fault::Reordered { message: at(0, 1, 1), overtaken_by: 2 };
        assert_eq!(check(ORDERED, &arrivals), Err(reordered));
        assert_eq!(check(UNORDERED, &arrivals), Ok(()));
    }

    #[test]
    fn a_message_in_the_wrong_queue_is_caught() {
        for (series, queue) in [(0, 0), (0, 2), (1, 1)] {
            let misrouted = Fault::Misrouted(at(series, 0, queue));
            assert_eq!(check(ORDERED, &[(series, 0, queue)]), Err(misrouted));
        }
    }

    #[test]
    fn a_message_that_was_never_sent_is_caught() {
        assert_eq!(check(ORDERED, &[(0, 3, 1)]), Err(Fault::NeverSent(at(0, 3, 1))));
        assert_eq!(check(ORDERED, &[(9, 0, 1)]), Err(Fault::NeverSent(at(9, 0, 1))));
    }
}
