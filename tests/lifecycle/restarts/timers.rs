//! Deadlines and due times keep running while the broker is down.

use std::time::Instant;

use crate::delayed_exchange::{delayed, delayed_exchange};
use crate::fixtures::*;
use crate::held_messages::{held, held_until};
use crate::retries::retrying;

#[test]
fn messages_expire_in_deadline_order_whether_the_broker_was_up_or_down() {
    with_restarts(|broker| {
        for downtime in [0, 600] {
            let (q, dead) = with_dead_letters(broker, table! { "x-max-priority" => 3 });
            let ttls =
                [("kept", HOUR_MS, 0), ("d", 600, 3), ("b", 500, 0), ("c", 500, 0), ("a", 400, 1)];
            let start = Instant::now();
            publish_at_once(
                broker,
                ttls.map(|(body, ttl, p)| to(q, body).expiring(ttl).priority(p)),
            );
            broker.restart_after(millis(downtime));
            let ch = broker.channel();
            ch.consume(dead).expect(&["a", "b", "c", "d"]);
            assert_waited(start, 600);
            take_all(&ch, q, &["kept"]);
        }
    });
}

#[test]
fn a_restart_does_not_renew_a_ttl() {
    with_restarts(|broker| {
        let (q, dead) = with_dead_letters(broker, table! { "x-message-ttl" => 400 });
        broker.publish([to(q, "a")]);
        broker.restart_after(millis(450));
        let ch = broker.channel();
        take_all(&ch, q, &[]);
        assert_deaths(&take(&ch, dead), &[(q, "expired", 1)]);
    });
}

#[test]
fn an_unused_queue_still_expires_and_stays_gone() {
    with_restarts(|broker| {
        let witness = broker.name();
        broker
            .channel()
            .declare_exchange(exchange(witness, "fanout").durable(true).auto_delete(true));
        let q = bound_queue(broker, witness, "", table! { "x-expires" => 1000 });
        broker.restart();
        eventually(false, || broker.channel().has_exchange(witness));
        broker.restart();
        assert!(!broker.channel().has_queue(q));
    });
}

#[test]
fn held_messages_stay_held_and_fall_due_in_order() {
    with_restarts(|broker| {
        for downtime in [0, 900] {
            let (q, due) = (durable_queue(broker, table! {}), unix_ms() + 800);
            broker.publish([
                held(q, "never", HOUR_MS),
                held_until(q, "c", due + 50),
                held_until(q, "a", due),
                held_until(q, "b", due),
            ]);
            broker.restart_after(millis(downtime));
            let ch = broker.channel();
            ch.start(consumer(q).manual_ack(false)).expect(&["a", "b", "c"]);
            assert!(unix_ms() >= due + 50);
            assert_eq!((ch.counts(q).ready, ch.purge(q)), (0, 1));
        }
    });
}

#[test]
fn a_delayed_exchange_keeps_its_messages_and_routes_each_once() {
    with_restarts(|broker| {
        for downtime in [0, 700] {
            let x = delayed_exchange(broker, "direct");
            let (q, start) = (bound_queue(broker, x, "k", table! {}), Instant::now());
            let delays = [("never", HOUR_MS), ("b", 700), ("a", 300)];
            publish_at_once(broker, delays.map(|(body, ms)| delayed(x, "k", body, ms)));
            broker.restart_after(millis(downtime));
            broker.channel().await_ready(q, 2);
            assert_waited(start, 700);
            broker.restart();
            take_all(&broker.channel(), q, &["a", "b"]);
        }
    });
}

#[test]
fn a_retry_keeps_its_wait_and_its_counts() {
    with_restarts(|broker| {
        let [brief, long] = [400, HOUR_MS].map(|ms| durable_queue(broker, retrying("all", ms)));
        broker.publish([to(brief, "a"), to(long, "b")]);
        let (ch, start) = (broker.channel(), Instant::now());
        [brief, long].iter().for_each(|q| ch.reject(take(&ch, q).tag, true));
        drop(ch);
        broker.restart();
        let ch = broker.channel();
        let retried = take(&ch, brief);
        assert_waited(start, 400);
        assert_eq!((&*retried.label(), count_headers(&retried)), ("a*", [Some(1), Some(1)]));
        assert_eq!((ch.counts(long).ready, ch.purge(long)), (0, 1));
    });
}

#[test]
fn the_consumer_timeout_still_applies() {
    with_restarts(|broker| {
        let q = durable_queue(broker, table! { "x-consumer-timeout" => 100 });
        broker.publish([to(q, "a")]);
        broker.restart();
        let ch = broker.channel();
        ch.consume(q).expect(&["a"]);
        assert_eq!(take(&ch, q).label(), "a*");
    });
}
