//! The event loop.

use std::io::ErrorKind;
use std::mem;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use rustix::io::Errno;
use slab::Slab;

use super::session::FRAME_MAX;
use super::{Broker, Connection, Event, Outbox};
use crate::PerfError;

/// How long a turn waits when there is nothing to send, which bounds how late a deadline is seen.
pub const IDLE_WAIT: Duration = Duration::from_millis(10);

/// Shared by all connections, and small enough to stay in the processor's cache.
const READ_BUFFER_BYTES: usize = 3 * FRAME_MAX as usize;

/// Few, so that publishing resumes before the broker has run out of work.
const CONNECTIONS_PER_TURN: usize = 16;

const HANDSHAKES_AT_ONCE: usize = 16;

/// What comes with each event.
pub struct Context<'a> {
    pub connection: usize,
    /// When the bytes were read.
    pub now_ns: u64,
    /// Written once everything from this read has been handled.
    pub outbox: &'a mut Outbox,
}

/// Connections are numbered from 0, and the number of a closed one is used again.
pub struct Pool<'a> {
    broker: &'a Broker,
    poll: Poll,
    events: Events,
    connections: Slab<Connection>,
    readable: Vec<usize>,
    buffer: Box<[u8]>,
    progress_ns: u64,
    warned_of_block: bool,
}

impl<'a> Pool<'a> {
    pub fn new(broker: &'a Broker) -> Result<Self, PerfError> {
        Ok(Self {
            broker,
            poll: Poll::new()?,
            events: Events::with_capacity(CONNECTIONS_PER_TURN),
            connections: Slab::new(),
            readable: Vec::new(),
            buffer: vec![0; READ_BUFFER_BYTES].into(),
            progress_ns: broker.now_ns(),
            warned_of_block: false,
        })
    }

    /// A pool whose channels are all open.
    pub fn open(broker: &'a Broker, connections: usize) -> Result<Self, PerfError> {
        let mut pool = Self::new(broker)?;
        let mut opening = Opening::new(connections, HANDSHAKES_AT_ONCE);
        while !opening.is_done() {
            opening.step(&mut pool)?;
        }
        Ok(pool)
    }

    pub fn len(&self) -> usize {
        self.connections.len()
    }

    /// Starts a connection, which leads to [`Event::Opened`].
    pub fn connect(&mut self) -> Result<usize, PerfError> {
        let address = self.broker.address.socket;
        let mut socket =
            TcpStream::connect(address).map_err(|cause| match Errno::from_io_error(&cause) {
                Some(Errno::MFILE) => PerfError::Socket(cause),
                _ => PerfError::Connect { address, cause },
            })?;
        socket.set_nodelay(true)?;
        let token = Token(self.connections.vacant_key());
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut socket, token, interest)?;
        Ok(self.connections.insert(Connection::new(socket)))
    }

    pub fn connection(&mut self, id: usize) -> Result<&mut Connection, PerfError> {
        self.connections.get_mut(id).ok_or(PerfError::Unexpected("connection.close-ok"))
    }

    pub fn send(&mut self, id: usize, write: impl FnOnce(&mut Outbox)) -> Result<(), PerfError> {
        let connection = self.connection(id)?;
        write(&mut connection.session.outbox);
        connection.flush()
    }

    /// Holds off the stall timeout, for work that needs no answer.
    pub fn note_progress(&mut self, now_ns: u64) {
        self.progress_ns = now_ns;
    }

    /// Waits for at most `wait`, then reads once from each connection that has input.
    /// Returns whether anything arrived.
    pub fn turn(
        &mut self,
        wait: Duration,
        mut on_event: impl FnMut(Context<'_>, Event<'_>) -> Result<(), PerfError>,
    ) -> Result<bool, PerfError> {
        self.wait(if self.readable.is_empty() { wait } else { Duration::ZERO })?;
        let mut progressed = false;
        let mut readable = mem::take(&mut self.readable);
        for &id in &readable {
            progressed |= self.read(id, &mut on_event)?;
        }
        readable.retain(|&id| self.connections.get(id).is_some_and(|open| open.readable));
        self.readable = readable;
        if !progressed {
            self.check_for_stall()?;
        }
        Ok(progressed)
    }

    /// Closes every connection in good order. What arrives meanwhile is still handled.
    pub fn close(
        &mut self,
        mut on_event: impl FnMut(Context<'_>, Event<'_>) -> Result<(), PerfError>,
    ) -> Result<(), PerfError> {
        for (_, connection) in &mut self.connections {
            connection.session.outbox.close();
            connection.flush()?;
        }
        while !self.connections.is_empty() {
            self.turn(IDLE_WAIT, &mut on_event)?;
        }
        Ok(())
    }

    fn wait(&mut self, wait: Duration) -> Result<(), PerfError> {
        let polled = self.poll.poll(&mut self.events, Some(wait));
        if self.broker.interrupted.load(Ordering::Relaxed) {
            return Err(PerfError::Interrupted);
        }
        match polled {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        for readiness in &self.events {
            let Token(id) = readiness.token();
            let Some(connection) = self.connections.get_mut(id) else { continue };
            let was_readable = connection.readable;
            let address = self.broker.address.socket;
            connection.note(readiness).map_err(|cause| PerfError::Connect { address, cause })?;
            if connection.readable && !was_readable {
                self.readable.push(id);
            }
            connection.flush()?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        id: usize,
        on_event: &mut impl FnMut(Context<'_>, Event<'_>) -> Result<(), PerfError>,
    ) -> Result<bool, PerfError> {
        let connection = &mut self.connections[id];
        let filled = connection.read(&mut self.buffer)?;
        let now_ns = self.broker.now_ns();
        let progressed =
            connection.process(&self.buffer[..filled], &self.broker.address, |outbox, event| {
                on_event(Context { connection: id, now_ns, outbox }, event)
            })?;
        connection.flush()?;
        if progressed {
            self.progress_ns = now_ns;
        }
        if let Some(reason) = &connection.session.blocked
            && !mem::replace(&mut self.warned_of_block, true)
        {
            eprintln!("warning: the broker blocked publishing ({reason:?}), which lowers the rate");
        }
        if connection.session.closed {
            self.connections.remove(id);
        }
        Ok(progressed)
    }

    fn check_for_stall(&self) -> Result<(), PerfError> {
        let time = self.broker.stall_timeout;
        if Duration::from_nanos(self.broker.now_ns() - self.progress_ns) < time {
            return Ok(());
        }
        match self.connections.iter().find_map(|(_, open)| open.session.blocked.clone()) {
            Some(reason) => Err(PerfError::Blocked { time, reason }),
            None => Err(PerfError::Stalled(time)),
        }
    }
}

/// Fills an empty pool a few handshakes at a time, so that the broker's accept queue never overflows.
pub struct Opening {
    wanted: usize,
    at_once: usize,
    pub opened: usize,
}

impl Opening {
    pub fn new(wanted: usize, at_once: usize) -> Self {
        Self { wanted, at_once, opened: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.opened >= self.wanted
    }

    pub fn step(&mut self, pool: &mut Pool<'_>) -> Result<(), PerfError> {
        while pool.len() < self.wanted.min(self.opened + self.at_once) {
            pool.connect()?;
        }
        pool.turn(IDLE_WAIT, |_, event| {
            self.opened += usize::from(matches!(event, Event::Opened));
            Ok(())
        })?;
        Ok(())
    }
}
