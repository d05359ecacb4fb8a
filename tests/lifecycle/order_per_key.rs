//! `x-ordered-by`. A body is its key, one letter, and then its number.

use std::collections::{HashMap, HashSet};

use crate::fixtures::*;

const REASON: &str = "RabbitMQ has no order per key";

pub fn by_header() -> FieldTable {
    table! { "x-ordered-by" => "header:account" }
}

pub fn keyed(q: &str, body: &str) -> Message {
    to(q, body).headers(table! { "account" => &body[..1] })
}

#[test]
fn one_message_of_a_routing_key_is_out_at_a_time_while_other_keys_pass() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (broker.exchange("fanout"), broker.channel());
        let q = bound_queue(broker, x, "", table! { "x-ordered-by" => "routing-key" });
        let worker = ch.consume(q);
        broker
            .publish(["a1", "a2", "b1", "a3", "b2", "c1"].map(|body| message(x, &body[..1], body)));
        let out = worker.expect(&["a1", "b1", "c1"]);
        assert_eq!(ch.counts(q).ready, 3);
        ch.ack(out[1].tag);
        worker.expect(&["b2"]);
        ch.ack(out[0].tag);
        ch.ack(worker.expect(&["a2"])[0].tag);
        worker.expect(&["a3"]);
    });
}

#[test]
fn messages_without_the_header_wait_for_nothing() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(by_header());
        broker.publish([keyed(q, "a1"), keyed(q, "a2"), to(q, "x"), to(q, "y")]);
        take_all(&broker.channel(), q, &["a1", "x", "y"]);
    });
}

#[test]
fn a_consumer_that_does_not_ack_gets_everything_in_order() {
    leveret_only(REASON, |broker| {
        let (q, bodies) = (broker.queue_with(by_header()), ["a1", "a2", "a3"]);
        broker.publish(bodies.map(|body| keyed(q, body)));
        broker.channel().start(consumer(q).manual_ack(false)).expect(&bodies);
    });
}

#[test]
fn a_message_keeps_its_turn_through_a_requeue_and_a_lost_consumer() {
    leveret_only(REASON, |broker| {
        let (q, first, second) =
            (broker.queue_with(by_header()), broker.channel(), broker.channel());
        broker.publish(["a1", "a2"].map(|body| keyed(q, body)));
        let leaving = first.consume(q);
        first.requeue(leaving.next().tag);
        leaving.expect(&["a1*"]);
        first.cancel(&leaving.tag);
        take_all(&second, q, &[]);
        let staying = second.consume(q);
        first.connection().close();
        second.ack(staying.expect(&["a1*"])[0].tag);
        staying.expect(&["a2"]);
    });
}

#[test]
fn a_key_waits_for_its_retry_and_is_freed_by_the_delivery_limit() {
    leveret_only(REASON, |broker| {
        let arguments = table! {
            "x-ordered-by" => "header:account",
            "x-delayed-retry-type" => "all",
            "x-delayed-retry-min" => 100,
            "x-delivery-limit" => 1,
        };
        let ((q, dead), ch) = (with_dead_letters(broker, arguments), broker.channel());
        broker.publish(["a1", "a2", "b1"].map(|body| keyed(q, body)));
        let worker = ch.consume(q);
        ch.reject(worker.expect(&["a1", "b1"])[0].tag, true);
        ch.reject(worker.expect(&["a1*"])[0].tag, true);
        worker.expect(&["a2"]);
        assert_eq!(take(&ch, dead).label(), "a1");
    });
}

#[test]
fn waiting_messages_expire_and_are_purged_like_any_other() {
    leveret_only(REASON, |broker| {
        let ((q, dead), ch) = (with_dead_letters(broker, by_header()), broker.channel());
        let worker = ch.consume(q);
        broker.publish([keyed(q, "a1"), keyed(q, "a2").expiring(50), keyed(q, "a3")]);
        assert_eq!(take(&ch, dead).label(), "a2");
        assert_eq!(ch.purge(q), 1);
        broker.publish([keyed(q, "a4"), keyed(q, "b1")]);
        ch.discard(worker.expect(&["a1", "b1"])[0].tag);
        worker.expect(&["a4"]);
    });
}

#[test]
fn order_holds_among_workers_that_requeue_and_come_and_go_at_random() {
    const KEYS: [&str; 5] = ["a", "b", "c", "d", "e"];
    const EACH: usize = 30;
    leveret_only(REASON, |broker| {
        let counting = table! { "x-ordered-by" => "header:account", "x-delivery-limit" => 1000 };
        for (seed, arguments) in [(1, by_header()), (2, counting)] {
            let (q, mut rng) = (broker.queue_with(arguments), fastrand::Rng::with_seed(seed));
            broker.publish((0..EACH).flat_map(|n| KEYS.map(|key| keyed(q, &format!("{key}{n}")))));
            let join = || {
                let ch = broker.channel();
                ch.prefetch(2);
                (ch.consume(q), ch)
            };
            let mut workers = [(); 3].map(|()| join());
            let mut done = HashMap::<String, usize>::new();
            eventually(KEYS.len() * EACH, || {
                let arrived = workers.each_ref().map(|(worker, _)| worker.deliveries_so_far());
                let mut out = HashSet::new();
                for delivery in arrived.iter().flatten() {
                    let (key, number) = delivery.text().split_at(1);
                    assert!(out.insert(key), "two of {key} are out");
                    assert_eq!(number, done.get(key).unwrap_or(&0).to_string(), "key {key}");
                }
                for (worker, deliveries) in workers.iter_mut().zip(&arrived) {
                    for delivery in deliveries {
                        if rng.u8(..4) == 0 {
                            worker.1.requeue(delivery.tag);
                        } else {
                            worker.1.ack(delivery.tag);
                            *done.entry(delivery.text()[..1].into()).or_default() += 1;
                        }
                    }
                    if rng.u8(..10) == 0 {
                        *worker = join();
                    }
                }
                done.values().sum()
            });
        }
    });
}
