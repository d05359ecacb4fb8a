//! What a queue with a large backlog costs its neighbours.

use std::task::Waker;

use super::{Acknowledgement, ConsumerId, ConsumerOptions, Outbox, Queue, Role};
use crate::lane::{Place, Shelf};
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

struct Unread;

impl Shelf for Unread {
    type Error = ();

    fn read(&self, _: Place) -> Result<Vec<u8>, ()> {
        Err(())
    }

    fn malformed(&self, _: Place) {}
}

#[test]
fn expiry_reads_one_page_at_a_time() {
    let mut rig = Rig::new(expiring());
    for _ in 0..4 {
        rig.publish(1, Message::default());
        let spill = rig.queue.plan_memory_spill(false).unwrap();
        let written = spill.perform(&Unread, &mut Vec::new(), |_, _| Ok(Place::default()));
        rig.queue.rewritten(written.unwrap(), &mut rig.step);
    }
    rig.advance_to(20);
    assert_eq!(rig.step.loads.len(), 1);
}
