//! `x-deliver-after` and `x-deliver-at`.

use std::time::Instant;

use crate::fixtures::*;

const REASON: &str = "RabbitMQ ignores x-deliver-after and x-deliver-at";

pub fn held(q: &str, body: &str, span_ms: i32) -> Message {
    to(q, body).headers(table! { "x-deliver-after" => span_ms })
}

pub fn held_until(q: &str, body: &str, unix_ms: i64) -> Message {
    to(q, body).headers(table! { "x-deliver-at" => Field::l(unix_ms) })
}

#[test]
fn a_message_is_held_in_each_of_its_queues_while_others_pass() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (broker.exchange("fanout"), broker.channel());
        let workers = [(); 2].map(|()| ch.consume(broker.queue_bound_to(x, "")));
        let after =
            |body, ms: i32| message(x, "", body).headers(table! { "x-deliver-after" => ms });
        let start = Instant::now();
        publish_at_once(broker, [after("never", HOUR_MS), after("later", 400), after("now", 0)]);
        for worker in workers {
            worker.expect(&["now", "later"]);
            assert_waited(start, 400);
        }
    });
}

#[test]
fn messages_come_in_the_order_of_their_times_and_a_past_time_holds_nothing() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue(), broker.channel());
        let (worker, due) = (ch.consume(q), unix_ms() + 1000);
        for (body, time) in [("d", due + 20), ("b", due), ("c", due), ("a", due - 60_000)] {
            ch.publish(held_until(q, body, time));
        }
        worker.expect(&["a", "b"]);
        assert!(unix_ms() >= due);
        worker.expect(&["c", "d"]);
    });
}

#[test]
fn a_held_message_is_not_ready_but_is_there_for_if_empty_and_purge() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue(), broker.channel());
        broker.publish([held(q, "a", HOUR_MS)]);
        assert_eq!(ch.counts(q).ready, 0);
        take_all(&ch, q, &[]);
        let not_empty = channel_error(406, QUEUE_DELETE, format!("{} not empty", the_queue(q)));
        broker.refuses(|ch| ch.delete_if_empty(q), &not_empty);
        assert_eq!(ch.purge(q), 1);
        ch.delete_if_empty(q);
        assert!(!ch.has_queue(q));
    });
}

#[test]
fn a_purged_message_never_falls_due() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue(), broker.channel());
        ch.publish(held(q, "purged", 100));
        ch.purge(q);
        ch.publish(held(q, "kept", 150));
        assert_eq!(take(&ch, q).label(), "kept");
    });
}

#[test]
fn a_held_message_counts_for_the_limits() {
    leveret_only(REASON, |broker| {
        for limit in ["x-max-length", "x-max-length-bytes"] {
            let q = broker.queue_with(table! { limit => 2, "x-overflow" => "reject-publish" });
            let offered = [held(q, "a", HOUR_MS), to(q, "b"), to(q, "c"), held(q, "d", HOUR_MS)];
            assert_eq!(broker.offer(offered), [true, true, false, false]);

            let q = broker.queue_with(table! { limit => 2 });
            broker.publish([held(q, "a", HOUR_MS), to(q, "b"), to(q, "c")]);
            take_all(&broker.channel(), q, &["c"]);
        }
    });
}

#[test]
fn the_ttl_starts_when_the_message_is_due() {
    leveret_only(REASON, |broker| {
        for (arguments, ttl) in [(table! { "x-message-ttl" => 100 }, HOUR_MS), (table! {}, 100)] {
            let (q, dead) = with_dead_letters(broker, arguments);
            let (ch, start) = (broker.channel(), Instant::now());
            ch.publish(held(q, "a", 150).expiring(ttl));
            assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);
            assert_waited(start, 250);
        }
    });
}

#[test]
fn a_message_that_falls_due_joins_the_back_of_its_priority() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(table! { "x-max-priority" => 2 }), broker.channel());
        broker.publish([to(q, "c"), to(q, "a").priority(1), held(q, "b", 50).priority(1)]);
        ch.await_ready(q, 3);
        take_all(&ch, q, &["a", "b", "c"]);
    });
}

#[test]
fn a_dead_letter_is_never_held() {
    leveret_only(REASON, |broker| {
        for overflow in ["drop-head", "reject-publish-dlx"] {
            let arguments = table! { "x-max-length" => 0, "x-overflow" => overflow };
            let (q, dead) = with_dead_letters(broker, arguments);
            broker.offer([held(q, "a", HOUR_MS)]);
            assert_deaths(&take(&broker.channel(), dead), &[(q, "maxlen", 1)]);
        }
    });
}

#[test]
fn a_time_that_is_no_number_closes_the_channel_and_is_named() {
    leveret_only(REASON, |broker| {
        let q = broker.queue();
        for name in ["x-deliver-after", "x-deliver-at"] {
            let refusal = broker.channel().attempt(|ch| {
                ch.publish(to(q, "a").headers(table! { name => "tomorrow" }));
                ch.round_trip();
            });
            let refusal = refusal.expect("the channel should close");
            assert!(refusal.code == 406 && refusal.text.contains(name), "{refusal:?}");
        }
        take_all(&broker.channel(), q, &[]);
    });
}
