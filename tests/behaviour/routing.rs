//! Which queues each type of exchange chooses.

use crate::support::ids::*;
use crate::support::*;

#[test]
fn the_default_exchange_routes_by_queue_name() {
    let broker = Broker::start();
    let (q, other, ch) = (broker.queue(), broker.queue(), broker.channel());
    ch.send(q, &["a"]);
    let delivery = ch.get(q).unwrap();
    assert_eq!((&*delivery.exchange, &*delivery.key, delivery.text()), ("", q, "a"));
    assert!(ch.get(other).is_none());
}

#[test]
fn a_direct_exchange_matches_the_whole_key() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("direct"), broker.channel());
    let bindings = ["a", "a", "a.b", "", "#"].map(|key| (key, broker.queue_bound_to(x, key)));
    for key in ["a", "A", "a.b", "a.", "", "#", "other"] {
        ch.publish(message(x, key, key));
    }
    for (key, q) in bindings {
        assert_eq!(ch.drain(q), [key]);
    }
}

#[test]
fn a_fanout_exchange_ignores_keys_and_each_queue_has_its_own_copy() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("fanout"), broker.channel());
    let queues = ["", "a", "b"].map(|key| broker.queue_bound_to(x, key));
    ch.publish(message(x, "a", "first"));
    ch.publish(message(x, "z", "second"));
    for q in queues {
        assert_eq!(ch.drain(q), ["first", "second"]);
    }
}

#[test]
fn a_topic_exchange_matches_word_by_word() {
    const KEYS: [&str; 12] =
        ["", ".", "a", "a.", ".a", "a.b", "a..b", "a.b.c", "b.a", "ab", "a*", "订单.b"];
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("topic"), broker.channel());
    let cases: [(&str, &[&str]); 16] = [
        ("#", &KEYS),
        ("#.#", &KEYS),
        ("#.*", &KEYS[1..]),
        ("", &[""]),
        ("*", &["a", "ab", "a*"]),
        ("*.*", &[".", "a.", ".a", "a.b", "b.a", "订单.b"]),
        ("a", &["a"]),
        ("a.", &["a."]),
        ("a.*", &["a.", "a.b"]),
        ("a.#", &["a", "a.", "a.b", "a..b", "a.b.c"]),
        ("#.a", &["a", ".a", "b.a"]),
        ("a.*.b", &["a..b"]),
        ("a.#.b", &["a.b", "a..b"]),
        ("#.b.#", &["a.b", "a..b", "a.b.c", "b.a", "订单.b"]),
        ("a*", &["a*"]),
        ("订单.*", &["订单.b"]),
    ];
    let queues = cases.map(|(pattern, _)| broker.queue_bound_to(x, pattern));
    for key in KEYS {
        ch.publish(message(x, key, key));
    }
    for ((pattern, matching), q) in cases.into_iter().zip(queues) {
        assert_eq!(ch.drain(q), matching, "pattern {pattern:?}");
    }
}

#[test]
fn a_headers_exchange_matches_by_its_binding_arguments() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("headers"), broker.channel());
    let messages = [
        ("a", table! { "a" => 1 }),
        ("ab", table! { "a" => 1, "b" => "two" }),
        ("b", table! { "b" => "two", "extra" => true }),
        ("wide", table! { "a" => Field::l(1) }),
        ("narrow", table! { "a" => Field::B(1) }),
        ("float", table! { "a" => Field::d(1.0) }),
        ("text", table! { "a" => "1" }),
        ("ax", table! { "a" => 1, "x-k" => 1 }),
        ("x", table! { "x-k" => 1 }),
    ];
    let everything = [&messages.each_ref().map(|(name, _)| *name)[..], &["bare"]].concat();
    let with_a = ["a", "ab", "wide", "narrow", "ax"];
    let cases: [(FieldTable, &[&str]); 12] = [
        (table! { "a" => 1 }, &with_a),
        (table! { "a" => 1, "b" => "two" }, &["ab"]),
        (table! { "x-match" => "all", "a" => 1, "b" => "two" }, &["ab"]),
        (table! { "x-match" => "any", "a" => "1", "b" => "two" }, &["ab", "b", "text"]),
        (table! { "x-match" => "all", "a" => 1, "x-k" => 1 }, &with_a),
        (table! { "x-match" => "any", "b" => "two", "x-k" => 1 }, &["ab", "b"]),
        (table! { "x-match" => "all-with-x", "a" => 1, "x-k" => 1 }, &["ax"]),
        (table! { "x-match" => "any-with-x", "b" => "two", "x-k" => 1 }, &["ab", "b", "ax", "x"]),
        (table! {}, &everything),
        (table! { "x-match" => "any" }, &[]),
        (table! { "b" => Field::V }, &["ab", "b"]),
        (table! { "a" => 2 }, &[]),
    ];
    let queues = cases.each_ref().map(|(arguments, _)| {
        let q = ch.declare(queue(broker.name()));
        ch.bind_with(q, x, "ignored", arguments.clone());
        q
    });

    for (name, headers) in messages {
        ch.publish(message(x, "", name).headers(headers));
    }
    ch.publish(message(x, "", "bare"));

    for ((arguments, matching), q) in cases.into_iter().zip(queues) {
        assert_eq!(ch.drain(q), matching, "binding {arguments}");
    }
}

#[test]
fn an_unknown_x_match_is_refused() {
    let broker = Broker::start();
    let (q, x) = (broker.queue(), broker.exchange("headers"));
    for (value, detail) in [
        ("most".into_field(), "Invalid x-match field value …"),
        (Field::I(1), "Invalid x-match field type …"),
    ] {
        let bind = |ch: &Channel| ch.bind_with(q, x, "", table! { "x-match" => value });
        broker.refuses(bind, &channel_error(406, QUEUE_BIND, detail));
    }
}

#[test]
fn one_queue_on_several_exchanges_keeps_the_order_of_publishing() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let exchanges = ["direct", "fanout", "topic", "headers"].map(|kind| broker.exchange(kind));
    for x in exchanges {
        ch.bind(q, x, "k");
    }
    let order = [exchanges, exchanges].concat();
    for x in &order {
        ch.publish(message(x, "k", *x));
    }
    assert_eq!(ch.drain(q), order);
}

#[test]
fn a_queue_gets_one_copy_however_many_bindings_match() {
    let broker = Broker::start();
    let (q, x, ch) = (broker.queue(), broker.exchange("topic"), broker.channel());
    for pattern in ["a.b", "a.*", "#", "#.#"] {
        ch.bind(q, x, pattern);
    }
    ch.publish(message(x, "a.b", "once"));
    assert_eq!(ch.drain(q), ["once"]);
}

#[test]
fn a_binding_is_its_two_ends_its_key_and_its_arguments() {
    let broker = Broker::start();
    let ch = broker.channel();
    for kind in ["direct", "fanout", "topic", "headers"] {
        let (q, x) = (broker.queue(), broker.exchange(kind));
        let is_bound = || {
            ch.publish(message(x, "k", "probe").headers(table! { "n" => 1 }));
            ch.get_no_ack(q).is_some()
        };
        ch.bind(q, x, "k");
        ch.bind(q, x, "k");
        ch.bind_with(q, x, "k", table! { "n" => 1 });

        ch.unbind(q, x, "k");
        ch.unbind_with(q, x, "other", table! { "n" => 1 });
        ch.unbind_with(q, x, "k", table! { "n" => 2 });
        assert!(is_bound(), "{kind}");
        ch.unbind_with(q, x, "k", table! { "n" => 1 });
        assert!(!is_bound(), "{kind}");
    }
}

#[test]
fn the_order_of_binding_arguments_does_not_matter() {
    use raw::{Method, Socket, Table, Value};

    let broker = Broker::start();
    let (queue, exchange, routing_key) = (broker.queue(), broker.exchange("fanout"), "");
    let [forwards, backwards]: [Table; 2] =
        [["a", "b"], ["b", "a"]].map(|keys| keys.iter().map(|key| (key, Value::Void)).collect());
    let mut socket = Socket::open(&broker);

    let (nowait, arguments) = (false, forwards.view());
    socket.call(
        1,
        Method::QueueBind { queue, exchange, routing_key, nowait, arguments },
        Method::QueueBindOk,
    );
    let arguments = backwards.view();
    socket.call(
        1,
        Method::QueueUnbind { queue, exchange, routing_key, arguments },
        Method::QueueUnbindOk,
    );

    let ch = broker.channel();
    ch.publish(message(exchange, "", "unrouted"));
    assert!(ch.get(queue).is_none());
}

#[test]
fn a_publisher_sees_changes_that_another_connection_makes() {
    let broker = Broker::start();
    let (q, x) = (broker.queue(), broker.exchange("topic"));
    let (publisher, admin) = (broker.channel(), broker.channel());
    let publish = |body| {
        publisher.publish(message(x, "same.key", body));
        publisher.round_trip();
    };

    publish("before");
    admin.bind(q, x, "same.*");
    publish("bound");
    admin.unbind(q, x, "same.*");
    publish("after");

    assert_eq!(publisher.drain(q), ["bound"]);
}
