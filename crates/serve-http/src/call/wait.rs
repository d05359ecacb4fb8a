//! Lets a handler wait without the runtime, which may be shutting down under it.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::Call;

const STOP_CHECK: Duration = Duration::from_millis(100);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Call {
    /// Polls until there is a result. None if the time is up first, or the node stops.
    pub(crate) fn wait<T>(
        &self,
        patience: Duration,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        let (started, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
        loop {
            match poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => return Some(result),
                _ if started.elapsed() >= patience || self.node().is_stopping() => return None,
                Poll::Pending => thread::park_timeout(STOP_CHECK),
            }
        }
    }
}
