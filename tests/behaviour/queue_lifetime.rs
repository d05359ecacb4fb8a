//! Queues that go by themselves: exclusive and auto-delete.

use crate::support::ids::*;
use crate::support::*;

pub fn locked(method: MethodId, name: &str) -> Close {
    let detail = format!("cannot obtain exclusive access to locked {}. …", the_queue(name));
    channel_error(405, method, detail)
}

#[test]
fn a_plain_queue_outlives_its_consumers_and_its_connection() {
    let broker = Broker::start();
    let owner = broker.channel();
    let q = owner.declare(queue(broker.name()));
    owner.send(q, &["a"]);
    owner.consume(q).expect(&["a"]);
    owner.connection().close();
    broker.channel().consume(q).expect(&["a*"]);
}

#[test]
fn other_connections_may_only_publish_to_an_exclusive_queue() {
    let broker = Broker::start();
    let owner = broker.channel();
    let q = owner.declare(queue(broker.name()).exclusive(true));
    owner.bind(q, "amq.direct", q);

    broker.refuses(|ch| ch.declare(queue(q).exclusive(true)), &locked(QUEUE_DECLARE, q));
    broker.refuses(|ch| ch.declare(queue(q)), &locked(QUEUE_DECLARE, q));
    broker.refuses(|ch| ch.counts(q), &locked(QUEUE_DECLARE, q));
    broker.refuses(|ch| ch.bind(q, "amq.direct", q), &locked(QUEUE_BIND, q));
    broker.refuses(|ch| ch.unbind(q, "amq.direct", q), &locked(QUEUE_UNBIND, q));
    broker.refuses(|ch| ch.consume(q), &locked(BASIC_CONSUME, q));
    broker.refuses(|ch| ch.get(q), &locked(BASIC_GET, q));
    broker.refuses(|ch| ch.purge(q), &locked(QUEUE_PURGE, q));
    broker.refuses(|ch| ch.delete(q), &locked(QUEUE_DELETE, q));

    broker.fill(q, &["a"]);
    assert_eq!(owner.drain(q), ["a"]);
}

#[test]
fn an_exclusive_queue_belongs_to_the_connection_not_the_channel() {
    let broker = Broker::start();
    let first = broker.channel();
    let q = first.declare(queue(broker.name()).exclusive(true));
    first.send(q, &["a"]);
    first.close();

    let second = first.connection().channel();
    second.declare(queue(q).exclusive(true));
    second.consume(q).expect(&["a"]);
    second.refuses(|ch| ch.declare(queue(q)), &locked(QUEUE_DECLARE, q));
}

#[test]
fn an_exclusive_queue_goes_with_its_connection_even_if_declared_durable() {
    let broker = Broker::start();
    let (owner, ch) = (broker.channel(), broker.channel());
    let q = owner.declare(queue(broker.name()).exclusive(true).durable(true));
    owner.connection().close();
    eventually(false, || ch.has_queue(q));
}

#[test]
fn an_exclusive_queue_is_free_by_the_time_of_close_ok() {
    leveret_only("RabbitMQ's lock can outlast close-ok", |broker| {
        let q = broker.name();
        let owners: Vec<_> = (0..30).map(|_| broker.channel()).collect();
        for owner in owners {
            owner.declare(queue(q).exclusive(true));
            assert_eq!(owner.counts(q).ready, 0);
            owner.send(q, &["left behind"]);
            owner.connection().close();
        }
    });
}

#[test]
fn a_former_owner_does_not_take_a_successor_of_the_same_name_along() {
    let broker = Broker::start();
    let (former, ch) = (broker.channel(), broker.channel());
    let [q, witness] = [(); 2].map(|()| former.declare(queue(broker.name()).exclusive(true)));
    former.delete(q);
    ch.declare(queue(q));

    former.connection().close();

    eventually(false, || ch.has_queue(witness));
    assert!(ch.has_queue(q));
}

#[test]
fn an_auto_delete_queue_goes_with_its_last_consumer_messages_or_not() {
    let broker = Broker::start();
    let ch = broker.channel();
    let departures: [fn(&Channel, &Consumer); 3] = [
        |ch, consumer| drop(ch.cancel(&consumer.tag)),
        |ch, _| ch.close(),
        |ch, _| ch.connection().close(),
    ];
    for depart in departures {
        let q = ch.declare(queue(broker.name()).auto_delete(true));
        let (first, last) = (broker.channel(), broker.channel());
        last.prefetch(1);
        let (first_consumer, last_consumer) = (first.consume(q), last.consume(q));

        depart(&first, &first_consumer);
        eventually(1, || ch.counts(q).consumers);
        broker.fill(q, &["unacked", "ready"]);
        last_consumer.expect(&["unacked"]);
        depart(&last, &last_consumer);

        eventually(false, || ch.has_queue(q));
    }
}

#[test]
fn an_auto_delete_queue_stays_if_it_never_had_a_consumer() {
    let broker = Broker::start();
    let (owner, ch) = (broker.channel(), broker.channel());
    let q = owner.declare(queue(broker.name()).auto_delete(true));
    owner.send(q, &["a"]);
    assert_eq!(owner.get(q).unwrap().text(), "a");

    owner.connection().close();

    ch.await_ready(q, 1);
    assert_eq!(ch.drain(q), ["a*"]);
}
