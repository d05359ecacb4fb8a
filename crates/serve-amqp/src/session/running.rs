//! An open connection: hands frames to their channels, and commits what they stage.

use hashbrown::HashMap;
use leveret_broker::{ChannelReport, Client, Commit, Stall};
use leveret_wire::frame::{self, Frame, FrameKind};
use leveret_wire::method::{Method, MethodId};
use leveret_wire::reply::ReplyCode;
use tokio::time::Instant;
use tracing::warn;

use super::alarms::announce;
use super::{Link, Workspace};
use crate::channel::{Channel, Context, Handled, PUBLISH};
use crate::fault::{Fault, Result, fault};
use crate::output::Output;

/// Why a phase has stopped taking input.
pub(super) enum Stop {
    /// For more of it, or for something else that it waits for.
    Pause,
    NewPhase,
    ClientCloses,
}

pub(super) struct Running {
    pub(super) client: Client,
    /// None for one that has been closed for a fault, until the client answers.
    channels: HashMap<u16, Option<Box<Channel>>>,
    /// Channels with something in the draft.
    staging: Vec<u16>,
    /// Channels with confirms to send.
    confirming: Vec<u16>,
    /// Why the next frame waits.
    pub(super) stall: Option<Stall>,
    is_blocked: bool,
    /// No delivery is overdue before this.
    pub(super) next_timeout: Option<Instant>,
}

/// The state of one pass over the input.
struct Pass<'a> {
    link: &'a Link,
    output: &'a mut Output,
    workspace: &'a mut Workspace,
    /// Whether the node has said that it takes publishes.
    is_admitted: bool,
}

macro_rules! context {
    ($running:ident, $link:expr, $output:expr, $workspace:expr) => {
        &mut Context {
            client: &mut $running.client,
            next_timeout: &mut $running.next_timeout,
            link: $link,
            output: $output,
            workspace: $workspace,
        }
    };
}

impl Running {
    pub(super) fn new(client: Client) -> Self {
        Self {
            client,
            channels: HashMap::new(),
            staging: Vec::new(),
            confirming: Vec::new(),
            stall: None,
            is_blocked: false,
            next_timeout: None,
        }
    }

    pub(super) fn receive(
        &mut self,
        input: &mut &[u8],
        link: &Link,
        output: &mut Output,
        workspace: &mut Workspace,
    ) -> Result<Stop> {
        self.stall = None;
        let pass = &mut Pass { link, output, workspace, is_admitted: false };
        let stop = self.read_frames(input, pass);
        self.commit(pass);
        stop
    }

    fn read_frames(&mut self, input: &mut &[u8], pass: &mut Pass<'_>) -> Result<Stop> {
        while pass.output.takes_replies()
            && let Some(frame) = frame::parse(input, pass.link.frame_max)?
        {
            let mut rest = &input[frame.wire_len()..];
            let handled = match frame.channel {
                0 => self.connection_frame(frame, pass),
                _ => self.channel_frame(frame, &mut rest, pass),
            };
            match handled {
                Ok(Handled::Done) => *input = rest,
                Ok(Handled::Later) => break,
                Ok(Handled::ClientCloses) => return Ok(Stop::ClientCloses),
                Err(fault) => {
                    *input = rest;
                    self.blame(frame, fault, pass)?;
                }
            }
        }
        Ok(Stop::Pause)
    }

    #[cold]
    fn blame(&mut self, frame: Frame<'_>, mut fault: Box<Fault>, pass: &mut Pass<'_>) -> Result {
        if frame.kind == FrameKind::Method && fault.method == MethodId::default() {
            fault.method = MethodId::of(frame.payload).unwrap_or_default();
        }
        if frame.channel == 0 || fault.code.closes_connection() {
            return Err(fault);
        }
        self.commit(pass);
        self.fail_channel(frame.channel, &fault, pass.link, pass.output);
        Ok(())
    }

    fn connection_frame(&mut self, frame: Frame<'_>, pass: &mut Pass<'_>) -> Result<Handled> {
        match frame.kind {
            FrameKind::Heartbeat => {}
            FrameKind::Method => match Method::parse(frame.payload)? {
                Method::ConnectionClose { .. } => return Ok(Handled::ClientCloses),
                // A password outlives the connection, so there is nothing to renew.
                Method::ConnectionUpdateSecret { .. } => {
                    pass.output.method(0, Method::ConnectionUpdateSecretOk);
                }
                _ => {
                    let detail = "unexpected method in connection state running";
                    return Err(fault(ReplyCode::ChannelError, detail));
                }
            },
            _ => return Err(fault(ReplyCode::UnexpectedFrame, "content on channel 0")),
        }
        Ok(Handled::Done)
    }

    /// A publish may take the frames of its content from `rest`.
    #[inline]
    fn channel_frame(
        &mut self,
        frame: Frame<'_>,
        rest: &mut &[u8],
        pass: &mut Pass<'_>,
    ) -> Result<Handled> {
        let Some(Some(channel)) = self.channels.get_mut(&frame.channel) else {
            return self.unopened_frame(frame, pass).map(|()| Handled::Done);
        };
        let cx = context!(self, pass.link, pass.output, pass.workspace);
        if frame.kind != FrameKind::Method || channel.awaits_content() {
            channel.content_frame(frame, cx)?;
            if channel.awaits_content() {
                return self.check_holdings(pass.link).map(|()| Handled::Done);
            }
        } else {
            match Method::parse(frame.payload)? {
                Method::BasicPublish { exchange, routing_key, mandatory, immediate } => {
                    if !pass.is_admitted {
                        self.stall = cx.client.stall(&pass.link.waker);
                        announce(self.stall, &mut self.is_blocked, pass.link, cx.output);
                        if self.stall.is_some() {
                            return Ok(Handled::Later);
                        }
                        pass.is_admitted = true;
                    }
                    if immediate {
                        return Err(
                            fault(ReplyCode::NotImplemented, "immediate=true").during(PUBLISH)
                        );
                    }
                    channel.publish(exchange, routing_key, mandatory, rest, cx)?;
                }
                Method::BasicAck { delivery_tag, multiple } => {
                    channel.ack(delivery_tag, multiple, cx)?
                }
                Method::BasicReject { delivery_tag, requeue } => {
                    channel.reject(delivery_tag, requeue, cx)?
                }
                Method::BasicNack { delivery_tag, multiple, requeue } => {
                    channel.nack(delivery_tag, multiple, requeue, cx)?;
                }
                _ => return self.request(frame, pass),
            }
        }
        if !std::mem::replace(&mut channel.is_staging, true) {
            self.staging.push(frame.channel);
        }
        Ok(Handled::Done)
    }

    /// Any other method on an open channel. It sees the effect of all that came before it.
    #[inline(never)]
    fn request(&mut self, frame: Frame<'_>, pass: &mut Pass<'_>) -> Result<Handled> {
        self.commit(pass);
        let (number, method) = (frame.channel, Method::parse(frame.payload)?);
        if let Method::ChannelClose { .. } = method {
            self.close_channel(number, pass.link, pass.output);
            self.channels.remove(&number);
            pass.output.method(number, Method::ChannelCloseOk);
            return Ok(Handled::Done);
        }
        let Some(Some(channel)) = self.channels.get_mut(&number) else { return Ok(Handled::Done) };
        let handled =
            channel.request(method, context!(self, pass.link, pass.output, pass.workspace))?;
        self.stall = matches!(handled, Handled::Later).then_some(Stall::Flow);
        Ok(handled)
    }

    #[cold]
    fn unopened_frame(&mut self, frame: Frame<'_>, pass: &mut Pass<'_>) -> Result {
        let number = frame.channel;
        let method = (frame.kind == FrameKind::Method).then(|| Method::parse(frame.payload));
        match (self.channels.contains_key(&number), method.transpose()?) {
            (_, None) if frame.kind == FrameKind::Heartbeat => {
                return Err(crate::channel::stray_heartbeat());
            }
            (true, Some(Method::ChannelClose { .. })) => {
                pass.output.method(number, Method::ChannelCloseOk)
            }
            // A client whose close crossed ours still answers that, perhaps after a while.
            (_, Some(Method::ChannelCloseOk)) => _ = self.channels.remove(&number),
            (_, Some(Method::ChannelOpen)) => {
                self.channels.remove(&number);
                self.open_channel(number, pass)?;
            }
            (true, _) => {}
            (false, _) => return Err(fault(ReplyCode::ChannelError, "expected 'channel.open'")),
        }
        Ok(())
    }

    fn open_channel(&mut self, number: u16, pass: &mut Pass<'_>) -> Result {
        let (open, most) = (self.channels.len(), pass.link.channel_max);
        if most != 0 && open >= most.into() {
            let detail = format!(
                "number of channels opened ({open}) has reached the negotiated channel_max ({most})"
            );
            return Err(fault(ReplyCode::NotAllowed, detail));
        }
        self.commit(pass);
        self.client.open_channel()?;
        self.channels.insert(number, Some(Box::new(Channel::new(number))));
        pass.output.method(number, Method::ChannelOpenOk);
        Ok(())
    }

    fn commit(&mut self, pass: &mut Pass<'_>) {
        let draft = &mut pass.workspace.draft;
        draft.suspend();
        let has_publishes = draft.publishes() > 0;
        let committed = match draft.is_empty() {
            true => Default::default(),
            false => self.client.commit(draft, Commit::EachAlone),
        };
        let mut is_awaited = false;
        for number in self.staging.drain(..) {
            let Some(Some(channel)) = self.channels.get_mut(&number) else { continue };
            channel.is_staging = false;
            channel.release_credit();
            let Some(confirms) = channel.confirms.as_mut().filter(|_| has_publishes) else {
                continue;
            };
            let was_idle = confirms.is_idle();
            is_awaited |= confirms.committed(&committed);
            if was_idle && !confirms.is_idle() {
                self.confirming.push(number);
            }
        }
        if is_awaited {
            self.client.node().is_synced_or_wake(committed.safe_at, &pass.link.waker);
        }
        pass.is_admitted &= !has_publishes;
    }

    pub(super) fn send(&mut self, link: &Link, output: &mut Output, workspace: &mut Workspace) {
        let synced = self.client.node().synced();
        self.confirming.retain(|number| {
            let channel = self.channels.get_mut(number).and_then(Option::as_mut);
            let Some(confirms) = channel.and_then(|channel| channel.confirms.as_mut()) else {
                return false;
            };
            self.client.traffic().confirmed += confirms.send(*number, synced, output);
            !confirms.is_idle()
        });
        while output.takes_deliveries()
            && let Some(bell) = link.mailbox.next_rung()
        {
            if let Some(Some(channel)) = self.channels.get_mut(&bell.channel) {
                channel.deliver(bell.source, context!(self, link, output, workspace));
                output.note_deliveries();
            }
        }
    }

    /// Leaves its number reserved, and what is written next waiting for its work to be synced.
    fn close_channel(&mut self, number: u16, link: &Link, output: &mut Output) {
        if let Some(channel) = self.channels.get_mut(&number).and_then(Option::take) {
            self.confirming.retain(|&other| other != number);
            channel.close(context!(self, link, output, &mut Workspace::default()));
            self.client.close_channel();
        }
    }

    fn fail_channel(&mut self, number: u16, fault: &Fault, link: &Link, output: &mut Output) {
        let (connection, user) = (link.name(), self.client.login().name());
        warn!(connection, channel = number, user, "closing channel: {}", fault.text());
        self.close_channel(number, link, output);
        fault.write(&mut output.bytes, number);
    }

    pub(super) fn close(mut self: Box<Self>, link: &Link, output: &mut Output) {
        self.confirming.clear();
        for number in self.channels.keys().copied().collect::<Vec<_>>() {
            self.close_channel(number, link, output);
        }
    }

    /// Has `check` look at each channel, and closes those that it finds fault with.
    fn check_channels(
        &mut self,
        link: &Link,
        output: &mut Output,
        check: impl Fn(&mut Channel, &mut Context<'_>) -> Result,
    ) {
        let workspace = &mut Workspace::default();
        let mut faults = Vec::new();
        for (&number, channel) in &mut self.channels {
            let Some(channel) = channel else { continue };
            let checked = check(channel, context!(self, link, output, workspace));
            faults.extend(checked.err().map(|fault| (number, fault)));
        }
        faults.iter().for_each(|(number, fault)| self.fail_channel(*number, fault, link, output));
    }

    pub(super) fn check_access(&mut self, link: &Link, output: &mut Output) -> Result {
        self.client.check_vhost()?;
        self.check_channels(link, output, Channel::check_access);
        Ok(())
    }

    pub(super) fn reclaim_overdue(&mut self, now: Instant, link: &Link, output: &mut Output) {
        if self.next_timeout.take_if(|at| *at <= now).is_some() {
            self.check_channels(link, output, |channel, cx| channel.reclaim_overdue(now, cx));
        }
    }

    pub(super) fn open_channels(&self) -> impl Iterator<Item = &Channel> {
        self.channels.values().flatten().map(Box::as_ref)
    }

    pub(super) fn report_channels(&self) -> Vec<ChannelReport> {
        let mut reports: Vec<_> = self.open_channels().map(Channel::report).collect();
        reports.sort_unstable_by_key(|report| report.number);
        reports
    }
}
