//! Declaring and deleting exchanges, and the ones that are always there.

use crate::support::ids::*;
use crate::support::*;

fn no_exchange(method: MethodId, name: &str) -> Close {
    channel_error(404, method, format!("no {}", the_exchange(name)))
}

#[test]
fn the_predeclared_exchanges_are_durable_and_cannot_be_deleted() {
    let broker = Broker::start();
    let ch = broker.channel();
    for (name, kind, internal) in [
        ("amq.direct", "direct", false),
        ("amq.fanout", "fanout", false),
        ("amq.topic", "topic", false),
        ("amq.headers", "headers", false),
        ("amq.match", "headers", false),
        ("amq.rabbitmq.trace", "topic", true),
    ] {
        assert!(ch.has_exchange(name), "{name}");
        ch.declare_exchange(exchange(name, kind).durable(true).internal(internal));
        let detail = format!("deletion of system {} not allowed", the_exchange(name));
        broker.refuses(|ch| ch.delete_exchange(name), &channel_error(403, EXCHANGE_DELETE, detail));
    }
}

#[test]
fn the_predeclared_exchanges_route() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let names = ["amq.direct", "amq.fanout", "amq.topic", "amq.headers", "amq.match"];
    for x in names {
        ch.bind_with(q, x, q, table! { "for" => q });
        ch.publish(message(x, q, x).headers(table! { "for" => q }));
    }
    assert_eq!(ch.drain(q), names);
}

#[test]
fn the_amq_prefix_is_reserved() {
    let detail = "exchange name 'amq.mine' contains reserved prefix 'amq.*'";
    Broker::start().refuses(
        |ch| ch.declare_exchange(exchange("amq.mine", "direct")),
        &channel_error(403, EXCHANGE_DECLARE, detail),
    );
}

#[test]
fn the_default_exchange_can_only_be_published_to() {
    let broker = Broker::start();
    let (q, x) = (broker.queue(), broker.exchange("direct"));
    let refused =
        |method| channel_error(403, method, "operation not permitted on the default exchange");

    for passive in [false, true] {
        let declaration = exchange("", "direct").durable(true).passive(passive).finish();
        broker.refuses(|ch| ch.declare_exchange(declaration), &refused(EXCHANGE_DECLARE));
    }
    broker.refuses(|ch| ch.delete_exchange(""), &refused(EXCHANGE_DELETE));
    broker.refuses(|ch| ch.bind(q, "", q), &refused(QUEUE_BIND));
    broker.refuses(|ch| ch.unbind(q, "", q), &refused(QUEUE_UNBIND));
    for (destination, source) in [(x, ""), ("", x)] {
        broker.refuses(|ch| ch.bind_exchange(destination, source, "k"), &refused(EXCHANGE_BIND));
        broker
            .refuses(|ch| ch.unbind_exchange(destination, source, "k"), &refused(EXCHANGE_UNBIND));
    }
}

#[test]
fn an_unknown_type_is_refused() {
    let broker = Broker::start();
    broker.refuses(
        |ch| ch.declare_exchange(exchange(broker.name(), "psychic")),
        &channel_error(406, EXCHANGE_DECLARE, "unknown exchange type 'psychic'"),
    );
}

#[test]
fn declaring_again_ignores_other_arguments_and_keeps_the_bindings() {
    let broker = Broker::start();
    let (x, ch) = (broker.name_ending("交换机"), broker.channel());
    ch.declare_exchange(exchange(x, "fanout").arguments(table! { "note" => 1 }));
    let q = broker.queue_bound_to(x, "");

    ch.declare_exchange(exchange(x, "fanout").arguments(table! { "note" => 2, "x-other" => true }));
    ch.declare_exchange(exchange(x, "topic").passive(true).durable(true).internal(true));

    ch.publish(message(x, "any", "a"));
    assert_eq!(ch.get(q).unwrap().exchange, x);
}

#[test]
fn declaring_with_other_attributes_is_refused() {
    let broker = Broker::start();
    let x = broker.exchange("direct");
    let same = || exchange(x, "direct");
    let turned_on = "received 'true' but current is 'false'";
    for (declaration, attribute, values) in [
        (exchange(x, "topic"), "type", "received 'topic' but current is 'direct'"),
        (same().durable(true).finish(), "durable", turned_on),
        (same().auto_delete(true).finish(), "auto_delete", turned_on),
        (same().internal(true).finish(), "internal", turned_on),
        (
            same().arguments(table! { "alternate-exchange" => "other" }).finish(),
            "alternate-exchange",
            "received the value 'other' of type 'longstr' but current is none",
        ),
    ] {
        let detail = format!("inequivalent arg '{attribute}' for {}: {values}", the_exchange(x));
        let expected = channel_error(406, EXCHANGE_DECLARE, detail);
        broker.refuses(|ch| ch.declare_exchange(declaration), &expected);
    }
}

#[test]
fn an_alternate_exchange_must_be_a_string() {
    let broker = Broker::start();
    let (x, key) = (broker.name(), "alternate-exchange");
    let detail = format!("invalid type 'signedint' for arg '{key}' in {}", the_exchange(x));
    broker.refuses(
        |ch| ch.declare_exchange(exchange(x, "direct").arguments(table! { key => 5 })),
        &channel_error(406, EXCHANGE_DECLARE, detail),
    );
}

#[test]
fn using_a_missing_exchange_is_not_found() {
    let broker = Broker::start();
    let (q, present, x) = (broker.queue(), broker.exchange("direct"), broker.name());
    let passive = exchange(x, "direct").passive(true).finish();
    broker.refuses(|ch| ch.declare_exchange(passive), &no_exchange(EXCHANGE_DECLARE, x));
    broker.refuses(|ch| ch.bind(q, x, "k"), &no_exchange(QUEUE_BIND, x));
    broker.refuses(|ch| ch.bind_exchange(present, x, "k"), &no_exchange(EXCHANGE_BIND, x));
    broker.refuses(|ch| ch.bind_exchange(x, present, "k"), &no_exchange(EXCHANGE_BIND, x));
    broker.refuses(|ch| ch.publish(message(x, "k", "a")), &no_exchange(BASIC_PUBLISH, x));
}

#[test]
fn a_publisher_notices_that_its_exchange_was_deleted() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("direct"), broker.channel());
    ch.publish(message(x, "k", "a"));
    ch.round_trip();
    broker.channel().delete_exchange(x);
    ch.refuses(|ch| ch.publish(message(x, "k", "a")), &no_exchange(BASIC_PUBLISH, x));
}

#[test]
fn an_internal_exchange_takes_messages_only_from_other_exchanges() {
    let broker = Broker::start();
    let (front, x, ch) = (broker.exchange("fanout"), broker.name(), broker.channel());
    ch.declare_exchange(exchange(x, "fanout").internal(true));
    ch.bind_exchange(x, front, "");
    let q = broker.queue_bound_to(x, "");

    let detail = format!("cannot publish to internal {}", the_exchange(x));
    let expected = channel_error(403, BASIC_PUBLISH, detail);
    broker.refuses(|ch| ch.publish(message(x, "", "directly")), &expected);

    ch.publish(message(front, "", "forwarded"));
    assert_eq!(ch.drain(q), ["forwarded"]);
}

#[test]
fn deleting_an_exchange_removes_its_bindings_in_both_directions() {
    let broker = Broker::start();
    let (front, x, ch) = (broker.exchange("fanout"), broker.exchange("fanout"), broker.channel());
    ch.bind_exchange(x, front, "");
    let old = broker.queue_bound_to(x, "");

    ch.delete_exchange(x);
    ch.declare_exchange(exchange(x, "fanout"));
    let new = broker.queue_bound_to(x, "");
    ch.publish(message(front, "", "forwarded"));
    ch.publish(message(x, "", "directly"));

    assert!(ch.get(old).is_none());
    assert_eq!(ch.drain(new), ["directly"]);
}

#[test]
fn delete_if_unused_minds_only_bindings_from_the_exchange() {
    let broker = Broker::start();
    let (source, x, ch) = (broker.exchange("fanout"), broker.exchange("fanout"), broker.channel());
    ch.bind_exchange(x, source, "");

    let in_use = channel_error(406, EXCHANGE_DELETE, format!("{} in use", the_exchange(source)));
    broker.refuses(|ch| ch.delete_exchange_if_unused(source), &in_use);

    ch.delete_exchange_if_unused(x);
    ch.delete_exchange_if_unused(source);
    assert!(!ch.has_exchange(x) && !ch.has_exchange(source));
}

#[test]
fn an_auto_delete_exchange_goes_with_the_last_binding_from_it() {
    let broker = Broker::start();
    let (q, x, ch) = (broker.queue(), broker.name(), broker.channel());
    ch.declare_exchange(exchange(x, "direct").auto_delete(true));
    ch.bind_exchange(x, "amq.direct", x);
    ch.unbind_exchange(x, "amq.direct", x);
    ch.bind(q, x, "first");
    ch.bind(q, x, "last");

    ch.unbind(q, x, "first");
    assert!(ch.has_exchange(x));
    ch.unbind(q, x, "last");
    assert!(!ch.has_exchange(x));
}

#[test]
fn auto_delete_cascades_upstream() {
    let broker = Broker::start();
    let (top, ch) = (broker.exchange("fanout"), broker.channel());
    let (middle, bottom) = (broker.name(), broker.name());
    for (x, source) in [(middle, top), (bottom, middle)] {
        ch.declare_exchange(exchange(x, "fanout").auto_delete(true));
        ch.bind_exchange(x, source, "");
    }
    let q = ch.declare(queue(broker.name()).auto_delete(true));
    ch.bind(q, bottom, "");

    ch.cancel(&ch.consume(q).tag);

    eventually([true, false, false], || [top, middle, bottom].map(|x| ch.has_exchange(x)));
}
