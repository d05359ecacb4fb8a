//! Takes messages from a queue, or looks at them and puts them back.

use std::task::Poll;
use std::time::Duration;

use leveret_broker::{Client, Commit, Draft, Got};
use leveret_core::message::Message;
use leveret_core::queue::{Outbox, Outcome, Settlement};
use leveret_wire::properties::Properties;
use serde::Deserialize;
use serde_json::{Value, json};

use super::properties::{self, Encoding};
use crate::call::{Call, Failure, Result, merge, ok};

/// An answer ends at either bound, whatever `count` is.
const MOST_MESSAGES: usize = 10_000;
const MOST_BYTES: usize = 16 << 20;
/// How long the disk has to find a message.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Request {
    #[serde(deserialize_with = "crate::call::lenient_number")]
    count: usize,
    ackmode: AckMode,
    encoding: Wanted,
    #[serde(default = "no_limit", deserialize_with = "crate::call::lenient_number")]
    truncate: usize,
}

fn no_limit() -> usize {
    usize::MAX
}

#[derive(Clone, Copy, Deserialize)]
enum AckMode {
    #[serde(rename = "ack_requeue_false")]
    Take,
    #[serde(rename = "ack_requeue_true")]
    Return,
    #[serde(rename = "reject_requeue_true")]
    Fail,
    #[serde(rename = "reject_requeue_false")]
    Reject,
}

impl AckMode {
    /// None if the message leaves as it is fetched.
    fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Take => None,
            Self::Return => Some(Outcome::Returned),
            Self::Fail => Some(Outcome::Failed),
            Self::Reject => Some(Outcome::Rejected),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wanted {
    Auto,
    Base64,
}

pub(super) fn get(call: &Call) -> Result {
    let (mut client, request) = (call.client()?, call.read::<Request>()?);
    let outcome = request.ackmode.outcome();
    let (mut messages, mut bytes) = (Vec::new(), 0);
    // All are settled at the end, or one that is put back would be fetched again.
    let (mut outbox, mut draft) = (Outbox::default(), Draft::default());
    while messages.len() < request.count.min(MOST_MESSAGES) && bytes < MOST_BYTES {
        let (queue, remaining) = match next(call, &mut client, outcome.is_some(), &mut outbox) {
            Ok(Got::Message { queue, remaining, .. }) => (queue, remaining),
            Err(failure) if messages.is_empty() => return Err(failure),
            // What has been taken must reach the caller.
            _ => break,
        };
        for (message, receipt, redelivered) in outbox.deliveries() {
            bytes += message.properties.len() + message.body.len();
            let mut description = describe(&message, &request);
            merge(
                &mut description,
                json!({"redelivered": redelivered, "message_count": remaining}),
            );
            messages.push(description);
            if let Some(outcome) = outcome {
                draft.settle(&queue, Settlement { receipt, outcome, consumer: None });
            }
        }
        outbox.clear();
    }
    client.commit(&mut draft, Commit::EachAlone);
    ok(messages.into())
}

fn next(call: &Call, client: &mut Client, settles: bool, outbox: &mut Outbox) -> Result<Got> {
    let got = call.wait(PATIENCE, |context| {
        match client.get(call.param("queue"), settles, outbox, context.waker()) {
            Ok(Got::Loading) => Poll::Pending,
            other => Poll::Ready(other),
        }
    });
    Ok(got.ok_or_else(|| Failure::unavailable("the disk is slow to read the message"))??)
}

fn describe(message: &Message<'_>, request: &Request) -> Value {
    let mut scratch = Vec::new();
    let visible = Properties::parse(message.visible_properties(&mut scratch)).unwrap_or_default();
    let preferred = match request.encoding {
        Wanted::Auto => Encoding::String,
        Wanted::Base64 => Encoding::Base64,
    };
    let (encoding, payload) =
        preferred.encode(&message.body[..message.body.len().min(request.truncate)]);
    json!({
        "exchange": String::from_utf8_lossy(message.exchange),
        "routing_key": String::from_utf8_lossy(message.routing_key),
        "properties": properties::describe(visible),
        "payload": payload,
        "payload_encoding": encoding,
        "payload_bytes": message.body.len(),
    })
}
