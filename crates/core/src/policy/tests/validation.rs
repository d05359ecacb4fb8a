use super::*;

fn refusal(kind: PolicyKind, definition: Definition<'_>) -> String {
    policy("p", ApplyTo::All, definition).validate(kind).unwrap_err().text
}

#[test]
fn each_key_takes_good_values_and_refuses_bad_ones() {
    for (key, good, bad) in [
        ("alternate-exchange", text(""), Integer(1)),
        ("consumer-disconnected-timeout", Integer(0), Integer(-1)),
        ("consumer-timeout", Integer(0), text("1")),
        ("dead-letter-exchange", text(""), Flag(true)),
        ("dead-letter-routing-key", text("key"), text(&"k".repeat(256))),
        ("dead-letter-strategy", text("at-most-once"), text("once")),
        ("deduplication-window", Integer(1), Integer(0)),
        ("delayed-retry-backoff", text("linear"), text("steep")),
        ("delayed-retry-max", Integer(1), Integer(0)),
        ("delayed-retry-min", Integer(1), Integer(0)),
        ("delayed-retry-type", text("disabled"), text("some")),
        ("delivery-limit", Integer(-5), text("5")),
        ("expires", Integer(1), Integer(0)),
        ("initial-cluster-size", Integer(3), text("3")),
        ("max-age", text("7D"), text("0s")),
        ("max-age", text("1h"), text("1D2h")),
        ("max-in-memory-bytes", Integer(0), Integer(-1)),
        ("max-in-memory-length", Integer(0), Integer(-1)),
        ("max-length", Integer(0), Integer(-1)),
        ("max-length-bytes", Integer(i64::MAX), text("5")),
        ("message-ttl", Integer(1_000_000_000_000), Integer(-1)),
        ("ordered-by", text("routing-key"), text("header:")),
        ("overflow", text("drop-head"), text("drop-tail")),
        ("queue-leader-locator", text("balanced"), text("nearest")),
        ("queue-master-locator", text("min-masters"), Integer(1)),
        ("queue-mode", text("lazy"), text("eager")),
        ("queue-version", Integer(2), Integer(3)),
        ("stream-filter-size-bytes", Integer(16), Integer(15)),
        ("stream-max-segment-size-bytes", Integer(3_000_000_000), Integer(3_000_000_001)),
        ("target-group-size", Integer(1), Integer(0)),
    ] {
        assert_eq!(policy("p", ApplyTo::All, &[(key, good)]).validate(User), Ok(()), "{key}");
        let text = refusal(User, &[(key, bad)]);
        assert!(text.starts_with(&format!("invalid value for '{key}': ")), "{text}");
    }
}

#[test]
fn retry_keys_must_fit_together() {
    let (kind, min) = (("delayed-retry-type", text("all")), ("delayed-retry-min", Integer(5)));
    assert_eq!(
        refusal(User, std::slice::from_ref(&kind)),
        r#"invalid value for 'delayed-retry-type': "delayed-retry-min is required""#
    );
    assert_eq!(
        refusal(User, &[kind, min, ("delayed-retry-max", Integer(4))]),
        r#"invalid value for 'delayed-retry-max': "must not be smaller than delayed-retry-min (5)""#
    );
}

#[test]
fn an_empty_definition_and_unknown_keys_are_refused() {
    assert!(refusal(User, &[]).starts_with("no policy provided"));
    for (key, advice) in [
        ("max-priority", "a policy can set alternate-exchange, "),
        ("queue-type", "a policy can set "),
        ("x-max-length", "a policy can set "),
        ("ha-mode", "classic queues are not mirrored"),
        ("federation-upstream-set", "it belongs to a RabbitMQ plugin"),
    ] {
        let text = refusal(User, &[(key, Integer(1))]);
        let expected = format!("'{key}' is not a recognised policy setting: {advice}");
        assert!(text.starts_with(&expected), "{text}");
        assert_eq!(is_mirroring_key(key), key == "ha-mode");
        assert_eq!(is_plugin_key(key), key == "federation-upstream-set");
    }
}

#[test]
fn an_operator_policy_cannot_route() {
    for key in ["alternate-exchange", "dead-letter-exchange", "dead-letter-routing-key"] {
        let text = refusal(Operator, &[(key, text("x"))]);
        assert!(text.contains("an operator policy can set expires, max-length, "), "{text}");
    }
}
