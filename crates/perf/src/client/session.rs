//! The protocol of one connection, free of I/O: the handshake, closing, and frames as events.

use leveret_wire::frame::{self, ContentHeader, Frame, FrameKind};
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::{Table, Value};

use super::Address;
use crate::PerfError;

/// The one channel that each connection opens.
pub const CHANNEL: u16 = 1;

/// RabbitMQ's default; a broker may ask for less.
pub const FRAME_MAX: u32 = 128 * 1024;
const FRAME_MIN: u32 = 4096;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The channel is ready for use.
    Opened,
    Deliver {
        tag: u64,
    },
    Header {
        body_size: u64,
    },
    Body(&'a [u8]),
    /// Any other method on the channel.
    Method(&'a Method<'a>),
    /// The broker has answered [`Outbox::close`].
    Closed,
}

/// Frames that wait to be written.
pub struct Outbox(pub Vec<u8>);

impl Outbox {
    #[inline(always)]
    pub fn send(&mut self, method: &Method<'_>) {
        frame::write_method(&mut self.0, CHANNEL, method);
    }

    pub fn close(&mut self) {
        self.send_to_connection(&Method::ConnectionClose {
            reply_code: ReplyCode::Success.code(),
            reply_text: "",
            class_id: 0,
            method_id: 0,
        });
    }

    fn send_to_connection(&mut self, method: &Method<'_>) {
        frame::write_method(&mut self.0, 0, method);
    }
}

pub struct Session {
    pub outbox: Outbox,
    pub frame_max: u32,
    /// Why the broker has stopped reading publishes.
    pub blocked: Option<String>,
    pub closed: bool,
}

impl Session {
    pub fn new() -> Self {
        let outbox = Outbox(frame::PROTOCOL_HEADER.to_vec());
        Self { outbox, frame_max: FRAME_MAX, blocked: None, closed: false }
    }

    #[inline(always)]
    pub fn receive(
        &mut self,
        frame: Frame<'_>,
        address: &Address,
        on_event: &mut impl FnMut(&mut Outbox, Event<'_>) -> Result<(), PerfError>,
    ) -> Result<(), PerfError> {
        let method;
        let event = match frame.kind {
            FrameKind::Body => Event::Body(frame.payload),
            FrameKind::Header => {
                Event::Header { body_size: ContentHeader::parse(frame.payload)?.body_size }
            }
            FrameKind::Method => match Method::parse(frame.payload)? {
                Method::BasicDeliver { delivery_tag, .. } => Event::Deliver { tag: delivery_tag },
                other => {
                    method = other;
                    match self.manage(&method, address)? {
                        Some(event) => event,
                        None => return Ok(()),
                    }
                }
            },
            FrameKind::Heartbeat => return Ok(()),
        };
        on_event(&mut self.outbox, event)
    }

    /// Answers what concerns the connection itself, and passes on the rest.
    fn manage<'a>(
        &mut self,
        method: &'a Method<'a>,
        address: &Address,
    ) -> Result<Option<Event<'a>>, PerfError> {
        match *method {
            Method::ConnectionStart { .. } => self.log_in(address),
            Method::ConnectionTune { frame_max, .. } => self.tune_and_open(frame_max, address),
            Method::ConnectionOpenOk => self.outbox.send(&Method::ChannelOpen),
            Method::ChannelOpenOk => return Ok(Some(Event::Opened)),
            Method::ConnectionBlocked { reason } => self.blocked = Some(reason.to_owned()),
            Method::ConnectionUnblocked => self.blocked = None,
            Method::ConnectionCloseOk => {
                self.closed = true;
                return Ok(Some(Event::Closed));
            }
            Method::ConnectionClose { reply_code, reply_text, .. }
            | Method::ChannelClose { reply_code, reply_text, .. } => {
                return Err(PerfError::Closed { code: reply_code, text: reply_text.to_owned() });
            }
            _ => return Ok(Some(Event::Method(method))),
        }
        Ok(None)
    }

    fn log_in(&mut self, address: &Address) {
        let capabilities: Table = [
            "authentication_failure_close",
            "basic.nack",
            "connection.blocked",
            "consumer_cancel_notify",
            "publisher_confirms",
        ]
        .into_iter()
        .map(|name| (name, Value::Bool(true)))
        .collect();
        let properties = Table::new()
            .with("product", Value::Str(b"leveret perf"))
            .with("capabilities", Value::Table(capabilities.view()));
        self.outbox.send_to_connection(&Method::ConnectionStartOk {
            client_properties: properties.view(),
            mechanism: "PLAIN",
            response: format!("\0{}\0{}", address.user, address.password).as_bytes(),
            locale: "en_US",
        });
    }

    fn tune_and_open(&mut self, offered_frame_max: u32, address: &Address) {
        if offered_frame_max != 0 {
            self.frame_max = offered_frame_max.clamp(FRAME_MIN, FRAME_MAX);
        }
        let virtual_host = &address.virtual_host;
        let frame_max = self.frame_max;
        let tune_ok = Method::ConnectionTuneOk { channel_max: CHANNEL, frame_max, heartbeat: 0 };
        self.outbox.send_to_connection(&tune_ok);
        self.outbox.send_to_connection(&Method::ConnectionOpen { virtual_host });
    }
}
