//! Wakes queues when a message expires or falls due, or the queue itself expires.

use std::collections::BTreeMap;
use std::sync::Arc;

use leveret_core::units::{Millis, QueueId};
use leveret_store::StoreError;
use parking_lot::Mutex;

use crate::{Chore, LiveQueue, Node, Pause, Signal};

/// The wall clock may jump, so it is read at least this often.
const LONGEST_SLEEP_MS: u64 = 1000;

/// At most one entry for each queue, which knows its time.
#[derive(Default)]
pub(crate) struct Timers {
    due: Mutex<BTreeMap<(Millis, QueueId), Arc<LiveQueue>>>,
    pub(crate) signal: Signal,
}

impl Timers {
    pub(crate) fn reschedule(&self, queue: &Arc<LiveQueue>, scheduled: &mut Millis, at: Millis) {
        let mut due = self.due.lock();
        due.remove(&(std::mem::replace(scheduled, at), queue.id));
        if at != Millis::NEVER {
            due.insert((at, queue.id), queue.clone());
            if due.keys().next() == Some(&(at, queue.id)) {
                self.signal.raise();
            }
        }
    }
}

pub(crate) struct Timekeeper(pub(crate) Arc<Node>);

impl Chore for Timekeeper {
    fn name(&self) -> &'static str {
        "timers"
    }

    fn signal(&self) -> &Signal {
        &self.0.timers.signal
    }

    fn step(&mut self) -> Result<Pause, StoreError> {
        let node = &self.0;
        let first = node.timers.due.lock().first_key_value().map(|(key, q)| (key.0, q.clone()));
        let Some((at, queue)) = first else { return Ok(Pause::UntilSignal) };
        let now = node.now();
        if at > now {
            return Ok(Pause::millis((at.0 - now.0).min(LONGEST_SLEEP_MS)));
        }
        let is_abandoned = node.change_paced(&queue, |state, step| {
            node.timers.reschedule(&queue, &mut state.scheduled, Millis::NEVER);
            state.queue.abandoned_at() <= step.now
        });
        if is_abandoned {
            node.delete_queue_if(&queue, |queue| queue.abandoned_at() <= now);
        }
        Ok(Pause::None)
    }
}
