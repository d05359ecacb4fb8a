//! The task of one connection: reads, lets the session work, writes.
//!
//! Large buffers belong to the thread. A connection borrows them for a turn, and keeps one only
//! while it holds something, so an idle connection is small.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use leveret_broker::{Connection, ConnectionReport, Notice};
use leveret_net::{Peer, Stream};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, Sleep};

use crate::Server;
use crate::mailbox::Mailbox;
use crate::session::{Session, Workspace};

const READ_BYTES: usize = 256 << 10;
/// Less input than this is copied out at the end of a turn, so that the thread keeps its buffer.
const COPIED_INPUT_BYTES: usize = 16 << 10;
/// An output buffer that has grown past this is not kept.
const KEPT_OUTPUT_BYTES: usize = 4 << 20;
/// Other connections get their turn after this many bytes, or rounds of reading and writing.
const TURN_BYTES: usize = 384 << 10;
const TURN_ROUNDS: usize = 8;

#[derive(Default)]
struct Spares {
    input: Vec<u8>,
    output: Vec<u8>,
    workspace: Workspace,
}

thread_local! {
    static SPARES: Cell<Option<Box<Spares>>> = const { Cell::new(None) };
}

/// The part that operators reach. Its lock is contended only when one of them is looking.
struct Shared {
    session: Mutex<Session>,
    mailbox: Arc<Mailbox>,
}

impl Connection for Shared {
    fn notify(&self, notice: Notice) {
        self.mailbox.post(notice);
    }

    fn report(&self) -> Option<ConnectionReport> {
        self.session.lock().report()
    }
}

enum Turn {
    Yield,
    End,
}

pub(crate) struct Driver {
    shared: Arc<Shared>,
    socket: Socket,
}

struct Socket {
    stream: Stream,
    input: Vec<u8>,
    has_ended: bool,
    needs_flush: bool,
    is_shut_down: bool,
}

impl Driver {
    pub(crate) fn new(server: Arc<Server>, stream: Stream, peer: Peer) -> Self {
        let shared = Arc::new_cyclic(|shared: &Weak<Shared>| {
            let mailbox = Arc::<Mailbox>::default();
            let session = Session::new(server, peer, mailbox.clone(), shared.clone());
            Shared { session: Mutex::new(session), mailbox }
        });
        let socket = Socket {
            stream,
            input: Vec::new(),
            has_ended: false,
            needs_flush: false,
            is_shut_down: false,
        };
        Self { shared, socket }
    }

    pub(crate) async fn run(mut self) {
        let mut timer = pin!(tokio::time::sleep_until(Instant::now()));
        while let Turn::Yield = poll_fn(|context| self.poll(context, timer.as_mut())).await {
            tokio::task::yield_now().await;
        }
    }

    fn poll(&mut self, context: &mut Context<'_>, timer: Pin<&mut Sleep>) -> Poll<Turn> {
        let Self { shared, socket } = self;
        let session = &mut *shared.session.lock();
        let mut spares = SPARES.take().unwrap_or_default();
        if socket.input.capacity() < READ_BYTES {
            spares.input.reserve(READ_BYTES);
            spares.input.append(&mut socket.input);
            socket.input = std::mem::take(&mut spares.input);
        }
        if session.output.bytes.capacity() == 0 {
            session.output.bytes = std::mem::take(&mut spares.output);
        }

        let turn =
            socket.take_turn(context, timer, session, &shared.mailbox, &mut spares.workspace);
        let turn = turn.unwrap_or_else(|cause| {
            session.lose(&cause);
            Poll::Ready(Turn::End)
        });

        if socket.input.len() < COPIED_INPUT_BYTES {
            let rest = socket.input.clone();
            spares.input = std::mem::replace(&mut socket.input, rest);
            spares.input.clear();
        }
        if session.output.bytes.is_empty() {
            let output = std::mem::take(&mut session.output.bytes);
            if (spares.output.capacity()..=KEPT_OUTPUT_BYTES).contains(&output.capacity()) {
                spares.output = output;
            }
        }
        SPARES.set(Some(spares));
        turn
    }
}

impl Socket {
    fn take_turn(
        &mut self,
        context: &mut Context<'_>,
        mut timer: Pin<&mut Sleep>,
        session: &mut Session,
        mailbox: &Mailbox,
        workspace: &mut Workspace,
    ) -> io::Result<Poll<Turn>> {
        let mut moved = 0;
        for _ in 0..TURN_ROUNDS {
            mailbox.open().into_iter().for_each(|notice| session.heed(notice));
            let read = self.read(context, session)?;
            let consumed = session.receive(&self.input, workspace);
            self.input.drain(..consumed);
            session.send(workspace);
            let was_full = !session.output.takes_replies();
            moved += read + self.write(context, session)?;
            // Publishes that only wait for the disk to catch up outlive their publisher.
            if self.has_ended && !session.is_catching_up() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if moved >= TURN_BYTES {
                break;
            }
            if read > 0 || consumed > 0 || (was_full && session.output.takes_replies()) {
                continue;
            }
            if let Some(deadline) = session.deadline() {
                if timer.deadline() != deadline {
                    timer.as_mut().reset(deadline);
                }
                if timer.as_mut().poll(context).is_ready() {
                    session.tick(Instant::now())?;
                    continue;
                }
            }
            if mailbox.try_sleep(context.waker(), session.can_deliver()) {
                return Ok(Poll::Pending);
            }
        }
        // A connection that is always busy has its deadlines too.
        let now = Instant::now();
        if session.deadline().is_some_and(|deadline| deadline <= now) {
            session.tick(now)?;
        }
        Ok(Poll::Ready(Turn::Yield))
    }

    /// A session that waits still reads until the buffer is full, to notice a client that leaves.
    fn read(&mut self, context: &mut Context<'_>, session: &mut Session) -> io::Result<usize> {
        if self.has_ended || self.input.len() >= READ_BYTES.max(session.longest_frame()) {
            return Ok(0);
        }
        let Poll::Ready(read) = pin!(self.stream.read_buf(&mut self.input)).poll(context)? else {
            return Ok(0);
        };
        self.has_ended = read == 0;
        session.received_bytes += read as u64;
        Ok(read)
    }

    fn write(&mut self, context: &mut Context<'_>, session: &mut Session) -> io::Result<usize> {
        let mut stream = Pin::new(&mut self.stream);
        let (synced, before) = (session.synced(), session.sent_bytes);
        while let sendable @ [_, ..] = session.output.sendable(synced)
            && let Poll::Ready(written) = stream.as_mut().poll_write(context, sendable)?
        {
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            session.output.advance(written);
            session.sent_bytes += written as u64;
            self.needs_flush = true;
        }
        self.needs_flush = self.needs_flush && stream.as_mut().poll_flush(context)?.is_pending();
        // Closing outright could reset the connection before the client has read the last frame.
        if session.has_said_all() && !self.is_shut_down {
            self.is_shut_down = stream.poll_shutdown(context)?.is_ready();
        }
        Ok((session.sent_bytes - before) as usize)
    }
}
