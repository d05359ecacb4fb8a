//! The consumer timeout: takes back what a consumer has held for too long.

use std::collections::VecDeque;
use std::time::Duration;

use leveret_core::queue::Outcome;
use tokio::time::Instant;

use super::{Channel, Context};
use crate::fault::{Result, precondition};

/// Deadlines are rounded up to a share of the timeout, so that a busy consumer has few of them.
const STEPS: u32 = 32;
const LONGEST_STEP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Deadlines {
    /// When the deliveries up to a tag are overdue, the earliest first.
    due: VecDeque<(Instant, u64)>,
    /// What the last delivery was given.
    pub(super) timeout_ms: Option<u64>,
}

fn bring_forward(next_timeout: &mut Option<Instant>, at: Instant) {
    *next_timeout = Some(next_timeout.map_or(at, |next| next.min(at)));
}

impl Deadlines {
    #[inline]
    pub(super) fn add(
        &mut self,
        through: u64,
        timeout_ms: Option<u64>,
        next_timeout: &mut Option<Instant>,
    ) {
        self.timeout_ms = timeout_ms;
        let Some(timeout) = timeout_ms.map(Duration::from_millis) else { return };
        let step = (timeout / STEPS).min(LONGEST_STEP);
        let Some(latest) = Instant::now().checked_add(timeout + step) else { return };
        match self.due.back_mut() {
            Some((at, last)) if *at >= latest - step => *last = through,
            _ => {
                self.due.push_back((latest, through));
                bring_forward(next_timeout, latest);
            }
        }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.due.clear();
    }

    /// The last tag that is overdue, unless it has been settled.
    fn pop_overdue(&mut self, now: Instant) -> Option<u64> {
        std::iter::from_fn(|| self.due.pop_front_if(|(at, _)| *at <= now))
            .last()
            .map(|(_, tag)| tag)
    }
}

impl Channel {
    pub(crate) fn reclaim_overdue(&mut self, now: Instant, cx: &mut Context<'_>) -> Result {
        let mut overdue = Vec::new();
        for (at, source) in &mut self.sources {
            overdue.extend(source.deadlines.pop_overdue(now).map(|through| (at, through)));
            source
                .deadlines
                .due
                .front()
                .into_iter()
                .for_each(|&(due, _)| bring_forward(cx.next_timeout, due));
        }
        overdue.into_iter().try_for_each(|(source, through)| self.reclaim(source, through, cx))
    }

    /// A consumer that has let one delivery lapse loses all of them, and is cancelled.
    fn reclaim(&mut self, at: usize, through: u64, cx: &mut Context<'_>) -> Result {
        let source = &self.sources[at];
        let mut lapsed = self.ledger.iter_mut().take_while(|entry| entry.tag <= through);
        if !lapsed.any(|entry| entry.source == at && entry.receipt.is_some()) {
            return Ok(());
        }
        drop(lapsed);
        source.withdraw(&mut cx.workspace.draft);
        let last = if source.creditor.is_some() { u64::MAX } else { through };
        for entry in self.ledger.iter_mut().filter(|entry| entry.source == at && entry.tag <= last)
        {
            entry.stage(source, Outcome::Returned, &mut cx.workspace.draft);
            self.released += u32::from(entry.receipt.take().is_some() && source.creditor.is_some());
        }
        let (is_told, timeout_ms) =
            (cx.link.client_supports("consumer_cancel_notify"), source.deadlines.timeout_ms);
        self.commit_settled(cx);
        if !is_told {
            return Err(precondition(format!(
                "delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. \
                 Acknowledge sooner, or raise x-consumer-timeout",
                self.number,
                timeout_ms.unwrap_or(0)
            )));
        }
        self.dismiss(at, cx);
        Ok(())
    }
}
