//! The opening of a connection, a step at a time.

use leveret_wire::frame::PROTOCOL_HEADER;
use leveret_wire::method::Method;
use leveret_wire::table::{Table, Value};

use super::frames::FRAME_MAX;
use super::socket::Socket;
use crate::support::Broker;

/// What the client says. Each step takes all those before it, and leaves the answer unread.
#[derive(Clone, Copy)]
pub struct Handshake<'a> {
    pub capabilities: &'a [&'a str],
    pub mechanism: &'a str,
    pub response: &'a [u8],
    pub channel_max: u16,
    pub frame_max: u32,
    pub heartbeat: u16,
    pub virtual_host: &'a str,
}

impl Handshake<'_> {
    pub const USUAL: Self = Self {
        capabilities: &["authentication_failure_close", "consumer_cancel_notify"],
        mechanism: "PLAIN",
        response: b"\0guest\0guest",
        channel_max: 2047,
        frame_max: FRAME_MAX,
        heartbeat: 0,
        virtual_host: "/",
    };

    #[track_caller]
    pub fn up_to_protocol_header(self, broker: &Broker) -> Socket {
        let mut socket = Socket::connect(broker);
        socket.write(PROTOCOL_HEADER);
        socket
    }

    #[track_caller]
    pub fn up_to_start_ok(self, broker: &Broker) -> Socket {
        let mut socket = self.up_to_protocol_header(broker);
        assert_eq!(socket.method(0).name(), "connection.start");
        let capabilities: Table =
            self.capabilities.iter().map(|name| (name, Value::Bool(true))).collect();
        let properties = Table::new().with("capabilities", Value::Table(capabilities.view()));
        let Self { mechanism, response, .. } = self;
        let (client_properties, locale) = (properties.view(), "en_US");
        socket
            .send(0, Method::ConnectionStartOk { client_properties, mechanism, response, locale });
        socket
    }

    #[track_caller]
    pub fn up_to_tune_ok(self, broker: &Broker) -> Socket {
        let mut socket = self.up_to_start_ok(broker);
        assert_eq!(socket.method(0).name(), "connection.tune");
        let Self { channel_max, frame_max, heartbeat, .. } = self;
        socket.send(0, Method::ConnectionTuneOk { channel_max, frame_max, heartbeat });
        socket
    }

    #[track_caller]
    pub fn up_to_open(self, broker: &Broker) -> Socket {
        let mut socket = self.up_to_tune_ok(broker);
        socket.send(0, Method::ConnectionOpen { virtual_host: self.virtual_host });
        socket
    }

    /// Goes all the way, and opens channel 1.
    #[track_caller]
    pub fn complete(self, broker: &Broker) -> Socket {
        let mut socket = self.up_to_open(broker);
        socket.expect(0, Method::ConnectionOpenOk);
        socket.open_channel(1);
        socket
    }
}
