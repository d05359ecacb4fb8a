//! The whole node in a few numbers.

use leveret_broker::{Node, Sighting, Totals};
use leveret_core::lane::Tally;
use leveret_core::units::Millis;

/// Exact at the moment when each object was looked at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overview {
    pub connections: u64,
    pub channels: u64,
    pub consumers: u64,
    /// Open channels that have published.
    pub publishers: u64,
    pub exchanges: u64,
    pub queues: u64,
    pub ready: Tally,
    pub unacknowledged: Tally,
    /// In a queue, delayed or awaiting a retry.
    pub held: Tally,
    /// In an `x-delayed-message` exchange.
    pub held_by_exchanges: Tally,
    /// When the ready message that has waited longest was stored.
    pub oldest_ready: Option<Millis>,
    /// Since the node started. None of them ever falls.
    pub totals: Totals,
}

impl Overview {
    pub fn gather(node: &Node) -> Self {
        Self::gather_with(node, drop)
    }

    /// Also hands each connection and queue to `visit`, which saves a second look at them.
    pub fn gather_with(node: &Node, mut visit: impl FnMut(Sighting)) -> Self {
        let exchanges = node.vhosts().iter().map(|vhost| vhost.exchange_count() as u64).sum();
        let mut overview = Self { exchanges, ..Self::default() };
        overview.totals = node.census(|sighting| {
            overview.count(&sighting);
            visit(sighting);
        });
        overview
    }

    /// Adds one object, but not its counters.
    pub fn count(&mut self, sighting: &Sighting) {
        let add = |sum: &mut Tally, more: Tally| *sum = [*sum, more].into_iter().sum();
        match sighting {
            Sighting::Connection(_, report) => {
                self.connections += 1;
                for channel in &report.channels {
                    self.channels += 1;
                    self.consumers += channel.consumers.len() as u64;
                    self.publishers += u64::from(channel.published > 0);
                }
            }
            Sighting::Queue(_, report) => {
                self.queues += 1;
                add(&mut self.ready, report.status.ready);
                add(&mut self.unacknowledged, report.status.unacknowledged);
                add(&mut self.held, report.status.held);
                self.oldest_ready = self.oldest_ready.into_iter().chain(report.oldest_ready).min();
            }
            Sighting::DelayLine(_, report) => add(&mut self.held_by_exchanges, report.status.held),
        }
    }
}
