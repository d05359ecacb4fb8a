//! Hands a handler's answer to its connection: whole, or as fast as the client takes it.

use std::io::{self, BufWriter, Write};
use std::pin::pin;
use std::task::{Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::IntoResponse;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::{Call, Result, done};

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;

pub(super) struct Responder {
    pub(super) sender: oneshot::Sender<Result>,
    /// Given up with the head of the answer, so that slow readers keep no one else waiting.
    pub(super) _turn: OwnedSemaphorePermit,
}

enum Piece {
    Chunk(Bytes),
    /// Without it the connection is broken off, so that no one takes a part for the whole.
    End,
}

struct Pipe<'a> {
    call: &'a Call,
    /// Absent once a write has failed.
    sender: Option<mpsc::Sender<Piece>>,
}

impl Call {
    /// Only the first answer counts.
    pub(super) fn respond(&self, answer: Result) {
        if let Some(responder) = self.responder.take() {
            _ = responder.sender.send(answer);
        }
    }

    /// Answers 200 at once, with whatever `write` goes on to write.
    pub(crate) fn stream(
        &self,
        content_type: &'static str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result {
        let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
        let chunks = futures_util::stream::poll_fn(move |context| {
            Poll::Ready(match ready!(receiver.poll_recv(context)) {
                Some(Piece::Chunk(chunk)) => Some(Ok(chunk)),
                Some(Piece::End) => None,
                None => Some(Err(io::Error::other("the answer is incomplete"))),
            })
        });
        let head = [(header::CONTENT_TYPE, content_type)];
        self.respond(Ok((head, Body::from_stream(chunks)).into_response()));
        let mut out =
            BufWriter::with_capacity(CHUNK_BYTES, Pipe { call: self, sender: Some(sender) });
        _ = write(&mut out)
            .and_then(|()| out.flush())
            .and_then(|()| out.get_mut().send(Piece::End));
        done()
    }
}

impl Pipe<'_> {
    fn send(&mut self, piece: Piece) -> io::Result<()> {
        let stopped = || io::Error::other("the client has stopped reading");
        let sender = self.sender.take().ok_or_else(stopped)?;
        {
            let mut sending = pin!(sender.send(piece));
            // The connection ends, and with it the channel, when the client takes nothing.
            let sent = self.call.wait(Duration::MAX, |context| sending.as_mut().poll(context));
            sent.and_then(|sent| sent.ok()).ok_or_else(stopped)?;
        }
        self.sender = Some(sender);
        Ok(())
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.send(Piece::Chunk(Bytes::copy_from_slice(chunk))).map(|()| chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
