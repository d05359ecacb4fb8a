//! A queue's consumers: whose turn it is, who has room, and what each is yet to pick up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use slab::Slab;

use super::SharedCredit;
use crate::lane::Receipt;
use crate::message::{Batch, Message};
use crate::step::Step;

/// A consumer that stops reading holds back no more than this from the others.
const OUTBOX_BYTES: usize = 512 << 10;
/// What a delivery weighs besides its properties and body.
const PARCEL_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConsumerId {
    slot: u32,
    /// Counts up, so it tells a slot's tenants apart and says who is oldest.
    serial: u64,
}

#[derive(Clone, Debug)]
pub enum Acknowledgement {
    /// A message is settled as the consumer picks it up.
    Automatic,
    /// A `prefetch` of zero means no limit.
    Manual { prefetch: u16, shared: Arc<SharedCredit> },
}

#[derive(Clone, Debug)]
pub struct ConsumerOptions {
    pub acknowledgement: Acknowledgement,
    pub priority: i64,
    pub exclusive: bool,
    /// Woken when the outbox stops being empty, or the queue is deleted.
    pub waker: Waker,
}

/// Deliveries on their way to one consumer.
#[derive(Debug, Default)]
pub struct Outbox {
    batches: Vec<Batch>,
    parcels: Vec<Parcel>,
    bytes: usize,
}

#[derive(Clone, Copy, Debug)]
struct Parcel {
    receipt: Receipt,
    batch: u32,
    index: u32,
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.parcels.is_empty()
    }

    /// Each message, with its receipt and whether it may have been delivered before.
    #[inline]
    pub fn deliveries(&self) -> impl Iterator<Item = (Message<'_>, Receipt, bool)> {
        self.parcels.iter().map(|&Parcel { receipt, batch, index }| {
            (self.batches[batch as usize].message(index), receipt, receipt.redelivered)
        })
    }

    pub fn len(&self) -> usize {
        self.parcels.len()
    }

    pub fn redeliveries(&self) -> usize {
        self.receipts().filter(|receipt| receipt.redelivered).count()
    }

    pub fn clear(&mut self) {
        self.batches.clear();
        self.parcels.clear();
        self.bytes = 0;
    }

    pub(super) fn receipts(&self) -> impl ExactSizeIterator<Item = &Receipt> {
        self.parcels.iter().map(|parcel| &parcel.receipt)
    }

    #[inline]
    pub(super) fn push(&mut self, batch: &Batch, index: u32, receipt: Receipt) {
        if !self.batches.last().is_some_and(|last| last.is(batch)) {
            self.batches.push(batch.clone());
        }
        self.bytes += batch.entry_range(index).len() + PARCEL_BYTES;
        self.parcels.push(Parcel { receipt, batch: self.batches.len() as u32 - 1, index });
    }
}

#[derive(Debug)]
struct Consumer {
    serial: u64,
    options: ConsumerOptions,
    outbox: Outbox,
    /// Deliveries that count against `prefetch`, those in the outbox included.
    outstanding: u64,
    /// Deliveries in the outbox that the shared credit has not been told of.
    uncharged: u32,
    in_line: bool,
}

impl Consumer {
    fn room(&self) -> u64 {
        let in_outbox = (OUTBOX_BYTES.saturating_sub(self.outbox.bytes)).div_ceil(PARCEL_BYTES);
        (in_outbox as u64).min(match &self.options.acknowledgement {
            Acknowledgement::Automatic => u64::MAX,
            Acknowledgement::Manual { prefetch: 0, shared } => shared.room(),
            Acknowledgement::Manual { prefetch, shared } => {
                u64::from(*prefetch).saturating_sub(self.outstanding).min(shared.room())
            }
        })
    }

    /// Uses up room for one delivery, if there is any.
    #[inline]
    fn claim(&mut self) -> bool {
        if self.outbox.bytes >= OUTBOX_BYTES {
            return false;
        }
        if let Acknowledgement::Manual { prefetch, shared } = &self.options.acknowledgement {
            if *prefetch > 0 && self.outstanding >= u64::from(*prefetch) {
                return false;
            }
            if !shared.is_limited() {
                self.uncharged += 1;
            } else if !shared.try_claim() {
                return false;
            }
            self.outstanding += 1;
        }
        true
    }

    /// Swaps the outbox for an empty one.
    fn hand_over(&mut self, outbox: &mut Outbox) {
        std::mem::swap(&mut self.outbox, outbox);
        if let Acknowledgement::Manual { shared, .. } = &self.options.acknowledgement {
            shared.charge(std::mem::take(&mut self.uncharged));
        }
    }
}

/// The consumers of one priority that had room when last seen, in the order of their turns.
#[derive(Debug)]
struct Line {
    priority: i64,
    slots: VecDeque<u32>,
}

#[derive(Debug)]
pub(super) struct Consumers {
    all: Slab<Consumer>,
    /// The highest priority first.
    lines: Vec<Line>,
    next_serial: u64,
    single_active: bool,
    /// The only consumer that is served, if the queue has a single active one.
    active: Option<u32>,
}

impl Consumers {
    pub(super) fn new(single_active: bool) -> Self {
        Self { all: Slab::new(), lines: Vec::new(), next_serial: 0, single_active, active: None }
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn is_active(&self, id: ConsumerId) -> bool {
        self.active.is_none_or(|active| active == id.slot)
    }

    /// None if an exclusive consumer is in the way, or this one cannot be exclusive.
    pub(super) fn add(&mut self, options: ConsumerOptions) -> Option<ConsumerId> {
        let first = self.all.iter().next().map(|(_, consumer)| consumer);
        if first.is_some_and(|first| first.options.exclusive || options.exclusive)
            || (options.exclusive && self.single_active)
        {
            return None;
        }
        let serial = self.next_serial;
        self.next_serial += 1;
        let outbox = Outbox::default();
        let consumer =
            Consumer { serial, options, outbox, outstanding: 0, uncharged: 0, in_line: false };
        let slot = self.all.insert(consumer) as u32;
        self.active = self.active.or(Some(slot).filter(|_| self.single_active));
        self.line_up(slot);
        Some(ConsumerId { slot, serial })
    }

    /// Gives what the consumer had not picked up.
    pub(super) fn remove(&mut self, id: ConsumerId) -> Option<Outbox> {
        self.get(id)?;
        let mut consumer = self.all.remove(id.slot as usize);
        self.lines.retain_mut(|line| {
            line.slots.retain(|&slot| slot != id.slot);
            !line.slots.is_empty()
        });
        if self.active == Some(id.slot) {
            let oldest = self.all.iter().min_by_key(|(_, consumer)| consumer.serial);
            self.active = oldest.map(|(slot, _)| slot as u32);
            self.active.into_iter().for_each(|slot| self.line_up(slot));
        }
        Some(Self::empty_outbox(&mut consumer))
    }

    fn empty_outbox(consumer: &mut Consumer) -> Outbox {
        let mut outbox = Outbox::default();
        consumer.hand_over(&mut outbox);
        if let Acknowledgement::Manual { shared, .. } = &consumer.options.acknowledgement {
            shared.release(outbox.parcels.len() as u32);
        }
        outbox
    }

    /// Wakes every consumer, to pick up what it has and learn that no more will come.
    pub(super) fn dismiss_all(&mut self, step: &mut Step) {
        step.wakers.extend(self.all.iter().map(|(_, consumer)| consumer.options.waker.clone()));
    }

    #[inline]
    fn get(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        self.all.get_mut(id.slot as usize).filter(|consumer| consumer.serial == id.serial)
    }

    /// Swaps the consumer's deliveries into the empty `outbox`, and says whether they are settled.
    pub(super) fn pick_up(&mut self, id: ConsumerId, outbox: &mut Outbox) -> bool {
        let Some(consumer) = self.get(id) else { return false };
        if !consumer.outbox.is_empty() {
            consumer.hand_over(outbox);
        }
        let automatic = matches!(consumer.options.acknowledgement, Acknowledgement::Automatic);
        self.line_up(id.slot);
        automatic
    }

    #[inline]
    pub(super) fn give_credit(&mut self, id: ConsumerId) {
        let Some(consumer) = self.get(id) else { return };
        consumer.outstanding = consumer.outstanding.saturating_sub(1);
        if !consumer.in_line {
            self.line_up(id.slot);
        }
    }

    fn line_up(&mut self, slot: u32) {
        let consumer = &mut self.all[slot as usize];
        if consumer.in_line || self.active.is_some_and(|active| active != slot) {
            return;
        }
        consumer.in_line = true;
        let priority = consumer.options.priority;
        let found = self.lines.binary_search_by(|line| priority.cmp(&line.priority));
        let at = found.unwrap_or_else(|at| {
            self.lines.insert(at, Line { priority, slots: VecDeque::new() });
            at
        });
        self.lines[at].slots.push_back(slot);
    }

    /// False if no one has room for certain.
    #[inline]
    pub(super) fn may_have_room(&self) -> bool {
        self.lines.iter().any(|line| !line.slots.is_empty())
    }

    /// How many messages could be handed out right now, at most.
    pub(super) fn room(&self) -> u64 {
        let in_line = self.lines.iter().flat_map(|line| &line.slots);
        in_line.map(|&slot| self.all[slot as usize].room()).sum()
    }

    /// Puts a message in the outbox of the consumer whose turn it is, if any has room.
    #[inline]
    pub(super) fn offer(
        &mut self,
        batch: &Batch,
        index: u32,
        receipt: Receipt,
        step: &mut Step,
    ) -> bool {
        for line in &mut self.lines {
            while let Some(&slot) = line.slots.front() {
                let consumer = &mut self.all[slot as usize];
                if !consumer.claim() {
                    consumer.in_line = false;
                    line.slots.pop_front();
                    continue;
                }
                if consumer.outbox.is_empty() {
                    step.wakers.push(consumer.options.waker.clone());
                }
                consumer.outbox.push(batch, index, receipt);
                if line.slots.len() > 1 {
                    line.slots.rotate_left(1);
                }
                return true;
            }
        }
        false
    }
}
