//! Bodies, properties and headers arrive as they were sent, however they were framed.

use crate::support::raw::{frames::*, *};
use crate::support::*;

fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

/// The properties as they come back from a queue.
fn echo(broker: &Broker, properties: &[u8]) -> Vec<u8> {
    let (q, mut socket) = (broker.queue(), Socket::open(broker));
    socket.write(publication(1, q, properties, b"x"));
    socket.get(1, q).properties
}

fn assert_bodies_fit(broker: &Broker, frame_max: u32) {
    let q = broker.queue();
    let mut socket = Handshake { frame_max, ..Handshake::USUAL }.complete(broker);
    let room = frame_max as usize - 8;
    for size in [1, room - 1, room, room + 1, 3 * room, 100_000] {
        let sent = noise(size);
        socket.write([publish(1, q), header(1, size as u64, NO_PROPERTIES)].concat());
        sent.chunks(room).for_each(|piece| socket.write(body(1, piece)));

        let content = socket.get(1, q);
        assert!(content.body == sent, "a body of {size} bytes");
        assert!(content.pieces.iter().all(|piece| (1..=room).contains(piece)), "{size} bytes");
    }
}

#[test]
fn bodies_of_any_size_reach_a_consumer_intact() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let bodies = [0, 1, 4096, 131_063, 131_064, 131_065, 2, 1 << 20, 0].map(noise);
    for body in &bodies {
        ch.publish(message("", q, body.clone()));
    }
    let consumer = ch.consume(q);
    for body in &bodies {
        assert!(consumer.next().body == *body, "a body of {} bytes", body.len());
    }
}

#[test]
fn outbound_frames_fit_the_negotiated_frame_max() {
    assert_bodies_fit(&Broker::start(), 8192);
}

#[test]
fn frame_max_may_be_as_low_as_4096() {
    leveret_only("RabbitMQ wants 8192", |broker| assert_bodies_fit(broker, 4096));
}

#[test]
fn a_body_is_cut_anew_for_a_consumer_with_smaller_frames() {
    let broker = Broker::start();
    let (q, sent) = (broker.queue(), noise(200_000));
    let mut socket = Handshake { frame_max: 8192, ..Handshake::USUAL }.complete(&broker);
    socket.consume(1, q, "small", true);

    broker.channel().publish(message("", q, sent.clone()));

    let content = socket.content_of(1, "basic.deliver");
    assert!(content.body == sent);
    assert!(content.pieces.iter().all(|&piece| piece <= 8184));
}

#[test]
fn an_inbound_payload_of_frame_max_itself_is_tolerated() {
    let broker = Broker::start();
    let (q, sent, mut socket) = (broker.queue(), noise(FRAME_MAX as usize), Socket::open(&broker));
    socket.write(
        [publish(1, q), header(1, FRAME_MAX.into(), NO_PROPERTIES), body(1, &sent)].concat(),
    );
    assert!(socket.get(1, q).body == sent);
}

#[test]
fn an_empty_body_has_no_body_frame() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue(), Socket::open(&broker));
    socket.write([publish(1, q), header(1, 0, NO_PROPERTIES)].concat());
    assert_eq!(socket.get(1, q).body, b"");
    socket.round_trip(1);
}

#[test]
fn empty_body_frames_and_heartbeats_may_come_inside_a_body() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue(), Socket::open(&broker));
    socket.write([publish(1, q), heartbeat(0), header(1, 4, NO_PROPERTIES)].concat());
    socket
        .write([body(1, b""), body(1, b"ab"), heartbeat(0), body(1, b""), body(1, b"cd")].concat());
    assert_eq!(socket.get(1, q).body, b"abcd");
}

#[test]
fn channels_may_interleave_frame_by_frame() {
    let broker = Broker::start();
    let (first, second, mut socket) = (broker.queue(), broker.queue(), Socket::open(&broker));
    let typed = properties(Properties { kind: Some(b"second"), ..Properties::default() });
    socket.open_channel(2);

    socket.write([publish(1, first), publish(2, second)].concat());
    socket.write([header(2, 4, &typed), header(1, 4, NO_PROPERTIES), body(1, b"ab")].concat());
    socket.open_channel(3);
    socket.write([body(2, b"12"), body(1, b"cd"), body(2, b"34")].concat());

    let (first, second) = (socket.get(1, first), socket.get(2, second));
    assert_eq!((&first.properties[..], &first.body[..]), (NO_PROPERTIES, &b"abcd"[..]));
    assert_eq!((second.properties, &second.body[..]), (typed, &b"1234"[..]));
}

#[test]
fn frames_may_arrive_a_byte_at_a_time() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue(), Socket::open(&broker));
    for byte in publication(1, q, &headers(b"\x01kt\x01"), b"dribble") {
        socket.write([byte]);
    }
    assert_eq!(socket.get(1, q).body, b"dribble");
}

#[test]
fn every_property_and_field_type_reaches_a_client_library() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let headers = table! {
        "t" => true,
        "b" => Field::b(i8::MIN),
        "B" => Field::B(u8::MAX),
        "s" => Field::s(i16::MIN),
        "u" => Field::u(u16::MAX),
        "I" => Field::I(i32::MIN),
        "i" => Field::i(u32::MAX),
        "l" => Field::l(i64::MIN),
        "f" => Field::f(1.5),
        "d" => Field::d(-2.25e100),
        "D" => Field::D(amqprs::DecimalValue::new(2, 1999)),
        "S" => "订单",
        "x" => Field::x(vec![0, 0xff].try_into().unwrap()),
        "T" => Field::T(1_800_000_000),
        "V" => Field::V,
        "A" => [Field::I(1), "two".into_field(), [Field::V].into_field()],
        "F" => table! { "inner" => table! { "n" => 1 } },
    };
    let sent = message("", q, "x").headers(headers.clone()).persistent();
    ch.publish(sent.with(|p| {
        p.with_content_type("text/plain").with_content_encoding("gzip").with_priority(4);
        p.with_correlation_id("c").with_reply_to("r").with_expiration("600000");
        p.with_message_id("m").with_timestamp(1_800_000_001).with_message_type("t");
        p.with_user_id("guest").with_app_id("a").with_cluster_id("k")
    }));

    let p = ch.consume(q).next().properties;
    assert_eq!(p.headers(), Some(&headers));
    assert_eq!((p.delivery_mode(), p.priority()), (Some(2), Some(4)));
    assert_eq!(p.timestamp(), Some(1_800_000_001));
    for (received, sent) in [
        (p.content_type(), "text/plain"),
        (p.content_encoding(), "gzip"),
        (p.correlation_id(), "c"),
        (p.reply_to(), "r"),
        (p.expiration(), "600000"),
        (p.message_id(), "m"),
        (p.message_type(), "t"),
        (p.user_id(), "guest"),
        (p.app_id(), "a"),
        (p.cluster_id(), "k"),
    ] {
        assert_eq!(received.map(String::as_str), Some(sent));
    }
}

#[test]
fn properties_are_not_normalised_and_empty_is_not_absent() {
    let broker = Broker::start();
    let none = Properties::default();
    let empty = Some(&b""[..]);
    for sent in [
        none,
        Properties { content_type: empty, reply_to: empty, message_id: empty, ..none },
        Properties { headers: Some(TableRef::default()), ..none },
        Properties { delivery_mode: Some(0), priority: Some(0), timestamp: Some(0), ..none },
        Properties { delivery_mode: Some(3), priority: Some(255), ..none },
        Properties { correlation_id: Some(b"\xff\0\xfe"), ..none },
    ] {
        assert_eq!(Properties::parse(&echo(&broker, &properties(sent))), Ok(sent));
    }
}

#[test]
fn headers_need_not_be_utf8_and_may_be_64_tables_deep() {
    let broker = Broker::start();
    for entries in [&b"\x01kS\0\0\0\x02\xff\xfe"[..], b"\x01\xffV", &nested(64)] {
        assert_eq!(echo(&broker, &headers(entries)), headers(entries));
    }
}

#[test]
fn a_routing_key_need_not_be_utf8() {
    let broker = Broker::start();
    let (x, mut socket) = (broker.exchange("fanout"), Socket::open(&broker));
    let queue = broker.queue_bound_to(x, "");
    let (exchange, routing_key) = (x.as_bytes(), &b"\xff\xfe"[..]);
    socket.send(
        1,
        Method::BasicPublish { exchange, routing_key, mandatory: false, immediate: false },
    );
    socket.write(header(1, 0, NO_PROPERTIES));

    let (delivery_tag, redelivered, message_count) = (1, false, 0);
    socket.call(
        1,
        Method::BasicGet { queue, no_ack: true },
        Method::BasicGetOk { delivery_tag, redelivered, exchange, routing_key, message_count },
    );
}

#[test]
fn header_bytes_pass_through_unchanged() {
    leveret_only("RabbitMQ sorts headers and turns `L` into `l`", |broker| {
        let sent = headers(b"\x01zt\x01\x01aL\0\0\0\0\0\0\0\x05\x01mV\x01at\x00");
        assert_eq!(echo(broker, &sent), sent);
    });
}
