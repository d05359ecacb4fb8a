use super::*;
use crate::rules::*;

fn rules(
    arguments: &[(&str, Value<'_>)],
    user: Definition<'_>,
    operator: Definition<'_>,
) -> QueueRules {
    let given = [(User, user), (Operator, operator)].into_iter().filter(|(_, d)| !d.is_empty());
    let policies = policies(given.map(|(kind, d)| (kind, policy("p", ApplyTo::ClassicQueues, d))));
    policies.rules_for(&queue("q", arguments), "/").unwrap()
}

fn retry(kind: &str, min_ms: i64, max_ms: i64) -> [(&'static str, PolicyValue); 3] {
    [
        ("delayed-retry-type", text(kind)),
        ("delayed-retry-min", Integer(min_ms)),
        ("delayed-retry-max", Integer(max_ms)),
    ]
}

#[test]
fn each_key_does_what_its_argument_does() {
    let definition = [
        ("expires", Integer(1)),
        ("message-ttl", Integer(2)),
        ("max-length", Integer(3)),
        ("max-length-bytes", Integer(4)),
        ("overflow", text("reject-publish")),
        ("dead-letter-exchange", text("dead")),
        ("dead-letter-routing-key", text("key")),
        ("delivery-limit", Integer(5)),
        ("consumer-timeout", Integer(6)),
        ("delayed-retry-type", text("failed")),
        ("delayed-retry-min", Integer(7)),
        ("delayed-retry-max", Integer(8)),
        ("delayed-retry-backoff", text("exponential")),
        ("deduplication-window", Integer(9)),
        ("ordered-by", text("header:customer")),
    ];
    let arguments = definition.iter().map(|(key, value)| (format!("x-{key}"), value.as_value()));
    let declared = QueueDefinition { arguments: arguments.collect(), ..queue("q", &[]) };
    assert_eq!(rules(&[], &definition, &[]), declared.rules("/").unwrap());
}

#[test]
fn the_smallest_number_wins_wherever_it_comes_from() {
    for [argument, user, operator] in [[1, 5, 9], [5, 1, 9], [9, 5, 1]] {
        let merged = rules(
            &[("x-max-length", Value::U8(argument)), ("x-max-priority", Value::U8(4))],
            &[("max-length", Integer(user.into())), ("expires", Integer(7))],
            &[("max-length", Integer(operator.into())), ("message-ttl", Integer(8))],
        );
        let expected = QueueRules {
            max_length: Some(1),
            max_priority: 4,
            expires_ms: Some(7),
            message_ttl_ms: Some(8),
            ..QueueRules::default()
        };
        assert_eq!(merged, expected);
    }
}

#[test]
fn a_negative_delivery_limit_yields_to_any_real_one() {
    let limit = |argument, user, operator| {
        let key = |limit| [("delivery-limit", Integer(limit))];
        rules(&[("x-delivery-limit", Value::I64(argument))], &key(user), &key(operator))
            .delivery_limit
    };
    assert_eq!([limit(3, -1, -5), limit(-1, 3, -1), limit(-1, -5, 3)], [Some(3); 3]);
    assert_eq!(limit(-1, -5, -1), None);
}

#[test]
fn overflow_comes_from_the_argument_then_the_operator() {
    let user = [("overflow", text("reject-publish"))];
    let operator = [("overflow", text("reject-publish-dlx"))];
    let own = [("x-overflow", "drop-head".into())];
    assert_eq!(rules(&own, &user, &operator).overflow, Overflow::DropHead);
    assert_eq!(rules(&[], &user, &operator).overflow, Overflow::RejectPublishDlx);
}

#[test]
fn a_dead_letter_route_is_merged_key_by_key() {
    let both = [("dead-letter-routing-key", text("key")), ("dead-letter-exchange", text("given"))];
    let own = [("x-dead-letter-exchange", "own".into())];
    let expected = DeadLetterRoute { exchange: "own".into(), routing_key: Some(b"key".into()) };
    assert_eq!(rules(&own, &both, &[]).dead_letter, Some(expected.clone()));
    assert_eq!(rules(&own, &both[..1], &[]).dead_letter, Some(expected));
    assert_eq!(rules(&[], &both[..1], &[]).dead_letter, None);
}

#[test]
fn retry_takes_its_type_from_the_policy_and_its_bounds_from_the_operator() {
    let own = [("x-delayed-retry-type", "all".into()), ("x-delayed-retry-min", Value::I64(500))];
    let delay = |applies_to, min_ms, max_ms| {
        Some(RetryDelay { applies_to, min_ms, max_ms, backoff: Backoff::Linear })
    };
    assert_eq!(rules(&own, &[("delayed-retry-type", text("disabled"))], &[]).retry, None);
    let merged = rules(&[], &retry("all", 10, 900), &retry("failed", 20, 800));
    assert_eq!(merged.retry, delay(RetryScope::Failed, 20, 800));
    let capped = rules(&own, &[("delayed-retry-max", Integer(100))], &[]);
    assert_eq!(capped.retry, delay(RetryScope::All, 100, 100));
}

#[test]
fn quorum_keys_are_withheld_unless_classic_queues_are_asked_for() {
    let others = [("consumer-timeout", Integer(1)), ("max-length", Integer(2))];
    let definition = [&retry("all", 1, 2)[..], &others].concat();
    let policies = policies([(User, policy("p", ApplyTo::Queues, &definition))]);
    let queue = queue("q", &[]);
    let expected = QueueRules { max_length: Some(2), ..QueueRules::default() };
    assert_eq!(policies.rules_for(&queue, "/"), Ok(expected));
    assert_eq!(policies.applied_to(&queue).definition(), [("max-length", &Integer(2))].into());
}

#[test]
fn a_span_beyond_ten_years_is_ten_years() {
    let merged = rules(&[], &[("message-ttl", Integer(i64::MAX))], &[]);
    assert_eq!(merged.message_ttl_ms, Some(315_360_000_000));
}

#[test]
fn a_policy_does_not_excuse_a_bad_argument() {
    let policies = policies([(User, policy("p", ApplyTo::All, &[("max-length", Integer(1))]))]);
    let queue = queue("q", &[("x-max-length", Value::I8(-1))]);
    assert_eq!(policies.rules_for(&queue, "/"), Err(queue.rules("/").unwrap_err()));
}
