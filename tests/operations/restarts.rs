//! What an operator has set up, or taken down, stays so.

use leveret_core::policy::PolicyKind::Operator;
use serde_json::json;

use crate::access::{assert_login_refused, assert_open_refused};
use crate::fixtures::{PASSWORD, Site, log_in, policy};
use crate::support::raw::Handshake;
use crate::support::{Channel, exchange, message, queue};

#[test]
fn users_permissions_and_limits_outlive_a_restart() {
    let site = Site::start();
    site.add_user("ann");
    site.edit_user("ann", |user| user.limits.max_connections = Some(1));
    site.permit("ann", ["^own", ".*", ".*"]);
    site.permit_topics("ann", "amq.topic", "", "^{username}$");
    site.edit_vhost("shop", |vhost| vhost.limits.max_queues = Some(0));

    let site = site.restart();

    let ann = site.connect_as("ann");
    let code = |action: fn(&Channel)| ann.channel().attempt(action).map(|close| close.code);
    assert_eq!(code(|c| c.bind(c.declare(queue("own")), "amq.topic", "ann")), None);
    assert_eq!(code(|c| c.bind("own", "amq.topic", "bob")), Some(403));
    assert_eq!(code(|c| _ = c.declare(queue("other"))), Some(403));
    assert_open_refused(&site, log_in("ann", PASSWORD), "connection refused for user 'ann': …");
    assert_eq!(site.channel_in("shop").attempt(|c| c.declare(queue("q"))).unwrap().code, 406);
}

#[test]
fn what_was_deleted_does_not_come_back_not_even_the_defaults() {
    let site = Site::start();
    site.add_user("ann");
    site.add_user("anna");
    site.edit_vhost("shop", |_| ());
    let site = site.restart();
    site.node().clear_permission("anna", "/").unwrap();
    site.node().delete_vhost("shop");
    site.node().delete_user("guest");

    let site = site.restart();

    let ann = log_in("ann", PASSWORD);
    ann.complete(&site);
    assert_login_refused(&site, Handshake::USUAL);
    assert_open_refused(&site, Handshake { virtual_host: "shop", ..ann }, "vhost shop not found");
    let text = "access to vhost '/' refused for user 'anna'";
    assert_open_refused(&site, log_in("anna", PASSWORD), text);
}

#[test]
fn policies_act_on_recovered_queues_and_exchanges() {
    let site = Site::start();
    let channel = site.channel();
    channel.declare_exchange(exchange("x", "direct").durable(true));
    for name in ["limited", "operated", "cleared"] {
        channel.bind(channel.declare(queue(name).durable(true)), "amq.fanout", "");
    }
    site.set_policy(policy("^x$", json!({ "alternate-exchange": "amq.fanout" })));
    site.set_policy(policy("limited", json!({ "max-length": 1 })));
    site.put_policy(Operator, policy("operated", json!({ "max-length": 2 })));
    site.set_policy(policy("cleared", json!({ "max-length": 0 })));
    site.clear_policy("cleared");
    let send = |channel: Channel, bodies: [&str; 2]| {
        bodies.into_iter().for_each(|body| channel.publish(message("x", "", body).persistent()));
        channel.round_trip();
    };
    send(channel, ["a", "b"]);

    let site = site.restart();

    send(site.channel(), ["c", "d"]);
    let kept = ["limited", "operated", "cleared"].map(|name| site.channel().drain(name).concat());
    assert_eq!(kept, ["d", "cd", "abcd"]);
}
