//! Puts deliveries together, compares their bodies with what was sent, and settles them.

use std::num::NonZeroU32;

use leveret_wire::method::Method;

use super::checker::Fault;
use super::stamp::Stamp;
use crate::PerfError;
use crate::client::{Event, Outbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settling {
    Auto,
    AckEvery(NonZeroU32),
    Reject,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaiting {
    Deliver,
    Header,
    Body,
}

pub struct Consumer<'a> {
    pub queue: u32,
    settling: Settling,
    expected_body: &'a [u8],
    awaiting: Awaiting,
    body_read: usize,
    stamp: [u8; Stamp::BYTES],
    tag: u64,
    last_complete_tag: u64,
    unacked: u32,
}

impl<'a> Consumer<'a> {
    pub fn new(queue: u32, settling: Settling, expected_body: &'a [u8]) -> Self {
        Self {
            queue,
            settling,
            expected_body,
            awaiting: Awaiting::Deliver,
            body_read: 0,
            stamp: [0; _],
            tag: 0,
            last_complete_tag: 0,
            unacked: 0,
        }
    }

    /// Returns the stamp of a message that this event completes.
    #[inline(always)]
    pub fn on_event(
        &mut self,
        event: Event<'_>,
        outbox: &mut Outbox,
    ) -> Result<Option<Stamp>, PerfError> {
        let sent = self.expected_body.len() as u64;
        match (event, self.awaiting) {
            (Event::Deliver { tag }, Awaiting::Deliver) => {
                (self.tag, self.awaiting) = (tag, Awaiting::Header);
            }
            (Event::Header { body_size }, Awaiting::Header) if body_size == sent => {
                (self.body_read, self.awaiting) = (0, Awaiting::Body);
            }
            (Event::Header { body_size }, Awaiting::Header) => {
                return Err(Fault::BodyLength { sent, received: body_size }.into());
            }
            (Event::Body(piece), Awaiting::Body) => {
                self.read_body(piece)?;
                if self.body_read == self.expected_body.len() {
                    self.awaiting = Awaiting::Deliver;
                    self.settle(outbox);
                    return Ok(Some(Stamp::decode(self.stamp)));
                }
            }
            (Event::Method(Method::BasicQosOk | Method::BasicConsumeOk { .. }), _)
            | (Event::Closed, _) => {}
            (Event::Method(other), _) => return Err(PerfError::Unexpected(other.name())),
            _ => return Err(PerfError::Unexpected("order of frames in a delivery")),
        }
        Ok(None)
    }

    #[inline(always)]
    fn read_body(&mut self, piece: &[u8]) -> Result<(), Fault> {
        let (start, end) = (self.body_read, self.body_read + piece.len());
        let rest = match piece.split_first_chunk() {
            Some((stamp, rest)) if start == 0 => {
                self.stamp = *stamp;
                rest
            }
            _ => {
                let wanted = &mut self.stamp[start.min(Stamp::BYTES)..end.min(Stamp::BYTES)];
                let (part, rest) = piece.split_at(wanted.len());
                wanted.copy_from_slice(part);
                rest
            }
        };
        self.body_read = end;
        match self.expected_body.get(end - rest.len()..end) {
            Some(expected) if rest.is_empty() || rest == expected => Ok(()),
            Some(_) => Err(Fault::BodyContent),
            None => Err(Fault::BodyLength {
                sent: self.expected_body.len() as u64,
                received: end as u64,
            }),
        }
    }

    #[inline(always)]
    fn settle(&mut self, outbox: &mut Outbox) {
        match self.settling {
            Settling::Auto => {}
            Settling::Reject => {
                outbox.send(&Method::BasicReject { delivery_tag: self.tag, requeue: false });
            }
            Settling::AckEvery(every) => {
                self.last_complete_tag = self.tag;
                self.unacked += 1;
                if self.unacked == every.get() {
                    self.ack_all(outbox);
                }
            }
        }
    }

    #[inline]
    pub fn ack_all(&mut self, outbox: &mut Outbox) {
        if self.unacked > 0 {
            let multiple = self.unacked > 1;
            outbox.send(&Method::BasicAck { delivery_tag: self.last_complete_tag, multiple });
            self.unacked = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::stamp::SeriesId;
    use super::super::template::body;
    use super::*;

    const STAMP: Stamp = Stamp { series: SeriesId(1), sequence: 2, sent_ns: 3 };

    fn stamped(bytes: u32) -> Vec<u8> {
        [&STAMP.encode(), &body(bytes)[Stamp::BYTES..]].concat()
    }

    fn deliver(
        consumer: &mut Consumer<'_>,
        outbox: &mut Outbox,
        tag: u64,
        body: &[u8],
        piece_bytes: usize,
    ) -> Result<Option<Stamp>, PerfError> {
        let opening = [Event::Deliver { tag }, Event::Header { body_size: body.len() as u64 }];
        let mut events = opening.into_iter().chain(body.chunks(piece_bytes).map(Event::Body));
        events.try_fold(None, |_, event| consumer.on_event(event, outbox))
    }

    fn receive(received: &[u8], piece_bytes: usize) -> Result<Option<Stamp>, PerfError> {
        let sent = body(40);
        let consumer = &mut Consumer::new(0, Settling::Auto, &sent);
        deliver(consumer, &mut Outbox(Vec::new()), 1, received, piece_bytes)
    }

    #[test]
    fn a_body_may_be_split_anywhere() {
        for piece_bytes in 1..=40 {
            assert_eq!(receive(&stamped(40), piece_bytes).unwrap(), Some(STAMP));
        }
    }

    #[test]
    fn a_changed_byte_or_length_is_caught() {
        for position in Stamp::BYTES..40 {
            let mut damaged = stamped(40);
            damaged[position] ^= 1;
            assert!(matches!(receive(&damaged, 7), Err(PerfError::Fault(Fault::BodyContent))));
        }
        let short = receive(&stamped(39), 40);
        assert!(matches!(
            short,
            Err(PerfError::Fault(Fault::BodyLength { sent: 40, received: 39 }))
        ));
    }

    #[test]
    fn acks_cover_groups_and_then_the_remainder() {
        let (sent, mut outbox, mut expected) = (body(16), Outbox(Vec::new()), Outbox(Vec::new()));
        let mut consumer = Consumer::new(0, Settling::AckEvery(NonZeroU32::new(3).unwrap()), &sent);
        for tag in 1..=4 {
            deliver(&mut consumer, &mut outbox, tag, &stamped(16), 16).unwrap();
        }
        consumer.on_event(Event::Deliver { tag: 5 }, &mut outbox).unwrap();
        consumer.ack_all(&mut outbox);
        consumer.ack_all(&mut outbox);

        expected.send(&Method::BasicAck { delivery_tag: 3, multiple: true });
        expected.send(&Method::BasicAck { delivery_tag: 4, multiple: false });
        assert_eq!(outbox.0, expected.0);
    }
}
