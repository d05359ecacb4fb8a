//! A random combination of queue arguments.

use fastrand::Rng;
use leveret_wire::table::{Table, Value};

pub const RETRY_MIN_MS: u64 = 40;
pub const RETRY_MAX_MS: u64 = 300;

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub ttl_ms: Option<u64>,
    pub max_length: Option<u64>,
    pub max_bytes: Option<u64>,
    pub overflow: Option<&'static str>,
    pub max_priority: Option<u64>,
    pub dead_letter_queue: Option<&'static str>,
    pub delivery_limit: Option<u64>,
    pub retry: Option<&'static str>,
    pub backoff: Option<&'static str>,
    pub window_ms: Option<u64>,
    pub ordered_by: Option<&'static str>,
}

pub fn one_in<T: Copy>(odds: u8, rng: &mut Rng, choices: &[T]) -> Option<T> {
    rng.choice(choices).copied().filter(|_| rng.u8(..odds) == 0)
}

impl Arguments {
    pub fn random(rng: &mut Rng) -> Self {
        let retry = one_in(3, rng, &["all", "failed", "returned"]);
        Self {
            ttl_ms: one_in(3, rng, &[0, 300, 2_000, 5_000]),
            max_length: one_in(4, rng, &[0, 5, 30, 60]),
            max_bytes: one_in(5, rng, &[10_000, 60_000]),
            overflow: one_in(2, rng, &["reject-publish", "reject-publish-dlx"]),
            max_priority: one_in(2, rng, &[1, 3, 255]),
            dead_letter_queue: (rng.u8(..4) > 0).then_some("dead"),
            delivery_limit: one_in(4, rng, &[0, 2]),
            retry,
            backoff: retry.and(one_in(2, rng, &["exponential"])),
            window_ms: one_in(3, rng, &[500, 60_000]),
            ordered_by: one_in(3, rng, &["header:key"]),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.max_length.or(self.max_bytes).is_some()
    }

    pub fn counts_deliveries(&self) -> bool {
        self.delivery_limit.is_some() || self.retry.is_some()
    }

    pub fn table(&self) -> Table {
        let number = |number: Option<u64>| number.map(|number| Value::I64(number as i64));
        let text = |text: Option<&'static str>| text.map(Value::from);
        let all = [
            ("x-message-ttl", number(self.ttl_ms)),
            ("x-max-length", number(self.max_length)),
            ("x-max-length-bytes", number(self.max_bytes)),
            ("x-overflow", text(self.overflow)),
            ("x-max-priority", number(self.max_priority)),
            ("x-dead-letter-exchange", text(self.dead_letter_queue.and(Some("")))),
            ("x-dead-letter-routing-key", text(self.dead_letter_queue)),
            ("x-delivery-limit", number(self.delivery_limit)),
            ("x-delayed-retry-type", text(self.retry)),
            ("x-delayed-retry-min", number(self.retry.and(Some(RETRY_MIN_MS)))),
            ("x-delayed-retry-max", number(self.retry.and(Some(RETRY_MAX_MS)))),
            ("x-delayed-retry-backoff", text(self.backoff)),
            ("x-deduplication-window", number(self.window_ms)),
            ("x-ordered-by", text(self.ordered_by)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
