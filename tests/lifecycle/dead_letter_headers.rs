//! What a dead letter says about its history.

use crate::fixtures::*;

fn summary(letter: &Delivery, which: &str) -> [Field; 3] {
    ["queue", "reason", "exchange"]
        .map(|part| letter.header(&format!("x-{which}-death-{part}")).unwrap().clone())
}

#[test]
fn a_dead_letter_has_exactly_these_headers_and_keeps_its_properties() {
    let broker = Broker::start();
    let (x, dlx, ch) = (broker.exchange("direct"), broker.exchange("fanout"), broker.channel());
    let q = bound_queue(&broker, x, "key", table! { "x-dead-letter-exchange" => dlx });
    let dead = broker.queue_bound_to(dlx, "");
    let before = unix_ms() / 1000;
    let sent = message(x, "key", "body")
        .headers(table! { "own" => 7, "CC" => ["copy"], "BCC" => ["blind"] })
        .with(|properties| properties.with_content_type("text/plain").with_correlation_id("c"))
        .persistent()
        .priority(4)
        .id("m");
    ch.publish(sent.clone().expiring(HOUR_MS));
    ch.requeue(take(&ch, q).tag);
    ch.reject(take(&ch, q).tag, false);

    let letter = take(&ch, dead);
    assert_eq!((&*letter.label(), &*letter.exchange, &*letter.key), ("body", dlx, "key"));
    let Field::T(time) = field(&death_records(&letter)[0], "time") else { panic!("{letter:?}") };
    assert!((before..=unix_ms() / 1000).contains(&time.cast_signed()));
    let headers = table! {
        "own" => 7,
        "CC" => ["copy"],
        "x-death" => [table! {
            "queue" => q,
            "reason" => "rejected",
            "count" => Field::l(1),
            "time" => Field::T(time),
            "exchange" => x,
            "routing-keys" => ["key", "copy"],
            "original-expiration" => &*HOUR_MS.to_string(),
        }],
        "x-first-death-queue" => q,
        "x-first-death-reason" => "rejected",
        "x-first-death-exchange" => x,
        "x-last-death-queue" => q,
        "x-last-death-reason" => "rejected",
        "x-last-death-exchange" => x,
    };
    assert_eq!(letter.properties.headers(), Some(&headers));
    let without_headers =
        |properties: &BasicProperties| format!("{:?}", properties.clone().with_headers(table! {}));
    assert_eq!(without_headers(&letter.properties), without_headers(sent.properties()));
}

#[test]
fn only_a_message_with_an_expiration_has_an_original_one() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-message-ttl" => 0 });
    broker.fill(q, &["a"]);
    let record = &death_records(&take(&broker.channel(), dead))[0];
    let mut names: Vec<_> = record.as_ref().keys().map(ToString::to_string).collect();
    names.sort();
    assert_eq!(names, ["count", "exchange", "queue", "reason", "routing-keys", "time"]);
}

#[test]
fn each_hop_adds_a_record_in_front() {
    let broker = Broker::start();
    let (second, dead) = with_dead_letters(&broker, table! { "x-max-length" => 0 });
    let dlx = broker.exchange("direct");
    let first = broker.queue_with(table! {
        "x-dead-letter-exchange" => dlx, "x-dead-letter-routing-key" => "onward",
    });
    let ch = broker.channel();
    ch.bind(second, dlx, "onward");
    ch.publish(to(first, "a").expiring(0));

    let letter = take(&ch, dead);
    assert_deaths(&letter, &[(second, "maxlen", 1), (first, "expired", 1)]);
    let route = |record| [field(record, "exchange"), field(record, "routing-keys")];
    let records = death_records(&letter);
    assert_eq!(route(&records[0]), [dlx.into(), ["onward"].into_field()]);
    assert_eq!(route(&records[1]), ["".into(), [first].into_field()]);
    assert_eq!(summary(&letter, "first"), [first, "expired", ""].map(Field::from));
    assert_eq!(summary(&letter, "last"), [second, "maxlen", dlx].map(Field::from));
}

#[test]
fn a_retry_loop_counts_its_rounds() {
    let broker = Broker::start();
    let (work, ch) = (broker.name(), broker.channel());
    let wait = broker.queue_with(dying_into(work, table! { "x-message-ttl" => 10 }));
    ch.declare(queue(work).arguments(dying_into(wait, table! {})));
    let worker = ch.consume(work);
    ch.send(work, &["a"]);
    let mut delivery = worker.next();
    for round in 1..=3 {
        ch.discard(delivery.tag);
        delivery = worker.next();
        assert_deaths(&delivery, &[(wait, "expired", round), (work, "rejected", round)]);
    }
    assert_eq!(summary(&delivery, "first"), [work, "rejected", ""].map(Field::from));
}

#[test]
fn a_history_that_a_client_sends_is_overwritten_and_makes_no_cycle() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! { "x-message-ttl" => 0 });
    let claimed = table! { "queue" => dead, "reason" => "expired", "count" => Field::l(9) };
    let headers = table! { "x-death" => [claimed], "x-first-death-queue" => "elsewhere" };
    broker.publish([to(q, "a").headers(headers)]);
    let letter = take(&broker.channel(), dead);
    assert_deaths(&letter, &[(q, "expired", 1)]);
    assert_eq!(summary(&letter, "first"), [q, "expired", ""].map(Field::from));
}
