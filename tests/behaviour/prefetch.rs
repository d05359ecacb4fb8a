//! How many unacked messages a consumer and a channel may hold.

use std::collections::HashSet;

use crate::support::raw::{Method, Socket};
use crate::support::*;

const BACKLOG: [&str; 6] = ["1", "2", "3", "4", "5", "6"];

/// Asserts which message has not been handed out yet, and takes it.
#[track_caller]
fn assert_head(ch: &Channel, queue: &str, label: &str) {
    assert_eq!(ch.get_no_ack(queue).map(|delivery| delivery.label()).as_deref(), Some(label));
}

#[test]
fn each_settled_delivery_makes_room_for_one_more() {
    let broker = Broker::start();
    for limit in [Channel::prefetch, Channel::global_prefetch] {
        let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
        limit(&ch, 2);
        let consumer = ch.consume(q);
        let held = consumer.expect(&["1", "2"]);

        ch.ack(held[1].tag);
        let third = consumer.expect(&["3"]);
        ch.discard(third[0].tag);
        consumer.expect(&["4"]);
        assert_head(&ch, q, "5");
    }
}

#[test]
fn a_requeued_message_is_the_next_to_fill_the_room_it_made() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
    ch.prefetch(1);
    let consumer = ch.consume(q);
    ch.requeue(consumer.next().tag);
    consumer.expect(&["1*"]);
    assert_head(&ch, q, "2");
}

#[test]
fn per_consumer_prefetch_is_fixed_when_the_consumer_starts() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
    ch.prefetch(1);
    ch.consume(q).expect(&["1"]);
    ch.prefetch(2);
    ch.consume(q).expect(&["2", "3"]);
    ch.prefetch(0);
    assert_head(&ch, q, "4");
    ch.consume(q).expect(&["5", "6"]);
}

#[test]
fn a_full_consumer_is_passed_over() {
    let broker = Broker::start();
    let (q, slow, fast) = (broker.queue(), broker.channel(), broker.channel());
    slow.prefetch(1);
    let (full, free) = (slow.consume(q), fast.consume(q));
    broker.fill(q, &BACKLOG);
    full.expect(&BACKLOG[..1]);
    free.expect(&BACKLOG[1..]);
}

#[test]
fn global_prefetch_is_shared_by_the_consumers_of_one_channel() {
    let broker = Broker::start();
    let (short, long) = (broker.queue_holding(&["a", "b"]), broker.queue_holding(&BACKLOG));
    let ch = broker.channel();
    ch.global_prefetch(3);
    let held = ch.consume(short).expect(&["a", "b"]);
    let consumer = ch.consume(long);
    consumer.expect(&["1"]);
    assert_head(&ch, long, "2");

    ch.ack(held[0].tag);
    consumer.expect(&["3"]);
    ch.connection().channel().consume(long).expect(&["4", "5", "6"]);
}

#[test]
fn global_prefetch_changes_while_consumers_run() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
    ch.global_prefetch(1);
    let consumer = ch.consume(q);
    consumer.expect(&["1"]);

    ch.global_prefetch(3);
    consumer.expect(&["2", "3"]);
    ch.global_prefetch(1);
    ch.ack_up_to(2);
    assert_head(&ch, q, "4");
    ch.global_prefetch(0);
    consumer.expect(&["5", "6"]);
}

#[test]
fn under_global_prefetch_a_busy_queue_does_not_starve_another() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    let qos = Method::BasicQos { prefetch_size: 0, prefetch_count: 1, global: true };
    socket.call(1, qos, Method::BasicQosOk);
    let queues = [broker.queue(), broker.queue(), broker.queue()];
    queues.iter().for_each(|q| socket.consume(1, q, q, false));
    queues.iter().for_each(|q| broker.fill(q, &[*q; 60]));

    let mut served = HashSet::new();
    for delivery_tag in 1..=60 {
        served.insert(socket.content_of(1, "basic.deliver").body);
        socket.send(1, Method::BasicAck { delivery_tag, multiple: false });
    }

    assert_eq!(served.len(), queues.len());
}

fn assert_two_each_and_three_in_all(broker: &Broker, set_limits: fn(&Channel)) {
    let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
    set_limits(&ch);
    ch.consume(q).expect(&["1", "2"]);
    assert_head(&ch, q, "3");
    ch.consume(q).expect(&["4"]);
    assert_head(&ch, q, "5");
}

#[test]
fn both_limits_apply_together() {
    assert_two_each_and_three_in_all(&Broker::start(), |ch| {
        ch.prefetch(2);
        ch.global_prefetch(3);
    });
}

#[test]
fn global_prefetch_survives_a_later_per_consumer_one() {
    leveret_only("RabbitMQ clears the global limit", |broker| {
        assert_two_each_and_three_in_all(broker, |ch| {
            ch.global_prefetch(3);
            ch.prefetch(2);
        });
    });
}

#[test]
fn neither_limit_holds_back_gets_or_no_ack_consumers_nor_counts_them() {
    let broker = Broker::start();
    for limit in [Channel::prefetch, Channel::global_prefetch] {
        let (q, ch) = (broker.queue_holding(&BACKLOG), broker.channel());
        limit(&ch, 1);
        ch.start(consumer(broker.queue_holding(&BACKLOG)).auto_ack(true)).expect(&BACKLOG);
        assert_eq!(ch.get(q).unwrap().text(), "1");
        ch.consume(q).expect(&["2"]);
        assert_eq!(ch.get(q).unwrap().text(), "3");
    }
}
