//! One channel: its modes, its consumers and its unsettled deliveries.

mod confirms;
mod consume;
mod declare;
mod ledger;
mod publish;
mod settle;
mod timeouts;
mod transaction;

use std::sync::Arc;

use hashbrown::HashMap;
use leveret_broker::{ChannelReport, Client, Position};
use leveret_core::queue::{Outcome, SharedCredit};
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;
use slab::Slab;
use tokio::time::Instant;

use self::confirms::Confirms;
use self::consume::Source;
use self::ledger::Ledger;
use self::publish::Incoming;
pub(crate) use self::publish::{PUBLISH, stray_heartbeat};
use self::transaction::Transaction;
use crate::fault::{Result, fault, precondition};
use crate::output::Output;
use crate::session::{Link, Workspace};

/// What a channel uses of its connection.
pub(crate) struct Context<'a> {
    pub(crate) client: &'a mut Client,
    pub(crate) link: &'a Link,
    pub(crate) output: &'a mut Output,
    pub(crate) workspace: &'a mut Workspace,
    pub(crate) next_timeout: &'a mut Option<Instant>,
}

impl Context<'_> {
    /// Holds back what is written next until all that the client has done is synced.
    fn wait_for_sync(&mut self) {
        self.output.wait_for(self.client.journaled(), self.client.node(), &self.link.waker);
    }
}

pub(crate) enum Handled {
    Done,
    /// The frame is to be given again, once the connection has been woken.
    Later,
    ClientCloses,
}

pub(crate) struct Channel {
    number: u16,
    /// Whether the connection lists it as having something in the draft.
    pub(crate) is_staging: bool,
    incoming: Option<Box<Incoming>>,
    pub(crate) confirms: Option<Confirms>,
    transaction: Option<Box<Transaction>>,
    /// What an empty queue name stands for.
    last_queue: Option<Arc<str>>,
    /// The source that is its consumer of direct replies.
    reply_source: Option<usize>,
    sources: Slab<Source>,
    consumers: HashMap<Box<str>, usize>,
    /// The source of the last `basic.get`, if it is still there.
    get_source: usize,
    ledger: Ledger,
    last_tag: u64,
    prefetch: u16,
    global_prefetch: u16,
    credit: Arc<SharedCredit>,
    /// Settled deliveries that `credit` has not been told of.
    released: u32,
    /// Which of its consumers was last offered that credit first.
    first_rung: usize,
    published: u64,
    acknowledged: u64,
}

impl Channel {
    pub(crate) fn new(number: u16) -> Self {
        Self {
            number,
            is_staging: false,
            incoming: None,
            confirms: None,
            transaction: None,
            last_queue: None,
            reply_source: None,
            sources: Slab::new(),
            consumers: HashMap::new(),
            get_source: 0,
            ledger: Ledger::default(),
            last_tag: 0,
            prefetch: 0,
            global_prefetch: 0,
            credit: Arc::default(),
            released: 0,
            first_rung: 0,
            published: 0,
            acknowledged: 0,
        }
    }

    /// Any method but those that publish, settle or close. The draft is empty.
    pub(crate) fn request(&mut self, method: Method<'_>, cx: &mut Context<'_>) -> Result<Handled> {
        let unsupported = |what: String| Err(fault(ReplyCode::NotImplemented, what));
        let (reply, nowait) = match method {
            Method::BasicGet { queue, no_ack } => return self.get(queue, !no_ack, cx),
            Method::BasicConsume {
                queue,
                consumer_tag,
                no_ack,
                exclusive,
                nowait,
                arguments,
                ..
            } => {
                let tag = self.consume(queue, consumer_tag, !no_ack, exclusive, arguments, cx)?;
                self.reply(Method::BasicConsumeOk { consumer_tag: &tag }, nowait, cx);
                return Ok(Handled::Done);
            }
            Method::BasicCancel { consumer_tag, nowait } => {
                if let Some(&source) = self.consumers.get(consumer_tag) {
                    self.cancel(source, cx);
                }
                (Method::BasicCancelOk { consumer_tag }, nowait)
            }
            // The answer to a cancellation by the broker, which some clients send.
            Method::BasicCancelOk { .. } => return Ok(Handled::Done),
            Method::BasicQos { prefetch_size: 0, prefetch_count, global } => {
                self.set_prefetch(prefetch_count, global);
                (Method::BasicQosOk, false)
            }
            Method::BasicQos { prefetch_size, .. } => {
                return unsupported(format!("prefetch_size!=0 ({prefetch_size})"));
            }
            Method::BasicRecover { requeue: true }
            | Method::BasicRecoverAsync { requeue: true } => {
                self.requeue_all(Outcome::Returned, cx);
                (Method::BasicRecoverOk, matches!(method, Method::BasicRecoverAsync { .. }))
            }
            Method::BasicRecover { .. } | Method::BasicRecoverAsync { .. } => {
                return unsupported("requeue=false".into());
            }
            Method::ConfirmSelect { .. } if self.transaction.is_some() => {
                return Err(precondition("cannot switch from tx to confirm mode"));
            }
            Method::ConfirmSelect { nowait } => {
                self.confirms.get_or_insert_default();
                (Method::ConfirmSelectOk, nowait)
            }
            Method::TxSelect if self.confirms.is_some() => {
                return Err(precondition("cannot switch from confirm to tx mode"));
            }
            Method::TxSelect => {
                self.transaction.get_or_insert_default();
                (Method::TxSelectOk, false)
            }
            Method::TxCommit => (self.commit_transaction(cx).map(|()| Method::TxCommitOk)?, false),
            Method::TxRollback => (self.roll_back().map(|()| Method::TxRollbackOk)?, false),
            Method::ChannelFlow { active: true } => (Method::ChannelFlowOk { active: true }, false),
            Method::ChannelFlow { active: false } => return unsupported("active=false".into()),
            Method::AccessRequest { .. } => (Method::AccessRequestOk { ticket: 1 }, false),
            Method::ChannelOpen => {
                return Err(fault(ReplyCode::ChannelError, "second 'channel.open' seen"));
            }
            _ => return self.declare(method, cx).map(|()| Handled::Done),
        };
        self.reply(reply, nowait, cx);
        Ok(Handled::Done)
    }

    fn reply(&self, reply: Method<'_>, nowait: bool, cx: &mut Context<'_>) {
        if !nowait {
            cx.output.method(self.number, reply);
        }
    }

    /// Requeues what it holds, ends its consumers, and confirms what it has published.
    pub(crate) fn close(mut self: Box<Self>, cx: &mut Context<'_>) {
        _ = self.roll_back();
        self.sources.iter().for_each(|(_, source)| source.withdraw(&mut cx.workspace.draft));
        let is_stopping = cx.client.node().is_stopping();
        self.requeue_all(if is_stopping { Outcome::Interrupted } else { Outcome::Failed }, cx);
        for source in self.consumers.values().copied().collect::<Vec<_>>() {
            self.cancel(source, cx);
        }
        cx.wait_for_sync();
        if let Some(confirms) = &mut self.confirms {
            let sent = confirms.send(self.number, Position(u64::MAX), cx.output);
            cx.client.traffic().confirmed += sent;
        }
    }

    pub(crate) fn report(&self) -> ChannelReport {
        let transaction = self.transaction.as_deref();
        ChannelReport {
            number: self.number,
            confirms: self.confirms.is_some(),
            transactional: transaction.is_some(),
            prefetch: self.prefetch,
            global_prefetch: self.global_prefetch,
            unacknowledged: self.sources.iter().map(|(_, source)| source.unsettled).sum(),
            unconfirmed: self.confirms.as_ref().map_or(0, Confirms::unconfirmed),
            uncommitted: transaction.map_or(0, |transaction| transaction.draft.publishes().into()),
            published: self.published,
            delivered: self.last_tag,
            acknowledged: self.acknowledged,
            consumers: self.sources.iter().filter_map(|(_, source)| source.report()).collect(),
        }
    }
}
