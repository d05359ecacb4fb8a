//! A message that is encoded once, with the places where its copies differ.

use leveret_wire::frame;
use leveret_wire::method::Method;
use leveret_wire::properties::Properties;
use leveret_wire::table::{Table, Value};

use super::stamp::Stamp;
use super::topic;
use crate::client::CHANNEL;
use crate::options::{Flow, Marking, Routing};

const ID_DIGITS: usize = 24;
const KEY_DIGITS: usize = 4;
const PERSISTENT: u8 = 2;

/// The body of every message, but for its stamp. Random, so that misplaced bytes show.
pub fn body(bytes: u32) -> Vec<u8> {
    let mut body = vec![0; bytes as usize];
    fastrand::Rng::with_seed(0).fill(&mut body[Stamp::BYTES..]);
    body
}

pub struct Template {
    pub frames: Vec<u8>,
    stamp_at: usize,
    id_at: Option<usize>,
    choice: Option<(Choice, usize)>,
}

/// The field that is drawn at random, and that decides a message's series.
#[derive(Clone, Copy)]
enum Choice {
    Priority,
    OrderingKey,
    TopicKey { queues: u32 },
}

#[derive(Clone, Copy)]
struct Draft<'a> {
    flow: &'a Flow,
    exchange: &'a str,
    routing_key: &'a str,
    priority: u8,
    ordering_key: [u8; KEY_DIGITS],
    id: [u8; ID_DIGITS],
    body: &'a [u8],
    frame_max: usize,
}

impl Template {
    pub fn new(
        flow: &Flow,
        exchange: &str,
        routing_key: &str,
        body: &[u8],
        frame_max: usize,
    ) -> Self {
        let (ordering_key, id) = ([b'0'; KEY_DIGITS], [b'0'; ID_DIGITS]);
        let draft =
            Draft { flow, exchange, routing_key, priority: 0, ordering_key, id, body, frame_max };
        let frames = draft.encode();
        // A field is found by changing it, which leaves all knowledge of layouts with the codec.
        let find = |changed: Draft<'_>| {
            frames.iter().zip(changed.encode()).take_while(|&(&old, new)| old == new).count()
        };
        let choice = match (flow.routing, flow.marking) {
            (Routing::Topic, _) => {
                let routing_key = &routing_key.to_uppercase();
                let at = find(Draft { routing_key, ..draft });
                Some((Choice::TopicKey { queues: flow.queues }, at))
            }
            (_, Marking::Priority) => {
                Some((Choice::Priority, find(Draft { priority: 1, ..draft })))
            }
            (_, Marking::OrderingKey) => {
                Some((Choice::OrderingKey, find(Draft { ordering_key: [0; _], ..draft })))
            }
            (_, Marking::None | Marking::Delay) => None,
        };
        let id_at = flow.described.then_some(find(Draft { id: [0; _], ..draft }));
        let stamp_at = find(Draft { body: &vec![1; body.len()], ..draft });
        Self { frames, stamp_at, id_at, choice }
    }

    /// Draws the random field of a copy, and returns which of the producer's series that makes it.
    #[inline]
    pub fn choose(&self, copy: &mut [u8], random: &mut fastrand::Rng) -> u32 {
        match self.choice {
            None => 0,
            Some((Choice::Priority, at)) => {
                copy[at] = random.u8(..=Marking::TOP_PRIORITY);
                copy[at].into()
            }
            Some((Choice::OrderingKey, at)) => {
                let key = random.u32(..Marking::KEYS);
                write_decimal(&mut copy[at..][..KEY_DIGITS], key);
                key
            }
            Some((Choice::TopicKey { queues }, at)) => {
                let key = topic::Key::nth(random.u32(..topic::Key::COUNT));
                key.write(&mut copy[at..]);
                key.route(queues)
            }
        }
    }

    #[inline]
    pub fn stamp(&self, copy: &mut [u8], stamp: Stamp) {
        copy[self.stamp_at..][..Stamp::BYTES].copy_from_slice(&stamp.encode());
        if let Some(at) = self.id_at {
            let (series, sequence) = copy[at..][..ID_DIGITS].split_at_mut(8);
            write_hex(series, stamp.series.0.into());
            write_hex(sequence, stamp.sequence);
        }
    }
}

impl Draft<'_> {
    fn encode(self) -> Vec<u8> {
        let Flow { described, marking, persistent, .. } = *self.flow;
        let mut headers = Table::new();
        if described {
            headers.push("tenant", Value::Str(b"shop-eu"));
            headers.push("attempt", Value::I32(1));
        }
        match marking {
            Marking::Delay => {
                headers.push("x-deliver-after", Value::I64(Marking::DELAY.as_millis() as i64));
            }
            Marking::OrderingKey => {
                headers.push(Marking::KEY_HEADER, Value::Str(&self.ordering_key));
            }
            Marking::None | Marking::Priority => {}
        }
        let mut properties = Vec::new();
        Properties {
            content_type: described.then_some(b"application/octet-stream"),
            headers: (!headers.is_empty()).then_some(headers.view()),
            delivery_mode: persistent.then_some(PERSISTENT),
            priority: (marking == Marking::Priority).then_some(self.priority),
            message_id: described.then_some(&self.id),
            ..Properties::default()
        }
        .write(&mut properties);

        let publish = Method::BasicPublish {
            exchange: self.exchange.as_bytes(),
            routing_key: self.routing_key.as_bytes(),
            mandatory: false,
            immediate: false,
        };
        let mut frames = Vec::new();
        frame::write_method(&mut frames, CHANNEL, &publish);
        frame::write_content(&mut frames, CHANNEL, &properties, self.body, self.frame_max);
        frames
    }
}

#[inline]
pub fn write_decimal(digits: &mut [u8], mut number: u32) {
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

#[inline]
fn write_hex(digits: &mut [u8], mut number: u64) {
    for digit in digits.iter_mut().rev() {
        *digit = b"0123456789abcdef"[(number & 15) as usize];
        number >>= 4;
    }
}

#[cfg(test)]
mod tests {
    use leveret_wire::frame::ContentHeader;

    use super::super::stamp::SeriesId;
    use super::*;
    use crate::options::tests::flow;

    const STAMP: Stamp = Stamp { series: SeriesId(0xab), sequence: 0xcde, sent_ns: 7 };

    /// Checks the body of a patched copy, then hands over its series, routing key and properties.
    fn check(options: &str, expect: impl Fn(u32, &[u8], Properties<'_>)) {
        let flow = flow(options);
        let body = body(flow.body_bytes);
        let template = Template::new(&flow, "x", topic::Key::BLANK, &body, 4096);
        let mut copy = template.frames.clone();
        let series = template.choose(&mut copy, &mut fastrand::Rng::with_seed(3));
        template.stamp(&mut copy, STAMP);

        let mut rest = &copy[..];
        let mut payloads = std::iter::from_fn(|| {
            let frame = frame::parse(rest, 4096).unwrap()?;
            rest = &rest[frame.wire_len()..];
            Some(frame.payload)
        });
        let Ok(Method::BasicPublish { routing_key, .. }) = Method::parse(payloads.next().unwrap())
        else {
            panic!("not a publish");
        };
        let header = ContentHeader::parse(payloads.next().unwrap()).unwrap();
        let expected = [&STAMP.encode(), &body[Stamp::BYTES..]].concat();
        assert_eq!(payloads.collect::<Vec<_>>().concat(), expected);
        expect(series, routing_key, Properties::parse(header.properties).unwrap());
    }

    #[test]
    fn a_safe_message_is_persistent_and_its_id_is_its_stamp() {
        check("safe --size 10000", |_, _, properties| {
            assert_eq!(properties.delivery_mode, Some(2));
            assert_eq!(properties.headers.unwrap().iter().count(), 2);
            assert_eq!(properties.message_id.unwrap(), b"000000ab0000000000000cde");
        });
    }

    #[test]
    fn the_random_field_agrees_with_the_series() {
        check("priority", |series, _, properties| {
            assert_ne!(series, 0);
            assert_eq!(properties.priority, Some(series as u8));
        });
        check("safe-ordered", |series, _, properties| {
            let key = properties.headers.unwrap().get("key").unwrap();
            assert_eq!(key.as_str().unwrap(), format!("{series:04}"));
        });
        check("topic", |series, routing_key, _| {
            let account: u32 = str::from_utf8(&routing_key[10..14]).unwrap().parse().unwrap();
            assert_eq!(account % 100, series / 2);
        });
    }
}
