//! The limits of a node, a virtual host and a user, and the default queue type.

use super::assert_open_refused;
use crate::fixtures::{PASSWORD, Site, log_in};
use crate::support::ids::{CHANNEL_OPEN, QUEUE_DECLARE};
use crate::support::raw::{Handshake, Method};
use crate::support::{channel_error, connection_error, eventually, queue, table};

#[test]
fn a_vhost_admits_connections_up_to_its_limit() {
    let site = Site::start();
    let limit = |most| site.edit_vhost("shop", |vhost| vhost.limits.max_connections = most);
    let shop = Handshake { virtual_host: "shop", ..Handshake::USUAL };
    let assert_full = |most| {
        let text = format!(
            "access to vhost 'shop' refused for user 'guest': connection limit ({most}) is reached"
        );
        assert_open_refused(&site, shop, &text);
    };

    limit(Some(1));
    let first = site.channel_in("shop");
    assert_full(1);
    site.assert_serves();
    drop(first);
    let second = site.channel_in("shop");

    limit(Some(0));
    assert_full(0);
    second.round_trip();
    limit(None);
    shop.complete(&site);
}

#[test]
fn a_vhost_takes_queues_up_to_its_limit_and_redeclaring_is_spared() {
    let site = Site::start();
    site.edit_vhost("/", |vhost| vhost.limits.max_queues = Some(1));
    let channel = site.channel();
    channel.declare(queue("first"));
    channel.declare(queue("first"));

    let text = "cannot declare queue 'second': queue limit in vhost '/' (1) is reached";
    site.refuses(|c| c.declare(queue("second")), &channel_error(406, QUEUE_DECLARE, text));

    channel.delete("first");
    channel.declare(queue("second"));
}

#[test]
fn a_user_has_connections_up_to_its_limit_and_a_lost_one_frees_its_place() {
    let site = Site::start();
    site.add_user("ann");
    site.edit_user("ann", |user| user.limits.max_connections = Some(1));
    let ann = log_in("ann", PASSWORD);
    let first = ann.complete(&site);

    let text = "connection refused for user 'ann': user connection limit (1) is reached";
    assert_open_refused(&site, ann, text);
    site.assert_serves();

    drop(first);
    eventually(0, || site.node().connection_count());
    ann.complete(&site);
}

#[test]
fn a_users_channels_count_over_all_its_connections() {
    let site = Site::start();
    site.add_user("ann");
    site.edit_user("ann", |user| user.limits.max_channels = Some(2));
    let first = site.channel_as("ann");
    let mut second = log_in("ann", PASSWORD).complete(&site);

    second.send(2, Method::ChannelOpen);
    let text = "number of channels opened for user 'ann' has reached \
                the maximum allowed user limit of (2)";
    second.expect_close(&connection_error(530, CHANNEL_OPEN, text));

    // However a channel ends, its place is free again.
    for _ in 0..3 {
        first.connection().channel().close();
        assert!(!first.has_queue("absent"));
    }
}

#[test]
fn the_node_has_limits_of_its_own() {
    let site = Site::with("connection_max = 1\nvhost_max = 1");
    let _only = site.connect();

    let text = "connection refused: node connection limit (1) is reached";
    assert_open_refused(&site, Handshake::USUAL, text);
    assert!(site.node().put_vhost("shop", |_| ()).is_err());
}

#[test]
fn a_default_queue_type_that_is_not_available_is_refused_and_never_replaced() {
    let site = Site::with("default_queue_type = quorum");
    let text = "invalid arg 'x-queue-type' for queue 'q' in vhost '/': …";
    site.refuses(|c| c.declare(queue("q").durable(true)), &channel_error(406, QUEUE_DECLARE, text));

    // These are classic whatever the default.
    let channel = site.channel();
    channel.declare(queue("transient"));
    channel.declare(queue("exclusive").durable(true).exclusive(true));
    channel.declare(queue("auto-delete").durable(true).auto_delete(true));
    channel.declare(queue("asked").durable(true).arguments(table! { "x-queue-type" => "classic" }));

    site.edit_vhost("/", |vhost| vhost.default_queue_type = Some("classic".into()));
    channel.declare(queue("q").durable(true));
}
