//! The arguments that Leveret adds to classic queues are checked and compared like RabbitMQ's.

use crate::fixtures::*;
use crate::retries::retrying;

const REASON: &str = "RabbitMQ's classic queues lack these arguments";

#[test]
fn a_bad_value_is_refused_by_name_and_creates_nothing() {
    leveret_only(REASON, |broker| {
        let q = broker.name();
        let refuses = |key: &str, arguments| {
            let detail = format!("invalid arg '{key}' for {}: …", the_queue(q));
            let expected = channel_error(406, QUEUE_DECLARE, detail);
            broker.refuses(|ch| ch.declare(queue(q).arguments(arguments)), &expected);
        };
        for (key, value) in [
            ("x-delivery-limit", Field::I(-2)),
            ("x-delivery-limit", "3".into()),
            ("x-consumer-timeout", Field::I(-1)),
            ("x-delayed-retry-type", "sometimes".into()),
            ("x-delayed-retry-min", Field::I(0)),
            ("x-delayed-retry-max", Field::d(1.5)),
            ("x-delayed-retry-backoff", "cubic".into()),
            ("x-deduplication-window", Field::I(0)),
            ("x-deduplication-window", Field::t(true)),
            ("x-ordered-by", "header:".into()),
            ("x-ordered-by", "body".into()),
            ("x-ordered-by", Field::I(1)),
        ] {
            refuses(key, table! { key => value });
        }
        refuses("x-delayed-retry-type", table! { "x-delayed-retry-type" => "all" });
        let mut inverted = retrying("all", 10);
        inverted.insert("x-delayed-retry-max".try_into().unwrap(), Field::I(9));
        refuses("x-delayed-retry-max", inverted);
        assert!(!broker.channel().has_queue(q));
    });
}

#[test]
fn a_consumer_with_a_bad_timeout_is_refused() {
    leveret_only(REASON, |broker| {
        let (q, key) = (broker.queue(), "x-consumer-timeout");
        let detail = format!("invalid arg '{key}' for {}: …", the_queue(q));
        broker.refuses(
            |ch| ch.start(consumer(q).arguments(table! { key => "long" })),
            &channel_error(406, BASIC_CONSUME, detail),
        );
    });
}

#[test]
fn a_redeclare_must_repeat_each_of_them_after_a_restart_too() {
    let values: [(&str, Field, Field); 8] = [
        ("x-delivery-limit", Field::I(3), Field::I(4)),
        ("x-consumer-timeout", Field::I(5000), Field::I(6000)),
        ("x-delayed-retry-type", "all".into(), "failed".into()),
        ("x-delayed-retry-min", Field::I(10), Field::I(20)),
        ("x-delayed-retry-max", Field::I(100), Field::I(200)),
        ("x-delayed-retry-backoff", "linear".into(), "exponential".into()),
        ("x-deduplication-window", Field::I(1000), Field::I(2000)),
        ("x-ordered-by", "routing-key".into(), "header:account".into()),
    ];
    let all_but = |changed: &str, replacement: Option<&Field>| {
        let mut arguments = table! {};
        for (key, value, _) in &values {
            if let Some(value) = if *key == changed { replacement } else { Some(value) } {
                arguments.insert((*key).try_into().unwrap(), value.clone());
            }
        }
        arguments
    };
    with_restarts(|broker| {
        let q = durable_queue(broker, all_but("", None));
        let redeclare =
            |ch: &Channel, arguments| ch.declare(queue(q).durable(true).arguments(arguments));
        for _ in 0..2 {
            for (key, _, other) in &values {
                let detail = format!("inequivalent arg '{key}' for {}: …", the_queue(q));
                let expected = channel_error(406, QUEUE_DECLARE, detail);
                broker.refuses(|ch| redeclare(ch, all_but(key, Some(other))), &expected);
                broker.refuses(|ch| redeclare(ch, all_but(key, None)), &expected);
            }
            assert_eq!(redeclare(&broker.channel(), all_but("", None)), q);
            broker.restart();
        }
    });
}
