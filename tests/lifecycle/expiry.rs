//! `x-message-ttl` and `expiration`.

use std::time::Instant;

use crate::fixtures::*;

const AT_THE_HEAD_ONLY: &str = "RabbitMQ expires only the head of a queue";

#[test]
fn the_lower_of_the_two_ttls_applies() {
    let broker = Broker::start();
    for (arguments, expiration) in [
        (table! { "x-message-ttl" => 100 }, None),
        (table! {}, Some(100)),
        (table! { "x-message-ttl" => 100 }, Some(HOUR_MS)),
        (table! { "x-message-ttl" => HOUR_MS }, Some(100)),
    ] {
        let (q, dead) = with_dead_letters(&broker, arguments);
        let (ch, start) = (broker.channel(), Instant::now());
        ch.publish(expiration.into_iter().fold(to(q, "a"), Message::expiring));
        assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);
        assert_waited(start, 100);
        take_all(&ch, q, &[]);
    }
}

#[test]
fn without_a_dead_letter_exchange_an_expired_message_is_dropped() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    broker.publish([to(q, "brief").expiring(50), to(q, "lasting").expiring(HOUR_MS)]);
    ch.await_ready(q, 1);
    let lasting = &take_all(&ch, q, &["lasting"])[0];
    assert_eq!(lasting.properties.expiration(), Some(&HOUR_MS.to_string()));
}

#[test]
fn an_expired_message_behind_another_is_never_delivered() {
    let broker = Broker::start();
    let q = broker.queue();
    broker.publish([to(q, "a"), to(q, "expired").expiring(20), to(q, "b")]);
    outwait(20);
    broker.channel().consume(q).expect(&["a", "b"]);
}

#[test]
fn an_unacked_message_does_not_expire_but_a_requeue_keeps_its_deadline() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-message-ttl" => 200 });
    let ch = broker.channel();
    let worker = ch.consume(q);
    ch.send(q, &["acked", "requeued"]);
    let held = worker.expect(&["acked", "requeued"]);
    outwait(200);
    take_all(&ch, dead, &[]);

    ch.ack(held[0].tag);
    ch.requeue(held[1].tag);
    assert_eq!(take(&ch, dead).label(), "requeued");
    ch.send(q, &["next"]);
    worker.expect(&["next"]);
}

#[test]
fn ttl_0_is_delivered_only_if_a_consumer_has_room() {
    let broker = Broker::start();
    for (arguments, ttl) in [(table! { "x-message-ttl" => 0 }, HOUR_MS), (table! {}, 0)] {
        let (q, dead) = with_dead_letters(&broker, arguments);
        let ch = broker.channel();
        ch.publish(to(q, "no consumer").expiring(ttl));
        assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);

        ch.prefetch(1);
        let worker = ch.consume(q);
        ch.publish(to(q, "room").expiring(ttl));
        ch.publish(to(q, "no room").expiring(ttl));
        worker.expect(&["room"]);
        assert_eq!(take(&ch, dead).label(), "no room");
    }
}

#[test]
fn a_bad_expiration_closes_the_channel() {
    let broker = Broker::start();
    let q = broker.queue();
    for text in ["soon", "", "-1", "1.5", "315360000001"] {
        let bad = to(q, "a").with(|properties| properties.with_expiration(text));
        let expected = channel_error(406, BASIC_PUBLISH, format!("invalid expiration '{text}': …"));
        broker.refuses(|ch| ch.publish(bad), &expected);
    }
    take_all(&broker.channel(), q, &[]);
}

#[test]
fn a_message_expires_behind_a_lasting_one_or_in_a_lower_priority() {
    leveret_only(AT_THE_HEAD_ONLY, |broker| {
        let (q, dead) = with_dead_letters(broker, table! { "x-max-priority" => 5 });
        let (ch, start) = (broker.channel(), Instant::now());
        broker.publish([
            to(q, "lasting").priority(5).expiring(HOUR_MS),
            to(q, "behind").priority(5).expiring(100),
            to(q, "below").priority(1).expiring(100),
        ]);
        ch.consume(dead).expect(&["behind", "below"]);
        assert_waited(start, 100);
        assert_eq!(ch.counts(q).ready, 1);
    });
}

#[test]
fn an_expired_message_frees_its_room_wherever_it_sits() {
    leveret_only(AT_THE_HEAD_ONLY, |broker| {
        for (limit, size) in [("x-max-length", 2), ("x-max-length-bytes", 8)] {
            let arguments = table! { limit => size, "x-overflow" => "reject-publish" };
            let (q, dead) = with_dead_letters(broker, arguments);
            let ch = broker.channel();
            broker.publish([to(q, "head"), to(q, "gone").expiring(50)]);
            take(&ch, dead);
            assert_eq!(broker.offer(all_to(q, &["fits", "over"])), [true, false]);
        }
    });
}

#[test]
fn messages_expire_in_deadline_order_and_ties_in_queue_order() {
    leveret_only(AT_THE_HEAD_ONLY, |broker| {
        let (q, dead) = with_dead_letters(broker, table! { "x-message-ttl" => 450 });
        let ttls = [("e", HOUR_MS), ("c", 300), ("a", 150), ("d", 300), ("b", 150), ("f", 450)];
        publish_at_once(broker, ttls.map(|(body, ttl)| to(q, body).expiring(ttl)));
        broker.channel().consume(dead).expect(&["a", "b", "c", "d", "e", "f"]);
    });
}

#[test]
fn a_mass_expiry_loses_nothing_and_keeps_the_order() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-message-ttl" => 100 });
    let bodies: Vec<_> = (0..5000).map(|number| number.to_string()).collect();
    let bodies: Vec<_> = bodies.iter().map(String::as_str).collect();
    broker.fill(q, &bodies);
    broker.channel().start(consumer(dead).manual_ack(false)).expect(&bodies);
}
