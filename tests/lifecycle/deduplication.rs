//! `x-deduplication-window`.

use std::time::Instant;

use crate::fixtures::*;
use crate::held_messages::held;

const REASON: &str = "RabbitMQ does not deduplicate";

pub fn window(span_ms: i32) -> FieldTable {
    table! { "x-deduplication-window" => span_ms }
}

#[test]
fn a_duplicate_is_confirmed_and_not_stored_even_after_the_first_is_consumed() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(window(HOUR_MS)), broker.channel());
        broker.publish([to(q, "a").id("1"), to(q, "again").id("1"), to(q, "b").id("2")]);
        assert_eq!(ch.drain(q), ["a", "b"]);
        broker.publish([to(q, "once more").id("1").mandatory(), to(q, "c").id("3")]);
        assert_eq!(ch.drain(q), ["c"]);
    });
}

#[test]
fn the_header_comes_before_the_message_id_and_a_message_with_neither_is_stored() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(window(HOUR_MS));
        let marked =
            |body, mark: &str| to(q, body).headers(table! { "x-deduplication-header" => mark });
        broker.publish([
            marked("a", "one").id("1"),
            marked("same header", "one").id("2"),
            marked("b", "two").id("1"),
            to(q, "c"),
            to(q, "c"),
        ]);
        take_all(&broker.channel(), q, &["a", "b", "c", "c"]);
    });
}

#[test]
fn each_queue_has_its_own_window_or_none() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (broker.exchange("fanout"), broker.channel());
        let [seen, unseen, plain] = [window(HOUR_MS), window(HOUR_MS), table! {}]
            .map(|arguments| bound_queue(broker, x, "", arguments));
        broker.publish([to(seen, "a").id("1")]);
        broker.publish(["b", "c"].map(|body| message(x, "", body).id("1")));
        take_all(&ch, seen, &["a"]);
        take_all(&ch, unseen, &["b"]);
        take_all(&ch, plain, &["b", "c"]);
    });
}

#[test]
fn an_id_is_free_again_after_the_window_which_duplicates_do_not_extend() {
    leveret_only(REASON, |broker| {
        let (q, ch, start) = (broker.queue_with(window(200)), broker.channel(), Instant::now());
        eventually(2, || {
            ch.publish(to(q, "a").id("1"));
            ch.counts(q).ready
        });
        assert_waited(start, 200);
    });
}

#[test]
fn a_refused_or_rolled_back_message_was_not_stored_and_a_duplicate_needs_no_room() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(table! {
            "x-deduplication-window" => HOUR_MS,
            "x-max-length" => 1,
            "x-overflow" => "reject-publish",
        });
        let (ch, tx) = (broker.channel(), broker.channel());
        let confirms = broker.offer(["a", "b", "a"].map(|id| to(q, id).id(id)));
        assert_eq!(confirms, [true, false, true]);
        assert_eq!(ch.drain(q), ["a"]);
        tx.tx_select();
        tx.publish(to(q, "rolled back").id("b"));
        tx.rollback();
        publish_at_once(broker, [to(q, "b").id("b"), to(q, "again").id("b")]);
        assert_eq!(ch.drain(q), ["b"]);
    });
}

#[test]
fn publishers_that_race_store_each_id_once() {
    leveret_only(REASON, |broker| {
        let q = durable_queue(broker, window(HOUR_MS));
        let ids: Vec<_> = (0..200).map(|id| id.to_string()).collect();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| broker.publish(ids.iter().map(|id| to(q, id).id(id))));
            }
        });
        assert_eq!(broker.channel().drain(q), ids);
    });
}

#[test]
fn a_held_message_takes_its_id_at_once_and_is_no_duplicate_of_itself() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (broker.queue_with(window(HOUR_MS)), broker.channel());
        broker.publish([held(q, "a", 100).id("1"), to(q, "again").id("1")]);
        ch.requeue(take(&ch, q).tag);
        take_all(&ch, q, &["a*"]);
    });
}

#[test]
fn dead_letters_are_never_deduplicated() {
    leveret_only(REASON, |broker| {
        let dead = broker.queue_with(window(HOUR_MS));
        let q = broker.queue_with(dying_into(dead, table! { "x-message-ttl" => 0 }));
        broker.publish([to(dead, "a").id("1")]);
        broker.publish([to(q, "b").id("1"), to(q, "c").id("1")]);
        broker.channel().consume(dead).expect(&["a", "b", "c"]);
    });
}

#[test]
fn a_new_queue_of_the_same_name_remembers_nothing() {
    leveret_only(REASON, |broker| {
        let (q, ch) = (durable_queue(broker, window(HOUR_MS)), broker.channel());
        broker.publish([to(q, "old").id("1")]);
        ch.delete(q);
        ch.declare(queue(q).durable(true).arguments(window(HOUR_MS)));
        broker.publish([to(q, "new").id("1")]);
        take_all(&ch, q, &["new"]);
    });
}

#[test]
fn an_empty_id_is_no_id() {
    leveret_only(REASON, |broker| {
        let q = broker.queue_with(window(HOUR_MS));
        broker.publish([to(q, "a").id(""), to(q, "b").id("")]);
        assert_eq!(broker.channel().drain(q), ["a", "b"]);
    });
}
