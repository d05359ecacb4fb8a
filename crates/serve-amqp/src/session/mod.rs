//! One connection's life: the handshake, running, and closing.

mod alarms;
mod handshake;
mod heartbeat;
mod running;

use std::io;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

use leveret_broker::{Connection, ConnectionReport, Draft, Notice, Position, Stall};
use leveret_core::queue::Outbox;
use leveret_net::Peer;
use leveret_wire::frame::{self, FrameKind};
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::{Table, Value};
use tokio::time::Instant;
use tracing::{debug, info, warn};

use self::handshake::Handshake;
use self::heartbeat::Heartbeat;
use self::running::{Running, Stop};
use crate::fault::{Fault, fault};
use crate::mailbox::Mailbox;
use crate::output::Output;
use crate::{Mechanism, Server};

/// How long a client has to take the last frames and leave.
const CLOSING_TIME: Duration = Duration::from_secs(30);

/// What a session needs only while it runs. Each thread has one.
#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) draft: Draft,
    pub(crate) outbox: Outbox,
    pub(crate) properties: Vec<u8>,
}

/// What is fixed once the connection is open.
pub(crate) struct Link {
    pub(crate) server: Arc<Server>,
    pub(crate) mailbox: Arc<Mailbox>,
    /// The mailbox again.
    pub(crate) waker: Waker,
    pub(crate) frame_max: usize,
    channel_max: u16,
    mechanism: Mechanism,
    client_properties: Table,
    peer: Peer,
}

impl Link {
    pub(crate) fn client_supports(&self, capability: &str) -> bool {
        matches!(self.client_properties.get("capabilities"),
            Some(Value::Table(all)) if all.get(capability) == Some(Value::Bool(true)))
    }

    fn name(&self) -> String {
        format!("{} -> {}", self.peer.address, self.peer.local)
    }
}

enum Phase {
    Handshake(Handshake),
    Running(Box<Running>),
    /// It has sent `connection.close`, and looks only for the answer.
    Closing,
    /// It has nothing to add to its output, and ignores its input.
    Closed,
}

pub(crate) struct Session {
    link: Link,
    phase: Phase,
    pub(crate) output: Output,
    heartbeat: Heartbeat,
    /// When the handshake, or the closing, must be over.
    give_up_at: Instant,
    pub(crate) received_bytes: u64,
    pub(crate) sent_bytes: u64,
}

impl Session {
    pub(crate) fn new(
        server: Arc<Server>,
        peer: Peer,
        mailbox: Arc<Mailbox>,
        itself: Weak<dyn Connection>,
    ) -> Self {
        Self {
            give_up_at: Instant::now() + server.options.handshake_timeout,
            phase: Phase::Handshake(Handshake::new(itself)),
            link: Link {
                waker: mailbox.clone().into(),
                frame_max: server.options.frame_max as usize,
                channel_max: 0,
                mechanism: Mechanism::Plain,
                client_properties: Table::new(),
                server,
                mailbox,
                peer,
            },
            output: Output::default(),
            heartbeat: Heartbeat::default(),
            received_bytes: 0,
            sent_bytes: 0,
        }
    }

    /// Acts on as much of `input` as it can, and says how much that was.
    pub(crate) fn receive(&mut self, input: &[u8], workspace: &mut Workspace) -> usize {
        let mut rest = input;
        while !rest.is_empty() {
            let stop = match &mut self.phase {
                Phase::Handshake(_) => self.shake_hands(&mut rest),
                Phase::Running(running) => {
                    running.receive(&mut rest, &self.link, &mut self.output, workspace)
                }
                Phase::Closing => Ok(self.await_close_ok(&mut rest)),
                Phase::Closed => return input.len(),
            };
            match stop {
                Ok(Stop::Pause) => break,
                Ok(Stop::NewPhase) => {}
                Ok(Stop::ClientCloses) => {
                    self.end_running(|name, user| {
                        info!(connection = name, user, "connection closed")
                    });
                    self.output.method(0, Method::ConnectionCloseOk);
                    self.phase = Phase::Closed;
                }
                Err(fault) => self.fail(&fault),
            }
        }
        input.len() - rest.len()
    }

    fn await_close_ok(&mut self, input: &mut &[u8]) -> Stop {
        loop {
            let frame = match frame::parse(input, self.link.frame_max) {
                Ok(Some(frame)) => frame,
                Ok(None) => return Stop::Pause,
                Err(_) => break,
            };
            *input = &input[frame.wire_len()..];
            match (frame.kind, frame.channel, Method::parse(frame.payload)) {
                (FrameKind::Method, 0, Ok(Method::ConnectionCloseOk)) => break,
                (FrameKind::Method, 0, Ok(Method::ConnectionClose { .. })) => {
                    self.output.method(0, Method::ConnectionCloseOk);
                    break;
                }
                _ => {}
            }
        }
        self.phase = Phase::Closed;
        Stop::NewPhase
    }

    /// Writes the confirms and deliveries that are ready.
    pub(crate) fn send(&mut self, workspace: &mut Workspace) {
        if let Phase::Running(running) = &mut self.phase {
            running.send(&self.link, &mut self.output, workspace);
        }
    }

    pub(crate) fn heed(&mut self, notice: Notice) {
        let Phase::Running(running) = &mut self.phase else { return };
        let outcome = match notice {
            Notice::Close(reason) => Err(fault(ReplyCode::ConnectionForced, reason)),
            Notice::AccessChanged => running.check_access(&self.link, &mut self.output),
            Notice::LowOnMemory => running.check_holdings(&self.link),
        };
        outcome.unwrap_or_else(|fault| self.fail(&fault));
    }

    fn fail(&mut self, fault: &Fault) {
        let (connection, text) = (self.link.name(), fault.text());
        match fault.code {
            ReplyCode::ConnectionForced => info!(connection, "closing connection: {text}"),
            _ => warn!(connection, "closing connection: {text}"),
        }
        self.end_running(|_, _| ());
        fault.write(&mut self.output.bytes, 0);
        self.phase = Phase::Closing;
    }

    /// Gives back all that the client holds. `log` gets the connection's name and its user's.
    fn end_running(&mut self, log: impl FnOnce(&str, &str)) {
        self.give_up_at = Instant::now() + CLOSING_TIME;
        if let Phase::Running(running) = std::mem::replace(&mut self.phase, Phase::Closed) {
            log(&self.link.name(), running.client.login().name());
            running.close(&self.link, &mut self.output);
        }
    }

    /// The socket is of no more use.
    pub(crate) fn lose(&mut self, cause: &io::Error) {
        if matches!(self.phase, Phase::Handshake(_)) {
            debug!(connection = self.link.name(), "handshake abandoned: {cause}");
        }
        self.end_running(|connection, user| warn!(connection, user, "connection lost: {cause}"));
    }

    /// When `tick` is next due.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Running(running) => {
                self.heartbeat.next_tick().into_iter().chain(running.next_timeout).min()
            }
            Phase::Handshake(handshake) => handshake.held_until().or(Some(self.give_up_at)),
            Phase::Closing | Phase::Closed => Some(self.give_up_at),
        }
    }

    /// An error means that the client is to be dropped without a word.
    pub(crate) fn tick(&mut self, now: Instant) -> io::Result<()> {
        let timed_out = |what| Err(io::Error::new(io::ErrorKind::TimedOut, what));
        // Its silence means nothing while it is not being read.
        let received = (!self.is_waiting()).then_some(self.received_bytes);
        match &mut self.phase {
            Phase::Running(running) => {
                running.reclaim_overdue(now, &self.link, &mut self.output);
                if !self.heartbeat.tick(now, received, self.sent_bytes, &mut self.output) {
                    return timed_out("missed heartbeats from the client");
                }
            }
            Phase::Handshake(handshake) if handshake.held_until().is_some() => {
                self.answer_login().unwrap_or_else(|fault| self.fail(&fault));
            }
            Phase::Handshake(_) => {
                warn!(connection = self.link.name(), "no handshake within handshake_timeout");
                return timed_out("handshake_timeout");
            }
            Phase::Closing | Phase::Closed => return timed_out("the client did not leave"),
        }
        Ok(())
    }

    /// Whether it has stopped taking input, for a reason other than that there is too little.
    fn is_waiting(&self) -> bool {
        match &self.phase {
            Phase::Running(running) => running.stall.is_some() || !self.output.takes_replies(),
            Phase::Handshake(handshake) => handshake.held_until().is_some(),
            Phase::Closing | Phase::Closed => false,
        }
    }

    pub(crate) fn longest_frame(&self) -> usize {
        self.link.frame_max.saturating_add(frame::FRAME_OVERHEAD)
    }

    pub(crate) fn is_catching_up(&self) -> bool {
        matches!(&self.phase, Phase::Running(running) if running.stall == Some(Stall::Flow))
    }

    pub(crate) fn can_deliver(&self) -> bool {
        matches!(self.phase, Phase::Running(_)) && self.output.takes_deliveries()
    }

    pub(crate) fn has_said_all(&self) -> bool {
        matches!(self.phase, Phase::Closed) && self.output.unsent() == 0
    }

    pub(crate) fn synced(&self) -> Position {
        self.link.server.node.synced()
    }

    pub(crate) fn report(&mut self) -> Option<ConnectionReport> {
        let (Phase::Running(running), link) = (&mut self.phase, &self.link) else { return None };
        Some(ConnectionReport {
            protocol: "AMQP 0-9-1",
            peer: link.peer.address,
            local: link.peer.local,
            tls: link.peer.tls.as_ref().map(|tls| (tls.protocol, tls.cipher.clone())),
            mechanism: link.mechanism.name(),
            client_properties: link.client_properties.clone(),
            heartbeat_secs: self.heartbeat.timeout_secs,
            frame_max: link.frame_max as u32,
            channel_max: link.channel_max,
            stall: running.stall,
            received_bytes: self.received_bytes,
            sent_bytes: self.sent_bytes,
            traffic: *running.client.traffic(),
            channels: running.report_channels(),
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end_running(|_, _| ());
    }
}
