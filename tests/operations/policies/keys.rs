//! The keys that RabbitMQ has for classic queues, set and cleared on a queue that holds messages.

use serde_json::{Value, json};

use super::{room, site};
use crate::fixtures::{Site, policy};
use crate::support::{eventually, table};

/// A policy for `q` that also sends its dead letters to `dead`.
fn set(site: &Site, mut definition: Value) {
    definition["dead-letter-exchange"] = "".into();
    definition["dead-letter-routing-key"] = "dead".into();
    site.set_policy(policy("^q$", definition));
}

#[test]
fn a_new_length_limit_trims_the_backlog_at_once_and_spares_what_is_out() {
    for limit in [json!({ "max-length": 2 }), json!({ "max-length-bytes": 2 })] {
        let site = site(table! {});
        site.fill("q", &["a", "b", "c", "d", "e"]);
        let channel = site.channel();
        let (out, dead) = (channel.get("q").unwrap(), channel.consume("dead"));

        set(&site, limit);

        dead.expect(&["b", "c"]);
        site.clear_policy("^q$");
        channel.requeue(out.tag);
        assert_eq!(channel.drain("q"), ["a*", "d", "e"]);
        assert_eq!(room(&site), 5);
    }
}

#[test]
fn a_limit_that_rejects_keeps_the_backlog_and_refuses_more() {
    let site = site(table! {});
    site.fill("q", &["a", "b"]);
    let channel = site.channel();
    channel.confirm_select();

    set(&site, json!({ "max-length": 1, "overflow": "reject-publish" }));
    channel.send("q", &["refused"]);

    assert_eq!(channel.confirms(1), [false]);
    site.clear_policy("^q$");
    site.fill("q", &["c"]);
    assert_eq!(channel.drain("q"), ["a", "b", "c"]);
}

#[test]
fn a_new_message_ttl_reaches_the_backlog_and_a_cleared_one_ends() {
    let site = site(table! {});
    site.fill("q", &["old"]);
    let channel = site.channel();
    let dead = channel.consume("dead");

    set(&site, json!({ "message-ttl": 20 }));
    dead.expect(&["old"]);
    site.fill("q", &["new"]);
    dead.expect(&["new"]);

    set(&site, json!({ "message-ttl": 0 }));
    site.clear_policy("^q$");
    assert_eq!(room(&site), 5);
}

#[test]
fn expires_deletes_a_queue_that_was_already_idle_and_spares_one_in_use() {
    let site = site(table! {});
    let channel = site.channel();
    let _consumer = channel.consume("dead");

    site.set_policy(policy("", json!({ "expires": 20 })));

    // Asking over AMQP would count as use.
    eventually(false, || site.node().vhost("/").unwrap().queue("q").is_some());
    assert!(channel.has_queue("dead"));
}

#[test]
fn a_message_that_is_out_dies_under_the_policy_of_that_moment() {
    let site = site(table! {});
    site.fill("q", &["a", "b"]);
    let channel = site.channel();
    let [a, b] = [(); 2].map(|()| channel.get("q").unwrap());

    set(&site, json!({}));
    channel.discard(a.tag);
    channel.await_ready("dead", 1);
    site.clear_policy("^q$");
    channel.discard(b.tag);

    assert_eq!([channel.drain("q"), channel.drain("dead")], [vec![], vec!["a"]]);
}
