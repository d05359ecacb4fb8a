//! More messages than fit in memory.

use crate::numbered::{PERSISTENT, Publisher, Shape, TRANSIENT};
use crate::program::Home;
use crate::support::raw::{Method, Socket};
use crate::support::{eventually, queue};

const MEMORY_LIMIT: u64 = 64 << 20;
const BACKLOG_BYTES: u64 = 5 * MEMORY_LIMIT;
const BODY_LEN: usize = 16 << 10;
const COUNT: u64 = BACKLOG_BYTES / BODY_LEN as u64;
const BURST: u64 = 64;

#[derive(PartialEq)]
enum Reader {
    ComesLater,
    /// Subscribes first, with no prefetch limit, and leaves its socket unread.
    Stalls,
}

fn fill_and_drain(delivery_mode: u8, reader: Reader) {
    let shape = Shape { delivery_mode, body_len: BODY_LEN };
    let home = Home::new(&format!("vm_memory_high_watermark.absolute = {MEMORY_LIMIT}"));
    let program = home.start();
    let broker = program.broker();
    broker.channel().declare(queue("deep").durable(true));
    let mut socket = Socket::open(&broker);
    if reader == Reader::Stalls {
        socket.consume(1, "deep", "reader", false);
    }

    let mut publisher = Publisher::open(&broker, shape);
    while publisher.sent < COUNT {
        publisher.send("deep", BURST);
        publisher.await_confirms(4 * BURST);
    }
    publisher.await_confirms(0);
    assert!(home.bytes_in("segments") > BACKLOG_BYTES - MEMORY_LIMIT);

    if reader == Reader::ComesLater {
        socket.consume(1, "deep", "reader", false);
    }
    for expected in 0..COUNT {
        let (delivery_tag, number) = shape.receive(&mut socket);
        assert_eq!(number, expected);
        if delivery_tag.is_multiple_of(BURST) {
            socket.send(1, Method::BasicAck { delivery_tag, multiple: true });
        }
    }
    eventually(0, || home.bytes_in("segments"));
    eventually(true, || home.bytes_in("journal") <= 32 << 20);
    let peak = program.peak_memory();
    assert!(peak.is_none_or(|peak| peak < 2 * MEMORY_LIMIT), "it took {peak:?} bytes");
}

#[test]
fn persistent_messages_go_to_disk_and_come_back() {
    fill_and_drain(PERSISTENT, Reader::ComesLater);
}

#[test]
fn transient_messages_go_to_disk_and_come_back() {
    fill_and_drain(TRANSIENT, Reader::ComesLater);
}

#[test]
fn a_consumer_that_stops_reading_holds_nothing_up() {
    fill_and_drain(PERSISTENT, Reader::Stalls);
}
