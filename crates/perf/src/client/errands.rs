//! Requests and their replies, shared out over a pool.

use std::collections::VecDeque;

use leveret_wire::method::Method;

use super::{Event, IDLE_WAIT, Outbox, Pool};
use crate::PerfError;

/// Requests that one connection makes in order, each after the reply to the one before.
#[derive(Default)]
pub struct Errand(VecDeque<Outbox>);

impl Errand {
    pub fn of(request: &Method<'_>) -> Self {
        Self::default().then(request)
    }

    pub fn then(mut self, request: &Method<'_>) -> Self {
        let mut encoded = Outbox(Vec::new());
        encoded.send(request);
        self.0.push_back(encoded);
        self
    }

    fn send_next(&mut self, outbox: &mut Outbox) -> bool {
        self.0.pop_front().map(|request| outbox.0.extend(request.0)).is_some()
    }
}

pub struct Errands<I> {
    waiting: I,
    /// What each connection has left to ask.
    current: Vec<Errand>,
    started: u64,
    pub finished: u64,
    /// The sum of the counts in `queue.declare-ok` and `queue.delete-ok`.
    pub messages_found: u64,
}

impl<I: Iterator<Item = Errand>> Errands<I> {
    /// Runs them all, and returns the messages found.
    pub fn run(pool: &mut Pool<'_>, errands: I) -> Result<u64, PerfError> {
        let mut errands = Self::start(pool, errands)?;
        while !errands.is_done() {
            errands.step(pool)?;
        }
        Ok(errands.messages_found)
    }

    pub fn start(pool: &mut Pool<'_>, waiting: I) -> Result<Self, PerfError> {
        let current = (0..pool.len()).map(|_| Errand::default()).collect();
        let mut errands = Self { waiting, current, started: 0, finished: 0, messages_found: 0 };
        for connection in 0..pool.len() {
            pool.send(connection, |outbox| errands.begin_next(connection, outbox))?;
        }
        Ok(errands)
    }

    pub fn is_done(&self) -> bool {
        self.finished >= self.started
    }

    pub fn step(&mut self, pool: &mut Pool<'_>) -> Result<(), PerfError> {
        pool.turn(IDLE_WAIT, |context, event| {
            let Event::Method(reply) = event else {
                return Err(PerfError::Unexpected("frame in place of a reply"));
            };
            if let Method::QueueDeclareOk { message_count, .. }
            | Method::QueueDeleteOk { message_count } = *reply
            {
                self.messages_found += u64::from(message_count);
            }
            if !self.current[context.connection].send_next(context.outbox) {
                self.finished += 1;
                self.begin_next(context.connection, context.outbox);
            }
            Ok(())
        })?;
        Ok(())
    }

    fn begin_next(&mut self, connection: usize, outbox: &mut Outbox) {
        if let Some(mut errand) = self.waiting.next() {
            errand.send_next(outbox);
            self.current[connection] = errand;
            self.started += 1;
        }
    }
}
