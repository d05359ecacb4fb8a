//! A listening socket, and the loop that turns its connections into tasks.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use socket2::{Domain, Socket, Type};
use tokio::task::JoinSet;

use crate::admission::Gate;
use crate::handshake::Handshake;
use crate::{NetError, Peer, Stream, TcpOptions, Tls};

#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    handshake: Handshake,
}

impl Listener {
    /// Needs no runtime. `[::]` is dual stack, or IPv4 alone on a machine without IPv6.
    pub fn bind(
        address: SocketAddr,
        tcp: TcpOptions,
        tls: Option<Arc<Tls>>,
        proxy_protocol: bool,
    ) -> Result<Self, NetError> {
        let fail = |cause| NetError::Listen { address, cause };
        let socket = match listen(address, tcp) {
            Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && lacks_ipv6(&error) => {
                listen((Ipv4Addr::UNSPECIFIED, address.port()).into(), tcp)
            }
            outcome => outcome,
        }
        .map_err(fail)?;
        let address = socket.local_addr().map_err(fail)?;
        Ok(Self { socket, address, handshake: Handshake { proxy_protocol, tls } })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    pub fn is_tls(&self) -> bool {
        self.handshake.tls.is_some()
    }

    /// Runs `serve` in a task of its own for each connection whose PROXY header and TLS handshake
    /// arrive within `handshake_timeout`. Refuses connections while file descriptors are short.
    ///
    /// Dropping the future closes the port and ends handshakes, but not the tasks of `serve`.
    pub async fn run<F: Future<Output = ()> + Send + 'static>(
        self,
        handshake_timeout: Duration,
        serve: impl Fn(Stream, Peer) -> F + Send + Sync + 'static,
    ) {
        let mut gate = match tokio::net::TcpListener::from_std(self.socket) {
            Ok(socket) => Gate::new(socket, self.address),
            Err(cause) => {
                return tracing::error!("{}", NetError::Listen { address: self.address, cause });
            }
        };
        let serve = Arc::new(serve);
        let mut handshakes = JoinSet::new();
        loop {
            let (socket, address, ticket) = gate.admit().await;
            let peer = Peer::new(address, socket.local_addr().unwrap_or(self.address));
            if self.handshake.is_empty() {
                tokio::spawn(serve(Stream::plain(socket, ticket), peer));
                continue;
            }
            while handshakes.try_join_next().is_some() {}
            let (handshake, serve) = (self.handshake.clone(), Arc::clone(&serve));
            // A task apart, so that the connection's own does not carry the handshake's state.
            handshakes.spawn(async move {
                let opened = handshake.complete(handshake_timeout, socket, peer, ticket).await;
                if let Some((stream, peer)) = opened {
                    tokio::spawn(serve(stream, peer));
                }
            });
        }
    }
}

/// Accepted sockets inherit the options that are set here.
fn listen(address: SocketAddr, tcp: TcpOptions) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(tcp.nodelay)?;
    socket.set_keepalive(tcp.keepalive)?;
    tcp.send_buffer.map_or(Ok(()), |size| socket.set_send_buffer_size(size))?;
    tcp.receive_buffer.map_or(Ok(()), |size| socket.set_recv_buffer_size(size))?;
    socket.bind(&address.into())?;
    socket.listen(tcp.backlog.try_into().unwrap_or(i32::MAX))?;
    Ok(socket.into())
}

fn lacks_ipv6(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AFNOSUPPORT | Errno::ADDRNOTAVAIL))
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use socket2::SockRef;

    use super::*;

    #[test]
    fn an_ipv6_listener_takes_ipv4_too() {
        // Only a dual-stack socket can bind this address.
        match listen((Ipv4Addr::LOCALHOST.to_ipv6_mapped(), 0).into(), TcpOptions::default()) {
            Ok(socket) => {
                let port = socket.local_addr().unwrap().port();
                TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            }
            Err(error) => assert!(lacks_ipv6(&error), "{error}"),
        }
    }

    #[test]
    fn connections_get_the_options() {
        for on in [true, false] {
            let tcp = TcpOptions { nodelay: on, keepalive: on, ..TcpOptions::default() };
            let tcp = TcpOptions { send_buffer: Some(5000), ..tcp };
            let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), tcp, None, false);
            let Listener { socket, address, .. } = listener.unwrap();
            socket.set_nonblocking(false).unwrap();

            let _client = TcpStream::connect((Ipv4Addr::LOCALHOST, address.port())).unwrap();

            let (accepted, _) = socket.accept().unwrap();
            let accepted = SockRef::from(&accepted);
            assert_eq!((accepted.tcp_nodelay().unwrap(), accepted.keepalive().unwrap()), (on, on));
            // Linux doubles the size.
            assert!(accepted.send_buffer_size().unwrap() < 20_000);
        }
    }
}
