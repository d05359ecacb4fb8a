//! Publishes one message.

use std::task::Poll;
use std::time::Duration;

use leveret_broker::{Client, Commit, Draft, Publication, Routed, Stall};
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_wire::properties::Properties;
use serde::Deserialize;
use serde_json::{Value, json};

use super::properties::{self, Encoding, short_string};
use crate::api::topology::exchange_name;
use crate::call::{Call, Failure, Result, ok};

/// How long storage has to catch up.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Request {
    routing_key: String,
    payload: String,
    payload_encoding: Encoding,
    properties: Value,
}

pub(super) fn publish(call: &Call) -> Result {
    let mut client = call.client()?;
    let request: Request = call.read()?;
    let raw_properties = &properties::encode(&request.properties)?;
    let body = &request.payload_encoding.decode(request.payload)?;
    let (size, most) = (body.len(), call.server.options.max_message_size);
    if size > most {
        let reason = format!("message size {size} is larger than configured max size {most}");
        return Err(Failure::bad_request(reason));
    }
    let publication = Publication {
        exchange: short_string("the exchange's name", exchange_name(call.param("exchange")))?,
        routing_key: short_string("routing_key", &request.routing_key)?,
        properties: &Properties::parse(raw_properties).map_err(Failure::bad_request)?,
        raw_properties,
        body,
    };
    await_room(call, &mut client)?;
    let mut draft = Draft::default();
    let routed = client.stage(&mut draft, publication).map_err(refused)? == Routed::Somewhere;
    let is_stored = client.commit(&mut draft, Commit::EachAlone).refused.is_empty();
    let traffic = client.traffic();
    traffic.received_confirm += 1;
    traffic.confirmed += u64::from(is_stored);
    traffic.unroutable_returned += u64::from(!routed);
    match is_stored {
        true => ok(json!({"routed": routed})),
        false => Err(Failure::bad_request("Unable to publish message. Check queue limits.")),
    }
}

/// An alarm may last for hours, so it is an answer and not a wait.
fn await_room(call: &Call, client: &mut Client) -> Result<()> {
    let alarm = call.wait(PATIENCE, |context| match client.stall(context.waker()) {
        None => Poll::Ready(None),
        Some(Stall::Alarm(alarm)) => Poll::Ready(Some(alarm.reason())),
        Some(Stall::Flow) => Poll::Pending,
    });
    alarm.unwrap_or(Some("behind with its writes")).map_or(Ok(()), |why| {
        Err(Failure::unavailable(format!("nothing was published: the broker is {why}")))
    })
}

fn refused(refusal: Refusal) -> Failure {
    match refusal.kind {
        RefusalKind::AccessRefused => {
            Failure::bad_request(format!("403 ACCESS_REFUSED - {refusal}"))
        }
        _ => refusal.into(),
    }
}
