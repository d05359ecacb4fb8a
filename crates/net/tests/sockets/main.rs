//! Listeners, tested through real sockets on loopback.

mod authority;
mod plain;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use leveret_net::{Listener, Peer, TcpOptions, Tls};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

/// Longer than any test, so that a connection which ends was refused rather than timed out.
const PATIENT: Duration = Duration::from_secs(3600);

/// Echoes, and reports each peer that it serves.
struct Server {
    address: SocketAddr,
    peers: mpsc::UnboundedReceiver<Peer>,
    task: JoinHandle<()>,
}

impl Server {
    fn start(tls: Option<Arc<Tls>>, proxy_protocol: bool, timeout: Duration) -> Self {
        let address = ([127, 0, 0, 1], 0).into();
        let listener = Listener::bind(address, TcpOptions::default(), tls, proxy_protocol).unwrap();
        let address = listener.local_addr();
        let (report, peers) = mpsc::unbounded_channel();
        let task = tokio::spawn(listener.run(timeout, move |stream, peer| {
            report.send(peer).unwrap();
            async move {
                let (mut input, mut output) = tokio::io::split(stream);
                let _ = tokio::io::copy(&mut input, &mut output).await;
            }
        }));
        Self { address, peers, task }
    }

    async fn connect(&self, first_bytes: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        socket.write_all(first_bytes).await.unwrap();
        socket
    }

    /// The peer that `client` is served as, or `None` if it is refused.
    async fn peer_of(&mut self, mut client: impl AsyncRead + AsyncWrite + Unpin) -> Option<Peer> {
        let mut answer = [0; 5];
        let echo = async {
            client.write_all(b"hello").await?;
            client.read_exact(&mut answer).await
        };
        let echoed = soon(echo).await.is_ok();
        let peer = self.peers.try_recv().ok();
        assert_eq!(peer.is_some(), echoed && &answer == b"hello");
        peer
    }
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("no answer")
}

async fn assert_closed(mut socket: TcpStream) {
    assert!(soon(socket.read_u8()).await.is_err());
}
