//! Applies what has been staged: every queue locked at once, and one record for them all.

use std::sync::Arc;

use hashbrown::HashSet;
use leveret_core::dedup::message_id;
use leveret_core::message::{Batch, Origin};
use leveret_core::queue::{Outcome, Verdict};
use leveret_store::Position;
use parking_lot::MutexGuard;
use tracing::error;

use super::staging::{Closed, Share, Slot, Staging};
use crate::queue::{Seen, State, Work};
use crate::{LiveQueue, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    /// A queue that refuses a message affects nothing else.
    EachAlone,
    /// If any queue refuses any message, nothing is stored or settled.
    AllOrNothing,
}

#[derive(Debug, Default)]
pub struct Committed {
    /// The messages may be confirmed once this is synced.
    pub safe_at: Position,
    /// The numbers of the messages that a queue refused, in order.
    pub refused: Vec<u32>,
}

/// One queue's part in a commit.
struct Part<'a> {
    queue: &'a Arc<LiveQueue>,
    share: &'a mut Share,
    closed: &'a Closed,
    seen: Option<MutexGuard<'a, Seen>>,
}

impl Node {
    /// Leaves `staging` empty. Also gives a queue that is now crowded, if there is one.
    pub(super) fn commit(
        &self,
        work: &mut Work,
        staging: &mut Staging,
        mode: Commit,
    ) -> (Committed, Option<Arc<LiveQueue>>) {
        staging.close();
        let (closed, mut refused) = (&staging.closed, Vec::new());
        let mut parts = Vec::with_capacity(staging.slots.len());
        for Slot { queue, share } in &mut staging.slots {
            let mut part = Part { queue, share, closed, seen: None };
            part.find_duplicates(self, work, &mut refused);
            parts.push(part);
        }
        let mut states: Vec<_> = parts.iter().map(|part| part.queue.state.lock()).collect();
        if mode == Commit::AllOrNothing {
            for (part, state) in parts.iter_mut().zip(&mut states) {
                part.judge(self, work, state, &mut refused);
            }
        }
        let (mut is_kept, mut crowded) = (false, None);
        if mode == Commit::EachAlone || refused.is_empty() {
            for (part, state) in parts.iter_mut().zip(&mut states) {
                part.settle(work, state, mode);
                if mode == Commit::EachAlone {
                    part.judge(self, work, state, &mut refused);
                }
                is_kept |= part.store(self, work, state);
                self.conclude(work, part.queue, state);
                if part.queue.is_crowded() && !part.share.parcels.is_empty() {
                    crowded = Some(part.queue.clone());
                }
            }
        }
        self.append(work);
        // Not just this record: a duplicate is safe only once the first of its kind is.
        let safe_at = if is_kept { self.journaled() } else { Position::default() };
        drop(states);
        drop(parts);
        staging.clear();
        refused.sort_unstable();
        refused.dedup();
        (Committed { safe_at, refused }, crowded)
    }
}

impl Closed {
    /// Each batch of a share, with its messages' numbers.
    fn of<'a>(&'a self, parcels: &'a [usize]) -> impl Iterator<Item = (&'a Batch, &'a [u32])> {
        parcels.iter().map(|&at| {
            let (batch, first) = &self.parcels[at];
            (batch, &self.tickets[*first..][..batch.count() as usize])
        })
    }
}

impl Part<'_> {
    /// Looks the messages' ids up, before any queue is locked since that may read the disk.
    fn find_duplicates(&mut self, node: &Node, work: &Work, refused: &mut Vec<u32>) {
        let Share { parcels, verdicts, ids, .. } = &mut *self.share;
        let since = self.queue.window_start(work.step.now).filter(|_| !parcels.is_empty());
        let Some(since) = since else { return };
        let seen = self.seen.insert(self.queue.seen());
        let mut failure = None;
        for (batch, tickets) in self.closed.of(parcels) {
            for (message, &ticket) in batch.messages().zip(tickets) {
                let from_client = message.envelope.origin == Origin::Client;
                let id = from_client.then(|| message_id(&message.parsed_properties())).flatten();
                let is_known =
                    id.map_or(Ok(false), |id| seen.contains(id, since, &node.storage.shelf));
                // Without an answer, it is neither stored nor confirmed.
                let is_known = is_known.unwrap_or_else(|cause| {
                    refused.push(ticket);
                    failure = Some(cause);
                    true
                });
                verdicts.push(if is_known { Verdict::Duplicate } else { Verdict::Store });
                ids.push(id);
            }
        }
        if let Some(cause) = failure {
            error!(
                "refused messages for {}, whose ids cannot be read: {cause}",
                self.queue.resource()
            );
        }
    }

    /// Completes the verdicts, changing the queue by no more than time would have.
    #[inline]
    fn judge(&mut self, node: &Node, work: &mut Work, state: &mut State, refused: &mut Vec<u32>) {
        let Share { parcels, verdicts, ids, .. } = &mut *self.share;
        let mut admission = None;
        if state.queue.may_refuse() && !parcels.is_empty() {
            node.conclude(work, self.queue, state);
            admission = state.queue.admission(work.step.now);
        }
        if admission.is_none() && ids.is_empty() {
            return;
        }
        verdicts.resize(self.closed.of(parcels).map(|(_, t)| t.len()).sum(), Verdict::Store);
        let mut stored_ids = HashSet::with_capacity(ids.len());
        let messages = self.closed.of(parcels).flat_map(|(batch, t)| batch.messages().zip(t));
        for (at, (message, &ticket)) in messages.enumerate() {
            let (verdict, id) = (&mut verdicts[at], ids.get(at).copied().flatten());
            if *verdict == Verdict::Duplicate || id.is_some_and(|id| stored_ids.contains(&id)) {
                *verdict = Verdict::Duplicate;
            } else if admission.as_mut().is_some_and(|a| a.judge(&message) == Verdict::Refuse) {
                *verdict = Verdict::Refuse;
                refused.push(ticket);
            } else {
                stored_ids.extend(id);
            }
        }
    }

    #[inline]
    fn settle(&mut self, work: &mut Work, state: &mut State, mode: Commit) {
        for &consumer in &self.share.withdrawn {
            state.queue.cancel(consumer, &mut work.step);
        }
        for settlement in &self.share.settlements {
            state.queue.settle(settlement, &mut work.step);
            if mode == Commit::AllOrNothing && settlement.outcome == Outcome::Rejected {
                state.queue.journal_rejection(&settlement.receipt, &mut work.step);
            }
            state.activity.acknowledged += u64::from(settlement.outcome == Outcome::Done);
        }
        if let Some(departed) = self.share.departed.take() {
            departed.finish(state, &mut work.step);
        }
    }

    /// Says whether any of the messages is one that must survive a restart.
    #[inline]
    fn store(&mut self, node: &Node, work: &mut Work, state: &mut State) -> bool {
        if state.queue.is_closed() {
            return false;
        }
        let (mut verdicts, mut ids) = (&self.share.verdicts[..], &self.share.ids[..]);
        let (mut is_any_kept, mut kept_ids) = (false, Vec::new());
        let (now, position) = (work.step.now, work.step.journal_position);
        for (batch, tickets) in self.closed.of(&self.share.parcels) {
            let verdicts = verdicts.split_off(..tickets.len()).unwrap_or_default();
            let ids = ids.split_off(..tickets.len()).unwrap_or_default();
            let is_kept = batch.is_persistent() && self.queue.definition.durable;
            is_any_kept |= is_kept;
            state.queue.enqueue(batch, verdicts, &mut work.step);
            let count =
                |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count() as u64;
            let (duplicates, refused) = (count(Verdict::Duplicate), count(Verdict::Refuse));
            state.activity.duplicates += duplicates;
            state.activity.published += tickets.len() as u64 - duplicates - refused;
            let Some(seen) = &mut self.seen else { continue };
            for (id, _) in ids.iter().zip(verdicts).filter(|(_, v)| **v == Verdict::Store) {
                let Some(id) = *id else { continue };
                seen.ids(is_kept).insert(id, now, position);
                kept_ids.extend(is_kept.then(|| id.to_le_bytes()));
            }
        }
        if !kept_ids.is_empty() {
            work.entries.add_seen(self.queue.id, now, &kept_ids);
        }
        if let Some(seen) = &mut self.seen {
            seen.account(node);
            if seen.wants_work() {
                node.storage.list_for_spill(self.queue, state);
            }
        }
        is_any_kept
    }
}
