//! Numbered messages, and a publisher that sees `connection.blocked`.

use std::ops::Range;

use crate::support::raw::{Handshake, Method, Properties, Socket, frames};
use crate::support::{Broker, Delivery, Name, queue};

pub const BODY_BYTES: u64 = 8 << 10;
/// Few enough to fit a socket's buffers, so that writing them never waits for the broker.
const BURST: u64 = 8;

pub fn body(number: u64) -> Vec<u8> {
    number.to_be_bytes().repeat(BODY_BYTES as usize / 8)
}

#[track_caller]
pub fn number_of(delivery: &Delivery) -> u64 {
    let number = u64::from_be_bytes(*delivery.body.first_chunk().unwrap());
    assert!(delivery.body == body(number), "message {number} is not intact");
    number
}

pub fn durable_queue(broker: &Broker) -> Name {
    broker.channel().declare(queue(broker.name()).durable(true))
}

/// Takes and acknowledges exactly these messages.
#[track_caller]
pub fn consume(broker: &Broker, queue: &str, numbers: Range<u64>) {
    let channel = broker.channel();
    channel.prefetch(50);
    let consumer = channel.consume(queue);
    for number in numbers {
        let delivery = consumer.next();
        assert_eq!(number_of(&delivery), number);
        channel.ack(delivery.tag);
    }
    channel.round_trip();
}

/// Publishes messages numbered from zero, with confirms.
pub struct Publisher {
    socket: Socket,
    queue: Name,
    properties: Vec<u8>,
    pub sent: u64,
    pub confirmed: u64,
    /// The reason, between `connection.blocked` and `connection.unblocked`.
    pub blocked: Option<&'static str>,
}

impl Publisher {
    pub fn persistent(broker: &Broker, queue: Name) -> Self {
        Self::new(broker, queue, 2)
    }

    pub fn transient(broker: &Broker, queue: Name) -> Self {
        Self::new(broker, queue, 1)
    }

    fn new(broker: &Broker, queue: Name, mode: u8) -> Self {
        let handshake = Handshake { capabilities: &["connection.blocked"], ..Handshake::USUAL };
        let mut socket = handshake.complete(broker);
        socket.call(1, Method::ConfirmSelect { nowait: false }, Method::ConfirmSelectOk);
        let properties =
            frames::properties(Properties { delivery_mode: Some(mode), ..Properties::default() });
        Self { socket, queue, properties, sent: 0, confirmed: 0, blocked: None }
    }

    /// Sends a few, and waits until they are confirmed or it is blocked.
    pub fn burst(&mut self) {
        let publication = |n| frames::publication(1, self.queue, &self.properties, &body(n));
        self.socket
            .write((self.sent..self.sent + BURST).map(publication).collect::<Vec<_>>().concat());
        self.sent += BURST;
        while self.confirmed < self.sent && self.blocked.is_none() {
            self.listen();
        }
    }

    /// Sends that much more, waiting out any alarm.
    pub fn publish(&mut self, bytes: u64) {
        for _ in 0..bytes / BODY_BYTES / BURST {
            self.burst();
            self.resume();
        }
    }

    /// Gives the reason.
    pub fn until_blocked(&mut self) -> &'static str {
        for _ in 0..2000 {
            self.burst();
            if let Some(reason) = self.blocked {
                return reason;
            }
        }
        panic!("not blocked after {} messages", self.sent);
    }

    /// Waits until it is unblocked, and all that it has sent is confirmed.
    pub fn resume(&mut self) {
        while self.confirmed < self.sent || self.blocked.is_some() {
            self.listen();
        }
    }

    fn listen(&mut self) {
        match self.socket.any_method() {
            (1, Method::BasicAck { delivery_tag, .. }) => self.confirmed = delivery_tag,
            (0, Method::ConnectionBlocked { reason }) => {
                assert_eq!(self.blocked.replace(reason), None);
            }
            (0, Method::ConnectionUnblocked) => assert!(self.blocked.take().is_some()),
            other => panic!("unexpected {other:?}"),
        }
    }
}
