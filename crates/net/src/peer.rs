//! Who is at the other end of a connection.

use std::net::SocketAddr;

#[derive(Clone, Debug)]
pub struct Peer {
    /// The client, as a proxy announced it if there is one. IPv4 addresses are never IPv6-mapped.
    pub address: SocketAddr,
    /// What the client connected to, likewise.
    pub local: SocketAddr,
    /// Behind a proxy, both the proxy and the client that it announced are on loopback.
    pub is_loopback: bool,
    pub tls: Option<TlsPeer>,
}

/// What a TLS handshake settled. The names come only from a verified client certificate.
#[derive(Clone, Debug)]
pub struct TlsPeer {
    /// `tlsv1.2` or `tlsv1.3`.
    pub protocol: &'static str,
    /// The suite's IANA name.
    pub cipher: String,
    /// The user that the certificate stands for.
    pub login: Option<String>,
    pub subject: Option<String>,
    pub issuer: Option<String>,
}

impl Peer {
    pub(crate) fn new(address: SocketAddr, local: SocketAddr) -> Self {
        let (address, local) = (unmapped(address), unmapped(local));
        Self { address, local, is_loopback: address.ip().is_loopback(), tls: None }
    }

    /// The client behind this proxy. One that the proxy does not name could be anywhere.
    pub(crate) fn announcing(self, client: Option<Self>) -> Self {
        match client {
            Some(client) => Self { is_loopback: self.is_loopback && client.is_loopback, ..client },
            None => Self { is_loopback: false, ..self },
        }
    }
}

fn unmapped(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

#[cfg(test)]
mod tests {
    use super::Peer;

    #[test]
    fn a_remote_proxy_cannot_announce_a_local_client() {
        let peer =
            |ip: &str| Peer::new((ip.to_owned() + ":1").parse().unwrap(), ([0; 4], 2).into());

        assert!(peer("[::ffff:127.0.0.1]").announcing(Some(peer("[::1]"))).is_loopback);
        assert!(!peer("192.0.2.1").announcing(Some(peer("127.0.0.1"))).is_loopback);
    }
}
