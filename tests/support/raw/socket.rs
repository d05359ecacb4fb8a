use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use leveret_wire::frame::{ContentHeader, FrameKind};
use leveret_wire::method::Method;
use leveret_wire::table::TableRef;

use super::frames;
use super::handshake::Handshake;
use crate::support::close::{Close, Scope};
use crate::support::{Broker, PATIENCE};

/// Dropping it cuts the connection without a word.
pub struct Socket {
    stream: BufReader<TcpStream>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Received {
    pub kind: FrameKind,
    pub channel: u16,
    pub payload: Vec<u8>,
}

pub struct Content {
    pub properties: Vec<u8>,
    pub body: Vec<u8>,
    /// The payload size of each body frame.
    pub pieces: Vec<usize>,
}

impl Socket {
    /// A connection with channel 1 open.
    #[track_caller]
    pub fn open(broker: &Broker) -> Self {
        Handshake::USUAL.complete(broker)
    }

    /// A connection on which nothing has been said.
    #[track_caller]
    pub fn connect(broker: &Broker) -> Self {
        let stream = TcpStream::connect(broker.address()).expect("the broker should listen");
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self { stream: BufReader::new(stream) }
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.get_mut().write_all(bytes.as_ref()).expect("the broker should read");
    }

    #[track_caller]
    pub fn send(&mut self, channel: u16, method: Method) {
        self.write(frames::method(channel, method));
    }

    /// Sends a method and asserts that `reply` is what comes next.
    #[track_caller]
    pub fn call(&mut self, channel: u16, method: Method, reply: Method) {
        self.send(channel, method);
        self.expect(channel, reply);
    }

    #[track_caller]
    pub fn open_channel(&mut self, channel: u16) {
        self.call(channel, Method::ChannelOpen, Method::ChannelOpenOk);
    }

    /// Asserts that the channel is open, and that the broker has nothing else to say first.
    #[track_caller]
    pub fn round_trip(&mut self, channel: u16) {
        let look_up = Method::ExchangeDeclare {
            exchange: "amq.direct",
            kind: "direct",
            passive: true,
            durable: true,
            auto_delete: false,
            internal: false,
            nowait: false,
            arguments: TableRef::default(),
        };
        self.call(channel, look_up, Method::ExchangeDeclareOk);
    }

    #[track_caller]
    pub fn consume(&mut self, channel: u16, queue: &str, consumer_tag: &str, no_ack: bool) {
        let request = frames::consume(queue, consumer_tag, no_ack);
        self.call(channel, request, Method::BasicConsumeOk { consumer_tag });
    }

    /// Takes a message that must be there, without an ack.
    #[track_caller]
    pub fn get(&mut self, channel: u16, queue: &str) -> Content {
        self.send(channel, Method::BasicGet { queue, no_ack: true });
        self.content_of(channel, "basic.get-ok")
    }

    /// The next frame, or `None` when the broker has closed the socket.
    #[track_caller]
    pub fn frame(&mut self) -> Option<Received> {
        match self.stream.fill_buf() {
            Ok([]) => return None,
            Err(error) if error.kind() == ErrorKind::ConnectionReset => return None,
            arrived => arrived.expect("the broker should send a frame or close the socket"),
        };
        let mut prefix = [0; 7];
        self.stream.read_exact(&mut prefix).unwrap();
        let [kind, c0, c1, size @ ..] = prefix;
        let kind = FrameKind::try_from(kind).unwrap();
        let mut payload = vec![0; u32::from_be_bytes(size) as usize + 1];
        self.stream.read_exact(&mut payload).unwrap();
        assert_eq!(payload.pop(), Some(0xCE));
        Some(Received { kind, channel: u16::from_be_bytes([c0, c1]), payload })
    }

    /// Everything up to the end of the stream, framed or not.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.stream.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset, "the socket should close");
        }
        bytes
    }

    #[track_caller]
    fn frame_of(&mut self, kind: FrameKind) -> Received {
        loop {
            let frame = self.frame().expect("the broker closed the socket");
            if frame.kind != FrameKind::Heartbeat {
                assert_eq!(frame.kind, kind, "{:?}", Method::parse(&frame.payload));
                return frame;
            }
        }
    }

    /// The next method and its channel. Its bytes are leaked, so that it can outlive later reads.
    #[track_caller]
    pub fn any_method(&mut self) -> (u16, Method<'static>) {
        let frame = self.frame_of(FrameKind::Method);
        (frame.channel, Method::parse(frame.payload.leak()).unwrap())
    }

    #[track_caller]
    pub fn method(&mut self, channel: u16) -> Method<'static> {
        let (actual, method) = self.any_method();
        assert_eq!(actual, channel, "the channel of {method:?}");
        method
    }

    #[track_caller]
    pub fn expect(&mut self, channel: u16, method: Method) {
        assert_eq!(self.any_method(), (channel, method));
    }

    /// The content after the next method, which must have this name.
    #[track_caller]
    pub fn content_of(&mut self, channel: u16, name: &str) -> Content {
        let method = self.method(channel);
        assert_eq!(method.name(), name, "{method:?}");
        self.content()
    }

    /// The header and body frames of the method just read.
    #[track_caller]
    pub fn content(&mut self) -> Content {
        let frame = self.frame_of(FrameKind::Header);
        let header = ContentHeader::parse(&frame.payload).unwrap();
        let (mut body, mut pieces) = (Vec::new(), Vec::new());
        while (body.len() as u64) < header.body_size {
            let piece = self.frame_of(FrameKind::Body);
            assert_eq!(piece.channel, frame.channel);
            pieces.push(piece.payload.len());
            body.extend(piece.payload);
        }
        assert_eq!((header.class_id, header.body_size), (60, body.len() as u64));
        Content { properties: header.properties.to_vec(), body, pieces }
    }

    /// Reads a close, and leaves it unanswered.
    #[track_caller]
    pub fn close(&mut self) -> Close {
        let (scope, code, text, method) = match self.any_method() {
            (0, Method::ConnectionClose { reply_code, reply_text, class_id, method_id }) => {
                (Scope::Connection, reply_code, reply_text, (class_id, method_id))
            }
            (1.., Method::ChannelClose { reply_code, reply_text, class_id, method_id }) => {
                (Scope::Channel, reply_code, reply_text, (class_id, method_id))
            }
            other => panic!("expected a close, got {other:?}"),
        };
        Close { scope, code, text: text.to_owned(), method }
    }

    /// Asserts that the connection or channel 1 is closed like this, and answers. After that a
    /// connection's socket must close too.
    #[track_caller]
    pub fn expect_close(&mut self, expected: &Close) {
        self.close().assert_is(expected);
        match expected.scope {
            Scope::Channel => self.send(1, Method::ChannelCloseOk),
            Scope::Connection => {
                // A broker that has lost track of the frames need not wait for the answer.
                self.stream.get_mut().write_all(&frames::method(0, Method::ConnectionCloseOk)).ok();
                assert_eq!(self.frame(), None);
            }
        }
    }
}
