//! Rates, and their recent history. Counts themselves are always read afresh.

mod readings;
mod sampler;
mod series;
mod view;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hashbrown::HashMap;
use parking_lot::Mutex;

pub(crate) use self::readings::{Reading, lengths};
pub(crate) use self::sampler::keep;
use self::series::Series;
pub(crate) use self::view::Rates;

const INTERVAL_MS: u64 = 5_000;
pub(crate) const NODE_RETENTION_MS: u64 = 3_600_000;
pub(crate) const RETENTION_MS: u64 = 600_000;
/// Shared among the objects whose numbers are changing: about 10 MB.
const MOST_POINTS: usize = 80_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Subject {
    Overview,
    Node,
    Vhost(Arc<str>),
    /// Has no series of its own: it is the sum of theirs.
    Vhosts(Vec<Arc<str>>),
    Queue {
        vhost: Arc<str>,
        name: Arc<str>,
    },
    Connection(Arc<str>),
    Channel(Arc<str>, u16),
}

impl Subject {
    fn is_whole_node(&self) -> bool {
        matches!(self, Self::Overview | Self::Node)
    }

    fn retention_ms(&self) -> u64 {
        if self.is_whole_node() { NODE_RETENTION_MS } else { RETENTION_MS }
    }
}

#[derive(Default)]
pub(crate) struct History {
    samples: Mutex<Samples>,
    /// When a rate was last asked for.
    watched_at: AtomicU64,
}

#[derive(Default)]
struct Samples {
    /// An object whose numbers have always been zero has none.
    series: HashMap<Subject, Series>,
    /// The times of the finished rounds of an unbroken run, oldest first.
    rounds: VecDeque<u64>,
    changing: usize,
}

impl Samples {
    fn record(&mut self, now: u64, Reading { subject, values, .. }: Reading) {
        let most = match subject.is_whole_node() {
            true => usize::MAX,
            // A rate needs two, and the round that is under way a third.
            false => (MOST_POINTS / self.changing.max(1)).max(3),
        };
        let since = now.saturating_sub(subject.retention_ms());
        if values.iter().any(|&value| value > 0) || self.series.contains_key(&subject) {
            self.series.entry(subject).or_default().record(now, &values, since, most);
        }
    }

    /// Forgets the objects that are gone.
    fn finish_round(&mut self, now: u64) {
        self.series.retain(|_, series| series.recorded_at == now);
        self.changing = self.series.values().filter(|series| series.is_changing()).count();
        self.rounds.push_back(now);
        while self.rounds.pop_front_if(|at| *at + NODE_RETENTION_MS < now).is_some() {}
    }
}
