//! What is taken away is taken from open connections too.

use super::{assert_login_refused, assert_open_refused, denied};
use crate::fixtures::{PASSWORD, Site, log_in};
use crate::support::ids::{BASIC_PUBLISH, NO_METHOD};
use crate::support::raw::{Handshake, Method};
use crate::support::{connection_error, queue, the_exchange, the_queue};

fn site() -> Site {
    let site = Site::start();
    site.add_user("ann");
    site
}

#[test]
fn losing_write_stops_a_channel_that_has_been_publishing() {
    let site = site();
    let (queue, channel) = (site.queue(), site.channel_as("ann"));
    channel.send(queue, &["before"]);
    channel.round_trip();

    site.permit("ann", [".*", "", ".*"]);

    let refusal = denied(BASIC_PUBLISH, "write", the_exchange("amq.default"));
    channel.refuses(|c| c.send(queue, &["after"]), &refusal);
    assert_eq!(site.channel().drain(queue), ["before"]);
}

#[test]
fn losing_write_refuses_the_next_publish_of_a_transaction_and_so_ends_it() {
    let site = site();
    let (queue, channel) = (site.queue(), site.channel_as("ann"));
    channel.tx_select();
    channel.send(queue, &["pending"]);
    channel.round_trip();

    site.permit("ann", [".*", "", ".*"]);

    let refusal = denied(BASIC_PUBLISH, "write", the_exchange("amq.default"));
    channel.refuses(|c| c.send(queue, &["after"]), &refusal);
    assert_eq!(site.channel().drain(queue), [""; 0]);
}

#[test]
fn losing_read_closes_that_consumers_channel_alone_and_returns_its_messages() {
    let site = site();
    let (lost, kept) = (site.queue_holding(&["out"]), site.queue());
    let connection = site.connect_as("ann");
    let (losing, keeping) = (connection.channel(), connection.channel());
    let (loser, keeper) = (losing.consume(lost), keeping.consume(kept));
    loser.expect(&["out"]);

    let revoke = |_: &_| site.permit("ann", ["", "", kept]);
    losing.refuses(revoke, &denied(NO_METHOD, "read", the_queue(lost)));

    site.fill(lost, &["later"]);
    site.fill(kept, &["still"]);
    keeper.expect(&["still"]);
    assert_eq!(site.channel().drain(lost), ["out*", "later"]);
}

#[test]
fn a_new_permission_reaches_an_open_channel() {
    let site = site();
    site.permit("ann", [""; 3]);
    let (queue, channel) = (site.queue_holding(&["m"]), site.channel_as("ann"));

    site.permit("ann", ["", "", queue]);

    assert_eq!(channel.drain(queue), ["m"]);
}

#[test]
fn clearing_the_entry_closes_the_users_connections_to_that_vhost() {
    let site = site();
    site.edit_vhost("shop", |_| ());
    let (home, shop) = (site.channel(), site.channel_in("shop"));
    let ann = site.channel_as("ann");

    let refusal = connection_error(530, NO_METHOD, "access to vhost '/' refused for user 'guest'");
    home.refuses(|_| site.node().clear_permission("guest", "/").unwrap(), &refusal);

    shop.round_trip();
    ann.round_trip();
}

#[test]
fn deleting_a_user_closes_its_connections_and_forgets_its_permissions() {
    let site = site();
    let (ann, guest) = (site.channel_as("ann"), site.channel());
    let user = site.node().account("ann").unwrap().user;
    let own = ann.declare(queue("").exclusive(true));

    let farewell = connection_error(320, NO_METHOD, "user 'ann' is deleted");
    ann.refuses(|_| site.node().delete_user("ann"), &farewell);

    assert!(!guest.has_queue(own));
    assert_login_refused(&site, log_in("ann", PASSWORD));
    site.node().put_user(user);
    let text = "access to vhost '/' refused for user 'ann'";
    assert_open_refused(&site, log_in("ann", PASSWORD), text);
}

#[test]
fn a_user_who_is_deleted_during_the_handshake_does_not_get_in() {
    let site = site();
    let mut socket = log_in("ann", PASSWORD).up_to_tune_ok(&site);

    site.node().delete_user("ann");

    socket.send(0, Method::ConnectionOpen { virtual_host: "/" });
    assert_eq!(socket.close().code, 530);
}

#[test]
fn deleting_a_vhost_closes_its_connections_and_leaves_nothing_to_its_successor() {
    let site = site();
    site.edit_vhost("shop", |_| ());
    let (home, shop) = (site.channel(), site.channel_in("shop"));
    for channel in [&home, &shop] {
        channel.send(channel.declare(queue("orders").durable(true)), &["m"]);
        channel.round_trip();
    }

    let farewell = connection_error(320, NO_METHOD, "vhost 'shop' is down");
    shop.refuses(|_| site.node().delete_vhost("shop"), &farewell);

    assert_eq!(home.drain("orders"), ["m"]);
    site.node().put_vhost("shop", |_| ()).unwrap();
    let handshake = Handshake { virtual_host: "shop", ..Handshake::USUAL };
    assert_open_refused(&site, handshake, "access to vhost 'shop' refused for user 'guest'");
    site.edit_vhost("shop", |_| ());
    assert!(!site.channel_in("shop").has_queue("orders"));
}

#[test]
fn an_operator_can_close_a_connection_with_a_reason() {
    let site = site();
    let channel = site.channel_as("ann");
    let notice = leveret_broker::Notice::Close("maintenance".into());

    let close = |_: &_| site.node().connections()[0].notify(notice);
    channel.refuses(close, &connection_error(320, NO_METHOD, "maintenance"));
}
