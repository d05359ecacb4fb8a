//! Clients that stall, stop reading or vanish. None of them disturbs the others.

use std::time::{Duration, Instant};

use crate::support::raw::{frames::*, *};
use crate::support::*;

/// Of 32 KiB each: far more than the socket's buffers and the broker's can hold between them.
const COUNT: u32 = 2000;

fn numbered(queue: &str, number: u32) -> Message {
    message("", queue, number.to_be_bytes().repeat(8 << 10))
}

fn number_of(body: &[u8]) -> u32 {
    u32::from_be_bytes(*body.first_chunk().unwrap())
}

#[test]
fn a_stalled_handshake_is_dropped_while_others_connect() {
    let broker = Broker::start();
    let mut established = Socket::open(&broker);
    let start = Instant::now();
    let mut half_a_header = Socket::connect(&broker);
    half_a_header.write(&PROTOCOL_HEADER[..4]);
    let stalled = [
        Socket::connect(&broker),
        half_a_header,
        Handshake::USUAL.up_to_protocol_header(&broker),
        Handshake::USUAL.up_to_start_ok(&broker),
        Handshake::USUAL.up_to_tune_ok(&broker),
    ];

    broker.assert_serves();

    for mut socket in stalled {
        socket.rest();
        assert!(start.elapsed() >= Duration::from_secs(4), "a slow client deserves more time");
    }
    established.round_trip(1);
}

#[test]
fn half_a_frame_holds_up_no_one_else() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    let open = method(2, Method::ChannelOpen);
    let (first, second) = open.split_at(9);

    socket.write(first);
    broker.assert_serves();
    socket.write(second);

    socket.expect(2, Method::ChannelOpenOk);
}

#[test]
fn a_consumer_that_stops_reading_gets_fewer_messages_and_loses_none() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let mut stuck = Socket::open(&broker);
    stuck.consume(1, q, "stuck", true);

    ch.confirm_select();
    for number in 0..COUNT {
        ch.publish(numbered(q, number));
    }
    assert!(!ch.confirms(COUNT as usize).contains(&false));
    broker.assert_serves();

    let taken = ch.get_no_ack(q).expect("the backlog should wait in the queue");
    for number in (0..COUNT).filter(|&number| number != number_of(&taken.body)) {
        assert_eq!(number_of(&stuck.content_of(1, "basic.deliver").body), number);
    }
}

#[test]
fn a_stuck_consumer_leaves_the_queue_flowing_to_the_others() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let mut stuck = Socket::open(&broker);
    stuck.consume(1, q, "stuck", true);
    let reader = ch.start(consumer(q).auto_ack(true));

    // Round robin gives the reader every other message until the stuck one has no more room.
    let (mut previous, mut in_a_row) = (0, 0);
    for pair in 0.. {
        assert!(pair < COUNT, "the broker buffers without bound for a consumer that does not read");
        ch.publish(numbered(q, 2 * pair));
        ch.publish(numbered(q, 2 * pair + 1));
        let number = number_of(&reader.next().body);
        in_a_row = if number == previous + 1 { in_a_row + 1 } else { 0 };
        previous = number;
        if in_a_row == 50 {
            break;
        }
    }
}

#[test]
fn a_dead_socket_gives_back_its_deliveries_and_takes_its_queues_along() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b"]), broker.channel());
    let (exclusive, auto_delete) = (broker.name(), broker.name());
    ch.declare(queue(auto_delete).auto_delete(true));
    let mut socket = Socket::open(&broker);
    socket.send(1, declare_exclusive(exclusive));
    assert_eq!(socket.method(1).name(), "queue.declare-ok");
    socket.consume(1, auto_delete, "last", false);
    socket.consume(1, q, "doomed", false);
    socket.content_of(1, "basic.deliver");
    socket.content_of(1, "basic.deliver");

    drop(socket);

    ch.consume(q).expect(&["a*", "b*"]);
    assert_eq!(ch.counts(q).consumers, 1);
    eventually((false, false), || (ch.has_queue(exclusive), ch.has_queue(auto_delete)));
}
