//! What queues hold and remember.

use crate::deduplication::window;
use crate::fixtures::*;
use crate::hash_exchanges::{by_routing_key, homes};
use crate::order_per_key::{by_header, keyed};

#[test]
fn limits_count_what_survived_and_what_was_dropped_stays_dropped() {
    with_restarts(|broker| {
        let (dropping, dead) = with_dead_letters(broker, table! { "x-max-length" => 2 });
        let arguments = table! { "x-max-length-bytes" => 4, "x-overflow" => "reject-publish" };
        let refusing = durable_queue(broker, arguments);
        broker.publish(all_to(dropping, &["a", "b", "c"]));
        broker.publish([to(refusing, "aa"), message("", refusing, "tt")]);
        broker.restart();

        let ch = broker.channel();
        broker.publish([to(dropping, "d")]);
        take_all(&ch, dropping, &["c", "d"]);
        ch.consume(dead).expect(&["a", "b"]);
        assert_eq!(broker.offer(all_to(refusing, &["bb", "c"])), [true, false]);
        take_all(&ch, refusing, &["aa", "bb"]);
    });
}

#[test]
fn priorities_keep_their_order() {
    with_restarts(|broker| {
        let q = durable_queue(broker, table! { "x-max-priority" => 255 });
        broker.publish([("e", 0), ("a", 255), ("c", 7)].map(|(body, p)| to(q, body).priority(p)));
        broker.restart();
        broker.publish([("d", 7), ("b", 100)].map(|(body, p)| to(q, body).priority(p)));
        take_all(&broker.channel(), q, &["a", "b", "c", "d", "e"]);
    });
}

#[test]
fn a_dead_letter_is_in_one_queue_and_its_history_goes_on() {
    with_restarts(|broker| {
        let (second, dead) = with_dead_letters(broker, table! {});
        let first = durable_queue(broker, dying_into(second, table! {}));
        broker.publish([to(first, "a")]);
        for q in [first, second] {
            let ch = broker.channel();
            ch.discard(take(&ch, q).tag);
            drop(ch);
            broker.restart();
            take_all(&broker.channel(), q, &[]);
        }
        let ch = broker.channel();
        assert_deaths(&take(&ch, dead), &[(second, "rejected", 1), (first, "rejected", 1)]);
        take_all(&ch, dead, &[]);
    });
}

#[test]
fn hashed_keys_keep_their_queues() {
    with_restarts(|broker| {
        for kind in ["x-consistent-hash", "x-modulus-hash"] {
            let x = durable_exchange(broker, kind, table! {});
            let queues = ["1", "2", "3"].map(|weight| bound_queue(broker, x, weight, table! {}));
            let before = homes(broker, &queues, by_routing_key(x));
            broker.restart();
            assert_eq!(homes(broker, &queues, by_routing_key(x)), before);
        }
    });
}

#[test]
fn failures_add_up_across_restarts_and_the_stop_itself_is_none() {
    with_restarts(|broker| {
        let (q, dead) = with_dead_letters(broker, table! { "x-delivery-limit" => 1 });
        broker.publish([to(q, "a")]);
        let interrupted = broker.channel();
        interrupted.reject(take(&interrupted, q).tag, true);
        take(&interrupted, q);
        broker.restart();

        let ch = broker.channel();
        let again = &take_all(&ch, q, &["a*"])[0];
        assert_eq!(count_headers(again), [Some(1), Some(1)]);
        ch.reject(again.tag, true);
        assert_deaths(&take(&ch, dead), &[(q, "delivery_limit", 1)]);
    });
}

#[test]
fn ids_are_remembered_for_their_window_and_no_longer() {
    with_restarts(|broker| {
        let [long, brief] = [HOUR_MS, 100].map(|span| durable_queue(broker, window(span)));
        broker.publish([
            to(long, "consumed").id("1"),
            to(long, "a").id("2"),
            to(brief, "a").id("1"),
        ]);
        broker.channel().get_no_ack(long).unwrap();
        broker.restart_after(millis(150));
        broker.restart();

        broker.publish(["1", "2", "3"].map(|id| to(long, id).id(id)));
        broker.publish([to(brief, "b").id("1")]);
        take_all(&broker.channel(), long, &["a", "3"]);
        take_all(&broker.channel(), brief, &["a", "b"]);
    });
}

#[test]
fn keys_keep_their_order() {
    with_restarts(|broker| {
        let q = durable_queue(broker, by_header());
        broker.publish(["a1", "a2", "b1", "b2"].map(|body| keyed(q, body)));
        let interrupted = broker.channel();
        interrupted.ack(take_all(&interrupted, q, &["a1", "b1"])[1].tag);
        interrupted.round_trip();
        broker.restart();

        let ch = broker.channel();
        ch.ack(take_all(&ch, q, &["a1*", "b2"])[0].tag);
        assert_eq!(take(&ch, q).text(), "a2");
    });
}

#[test]
fn a_key_stays_blocked_by_a_message_that_awaits_its_retry() {
    with_restarts(|broker| {
        let arguments = table! {
            "x-ordered-by" => "header:account",
            "x-delayed-retry-type" => "all",
            "x-delayed-retry-min" => HOUR_MS,
        };
        let (q, ch) = (durable_queue(broker, arguments), broker.channel());
        broker.publish(["a1", "a2", "b1"].map(|body| keyed(q, body)));
        ch.reject(take(&ch, q).tag, true);
        drop(ch);
        broker.restart();
        assert_eq!(broker.channel().drain(q), ["b1"]);

        assert_eq!(broker.channel().purge(q), 2);
        broker.restart();
        broker.publish([keyed(q, "a3")]);
        take_all(&broker.channel(), q, &["a3"]);
    });
}
