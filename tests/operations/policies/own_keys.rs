//! The keys that RabbitMQ's classic queues lack, set and cleared while messages are out or held.

use leveret_core::policy::{ApplyTo, Policy};
use serde_json::{Value, json};

use super::site;
use crate::fixtures::{Site, policy};
use crate::support::{Channel, eventually, message, table};

const HOUR_MS: u64 = 3_600_000;

fn set(site: &Site, definition: Value) {
    site.set_policy(Policy { apply_to: ApplyTo::ClassicQueues, ..policy("^q$", definition) });
}

fn held(site: &Site) -> u64 {
    site.node().vhost("/").unwrap().queue("q").unwrap().report().status.held.count
}

/// Takes the next message and fails it.
fn fail(channel: &Channel) {
    channel.reject(channel.get("q").unwrap().tag, true);
    channel.round_trip();
}

#[test]
fn keys_of_quorum_queues_do_nothing_without_apply_to_classic_queues() {
    for definition in [
        json!({ "delivery-limit": 0 }),
        json!({ "delayed-retry-type": "all", "delayed-retry-min": HOUR_MS }),
    ] {
        let site = site(table! {});
        site.set_policy(Policy { apply_to: ApplyTo::Queues, ..policy("^q$", definition) });
        site.fill("q", &["m"]);
        let channel = site.channel();

        fail(&channel);

        assert_eq!(channel.drain("q"), ["m*"]);
    }
}

#[test]
fn a_delivery_limit_reaches_a_message_that_is_out_and_ends_when_cleared() {
    let site =
        site(table! { "x-dead-letter-exchange" => "", "x-dead-letter-routing-key" => "dead" });
    site.fill("q", &["a", "b"]);
    let channel = site.channel();
    let out = channel.get("q").unwrap();

    set(&site, json!({ "delivery-limit": 1 }));
    channel.reject(out.tag, true);
    fail(&channel);
    channel.await_ready("dead", 1);
    fail(&channel);

    site.clear_policy("^q$");
    (0..3).for_each(|_| fail(&channel));
    assert_eq!([channel.drain("dead"), channel.drain("q")], [["a"], ["b*"]]);
}

#[test]
fn a_retry_delay_holds_failed_messages_and_those_held_keep_their_time_when_it_is_cleared() {
    let site = site(table! {});
    site.fill("q", &["long", "short", "free"]);
    let channel = site.channel();
    let [long, short, free] = [(); 3].map(|()| channel.get("q").unwrap().tag);

    for (tag, wait_ms) in [(long, HOUR_MS), (short, 200)] {
        let retry = json!({
            "delayed-retry-type": "all",
            "delayed-retry-min": wait_ms,
            "delayed-retry-max": 2 * wait_ms,
            "delayed-retry-backoff": "exponential",
        });
        set(&site, retry);
        channel.reject(tag, true);
        channel.round_trip();
    }
    site.clear_policy("^q$");

    channel.await_ready("q", 1);
    assert_eq!(channel.drain("q"), ["short*"]);
    channel.reject(free, true);
    assert_eq!(channel.drain("q"), ["free*"]);
    assert_eq!(held(&site), 1);
}

#[test]
fn a_consumer_timeout_reaches_a_running_consumer() {
    let site = site(table! {});
    let channel = site.channel();
    let consumer = channel.consume("q");

    set(&site, json!({ "consumer-timeout": 20 }));
    site.fill("q", &["m"]);

    consumer.expect(&["m"]);
    let watcher = site.channel();
    eventually(Some("m*".into()), || watcher.get_no_ack("q").map(|again| again.label()));
}

#[test]
fn a_deduplication_window_comes_and_goes() {
    let site = site(table! {});
    let channel = site.channel();
    let send_twice = |id| {
        let message = message("", "q", id).with(|properties| properties.with_message_id(id));
        (0..2).for_each(|_| channel.publish(message.clone()));
        channel.drain("q").len()
    };
    assert_eq!(send_twice("a"), 2);

    set(&site, json!({ "deduplication-window": HOUR_MS }));
    assert_eq!([send_twice("b"), send_twice("b")], [1, 0]);

    site.clear_policy("^q$");
    assert_eq!(send_twice("b"), 2);
}

#[test]
fn order_per_key_comes_and_goes_and_frees_the_messages_that_waited() {
    let site = site(table! {});
    let channel = site.channel();
    let send = |bodies: &[&str]| {
        for body in bodies {
            channel.publish(message("", "q", *body).headers(table! { "key" => &body[..1] }));
        }
        channel.round_trip();
    };
    send(&["a1", "a2", "b1"]);

    set(&site, json!({ "ordered-by": "header:key" }));
    let consumer = channel.consume("q");
    consumer.expect(&["a1", "b1"]);
    send(&["a3", "b2", "c1"]);
    consumer.expect(&["c1"]);

    site.clear_policy("^q$");
    consumer.expect(&["a2", "a3", "b2"]);

    // What was delivered before neither holds a key nor frees it.
    set(&site, json!({ "ordered-by": "header:key" }));
    send(&["a4", "a5", "d1"]);
    let later = consumer.expect(&["a4", "d1"]);
    channel.ack_up_to(later[0].tag - 1);
    send(&["e1"]);
    consumer.expect(&["e1"]);
    channel.ack(later[0].tag);
    consumer.expect(&["a5"]);
}
