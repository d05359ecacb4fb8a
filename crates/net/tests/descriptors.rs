//! Lowers the whole process's limit on open files, so it has a process to itself.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use leveret_net::{Listener, TcpOptions};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;

const LIMIT: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(30);

/// `None` if the server closes the connection instead of greeting it.
fn connect(address: SocketAddr) -> Option<TcpStream> {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    match socket.read_exact(&mut [0]).as_ref().map_err(io::Error::kind) {
        Ok(()) => Some(socket),
        Err(ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => None,
        Err(other) => panic!("neither served nor refused: {other}"),
    }
}

#[test]
fn a_shortage_of_descriptors_refuses_connections_until_it_ends() {
    // With one worker, the listener is at rest by the time that a client is greeted.
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = Listener::bind(([127, 0, 0, 1], 0).into(), TcpOptions::default(), None, false);
    let listener = listener.unwrap();
    let address = listener.local_addr();
    runtime.spawn(listener.run(PATIENCE, |mut stream, _| async move {
        stream.write_u8(1).await.unwrap();
        let _ = stream.read_u8().await;
    }));

    // Clients' sockets move above the limit, so that only the server's count against it.
    let generous = getrlimit(Resource::Nofile);
    let tight = Rlimit { current: Some(LIMIT), ..generous };
    let set_aside = |socket: TcpStream| {
        setrlimit(Resource::Nofile, generous).unwrap();
        let moved = rustix::io::fcntl_dupfd_cloexec(&socket, LIMIT as i32).unwrap();
        setrlimit(Resource::Nofile, tight).unwrap();
        moved
    };
    setrlimit(Resource::Nofile, tight).unwrap();
    let mut clients = vec![set_aside(connect(address).unwrap())];

    // Files take all descriptors but the one that a client needs.
    let mut files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    files.pop();
    assert!(connect(address).is_none());
    drop(files);

    // Connections get half of so small a limit, and leave the rest for files.
    clients.extend(std::iter::from_fn(|| connect(address)).map(set_aside));
    assert_eq!(clients.len() as u64, LIMIT / 2);
    File::open("/dev/null").unwrap();

    clients.pop();
    let start = Instant::now();
    while connect(address).is_none() {
        assert!(start.elapsed() < PATIENCE, "a closed connection made no room");
    }
}
