use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use leveret_wire::DecodeError;

use crate::flow::Fault;
use crate::options::OptionError;

/// Why a run failed. Texts from the broker are escaped.
#[derive(Debug, thiserror::Error)]
pub enum PerfError {
    #[error(transparent)]
    Options(#[from] OptionError),
    #[error("cannot use --url: {0}; write it as amqp://USER:PASSWORD@HOST:PORT/VHOST")]
    Url(String),
    #[error("no process has the id {0}; give --broker-pid a broker that runs on this machine")]
    NoProcess(u32),
    #[error("cannot connect to {address}: {cause}; start the broker, or change --url")]
    Connect { address: SocketAddr, cause: io::Error },
    #[error("cannot open a socket: {0}; use fewer connections, or raise the limit on open files")]
    Socket(io::Error),
    #[error("the connection to the broker broke: {0}; see the broker's log")]
    Disconnected(io::Error),
    #[error("the broker closed a channel or connection with {code} {text:?}")]
    Closed { code: u16, text: String },
    #[error("the broker refuses this workload's queues with {code} {text:?}")]
    Unsupported { code: u16, text: String },
    #[error("the broker sent something that is not AMQP 0-9-1: {0}")]
    Malformed(#[from] DecodeError),
    #[error("the broker sent an unexpected {0}")]
    Unexpected(&'static str),
    #[error("nothing has moved for {0:?}; see the broker's log, or raise --stall-timeout")]
    Stalled(Duration),
    #[error("the broker has blocked publishing for {time:?} ({reason:?}); free its memory or disk")]
    Blocked { time: Duration, reason: String },
    #[error(
        "the queues hold {found} messages where {expected} were expected, and are left as they \
         are; fill and drain once each, with the same --name and --messages"
    )]
    WrongBacklog { expected: u64, found: u64 },
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    System(#[from] io::Error),
}
