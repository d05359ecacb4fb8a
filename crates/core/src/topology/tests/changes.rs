use super::*;
use crate::refusal::RefusalKind::{AccessRefused, NotFound, PreconditionFailed};

fn auto_delete(name: &str) -> ExchangeDefinition {
    ExchangeDefinition { auto_delete: true, ..exchange(name, Fanout, &[]) }
}

fn names(removed: &Removed) -> Vec<&str> {
    removed.exchanges.iter().map(|exchange| exchange.name.as_str()).collect()
}

#[test]
fn kinds_parse_by_their_exact_name() {
    assert_eq!(ExchangeKind::parse("x-consistent-hash"), Ok(ConsistentHash));
    let unknown = ExchangeKind::parse("Topic");
    assert_refused(unknown, PreconditionFailed, "unknown exchange type 'Topic'");
}

#[test]
fn queues_are_found_by_name_and_id_until_removed() {
    let mut vhost = with_queues(2);
    assert_eq!((vhost.queue("q1"), vhost.queue_by_id(QueueId(1))), (Some(&1), Some(&1)));

    assert_eq!(vhost.remove_queue(QueueId(1), &mut Removed::default()), Some(1));

    assert_eq!(vhost.remove_queue(QueueId(1), &mut Removed::default()), None);
    assert_eq!((vhost.queue("q1"), vhost.queue_by_id(QueueId(1))), (None, None));
    assert_eq!(vhost.queues().collect::<Vec<_>>(), [&0]);
}

#[test]
fn the_default_exchange_takes_only_publishes() {
    let mut vhost = with_queues(1);
    let removed = &mut Removed::default();
    for result in [
        vhost.check_exchange(""),
        vhost.declare_exchange(exchange("\n", Direct, &[])).map(drop),
        vhost.delete_exchange("", false, removed),
        vhost.bind(to_queue("", 0, "k")).map(drop),
        vhost.bind(to_exchange("missing", "", "k")).map(drop),
        vhost.unbind(&to_queue("", 0, "q0"), removed),
    ] {
        assert_refused(result, AccessRefused, "operation not permitted on the default exchange");
    }
}

#[test]
fn amq_exchanges_can_be_redeclared_but_not_made_or_deleted() {
    let mut vhost = with_queues(0);
    let same = ExchangeDefinition { durable: true, ..exchange("amq.match", Headers, &[]) };
    assert_eq!(vhost.declare_exchange(same), Ok(false));
    assert_refused(
        vhost.declare_exchange(exchange("a\nmq.new", Direct, &[])),
        AccessRefused,
        "exchange name 'amq.new' contains reserved prefix 'amq.*'",
    );
    assert_refused(
        vhost.delete_exchange("amq.new", false, &mut Removed::default()),
        AccessRefused,
        "deletion of system exchange 'amq.new' in vhost '/' not allowed",
    );
}

#[test]
fn a_redeclaration_is_compared_field_by_field() {
    let mut vhost = with_queues(0);
    let x = || exchange("x", Direct, &[]);
    vhost.declare(x());
    assert_eq!(vhost.declare_exchange(exchange("x", Direct, &[("other", Value::Void)])), Ok(false));
    let flag = "'true' but current is 'false'";
    for (received, field, values) in [
        (
            ExchangeDefinition { kind: Topic, durable: true, ..x() },
            "type",
            "'topic' but current is 'direct'",
        ),
        (ExchangeDefinition { durable: true, auto_delete: true, ..x() }, "durable", flag),
        (ExchangeDefinition { auto_delete: true, internal: true, ..x() }, "auto_delete", flag),
        (ExchangeDefinition { internal: true, ..x() }, "internal", flag),
        (
            exchange("x", Direct, &[("alternate-exchange", Value::I32(1))]),
            "alternate-exchange",
            "the value '1' of type 'signedint' but current is none",
        ),
    ] {
        let text =
            format!("inequivalent arg '{field}' for exchange 'x' in vhost '/': received {values}");
        assert_refused(vhost.declare_exchange(received), PreconditionFailed, &text);
    }
}

#[test]
fn bad_exchange_arguments_create_nothing() {
    let mut vhost = with_queues(0);
    let mut check = |kind, arguments: &[(&str, Value<'_>)], text| {
        let result = vhost.declare_exchange(exchange("x", kind, arguments));
        assert_refused(result, PreconditionFailed, text);
        assert_refused(vhost.check_exchange("x"), NotFound, "no exchange 'x' in vhost '/'");
    };
    check(
        Direct,
        &[("alternate-exchange", Value::I32(1))],
        "invalid type 'signedint' for arg 'alternate-exchange' in exchange 'x' in vhost '/'",
    );
    check(ConsistentHash, &[("hash-property", "z".into())], "Unsupported property: z");
    check(
        ConsistentHash,
        &[("hash-header", Value::Void)],
        "hash-header must be a string, not void",
    );
    check(
        ConsistentHash,
        &[("hash-property", "timestamp".into()), ("hash-header", "h".into())],
        "hash-header and hash-property are mutually exclusive",
    );
    check(
        DelayedMessage,
        &[],
        "Invalid argument, 'x-delayed-type' must be an existing exchange type",
    );
    check(DelayedMessage, &[("x-delayed-type", "z".into())], "unknown exchange type 'z'");
    check(
        DelayedMessage,
        &[("x-delayed-type", "x-delayed-message".into())],
        "Invalid argument, 'x-delayed-message' can't be used for 'x-delayed-type'",
    );
}

#[test]
fn the_delayed_type_is_compared() {
    let mut vhost = with_queues(0);
    let delayed = |kind: &str| exchange("x", DelayedMessage, &[("x-delayed-type", kind.into())]);
    vhost.declare(delayed("topic"));
    assert_eq!(vhost.declare_exchange(delayed("topic")), Ok(false));
    assert_refused(
        vhost.declare_exchange(delayed("direct")),
        PreconditionFailed,
        "inequivalent arg 'x-delayed-type' for exchange 'x' in vhost '/': \
         received 'direct' but current is 'topic'",
    );
}

#[test]
fn missing_ends_fail_a_bind_but_not_an_unbind() {
    let mut vhost = with_queues(0);
    for (binding, text) in [
        (to_queue("x", 0, ""), "no exchange 'x' in vhost '/'"),
        (to_queue("amq.topic", 0, ""), "no queue 'q0' in vhost '/'"),
        (to_exchange("amq.topic", "y", ""), "no exchange 'y' in vhost '/'"),
    ] {
        assert_eq!(vhost.drop_binding(&binding), Removed::default());
        assert_refused(vhost.bind(binding), NotFound, text);
    }
}

#[test]
fn argument_order_and_line_ends_do_not_make_another_binding() {
    let mut vhost = with_queues(1);
    vhost.declare(exchange("x\r\n", Direct, &[]));
    let (a, b) = (("a", Value::I32(1)), ("b", Value::Void));
    let first = Binding { arguments: table(&[a, b]), ..to_queue("x", 0, "k") };
    let destination = Destination::Queue("q\n0".into());
    let same = Binding { arguments: table(&[b, a]), ..binding("\rx", destination, "k") };
    vhost.add([first.clone(), to_queue("x", 0, "k")]);

    assert_eq!(same.identity(), first.identity());
    assert_eq!(vhost.bind(same.clone()), Ok(false));
    assert_eq!(vhost.drop_binding(&same).bindings, [first]);
    assert_eq!(vhost.by_key("x", "k"), [0], "the binding without arguments is another");
}

#[test]
fn an_identity_keeps_its_stored_form() {
    let bound = Binding { arguments: table(&[("a", Value::Void)]), ..to_queue("x", 1, "k") };
    assert_eq!(bound.identity(), b"\0\0\0\x01x\0\0\0\x03qq1\0\0\0\x01k\x01aV");
    assert_ne!(to_queue("x", 1, "k").identity(), to_exchange("x", "q1", "k").identity());
}

#[test]
fn only_outbound_bindings_keep_an_exchange_in_use() {
    let mut vhost = with_queues(0);
    vhost.declare(exchange("x", Fanout, &[]));
    vhost.declare(exchange("y", Fanout, &[]));
    vhost.add([to_exchange("x", "y", "")]);
    let mut removed = Removed::default();

    let in_use = vhost.delete_exchange("x", true, &mut removed);
    assert_refused(in_use, PreconditionFailed, "exchange 'x' in vhost '/' in use");
    assert_eq!(vhost.delete_exchange("y", true, &mut removed), Ok(()));
    assert_eq!(vhost.delete_exchange("y", true, &mut removed), Ok(()));

    assert_eq!(names(&removed), ["y"]);
    assert_eq!(removed.bindings, [to_exchange("x", "y", "")]);
}

#[test]
fn a_new_exchange_inherits_nothing_from_a_deleted_one() {
    let mut vhost = with_queues(1);
    vhost.declare(exchange("x", Fanout, &[]));
    vhost.add([to_exchange("amq.fanout", "x", ""), to_queue("x", 0, "")]);
    vhost.delete_exchange("x", false, &mut Removed::default()).unwrap();

    vhost.declare(exchange("x", Fanout, &[]));
    vhost.add([to_queue("x", 0, "")]);

    assert_eq!(vhost.by_key("amq.fanout", ""), [0; 0]);
}

#[test]
fn an_auto_delete_exchange_goes_with_its_last_binding_only() {
    let mut vhost = with_queues(2);
    vhost.declare(auto_delete("x"));
    assert_eq!(vhost.drop_binding(&to_queue("x", 0, "")), Removed::default());
    vhost.add([to_queue("x", 0, ""), to_queue("x", 1, "")]);

    assert!(vhost.drop_binding(&to_queue("x", 0, "")).exchanges.is_empty());
    assert_eq!(vhost.drop_binding(&to_queue("x", 1, "")).exchanges, [auto_delete("x")]);
    assert_eq!(vhost.exchange("x"), None);
}

#[test]
fn deleting_inside_a_cycle_lists_everything_once_and_spares_what_is_downstream() {
    let mut vhost = with_queues(0);
    ["a", "b", "below"].into_iter().for_each(|name| vhost.declare(auto_delete(name)));
    let edges = [("a", "a"), ("a", "b"), ("b", "a"), ("a", "below")];
    vhost.add(edges.map(|(from, to)| to_exchange(from, to, "")));
    let mut removed = Removed::default();

    vhost.delete_exchange("a", false, &mut removed).unwrap();

    assert_eq!((names(&removed), removed.bindings.len()), (vec!["a", "b"], 4));
}

#[test]
fn a_long_chain_routes_and_cascades_without_recursion() {
    const LENGTH: usize = 20_000;
    let mut vhost = with_queues(1);
    (0..LENGTH).for_each(|n| vhost.declare(auto_delete(&n.to_string())));
    vhost.add((1..LENGTH).map(|n| to_exchange(&n.to_string(), &(n - 1).to_string(), "")));
    vhost.add([to_queue("0", 0, "")]);
    assert_eq!(vhost.by_key(&(LENGTH - 1).to_string(), ""), [0]);
    let mut removed = Removed::default();

    vhost.remove_queue(QueueId(0), &mut removed);

    assert_eq!((removed.exchanges.len(), removed.bindings.len()), (LENGTH, LENGTH));
}
