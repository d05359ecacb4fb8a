//! `x-consumer-timeout`.

use std::time::Instant;

use crate::fixtures::*;

const REASON: &str = "RabbitMQ closes the channel, and checks only once a minute";

#[track_caller]
fn assert_cancelled(ch: &Channel, consumer: &Consumer) {
    match ch.event() {
        Event::Cancelled { consumer_tag, .. } => assert_eq!(consumer_tag, consumer.tag),
        other => panic!("expected basic.cancel, got {other:?}"),
    }
}

#[test]
fn a_stuck_consumer_is_cancelled_and_its_messages_return_without_a_failure() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(table! { "x-consumer-timeout" => 300, "x-delivery-limit" => 0 });
        broker.fill(q, &["a", "b"]);
        let (ch, start) = (broker.channel(), Instant::now());
        let stuck = ch.consume(q);
        stuck.expect(&["a", "b"]);
        assert_cancelled(&ch, &stuck);
        assert_waited(start, 300);
        for returned in ch.start(consumer(q).manual_ack(false)).expect(&["a*", "b*"]) {
            assert_eq!(count_headers(&returned), [None, Some(1)]);
        }
    });
}

#[test]
fn a_waiting_consumer_inherits_a_stuck_ones_messages_in_order() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_holding(&["a", "b", "c", "d"]), broker.channel());
        let stuck = ch.start(consumer(q).arguments(table! { "x-consumer-timeout" => 300 }));
        stuck.expect(&["a", "b", "c", "d"]);
        ch.consume(q).expect(&["a*", "b*", "c*", "d*"]);
    });
}

#[test]
fn a_consumer_can_set_its_own_timeout_and_the_channel_carries_on() {
    leveret_only(REASON, |broker| {
        for arguments in [table! {}, table! { "x-consumer-timeout" => HOUR_MS }] {
            let (q, ch) = (broker.queue_with(arguments), broker.channel());
            broker.fill(q, &["a"]);
            let patient = ch.consume(broker.queue_holding(&["other"]));
            let other = patient.next();
            let stuck = ch.start(consumer(q).arguments(table! { "x-consumer-timeout" => 100 }));
            assert_cancelled(&ch, &stuck);
            ch.ack(other.tag);
            assert_eq!(take(&ch, q).label(), "a*");
        }
    });
}

#[test]
fn an_ack_that_comes_too_late_is_ignored() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-consumer-timeout" => 200 }), broker.channel());
        let stuck = ch.consume(q);
        ch.send(q, &["a"]);
        let delivery = stuck.next();
        assert_cancelled(&ch, &stuck);
        ch.ack(delivery.tag);
        assert_eq!(take(&ch, q).label(), "a*");
    });
}

#[test]
fn a_consumer_that_owes_nothing_never_times_out() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-consumer-timeout" => 600 }), broker.channel());
        let worker = ch.consume(q);
        ch.send(q, &["a"]);
        ch.ack(worker.next().tag);
        outwait(600);
        ch.send(q, &["b"]);
        worker.expect(&["b"]);
    });
}
