//! What a queue with a large backlog costs its neighbours.

use std::task::Waker;

use super::{
    Acknowledgement, ConsumerId, ConsumerOptions, Outbox, Outcome, Queue, Role, Settlement,
};
use crate::lane::{Place, Receipt, Shelf};
use crate::message::{BatchBuilder, Envelope, Message};
use crate::rules::{DeadLetterRoute, OrderKey, QueueRules};
use crate::step::Step;
use crate::units::Millis;

struct Rig {
    queue: Queue,
    step: Step,
}

impl Rig {
    fn new(rules: QueueRules) -> Self {
        Self { queue: Queue::new(rules, Role::Queue, false, Millis(0)), step: Step::default() }
    }

    fn publish(&mut self, count: usize, message: Message<'_>) {
        let mut builder = BatchBuilder::default();
        (0..count).for_each(|_| builder.push(&message));
        self.queue.enqueue(&builder.finish(false), &[], &mut self.step);
    }

    fn advance_to(&mut self, now: u64) {
        self.step.now = Millis(now);
        self.queue.advance(&mut self.step);
    }

    fn subscribe(&mut self) -> ConsumerId {
        let acknowledgement = Acknowledgement::Manual { prefetch: 0, shared: Default::default() };
        let waker = Waker::noop().clone();
        let options = ConsumerOptions { acknowledgement, priority: 0, exclusive: false, waker };
        self.queue.subscribe(options).unwrap()
    }

    /// Takes what the consumer has been given, until it is given no more.
    fn take_all(&mut self, consumer: ConsumerId) -> Vec<Receipt> {
        let mut receipts = Vec::new();
        loop {
            let mut outbox = Outbox::default();
            self.queue.advance(&mut self.step);
            self.queue.pick_up(consumer, &mut outbox, &mut self.step);
            if outbox.is_empty() {
                return receipts;
            }
            receipts.extend(outbox.receipts());
        }
    }

    fn requeue(&mut self, receipt: Receipt) {
        let settlement = Settlement { receipt, outcome: Outcome::Failed, consumer: None };
        self.queue.settle(&settlement, &mut self.step);
    }

    /// Writes out what is in memory as one extent.
    fn spill(&mut self) -> OneExtent {
        let mut bytes = Vec::new();
        let spill = self.queue.plan_memory_spill(false).unwrap();
        let written =
            spill.perform(&OneExtent(Vec::new()), &mut bytes, |_, _| Ok(Place::default()));
        self.queue.rewritten(written.unwrap(), &mut self.step);
        OneExtent(bytes)
    }

    fn pick_up(&mut self, consumer: ConsumerId) -> usize {
        let mut outbox = Outbox::default();
        self.queue.pick_up(consumer, &mut outbox, &mut self.step);
        outbox.len()
    }
}

fn with(envelope: Envelope) -> Message<'static> {
    Message { envelope, ..Message::default() }
}

fn due(at: u64) -> Message<'static> {
    with(Envelope { due: Some(Millis(at)), ..Envelope::default() })
}

fn expiring() -> QueueRules {
    QueueRules { message_ttl_ms: Some(10), ..QueueRules::default() }
}

#[test]
fn a_mass_expiry_takes_its_next_turn_after_other_queues() {
    let mut rig = Rig::new(expiring());
    rig.publish(20_000, Message::default());
    rig.advance_to(500);
    assert!(rig.queue.status().ready.count > 0);
    assert_eq!(rig.queue.wake_at(), Millis(500));
}

#[test]
fn long_delays_are_a_backlog_even_with_a_consumer_and_short_ones_are_not() {
    for (at, is_backlog) in [(60_000, true), (100, false)] {
        let mut rig = Rig::new(QueueRules::default());
        rig.subscribe();
        rig.publish(10, due(at));
        assert_eq!(rig.queue.plan_backlog_spill(true).is_some(), is_backlog);
    }
}

#[test]
fn nothing_moves_while_storage_is_swamped_but_deliveries_go_on() {
    let dead_letter = Some(DeadLetterRoute { exchange: "dead".into(), routing_key: None });
    let mut rig = Rig::new(QueueRules { dead_letter, ..QueueRules::default() });
    let consumer = rig.subscribe();
    rig.publish(1, Message::default());
    rig.publish(2, with(Envelope { ttl_ms: Some(10), ..Envelope::default() }));
    rig.publish(3, due(10));

    rig.step.is_swamped = true;
    rig.advance_to(20);
    assert_eq!(rig.pick_up(consumer), 1);
    assert!(!rig.queue.has_departures());
    assert_eq!(rig.queue.status().held.count, 3);
    assert_eq!(rig.queue.wake_at(), Millis(25));

    rig.step.is_swamped = false;
    rig.advance_to(25);
    assert_eq!(rig.pick_up(consumer), 3);
    assert_eq!(rig.queue.take_departures().len(), 2);
}

#[test]
fn priorities_share_the_room_for_messages_that_wait_for_their_key() {
    for (waiting, passes) in [(16_000, true), (17_000, false)] {
        let ordered_by = Some(OrderKey::RoutingKey);
        let mut rig = Rig::new(QueueRules { ordered_by, max_priority: 9, ..QueueRules::default() });
        let consumer = rig.subscribe();
        for priority in 1..=3 {
            rig.publish(1, with(Envelope { priority, ..Envelope::default() }));
        }
        rig.publish(waiting, Message::default());
        rig.publish(1, Message { routing_key: b"other", ..Message::default() });
        rig.advance_to(1);
        assert_eq!(rig.pick_up(consumer), 1 + usize::from(passes));
    }
}

struct OneExtent(Vec<u8>);

impl Shelf for OneExtent {
    type Error = ();

    fn read(&self, _: Place) -> Result<Vec<u8>, ()> {
        Ok(self.0.clone())
    }

    fn malformed(&self, _: Place) {}
}

#[test]
fn expiry_reads_one_page_at_a_time() {
    let mut rig = Rig::new(expiring());
    for _ in 0..4 {
        rig.publish(1, Message::default());
        rig.spill();
    }
    rig.advance_to(20);
    assert_eq!(rig.step.loads.len(), 1);
}

fn counting() -> QueueRules {
    QueueRules { delivery_limit: Some(5), ..QueueRules::default() }
}

#[test]
fn a_requeued_message_that_is_on_disk_still_goes_first() {
    let mut rig = Rig::new(counting());
    let consumer = rig.subscribe();
    rig.publish(1, Message::default());
    let out = rig.take_all(consumer)[0];
    let shelf = rig.spill();
    rig.publish(1, Message::default());
    rig.requeue(out);
    assert!(rig.take_all(consumer).is_empty());

    let loaded = rig.step.loads.pop().unwrap().perform(&shelf).unwrap();
    rig.queue.loaded(loaded, &mut rig.step);
    let redelivered = rig.take_all(consumer).into_iter().map(|receipt| receipt.redelivered);
    assert!(redelivered.eq([true, false]));
}

#[test]
fn a_mass_requeue_is_handled_in_turns() {
    let mut rig = Rig::new(counting());
    let consumer = rig.subscribe();
    rig.publish(5_000, Message::default());
    rig.take_all(consumer).into_iter().for_each(|receipt| rig.requeue(receipt));
    rig.advance_to(1);
    assert!(rig.queue.status().ready.count < 5_000);
    assert_eq!(rig.queue.wake_at(), Millis(1));
    assert_eq!(rig.take_all(consumer).len(), 5_000);
}
