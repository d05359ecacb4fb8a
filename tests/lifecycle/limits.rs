//! `x-max-length`, `x-max-length-bytes` and `x-overflow`.

use crate::fixtures::*;

fn limited_to(length: i32, overflow: &str) -> FieldTable {
    table! { "x-max-length" => length, "x-overflow" => overflow }
}

#[test]
fn by_default_the_oldest_are_pushed_out_and_every_publish_is_acked() {
    let broker = Broker::start();
    for arguments in [table! { "x-max-length" => 2 }, limited_to(2, "drop-head")] {
        let (q, dead) = with_dead_letters(&broker, arguments);
        let ch = broker.channel();
        broker.fill(q, &["a", "b", "c", "d"]);
        take_all(&ch, q, &["c", "d"]);
        for letter in ch.consume(dead).expect(&["a", "b"]) {
            assert_deaths(&letter, &[(q, "maxlen", 1)]);
        }
    }
}

#[test]
fn the_byte_limit_counts_bodies_and_drops_as_many_as_it_must() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_with(table! { "x-max-length-bytes" => 6 }), broker.channel());
    let padded = |body| to(q, body).headers(table! { "padding" => "does not count" });
    broker.publish(["aa", "bb", "cc"].map(padded));
    assert_eq!(ch.counts(q).ready, 3);
    broker.fill(q, &["dddd"]);
    assert_eq!(ch.drain(q), ["cc", "dddd"]);
    broker.fill(q, &["e", "too long"]);
    take_all(&ch, q, &[]);
}

#[test]
fn both_limits_apply() {
    let broker = Broker::start();
    let q = broker.queue_with(table! { "x-max-length" => 2, "x-max-length-bytes" => 4 });
    let ch = broker.channel();
    broker.fill(q, &["a", "b", "c"]);
    assert_eq!(ch.drain(q), ["b", "c"]);
    broker.fill(q, &["aaa", "bbb"]);
    assert_eq!(ch.drain(q), ["bbb"]);
}

#[test]
fn unacked_messages_take_no_room() {
    let broker = Broker::start();
    for overflow in ["drop-head", "reject-publish"] {
        let (q, ch) = (broker.queue_with(limited_to(1, overflow)), broker.channel());
        ch.prefetch(3);
        let worker = ch.consume(q);
        broker.fill(q, &["a", "b", "c", "d"]);
        ch.ack(worker.expect(&["a", "b", "c"])[0].tag);
        worker.expect(&["d"]);
    }
}

#[test]
fn length_0_is_delivered_only_if_a_consumer_has_room() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-max-length" => 0 });
    let ch = broker.channel();
    broker.fill(q, &["no consumer"]);
    ch.prefetch(1);
    let worker = ch.consume(q);
    broker.fill(q, &["room", "no room"]);
    worker.expect(&["room"]);
    broker.channel().consume(dead).expect(&["no consumer", "no room"]);
}

#[test]
fn reject_publish_nacks_without_a_return_or_a_dead_letter_until_there_is_room() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, limited_to(2, "reject-publish"));
    let ch = broker.channel();
    let confirms = broker.offer(["a", "b", "c"].map(|body| to(q, body).mandatory()));
    assert_eq!(confirms, [true, true, false]);
    ch.send(q, &["dropped in silence"]);
    ch.discard(take(&ch, q).tag);
    assert_eq!(take(&ch, dead).label(), "a");
    assert_eq!(broker.offer(all_to(q, &["d", "e"])), [true, false]);
    take_all(&ch, q, &["b", "d"]);
}

#[test]
fn reject_publish_takes_a_smaller_message_that_still_fits() {
    let broker = Broker::start();
    let q =
        broker.queue_with(table! { "x-max-length-bytes" => 4, "x-overflow" => "reject-publish" });
    assert_eq!(broker.offer(all_to(q, &["aaa", "bb", "c"])), [true, false, true]);
    assert_eq!(broker.channel().drain(q), ["aaa", "c"]);
}

#[test]
fn reject_publish_dlx_nacks_and_dead_letters_the_new_message() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, limited_to(1, "reject-publish-dlx"));
    let ch = broker.channel();
    assert_eq!(broker.offer(all_to(q, &["a", "b"])), [true, false]);
    assert_deaths(&ch.consume(dead).expect(&["b"])[0], &[(q, "maxlen", 1)]);
    take_all(&ch, q, &["a"]);
}

#[test]
fn one_full_queue_makes_a_nack_while_the_others_keep_the_message() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("fanout"), broker.channel());
    let full = bound_queue(&broker, x, "", limited_to(1, "reject-publish"));
    let roomy = broker.queue_bound_to(x, "");
    assert_eq!(broker.offer(["a", "b"].map(|body| message(x, "", body))), [true, false]);
    take_all(&ch, full, &["a"]);
    ch.consume(roomy).expect(&["a", "b"]);
}

#[test]
fn a_requeue_into_a_full_queue_is_dropped_or_exceeds_the_limit() {
    let broker = Broker::start();
    for (overflow, left) in [("drop-head", &["b"][..]), ("reject-publish", &["a*", "b"])] {
        let (q, ch) = (broker.queue_with(limited_to(1, overflow)), broker.channel());
        broker.fill(q, &["a"]);
        let first = take(&ch, q);
        broker.fill(q, &["b"]);
        ch.requeue(first.tag);
        take_all(&ch, q, left);
    }
}

#[test]
fn a_requeue_into_a_full_queue_that_counts_deliveries_is_dropped_too() {
    leveret_only("RabbitMQ's classic queues do not count deliveries", |broker| {
        let (q, dead) =
            with_dead_letters(broker, table! { "x-max-length" => 1, "x-delivery-limit" => 5 });
        let ch = broker.channel();
        broker.fill(q, &["a"]);
        let first = take(&ch, q);
        broker.fill(q, &["b"]);
        ch.requeue(first.tag);
        assert_eq!(take(&ch, dead).label(), "a");
        take_all(&ch, q, &["b"]);
    });
}

#[test]
fn a_requeue_into_a_full_queue_is_dropped_even_though_its_consumer_has_room_again() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-max-length" => 1 });
    let ch = broker.channel();
    ch.prefetch(1);
    let worker = ch.consume(q);
    broker.fill(q, &["a", "b"]);
    ch.requeue(worker.next().tag);
    worker.expect(&["b"]);
    assert_deaths(&take(&ch, dead), &[(q, "maxlen", 1)]);
}

#[test]
fn a_message_that_expires_on_arrival_pushes_nothing_out() {
    leveret_only("RabbitMQ makes room for it first", |broker| {
        let (q, dead) = with_dead_letters(broker, table! { "x-max-length" => 1 });
        let ch = broker.channel();
        broker.publish([to(q, "kept"), to(q, "brief").expiring(0)]);
        assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);
        take_all(&ch, q, &["kept"]);
    });
}

#[test]
fn drop_head_drops_from_the_lowest_priority() {
    leveret_only("RabbitMQ drops the most urgent message", |broker| {
        let (q, dead) =
            with_dead_letters(broker, table! { "x-max-length" => 2, "x-max-priority" => 9 });
        let ch = broker.channel();
        for (body, priority) in [("high", 9), ("old low", 1), ("new low", 1), ("middle", 5)] {
            broker.publish([to(q, body).priority(priority)]);
        }
        take_all(&ch, q, &["high", "middle"]);
        ch.consume(dead).expect(&["old low", "new low"]);
    });
}
