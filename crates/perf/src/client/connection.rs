//! One non-blocking socket and its session.

use std::io::{self, ErrorKind, Read, Write};

use leveret_wire::frame::{self, FrameKind};
use mio::event::Event as Readiness;
use mio::net::TcpStream;

use super::session::{FRAME_MAX, Session};
use super::{Address, Event, Outbox};
use crate::PerfError;

pub struct Connection {
    socket: TcpStream,
    pub(super) session: Session,
    /// The start of a frame that the last read cut short.
    partial_frame: Vec<u8>,
    connected: bool,
    writable: bool,
    pub(super) readable: bool,
    peer_closed: bool,
}

impl Connection {
    pub(super) fn new(socket: TcpStream) -> Self {
        Self {
            socket,
            session: Session::new(),
            partial_frame: Vec::new(),
            connected: false,
            writable: false,
            readable: false,
            peer_closed: false,
        }
    }

    pub fn frame_max(&self) -> usize {
        self.session.frame_max as usize
    }

    /// Whether [`Self::write`] might take something.
    pub fn is_writable(&self) -> bool {
        self.writable && self.session.outbox.0.is_empty()
    }

    /// Writes past the outbox, without a copy, and returns how much the socket took.
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize, PerfError> {
        write_some(&self.socket, bytes, &mut self.writable)
    }

    pub(super) fn flush(&mut self) -> Result<(), PerfError> {
        let pending = &mut self.session.outbox.0;
        while self.writable && !pending.is_empty() {
            pending.drain(..write_some(&self.socket, pending, &mut self.writable)?);
        }
        Ok(())
    }

    pub(super) fn note(&mut self, readiness: &Readiness) -> io::Result<()> {
        if !self.connected {
            self.socket.take_error()?.map_or(Ok(()), Err)?;
            self.connected = true;
        }
        self.peer_closed |= readiness.is_read_closed() || readiness.is_error();
        self.readable |= readiness.is_readable() || self.peer_closed;
        self.writable |= readiness.is_writable();
        Ok(())
    }

    /// Reads once, and returns how much of `buffer` now holds input for [`Self::process`].
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<usize, PerfError> {
        let (kept, room) = buffer.split_at_mut(self.partial_frame.len());
        kept.copy_from_slice(&self.partial_frame);
        let count = match self.socket.read(room) {
            Ok(0) => return Err(PerfError::Disconnected(ErrorKind::UnexpectedEof.into())),
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            Err(error) => return Err(PerfError::Disconnected(error)),
        };
        // A short read has emptied the socket, so the call that would only say so is saved.
        self.readable = count == room.len() || self.peer_closed;
        Ok(kept.len() + count)
    }

    /// Returns whether anything but heartbeats had arrived.
    #[inline(always)]
    pub(super) fn process(
        &mut self,
        mut input: &[u8],
        address: &Address,
        mut on_event: impl FnMut(&mut Outbox, Event<'_>) -> Result<(), PerfError>,
    ) -> Result<bool, PerfError> {
        let mut progressed = false;
        while let Some(frame) = frame::parse(input, FRAME_MAX as usize)? {
            input = &input[frame.wire_len()..];
            progressed |= frame.kind != FrameKind::Heartbeat;
            self.session.receive(frame, address, &mut on_event)?;
        }
        self.partial_frame.clear();
        self.partial_frame.extend_from_slice(input);
        Ok(progressed)
    }
}

fn write_some(
    mut socket: &TcpStream,
    bytes: &[u8],
    writable: &mut bool,
) -> Result<usize, PerfError> {
    match socket.write(bytes) {
        Ok(count) => Ok(count),
        // After a reset, reading finds the broker's reason for closing, or else the same error.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::WouldBlock | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
            ) =>
        {
            *writable = false;
            Ok(0)
        }
        Err(error) => Err(PerfError::Disconnected(error)),
    }
}
