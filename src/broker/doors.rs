//! The listeners, and the protocol that each one speaks.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use leveret_admin::LocalAccess;
use leveret_broker::{Node, random_name};
use leveret_metrics::Process;
use leveret_net::{Listener, Tls};
use leveret_serve_amqp as amqp;
use leveret_serve_http::{self as http, Listening, Service};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::info;

use super::local_access::AccessFile;
use super::{BrokerError, reachable};
use crate::config::Config;
use crate::machine;

/// Bound, and not yet answering.
pub(super) struct Doors {
    listeners: Vec<(Service, Listener)>,
    /// Those that the configuration asks for.
    pub(super) configured: Vec<Listening>,
    /// Where the command line reaches the HTTP API, whatever the configuration says.
    pub(super) local: SocketAddr,
    pub(super) certificates: Vec<Arc<Tls>>,
}

/// The listeners' tasks, and what their connections share.
pub(super) struct OpenDoors {
    pub(super) listeners: JoinSet<()>,
    amqp: Arc<amqp::Server>,
    http: Arc<http::Server>,
    _access: AccessFile,
}

impl Doors {
    pub(super) fn bind(config: &Config) -> Result<Self, BrokerError> {
        let tls = config.tls.as_ref().map(Tls::load).transpose()?;
        let plain = config.amqp_listeners.iter().map(|&address| (Service::Amqp, address, None));
        let secure = config.amqp_tls_listeners.iter().map(|&at| (Service::Amqp, at, tls.clone()));
        let mut wanted: Vec<_> = plain.chain(secure).collect();
        let mut certificates = Vec::from_iter(tls);
        for (service, http) in
            [(Service::Management, &config.management), (Service::Prometheus, &config.prometheus)]
        {
            wanted.extend(http.listener.map(|address| (service, address, None)));
            if let Some((address, options)) = &http.tls {
                let tls = Tls::load(options)?;
                certificates.push(tls.clone());
                wanted.push((service, *address, Some(tls)));
            }
        }

        let mut listeners = Vec::new();
        let mut bind = |(service, address, tls): (_, _, Option<Arc<Tls>>)| {
            let proxy_protocol = config.proxy_protocol && service == Service::Amqp;
            let listener = Listener::bind(address, config.tcp, tls.clone(), proxy_protocol)?;
            let address = listener.local_addr();
            listeners.push((service, listener));
            Ok::<_, BrokerError>(Listening { service, address, tls })
        };
        let configured: Vec<_> = wanted.into_iter().map(&mut bind).collect::<Result<_, _>>()?;
        let local = match find(&configured, Service::Management, false) {
            Some(address) if address.ip().is_loopback() => address,
            _ => bind((Service::Management, (Ipv4Addr::LOCALHOST, 0).into(), None))?.address,
        };
        Ok(Self { listeners, configured, local, certificates })
    }

    /// Needs a runtime.
    pub(super) fn open(
        self,
        node: &Arc<Node>,
        config: &Config,
        stopping: &watch::Sender<bool>,
    ) -> OpenDoors {
        let access = LocalAccess {
            url: format!("http://{}{}", self.local, config.management.path_prefix),
            token: random_name(""),
            node: config.node_name.clone(),
            pid: std::process::id(),
        };
        let amqp =
            Arc::new(amqp::Server { node: node.clone(), options: amqp_options(node, config) });
        let options = http_options(config, &access, self.configured);
        let http = http::Server::new(node.clone(), options, stopping.clone());
        let _access = AccessFile::write(&config.data_dir, &access);

        let (mut listeners, timeout) = (JoinSet::new(), config.handshake_timeout);
        for (service, listener) in self.listeners {
            let over = if listener.is_tls() { " over TLS" } else { "" };
            info!("listening for {service}{over} on {}", listener.local_addr());
            let (amqp, http) = (amqp.clone(), http.clone());
            match service {
                Service::Amqp => listeners.spawn(
                    listener.run(timeout, move |stream, peer| amqp.clone().serve(stream, peer)),
                ),
                Service::Management => {
                    listeners.spawn(listener.run(timeout, move |stream, peer| {
                        http.clone().serve_management(stream, peer)
                    }))
                }
                Service::Prometheus => {
                    listeners.spawn(listener.run(timeout, move |stream, peer| {
                        http.clone().serve_prometheus(stream, peer)
                    }))
                }
            };
        }
        listeners.spawn(http.clone().keep_history());
        OpenDoors { listeners, amqp, http, _access }
    }
}

impl OpenDoors {
    /// Once the listeners are gone, only connections share the servers.
    pub(super) fn has_connections(&self) -> bool {
        Arc::strong_count(&self.amqp) > 1 || Arc::strong_count(&self.http) > 1
    }
}

/// Where this machine reaches the service's first listener, with TLS or without.
pub(super) fn find(doors: &[Listening], service: Service, is_tls: bool) -> Option<SocketAddr> {
    let door = doors.iter().find(|door| door.service == service && door.tls.is_some() == is_tls)?;
    Some(reachable(door.address))
}

fn amqp_options(node: &Node, config: &Config) -> amqp::Options {
    amqp::Options {
        mechanisms: config.auth_mechanisms.clone(),
        handshake_timeout: config.handshake_timeout,
        heartbeat_secs: config.heartbeat_secs,
        frame_max: config.frame_max,
        channel_max: config.channel_max,
        max_message_size: config.max_message_size,
        consumer_max_per_channel: config.consumer_max_per_channel,
        max_transaction_bytes: (node.settings().memory_limit / 4).min(256 << 20) as usize,
    }
}

fn http_options(config: &Config, access: &LocalAccess, listeners: Vec<Listening>) -> http::Options {
    http::Options {
        path_prefix: config.management.path_prefix.clone(),
        cors_origins: config.management_cors_origins.clone(),
        max_body_size: config.management_max_body_size,
        max_message_size: config.max_message_size,
        token: access.token.as_str().into(),
        metrics_path: config.prometheus.path_prefix.clone(),
        metrics_per_object: config.prometheus_per_object,
        listeners,
        data_dir: config.data_dir.clone(),
        measure_process: || Process {
            resident_bytes: machine::resident_memory(),
            open_files: machine::open_files().unwrap_or(0),
            max_files: rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX),
        },
    }
}
