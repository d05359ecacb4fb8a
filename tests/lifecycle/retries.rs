//! Count headers, `x-delivery-limit` and `x-delayed-retry-*`.

use std::time::Instant;

use crate::fixtures::*;

const REASON: &str = "RabbitMQ's classic queues do not count deliveries";

pub fn retrying(which: &str, min_ms: i32) -> FieldTable {
    table! { "x-delayed-retry-type" => which, "x-delayed-retry-min" => min_ms }
}

#[test]
fn a_queue_adds_no_count_headers_unless_asked() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a"]), broker.channel());
    ch.reject(take(&ch, q).tag, true);
    ch.requeue(take(&ch, q).tag);
    assert_eq!(take_all(&ch, q, &["a*"])[0].properties.headers(), None);
}

#[test]
fn every_return_is_counted_but_only_a_reject_or_a_lost_channel_is_a_failure() {
    leveret_only(REASON, |broker| {
        for arguments in [
            table! { "x-delivery-limit" => 9 },
            table! { "x-consumer-timeout" => HOUR_MS },
            retrying("all", 1),
        ] {
            let (q, ch) = (broker.queue_with(arguments), broker.channel());
            ch.publish(to(q, "a").headers(table! { "own" => 1 }));
            let next = |ch: &Channel, counts| {
                let delivery = take(ch, q);
                assert_eq!(count_headers(&delivery), counts);
                assert_eq!(delivery.header("own"), Some(&Field::I(1)));
                assert_eq!(delivery.redelivered, counts != [None, None]);
                delivery.tag
            };
            ch.requeue(next(&ch, [None, None]));
            ch.reject(next(&ch, [None, Some(1)]), true);
            next(&broker.channel(), [Some(1), Some(2)]);
            next(&ch, [Some(2), Some(3)]);
        }
    });
}

#[test]
fn a_limit_of_n_allows_one_more_delivery_and_then_dead_letters() {
    leveret_only(REASON, |broker| {
        for limit in [0, 2] {
            let (q, dead) = with_dead_letters(broker, table! { "x-delivery-limit" => limit });
            let ch = broker.channel();
            ch.send(q, &["a"]);
            (0..=limit).for_each(|_| ch.reject(take(&ch, q).tag, true));
            let letter = take(&ch, dead);
            assert_deaths(&letter, &[(q, "delivery_limit", 1)]);
            assert_eq!((&*letter.label(), count_headers(&letter)), ("a", [None, None]));
            take_all(&ch, q, &[]);
        }
    });
}

#[test]
fn a_nack_does_not_count_against_the_limit_and_with_no_exchange_the_end_is_a_drop() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-delivery-limit" => 0 }), broker.channel());
        ch.send(q, &["a", "b"]);
        (0..3).for_each(|_| ch.requeue(take(&ch, q).tag));
        ch.reject(take(&ch, q).tag, true);
        take_all(&ch, q, &["b"]);
    });
}

#[test]
fn a_count_that_a_publisher_sends_is_not_believed() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-delivery-limit" => 1 }), broker.channel());
        ch.publish(to(q, "a").headers(table! { "x-delivery-count" => Field::l(50) }));
        ch.reject(take(&ch, q).tag, true);
        assert_eq!(count_headers(&take(&ch, q)), [Some(1), Some(1)]);
    });
}

#[test]
fn returns_go_to_the_front_in_the_order_returned() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-delivery-limit" => 9 }), broker.channel());
        ch.send(q, &["a", "b", "c"]);
        let taken = take_all(&ch, q, &["a", "b", "c"]);
        ch.send(q, &["fresh"]);
        ch.requeue(taken[2].tag);
        ch.requeue_up_to(taken[1].tag);
        take_all(&ch, q, &["c*", "a*", "b*", "fresh"]);
    });
}

#[test]
fn the_type_says_which_returns_wait_while_the_rest_flows() {
    leveret_only(REASON, |broker| {
        for (which, ready) in [
            ("all", &["fresh"][..]),
            ("failed", &["nacked*", "fresh"]),
            ("returned", &["rejected*", "fresh"]),
            ("disabled", &["rejected*", "nacked*", "fresh"]),
        ] {
            let (q, ch) = (broker.queue_with(retrying(which, HOUR_MS)), broker.channel());
            ch.send(q, &["rejected", "nacked", "fresh"]);
            let (rejected, nacked) = (take(&ch, q), take(&ch, q));
            ch.reject(rejected.tag, true);
            ch.requeue(nacked.tag);
            take_all(&ch, q, ready);
        }
    });
}

#[test]
fn the_wait_grows_with_each_failure() {
    leveret_only(REASON, |broker| {
        for (backoff, waits) in [("linear", [30, 60, 90, 120]), ("exponential", [30, 60, 120, 240])]
        {
            let q = broker.queue_with(table! {
                "x-delayed-retry-type" => "failed",
                "x-delayed-retry-min" => 30,
                "x-delayed-retry-max" => HOUR_MS,
                "x-delayed-retry-backoff" => backoff,
            });
            let ch = broker.channel();
            let worker = ch.consume(q);
            ch.send(q, &["a"]);
            let mut delivery = worker.next();
            for wait in waits {
                let start = Instant::now();
                ch.reject(delivery.tag, true);
                delivery = worker.next();
                assert_waited(start, wait);
            }
        }
    });
}

#[test]
fn the_wait_stops_growing_at_the_maximum() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(table! {
            "x-delayed-retry-type" => "all",
            "x-delayed-retry-min" => 1,
            "x-delayed-retry-max" => 5,
            "x-delayed-retry-backoff" => "exponential",
        });
        let ch = broker.channel();
        let worker = ch.consume(q);
        ch.send(q, &["a"]);
        // Without the maximum, the last of these would wait for days.
        (0..30).for_each(|_| ch.reject(worker.next().tag, true));
        assert_eq!(count_headers(&worker.next()), [Some(30), Some(30)]);
    });
}

#[test]
fn a_message_that_awaits_a_retry_still_expires() {
    leveret_only(REASON, |broker| {
        let (q, dead) = with_dead_letters(broker, retrying("all", HOUR_MS));
        let (ch, start) = (broker.channel(), Instant::now());
        let worker = ch.consume(q);
        ch.publish(to(q, "a").expiring(200));
        ch.reject(worker.next().tag, true);
        assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);
        assert_waited(start, 200);
    });
}

#[test]
fn a_reject_without_requeue_is_not_retried() {
    leveret_only(REASON, |broker| {
        let (q, dead) = with_dead_letters(broker, retrying("all", HOUR_MS));
        let ch = broker.channel();
        ch.send(q, &["a"]);
        ch.reject(take(&ch, q).tag, false);
        assert_deaths(&take(&ch, dead), &[(q, "rejected", 1)]);
    });
}
