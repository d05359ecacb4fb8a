//! Reads the header of the PROXY protocol, version 1 or 2, and not a byte more.

use std::io;
use std::net::{IpAddr, SocketAddr};

use ppp::{v1, v2};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::Peer;

/// Shorter than the greeting of any client, so one that skipped the proxy is refused at once.
const START_BYTES: usize = 5;
const MAX_TEXT_BYTES: usize = 107;
const BINARY_FIXED_BYTES: usize = 16;

/// `None` when the header names no client, as in a proxy's health check.
pub(crate) async fn read_client(socket: &mut TcpStream) -> io::Result<Option<Peer>> {
    let mut header = Vec::new();
    read_more(socket, &mut header, START_BYTES).await?;
    if header == v1::PROTOCOL_PREFIX.as_bytes() {
        while !header.ends_with(b"\n") && header.len() < MAX_TEXT_BYTES {
            header.push(socket.read_u8().await?);
        }
        parse_text(&header)
    } else if v2::PROTOCOL_PREFIX.starts_with(&header) {
        read_more(socket, &mut header, BINARY_FIXED_BYTES - START_BYTES).await?;
        let length = header.last_chunk().copied().map_or(0, u16::from_be_bytes);
        read_more(socket, &mut header, length.into()).await?;
        parse_binary(&header)
    } else {
        Err(io::Error::other(
            "no PROXY header; connect through the proxy, or set proxy_protocol = false",
        ))
    }
}

async fn read_more(socket: &mut TcpStream, header: &mut Vec<u8>, count: usize) -> io::Result<()> {
    let start = header.len();
    header.resize(start + count, 0);
    socket.read_exact(&mut header[start..]).await.map(drop)
}

fn parse_text(header: &[u8]) -> io::Result<Option<Peer>> {
    // The parser slices by bytes, which is safe only in ASCII.
    if !header.is_ascii() {
        return Err(malformed(()));
    }
    Ok(match v1::Header::try_from(header).map_err(malformed)?.addresses {
        v1::Addresses::Tcp4(ends) => Some(ipv4_client(ends)),
        v1::Addresses::Tcp6(ends) => Some(ipv6_client(ends)),
        v1::Addresses::Unknown => None,
    })
}

fn parse_binary(header: &[u8]) -> io::Result<Option<Peer>> {
    let header = v2::Header::try_from(header).map_err(malformed)?;
    Ok(match (header.command, header.addresses) {
        (v2::Command::Proxy, v2::Addresses::IPv4(ends)) => Some(ipv4_client(ends)),
        (v2::Command::Proxy, v2::Addresses::IPv6(ends)) => Some(ipv6_client(ends)),
        _ => None,
    })
}

fn ipv4_client(ends: v1::IPv4) -> Peer {
    let source = socket(ends.source_address, ends.source_port);
    Peer::new(source, socket(ends.destination_address, ends.destination_port))
}

fn ipv6_client(ends: v1::IPv6) -> Peer {
    let source = socket(ends.source_address, ends.source_port);
    Peer::new(source, socket(ends.destination_address, ends.destination_port))
}

fn socket(ip: impl Into<IpAddr>, port: u16) -> SocketAddr {
    SocketAddr::new(ip.into(), port)
}

fn malformed<E>(_: E) -> io::Error {
    io::Error::other("a malformed PROXY header; have the proxy send version 1 or 2")
}
