use leveret_wire::table::Array;

use super::*;
use crate::refusal::RefusalKind::{AccessRefused, NotFound};

fn with_alternate(name: &str, alternate: &str) -> ExchangeDefinition {
    exchange(name, Direct, &[("alternate-exchange", alternate.into())])
}

fn delayed(name: &str) -> ExchangeDefinition {
    let arguments = [("x-delayed-type", "topic".into()), ("alternate-exchange", "".into())];
    exchange(name, DelayedMessage, &arguments)
}

#[test]
fn clients_cannot_publish_to_missing_or_internal_exchanges() {
    let vhost = with_queues(0);
    assert_refused(
        vhost.resolve(b"amq.topic\n"),
        NotFound,
        "no exchange 'amq.topic\n' in vhost '/'",
    );
    assert_refused(
        vhost.resolve(b"amq.rabbitmq.trace"),
        AccessRefused,
        "cannot publish to internal exchange 'amq.rabbitmq.trace' in vhost '/'",
    );
    assert!(vhost.exchange_id(b"amq.rabbitmq.trace").is_some());
}

#[test]
fn default_direct_and_fanout_exchanges_route() {
    let mut vhost = with_queues(3);
    for source in ["amq.direct", "amq.fanout"] {
        vhost.add([(2, "a"), (0, "a"), (0, "b"), (1, "")].map(|(q, key)| to_queue(source, q, key)));
    }
    assert_eq!(vhost.by_key("", "q1"), [1]);
    assert_eq!(vhost.by_key("", "a"), [0; 0]);
    assert_eq!(vhost.by_key("amq.direct", "a"), [0, 2]);
    assert_eq!(vhost.by_key("amq.direct", ""), [1]);
    assert_eq!(vhost.by_key("amq.fanout", "z"), [0, 1, 2]);

    vhost.remove_queue(QueueId(0), &mut Removed::default());
    assert_eq!(vhost.by_key("amq.direct", "a"), [2]);
    assert_eq!(vhost.by_key("amq.fanout", "z"), [1, 2]);
}

#[test]
fn cc_and_bcc_add_keys_unless_they_are_replaced() {
    let mut vhost = with_queues(4);
    vhost.add((0..4).map(|n| to_queue("amq.direct", n, &format!("q{n}"))));
    vhost.add((0..4).map(|n| to_queue("amq.topic", n, &format!("q{n}.#"))));
    let cc = Array::from_iter(["q2".into(), Value::I32(3), Value::Str(b"\xff"), "q1".into()]);
    let [bcc, other] = ["q0", "q3"].map(|key| Array::new().with(key.into()));
    let lists = [("CC", &cc), ("BCC", &bcc), ("cc", &other)];
    let headers = table(&lists.map(|(name, keys)| (name, Value::Array(keys.view()))));
    let properties = having(&headers);

    for exchange in ["", "amq.direct", "amq.topic"] {
        let all = input("q1", &properties);
        assert_eq!(numbers(&vhost.routes(exchange, all)), [0, 1, 2]);
        let one = RouteInput { extra_keys: ExtraKeys::None, ..all };
        assert_eq!(numbers(&vhost.routes(exchange, one)), [1]);
    }
}

#[test]
fn repeated_matches_do_not_multiply_memory() {
    let mut found = found::Found::default();
    (0..300 * 300).for_each(|n| found.add(Target::Queue(QueueId(n % 300))));
    assert!(found.queues.capacity() < 5_000);
    found.compact();
    assert_eq!(found.queues, Vec::from_iter((0..300).map(QueueId)));
}

#[test]
fn a_queue_gets_one_copy_through_any_paths_and_cycles() {
    let mut vhost = with_queues(2);
    ["a", "b", "c"].into_iter().for_each(|name| vhost.declare(exchange(name, Fanout, &[])));
    let edges = [("a", "a"), ("a", "b"), ("a", "c"), ("b", "c"), ("c", "b"), ("c", "a")];
    vhost.add(edges.map(|(from, to)| to_exchange(from, to, "")));
    vhost.add([to_queue("a", 1, ""), to_queue("b", 1, ""), to_queue("c", 0, "")]);

    let mut routes = Routes::default();
    for start in ["a", "b", "c", "a"] {
        let start = vhost.resolve(start.as_bytes()).unwrap();
        vhost.route(start, &input("", &Properties::default()), &mut routes);
        assert_eq!(numbers(&routes), [0, 1]);
    }
}

#[test]
fn alternates_chain_and_may_be_missing_circular_or_the_default_exchange() {
    let mut vhost = with_queues(3);
    vhost.declare(with_alternate("a", "b"));
    assert_eq!(vhost.by_key("a", "k"), [0; 0]);
    vhost.declare(with_alternate("b", "c"));
    vhost.declare(with_alternate("c", "a"));
    vhost.declare(with_alternate("d", ""));
    vhost.add([to_queue("a", 0, "first"), to_queue("c", 1, "first"), to_queue("c", 1, "k")]);

    assert_eq!(vhost.by_key("a", "first"), [0]);
    assert_eq!(vhost.by_key("a", "k"), [1]);
    assert_eq!(vhost.by_key("a", "nothing"), [0; 0]);
    assert_eq!(vhost.by_key("d", "q2"), [2]);
}

#[test]
fn each_exchange_uses_its_alternate_only_when_none_of_its_own_bindings_match() {
    let mut vhost = with_queues(2);
    vhost.declare(with_alternate("a", "amq.fanout"));
    vhost.add([to_queue("amq.fanout", 1, ""), to_exchange("a", "amq.direct", "dead-end")]);
    vhost.add([to_queue("amq.topic", 0, "#"), to_exchange("amq.topic", "a", "#")]);

    assert_eq!(vhost.by_key("a", "dead-end"), [0; 0]);
    assert_eq!(vhost.by_key("amq.topic", "k"), [0, 1]);
}

#[test]
fn a_result_can_be_cached_unless_an_exchange_on_the_way_looks_further() {
    for (definition, cacheable) in [
        (exchange("x", Direct, &[]), true),
        (exchange("x", Fanout, &[]), true),
        (exchange("x", Topic, &[]), true),
        (exchange("x", ModulusHash, &[]), true),
        (exchange("x", ConsistentHash, &[]), true),
        (exchange("x", ConsistentHash, &[("hash-header", "h".into())]), false),
        (exchange("x", ConsistentHash, &[("hash-property", "message_id".into())]), false),
        (exchange("x", Headers, &[]), false),
        (exchange("x", Random, &[]), false),
        (delayed("x"), false),
    ] {
        let mut vhost = with_queues(0);
        vhost.declare(definition.clone());
        vhost.add([to_exchange("amq.direct", "x", "k")]);
        let (start, mut routes) = (vhost.resolve(b"amq.direct").unwrap(), Routes::default());
        for (key, expected) in [("k", cacheable), ("elsewhere", true)] {
            vhost.route(start, &input(key, &Properties::default()), &mut routes);
            assert_eq!(routes.depends_on_key_only(), expected, "{definition:?}");
        }
    }
}

#[test]
fn a_delayed_exchange_holds_a_message_until_it_is_released() {
    let mut vhost = with_queues(4);
    vhost.declare(delayed("later"));
    vhost.declare(delayed("next"));
    vhost.add([to_queue("amq.fanout", 0, ""), to_exchange("amq.fanout", "later", "")]);
    vhost.add([to_queue("later", 1, "*"), to_exchange("later", "next", "*")]);
    vhost.add([to_queue("next", 2, "*")]);
    let headers = table(&[("x-delay", Value::I32(500))]);
    let properties = having(&headers);

    let held = vhost.routes("amq.fanout", input("q3", &properties));
    assert_eq!(numbers(&held), [0], "nor does it go to the alternate");
    assert_eq!(held.delayed(), [vhost.resolve(b"later").unwrap()]);

    let released = vhost.routes("later", RouteInput { release: true, ..input("q3", &properties) });
    assert_eq!((numbers(&released), released.delayed()), (vec![1, 2], &[][..]));
    assert_eq!(vhost.by_key("amq.fanout", "q3"), [0, 1, 2]);
}

#[test]
fn a_delay_is_a_positive_number_of_at_most_32_bits() {
    for (value, expected) in [
        (Value::I8(5), Some(5)),
        (Value::I64(u32::MAX.into()), Some(u32::MAX.into())),
        (Value::F64(5.9), Some(5)),
        ("250".into(), Some(250)),
        (Value::I64(1 << 32), None),
        (Value::I32(0), None),
        (Value::I32(-5), None),
        (Value::F32(f32::NAN), None),
        ("soon".into(), None),
        (Value::Timestamp(5), None),
    ] {
        assert_eq!(delay_ms(&having(&table(&[("x-delay", value)]))), expected, "{value:?}");
    }
}
