use super::*;

fn limiting(name: &str, pattern: &str, priority: i64) -> Policy {
    let pattern = Pattern::new(pattern).unwrap();
    Policy { pattern, priority, ..policy(name, ApplyTo::All, &[("max-length", Integer(1))]) }
}

fn chosen<'a>(policies: &'a Policies, name: &str) -> Option<&'a str> {
    policies.applied_to(&queue(name, &[])).policy.map(|policy| policy.name.as_str())
}

#[test]
fn the_highest_priority_wins_and_then_the_last_name() {
    let all = [("b", "^o", 0), ("c", "^o", 0), ("a", "^o", 0), ("a2", "eu", 1), ("z", "s$", -1)];
    let policies = policies(all.map(|(name, pattern, rank)| (User, limiting(name, pattern, rank))));
    assert_eq!(chosen(&policies, "orders.eu"), Some("a2"));
    assert_eq!(chosen(&policies, "orders"), Some("c"));
    assert_eq!(chosen(&policies, "jobs"), Some("z"));
    assert_eq!(chosen(&policies, "mail"), None);
}

#[test]
fn a_policy_is_replaced_and_removed_by_kind_and_name() {
    let mut policies = policies([
        (User, limiting("a", "", 1)),
        (User, limiting("b", "", 0)),
        (Operator, limiting("a", "", 0)),
    ]);
    assert!(!policies.set(User, limiting("a", "", -1)));
    assert_eq!((chosen(&policies, "q"), policies.iter(User).count()), (Some("b"), 2));
    assert!(policies.remove(User, "a") && !policies.remove(User, "a"));
    assert_eq!(policies.get(User, "a"), None);
    assert_eq!(policies.get(Operator, "a"), Some(&limiting("a", "", 0)));
}

#[test]
fn apply_to_picks_the_kind_of_object() {
    for (name, exchanges, queues) in [
        ("all", true, true),
        ("exchanges", true, false),
        ("queues", false, true),
        ("classic_queues", false, true),
        ("quorum_queues", false, false),
        ("streams", false, false),
    ] {
        let definition = [("alternate-exchange", text("spare")), ("max-length", Integer(1))];
        let policies = policies([(User, policy("p", ApplyTo::parse(name).unwrap(), &definition))]);
        let alternate = policies.for_exchange("x").and_then(Policy::alternate_exchange);
        assert_eq!(alternate, exchanges.then_some("spare"), "{name}");
        assert_eq!(chosen(&policies, "q").is_some(), queues, "{name}");
    }
    assert!(ApplyTo::parse("queue").is_err());
}

#[test]
fn some_keys_make_a_classic_queue_pass_over_the_whole_policy() {
    for (key, value, apply_to, expected) in [
        ("delivery-limit", Integer(3), ApplyTo::Queues, "fallback"),
        ("delivery-limit", Integer(3), ApplyTo::ClassicQueues, "top"),
        ("dead-letter-strategy", text("at-least-once"), ApplyTo::ClassicQueues, "fallback"),
        ("max-age", text("7D"), ApplyTo::All, "fallback"),
        ("consumer-timeout", Integer(3), ApplyTo::All, "top"),
        ("stream-filter-size-bytes", Integer(32), ApplyTo::All, "top"),
        ("queue-mode", text("lazy"), ApplyTo::All, "top"),
    ] {
        let top = policy("top", apply_to, &[(key, value), ("message-ttl", Integer(1))]);
        let policies = policies([(User, top), (User, limiting("fallback", "", -1))]);
        assert_eq!(chosen(&policies, "q"), Some(expected), "{key} {apply_to:?}");
    }
}

#[test]
fn keys_that_change_nothing_are_named() {
    let mixed = [
        ("alternate-exchange", text("spare")),
        ("consumer-timeout", Integer(1)),
        ("max-length", Integer(1)),
        ("queue-mode", text("lazy")),
    ];
    let idle =
        |apply_to, definition| policy("p", apply_to, definition).ineffective_keys().join(" ");
    assert_eq!(idle(ApplyTo::All, &mixed), "consumer-timeout queue-mode");
    assert_eq!(idle(ApplyTo::ClassicQueues, &mixed), "alternate-exchange queue-mode");
    assert_eq!(idle(ApplyTo::Exchanges, &mixed), "consumer-timeout max-length queue-mode");
    let passed_over = [("delivery-limit", Integer(1)), ("max-length", Integer(1))];
    assert_eq!(idle(ApplyTo::Queues, &passed_over), "delivery-limit max-length");
}

#[test]
fn a_stored_policy_comes_back_the_same() {
    let definition = [("a", Integer(-1)), ("b", text("é")), ("c", Flag(true))];
    let before = (Operator, policy("p", ApplyTo::Streams, &definition));
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&before).unwrap()), Ok(before));
}
