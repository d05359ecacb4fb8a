//! What a queue should do, as one list that is searched for everything.

use std::cmp::Reverse;

use leveret_core::lane::Tally;
use leveret_core::queue::Outcome;

use super::arguments::{Arguments, RETRY_MAX_MS, RETRY_MIN_MS};
use crate::letter::Letter;

pub const DEATHS: [&str; 4] = ["rejected", "expired", "maxlen", "delivery_limit"];
const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Held { due: u64 },
    Ready,
    Out,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub letter: Letter,
    state: State,
    deadline: u64,
    is_retry: bool,
    pub failures: u64,
    /// None where either answer is right.
    pub redelivered: Option<bool>,
    has_seen_crash: bool,
    pub death: Option<&'static str>,
}

#[derive(Default)]
pub struct Model {
    pub arguments: Arguments,
    pub now: u64,
    /// In the order in which they were stored, fell due or were retried.
    items: Vec<Item>,
    /// The letters that were stored, and when.
    seen: Vec<(Letter, u64)>,
    /// How many more the consumer may be given.
    pub credit: u64,
    pub delivered: Vec<Item>,
    pub dead_letters: Vec<Item>,
    /// The dropped and the dead-lettered, by reason.
    pub deaths: [[u64; 4]; 2],
    has_requeued: bool,
}

impl Model {
    pub fn new(arguments: Arguments, now: u64) -> Self {
        Self { arguments, now, ..Self::default() }
    }

    pub fn tally(&self, wanted: impl Fn(State) -> bool) -> Tally {
        let items = self.items.iter().filter(|item| wanted(item.state));
        items.map(|item| Tally { count: 1, bytes: item.letter.body_len() }).sum()
    }

    fn is_over_limit(&self, Tally { count, bytes }: Tally) -> bool {
        let Arguments { max_length, max_bytes, .. } = self.arguments;
        max_length.is_some_and(|most| count > most) || max_bytes.is_some_and(|most| bytes > most)
    }

    fn deadline(&self, letter: &Letter) -> u64 {
        let ttl_ms = letter.ttl_ms.into_iter().chain(self.arguments.ttl_ms).min();
        ttl_ms.map_or(NEVER, |ttl_ms| self.now + ttl_ms)
    }

    /// Gives the places of those that are refused.
    pub fn publish(&mut self, letters: &[Letter]) -> Vec<u32> {
        let mut queued = self.tally(|state| state != State::Out);
        let flows = self.arguments.ordered_by.is_none() && self.first_ready().is_none();
        let (mut passing, mut refused) = (if flows { self.credit } else { 0 }, Vec::new());
        for (place, &letter) in (0..).zip(letters) {
            let window_ms = self.arguments.window_ms.filter(|_| letter.id.is_some()).unwrap_or(0);
            if self.seen.iter().any(|(old, at)| old.id == letter.id && at + window_ms > self.now) {
                continue;
            }
            // A wait is never short, so it starts at the end of this millisecond.
            let held = letter.deliver_after_ms.map(|ms| State::Held { due: self.now + ms + 1 });
            let item = Item {
                letter,
                state: held.unwrap_or(State::Ready),
                deadline: self.deadline(&letter),
                is_retry: false,
                failures: 0,
                redelivered: Some(false),
                has_seen_crash: false,
                death: None,
            };
            let grown = Tally { count: queued.count + 1, bytes: queued.bytes + letter.body_len() };
            if self.arguments.overflow.is_some() && self.is_over_limit(grown) {
                refused.push(place);
                self.bury(item, "maxlen", self.arguments.overflow == Some("reject-publish-dlx"));
                continue;
            }
            if passing > 0 && held.is_none() {
                passing -= 1;
            } else {
                queued = grown;
            }
            self.seen.extend(letter.id.map(|_| (letter, self.now)));
            self.items.push(item);
        }
        refused
    }

    fn bury(&mut self, item: Item, reason: &'static str, is_routed: bool) {
        let is_routed = is_routed && self.arguments.dead_letter_queue.is_some();
        self.deaths[usize::from(is_routed)]
            [DEATHS.iter().position(|known| *known == reason).unwrap()] += 1;
        if is_routed {
            self.dead_letters.push(Item {
                state: State::Ready,
                deadline: NEVER,
                is_retry: false,
                failures: 0,
                redelivered: Some(item.has_seen_crash),
                death: Some(reason),
                ..item
            });
        }
    }

    fn kill(&mut self, at: usize, reason: &'static str) {
        let item = self.items.remove(at);
        self.bury(item, reason, true);
    }

    pub fn adopt(&mut self, dead_letters: &mut Vec<Item>) {
        self.items.append(dead_letters);
    }

    /// The higher, the sooner it is delivered and the later it is pushed out.
    fn rank(&self, item: &Item) -> u64 {
        match item.state {
            State::Held { .. } => 257,
            _ if item.is_retry => 256,
            _ => u64::from(item.letter.priority).min(self.arguments.max_priority.unwrap_or(0)),
        }
    }

    fn first_by<K: Ord>(&self, key: impl Fn(&Item) -> Option<K>) -> Option<usize> {
        let keyed = self.items.iter().enumerate().filter_map(|(at, item)| Some((key(item)?, at)));
        keyed.min().map(|(_, at)| at)
    }

    fn first_ready(&self) -> Option<usize> {
        let is_blocking = |item: &&Item| {
            self.arguments.ordered_by.is_some()
                && (item.state == State::Out || (item.is_retry && item.state != State::Ready))
        };
        let blocked: Vec<_> =
            self.items.iter().filter(is_blocking).filter_map(|item| item.letter.key).collect();
        self.first_by(|item| {
            let is_free = item.letter.key.is_none_or(|key| !blocked.contains(&key));
            (item.state == State::Ready && is_free).then(|| Reverse(self.rank(item)))
        })
    }

    pub fn get(&mut self) -> Option<Item> {
        let at = self.first_ready()?;
        let before = self.items[at].clone();
        (self.items[at].state, self.items[at].redelivered) = (State::Out, Some(true));
        Some(before)
    }

    pub fn settle(&mut self, number: u64, outcome: Outcome) {
        let at = self.items.iter().position(|item| item.letter.number == number).unwrap();
        match outcome {
            Outcome::Done => _ = self.items.remove(at),
            Outcome::Rejected => self.kill(at, "rejected"),
            Outcome::Failed | Outcome::Returned if self.arguments.counts_deliveries() => {
                self.retry(at, outcome == Outcome::Failed);
            }
            _ => (self.items[at].state, self.has_requeued) = (State::Ready, true),
        }
    }

    fn retry(&mut self, at: usize, has_failed: bool) {
        let failures = self.items[at].failures + u64::from(has_failed);
        if self.arguments.delivery_limit.is_some_and(|limit| failures > limit) {
            return self.kill(at, "delivery_limit");
        }
        let scope = if has_failed { "failed" } else { "returned" };
        let waits = self.arguments.retry.is_some_and(|retry| retry == "all" || retry == scope);
        let attempt = failures.clamp(1, 20);
        let factor = if self.arguments.backoff.is_some() { 1 << (attempt - 1) } else { attempt };
        let item = self.items.remove(at);
        let wait_ms = (RETRY_MIN_MS * factor).min(RETRY_MAX_MS);
        let due = item.deadline.saturating_add(1).min(self.now + wait_ms);
        let state = if waits && due > self.now { State::Held { due } } else { State::Ready };
        self.items.push(Item { state, failures, is_retry: true, ..item });
    }

    pub fn purge(&mut self) -> u64 {
        self.items.extract_if(.., |item| item.state != State::Out).count() as u64
    }

    pub fn restart(&mut self, is_crash: bool) {
        self.items.retain(|item| !item.letter.is_transient);
        self.seen.retain(|(letter, _)| !letter.is_transient);
        self.deaths = Default::default();
        for item in &mut self.items {
            if item.state == State::Out {
                item.state = State::Ready;
            }
            if is_crash {
                (item.redelivered, item.has_seen_crash) = (Some(true), true);
            } else if self.arguments.ordered_by.is_some() && item.state == State::Ready {
                // The mark is a place in the queue, and later messages may have overtaken this one.
                item.redelivered = item.redelivered.filter(|&redelivered| redelivered);
            }
        }
    }

    pub fn out_deadlines(&self) -> impl Iterator<Item = u64> {
        self.items.iter().filter(|item| item.state == State::Out).map(|item| item.deadline)
    }

    /// Whether a held message could expire, or be pushed out, in the moment that it is released.
    pub fn holds_short_lived(&self) -> bool {
        let mut held = self.items.iter().filter(|item| matches!(item.state, State::Held { .. }));
        let is_limited = self.arguments.is_limited();
        held.any(|item| is_limited || item.is_retry || self.deadline(&item.letter) == self.now)
    }

    /// When something next happens by time alone.
    pub fn next_event(&self) -> u64 {
        let time = |item: &Item| match item.state {
            State::Held { due } => due,
            State::Ready => item.deadline,
            State::Out => NEVER,
        };
        self.items.iter().map(time).min().unwrap_or(NEVER)
    }

    /// Does all that follows from a change, or from the time.
    pub fn advance(&mut self) {
        self.release();
        loop {
            let before = (self.items.len(), self.credit);
            self.expire(self.now - 1);
            if std::mem::take(&mut self.has_requeued) {
                self.trim();
            }
            while self.credit > 0
                && let Some(item) = self.get()
            {
                self.credit -= 1;
                self.delivered.push(item);
            }
            self.expire(self.now);
            self.trim();
            if before == (self.items.len(), self.credit) {
                return;
            }
        }
    }

    fn release(&mut self) {
        while let Some(at) = self.first_by(|item| match item.state {
            State::Held { due } if due <= self.now => Some(due),
            _ => None,
        }) {
            let item = self.items.remove(at);
            let deadline = if item.is_retry { item.deadline } else { self.deadline(&item.letter) };
            self.items.push(Item { state: State::Ready, deadline, ..item });
        }
    }

    fn expire(&mut self, until: u64) {
        while let Some(at) = self.first_by(|item| {
            let has_expired = item.state == State::Ready && item.deadline <= until;
            has_expired.then(|| (item.deadline, Reverse(self.rank(item))))
        }) {
            self.kill(at, "expired");
        }
    }

    fn trim(&mut self) {
        while self.arguments.overflow.is_none()
            && self.is_over_limit(self.tally(|state| state != State::Out))
        {
            let is_flat = self.arguments.max_priority.is_none();
            let is_head = |item: &Item| is_flat && item.is_retry && item.state == State::Ready;
            let lowest = self.first_by(|item| {
                (item.state != State::Out).then(|| (!is_head(item), self.rank(item)))
            });
            self.kill(lowest.unwrap(), "maxlen");
        }
    }
}
