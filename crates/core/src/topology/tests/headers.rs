use std::collections::BTreeMap;

use leveret_wire::table::Array;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::refusal::RefusalKind::PreconditionFailed;

fn on(queue: u64, arguments: Table) -> Binding {
    Binding { arguments, ..to_queue("amq.headers", queue, "") }
}

fn matches(arguments: &[(&str, Value<'_>)], headers: &[(&str, Value<'_>)]) -> bool {
    let mut vhost = with_queues(1);
    vhost.add([on(0, table(arguments))]);
    vhost.by_headers("amq.headers", "ignored", headers) == [0]
}

#[test]
fn values_match_across_widths_but_not_across_kinds() {
    let [one, two] = [1, 2].map(|n| Array::new().with(Value::I32(n)));
    for (wanted, sent, expected) in [
        (Value::I8(5), Value::I64(5), true),
        (Value::F32(0.5), Value::F64(0.5), true),
        ("x".into(), Value::Bytes(b"x"), true),
        (Value::Void, "anything".into(), true),
        (Value::Array(one.view()), Value::Array(one.view()), true),
        (Value::Array(one.view()), Value::Array(two.view()), false),
        (Value::I32(5), Value::F64(5.0), false),
        (Value::I32(5), "5".into(), false),
        (Value::I32(5), Value::Timestamp(5), false),
        (Value::I32(1), Value::Bool(true), false),
    ] {
        assert_eq!(matches(&[("a", wanted)], &[("a", sent)]), expected, "{wanted:?} {sent:?}");
    }
}

#[test]
fn without_conditions_all_matches_everything_and_any_nothing() {
    assert!(matches(&[], &[]));
    assert!(matches(&[("x-skipped", Value::Void)], &[]));
    assert!(!matches(&[("x-match", "any".into())], &[("x-match", "any".into())]));
}

#[test]
fn a_bad_x_match_binds_nothing() {
    let mut vhost = with_queues(1);
    for (value, text) in [
        ("z".into(), "value <<\"z\">>; expected all, any, all-with-x, or any-with-x"),
        (Value::I32(1), "type signedint (value 1); expected longstr"),
    ] {
        let binding = on(0, table(&[("x-match", value)]));
        let text = format!("Invalid x-match field {text}");
        assert_refused(vhost.bind(binding.clone()), PreconditionFailed, &text);
        assert_eq!(vhost.drop_binding(&binding), Removed::default());
    }
}

/// `None` stands for void.
type Fields = BTreeMap<&'static str, Option<i32>>;

fn fields() -> impl Strategy<Value = Fields> {
    btree_map(select(&["a", "b", "c", "x-d"][..]), proptest::option::of(0..2), 0..4)
}

fn encode(fields: &Fields) -> Table {
    fields.iter().map(|(name, value)| (name, value.map_or(Value::Void, Value::I32))).collect()
}

fn matches_naively(mode: &str, conditions: &Fields, headers: &Fields) -> bool {
    let mut results = conditions
        .iter()
        .filter(|(name, _)| mode.ends_with("with-x") || !name.starts_with("x-"))
        .map(|(name, wanted)| headers.get(name).is_some_and(|v| wanted.is_none() || v == wanted));
    if mode.starts_with("all") { results.all(|holds| holds) } else { results.any(|holds| holds) }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_index_agrees_with_a_naive_matcher(
        rules in vec((select(&["all", "any", "all-with-x", "any-with-x"][..]), fields()), 1..10),
        messages in vec(fields(), 4),
    ) {
        let mut vhost = with_queues(10);
        let (start, mut routes) = (vhost.resolve(b"amq.headers").unwrap(), Routes::default());
        let bindings: Vec<_> = (0..)
            .zip(&rules)
            .map(|(n, (mode, fields))| on(n, encode(fields).with("x-match", (*mode).into())))
            .collect();
        vhost.add(bindings.clone());
        for (gone, binding) in bindings.iter().enumerate() {
            for headers in &messages {
                let expected: Vec<_> = (0..)
                    .zip(&rules)
                    .skip(gone)
                    .filter(|(_, (mode, conditions))| matches_naively(mode, conditions, headers))
                    .map(|(n, _)| n)
                    .collect();
                vhost.route(start, &input("", &having(&encode(headers))), &mut routes);
                prop_assert_eq!(numbers(&routes), expected);
            }
            vhost.drop_binding(binding);
        }
    }
}
