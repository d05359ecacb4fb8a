//! Frames on their way to the socket, some of them held back until the journal is synced.

use std::collections::VecDeque;
use std::task::Waker;

use leveret_broker::{Node, Position};
use leveret_wire::frame::write_method;
use leveret_wire::method::Method;

/// Deliveries wait in their queues while this much is unsent.
const DELIVERY_BYTES: usize = 256 << 10;
/// The client's requests wait while it has left this much of the answers unread.
const REPLY_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) bytes: Vec<u8>,
    sent: usize,
    /// Nothing from this offset on is sent before this position is synced.
    gates: VecDeque<(usize, Position)>,
    /// How much was unsent after the last deliveries. They never stop the client from being read,
    /// or one that publishes before it reads would deadlock.
    delivered: usize,
}

impl Output {
    pub(crate) fn method(&mut self, channel: u16, method: Method<'_>) {
        write_method(&mut self.bytes, channel, &method);
    }

    /// Holds back what is written next until `position` is synced.
    pub(crate) fn wait_for(&mut self, position: Position, node: &Node, waker: &Waker) {
        let is_held = self.gates.back().is_some_and(|(_, last)| *last >= position);
        if !is_held && !node.is_synced_or_wake(position, waker) {
            self.gates.push_back((self.bytes.len(), position));
        }
    }

    #[inline]
    pub(crate) fn unsent(&self) -> usize {
        self.bytes.len() - self.sent
    }

    pub(crate) fn takes_deliveries(&self) -> bool {
        self.unsent() < DELIVERY_BYTES
    }

    pub(crate) fn note_deliveries(&mut self) {
        self.delivered = self.unsent();
    }

    #[inline]
    pub(crate) fn takes_replies(&self) -> bool {
        self.unsent() < self.delivered + REPLY_BYTES
    }

    pub(crate) fn sendable(&mut self, synced: Position) -> &[u8] {
        while self.gates.pop_front_if(|(_, position)| *position <= synced).is_some() {}
        &self.bytes[self.sent..self.gates.front().map_or(self.bytes.len(), |(at, _)| *at)]
    }

    pub(crate) fn advance(&mut self, sent: usize) {
        self.sent += sent;
        self.delivered = self.delivered.min(self.unsent());
        // Moving no more than has been sent keeps the copying in step with the sending.
        if self.sent >= self.unsent() {
            self.bytes.drain(..self.sent);
            self.gates.iter_mut().for_each(|(at, _)| *at -= self.sent);
            self.sent = 0;
        }
    }
}
