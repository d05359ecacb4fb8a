//! A channel's life, how it is refused, and publishing.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver};

use amqprs::channel::ConfirmSelectArguments;
use amqprs::error::Error;

use super::connection::Connection;
use super::events::{ChannelListener, CloseSlot, Event, Returned};
use super::finish;
use super::message::{Message, message};
use super::topology::exchange;
use crate::support::close::Close;
use crate::support::wait::{PATIENCE, eventually};

pub struct Channel {
    pub(super) inner: amqprs::channel::Channel,
    connection: Connection,
    closed: CloseSlot,
    events: Receiver<Event>,
    may_be_refused: Cell<bool>,
}

impl Channel {
    #[track_caller]
    pub(super) fn open(connection: Connection) -> Self {
        let (sender, events) = mpsc::channel();
        let closed = CloseSlot::default();
        let listener = ChannelListener { closed: closed.clone(), events: sender };
        let opening = async {
            let inner = connection.inner.0.open_channel(None).await?;
            inner.register_callback(listener).await.map(|()| inner)
        };
        let inner = finish(opening).expect("no channel.open-ok").expect("the channel should open");
        Self { inner, connection, closed, events, may_be_refused: Cell::new(false) }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    #[track_caller]
    pub fn close(&self) {
        self.call(self.inner.clone().close());
    }

    /// Returns once the broker has answered everything sent on this channel so far.
    #[track_caller]
    pub fn round_trip(&self) {
        self.declare_exchange(exchange("amq.direct", "direct").passive(true));
    }

    /// Asserts that the broker answers `action` with this close.
    #[track_caller]
    pub fn refuses<T>(&self, action: impl FnOnce(&Self) -> T, expected: &Close) {
        self.may_be_refused.set(true);
        action(self);
        eventually("closed", || if self.refusal().is_some() { "closed" } else { "open" });
        self.refusal().unwrap().assert_is(expected);
    }

    /// Runs methods that have replies, and returns the close if one of them was refused.
    pub fn attempt<T>(self, action: impl FnOnce(&Self) -> T) -> Option<Close> {
        self.may_be_refused.set(true);
        action(&self);
        self.refusal()
    }

    fn refusal(&self) -> Option<Close> {
        self.closed.get().or(self.connection.closed.get()).cloned()
    }

    /// Waits for one of the library's calls. A refusal that the test allows for yields a blank.
    #[track_caller]
    pub(super) fn call<T: Default>(&self, call: impl Future<Output = Result<T, Error>>) -> T {
        match (finish(call).expect("the broker did not answer"), self.refusal()) {
            (Ok(reply), _) => reply,
            (Err(_), Some(_)) if self.may_be_refused.get() => T::default(),
            (Err(_), Some(close)) => panic!("refused: {close:?}"),
            (Err(error), None) => panic!("the connection was lost: {error}"),
        }
    }

    #[track_caller]
    pub fn flow(&self, active: bool) -> bool {
        self.call(self.inner.flow(active))
    }

    #[track_caller]
    pub fn publish(&self, message: Message) {
        self.call(self.inner.basic_publish(message.properties, message.body, message.address));
    }

    /// Publishes straight to a queue.
    #[track_caller]
    pub fn send(&self, queue: &str, bodies: &[&str]) {
        for body in bodies {
            self.publish(message("", queue, *body));
        }
    }

    #[track_caller]
    pub fn confirm_select(&self) {
        self.call(self.inner.confirm_select(ConfirmSelectArguments::default()));
    }

    #[track_caller]
    pub fn tx_select(&self) {
        self.call(self.inner.tx_select());
    }

    #[track_caller]
    pub fn commit(&self) {
        self.call(self.inner.tx_commit());
    }

    #[track_caller]
    pub fn rollback(&self) {
        self.call(self.inner.tx_rollback());
    }

    #[track_caller]
    pub fn event(&self) -> Event {
        match self.events.recv_timeout(PATIENCE) {
            Ok(event) => event,
            Err(error) => panic!("no event ({error}); close: {:?}", self.refusal()),
        }
    }

    /// The events that have arrived and were not yet taken.
    pub fn events_so_far(&self) -> Vec<Event> {
        self.events.try_iter().collect()
    }

    /// Asserts that the next event is a return.
    #[track_caller]
    pub fn returned(&self) -> Returned {
        match self.event() {
            Event::Returned(returned) => *returned,
            other => panic!("expected basic.return, got {other:?}"),
        }
    }

    /// Whether each of the first `count` publishes was acked. Asserts that nothing comes but their
    /// confirms, each naming a publish that was still unconfirmed.
    #[track_caller]
    pub fn confirms(&self, count: usize) -> Vec<bool> {
        let mut outcomes = vec![None; count];
        while outcomes.contains(&None) {
            let event = self.event();
            let Event::Confirmed { tag, multiple, stored } = event else {
                panic!("expected a confirm, got {event:?}");
            };
            let last = usize::try_from(tag).unwrap().wrapping_sub(1);
            assert_eq!(outcomes.get(last), Some(&None), "publish {tag} awaits no confirm");
            for outcome in &mut outcomes[if multiple { 0 } else { last }..=last] {
                outcome.get_or_insert(stored);
            }
        }
        outcomes.into_iter().flatten().collect()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // The library closes a channel that it thinks is open by spawning, which needs a runtime.
        // It learns that the channel has gone, with the connection or alone, a moment after we do.
        finish(async {
            if self.refusal().is_none() {
                self.inner.clone().close().await.ok();
            }
            while self.inner.is_open() {
                tokio::task::yield_now().await;
            }
        });
    }
}
