//! Gathers the queues and exchanges that one message reaches.

use hashbrown::HashSet;

use super::{ExchangeId, Target};
use crate::units::QueueId;

/// From this length on, repeats are dropped before the list of queues may grow.
const COMPACT_FROM: usize = 1024;

#[derive(Default)]
pub(super) struct Found {
    pub queues: Vec<QueueId>,
    /// Reached, and still to be routed through.
    pub pending: Vec<ExchangeId>,
    reached: HashSet<ExchangeId>,
    /// Set by every `add`, repeats too.
    pub matched: bool,
}

impl Found {
    #[inline]
    pub fn clear(&mut self) {
        self.queues.clear();
        self.reached.clear();
    }

    #[inline]
    pub fn add(&mut self, target: Target) {
        self.matched = true;
        match target {
            Target::Queue(id) => {
                if self.queues.len() == self.queues.capacity() {
                    self.make_room();
                }
                self.queues.push(id);
            }
            Target::Exchange(id) => self.add_exchange(id),
        }
    }

    #[inline]
    pub fn compact(&mut self) {
        if self.queues.len() > 1 {
            self.queues.sort_unstable();
            self.queues.dedup();
        }
    }

    fn add_exchange(&mut self, id: ExchangeId) {
        if self.reached.insert(id) {
            self.pending.push(id);
        }
    }

    /// Keeps memory in step with the number of queues, however many keys and paths lead to them.
    #[cold]
    fn make_room(&mut self) {
        if self.queues.len() >= COMPACT_FROM {
            self.compact();
            self.queues.reserve(self.queues.len());
        }
    }
}
