//! Accepts connections only while the process has file descriptors to spare.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};

/// Descriptors kept for the broker's own files, unless that is over half of them.
const RESERVED_DESCRIPTORS: u64 = 100;
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Over all listeners, since the limit is the process's.
static CONNECTIONS: AtomicU64 = AtomicU64::new(0);

/// One connection's share of the descriptors, given back on drop.
#[derive(Debug)]
pub(crate) struct Ticket(());

impl Ticket {
    fn take() -> Option<Self> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = limit - RESERVED_DESCRIPTORS.min(limit / 2);
        let taken = CONNECTIONS.fetch_add(1, Ordering::Relaxed);
        let ticket = Self(());
        (taken < room).then_some(ticket)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        CONNECTIONS.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) struct Gate {
    socket: TcpListener,
    address: SocketAddr,
    /// Closed for a moment when no other is left, since refusing a connection takes one too.
    spare: Option<OwnedFd>,
    last_warning: Option<Instant>,
}

impl Gate {
    pub(crate) fn new(socket: TcpListener, address: SocketAddr) -> Self {
        let spare = socket.as_fd().try_clone_to_owned().ok();
        Self { socket, address, spare, last_warning: None }
    }

    pub(crate) async fn admit(&mut self) -> (TcpStream, SocketAddr, Ticket) {
        loop {
            match self.socket.accept().await {
                Ok((socket, address)) => match Ticket::take() {
                    Some(ticket) => return (socket, address, ticket),
                    None => self.warn_of_shortage(),
                },
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if is_shortage(&error) => self.refuse_one().await,
                Err(error) => {
                    self.warn(format_args!("cannot accept connections: {error}; trying again"));
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    async fn refuse_one(&mut self) {
        self.spare = None;
        let outcome = poll_fn(|cx| Poll::Ready(self.socket.poll_accept(cx).map_ok(drop))).await;
        self.spare = self.socket.as_fd().try_clone_to_owned().ok();
        if let Poll::Ready(outcome) = outcome {
            self.warn_of_shortage();
            if outcome.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }

    fn warn_of_shortage(&mut self) {
        self.warn(format_args!(
            "refusing new connections, because file descriptors are running out; \
             raise the limit on open files (ulimit -n), or close connections"
        ));
    }

    fn warn(&mut self, text: std::fmt::Arguments<'_>) {
        if self.last_warning.is_none_or(|last| last.elapsed() >= WARNING_INTERVAL) {
            self.last_warning = Some(Instant::now());
            tracing::warn!(listener = %self.address, "{text}");
        }
    }
}

fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}
