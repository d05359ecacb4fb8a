//! Sorts messages into batches by where they go, keeping each queue's in order.
//!
//! A queue is in at most one open batch at a time: its own, or the one that several share.

use std::sync::Arc;

use hashbrown::HashMap;
use leveret_core::message::{Batch, BatchBuilder, Envelope, Message};
use leveret_core::queue::{ConsumerId, Settlement, Verdict};
use leveret_core::topology::{ExchangeId, RouteInput, Routes, delay_ms};
use leveret_core::units::{Millis, QueueId};
use leveret_wire::properties::Properties;

use super::envelope::due_after;
use crate::LiveQueue;
use crate::vhost::Tables;

/// A message whose copies would take more than this is shared, even in a batch of one.
const MOST_COPIED_BYTES: usize = 4 << 10;
/// What a staged message takes besides its properties and body, roughly.
const OVERHEAD_BYTES: usize = 64;
const MOST_SPARE_SHARES: usize = 256;
/// One acknowledgement can settle millions, and a thread's draft lasts as long as the thread.
const KEPT_SETTLEMENTS: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Staging {
    pub(super) slots: Vec<Slot>,
    slot_of: HashMap<QueueId, usize>,
    spare_shares: Vec<Share>,
    pub(super) closed: Closed,
    pub(super) routes: Routes,
    /// The slots that the next message goes to, and those of the one before.
    targets: Vec<usize>,
    last_targets: Vec<usize>,
    is_repeat: bool,
    /// For `targets`, unless it is empty.
    shared: Open,
    pub(super) next_ticket: u32,
    pub(super) bytes: usize,
}

pub(super) struct Slot {
    pub(super) queue: Arc<LiveQueue>,
    pub(super) share: Share,
}

/// What one queue gets.
#[derive(Default)]
pub(super) struct Share {
    open: Open,
    /// Places in [`Closed::parcels`].
    pub(super) parcels: Vec<usize>,
    pub(super) settlements: Vec<Settlement>,
    pub(super) withdrawn: Vec<ConsumerId>,
    /// For each message in turn, if the queue deduplicates or may refuse.
    pub(super) verdicts: Vec<Verdict>,
    pub(super) ids: Vec<Option<u128>>,
    /// Its own departures, which have been staged for other queues.
    pub(super) departed: Option<super::departures::Departed>,
}

#[derive(Default)]
pub(super) struct Closed {
    /// Each batch, and where its messages' numbers start in `tickets`.
    pub(super) parcels: Vec<(Batch, usize)>,
    pub(super) tickets: Vec<u32>,
}

#[derive(Default)]
struct Open {
    builder: BatchBuilder,
    persistent: bool,
    tickets: Vec<u32>,
}

impl Open {
    #[inline]
    fn takes(&self, persistent: bool) -> bool {
        self.tickets.is_empty() || (self.persistent == persistent && !self.builder.is_full())
    }

    #[inline]
    fn push(&mut self, message: &Message<'_>, persistent: bool, ticket: u32) {
        self.builder.push(message);
        self.persistent = persistent;
        self.tickets.push(ticket);
    }

    fn close(&mut self, closed: &mut Closed) -> Option<usize> {
        self.tickets.first()?;
        closed.parcels.push((self.builder.finish(self.persistent), closed.tickets.len()));
        closed.tickets.append(&mut self.tickets);
        Some(closed.parcels.len() - 1)
    }
}

impl Share {
    fn close(&mut self, closed: &mut Closed) {
        self.parcels.extend(self.open.close(closed));
    }

    #[inline]
    fn push(&mut self, message: &Message<'_>, persistent: bool, ticket: u32, closed: &mut Closed) {
        if !self.open.takes(persistent) {
            self.close(closed);
        }
        self.open.push(message, persistent, ticket);
    }
}

impl Staging {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.next_ticket == 0
    }

    #[inline]
    fn slot(&mut self, queue: &Arc<LiveQueue>) -> usize {
        if self.slots.last().is_some_and(|last| last.queue.id == queue.id) {
            return self.slots.len() - 1;
        }
        *self.slot_of.entry(queue.id).or_insert_with(|| {
            let share = self.spare_shares.pop().unwrap_or_default();
            self.slots.push(Slot { queue: queue.clone(), share });
            self.slots.len() - 1
        })
    }

    pub(super) fn share(&mut self, queue: &Arc<LiveQueue>) -> &mut Share {
        let at = self.slot(queue);
        &mut self.slots[at].share
    }

    #[inline]
    pub(super) fn settle(&mut self, queue: &Arc<LiveQueue>, settlement: Settlement) {
        self.share(queue).settlements.push(settlement);
    }

    /// Routes a message, to decide where it and those after it are pushed.
    #[inline]
    pub(super) fn aim(
        &mut self,
        tables: &Tables,
        exchange: ExchangeId,
        input: &RouteInput<'_>,
        accepts: impl Fn(&LiveQueue) -> bool,
    ) {
        tables.topology.route(exchange, input, &mut self.routes);
        let mut targets = std::mem::take(&mut self.last_targets);
        targets.clear();
        for at in 0..self.routes.queues().len() {
            let id = self.routes.queues()[at];
            if let Some(queue) = tables.topology.queue_by_id(id).filter(|queue| accepts(queue)) {
                targets.push(self.slot(queue));
            }
        }
        self.is_repeat = targets == self.targets || self.next_ticket == 0;
        if !self.is_repeat {
            self.close_shared();
        }
        self.last_targets = std::mem::replace(&mut self.targets, targets);
    }

    /// Puts the message that was just aimed in the delay lines that hold it, and counts them.
    #[inline]
    pub(super) fn delay(
        &mut self,
        tables: &Tables,
        message: &Message<'_>,
        properties: &Properties<'_>,
        now: Millis,
    ) -> usize {
        for at in 0..self.routes.delayed().len() {
            let exchange = tables.topology.exchange_by_id(self.routes.delayed()[at]);
            let Some(line) = tables.delay_lines.get(exchange.name.as_str()) else { continue };
            let due = Some(due_after(now, delay_ms(properties).unwrap_or(0)));
            let held = Message { envelope: Envelope { due, ..message.envelope }, ..*message };
            let slot = self.slot(line);
            // Kept whatever its delivery mode, as RabbitMQ's plugin kept it.
            self.slots[slot].share.push(&held, true, self.next_ticket, &mut self.closed);
        }
        self.routes.delayed().len()
    }

    /// Gives the message its number and puts it in the queues last aimed at, which it counts.
    #[inline]
    pub(super) fn push(&mut self, message: &Message<'_>, persistent: bool) -> usize {
        let (ticket, copies) = (self.next_ticket, self.targets.len());
        let bytes = message.properties.len() + message.body.len() + OVERHEAD_BYTES;
        self.next_ticket += 1;
        self.bytes += bytes;
        if copies > 1 && (self.is_repeat || bytes * copies > MOST_COPIED_BYTES) {
            if !self.shared.takes(persistent) {
                self.close_shared();
            }
            if self.shared.tickets.is_empty() {
                self.targets.iter().for_each(|&at| self.slots[at].share.close(&mut self.closed));
            }
            self.shared.push(message, persistent, ticket);
        } else {
            for &at in &self.targets {
                self.slots[at].share.push(message, persistent, ticket, &mut self.closed);
            }
        }
        self.is_repeat = true;
        copies
    }

    fn close_shared(&mut self) {
        if let Some(parcel) = self.shared.close(&mut self.closed) {
            self.targets.iter().for_each(|&at| self.slots[at].share.parcels.push(parcel));
        }
    }

    /// Closes every batch, and puts the slots in the order in which queues are locked.
    pub(super) fn close(&mut self) {
        self.close_shared();
        self.slots.iter_mut().for_each(|slot| slot.share.close(&mut self.closed));
        self.slots.sort_unstable_by_key(|slot| slot.queue.id);
    }

    /// Gets ready for more, after `close`.
    pub(super) fn clear(&mut self) {
        for Slot { mut share, .. } in self.slots.drain(..).rev() {
            if self.spare_shares.len() < MOST_SPARE_SHARES {
                share.parcels.clear();
                share.settlements.clear();
                share.settlements.shrink_to(KEPT_SETTLEMENTS);
                share.withdrawn.clear();
                share.verdicts.clear();
                share.ids.clear();
                share.departed = None;
                self.spare_shares.push(share);
            }
        }
        self.slot_of.clear();
        self.targets.clear();
        self.closed.parcels.clear();
        self.closed.tickets.clear();
        (self.next_ticket, self.bytes) = (0, 0);
    }
}
