//! Publishes from a buffer of encoded messages, patched in place, and counts the confirms.

use std::num::NonZeroU32;
use std::ops::Range;

use leveret_wire::method::Method;

use super::checker::{Checker, Fault};
use super::seen::{Arrival, Seen};
use super::stamp::{SeriesId, Stamp};
use super::template::Template;
use crate::PerfError;
use crate::client::Connection;

/// Large enough to make system calls rare, small enough for the cache.
const WRITE_BYTES: usize = 128 * 1024;

/// A confirm window goes out in at least this many writes, so that the broker works on one part
/// while the next is on its way. A small window is not worth splitting.
const WRITES_PER_WINDOW: u32 = 4;
const SMALL_WINDOW: u32 = 32;

const SECOND_NS: u128 = 1_000_000_000;

/// Producers take turns in one evenly spaced schedule.
#[derive(Clone, Copy)]
pub struct Pace {
    pub start_ns: u64,
    pub per_second: NonZeroU32,
    pub turn: u32,
    pub producers: u32,
}

impl Pace {
    fn due_ns(self, message: u64) -> u64 {
        let slot = u128::from(message) * u128::from(self.producers) + u128::from(self.turn);
        self.start_ns + (slot * SECOND_NS / u128::from(self.per_second.get())) as u64
    }
}

pub struct Producer {
    template: Template,
    batch: Vec<u8>,
    unwritten: Range<usize>,
    first_series: SeriesId,
    random: fastrand::Rng,
    pace: Option<Pace>,
    window: Option<NonZeroU32>,
    confirms: Seen,
    quota: u64,
    pub published: u64,
}

impl Producer {
    pub fn new(
        template: Template,
        first_series: SeriesId,
        quota: u64,
        window: Option<NonZeroU32>,
        pace: Option<Pace>,
    ) -> Self {
        let by_window = window.map_or(u32::MAX, |window| {
            (window.get() / WRITES_PER_WINDOW).max(window.get().min(SMALL_WINDOW))
        });
        let messages = (WRITE_BYTES / template.frames.len()).clamp(1, by_window as usize);
        Self {
            batch: template.frames.repeat(messages),
            template,
            unwritten: 0..0,
            first_series,
            random: fastrand::Rng::with_seed(first_series.0.into()),
            pace,
            window,
            confirms: Seen::default(),
            quota,
            published: 0,
        }
    }

    /// When there will next be something to write, unless that depends on the broker.
    pub fn ready_at_ns(&self, allowance: u64) -> Option<u64> {
        if !self.unwritten.is_empty() {
            return Some(0);
        }
        (self.credit().min(allowance) > 0)
            .then(|| self.pace.map_or(0, |pace| pace.due_ns(self.published)))
    }

    /// Makes one write: the rest of the last batch, or a new one of at most `allowance` messages.
    /// Returns how many messages are new.
    pub fn publish(
        &mut self,
        connection: &mut Connection,
        checker: &mut Checker,
        allowance: u64,
        now_ns: u64,
    ) -> Result<u64, PerfError> {
        let before = self.published;
        if self.unwritten.is_empty() {
            self.prepare_batch(checker, self.credit().min(allowance), now_ns);
        }
        self.unwritten.start += connection.write(&self.batch[self.unwritten.clone()])?;
        Ok(self.published - before)
    }

    fn prepare_batch(&mut self, checker: &mut Checker, limit: u64, now_ns: u64) {
        let message_bytes = self.template.frames.len();
        let mut count = 0;
        for copy in self.batch.chunks_exact_mut(message_bytes).take(limit as usize) {
            // Timed from when it was due, so that a broker which holds up the sender is charged.
            let sent_ns = self.pace.map_or(now_ns, |pace| pace.due_ns(self.published + count));
            if sent_ns > now_ns {
                break;
            }
            let series =
                SeriesId(self.first_series.0 + self.template.choose(copy, &mut self.random));
            self.template.stamp(copy, Stamp { series, sequence: checker.send(series, 1), sent_ns });
            count += 1;
        }
        self.published += count;
        self.unwritten = 0..count as usize * message_bytes;
    }

    fn credit(&self) -> u64 {
        let in_flight = self.published - self.accepted();
        let window = self.window.map_or(u64::MAX, |window| u64::from(window.get()) - in_flight);
        window.min(self.quota - self.published)
    }

    /// Messages confirmed, or without confirms, published.
    pub fn accepted(&self) -> u64 {
        if self.window.is_some() { self.confirms.count() } else { self.published }
    }

    pub fn stop(&mut self) {
        self.quota = self.published;
    }

    pub fn is_done(&self) -> bool {
        self.accepted() == self.quota && self.unwritten.is_empty()
    }

    pub fn on_method(&mut self, method: &Method<'_>) -> Result<(), PerfError> {
        match *method {
            Method::BasicAck { delivery_tag, multiple } => {
                Ok(self.confirm(delivery_tag, multiple)?)
            }
            Method::BasicNack { delivery_tag, .. } => Err(Fault::Nacked(delivery_tag).into()),
            Method::ConfirmSelectOk => Ok(()),
            _ => Err(PerfError::Unexpected(method.name())),
        }
    }

    fn confirm(&mut self, tag: u64, multiple: bool) -> Result<(), Fault> {
        if !(1..=self.published).contains(&tag) || self.confirms.insert(tag - 1) == Arrival::Repeat
        {
            return Err(Fault::StrayConfirm(tag));
        }
        if multiple {
            self.confirms.insert_all_below(tag);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::layout::Layout;
    use super::super::template::body;
    use super::*;
    use crate::options::tests::flow;

    fn producer(window: u32, pace: Option<Pace>) -> (Producer, Checker) {
        let flow = flow("fast");
        let (checker, series) = Layout::new(&flow, "test").checker();
        let template = Template::new(&flow, "", "key", &body(16), 4096);
        (Producer::new(template, series[0], u64::MAX, NonZeroU32::new(window), pace), checker)
    }

    #[test]
    fn confirms_free_the_window_in_any_order_but_only_once() {
        let (mut producer, mut checker) = producer(5, None);
        producer.prepare_batch(&mut checker, producer.credit(), 0);
        assert_eq!((producer.published, producer.credit()), (5, 0));

        producer.confirm(5, false).unwrap();
        producer.confirm(2, true).unwrap();
        assert_eq!(producer.credit(), 3);
        for stray in [0, 1, 5, 6] {
            assert_eq!(producer.confirm(stray, false), Err(Fault::StrayConfirm(stray)));
        }
    }

    #[test]
    fn a_large_window_takes_several_writes() {
        let (mut producer, mut checker) = producer(1_000, None);
        producer.prepare_batch(&mut checker, producer.credit(), 0);
        assert_eq!(producer.published, 250);
    }

    #[test]
    fn a_paced_producer_sends_what_is_due_stamped_with_when_it_was_due() {
        let per_second = NonZeroU32::new(1_000_000).unwrap();
        let pace = Pace { start_ns: 50, per_second, turn: 1, producers: 2 };
        let (mut producer, mut checker) = producer(0, Some(pace));
        producer.prepare_batch(&mut checker, u64::MAX, 5_049);

        let copies = producer.batch[producer.unwritten].chunks(producer.template.frames.len());
        let stamps =
            copies.map(|copy| Stamp::decode(*copy[..copy.len() - 1].last_chunk().unwrap()));
        assert_eq!(stamps.map(|stamp| stamp.sent_ns).collect::<Vec<_>>(), [1_050, 3_050]);
    }
}
