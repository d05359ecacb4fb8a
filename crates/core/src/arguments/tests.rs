use leveret_wire::table::{Array, Table, Value};

use super::*;
use crate::refusal::{Refusal, RefusalKind, Resource};
use crate::rules::*;

type Arguments<'a> = &'a [(&'a str, Value<'a>)];

const Q: &str = "queue 'q' in vhost '/'";

fn queue(arguments: Arguments<'_>) -> QueueDefinition {
    let arguments = arguments.iter().copied().collect();
    QueueDefinition { name: "q".into(), durable: false, auto_delete: false, arguments }
}

fn rules(arguments: Arguments<'_>) -> Result<QueueRules, Refusal> {
    queue(arguments).rules("/")
}

fn refused<T>(text: String) -> Result<T, Refusal> {
    Err(RefusalKind::PreconditionFailed.because(text))
}

fn every_argument() -> [(&'static str, Value<'static>); 22] {
    [
        ("x-expires", Value::U8(1)),
        ("x-message-ttl", Value::I64(315_360_000_000)),
        ("x-dead-letter-exchange", "dlx".into()),
        ("x-dead-letter-routing-key", "".into()),
        ("x-max-length", Value::I8(0)),
        ("x-max-length-bytes", Value::U32(4)),
        ("x-max-priority", Value::I32(255)),
        ("x-overflow", "reject-publish-dlx".into()),
        ("x-queue-mode", "lazy".into()),
        ("x-queue-version", Value::I32(1)),
        ("x-single-active-consumer", Value::Bool(true)),
        ("x-queue-type", "classic".into()),
        ("x-queue-master-locator", "min-masters".into()),
        ("x-queue-leader-locator", "balanced".into()),
        ("x-delivery-limit", Value::I32(5)),
        ("x-consumer-timeout", Value::I32(6)),
        ("x-delayed-retry-type", "failed".into()),
        ("x-delayed-retry-min", Value::I32(7)),
        ("x-delayed-retry-max", Value::I32(8)),
        ("x-delayed-retry-backoff", "exponential".into()),
        ("x-deduplication-window", Value::I32(9)),
        ("x-ordered-by", "header:user".into()),
    ]
}

#[test]
fn every_argument_reaches_its_rule_in_any_order() {
    let expected = QueueRules {
        single_active_consumer: true,
        message_ttl_ms: Some(315_360_000_000),
        expires_ms: Some(1),
        max_length: Some(0),
        max_length_bytes: Some(4),
        overflow: Overflow::RejectPublishDlx,
        max_priority: 255,
        dead_letter: Some(DeadLetterRoute { exchange: "dlx".into(), routing_key: Some(vec![]) }),
        delivery_limit: Some(5),
        retry: Some(RetryDelay {
            applies_to: RetryScope::Failed,
            min_ms: 7,
            max_ms: 8,
            backoff: Backoff::Exponential,
        }),
        consumer_timeout_ms: Some(6),
        deduplication_window_ms: Some(9),
        ordered_by: Some(OrderKey::Header(b"user".into())),
    };
    let mut arguments = every_argument();
    arguments.reverse();
    assert_eq!(rules(&arguments), Ok(expected));
}

#[test]
fn unknown_and_switched_off_arguments_leave_the_defaults() {
    let arguments = [
        ("x-unknown", Value::Void),
        ("x-queue-type", "undefined".into()),
        ("x-delivery-limit", Value::I32(-1)),
        ("x-delayed-retry-type", "disabled".into()),
    ];
    assert_eq!(rules(&arguments), Ok(QueueRules::default()));
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let order_key = r#""expected routing-key or header:NAME""#;
    for (name, value, flaw) in [
        ("x-message-ttl", Value::I32(-1), "{value_negative,-1}"),
        ("x-message-ttl", Value::I64(315_360_000_001), "{value_too_large,315360000001}"),
        ("x-message-ttl", "5".into(), r#""expected integer, got longstr""#),
        ("x-max-length", Value::F64(5.0), r#""expected integer, got double""#),
        ("x-expires", Value::I32(0), "{value_zero,0}"),
        ("x-max-priority", Value::I32(256), "{max_value_exceeded,256}"),
        ("x-overflow", "z".into(), "invalid_overflow"),
        ("x-overflow", Value::I32(1), "{unacceptable_type,signedint}"),
        ("x-single-active-consumer", Value::I32(1), "{unacceptable_type,signedint}"),
        ("x-dead-letter-routing-key", "k".into(), "routing_key_but_no_dlx_defined"),
        ("x-queue-mode", "z".into(), r#""unsupported queue mode 'z'""#),
        ("x-queue-version", Value::I32(3), r#""unsupported queue version '3'""#),
        ("x-queue-leader-locator", "z".into(), "invalid_queue_locator_arg"),
        ("x-queue-type", "z".into(), r#""unsupported queue type 'z'""#),
        (
            "x-queue-type",
            "quorum".into(),
            r#""unsupported queue type 'quorum': this release has classic queues only""#,
        ),
        ("x-delivery-limit", Value::I32(-2), "{value_negative,-2}"),
        ("x-consumer-timeout", Value::I32(-1), "{value_negative,-1}"),
        ("x-delayed-retry-type", "z".into(), r#""expected all, failed, returned or disabled""#),
        ("x-delayed-retry-type", "all".into(), r#""x-delayed-retry-min is required""#),
        ("x-delayed-retry-min", Value::I32(0), "{value_zero,0}"),
        ("x-delayed-retry-backoff", "z".into(), r#""expected linear or exponential""#),
        ("x-deduplication-window", Value::I32(0), "{value_zero,0}"),
        ("x-ordered-by", "header:".into(), order_key),
        ("x-ordered-by", "key".into(), order_key),
    ] {
        let text = format!("invalid arg '{name}' for {Q}: {flaw}");
        assert_eq!(rules(&[(name, value)]), refused(text));
    }
}

#[test]
fn a_dead_letter_route_must_be_deliverable() {
    assert_eq!(
        rules(&[("x-dead-letter-exchange", Value::I32(1))]),
        refused(format!("invalid type 'signedint' for arg 'x-dead-letter-exchange' in {Q}"))
    );
    let with_key = |len: usize| {
        let key = Value::Str(&[b'k'; 256][..len]);
        rules(&[("x-dead-letter-exchange", "".into()), ("x-dead-letter-routing-key", key)])
    };
    assert!(with_key(255).is_ok());
    assert!(with_key(256).unwrap_err().text.ends_with("at most 255 bytes\""));
}

#[test]
fn arguments_of_other_queue_types_are_refused() {
    assert_eq!(
        rules(&[("x-max-age", "1h".into())]),
        refused(format!("invalid arg 'x-max-age' for {Q} of queue type rabbit_classic_queue"))
    );
}

#[test]
fn retry_delays_grow_from_the_minimum_to_the_maximum() {
    let with = |more: Arguments<'_>| {
        let base = [("x-delayed-retry-type", "all".into()), ("x-delayed-retry-min", Value::I8(10))];
        let retry = rules(&[&base, more].concat())?.retry.unwrap();
        Ok([0, 1, 2, 3, 4, u64::MAX].map(|attempt| retry.wait_ms(attempt)))
    };
    let max = |ms| ("x-delayed-retry-max", Value::I32(ms));
    let exponential = ("x-delayed-retry-backoff", "exponential".into());

    assert_eq!(with(&[]), Ok([10; 6]));
    assert_eq!(with(&[max(35)]), Ok([10, 10, 20, 30, 35, 35]));
    assert_eq!(with(&[max(70), exponential]), Ok([10, 10, 20, 40, 70, 70]));
    assert_eq!(with(&[exponential]), Ok([10, 10, 20, 40, 80, 315_360_000_000]));
    let flaw = r#""must not be smaller than x-delayed-retry-min (10)""#;
    let text = format!("invalid arg 'x-delayed-retry-max' for {Q}: {flaw}");
    assert_eq!(with(&[max(9)]), refused(text));
}

#[test]
fn a_redeclaration_may_differ_in_widths_and_unknown_arguments() {
    let current = queue(&[("x-message-ttl", Value::I8(5)), ("x-own", Value::I32(1))]);
    let received = queue(&[
        ("x-queue-type", "classic".into()),
        ("x-message-ttl", Value::I64(5)),
        ("x-max-age", "1h".into()),
    ]);
    assert_eq!(current.check_equivalent(&received, "/"), Ok(()));
}

#[test]
fn the_first_difference_is_named_flags_first() {
    let named = |received: QueueDefinition| {
        let text = queue(&every_argument()).check_equivalent(&received, "/").unwrap_err().text;
        text.split('\'').nth(1).unwrap().to_owned()
    };
    assert_eq!(
        named(QueueDefinition { durable: true, auto_delete: true, ..queue(&[]) }),
        "durable"
    );
    assert_eq!(named(QueueDefinition { auto_delete: true, ..queue(&[]) }), "auto_delete");
    for (index, (name, _)) in every_argument().into_iter().enumerate() {
        let mut arguments = every_argument();
        arguments[index..].iter_mut().for_each(|(_, value)| *value = Value::Void);
        assert_eq!(named(queue(&arguments)), name);
    }
}

#[test]
fn a_difference_shows_both_values() {
    let list = Array::from_iter([Value::I32(1), "a".into()]);
    for (name, current, received, values) in [
        ("x-message-ttl", Some(Value::I32(5)), Some(Value::I32(-1)), "'-1' but current is '5'"),
        ("x-message-ttl", Some(Value::I32(5)), Some("5".into()), "'5' but current is '5'"),
        ("x-queue-type", None, Some("quorum".into()), "'quorum' but current is 'classic'"),
        (
            "x-overflow",
            Some("drop-head".into()),
            None,
            "none but current is the value 'drop-head' of type 'longstr'",
        ),
        (
            "x-expires",
            None,
            Some(Value::Array(list.view())),
            r#"the value '[{signedint,1},{longstr,<<"a">>}]' of type 'array' but current is none"#,
        ),
    ] {
        let [current, received] =
            [current, received].map(|value| queue(value.map(|value| (name, value)).as_slice()));
        let text = format!("inequivalent arg '{name}' for {Q}: received {values}");
        assert_eq!(current.check_equivalent(&received, "/"), refused(text));
    }
}

#[test]
fn consumer_arguments_are_checked() {
    let parse = |arguments: Arguments<'_>| {
        let arguments: Table = arguments.iter().copied().collect();
        ConsumerRules::parse(arguments.view(), Resource::queue("q", "/"))
    };
    assert_eq!(parse(&[("x-own", Value::Void)]), Ok(ConsumerRules::default()));
    assert_eq!(
        parse(&[("x-priority", Value::I8(-3)), ("x-consumer-timeout", Value::I32(50))]),
        Ok(ConsumerRules { priority: -3, timeout_ms: Some(50) })
    );
    for (name, value, rest) in [
        ("x-priority", "a".into(), r#": "expected integer, got longstr""#),
        ("x-consumer-timeout", Value::I32(-1), ": {value_negative,-1}"),
        ("x-stream-offset", Value::I32(1), " of queue type rabbit_classic_queue"),
    ] {
        assert_eq!(parse(&[(name, value)]), refused(format!("invalid arg '{name}' for {Q}{rest}")));
    }
}

#[test]
fn an_expiration_is_a_whole_number_up_to_ten_years() {
    for (text, ms) in
        [("0", 0), ("-0", 0), ("+5", 5), ("007", 7), ("315360000000", 315_360_000_000)]
    {
        assert_eq!(parse_expiration(text.as_bytes()), Ok(ms));
    }
    for (text, flaw) in [
        ("", "no_integer"),
        (" 5", "no_integer"),
        ("-", "no_integer"),
        ("1.5", r#"{leftover_string,".5"}"#),
        ("-1", "{value_negative,-1}"),
        ("315360000001", "{value_too_large,315360000001}"),
        ("99999999999999999999", "{value_too_large,99999999999999999999}"),
    ] {
        let expected = refused(format!("invalid expiration '{text}': {flaw}"));
        assert_eq!(parse_expiration(text.as_bytes()), expected);
    }
}
