//! `leveret publish` and `leveret consume`

use std::ffi::OsString;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::{Map, Value, json};

use super::session::Session;
use super::values::{Pair, exchange_name, pair};
use crate::console::STANDARD_STREAM;
use crate::error::{Error, Result};
use crate::output::text::{printable_json, printable_lines};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const TEXT_PROPERTIES: &[&str] = &[
    "app_id",
    "content_encoding",
    "content_type",
    "correlation_id",
    "expiration",
    "message_id",
    "reply_to",
    "type",
    "user_id",
];

#[derive(Args)]
pub struct Publish {
    /// With no --exchange, the name of a queue
    routing_key: String,
    /// [default: all of standard input]
    body: Option<OsString>,
    /// [default: the exchange that routes by queue name]
    #[arg(short, long)]
    exchange: Option<String>,
    /// A header; may be repeated
    #[arg(short = 'H', long = "header", value_name = "KEY=VALUE", value_parser = pair)]
    headers: Vec<Pair>,
    /// A property, such as content_type=text/plain or priority=5; may be repeated
    #[arg(long = "property", value_name = "KEY=VALUE", value_parser = property)]
    properties: Vec<Pair>,
    /// Let the message be lost on a restart
    #[arg(long)]
    transient: bool,
}

/// The API drops properties that it does not know, so a misspelt one is caught here.
fn property(text: &str) -> std::result::Result<Pair, String> {
    match text.split_once('=') {
        Some((key, value)) if TEXT_PROPERTIES.contains(&key) => Ok((key.into(), value.into())),
        Some((key @ ("priority" | "timestamp"), value)) => {
            let number: u64 = value.parse().map_err(|_| format!("{key} must be a whole number"))?;
            Ok((key.into(), number.into()))
        }
        _ => Err(format!("the keys are priority, timestamp, {}", TEXT_PROPERTIES.join(", "))),
    }
}

impl Publish {
    pub fn run(self, session: &mut Session) -> Result {
        let body = match self.body {
            Some(body) => body.into_encoded_bytes(),
            None => session.console.read_file(STANDARD_STREAM.as_ref())?,
        };
        let mut properties: Map<_, _> = self.properties.into_iter().collect();
        properties.insert("delivery_mode".into(), json!(if self.transient { 1 } else { 2 }));
        if !self.headers.is_empty() {
            properties.insert("headers".into(), self.headers.into_iter().collect());
        }
        let message = json!({
            "routing_key": self.routing_key,
            "properties": properties,
            "payload": BASE64_STANDARD.encode(&body),
            "payload_encoding": "base64",
        });
        let exchange = session.one("exchanges", exchange_name(&self.exchange.unwrap_or_default()));
        if session.client.post(&exchange.join(Some("publish")), &message)?["routed"] != true {
            return Err(Error::NotFound(format!(
                "no queue took the message: check the routing key \"{}\" and the bindings",
                self.routing_key
            )));
        }
        session.report(&format!("published {} bytes", body.len()), json!({"bytes": body.len()}))
    }
}

#[derive(Args)]
pub struct Consume {
    queue: String,
    /// Stop after this many messages [default: 1; no limit with --follow]
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Wait for more messages when the queue is empty
    #[arg(short, long)]
    follow: bool,
    /// Only look: put the messages back
    #[arg(long, conflicts_with = "follow")]
    requeue: bool,
    /// Add no newline after each body
    #[arg(long, conflicts_with = "json")]
    raw: bool,
}

impl Consume {
    pub fn run(self, session: &mut Session) -> Result {
        let get = session.one("queues", &self.queue).join(Some("get"));
        let mut left = self.count.unwrap_or(if self.follow { u64::MAX } else { 1 });
        while left > 0 {
            // A message is gone once fetched, so fetch no more than can be printed at once.
            let (count, mode) =
                if self.requeue { (left, "ack_requeue_true") } else { (1, "ack_requeue_false") };
            let request = json!({"count": count, "ackmode": mode, "encoding": "auto"});
            let answer = session.client.post(&get, &request)?;
            let messages = answer.as_array().map_or(&[][..], Vec::as_slice);
            messages.iter().try_for_each(|message| self.print(message, session))?;
            left = left.saturating_sub(messages.len() as u64);
            match (messages.is_empty(), self.follow) {
                (true, true) => std::thread::sleep(POLL_INTERVAL),
                (false, _) if !self.requeue => {}
                _ => break,
            }
        }
        Ok(())
    }

    fn print(&self, message: &Value, session: &mut Session) -> Result {
        if session.json {
            return session.console.write_line(&printable_json(&message.to_string()));
        }
        let payload = message["payload"].as_str().unwrap_or_default();
        let mut body = if message["payload_encoding"] == "base64" {
            // RabbitMQ may break Base64 into lines.
            BASE64_STANDARD.decode(payload.replace(['\r', '\n'], "")).map_err(|cause| {
                Error::Failed(format!("the broker sent a damaged body: {cause}"))
            })?
        } else {
            payload.into()
        };
        if session.console.output_is_terminal {
            body = match str::from_utf8(&body) {
                Ok(text) => printable_lines(text).into(),
                Err(_) => body.escape_ascii().collect(),
            };
        }
        if !self.raw {
            body.push(b'\n');
        }
        session.console.write(&body)
    }
}
