//! What goes into and comes out of a change to a queue.

use std::ops::Range;
use std::task::Waker;

use crate::lane::{LaneId, Load, Run};
use crate::units::Millis;

/// The caller sets the inputs, carries out the effects, and reuses the whole.
#[derive(Debug, Default)]
pub struct Step {
    pub now: Millis,
    /// The journal has reached at least this position; this step's facts will lie beyond it.
    pub journal_position: u64,
    /// Storage is far behind, so dead letters, retries and due messages wait, as publishers do.
    pub is_swamped: bool,
    /// To be journaled in one record, in this order, before the queue changes again.
    pub facts: Vec<Fact>,
    /// Consumers that have something to take.
    pub wakers: Vec<Waker>,
    /// Reads that the queue is waiting for.
    pub loads: Vec<Load>,
}

/// A durable change to a queue. Applying one twice does no harm, so replay may start early.
///
/// `kept_bytes` is the size of the lane's persistent bodies after the change.
#[derive(Clone, Debug)]
pub enum Fact {
    Enqueued {
        lane: LaneId,
        run: Run,
        kept_bytes: u64,
    },
    Settled {
        lane: LaneId,
        offsets: Range<u64>,
        kept_bytes: u64,
    },
    /// A message that awaits a retry keeps its order key's other messages waiting.
    KeyHeld(u64),
    KeyFreed(u64),
    /// A transaction has rejected the message at this offset, which is yet to depart.
    Rejected(LaneId, u64),
    RejectionDone(LaneId, u64),
}

impl Step {
    #[inline]
    pub(crate) fn settled(&mut self, lane: LaneId, offsets: Range<u64>, kept_bytes: u64) {
        if let Some(Fact::Settled { lane: last_lane, offsets: last, kept_bytes: last_bytes }) =
            self.facts.last_mut()
            && *last_lane == lane
            && last.end == offsets.start
        {
            last.end = offsets.end;
            *last_bytes = kept_bytes;
        } else {
            self.facts.push(Fact::Settled { lane, offsets, kept_bytes });
        }
    }
}
