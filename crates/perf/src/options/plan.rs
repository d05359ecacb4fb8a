//! What a run does, once the workload and the options have been combined.

use std::num::NonZeroU32;
use std::time::Duration;

use super::{Phase, QueueArgument};

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    Flow(Flow),
    Queues { count: u32, concurrency: u32, arguments: Vec<QueueArgument> },
    Connections { count: u32, concurrency: u32 },
    Churn { timing: Timing, concurrency: u32 },
}

/// Producers publish to queues and consumers empty them.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    pub routing: Routing,
    pub marking: Marking,
    pub length: Length,
    pub body_bytes: u32,
    pub persistent: bool,
    /// Adds a content type, a unique message id and two headers, as applications do.
    pub described: bool,
    pub producers: u32,
    pub consumers: u32,
    pub queues: u32,
    pub prefetch: u16,
    pub confirm_window: Option<NonZeroU32>,
    /// `None` is auto-ack.
    pub ack_every: Option<NonZeroU32>,
    pub per_second: Option<NonZeroU32>,
    pub queue_arguments: Vec<QueueArgument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    /// Each producer publishes to one queue through the default exchange.
    Direct,
    /// As `Direct`, but each queue's consumers reject everything into a second queue.
    DeadLetter,
    Fanout,
    Topic,
}

/// What a message carries that affects when the queue hands it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marking {
    None,
    Priority,
    Delay,
    OrderingKey,
}

impl Marking {
    pub const TOP_PRIORITY: u8 = 10;
    pub const DELAY: Duration = Duration::from_millis(10);
    pub const KEYS: u32 = 10_000;
    pub const KEY_HEADER: &str = "key";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Timed(Timing),
    Messages(u64),
    /// Publishing and consuming are measured one after the other.
    Backlog(u64, Phase),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub warm_up: Duration,
    pub duration: Duration,
}

impl Flow {
    pub fn queue_type(&self) -> &str {
        self.queue_arguments
            .iter()
            .find_map(|argument| argument.text_of("x-queue-type"))
            .unwrap_or("classic")
    }

    /// Competing consumers read in any order, unless the queue lets out one message per key.
    pub fn promises_order(&self) -> bool {
        match self.marking {
            Marking::OrderingKey => true,
            Marking::Delay => false,
            Marking::None | Marking::Priority => self.consumers <= self.queues,
        }
    }
}
