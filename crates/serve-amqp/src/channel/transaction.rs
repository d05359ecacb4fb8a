//! Publishes and settlements that wait for `tx.commit`, and then apply all together or not at all.

use leveret_broker::{Client, Commit, Draft, Publication, Routed};
use leveret_core::queue::Outcome;

use super::ledger::Entry;
use super::{Channel, Context};
use crate::fault::{Result, precondition};
use crate::session::Link;

#[derive(Default)]
pub(super) struct Transaction {
    pub(super) draft: Draft,
    pub(super) settled: Vec<(Entry, Outcome)>,
    /// The frames of the messages that have no route.
    pub(super) returns: Vec<u8>,
}

impl Transaction {
    pub(super) fn stage(
        &mut self,
        publication: Publication<'_>,
        client: &mut Client,
        link: &Link,
    ) -> Result<Routed> {
        let most = link.server.options.max_transaction_bytes;
        if self.draft.bytes() > most {
            return Err(precondition(format!(
                "a transaction may hold {most} bytes of messages; commit more often"
            )));
        }
        let routed = client.stage(&mut self.draft, publication);
        self.draft.suspend();
        Ok(routed?)
    }
}

impl Channel {
    fn transaction(&mut self) -> Result<&mut Transaction> {
        self.transaction.as_deref_mut().ok_or_else(|| precondition("channel is not transactional"))
    }

    pub(super) fn commit_transaction(&mut self, cx: &mut Context<'_>) -> Result {
        self.transaction()?;
        let Some(mut transaction) = self.transaction.take() else { return Ok(()) };
        let Transaction { draft, settled, returns } = &mut *transaction;
        for (entry, outcome) in &*settled {
            entry.stage(&self.sources[entry.source], *outcome, draft);
        }
        let is_applied = cx.client.commit(draft, Commit::AllOrNothing).refused.is_empty();
        if is_applied {
            settled.drain(..).for_each(|(entry, outcome)| self.note_settled(&entry, outcome));
            self.release_credit();
            cx.output.bytes.append(&mut std::mem::take(returns));
            cx.wait_for_sync();
        }
        self.transaction = Some(transaction);
        if is_applied { Ok(()) } else { Err(precondition("partial tx completion")) }
    }

    /// The deliveries that it had settled are unsettled again.
    pub(super) fn roll_back(&mut self) -> Result {
        let settled = std::mem::take(self.transaction()?).settled;
        self.ledger.restore(settled.into_iter().map(|(entry, _)| entry));
        Ok(())
    }
}
