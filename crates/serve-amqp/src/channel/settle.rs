//! Acknowledgements, rejections and requeues.

use std::task::Wake;

use leveret_broker::{Commit, Draft};
use leveret_core::queue::{Outcome, Settlement};

use super::consume::Source;
use super::ledger::Entry;
use super::{Channel, Context};
use crate::fault::{Result, precondition};

impl Entry {
    #[inline]
    pub(super) fn stage(&self, source: &Source, outcome: Outcome, draft: &mut Draft) {
        if let Some(receipt) = self.receipt {
            draft.settle(&source.queue, Settlement { receipt, outcome, consumer: source.creditor });
        }
    }
}

impl Channel {
    #[inline]
    pub(crate) fn ack(&mut self, tag: u64, multiple: bool, cx: &mut Context<'_>) -> Result {
        self.settle(tag, multiple, Outcome::Done, cx)
    }

    /// Unlike a nack, this counts against the delivery limit.
    pub(crate) fn reject(&mut self, tag: u64, requeue: bool, cx: &mut Context<'_>) -> Result {
        self.settle(tag, false, if requeue { Outcome::Failed } else { Outcome::Rejected }, cx)
    }

    pub(crate) fn nack(
        &mut self,
        tag: u64,
        multiple: bool,
        requeue: bool,
        cx: &mut Context<'_>,
    ) -> Result {
        self.settle(tag, multiple, if requeue { Outcome::Returned } else { Outcome::Rejected }, cx)
    }

    #[inline]
    fn settle(
        &mut self,
        tag: u64,
        multiple: bool,
        outcome: Outcome,
        cx: &mut Context<'_>,
    ) -> Result {
        let draft = &mut cx.workspace.draft;
        let through = match (self.ledger.find(tag), multiple) {
            (Some(at), false) => {
                let entry = self.ledger.take(at);
                self.settle_entry(entry, outcome, draft);
                return Ok(());
            }
            (Some(_), true) => tag,
            (None, true) if tag == 0 => u64::MAX,
            (None, _) => return Err(precondition(format!("unknown delivery tag {tag}"))),
        };
        while let Some(entry) = self.ledger.take_through(through) {
            self.settle_entry(entry, outcome, draft);
        }
        Ok(())
    }

    #[inline]
    fn settle_entry(&mut self, entry: Entry, outcome: Outcome, draft: &mut Draft) {
        match &mut self.transaction {
            Some(transaction) => transaction.settled.push((entry, outcome)),
            None => {
                entry.stage(&self.sources[entry.source], outcome, draft);
                self.note_settled(&entry, outcome);
            }
        }
    }

    #[inline]
    pub(super) fn note_settled(&mut self, entry: &Entry, outcome: Outcome) {
        let source = &mut self.sources[entry.source];
        self.released += u32::from(entry.receipt.is_some() && source.creditor.is_some());
        self.acknowledged += u64::from(outcome == Outcome::Done);
        source.unsettled -= 1;
        if source.unsettled == 0 {
            source.deadlines.clear();
            self.forget_if_spent(entry.source);
        }
    }

    /// At once, even in a transaction.
    pub(super) fn requeue_all(&mut self, outcome: Outcome, cx: &mut Context<'_>) {
        while let Some(entry) = self.ledger.take_through(u64::MAX) {
            entry.stage(&self.sources[entry.source], outcome, &mut cx.workspace.draft);
            self.note_settled(&entry, outcome);
        }
        self.commit_settled(cx);
    }

    pub(super) fn commit_settled(&mut self, cx: &mut Context<'_>) {
        if !cx.workspace.draft.is_empty() {
            cx.client.commit(&mut cx.workspace.draft, Commit::EachAlone);
        }
        self.release_credit();
    }

    /// Call it after the settlements' commit, so that a requeued message goes before a later one.
    pub(crate) fn release_credit(&mut self) {
        if self.released > 0 {
            self.credit.release(std::mem::take(&mut self.released));
            self.offer_shared_credit();
        }
    }

    /// Has each consumer's queue look again, if they share a limit.
    pub(super) fn offer_shared_credit(&mut self) {
        if self.global_prefetch > 0 {
            self.ring_all();
        }
    }

    /// They take turns to be first, since the first may take all the room.
    pub(super) fn ring_all(&mut self) {
        let count = self.consumers.len();
        self.first_rung = (self.first_rung + 1) % count.max(1);
        let consumers = self.sources.iter().filter_map(|(_, source)| source.consumer.as_ref());
        let in_turn = consumers.cycle().skip(self.first_rung).take(count);
        in_turn.for_each(|consumer| consumer.bell.wake_by_ref());
    }
}
