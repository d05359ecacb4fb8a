//! Which arguments a queue takes, and how a second declaration is compared with the first.

use crate::support::ids::*;
use crate::support::*;

const TEN_YEARS_MS: i64 = 315_360_000_000;

fn refused(detail: String) -> Close {
    channel_error(406, QUEUE_DECLARE, detail)
}

#[track_caller]
fn assert_inequivalent(broker: &Broker, [old, new]: [FieldTable; 2], key: &str, values: &str) {
    let q = broker.queue_with(old);
    let expected = refused(format!("inequivalent arg '{key}' for {}: {values}", the_queue(q)));
    broker.refuses(|ch| ch.declare(queue(q).arguments(new)), &expected);
}

#[test]
fn another_value_is_inequivalent() {
    let broker = Broker::start();
    let numbers =
        || (5.into_field(), 60_000.into_field(), "received '5' but current is '60000'".into());
    let words = |new: &str, old: &str| {
        (new.into_field(), old.into_field(), format!("received '{new}' but current is '{old}'"))
    };
    for (key, (new, old, values)) in [
        ("x-message-ttl", numbers()),
        ("x-expires", numbers()),
        ("x-max-length", numbers()),
        ("x-max-length-bytes", numbers()),
        ("x-max-priority", (Field::I(5), Field::I(6), "received '5' but current is '6'".into())),
        ("x-overflow", words("drop-head", "reject-publish")),
        ("x-dead-letter-exchange", words("new", "old")),
        ("x-queue-mode", words("default", "lazy")),
        ("x-queue-version", (Field::I(1), Field::I(2), "received '1' but current is '2'".into())),
        ("x-queue-master-locator", words("client-local", "min-masters")),
        ("x-queue-leader-locator", words("client-local", "balanced")),
        (
            "x-single-active-consumer",
            (Field::t(false), Field::t(true), "received 'false' but current is 'true'".into()),
        ),
    ] {
        assert_inequivalent(&broker, [table! { key => old }, table! { key => new }], key, &values);
    }

    let key = "x-dead-letter-routing-key";
    let tables =
        ["old", "new"].map(|value| table! { "x-dead-letter-exchange" => "x", key => value });
    assert_inequivalent(&broker, tables, key, "received 'new' but current is 'old'");
}

#[test]
fn another_queue_type_is_inequivalent() {
    let key = "x-queue-type";
    let tables = ["classic", "quorum"].map(|kind| table! { key => kind });
    assert_inequivalent(
        &Broker::start(),
        tables,
        key,
        "received 'quorum' but current is 'classic'",
    );
}

#[test]
fn absent_differs_from_any_value_even_the_default() {
    let broker = Broker::start();
    for (key, value, described) in [
        ("x-message-ttl", Field::I(5), "the value '5' of type 'signedint'"),
        ("x-max-length", Field::l(5), "the value '5' of type 'long'"),
        ("x-max-priority", Field::I(0), "the value '0' of type 'signedint'"),
        ("x-overflow", "drop-head".into_field(), "the value 'drop-head' of type 'longstr'"),
        ("x-single-active-consumer", Field::t(false), "the value 'false' of type 'bool'"),
    ] {
        let present = table! { key => value };
        let added = format!("received {described} but current is none");
        assert_inequivalent(&broker, [table! {}, present.clone()], key, &added);
        let removed = format!("received none but current is {described}");
        assert_inequivalent(&broker, [present, table! {}], key, &removed);
    }
}

#[test]
fn equivalent_arguments_need_not_be_identical() {
    let broker = Broker::start();
    let ch = broker.channel();
    let widths = [Field::b(5), Field::B(5), Field::s(5), Field::u(5), Field::i(5), Field::l(5)]
        .map(|five| (table! { "x-max-length" => 5 }, table! { "x-max-length" => five }));
    let others = [
        (table! {}, table! { "x-queue-type" => "classic" }),
        (table! { "x-queue-type" => "classic" }, table! {}),
        (table! { "x-unheard-of" => 1, "owner" => "billing" }, table! { "x-unheard-of" => "two" }),
        (table! {}, table! { "x-unheard-of" => table! { "any" => ["thing"] } }),
    ];
    for (old, new) in widths.into_iter().chain(others) {
        let q = broker.queue_with(old);
        assert_eq!(ch.declare(queue(q).arguments(new)), q);
    }
}

#[test]
fn the_ends_of_each_range_and_what_older_clients_send_are_accepted() {
    let broker = Broker::start();
    let ch = broker.channel();
    for arguments in [
        table! { "x-message-ttl" => 0 },
        table! { "x-message-ttl" => Field::l(TEN_YEARS_MS) },
        table! { "x-expires" => 1 },
        table! { "x-max-length" => 0, "x-max-length-bytes" => 0 },
        table! { "x-max-priority" => 0 },
        table! { "x-max-priority" => 255 },
        table! { "x-overflow" => "reject-publish-dlx" },
        table! { "x-dead-letter-exchange" => broker.name(), "x-dead-letter-routing-key" => "k" },
        table! { "x-queue-mode" => "lazy" },
        table! { "x-queue-version" => 1 },
        table! { "x-queue-version" => 2 },
        table! { "x-queue-master-locator" => "min-masters" },
        table! { "x-queue-leader-locator" => "client-local" },
    ] {
        let q = broker.name();
        assert_eq!(ch.declare(queue(q).arguments(arguments)), q);
    }
}

#[test]
fn a_bad_value_is_refused_and_creates_nothing() {
    let broker = Broker::start();
    let q = broker.name();
    for (key, value) in [
        ("x-message-ttl", Field::I(-1)),
        ("x-message-ttl", Field::l(TEN_YEARS_MS + 1)),
        ("x-message-ttl", Field::d(5.0)),
        ("x-message-ttl", "5".into_field()),
        ("x-message-ttl", Field::V),
        ("x-expires", Field::I(0)),
        ("x-max-length", Field::I(-1)),
        ("x-max-length", Field::f(5.0)),
        ("x-max-length-bytes", Field::I(-1)),
        ("x-max-priority", Field::I(-1)),
        ("x-max-priority", Field::I(256)),
        ("x-overflow", "explode".into_field()),
        ("x-single-active-consumer", "yes".into_field()),
        ("x-dead-letter-routing-key", "without an exchange".into_field()),
    ] {
        let expected = refused(format!("invalid arg '{key}' for {}: …", the_queue(q)));
        broker.refuses(|ch| ch.declare(queue(q).arguments(table! { key => value })), &expected);
    }
    assert!(!broker.channel().has_queue(q));
}

#[test]
fn a_dead_letter_exchange_must_be_a_string() {
    let broker = Broker::start();
    let (q, key) = (broker.name(), "x-dead-letter-exchange");
    let expected = refused(format!("invalid type 'signedint' for arg '{key}' in {}", the_queue(q)));
    broker.refuses(|ch| ch.declare(queue(q).arguments(table! { key => 5 })), &expected);
}

#[test]
fn arguments_of_other_queue_types_are_refused() {
    let broker = Broker::start();
    let q = broker.name();
    for (key, value) in [
        ("x-max-age", "1D".into_field()),
        ("x-dead-letter-strategy", "at-least-once".into_field()),
        ("x-quorum-initial-group-size", Field::I(3)),
        ("x-max-in-memory-length", Field::I(3)),
    ] {
        let detail =
            format!("invalid arg '{key}' for {} of queue type rabbit_classic_queue", the_queue(q));
        broker.refuses(
            |ch| ch.declare(queue(q).arguments(table! { key => value })),
            &refused(detail),
        );
    }
}
