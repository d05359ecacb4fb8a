//! The metrics that RabbitMQ lacks.

use std::time::Instant;

use crate::fixtures::Site;
use crate::support::{Field, FieldTable, eventually, exchange, message, queue, table};

const HOUR_MS: i32 = 3_600_000;
const AGE: &str = "leveret_queue_oldest_message_age_seconds";

fn of(name: &str, queue: &str) -> String {
    format!("{name}{{vhost=\"/\",queue=\"{queue}\"}}")
}

#[test]
fn the_age_is_that_of_the_oldest_ready_message() {
    let (site, start) = (Site::start(), Instant::now());
    let (old, empty) = (site.queue_holding(&["first"]), site.queue());
    eventually(true, || site.scrape("/metrics").get(AGE) >= 0.1);
    site.fill(old, &["second"]);
    let young = site.queue_holding(&["m"]);

    let scrape = site.scrape("/metrics/per-object");

    let [old_age, young_age, none] = [old, young, empty].map(|name| scrape.get(&of(AGE, name)));
    assert!(old_age >= young_age + 0.099 && old_age <= start.elapsed().as_secs_f64() + 0.002);
    assert_eq!(none, 0.0);
    [old, young].into_iter().for_each(|name| _ = site.channel().purge(name));
    assert_eq!(site.scrape("/metrics").get(AGE), 0.0);
}

#[test]
fn delayed_messages_and_duplicates_are_counted() {
    let site = Site::start();
    let name = site.queue_with(table! { "x-deduplication-window" => HOUR_MS });
    let kind = table! { "x-delayed-type" => "direct" };
    site.channel().declare_exchange(exchange("later", "x-delayed-message").arguments(kind));

    site.publish([message("", name, "m").headers(table! { "x-deliver-after" => HOUR_MS })]);
    site.publish(vec![message("later", "", "m").headers(table! { "x-delay" => HOUR_MS }); 2]);
    site.publish(vec![message("", name, "m").id("same"); 4]);

    let (delayed, duplicates) = ("queue_messages_delayed", "queue_messages_duplicate_total");
    let scrape = site.scrape("/metrics");
    scrape.assert("leveret_", &[(delayed, 1), ("exchange_messages_delayed", 2), (duplicates, 3)]);
    scrape.assert("rabbitmq_", &[("queue_messages", 1), ("queues", 1)]);
    let in_exchange = r#"exchange_messages_delayed{vhost="/",exchange="later"}"#;
    site.scrape("/metrics/per-object").assert(
        "leveret_",
        &[(&of(delayed, name), 1), (in_exchange, 2), (&of(duplicates, name), 3)],
    );
}

#[test]
fn a_death_is_a_dead_letter_if_it_reaches_a_queue_and_else_a_drop() {
    let route = |key| table! { "x-dead-letter-exchange" => "", "x-dead-letter-routing-key" => key };
    for (mut arguments, fate, other, strategy) in [
        (route("dead"), "dead_lettered", "dropped", "at_most_once"),
        (route("absent"), "dropped", "dead_lettered", "disabled"),
        (FieldTable::new(), "dropped", "dead_lettered", "disabled"),
    ] {
        let site = Site::start();
        let channel = site.channel();
        for (name, limit) in [("x-max-length", 1), ("x-delivery-limit", 0)] {
            arguments.insert(name.try_into().unwrap(), Field::I(limit));
        }
        channel.declare(queue("dead"));
        channel.declare(queue("q").arguments(arguments));

        channel.send("q", &["m"; 5]);
        channel.discard(channel.get("q").unwrap().tag);
        for _ in 0..2 {
            channel.send("q", &["m"]);
            channel.reject(channel.get("q").unwrap().tag, true);
        }
        for _ in 0..3 {
            channel.publish(message("", "q", "m").expiring(0));
            assert!(channel.get("q").is_none());
        }

        for (reason, count) in
            [("rejected", 1), ("delivery_limit", 2), ("expired", 3), ("maxlen", 4)]
        {
            let ours = |fate| {
                format!(
                    "leveret_queue_messages_{fate}_total{{vhost=\"/\",queue=\"q\",reason=\"{reason}\"}}"
                )
            };
            let theirs = format!(
                "rabbitmq_global_messages_dead_lettered_{reason}_total\
                 {{queue_type=\"rabbit_classic_queue\",dead_letter_strategy=\"{strategy}\"}}"
            );
            site.scrape("/metrics/per-object")
                .assert("", &[(&ours(fate), count), (&ours(other), 0), (&theirs, count)]);
        }
    }
}

#[test]
fn each_sync_is_timed() {
    let site = Site::start();
    site.channel().declare(queue("q").durable(true));
    let read = || {
        let scrape = site.scrape("/metrics");
        ["count", "sum", "bucket{le=\"+Inf\"}"]
            .map(|part| scrape.get(&format!("leveret_journal_sync_seconds_{part}")))
    };
    let [count_before, sum_before, _] = read();

    (0..4).for_each(|_| site.publish([message("", "q", "m").persistent()]));

    eventually(true, || {
        let [count, sum, all] = read();
        count >= count_before + 4.0 && sum > sum_before && all == count
    });
}
