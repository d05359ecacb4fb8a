//! An order service with retries, a payment timeout, and a place for everything that goes wrong.
//!
//! ```text
//! orders ─ order.created ┬► order.created ─ fails three times ─► dlx.order.created
//!    │                   └► delay.order.timeout ─ expires ─► order.timeout
//!    └─ anything else ─► ae.unrouted
//! ```
//!
//! `cargo run --example order_service [amqp://...]` uses the Leveret at that URL, or starts its own.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Instant;

use amqprs::callbacks::{DefaultChannelCallback, DefaultConnectionCallback};
use amqprs::channel::{
    BasicAckArguments, BasicConsumeArguments, BasicPublishArguments, BasicRejectArguments, Channel,
    ConsumerMessage, ExchangeDeclareArguments, QueueBindArguments, QueueDeclareArguments,
};
use amqprs::connection::{Connection, OpenConnectionArguments};
use amqprs::{BasicProperties, FieldTable, FieldValue};
use tokio::sync::mpsc::UnboundedReceiver;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Inbox = UnboundedReceiver<ConsumerMessage>;

const ORDERS: &str = "orders";
const DEAD_LETTERS: &str = "orders.dlx";
const UNROUTED: &str = "orders.ae";

const TIME_TO_PAY_MS: i32 = 2000;

/// What the shop publishes: a routing key and an order number.
const EVENTS: [(&str, &str); 5] = [
    ("order.created", "1001"),
    // Sent again, as after a lost confirm. The queues drop it.
    ("order.created", "1001"),
    ("order.created", "1002"),
    ("order.created", "1003"),
    ("order.craeted", "1004"),
];

/// Stands in for a payment provider.
fn charge(order: &str, attempt: i64) -> std::result::Result<(), &'static str> {
    match (order, attempt) {
        ("1002", 1) => Err("the bank did not answer"),
        ("1003", _) => Err("the card was declined"),
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let start = Instant::now();
    let print = |line| println!("{:>5} ms  {line}", start.elapsed().as_millis());
    match run(std::env::args().nth(1), print) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The order service stopped: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(url: Option<String>, report: impl FnMut(String)) -> Result<()> {
    match url {
        Some(url) => serve(&url, report),
        None => serve(&leveret::Broker::start_temporary()?.amqp_url(), report),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(url: &str, mut report: impl FnMut(String)) -> Result<()> {
    let mut login = OpenConnectionArguments::try_from(url)?;
    // amqprs leaves the URL's escapes in place, and `%2F` is how the default virtual host is written.
    let vhost = login.get_virtual_host().replace("%2F", "/").replace("%2f", "/");
    let connection = Connection::open(login.virtual_host(&vhost)).await?;
    connection.register_callback(DefaultConnectionCallback).await?;
    let channel = connection.open_channel(None).await?;
    channel.register_callback(DefaultChannelCallback).await?;
    declare_topology(&channel).await?;

    let mut created = consume(&channel, "order.created").await?;
    let mut timeouts = consume(&channel, "order.timeout").await?;
    let mut dead = consume(&channel, "dlx.order.created").await?;
    let mut unrouted = consume(&channel, "ae.unrouted").await?;

    for (key, order) in EVENTS {
        let properties = BasicProperties::default().with_message_id(order).finish();
        let address = BasicPublishArguments::new(ORDERS, key);
        channel.basic_publish(properties, order.into(), address).await?;
    }

    let mut open: HashSet<_> = EVENTS.iter().map(|(_, order)| order.to_string()).collect();
    let mut paid = HashSet::new();
    while !open.is_empty() {
        tokio::select! {
            biased;
            Some(message) = created.recv() => {
                let order = order_of(&message);
                let attempt = match header(&message, "x-delivery-count") {
                    Some(FieldValue::l(failures)) => failures + 1,
                    _ => 1,
                };
                if let Err(why) = charge(&order, attempt) {
                    report(format!("order {order}: attempt {attempt} failed, {why}"));
                    // A reject counts against the delivery limit. A nack would not.
                    channel.basic_reject(BasicRejectArguments::new(tag_of(&message), true)).await?;
                } else {
                    report(format!("order {order}: paid at attempt {attempt}"));
                    paid.insert(order);
                    ack(&channel, &message).await?;
                }
            }
            Some(message) = dead.recv() => {
                let why = header(&message, "x-last-death-reason").ok_or("no reason for a death")?;
                report(format!("order {}: in dlx.order.created ({why})", order_of(&message)));
                ack(&channel, &message).await?;
            }
            Some(message) = timeouts.recv() => {
                let order = order_of(&message);
                let verdict = if paid.contains(&order) { "shipped" } else { "cancelled" };
                report(format!("order {order}: time is up, {verdict}"));
                open.remove(&order);
                ack(&channel, &message).await?;
            }
            Some(message) = unrouted.recv() => {
                let order = order_of(&message);
                let key = message.deliver.as_ref().map_or("", |deliver| deliver.routing_key());
                report(format!("order {order}: in ae.unrouted, nothing matches {key}"));
                open.remove(&order);
                ack(&channel, &message).await?;
            }
            else => return Err("the broker closed the channel".into()),
        }
    }
    channel.close().await?;
    Ok(connection.close().await?)
}

/// A real service would make all of this durable. Here it goes with the connection.
async fn declare_topology(channel: &Channel) -> Result<()> {
    for (name, kind, arguments) in [
        (UNROUTED, "fanout", table([])?),
        (DEAD_LETTERS, "direct", table([])?),
        (ORDERS, "topic", table([("alternate-exchange", UNROUTED.into())])?),
    ] {
        let mut exchange = ExchangeDeclareArguments::new(name, kind);
        channel.exchange_declare(exchange.auto_delete(true).arguments(arguments).finish()).await?;
    }

    let once_a_minute = || ("x-deduplication-window", FieldValue::I(60_000));
    let retrying = table([
        once_a_minute(),
        ("x-delayed-retry-type", "failed".into()),
        ("x-delayed-retry-min", FieldValue::I(100)),
        ("x-delayed-retry-backoff", "exponential".into()),
        ("x-delivery-limit", FieldValue::I(2)),
        ("x-dead-letter-exchange", DEAD_LETTERS.into()),
    ])?;
    // Nothing consumes this queue: each copy waits out its TTL and comes back under a new key.
    let waiting = table([
        once_a_minute(),
        ("x-message-ttl", FieldValue::I(TIME_TO_PAY_MS)),
        ("x-dead-letter-exchange", ORDERS.into()),
        ("x-dead-letter-routing-key", "order.timeout".into()),
    ])?;
    for (name, exchange, key, arguments) in [
        ("order.created", ORDERS, "order.created", retrying),
        ("delay.order.timeout", ORDERS, "order.created", waiting),
        ("order.timeout", ORDERS, "order.timeout", table([])?),
        ("dlx.order.created", DEAD_LETTERS, "order.created", table([])?),
        ("ae.unrouted", UNROUTED, "", table([])?),
    ] {
        let queue = QueueDeclareArguments::new(name).exclusive(true).arguments(arguments).finish();
        let declared = channel.queue_declare(queue).await;
        declared.map_err(|error| format!("the broker refused the queue {name}: {error}"))?;
        channel.queue_bind(QueueBindArguments::new(name, exchange, key)).await?;
    }
    Ok(())
}

fn table<const N: usize>(entries: [(&str, FieldValue); N]) -> Result<FieldTable> {
    let mut table = FieldTable::new();
    for (name, value) in entries {
        table.insert(name.try_into()?, value);
    }
    Ok(table)
}

async fn consume(channel: &Channel, queue: &str) -> Result<Inbox> {
    Ok(channel.basic_consume_rx(BasicConsumeArguments::new(queue, "")).await?.1)
}

async fn ack(channel: &Channel, message: &ConsumerMessage) -> Result<()> {
    Ok(channel.basic_ack(BasicAckArguments::new(tag_of(message), false)).await?)
}

fn tag_of(message: &ConsumerMessage) -> u64 {
    message.deliver.as_ref().map_or(0, |deliver| deliver.delivery_tag())
}

fn order_of(message: &ConsumerMessage) -> String {
    String::from_utf8_lossy(message.content.as_deref().unwrap_or_default()).into_owned()
}

fn header<'a>(message: &'a ConsumerMessage, name: &str) -> Option<&'a FieldValue> {
    message.basic_properties.as_ref()?.headers()?.get(&name.try_into().ok()?)
}

#[test]
fn each_order_meets_its_fate() {
    let mut lines = Vec::new();
    run(None, |line| lines.push(line)).unwrap();
    // The sort is stable, so each order's own story stays in sequence.
    lines.sort_by_key(|line| line[.."order 1001".len()].to_owned());
    assert_eq!(
        lines,
        [
            "order 1001: paid at attempt 1",
            "order 1001: time is up, shipped",
            "order 1002: attempt 1 failed, the bank did not answer",
            "order 1002: paid at attempt 2",
            "order 1002: time is up, shipped",
            "order 1003: attempt 1 failed, the card was declined",
            "order 1003: attempt 2 failed, the card was declined",
            "order 1003: attempt 3 failed, the card was declined",
            "order 1003: in dlx.order.created (delivery_limit)",
            "order 1003: time is up, cancelled",
            "order 1004: in ae.unrouted, nothing matches order.craeted",
        ]
    );
}
