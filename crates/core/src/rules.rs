//! What a queue's arguments mean, as types.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueRules {
    pub single_active_consumer: bool,
    pub message_ttl_ms: Option<u64>,
    /// The queue is deleted after this long without use.
    pub expires_ms: Option<u64>,
    pub max_length: Option<u64>,
    pub max_length_bytes: Option<u64>,
    pub overflow: Overflow,
    /// Zero for a queue without priorities.
    pub max_priority: u8,
    pub dead_letter: Option<DeadLetterRoute>,
    /// How many failed deliveries a message outlives.
    pub delivery_limit: Option<u64>,
    pub retry: Option<RetryDelay>,
    pub consumer_timeout_ms: Option<u64>,
    pub deduplication_window_ms: Option<u64>,
    pub ordered_by: Option<OrderKey>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    #[default]
    DropHead,
    RejectPublish,
    RejectPublishDlx,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetterRoute {
    pub exchange: String,
    pub routing_key: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryDelay {
    pub applies_to: RetryScope,
    pub min_ms: u64,
    pub max_ms: u64,
    pub backoff: Backoff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetryScope {
    All,
    Failed,
    Returned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backoff {
    Linear,
    Exponential,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OrderKey {
    RoutingKey,
    Header(Vec<u8>),
}

/// Why a message left its queue without being acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeathReason {
    Rejected,
    Expired,
    MaxLength,
    DeliveryLimit,
}
