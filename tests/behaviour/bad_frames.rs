//! Malformed, oversized and misplaced frames. Each closes its own connection and no other.

use crate::support::ids::*;
use crate::support::raw::{frames::*, *};
use crate::support::*;

/// Sends each case on a connection of its own, while a bystander goes on working.
#[track_caller]
pub fn assert_closes(broker: &Broker, cases: &[(Vec<u8>, Close)]) {
    let (q, bystander) = (broker.queue(), broker.channel());
    let consumer = bystander.consume(q);
    for (bytes, close) in cases {
        let mut socket = Socket::open(broker);
        socket.write(bytes);
        socket.close().assert_is(close);
        bystander.send(q, &["undisturbed"]);
        consumer.expect(&["undisturbed"]);
    }
}

fn frame_error(method: MethodId) -> Close {
    connection_error(501, method, "…")
}

/// A queue.declare of the given bytes: a name, the flags and the arguments.
fn declare(fields: &[u8]) -> Vec<u8> {
    frame(1, 1, &[&[0, 50, 0, 10, 0, 0], fields].concat())
}

fn declare_with_arguments(name: &str, entries: &[u8]) -> Vec<u8> {
    declare(&[&[name.len() as u8], name.as_bytes(), &[0], &long_string(entries)].concat())
}

#[test]
fn a_malformed_frame_is_a_frame_error() {
    let mut bad_end = method(2, Method::ChannelOpen);
    *bad_end.last_mut().unwrap() = 0;
    assert_closes(
        &Broker::start(),
        &[
            (bad_end, frame_error(NO_METHOD)),
            (frame(9, 1, b"?"), frame_error(NO_METHOD)),
            (frame(9, 0, b"?"), frame_error(NO_METHOD)),
            (frame(1, 1, &[0, 60]), frame_error(NO_METHOD)),
            (frame(1, 1, &[]), frame_error(NO_METHOD)),
        ],
    );
}

#[test]
fn a_malformed_method_is_a_frame_error() {
    assert_closes(
        &Broker::start(),
        &[
            (declare(b""), frame_error(QUEUE_DECLARE)),
            (declare(b"\x09short"), frame_error(QUEUE_DECLARE)),
            (declare(b"\x01q\0\xff\xff\xff\xff"), frame_error(QUEUE_DECLARE)),
        ],
    );
}

#[test]
fn a_name_that_is_not_utf8_is_a_frame_error() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    socket.write(declare(b"\x02\xff\xfe\0\0\0\0\0"));
    socket.close().assert_is_with_or_without_ids(&frame_error(QUEUE_DECLARE));
}

#[test]
fn an_oversized_frame_is_refused_before_its_payload_arrives() {
    let announcing = |size: u32| [&[3, 0, 1][..], &size.to_be_bytes()].concat();
    assert_closes(
        &Broker::start(),
        &[FRAME_MAX + 1, u32::MAX].map(|size| (announcing(size), frame_error(NO_METHOD))),
    );
}

#[test]
fn the_negotiated_frame_max_is_the_limit() {
    let broker = Broker::start();
    let mut socket = Handshake { frame_max: 8192, ..Handshake::USUAL }.complete(&broker);
    socket.write(publication(1, broker.name(), NO_PROPERTIES, &[0; 8193]));
    socket.close().assert_is(&frame_error(NO_METHOD));
}

#[test]
fn an_unknown_method_is_a_frame_error() {
    leveret_only("RabbitMQ drops the socket without a word", |broker| {
        assert_closes(
            broker,
            &[
                (frame(1, 1, &[0, 99, 0, 10]), frame_error((99, 10))),
                (frame(1, 1, &[0, 60, 0, 99]), frame_error((60, 99))),
                (frame(1, 0, &[0, 10, 0, 99]), frame_error((10, 99))),
            ],
        );
    });
}

#[test]
fn malformed_or_too_deep_arguments_are_a_frame_error() {
    leveret_only("RabbitMQ has no limit on depth, and drops the socket on a bad table", |broker| {
        let name = broker.name();
        let cases = [&b"\x01k?"[..], b"\x01kS\xff\xff\xff\xff", &nested(65), &nested(5000)]
            .map(|entries| (declare_with_arguments(name, entries), frame_error(QUEUE_DECLARE)));
        assert_closes(broker, &cases);
        assert!(!broker.channel().has_queue(name));
    });
}

#[test]
fn arguments_may_be_64_tables_deep() {
    let broker = Broker::start();
    let (queue, mut socket) = (broker.name(), Socket::open(&broker));
    socket.write(declare_with_arguments(queue, &nested(64)));
    socket.expect(1, Method::QueueDeclareOk { queue, message_count: 0, consumer_count: 0 });
}

#[test]
fn a_method_that_is_not_a_clients_to_send_is_an_invalid_command() {
    let invalid = |method| connection_error(503, method, "unimplemented method");
    assert_closes(
        &Broker::start(),
        &[
            (method(1, Method::BasicQosOk), invalid(BASIC_QOS_OK)),
            (method(1, Method::ConnectionOpen { virtual_host: "/" }), invalid(CONNECTION_OPEN)),
        ],
    );
}

#[test]
fn a_method_on_the_wrong_channel_is_a_channel_error() {
    let running = "unexpected method in connection state running";
    let cases = [
        (1, Method::ChannelOpen, CHANNEL_OPEN, "second 'channel.open' seen"),
        (2, Method::TxSelect, TX_SELECT, "expected 'channel.open'"),
        (0, Method::TxSelect, TX_SELECT, running),
        (0, Method::ChannelOpen, CHANNEL_OPEN, running),
        (0, Method::ConnectionOpen { virtual_host: "/" }, CONNECTION_OPEN, running),
    ];
    let cases = cases.map(|(channel, sent, id, detail)| {
        (method(channel, sent), connection_error(504, id, detail))
    });
    assert_closes(&Broker::start(), &cases);
}

#[test]
fn a_frame_out_of_order_is_unexpected() {
    let broker = Broker::start();
    let publish = publish(1, broker.name());
    let (header, body) = (header(1, 2, NO_PROPERTIES), body(1, b"x"));
    let select = method(1, Method::TxSelect);
    let unexpected = |method, detail: &str| connection_error(505, method, detail);
    let no_method = "expected method frame, got non method frame instead";
    let no_header = "expected content header for class 60, got non content header frame instead";
    let no_body = "expected content body, got non content body frame instead";
    let cases: [(&[&[u8]], _); 8] = [
        (&[&header], unexpected(NO_METHOD, no_method)),
        (&[&body], unexpected(NO_METHOD, no_method)),
        (&[&publish, &select], unexpected(BASIC_PUBLISH, no_header)),
        (&[&publish, &body], unexpected(BASIC_PUBLISH, no_header)),
        (&[&publish, &header, &header], unexpected(BASIC_PUBLISH, no_body)),
        (&[&publish, &header, &body, &select], unexpected(BASIC_PUBLISH, no_body)),
        (&[&publish, &header, &body, &body, &body], unexpected(NO_METHOD, no_method)),
        (&[&heartbeat(1)], unexpected(NO_METHOD, "…")),
    ];
    assert_closes(&broker, &cases.map(|(frames, close)| (frames.concat(), close)));
}

#[test]
fn content_on_channel_zero_is_unexpected() {
    let cases = [header(0, 1, NO_PROPERTIES), body(0, b"x")];
    let cases = cases.map(|frame| (frame, connection_error(505, NO_METHOD, "…")));
    assert_closes(&Broker::start(), &cases);
}

#[test]
fn a_method_out_of_turn_in_the_handshake_ends_the_connection() {
    leveret_only("RabbitMQ drops the socket without a word", |broker| {
        let steps = [Handshake::up_to_protocol_header, Handshake::up_to_start_ok];
        for step in steps {
            let mut socket = step(Handshake::USUAL, broker);
            socket.method(0);
            socket.send(0, Method::ConnectionOpen { virtual_host: "/" });
            let close = socket.close();
            assert!(
                matches!(close.code, 503..=505) && close.method == CONNECTION_OPEN,
                "{close:?}"
            );
        }
    });
}
