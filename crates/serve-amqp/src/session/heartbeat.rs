//! Heartbeats both ways. Traffic is told by byte counts, so it never costs a look at the clock.

use std::time::Duration;

use leveret_wire::frame::write_heartbeat;
use tokio::time::Instant;

use crate::output::Output;

/// A tick is half the timeout, and a client may be silent for twice the timeout.
const MOST_SILENT_TICKS: u8 = 4;

#[derive(Default)]
pub(super) struct Heartbeat {
    pub(super) timeout_secs: u16,
    next_tick: Option<Instant>,
    received: u64,
    sent: u64,
    silent_ticks: u8,
}

impl Heartbeat {
    pub(super) fn new(timeout_secs: u16) -> Self {
        let mut heartbeat = Self { timeout_secs, ..Self::default() };
        heartbeat.schedule(Instant::now());
        heartbeat
    }

    fn schedule(&mut self, now: Instant) {
        let tick = Duration::from_secs(self.timeout_secs.into()) / 2;
        self.next_tick = (self.timeout_secs > 0).then(|| now + tick);
    }

    pub(super) fn next_tick(&self) -> Option<Instant> {
        self.next_tick
    }

    /// Says whether the client is alive. `received` is None if that cannot be told just now.
    pub(super) fn tick(
        &mut self,
        now: Instant,
        received: Option<u64>,
        sent: u64,
        output: &mut Output,
    ) -> bool {
        if self.next_tick.is_none_or(|due| now < due) {
            return true;
        }
        self.schedule(now);
        if sent == self.sent && output.unsent() == 0 {
            write_heartbeat(&mut output.bytes);
        }
        // What is yet to be sent, a heartbeat too, does not count as the next tick's traffic.
        self.sent = sent + output.unsent() as u64;
        self.silent_ticks = if received == Some(self.received) { self.silent_ticks + 1 } else { 0 };
        self.received = received.unwrap_or(self.received);
        self.silent_ticks < MOST_SILENT_TICKS
    }
}
