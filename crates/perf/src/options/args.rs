//! The command line of `leveret perf`.

use std::time::Duration;

use clap::{ValueEnum, value_parser};

use super::QueueArgument;

/// Runs a workload against an AMQP 0-9-1 broker and checks every message that comes back.
#[derive(Clone, Debug, clap::Args)]
pub struct PerfArgs {
    /// What to run
    pub(super) workload: Workload,

    /// The broker
    #[arg(long, default_value = "amqp://guest:guest@127.0.0.1:5672/%2f")]
    pub(crate) url: String,

    /// Print one JSON object instead of live rates and a summary
    #[arg(long)]
    pub(crate) json: bool,

    /// Also report the CPU time and memory of this local process
    #[arg(long, value_name = "PID")]
    pub(crate) broker_pid: Option<u32>,

    /// Give up when nothing has moved for this long
    #[arg(long, value_name = "SECONDS", value_parser = positive_seconds, default_value = "30")]
    pub(crate) stall_timeout: Duration,

    /// Call the queues perf-NAME-0, perf-NAME-1 and so on [default: unique to the run]
    #[arg(long, value_parser = name)]
    pub(super) name: Option<String>,

    #[command(flatten, next_help_heading = "Changing the workload")]
    pub(super) overrides: Overrides,
}

impl PerfArgs {
    pub(crate) fn workload_name(&self) -> String {
        self.workload
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// 16 B transient messages, one producer, one consumer, auto-ack
    Fast,
    /// 1 KiB persistent, 1,000 confirms in flight, prefetch 1,000, each acked singly
    Safe,
    /// As safe, on 100 queues and 200 connections, with 10 in flight and prefetch 10
    SafeWide,
    /// As safe, with one confirm in flight and no consumer
    SafeOne,
    /// As safe, each message held for 10 ms by x-deliver-after
    SafeDelayed,
    /// As safe, with a 60 s x-deduplication-window
    SafeDeduplicated,
    /// As safe, with x-ordered-by over 10,000 keys
    SafeOrdered,
    /// 256 B to 20 queues, each with a consumer; counts deliveries
    Fanout,
    /// 256 B through 10,000 topic bindings to 100 queues, with a million keys
    Topic,
    /// 1 MiB bodies
    Large,
    /// 256 B at 10,000 a second, timed from when each was due to be sent
    Latency,
    /// 256 B with random priorities from 0 to 10, prefetch 1,000, single acks
    Priority,
    /// 256 B, each rejected, then consumed from the dead-letter queue
    DeadLetter,
    /// As safe, on a quorum queue
    Quorum,
    /// As safe, on a stream
    Stream,
    /// Fill a queue with 2 million 16 B persistent messages, then drain it
    Backlog,
    /// Declare and bind 5,000 durable queues over 16 connections
    Queues,
    /// Open 5,000 connections with a channel each
    Connections,
    /// Connect, declare an exclusive queue, publish, consume, close, and repeat
    Churn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Phase {
    /// Publish, and leave the queues for a later drain
    Fill,
    /// Consume what a fill with the same options left
    Drain,
    /// Fill, then drain
    Both,
}

/// Each workload takes the options that it understands; any that remain are refused.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Overrides {
    /// How long to measure [default: 4]
    #[arg(long, value_name = "SECONDS", value_parser = positive_seconds)]
    pub duration: Option<Duration>,

    /// How long to run before measuring [default: 1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub warm_up: Option<Duration>,

    /// Publish this many messages and measure them all, instead of running for a time
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..1 << 40))]
    #[arg(conflicts_with_all = ["duration", "warm_up"])]
    pub messages: Option<u64>,

    /// Body size; the first 16 bytes identify the message
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(16..=1 << 29))]
    pub size: Option<u32>,

    /// Publishing connections, spread over the queues
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000))]
    pub producers: Option<u32>,

    /// Consuming connections, spread over the queues; with 0, they are emptied after measuring
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=20_000))]
    pub consumers: Option<u32>,

    /// Number of queues
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub queues: Option<u32>,

    /// Unacknowledged deliveries that each consumer may hold; 0 for no limit
    #[arg(long, value_name = "N")]
    pub prefetch: Option<u16>,

    /// Unconfirmed messages that each producer may have in flight; 0 for no confirms
    #[arg(long, value_name = "N")]
    pub confirm_window: Option<u32>,

    /// Send one ack per N deliveries; 0 for auto-ack
    #[arg(long, value_name = "N")]
    pub ack_every: Option<u32>,

    /// Publish with delivery mode 2
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    pub persistent: Option<bool>,

    /// Messages a second from all producers together; 0 for as many as the broker takes
    #[arg(long, value_name = "N")]
    pub rate: Option<u32>,

    /// An argument to declare the queues with, such as x-max-priority=5; may be repeated
    #[arg(long = "queue-argument", value_name = "KEY=VALUE")]
    pub queue_arguments: Vec<QueueArgument>,

    /// Which half of backlog to run, so that the broker can be restarted in between
    #[arg(long, requires_ifs = [("fill", "name"), ("drain", "name")])]
    pub phase: Option<Phase>,

    /// How many to open in the connections workload
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub connections: Option<u32>,

    /// How many connections work at once in queues, connections and churn [default: 16]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=20_000))]
    pub concurrency: Option<u32>,
}

impl Overrides {
    pub fn first_remaining(&self) -> Option<&'static str> {
        let given = [
            ("--duration", self.duration.is_some()),
            ("--warm-up", self.warm_up.is_some()),
            ("--messages", self.messages.is_some()),
            ("--size", self.size.is_some()),
            ("--producers", self.producers.is_some()),
            ("--consumers", self.consumers.is_some()),
            ("--queues", self.queues.is_some()),
            ("--prefetch", self.prefetch.is_some()),
            ("--confirm-window", self.confirm_window.is_some()),
            ("--ack-every", self.ack_every.is_some()),
            ("--persistent", self.persistent.is_some()),
            ("--rate", self.rate.is_some()),
            ("--queue-argument", !self.queue_arguments.is_empty()),
            ("--phase", self.phase.is_some()),
            ("--connections", self.connections.is_some()),
            ("--concurrency", self.concurrency.is_some()),
        ];
        given.into_iter().find_map(|(flag, given)| given.then_some(flag))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected 0 to 10000000 seconds, such as 4 or 0.5")
}

fn positive_seconds(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|time| !time.is_zero()).ok_or("expected more than 0 seconds")
}

/// Leaves room for a suffix within AMQP's 255 bytes.
fn name(text: &str) -> Result<String, &'static str> {
    (1..=200).contains(&text.len()).then(|| text.to_owned()).ok_or("expected 1 to 200 bytes")
}
