//! How the rest of the node gets a connection's attention.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use leveret_broker::Notice;
use parking_lot::Mutex;

/// As a waker, it has the connection look again at whatever it is waiting for.
#[derive(Default)]
pub(crate) struct Mailbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// Absent while the task runs, so that what it does to itself costs no second poll.
    task: Option<Waker>,
    is_raised: bool,
    notices: Vec<Notice>,
    rung: VecDeque<Arc<Bell>>,
}

/// Rung when one consumer has something to pick up.
pub(crate) struct Bell {
    mailbox: Weak<Mailbox>,
    pub(crate) channel: u16,
    pub(crate) source: usize,
    is_rung: AtomicBool,
}

impl Mailbox {
    fn deliver(&self, put: impl FnOnce(&mut Contents)) {
        let mut contents = self.0.lock();
        put(&mut contents);
        let task = contents.task.take();
        drop(contents);
        task.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn post(&self, notice: Notice) {
        self.deliver(|contents| {
            contents.is_raised = true;
            if !contents.notices.contains(&notice) {
                contents.notices.push(notice);
            }
        });
    }

    /// The task is about to look at everything.
    pub(crate) fn open(&self) -> Vec<Notice> {
        let mut contents = self.0.lock();
        (contents.task, contents.is_raised) = (None, false);
        std::mem::take(&mut contents.notices)
    }

    /// Has `task` woken by whatever comes next, unless something has come already.
    pub(crate) fn try_sleep(&self, task: &Waker, can_deliver: bool) -> bool {
        let mut contents = self.0.lock();
        let is_idle = !contents.is_raised && (contents.rung.is_empty() || !can_deliver);
        contents.task = is_idle.then(|| task.clone());
        is_idle
    }

    pub(crate) fn bell(self: &Arc<Self>, channel: u16, source: usize) -> Arc<Bell> {
        Arc::new(Bell { mailbox: Arc::downgrade(self), channel, source, is_rung: false.into() })
    }

    pub(crate) fn next_rung(&self) -> Option<Arc<Bell>> {
        let bell = self.0.lock().rung.pop_front()?;
        bell.is_rung.swap(false, AcqRel);
        Some(bell)
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.deliver(|contents| contents.is_raised = true);
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if !self.is_rung.swap(true, AcqRel)
            && let Some(mailbox) = self.mailbox.upgrade()
        {
            mailbox.deliver(|contents| contents.rung.push_back(self));
        }
    }
}
