//! Gathers a message's frames and stages it.

use leveret_broker::{Publication, REPLY_TO, Routed};
use leveret_wire::frame::{
    self, BASIC_CLASS, ContentHeader, Frame, FrameKind, write_content, write_method,
};
use leveret_wire::method::{Method, MethodId};
use leveret_wire::properties::Properties;
use leveret_wire::reply::ReplyCode;

use super::{Channel, Context};
use crate::fault::{Fault, Result, fault, precondition};

pub(crate) const PUBLISH: MethodId = MethodId { class: BASIC_CLASS, method: 40 };

/// A message whose frames have not all arrived. It grows only as they do.
pub(super) struct Incoming {
    exchange: Vec<u8>,
    routing_key: Vec<u8>,
    mandatory: bool,
    /// The properties and the size of the body.
    header: Option<(Vec<u8>, usize)>,
    body: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Whole<'a> {
    exchange: &'a [u8],
    routing_key: &'a [u8],
    mandatory: bool,
    properties: &'a [u8],
    body: &'a [u8],
}

pub(crate) fn stray_heartbeat() -> Box<Fault> {
    fault(ReplyCode::UnexpectedFrame, "a heartbeat belongs on channel 0")
}

/// The properties and the size of the body.
#[inline]
fn read_header<'a>(payload: &'a [u8], cx: &Context<'_>) -> Result<(&'a [u8], usize)> {
    let ContentHeader { class_id, body_size, properties } = ContentHeader::parse(payload)?;
    if class_id != BASIC_CLASS {
        let detail =
            format!("expected content header for class 60, got one for class {class_id} instead");
        return Err(fault(ReplyCode::UnexpectedFrame, detail));
    }
    let most = cx.link.server.options.max_message_size;
    let size = usize::try_from(body_size).ok().filter(|&size| size <= most).ok_or_else(|| {
        precondition(format!("message size {body_size} is larger than configured max size {most}"))
    })?;
    Ok((properties, size))
}

impl Channel {
    #[inline]
    pub(crate) fn awaits_content(&self) -> bool {
        self.incoming.is_some()
    }

    /// The memory that its unfinished and uncommitted messages take.
    pub(crate) fn held_bytes(&self) -> usize {
        self.incoming.as_ref().map_or(0, |incoming| incoming.body.len())
            + self.transaction.as_ref().map_or(0, |transaction| transaction.draft.bytes())
    }

    /// Most messages follow their method whole, and are staged straight from `rest`.
    #[inline]
    pub(crate) fn publish(
        &mut self,
        exchange: &[u8],
        routing_key: &[u8],
        mandatory: bool,
        rest: &mut &[u8],
        cx: &mut Context<'_>,
    ) -> Result {
        let (number, frame_max) = (self.number, cx.link.frame_max);
        let mut after = *rest;
        let mut next = |kind| {
            let frame = frame::parse(after, frame_max).ok()??;
            after = &after[frame.wire_len()..];
            (frame.kind == kind && frame.channel == number).then_some(frame.payload)
        };
        if let Some(header) = next(FrameKind::Header)
            && let (properties, size) = read_header(header, cx)?
            && let Some(body) = if size == 0 { Some(&[][..]) } else { next(FrameKind::Body) }
            && body.len() == size
        {
            *rest = after;
            return self.stage(Whole { exchange, routing_key, mandatory, properties, body }, cx);
        }
        let (exchange, routing_key) = (exchange.into(), routing_key.into());
        let incoming =
            Incoming { exchange, routing_key, mandatory, header: None, body: Vec::new() };
        self.incoming = Some(Box::new(incoming));
        Ok(())
    }

    /// A frame that is no method, or comes while content is awaited.
    #[inline(never)]
    pub(crate) fn content_frame(&mut self, frame: Frame<'_>, cx: &mut Context<'_>) -> Result {
        let unexpected = |detail| fault(ReplyCode::UnexpectedFrame, detail);
        if frame.kind == FrameKind::Heartbeat {
            return Err(stray_heartbeat());
        }
        let Some(mut incoming) = self.incoming.take() else {
            return Err(unexpected("expected method frame, got non method frame instead"));
        };
        let mut add = || {
            match (frame.kind, &incoming.header) {
                (FrameKind::Header, None) => {
                    let (properties, size) = read_header(frame.payload, cx)?;
                    incoming.header = Some((properties.into(), size));
                }
                (FrameKind::Body, Some((_, size)))
                    if incoming.body.len() + frame.payload.len() > *size =>
                {
                    let detail = format!(
                        "the body is longer than the {size} bytes that its header declares"
                    );
                    return Err(fault(ReplyCode::FrameError, detail));
                }
                (FrameKind::Body, Some(_)) => incoming.body.extend_from_slice(frame.payload),
                (_, None) => {
                    return Err(unexpected(
                        "expected content header for class 60, got non content header frame instead",
                    ));
                }
                _ => {
                    return Err(unexpected(
                        "expected content body, got non content body frame instead",
                    ));
                }
            }
            Ok(())
        };
        add().map_err(|fault| fault.during(PUBLISH))?;
        match &*incoming {
            Incoming {
                exchange,
                routing_key,
                mandatory,
                header: Some((properties, size)),
                body,
            } if body.len() == *size => {
                let whole =
                    Whole { exchange, routing_key, mandatory: *mandatory, properties, body };
                self.stage(whole, cx).map_err(|fault| fault.during(PUBLISH))
            }
            _ => {
                self.incoming = Some(incoming);
                Ok(())
            }
        }
    }

    #[inline]
    fn stage(&mut self, whole: Whole<'_>, cx: &mut Context<'_>) -> Result {
        let Whole { exchange, routing_key, mandatory, properties: mut raw_properties, body } =
            whole;
        let mut properties = Properties::parse(raw_properties)?;
        if properties.reply_to == Some(REPLY_TO.as_bytes()) {
            let source = self
                .reply_source
                .ok_or_else(|| precondition("fast reply consumer does not exist"))?;
            properties.reply_to = Some(self.sources[source].queue.name().as_bytes());
            cx.workspace.properties.clear();
            properties.write(&mut cx.workspace.properties);
            raw_properties = &cx.workspace.properties;
        }
        let publication =
            Publication { exchange, routing_key, raw_properties, properties: &properties, body };
        let draft = &mut cx.workspace.draft;
        let (routed, returns) = match &mut self.transaction {
            None => (cx.client.stage(draft, publication)?, &mut cx.output.bytes),
            Some(transaction) => {
                // Its own draft is about to take the lock that this one may hold.
                draft.suspend();
                (transaction.stage(publication, cx.client, cx.link)?, &mut transaction.returns)
            }
        };
        self.published += 1;
        let traffic = cx.client.traffic();
        if let Some(confirms) = &mut self.confirms {
            confirms.staged(draft.publishes() - 1);
            traffic.received_confirm += 1;
        }
        if routed == Routed::Nowhere && mandatory {
            let (reply_code, reply_text) = (ReplyCode::NoRoute.code(), ReplyCode::NoRoute.name());
            let method = Method::BasicReturn { reply_code, reply_text, exchange, routing_key };
            write_method(returns, self.number, &method);
            write_content(returns, self.number, raw_properties, body, cx.link.frame_max);
            traffic.unroutable_returned += 1;
        } else if routed == Routed::Nowhere {
            traffic.unroutable_dropped += 1;
        }
        Ok(())
    }
}
