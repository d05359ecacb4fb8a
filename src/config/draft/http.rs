//! The listeners of one HTTP service.

use std::net::{IpAddr, SocketAddr};

use super::{Findings, TlsDraft};
use crate::config::HttpConfig;

#[derive(Default)]
pub(in crate::config) struct HttpDraft {
    pub plain: Endpoint,
    pub no_plain: bool,
    pub secure: Endpoint,
    pub(super) tls: Option<TlsDraft>,
}

#[derive(Clone, Copy, Default)]
pub(in crate::config) struct Endpoint {
    pub ip: Option<IpAddr>,
    pub port: Option<u16>,
}

impl Endpoint {
    fn is_set(self) -> bool {
        self.ip.is_some() || self.port.is_some()
    }

    fn or(self, ip: IpAddr, port: u16) -> SocketAddr {
        SocketAddr::new(self.ip.unwrap_or(ip), self.port.unwrap_or(port))
    }
}

impl HttpDraft {
    /// `config` comes with the service's default listener. As in RabbitMQ, TLS has the port below
    /// it, and setting up TLS alone closes the plain port.
    pub(super) fn finish(self, service: &str, config: &mut HttpConfig, findings: &mut Findings) {
        let Some(default) = config.listener.take() else { return };
        if self.secure.is_set() || self.tls.is_some() {
            let prefix = format!("{service}.ssl");
            let tls =
                self.tls.unwrap_or_default().finish(&prefix, &format!("{prefix}.**"), findings);
            config.tls = Some((self.secure.or(default.ip(), default.port() - 1), tls));
        }
        if self.no_plain {
            findings.no_effect(format!("{service}.tcp|listener.ip|port"), "the listener is none");
        } else if self.plain.is_set() || config.tls.is_none() {
            config.listener = Some(self.plain.or(default.ip(), default.port()));
        }
    }
}
