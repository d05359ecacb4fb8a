use std::time::Duration;

use leveret_net::{Listener, TcpOptions};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::{PATIENT, Server, assert_closed};

/// A version 2 header for 192.0.2.1:1000 to 192.0.2.2:5672, with an extension at its end.
fn binary_header(command: u8) -> Vec<u8> {
    let ends = [192, 0, 2, 1, 192, 0, 2, 2, 0x03, 0xe8, 0x16, 0x28];
    [b"\r\n\r\n\0\r\nQUIT\n", &[0x20 | command, 0x11, 0, 16][..], &ends, &[4, 0, 1, 0]].concat()
}

#[tokio::test]
async fn a_plain_client_is_served_under_its_own_address() {
    let mut server = Server::start(None, false, PATIENT);
    let client = server.connect(b"").await;
    let address = client.local_addr().unwrap();

    let peer = server.peer_of(client).await.unwrap();

    assert_eq!((peer.address, peer.local), (address, server.address));
    assert!(peer.is_loopback && peer.tls.is_none());
}

#[test]
fn a_port_in_use_is_named_with_its_cure() {
    let bind = |address| Listener::bind(address, TcpOptions::default(), None, false);
    let first = bind(([127, 0, 0, 1], 0).into()).unwrap();

    let error = bind(first.local_addr()).unwrap_err().to_string();

    assert!(error.starts_with(&format!("cannot listen on {}: ", first.local_addr())), "{error}");
    assert!(error.ends_with("or choose another port"), "{error}");
}

#[tokio::test]
async fn a_proxy_header_names_the_client_and_takes_none_of_its_bytes() {
    let mut server = Server::start(None, true, PATIENT);
    for (header, address, is_loopback) in [
        (b"PROXY TCP4 192.0.2.1 192.0.2.2 1000 5672\r\n".to_vec(), "192.0.2.1:1000", false),
        (b"PROXY TCP6 ::1 ::1 1000 5672\r\n".to_vec(), "[::1]:1000", true),
        (b"PROXY TCP6 ::ffff:127.0.0.1 ::1 1000 5672\r\n".to_vec(), "127.0.0.1:1000", true),
        (binary_header(1), "192.0.2.1:1000", false),
    ] {
        for split in 0..=header.len() {
            let mut client = server.connect(&header[..split]).await;
            tokio::task::yield_now().await;
            client.write_all(&header[split..]).await.unwrap();

            let peer = server.peer_of(client).await.unwrap();

            assert_eq!((peer.address, peer.is_loopback), (address.parse().unwrap(), is_loopback));
            assert_eq!(peer.local.port(), 5672);
        }
    }
}

#[tokio::test]
async fn a_client_that_the_proxy_does_not_name_is_not_local() {
    let mut server = Server::start(None, true, PATIENT);
    for header in [b"PROXY UNKNOWN\r\n".to_vec(), binary_header(0)] {
        let client = server.connect(&header).await;
        let address = client.local_addr().unwrap();

        let peer = server.peer_of(client).await.unwrap();

        assert_eq!((peer.address, peer.is_loopback), (address, false));
    }
}

#[tokio::test]
async fn a_missing_or_malformed_proxy_header_closes_the_connection() {
    let mut server = Server::start(None, true, PATIENT);
    for header in [
        &b"AMQP\0\0\x09\x01"[..],
        b"PROXY TCP4 nowhere 192.0.2.2 1 2\r\n",
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1 70000\r\n",
        b"PROXY\n",
        "PROXY UNKNOWN\ré\n".as_bytes(),
        &[&b"PROXY"[..], &[b' '; 200]].concat(),
        b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x01x",
    ] {
        assert_closed(server.connect(header).await).await;
    }
    assert!(server.peers.try_recv().is_err());
}

#[tokio::test]
async fn a_handshake_that_stalls_is_closed() {
    let server = Server::start(None, true, Duration::from_millis(20));

    assert_closed(server.connect(b"PROXY TCP4").await).await;
}

#[tokio::test]
async fn stopping_closes_the_port_and_unfinished_handshakes() {
    let mut server = Server::start(None, true, PATIENT);
    let stalled = server.connect(b"PROXY").await;
    let other = server.connect(b"PROXY UNKNOWN\r\n").await;
    assert!(server.peer_of(other).await.is_some());

    server.task.abort();

    assert_closed(stalled).await;
    assert!(TcpStream::connect(server.address).await.is_err());
}
