//! The exchanges that give each message to one queue. RabbitMQ needs their plugins enabled.

use std::collections::BTreeMap;

use crate::fixtures::*;

const KEYS: usize = 200;

pub fn by_routing_key(x: Name) -> impl Fn(&str) -> Message {
    move |key| message(x, key, key)
}

/// Publishes each key once, as a body, and says which one queue got it.
pub fn homes(
    broker: &Broker,
    queues: &[Name],
    with_key: impl Fn(&str) -> Message,
) -> BTreeMap<String, Name> {
    broker.publish((0..KEYS).map(|key| with_key(&format!("key {key}"))));
    let (ch, mut homes) = (broker.channel(), BTreeMap::new());
    for &q in queues {
        for key in ch.drain(q) {
            assert_eq!(homes.insert(key, q), None, "a message reached two queues");
        }
    }
    assert_eq!(homes.len(), KEYS);
    homes
}

fn share(homes: &BTreeMap<String, Name>, q: Name) -> usize {
    homes.values().filter(|&&home| home == q).count()
}

#[test]
fn a_key_always_reaches_the_same_queue_and_every_queue_gets_some() {
    let broker = Broker::start();
    for kind in ["x-consistent-hash", "x-modulus-hash"] {
        let x = broker.exchange(kind);
        let queues = [(); 3].map(|()| broker.queue_bound_to(x, "10"));
        let first = homes(&broker, &queues, by_routing_key(x));
        assert!(queues.iter().all(|q| share(&first, q) > 0));
        assert_eq!(homes(&broker, &queues, by_routing_key(x)), first);
    }
}

#[test]
fn the_binding_key_is_a_weight() {
    let broker = Broker::start();
    let x = broker.exchange("x-consistent-hash");
    let [light, heavy] = ["1", "9"].map(|weight| broker.queue_bound_to(x, weight));
    let homes = homes(&broker, &[light, heavy], by_routing_key(x));
    assert!(share(&homes, heavy) > 3 * share(&homes, light));
}

#[test]
fn a_new_queue_takes_keys_without_moving_the_others_and_gives_them_back() {
    let broker = Broker::start();
    let x = broker.exchange("x-consistent-hash");
    let old = [(); 2].map(|()| broker.queue_bound_to(x, "1"));
    let before = homes(&broker, &old, by_routing_key(x));
    let new = broker.queue_bound_to(x, "1");
    let after = homes(&broker, &[old[0], old[1], new], by_routing_key(x));
    assert!(share(&after, new) > 0);
    assert!(after.iter().all(|(key, &home)| home == new || home == before[key]));

    broker.channel().unbind(new, x, "1");
    assert_eq!(homes(&broker, &old, by_routing_key(x)), before);
}

#[test]
fn a_header_or_a_property_can_be_hashed_instead_of_the_key() {
    let broker = Broker::start();
    type Mark = fn(Message, &str) -> Message;
    let subjects: [(FieldTable, Mark); 3] = [
        (table! { "hash-header" => "user" }, |m, key| m.headers(table! { "user" => key })),
        (table! { "hash-property" => "message_id" }, |m, key| m.id(key)),
        (table! { "hash-property" => "correlation_id" }, |m, key| {
            m.with(|properties| properties.with_correlation_id(key))
        }),
    ];
    for (arguments, mark) in subjects {
        let x = durable_exchange(&broker, "x-consistent-hash", arguments);
        let queues = [(); 2].map(|()| broker.queue_bound_to(x, "1"));
        let [first, second] = ["one", "another"]
            .map(|route| homes(&broker, &queues, |key| mark(message(x, route, key), key)));
        assert!(queues.iter().all(|q| share(&first, q) > 0));
        assert_eq!(first, second);
    }
}

#[test]
fn a_weight_must_be_a_positive_integer() {
    let broker = Broker::start();
    let (x, q) = (broker.exchange("x-consistent-hash"), broker.queue());
    for (key, flaw) in [("0", "greater than 0"), ("heavy", "an integer: …")] {
        let expected = channel_error(406, QUEUE_BIND, format!("The binding key must be {flaw}"));
        broker.refuses(|ch| ch.bind(q, x, key), &expected);
    }
}

#[test]
fn a_random_exchange_spreads_even_one_key() {
    let broker = Broker::start();
    let x = broker.exchange("x-random");
    let queues = ["a", "b", "c"].map(|key| broker.queue_bound_to(x, key));
    let homes = homes(&broker, &queues, |body| message(x, "same", body));
    assert!(queues.iter().all(|q| share(&homes, q) > 0));
}

#[test]
fn with_no_bindings_a_mandatory_message_is_returned() {
    let broker = Broker::start();
    let ch = broker.channel();
    for kind in ["x-consistent-hash", "x-modulus-hash", "x-random"] {
        ch.publish(message(broker.exchange(kind), "key", kind).mandatory());
        assert_eq!(ch.returned().body, kind.as_bytes());
    }
}
