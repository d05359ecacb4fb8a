//! The one way in which a queue changes: lock, change, advance, journal, unlock, then wake.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use leveret_core::rules::QueueRules;
use leveret_core::step::Step;
use leveret_core::units::Millis;
use leveret_store::Position;

use super::{LiveQueue, State};
use crate::Node;
use crate::publish::Departures;
use crate::storage::Entries;

/// What changes to queues have left to do. Each thread reuses one.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) step: Step,
    pub(crate) entries: Entries,
    /// Queues with messages to be routed onward.
    pub(crate) departing: Vec<Arc<LiveQueue>>,
    pub(crate) departures: Option<Box<Departures>>,
    /// A chore serves all queues, so it gives none of them a long turn.
    pub(crate) is_chore: bool,
    /// The end of the last record that this work appended.
    pub(crate) journaled: Position,
}

thread_local! {
    static WORK: Cell<Option<Box<Work>>> = const { Cell::new(None) };
}

impl Node {
    /// Runs `job`, then all that follows from it. The caller holds none of the node's locks.
    #[inline]
    pub(crate) fn work<R>(&self, job: impl FnOnce(&mut Work) -> R) -> R {
        let mut work = WORK.take().unwrap_or_default();
        work.step.now = self.now();
        work.step.journal_position = self.storage.log.appended().0;
        (work.is_chore, work.step.is_swamped) = (false, false);
        work.journaled = Position::default();
        let result = job(&mut work);
        if !work.departing.is_empty() {
            self.route_departures(&mut work);
        }
        work.step.wakers.drain(..).for_each(Waker::wake);
        WORK.set(Some(work));
        result
    }

    pub(crate) fn change<R>(
        &self,
        queue: &Arc<LiveQueue>,
        edit: impl FnOnce(&mut State, &mut Step) -> R,
    ) -> R {
        self.work(|work| self.change_in(work, queue, edit))
    }

    /// For a chore, which could otherwise move a whole backlog faster than storage takes it.
    pub(crate) fn change_paced<R>(
        &self,
        queue: &Arc<LiveQueue>,
        edit: impl FnOnce(&mut State, &mut Step) -> R,
    ) -> R {
        self.work(|work| {
            work.is_chore = true;
            self.change_in(work, queue, |state, step| {
                step.is_swamped = self.is_swamped()
                    || self.is_overrun(queue)
                    || state.outlet.upgrade().is_some_and(|outlet| self.is_overrun(&outlet));
                edit(state, step)
            })
        })
    }

    /// Well past the size at which publishers wait, so that they cannot keep timers waiting.
    fn is_overrun(&self, queue: &LiveQueue) -> bool {
        queue.is_crowded() && queue.unspilled_bytes() > 16 * self.settings.budget.backlog
    }

    #[inline]
    pub(crate) fn change_in<R>(
        &self,
        work: &mut Work,
        queue: &Arc<LiveQueue>,
        edit: impl FnOnce(&mut State, &mut Step) -> R,
    ) -> R {
        let mut state = queue.state.lock();
        let result = edit(&mut state, &mut work.step);
        self.conclude(work, queue, &mut state);
        self.append(work);
        result
    }

    /// Advances a changed queue and takes over its effects. It stays locked until `append`.
    pub(crate) fn conclude(&self, work: &mut Work, queue: &Arc<LiveQueue>, state: &mut State) {
        let step = &mut work.step;
        state.queue.advance(step);
        if !step.facts.is_empty() || state.queue.has_retired_extents() {
            self.storage.mark_dirty(queue, state);
            work.entries.add_facts(queue.id, &mut step.facts);
        }
        if !step.loads.is_empty() {
            self.storage.loads.request(queue, &mut step.loads);
        }
        // A timer that comes too soon does no harm, so a busy queue seldom touches them.
        if state.queue.wake_at() < state.scheduled {
            self.timers.reschedule(queue, &mut state.scheduled, state.queue.wake_at());
        }
        if state.queue.has_departures() && !state.is_departing {
            work.departing.push(queue.clone());
        }
        self.weigh(queue, state);
    }

    /// Journals what has been concluded, as one record.
    #[inline]
    pub(crate) fn append(&self, work: &mut Work) {
        if !work.entries.is_empty() {
            work.journaled = self.storage.log.append(&mut work.entries);
        }
    }

    /// Counts the queue's memory, and has its backlog spilled.
    fn weigh(&self, queue: &Arc<LiveQueue>, state: &mut State) {
        let bytes = state.queue.unspilled_bytes() as u64;
        let before = queue.unspilled.load(Relaxed);
        if bytes != before {
            queue.unspilled.store(bytes, Relaxed);
            self.account_memory(before, bytes);
        }
        let most = self.settings.budget.backlog;
        let backlog = if bytes < most { 0 } else { state.queue.backlog_bytes() as u64 };
        if backlog >= most {
            self.storage.list_for_spill(queue, state);
        }
        let is_crowded = backlog > 2 * most;
        if is_crowded != queue.is_crowded() {
            queue.crowded.store(is_crowded, Relaxed);
            if !is_crowded {
                self.pressure.relieve();
            }
        }
    }

    pub(crate) fn account_memory(&self, before: u64, after: u64) {
        let growth = after.wrapping_sub(before);
        let total = self.pressure.unspilled.fetch_add(growth, Relaxed);
        let budget = self.settings.budget.memory;
        if total <= budget && total.wrapping_add(growth) > budget {
            self.storage.housekeeping.raise();
        }
    }

    pub(crate) fn set_rules(&self, work: &mut Work, queue: &Arc<LiveQueue>, rules: QueueRules) {
        queue.deduplication_window_ms.store(rules.deduplication_window_ms.unwrap_or(0), Relaxed);
        self.change_in(work, queue, |state, step| state.queue.set_rules(rules, step));
    }

    /// Ends the life of a locked queue. Its deletion is journaled at the next `append`.
    pub(crate) fn close(&self, work: &mut Work, queue: &Arc<LiveQueue>, state: &mut State) {
        state.queue.close(&mut work.step);
        self.conclude(work, queue, state);
        self.timers.reschedule(queue, &mut state.scheduled, Millis::NEVER);
        queue.deduplication_window_ms.store(0, Relaxed);
        if queue.definition.durable {
            work.entries.add_change(crate::storage::keys::drop_queue(queue.id));
        }
        // The checkpoint lets go of its ids, and of its place in the journal.
        if queue.definition.durable || queue.has_seen() {
            self.storage.mark_dirty(queue, state);
        }
        let report = queue.report_from(state);
        self.totals.lock().add_queue(&report);
    }
}
