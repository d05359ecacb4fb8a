//! Publisher confirms. They go out in order, so a `multiple` never passes an unfinished publish.

use std::collections::VecDeque;

use leveret_broker::{Committed, Position};
use leveret_wire::method::Method;

use crate::output::Output;

#[derive(Default)]
pub(crate) struct Confirms {
    /// The draft's numbers for this channel's publishes.
    staged: Vec<u32>,
    pending: VecDeque<Pending>,
    /// The last publish that has been committed, and the last that has been answered.
    committed: u64,
    answered: u64,
}

/// A run of publishes with one outcome.
struct Pending {
    through: u64,
    safe_at: Position,
    is_stored: bool,
}

impl Confirms {
    #[inline]
    pub(super) fn staged(&mut self, number: u32) {
        self.staged.push(number);
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    pub(super) fn unconfirmed(&self) -> u64 {
        self.committed - self.answered
    }

    /// Says whether any of the publishes were this channel's.
    pub(crate) fn committed(&mut self, Committed { safe_at, refused }: &Committed) -> bool {
        let is_stored = |number: &u32| refused.binary_search(number).is_err();
        for run in self.staged.chunk_by(|a, b| refused.is_empty() || is_stored(a) == is_stored(b)) {
            self.committed += run.len() as u64;
            let (through, is_stored) = (self.committed, is_stored(&run[0]));
            self.pending.push_back(Pending { through, safe_at: *safe_at, is_stored });
        }
        self.staged.drain(..).len() > 0
    }

    /// Answers what is safe, and says how many publishes that confirmed.
    pub(crate) fn send(&mut self, channel: u16, synced: Position, output: &mut Output) -> u64 {
        let mut confirmed = 0;
        while let Some(mut run) = self.pending.pop_front_if(|run| run.safe_at <= synced) {
            while let Some(next) = self
                .pending
                .pop_front_if(|next| next.safe_at <= synced && next.is_stored == run.is_stored)
            {
                run = next;
            }
            let count = run.through - std::mem::replace(&mut self.answered, run.through);
            let (delivery_tag, multiple) = (run.through, count > 1);
            if run.is_stored {
                output.method(channel, Method::BasicAck { delivery_tag, multiple });
                confirmed += count;
            } else {
                output
                    .method(channel, Method::BasicNack { delivery_tag, multiple, requeue: false });
            }
        }
        confirmed
    }
}
