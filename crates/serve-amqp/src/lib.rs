//! The AMQP 0-9-1 front door: sessions, framing and error codes.
//!
//! `driver` moves bytes between a socket and a `session`, which does no I/O of its own. A session
//! runs the handshake and hands each frame to its `channel`.

mod channel;
mod driver;
mod fault;
mod mailbox;
mod output;
mod session;

use std::sync::Arc;
use std::time::Duration;

use leveret_broker::Node;
use leveret_net::{Peer, Stream};

#[derive(Clone, Debug)]
pub struct Options {
    /// In the order that clients are offered them.
    pub mechanisms: Vec<Mechanism>,
    pub handshake_timeout: Duration,
    pub heartbeat_secs: u16,
    pub frame_max: u32,
    /// Zero leaves the protocol's own limit.
    pub channel_max: u16,
    pub max_message_size: usize,
    pub consumer_max_per_channel: Option<u64>,
    /// The most that the uncommitted publishes of one channel may take.
    pub max_transaction_bytes: usize,
}

/// How a client logs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    Plain,
    AmqPlain,
    /// By a TLS client certificate.
    External,
}

impl Mechanism {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::AmqPlain => "AMQPLAIN",
            Self::External => "EXTERNAL",
        }
    }
}

pub struct Server {
    pub node: Arc<Node>,
    pub options: Options,
}

impl Server {
    /// Serves one connection to its end.
    pub fn serve(self: Arc<Self>, stream: Stream, peer: Peer) -> impl Future<Output = ()> + Send {
        driver::Driver::new(self, stream, peer).run()
    }
}
