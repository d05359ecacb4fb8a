//! Content that is too large, malformed, or at odds with its own header.

use crate::bad_frames::assert_closes;

use crate::support::ids::*;
use crate::support::raw::{frames::*, *};
use crate::support::*;

const MAX_MESSAGE_SIZE: usize = 16 << 20;

fn too_large(size: u64) -> Close {
    let detail = format!("message size {size} is larger than configured max size 16777216");
    channel_error(406, BASIC_PUBLISH, detail)
}

#[test]
fn a_message_of_16_mib_is_the_largest() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue(), Socket::open(&broker));
    let body = vec![7; MAX_MESSAGE_SIZE + 1];

    socket.write(publication(1, q, NO_PROPERTIES, &body));
    socket.expect_close(&too_large(body.len() as u64));

    socket.open_channel(1);
    socket.write(publication(1, q, NO_PROPERTIES, &body[1..]));
    assert!(socket.get(1, q).body == body[1..]);
}

#[test]
fn an_oversized_message_is_refused_at_its_header() {
    leveret_only("RabbitMQ reads the whole body first", |broker| {
        let mut socket = Socket::open(broker);
        for size in [MAX_MESSAGE_SIZE as u64 + 1, 1 << 40, u64::MAX] {
            socket.write([publish(1, "q"), header(1, size, NO_PROPERTIES)].concat());
            socket.expect_close(&too_large(size));
            socket.open_channel(1);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn no_memory_is_reserved_for_a_body_that_was_only_announced() {
    fn address_space_gib() -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
        size.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 20
    }

    leveret_only("it measures the test's own process", |broker| {
        let (mut socket, before) = (Socket::open(broker), address_space_gib());
        for channel in 2..=2047 {
            socket.open_channel(channel);
            let announcement = header(channel, MAX_MESSAGE_SIZE as u64, NO_PROPERTIES);
            socket.write([publish(channel, "q"), announcement, body(channel, b"x")].concat());
        }
        socket.round_trip(1);
        // 32 GiB were announced. The margin is for the tests that run beside this one.
        assert!(address_space_gib() < before + 24);
    });
}

#[test]
fn a_body_longer_than_declared_closes_the_connection_and_is_not_stored() {
    leveret_only("RabbitMQ waits for more of the body", |broker| {
        let q = broker.queue();
        let start = [publish(1, q), header(1, 3, NO_PROPERTIES)].concat();
        let cases = [body(1, b"four"), [body(1, b"fo"), body(1, b"ur")].concat()]
            .map(|rest| ([&start[..], &rest].concat(), connection_error(501, BASIC_PUBLISH, "…")));
        assert_closes(broker, &cases);
        assert!(broker.channel().get(q).is_none());
    });
}

#[test]
fn a_header_of_another_class_is_unexpected() {
    let broker = Broker::start();
    let header = frame(2, 1, &[&[0, 50][..], &[0; 12]].concat());
    let detail = "expected content header for class 60, got one for class 50 instead";
    let bytes = [publish(1, broker.name()), header].concat();
    assert_closes(&broker, &[(bytes, connection_error(505, BASIC_PUBLISH, detail))]);
}

#[test]
fn malformed_or_too_deep_properties_are_a_frame_error() {
    leveret_only("RabbitMQ has no limit on depth, and answers the rest with 541", |broker| {
        let q = broker.queue();
        let cases = [
            vec![0x80, 0],
            vec![0x80, 0, 9, b'x'],
            vec![0x20, 0, 0xff, 0xff, 0xff, 0xff],
            headers(b"\x01k?"),
            headers(b"\x01kA\xff\xff\xff\xff"),
            headers(&nested(65)),
            headers(&nested(5000)),
        ]
        .map(|properties| {
            (publication(1, q, &properties, b"x"), connection_error(501, BASIC_PUBLISH, "…"))
        });
        assert_closes(broker, &cases);
        assert!(broker.channel().get(q).is_none());
    });
}

#[test]
fn a_message_cut_off_by_a_dead_socket_is_not_stored() {
    let broker = Broker::start();
    let (q, lock, mut socket) = (broker.queue(), broker.name(), Socket::open(&broker));
    socket.send(1, declare_exclusive(lock));
    socket.method(1);
    socket.write([publish(1, q), header(1, 8, NO_PROPERTIES), body(1, b"half")].concat());
    drop(socket);

    let ch = broker.channel();
    eventually(false, || ch.has_queue(lock));
    assert!(ch.get(q).is_none());
}
