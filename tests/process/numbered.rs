//! Numbered messages in bulk, on channel 1 of a bare socket.

use std::ops::Range;

use crate::support::Broker;
use crate::support::raw::{Method, Properties, Socket, frames};

pub const PERSISTENT: u8 = 2;
pub const TRANSIENT: u8 = 1;

#[derive(Clone, Copy)]
pub struct Shape {
    pub delivery_mode: u8,
    /// A multiple of eight.
    pub body_len: usize,
}

impl Shape {
    fn body(self, number: u64) -> Vec<u8> {
        number.to_le_bytes().repeat(self.body_len / 8)
    }

    pub fn publish(self, socket: &mut Socket, queue: &str, numbers: Range<u64>) {
        let delivery_mode = Some(self.delivery_mode);
        let properties = frames::properties(Properties { delivery_mode, ..Properties::default() });
        let frames = numbers.map(|n| frames::publication(1, queue, &properties, &self.body(n)));
        socket.write(frames.collect::<Vec<_>>().concat());
    }

    /// Asserts that the body is intact, and gives its number.
    #[track_caller]
    pub fn number(self, body: &[u8]) -> u64 {
        let number = u64::from_le_bytes(*body.first_chunk().unwrap());
        assert!(body == self.body(number), "message {number} is garbled");
        number
    }

    /// The next delivery's tag and number.
    #[track_caller]
    pub fn receive(self, socket: &mut Socket) -> (u64, u64) {
        match socket.method(1) {
            Method::BasicDeliver { delivery_tag, .. } => {
                (delivery_tag, self.number(&socket.content().body))
            }
            other => panic!("expected a delivery, got {other:?}"),
        }
    }
}

/// Publishes in confirm mode, numbering from zero.
pub struct Publisher {
    socket: Socket,
    shape: Shape,
    pub sent: u64,
    pub confirmed: u64,
}

impl Publisher {
    pub fn open(broker: &Broker, shape: Shape) -> Self {
        let mut socket = Socket::open(broker);
        socket.call(1, Method::ConfirmSelect { nowait: false }, Method::ConfirmSelectOk);
        Self { socket, shape, sent: 0, confirmed: 0 }
    }

    pub fn send(&mut self, queue: &str, count: u64) {
        self.shape.publish(&mut self.socket, queue, self.sent..self.sent + count);
        self.sent += count;
    }

    /// Waits until no more than `in_flight` are unconfirmed.
    #[track_caller]
    pub fn await_confirms(&mut self, in_flight: u64) {
        while self.sent - self.confirmed > in_flight {
            match self.socket.method(1) {
                Method::BasicAck { delivery_tag, .. } => self.confirmed = delivery_tag,
                other => panic!("expected a confirm, got {other:?}"),
            }
        }
    }
}
