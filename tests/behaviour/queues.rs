//! Declaring, naming, counting, purging and deleting queues.

use std::sync::Barrier;
use std::thread;

use crate::support::ids::*;
use crate::support::*;

/// Asserts that `name` is `prefix` and 22 characters of URL-safe base64.
#[track_caller]
pub fn assert_generated(name: &str, prefix: &str) {
    let random = name.strip_prefix(prefix).unwrap_or_default();
    let url_safe = random.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    assert!(random.len() == 22 && url_safe, "{name}");
}

fn no_queue(method: MethodId, name: &str) -> Close {
    channel_error(404, method, format!("no {}", the_queue(name)))
}

fn inequivalent(name: &str, attribute: &str, received: bool) -> Close {
    let (queue, current) = (the_queue(name), !received);
    let values = format!("received '{received}' but current is '{current}'");
    channel_error(
        406,
        QUEUE_DECLARE,
        format!("inequivalent arg '{attribute}' for {queue}: {values}"),
    )
}

#[test]
fn a_name_is_any_utf8_up_to_255_bytes() {
    let broker = Broker::start();
    let ch = broker.channel();
    let longest = "x".repeat(255 - broker.name().len());
    for ending in ["订单队列", " 🐇 ", "/../a\\b:*?'\"%", "\t\0", &longest] {
        let q = broker.name_ending(ending);
        assert_eq!(ch.declare(queue(q).durable(true)), q);
        ch.publish(message("", q, "a").persistent());
        assert_eq!(ch.get(q).unwrap().key, q);
    }
}

#[test]
fn names_differ_by_case() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    assert!(!ch.has_queue(&q.to_uppercase()));
}

#[test]
fn declare_strips_line_breaks_from_a_name() {
    let broker = Broker::start();
    let q = broker.name_ending("ab");
    assert_eq!(broker.channel().declare(queue(&format!("{}\r\nb\n", &q[..q.len() - 1]))), q);
}

#[test]
fn the_broker_names_a_queue_declared_without_a_name() {
    let broker = Broker::start();
    let ch = broker.channel();
    let [first, second] = [(); 2].map(|()| ch.declare(queue("").exclusive(true)));
    assert_generated(first, "amq.gen-");
    assert_ne!(first, second);
    ch.send(first, &["a"]);
    assert_eq!(ch.drain(first), ["a"]);
}

#[test]
fn the_amq_prefix_is_reserved_even_for_a_queue_of_ones_own() {
    let broker = Broker::start();
    let reserved = |name| {
        let detail = format!("queue name '{name}' contains reserved prefix 'amq.*'");
        channel_error(403, QUEUE_DECLARE, detail)
    };
    broker.refuses(|ch| ch.declare(queue("amq.mine")), &reserved("amq.mine"));

    let ch = broker.channel();
    let generated = ch.declare(queue("").exclusive(true));
    assert_eq!(ch.declare(queue(generated).passive(true)), generated);
    ch.refuses(|ch| ch.declare(queue(generated).exclusive(true)), &reserved(generated));
}

#[test]
fn an_empty_name_means_the_queue_last_declared_on_the_channel() {
    let broker = Broker::start();
    let (x, q, ch) =
        (broker.exchange("direct"), broker.queue_holding(&["a", "b"]), broker.channel());
    let earlier = ch.declare(queue(broker.name()));
    ch.declare(queue(q).passive(true));

    assert_eq!(ch.get_no_ack("").unwrap().text(), "a");
    assert_eq!(ch.purge(""), 1);
    ch.bind("", x, "key");
    ch.publish(message(x, "key", "bound"));
    ch.unbind("", x, "key");
    ch.publish(message(x, "key", "unbound"));
    ch.send(q, &["last"]);
    ch.consume("").expect(&["bound", "last"]);
    ch.delete("");

    assert!(!ch.has_queue(q) && ch.has_queue(earlier));
}

#[test]
fn with_an_empty_queue_name_an_empty_binding_key_means_that_queues_name() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("direct"), broker.channel());
    let q = ch.declare(queue(broker.name()));

    ch.bind("", x, "");
    ch.publish(message(x, "", "empty key"));
    ch.publish(message(x, q, "its name"));
    ch.unbind("", x, "");
    ch.publish(message(x, q, "unbound"));

    assert_eq!(ch.drain(q), ["its name"]);
}

#[test]
fn an_empty_name_needs_an_earlier_declare_on_the_same_channel() {
    let broker = Broker::start();
    let none = |method| channel_error(404, method, "no previously declared queue");
    broker.refuses(|ch| ch.consume(""), &none(BASIC_CONSUME));
    broker.refuses(|ch| ch.purge(""), &none(QUEUE_PURGE));
    broker.refuses(|ch| ch.delete(""), &none(QUEUE_DELETE));
    broker.refuses(|ch| ch.bind("", "amq.direct", "k"), &none(QUEUE_BIND));
    broker.refuses(|ch| ch.unbind("", "amq.direct", "k"), &none(QUEUE_UNBIND));

    let ch = broker.channel();
    ch.declare(queue(broker.name()));
    ch.connection().channel().refuses(|other| other.get(""), &none(BASIC_GET));
    ch.refuses(|ch| ch.counts(""), &no_queue(QUEUE_DECLARE, ""));
}

#[test]
fn declaring_again_keeps_the_queue_as_it_is() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a"]), broker.channel());
    assert_eq!(ch.declare(queue(q)), q);
    assert_eq!(ch.drain(q), ["a"]);
}

#[test]
fn many_connections_may_declare_the_same_things_at_once() {
    const CLIENTS: usize = 16;
    let broker = Broker::start();
    let (q, x, barrier) = (broker.name(), broker.name(), Barrier::new(CLIENTS));
    let login = broker.login();
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                let ch = Connection::open(login).channel();
                barrier.wait();
                assert_eq!(ch.declare(queue(q).durable(true)), q);
                ch.declare_exchange(exchange(x, "direct").durable(true));
                ch.bind(q, x, "k");
                ch.confirm_select();
                ch.publish(message(x, "k", "one"));
                assert_eq!(ch.confirms(1), [true]);
            });
        }
    });
    assert_eq!(broker.channel().drain(q), ["one"; CLIENTS]);
}

#[test]
fn declaring_with_other_attributes_is_refused_at_the_first_that_differs() {
    let broker = Broker::start();
    let (plain, special) = (broker.queue(), broker.name());
    broker.channel().declare(queue(special).durable(true).auto_delete(true));
    let mut different = queue(plain).arguments(table! { "x-max-length" => 1 }).finish();

    for (declaration, expected) in [
        (different.auto_delete(true).finish(), inequivalent(plain, "auto_delete", true)),
        (different.durable(true).finish(), inequivalent(plain, "durable", true)),
        (different.exclusive(true).finish(), crate::queue_lifetime::locked(QUEUE_DECLARE, plain)),
        (queue(special), inequivalent(special, "durable", false)),
        (queue(special).durable(true).finish(), inequivalent(special, "auto_delete", false)),
    ] {
        broker.refuses(|ch| ch.declare(declaration), &expected);
    }
}

#[test]
fn a_passive_declare_compares_nothing_and_creates_nothing() {
    let broker = Broker::start();
    let (q, missing, ch) = (broker.queue(), broker.name(), broker.channel());
    let mut passive = queue(q).passive(true).durable(true).exclusive(true).finish();
    assert_eq!(ch.declare(passive.auto_delete(true).arguments(table! { "x-expires" => "?" })), q);

    for _ in 0..2 {
        broker.refuses(|ch| ch.counts(missing), &no_queue(QUEUE_DECLARE, missing));
    }
}

#[test]
fn counts_are_of_ready_messages_only() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b", "c", "d"]), broker.channel());
    assert_eq!(ch.counts(q), Counts { ready: 4, consumers: 0 });
    assert_eq!(ch.get(q).unwrap().remaining, Some(3));
    ch.prefetch(1);
    ch.consume(q).expect(&["b"]);
    assert_eq!(ch.counts(q), Counts { ready: 2, consumers: 1 });
    assert_eq!(ch.delete(q), 2);
}

#[test]
fn purge_spares_unacked_messages() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b", "c", "d"]), broker.channel());
    let [held, returned] = [(); 2].map(|()| ch.get(q).unwrap().tag);
    ch.requeue(returned);

    assert_eq!(ch.purge(q), 3);

    ch.requeue(held);
    ch.send(q, &["e"]);
    assert_eq!(ch.drain(q), ["a*", "e"]);
}

#[test]
fn delete_if_empty_minds_ready_messages_only() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a"]), broker.channel());
    let not_empty = channel_error(406, QUEUE_DELETE, format!("{} not empty", the_queue(q)));
    broker.refuses(|ch| ch.delete_if_empty(q), &not_empty);

    assert_eq!(ch.get(q).unwrap().text(), "a");
    assert_eq!(ch.delete_if_empty(q), 0);
    assert!(!ch.has_queue(q));
}

#[test]
fn delete_if_unused_minds_consumers_only() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let consumer = ch.consume(q);
    let in_use = channel_error(406, QUEUE_DELETE, format!("{} in use", the_queue(q)));
    broker.refuses(|ch| ch.delete_if_unused(q), &in_use);

    ch.cancel(&consumer.tag);
    broker.fill(q, &["a"]);
    assert_eq!(ch.delete_if_unused(q), 1);
}

#[test]
fn a_queue_declared_after_a_delete_starts_with_nothing() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("fanout"), broker.channel());
    let q = broker.queue_bound_to(x, "");
    ch.publish(message(x, "", "old"));
    ch.send(q, &["old"]);
    ch.delete(q);

    ch.declare(queue(q).durable(true));
    ch.publish(message(x, "", "by the old binding"));
    ch.send(q, &["new"]);

    assert_eq!(ch.drain(q), ["new"]);
}

#[test]
fn deleting_or_unbinding_what_is_missing_succeeds() {
    let broker = Broker::start();
    let (q, x, missing) = (broker.queue(), broker.exchange("direct"), broker.name());
    let ch = broker.channel();
    assert_eq!(ch.delete(missing), 0);
    ch.delete_exchange(missing);
    for (queue, exchange) in [(q, x), (missing, x), (q, missing)] {
        ch.unbind(queue, exchange, "k");
    }
    for (destination, source) in [(x, x), (missing, x), (x, missing)] {
        ch.unbind_exchange(destination, source, "k");
    }
}

#[test]
fn using_a_missing_queue_is_not_found() {
    let broker = Broker::start();
    let q = broker.name();
    broker.refuses(|ch| ch.bind(q, "amq.direct", "k"), &no_queue(QUEUE_BIND, q));
    broker.refuses(|ch| ch.purge(q), &no_queue(QUEUE_PURGE, q));
    broker.refuses(|ch| ch.get(q), &no_queue(BASIC_GET, q));
    broker.refuses(|ch| ch.consume(q), &no_queue(BASIC_CONSUME, q));
}
