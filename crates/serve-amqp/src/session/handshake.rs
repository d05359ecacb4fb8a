//! From the protocol header to `connection.open-ok`.

use std::sync::Weak;

use leveret_broker::{Client, Connection, Login};
use leveret_wire::frame::{self, FrameKind, PROTOCOL_HEADER};
use leveret_wire::method::{Method, MethodId};
use leveret_wire::reply::ReplyCode;
use leveret_wire::table::{Table, TableRef, Value};
use tokio::time::Instant;
use tracing::{info, warn};

use super::{Heartbeat, Phase, Running, Session, Stop};
use crate::Mechanism;
use crate::fault::{Fault, Result, fault};

const LEAST_FRAME_MAX: u32 = 4096;

const CAPABILITIES: [&str; 9] = [
    "publisher_confirms",
    "exchange_exchange_bindings",
    "basic.nack",
    "consumer_cancel_notify",
    "connection.blocked",
    "consumer_priorities",
    "authentication_failure_close",
    "per_consumer_qos",
    "direct_reply_to",
];

pub(super) struct Handshake {
    itself: Weak<dyn Connection>,
    awaits: Awaited,
}

enum Awaited {
    Header,
    StartOk,
    /// The moment at which to answer the login, which was refused if there is none here.
    Moment(Instant, Option<Login>),
    TuneOk(Login),
    Open(Login),
}

impl Handshake {
    pub(super) fn new(itself: Weak<dyn Connection>) -> Self {
        Self { itself, awaits: Awaited::Header }
    }

    pub(super) fn held_until(&self) -> Option<Instant> {
        if let Awaited::Moment(until, _) = self.awaits { Some(until) } else { None }
    }
}

impl Session {
    fn expect(&mut self, awaited: Awaited) {
        if let Phase::Handshake(handshake) = &mut self.phase {
            handshake.awaits = awaited;
        }
    }

    /// Takes one step.
    pub(super) fn shake_hands(&mut self, input: &mut &[u8]) -> Result<Stop> {
        let Phase::Handshake(Handshake { awaits, itself }) = &self.phase else {
            return Ok(Stop::NewPhase);
        };
        match awaits {
            Awaited::Header => return Ok(self.read_header(input)),
            Awaited::Moment(..) => return Ok(Stop::Pause),
            _ => {}
        }
        let Some(frame) = frame::parse(input, self.link.frame_max)? else { return Ok(Stop::Pause) };
        *input = &input[frame.wire_len()..];
        match (frame.kind, frame.channel) {
            (FrameKind::Heartbeat, 0) => return Ok(Stop::NewPhase),
            (FrameKind::Method, 0) => {}
            _ => {
                let detail = "expected a method on channel 0, since the connection is not open yet";
                return Err(fault(ReplyCode::UnexpectedFrame, detail));
            }
        }
        let id = MethodId::of(frame.payload).unwrap_or_default();
        let method = Method::parse(frame.payload).map_err(|e| Box::<Fault>::from(e).during(id))?;
        match (awaits, method) {
            (_, Method::ConnectionClose { .. }) => return Ok(Stop::ClientCloses),
            (
                Awaited::StartOk,
                Method::ConnectionStartOk { client_properties, mechanism, response, .. },
            ) => {
                self.link.client_properties = client_properties.to_table();
                self.log_in(mechanism, response).map_err(|fault| fault.during(id))?;
                if !self.is_waiting() {
                    self.answer_login()?;
                }
            }
            (
                Awaited::TuneOk(login),
                Method::ConnectionTuneOk { channel_max, frame_max, heartbeat },
            ) => {
                let login = login.clone();
                self.tune(channel_max, frame_max).map_err(|fault| fault.during(id))?;
                self.heartbeat = Heartbeat::new(heartbeat);
                self.expect(Awaited::Open(login));
            }
            (Awaited::Open(login), Method::ConnectionOpen { virtual_host }) => {
                self.open(login.clone(), virtual_host, itself.clone())
                    .map_err(|fault| fault.during(id))?;
            }
            _ => {
                let detail = format!("unexpected '{}' during the handshake", method.name());
                return Err(fault(ReplyCode::CommandInvalid, detail).during(id));
            }
        }
        Ok(Stop::NewPhase)
    }

    fn read_header(&mut self, input: &mut &[u8]) -> Stop {
        if let Some(rest) = input.strip_prefix(&PROTOCOL_HEADER) {
            *input = rest;
            self.start();
        } else if PROTOCOL_HEADER.starts_with(input) {
            return Stop::Pause;
        } else {
            let start = input[..input.len().min(PROTOCOL_HEADER.len())].escape_ascii();
            warn!(
                connection = self.link.name(),
                "not an AMQP 0-9-1 client: it began with '{start}'"
            );
            self.output.bytes.extend_from_slice(&PROTOCOL_HEADER);
            self.phase = Phase::Closed;
        }
        Stop::NewPhase
    }

    fn mechanisms(&self) -> impl Iterator<Item = Mechanism> {
        let is_certified = self.link.peer.tls.as_ref().is_some_and(|tls| tls.login.is_some());
        let all = self.link.server.options.mechanisms.iter().copied();
        all.filter(move |&mechanism| is_certified || mechanism != Mechanism::External)
    }

    fn start(&mut self) {
        let capabilities: Table =
            CAPABILITIES.iter().map(|name| (name.as_bytes(), Value::Bool(true))).collect();
        let properties = Table::new()
            .with("capabilities", Value::Table(capabilities.view()))
            .with("cluster_name", self.link.server.node.cluster_name().as_str().into())
            .with("copyright", "The Leveret authors".into())
            .with("information", "A message broker for RabbitMQ's clients".into())
            .with("leveret_version", env!("CARGO_PKG_VERSION").into())
            .with("platform", "Rust".into())
            .with("product", "Leveret".into())
            .with("version", leveret_broker::RABBITMQ_VERSION.into());
        let mechanisms = self.mechanisms().map(Mechanism::name).collect::<Vec<_>>().join(" ");
        let start = Method::ConnectionStart {
            version_major: 0,
            version_minor: 9,
            server_properties: properties.view(),
            mechanisms: mechanisms.as_bytes(),
            locales: b"en_US",
        };
        self.output.method(0, start);
        self.expect(Awaited::StartOk);
    }

    fn log_in(&mut self, name: &str, response: &[u8]) -> Result {
        let Some(mechanism) = self.mechanisms().find(|mechanism| mechanism.name() == name) else {
            let detail = format!("unknown authentication mechanism '{name}'");
            return Err(fault(ReplyCode::CommandInvalid, detail));
        };
        self.link.mechanism = mechanism;
        let peer = &self.link.peer;
        let credentials = match mechanism {
            Mechanism::Plain => plain(response),
            Mechanism::AmqPlain => amq_plain(response),
            Mechanism::External => {
                peer.tls.as_ref().and_then(|tls| Some((tls.login.as_deref()?, None)))
            }
        };
        // No user has the empty name, so a garbled response is refused like any other.
        let (user, password) = credentials.unwrap_or(("", Some(b"")));
        let node = &self.link.server.node;
        let attempt = node.authenticate(user, password, peer.address.ip(), peer.is_loopback);
        match (attempt.delay.is_zero(), attempt.outcome) {
            (true, Ok(login)) => self.expect(Awaited::TuneOk(login)),
            (_, outcome) => {
                self.expect(Awaited::Moment(Instant::now() + attempt.delay, outcome.ok()))
            }
        }
        Ok(())
    }

    pub(super) fn answer_login(&mut self) -> Result {
        let Phase::Handshake(Handshake { awaits, .. }) = &self.phase else { return Ok(()) };
        if let Awaited::Moment(_, Some(login)) | Awaited::TuneOk(login) = awaits {
            self.expect(Awaited::TuneOk(login.clone()));
            let options = &self.link.server.options;
            let (channel_max, frame_max) = (options.channel_max, options.frame_max);
            let heartbeat = options.heartbeat_secs;
            self.output.method(0, Method::ConnectionTune { channel_max, frame_max, heartbeat });
            return Ok(());
        }
        let mechanism = self.link.mechanism.name();
        let detail = format!(
            "Login was refused using authentication mechanism {mechanism}. \
             For details see the broker logfile."
        );
        Err(fault(ReplyCode::AccessRefused, detail))
    }

    /// Zero asks for no limit, which is more than any that was offered.
    fn tune(&mut self, channel_max: u16, frame_max: u32) -> Result {
        let options = &self.link.server.options;
        let refuse = |name, asked: u32, why: String| {
            Err(fault(ReplyCode::NotAllowed, format!("negotiated {name} = {asked} is {why}")))
        };
        let over = |most: u32| format!("higher than the maximum allowed value ({most})");
        if frame_max == 0 || frame_max > options.frame_max {
            return refuse("frame_max", frame_max, over(options.frame_max));
        }
        if frame_max < LEAST_FRAME_MAX {
            let under = format!("lower than the minimum allowed value ({LEAST_FRAME_MAX})");
            return refuse("frame_max", frame_max, under);
        }
        if options.channel_max != 0 && !(1..=options.channel_max).contains(&channel_max) {
            return refuse("channel_max", channel_max.into(), over(options.channel_max.into()));
        }
        (self.link.channel_max, self.link.frame_max) = (channel_max, frame_max as usize);
        Ok(())
    }

    fn open(&mut self, login: Login, vhost: &str, itself: Weak<dyn Connection>) -> Result {
        let connection = self.link.name();
        let mut client = Client::new(&self.link.server.node, login, vhost)?;
        client.connect(&connection, itself)?;
        let name = self.link.client_properties.get("connection_name").and_then(|v| v.as_str());
        info!(connection, user = client.login().name(), vhost, name, "connection opened");
        self.output.method(0, Method::ConnectionOpenOk);
        self.phase = Phase::Running(Box::new(Running::new(client)));
        Ok(())
    }
}

type Credentials<'a> = (&'a str, Option<&'a [u8]>);

/// An identity to act as, which is ignored, the user and the password, with NUL between them.
fn plain(response: &[u8]) -> Option<Credentials<'_>> {
    let mut parts = response.splitn(3, |&byte| byte == 0).skip(1);
    Some((str::from_utf8(parts.next()?).ok()?, Some(parts.next()?)))
}

fn amq_plain(response: &[u8]) -> Option<Credentials<'_>> {
    let table = TableRef::parse(response).ok()?;
    Some((table.get("LOGIN")?.as_str()?, Some(table.get("PASSWORD")?.as_bytes()?)))
}
