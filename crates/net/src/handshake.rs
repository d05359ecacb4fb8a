//! What comes before a protocol's first byte: the PROXY header, then TLS.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;

use crate::admission::Ticket;
use crate::{Peer, Stream, Tls, proxy};

#[derive(Clone, Debug)]
pub(crate) struct Handshake {
    pub(crate) proxy_protocol: bool,
    pub(crate) tls: Option<Arc<Tls>>,
}

impl Handshake {
    pub(crate) fn is_empty(&self) -> bool {
        !self.proxy_protocol && self.tls.is_none()
    }

    /// Logs a failure and closes the socket.
    pub(crate) async fn complete(
        self,
        timeout: Duration,
        socket: TcpStream,
        mut peer: Peer,
        ticket: Ticket,
    ) -> Option<(Stream, Peer)> {
        let error = match tokio::time::timeout(timeout, self.run(socket, &mut peer, ticket)).await {
            Ok(Ok(stream)) => return Some((stream, peer)),
            Ok(Err(error)) => error,
            Err(_) => io::Error::other(format!("it did not finish within {timeout:?}")),
        };
        // Health checks connect and hang up all day.
        if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) {
            tracing::debug!(peer = %peer.address, "the client left during the handshake");
        } else {
            tracing::warn!(peer = %peer.address, local = %peer.local, "handshake failed: {error}");
        }
        None
    }

    async fn run(
        self,
        mut socket: TcpStream,
        peer: &mut Peer,
        ticket: Ticket,
    ) -> io::Result<Stream> {
        if self.proxy_protocol {
            *peer = peer.clone().announcing(proxy::read_client(&mut socket).await?);
        }
        let Some(tls) = self.tls else {
            return Ok(Stream::plain(socket, ticket));
        };
        let (socket, session) = tls.accept(socket).await?;
        peer.tls = Some(session);
        Ok(Stream::tls(socket, ticket))
    }
}
