//! Queues, messages and clocks for these tests. Everything is durable, so a restart keeps it.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

pub use crate::support::ids::*;
pub use crate::support::*;

/// Outlasts any test.
pub const HOUR_MS: i32 = 3_600_000;

pub fn durable_queue(broker: &Broker, arguments: FieldTable) -> Name {
    broker.channel().declare(queue(broker.name()).durable(true).arguments(arguments))
}

pub fn durable_exchange(broker: &Broker, kind: &str, arguments: FieldTable) -> Name {
    let name = broker.name();
    broker.channel().declare_exchange(exchange(name, kind).durable(true).arguments(arguments));
    name
}

pub fn bound_queue(broker: &Broker, exchange: &str, key: &str, arguments: FieldTable) -> Name {
    let name = durable_queue(broker, arguments);
    broker.channel().bind(name, exchange, key);
    name
}

/// A queue with these arguments, and the queue that gets all its dead letters.
pub fn with_dead_letters(broker: &Broker, mut arguments: FieldTable) -> (Name, Name) {
    let dlx = durable_exchange(broker, "fanout", table! {});
    arguments.insert("x-dead-letter-exchange".try_into().unwrap(), dlx.into());
    (durable_queue(broker, arguments), bound_queue(broker, dlx, "", table! {}))
}

/// The arguments, and those that send dead letters straight to `target`.
pub fn dying_into(target: &str, mut arguments: FieldTable) -> FieldTable {
    for (name, value) in [("x-dead-letter-exchange", ""), ("x-dead-letter-routing-key", target)] {
        arguments.insert(name.try_into().unwrap(), value.into());
    }
    arguments
}

/// A persistent message straight to a queue.
pub fn to(queue: &str, body: &str) -> Message {
    message("", queue, body).persistent()
}

pub fn all_to(queue: &str, bodies: &[&str]) -> Vec<Message> {
    bodies.iter().map(|body| to(queue, body)).collect()
}

/// Publishes in one transaction, so that the messages' clocks start together.
pub fn publish_at_once(broker: &Broker, messages: impl IntoIterator<Item = Message>) {
    let ch = broker.channel();
    ch.tx_select();
    messages.into_iter().for_each(|message| ch.publish(message));
    ch.commit();
}

/// Waits for a message and takes it, unacknowledged.
#[track_caller]
pub fn take(ch: &Channel, queue: &str) -> Delivery {
    let mut taken = None;
    eventually(true, || {
        taken = ch.get(queue);
        taken.is_some()
    });
    taken.unwrap()
}

/// Takes the messages that are ready, unacknowledged, and asserts that they are exactly these.
#[track_caller]
pub fn take_all(ch: &Channel, queue: &str, labels: &[&str]) -> Vec<Delivery> {
    let taken: Vec<_> = std::iter::from_fn(|| ch.get(queue)).collect();
    assert_eq!(taken.iter().map(Delivery::label).collect::<Vec<_>>(), labels);
    taken
}

pub fn death_records(delivery: &Delivery) -> Vec<FieldTable> {
    let Some(Field::A(records)) = delivery.header("x-death") else {
        panic!("no x-death array in {delivery:?}");
    };
    Vec::from(records.clone()).into_iter().map(|record| record.try_into().unwrap()).collect()
}

#[track_caller]
pub fn field(table: &FieldTable, name: &str) -> Field {
    table.get(&name.try_into().unwrap()).unwrap_or_else(|| panic!("no {name} in {table}")).clone()
}

/// Asserts the queue, reason and count of each `x-death` record.
#[track_caller]
pub fn assert_deaths(delivery: &Delivery, expected: &[(&str, &str, i64)]) {
    let summary = |record| ["queue", "reason", "count"].map(|name| field(&record, name));
    let seen: Vec<_> = death_records(delivery).into_iter().map(summary).collect();
    let expected = expected.iter().map(|&(q, why, count)| [q.into(), why.into(), Field::l(count)]);
    assert_eq!(seen, expected.collect::<Vec<_>>());
}

/// `x-delivery-count` and `x-acquired-count`.
pub fn count_headers(delivery: &Delivery) -> [Option<i64>; 2] {
    ["x-delivery-count", "x-acquired-count"].map(|name| match delivery.header(name)? {
        Field::l(count) => Some(*count),
        other => panic!("{name} should be a long, not {other:?}"),
    })
}

pub fn millis(span_ms: i32) -> Duration {
    Duration::from_millis(span_ms.try_into().unwrap())
}

/// For a test that something does *not* happen within a span.
pub fn outwait(span_ms: i32) {
    thread::sleep(millis(span_ms + 50));
}

pub fn unix_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis().try_into().unwrap()
}

#[track_caller]
pub fn assert_waited(since: Instant, span_ms: i32) {
    // Brokers round their clocks to milliseconds.
    let waited = since.elapsed() + millis(2);
    assert!(waited >= millis(span_ms), "came after {waited:?}, not {span_ms} ms");
}
