//! Many channels on a connection, what an error does to one, and the old methods.

use crate::support::ids::*;
use crate::support::raw::{frames::*, *};
use crate::support::*;

/// Makes the broker close channel 1, and leaves its close unanswered.
fn provoke_close(broker: &Broker, socket: &mut Socket) {
    socket.send(1, Method::BasicGet { queue: broker.name(), no_ack: true });
    assert_eq!(socket.close().code, 404);
}

#[test]
fn many_channels_each_get_their_own_messages() {
    let broker = Broker::start();
    let connection = broker.connect();
    let channels: Vec<_> = (0..50).map(|_| connection.channel()).collect();
    let queues: Vec<_> = channels.iter().map(|ch| ch.declare(queue("").exclusive(true))).collect();
    let consumers: Vec<_> = channels.iter().zip(&queues).map(|(ch, q)| ch.consume(q)).collect();

    for (ch, q) in channels.iter().rev().zip(&queues) {
        ch.send(q, &[q]);
    }

    for (consumer, q) in consumers.iter().zip(&queues) {
        assert_eq!(consumer.expect(&[q])[0].tag, 1);
    }
}

#[test]
fn the_highest_channel_number_works() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    socket.open_channel(2047);
    socket.round_trip(2047);
}

#[test]
fn channel_max_limits_how_many_channels_are_open() {
    let broker = Broker::start();
    let mut socket = Handshake { channel_max: 2, ..Handshake::USUAL }.complete(&broker);
    socket.open_channel(2);
    socket.send(3, Method::ChannelOpen);
    let detail = "number of channels opened (2) has reached the negotiated channel_max (2)";
    socket.close().assert_is_with_or_without_ids(&connection_error(530, CHANNEL_OPEN, detail));
}

#[test]
fn a_channel_error_spares_the_other_channels() {
    let broker = Broker::start();
    let (q, missing, ch) = (broker.queue(), broker.name(), broker.channel());
    let consumer = ch.consume(q);

    let not_found = channel_error(404, QUEUE_PURGE, format!("no {}", the_queue(missing)));
    ch.connection().channel().refuses(|other| other.purge(missing), &not_found);

    ch.send(q, &["a"]);
    consumer.expect(&["a"]);
}

#[test]
fn a_long_error_text_is_cut_to_255_bytes() {
    let broker = Broker::start();
    let missing = broker.name_ending(&"n".repeat(230));
    let mut expected = channel_error(404, BASIC_GET, format!("no {}", the_queue(missing)));
    expected.text.replace_range(252.., "...");
    broker.refuses(|ch| ch.get(missing), &expected);
}

#[test]
fn a_closing_channel_discards_methods_and_content_until_close_ok() {
    let broker = Broker::start();
    let (queue, undeclared, mut socket) = (broker.queue(), broker.name(), Socket::open(&broker));
    provoke_close(&broker, &mut socket);

    socket.write(publication(1, queue, NO_PROPERTIES, b"too late"));
    socket.send(1, declare_exclusive(undeclared));
    socket.send(1, Method::ChannelCloseOk);

    socket.open_channel(1);
    socket.call(1, Method::BasicGet { queue, no_ack: true }, Method::BasicGetEmpty);
    assert!(!broker.channel().has_queue(undeclared));
}

#[test]
fn a_close_that_crosses_the_brokers_is_answered() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    provoke_close(&broker, &mut socket);

    socket.call(1, CHANNEL_CLOSE, Method::ChannelCloseOk);
    socket.send(1, Method::ChannelCloseOk);

    socket.open_channel(1);
    socket.round_trip(1);
}

#[test]
fn a_channel_number_is_reusable_at_once_with_its_counters_back_at_one() {
    let broker = Broker::start();
    let (queue, mut socket) = (broker.queue(), Socket::open(&broker));
    for closed_by_broker in [true, false, true] {
        socket.call(1, Method::ConfirmSelect { nowait: false }, Method::ConfirmSelectOk);
        socket.write(publication(1, queue, NO_PROPERTIES, b"a"));
        assert!(matches!(socket.method(1), Method::BasicAck { delivery_tag: 1, .. }));
        socket.send(1, Method::BasicGet { queue, no_ack: true });
        assert!(matches!(socket.method(1), Method::BasicGetOk { delivery_tag: 1, .. }));
        socket.content();

        if closed_by_broker {
            provoke_close(&broker, &mut socket);
            socket.send(1, Method::ChannelCloseOk);
        } else {
            socket.call(1, CHANNEL_CLOSE, Method::ChannelCloseOk);
        }
        socket.open_channel(1);
    }
}

#[test]
fn access_request_gets_ticket_one() {
    let broker = Broker::start();
    let request = Method::AccessRequest {
        realm: "/data",
        exclusive: false,
        passive: true,
        active: true,
        write: true,
        read: true,
    };
    Socket::open(&broker).call(1, request, Method::AccessRequestOk { ticket: 1 });
}

#[test]
fn flow_may_be_turned_on() {
    assert!(Broker::start().channel().flow(true));
}

#[test]
fn what_rabbitmq_does_not_implement_closes_the_connection() {
    let broker = Broker::start();
    let immediate = message("", broker.queue(), "x").immediate();
    let missing = |method, detail| connection_error(540, method, detail);

    broker.refuses(|ch| ch.publish(immediate), &missing(BASIC_PUBLISH, "immediate=true"));
    broker.refuses(|ch| ch.qos(1024, 0, false), &missing(BASIC_QOS, "prefetch_size!=0 (1024)"));
    broker.refuses(|ch| ch.flow(false), &missing(CHANNEL_FLOW, "active=false"));
    broker.refuses(|ch| ch.recover(false), &missing(BASIC_RECOVER, "requeue=false"));
}
