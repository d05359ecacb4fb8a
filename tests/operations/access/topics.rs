//! Permissions on the routing keys of a topic exchange.

use super::denied;
use crate::fixtures::Site;
use crate::support::ids::{BASIC_PUBLISH, EXCHANGE_BIND, MethodId, QUEUE_BIND, QUEUE_UNBIND};
use crate::support::{Channel, Close, message, table, the_exchange};

const TOPIC: &str = "amq.topic";

fn site(write: &str, read: &str) -> Site {
    let site = Site::start();
    site.add_user("ann");
    site.permit_topics("ann", TOPIC, write, read);
    site
}

fn key_denied(method: MethodId, action: &str, key: &str) -> Close {
    denied(method, action, format!("topic '{key}' in {}", the_exchange(TOPIC)))
}

#[test]
fn publishing_needs_write_on_the_key() {
    let site = site(r"^{username}\.", "");
    let (queue, channel) = (site.queue_bound_to(TOPIC, "#"), site.channel_as("ann"));

    channel.publish(message(TOPIC, "ann.orders", "own"));
    channel.round_trip();
    let refusal = key_denied(BASIC_PUBLISH, "write", "bob.orders");
    channel.refuses(|c| c.publish(message(TOPIC, "bob.orders", "foreign")), &refusal);

    assert_eq!(site.channel().drain(queue), ["own"]);
}

#[test]
fn keys_in_cc_and_bcc_need_it_too() {
    let site = site("^ann$", "");
    for header in ["CC", "BCC"] {
        let copy = message(TOPIC, "ann", "m").headers(table! { header => ["bob"] });
        let refusal = key_denied(BASIC_PUBLISH, "write", "bob");
        site.channel_as("ann").refuses(|c| c.publish(copy), &refusal);
    }
}

#[test]
fn binding_and_unbinding_need_read_on_the_key() {
    let site = site("", "^{vhost}public");
    let queue = site.queue_bound_to(TOPIC, "#");
    let refuses = |method, action: &dyn Fn(&Channel)| {
        site.channel_as("ann").refuses(action, &key_denied(method, "read", "#"));
    };

    site.channel_as("ann").bind(queue, TOPIC, "/public.#");
    site.channel_as("ann").unbind(queue, TOPIC, "/public.#");
    refuses(QUEUE_BIND, &|c| c.bind(queue, TOPIC, "#"));
    refuses(QUEUE_UNBIND, &|c| c.unbind(queue, TOPIC, "#"));
    refuses(EXCHANGE_BIND, &|c| c.bind_exchange("amq.fanout", TOPIC, "#"));
}

#[test]
fn they_bind_only_their_own_topic_exchange_and_user() {
    let site = site("^none$", "^none$");
    site.permit_topics("ann", "amq.direct", "^none$", "^none$");
    let (queue, ann) = (site.queue(), site.channel_as("ann"));

    for (channel, exchange) in
        [(&ann, site.exchange("topic")), (&ann, "amq.direct"), (&site.channel(), TOPIC)]
    {
        channel.bind(queue, exchange, "key");
        channel.publish(message(exchange, "key", exchange));
        assert_eq!(channel.drain(queue), [exchange]);
    }
}

#[test]
fn a_change_reaches_a_channel_that_has_used_the_key() {
    let site = site("^key$", "");
    let (queue, channel) = (site.queue_bound_to(TOPIC, "#"), site.channel_as("ann"));
    let send = |channel: &Channel| channel.publish(message(TOPIC, "key", "m"));
    send(&channel);
    assert_eq!(channel.drain(queue), ["m"]);

    site.permit_topics("ann", TOPIC, "^other$", "");
    channel.refuses(send, &key_denied(BASIC_PUBLISH, "write", "key"));

    site.node().clear_topic_permissions("ann", "/", None).unwrap();
    let channel = site.channel_as("ann");
    send(&channel);
    assert_eq!(channel.drain(queue), ["m"]);
}
