//! The listeners, and the protocol that each one speaks.

use std::net::SocketAddr;
use std::sync::Arc;

use leveret_broker::Node;
use leveret_net::{Listener, Tls};
use leveret_serve_amqp::{Options, Server};
use tokio::task::JoinSet;
use tracing::info;

use super::BrokerError;
use crate::config::Config;

/// Bound, and not yet answering.
pub(super) struct Doors {
    amqp: Vec<Listener>,
    pub(super) certificates: Vec<Arc<Tls>>,
}

/// The listeners' tasks, and what their connections share.
pub(super) struct OpenDoors {
    pub(super) listeners: JoinSet<()>,
    amqp: Arc<Server>,
}

impl Doors {
    pub(super) fn bind(config: &Config) -> Result<Self, BrokerError> {
        let tls = config.tls.as_ref().map(Tls::load).transpose()?;
        let plain = config.amqp_listeners.iter().map(|&address| (address, None));
        let secure = config.amqp_tls_listeners.iter().map(|&address| (address, tls.clone()));
        let bind = |(address, tls)| Listener::bind(address, config.tcp, tls, config.proxy_protocol);
        let amqp = plain.chain(secure).map(bind).collect::<Result<_, _>>()?;
        Ok(Self { amqp, certificates: tls.into_iter().collect() })
    }

    pub(super) fn amqp_addresses(&self, tls: bool) -> Vec<SocketAddr> {
        self.amqp
            .iter()
            .filter(|listener| listener.is_tls() == tls)
            .map(Listener::local_addr)
            .collect()
    }

    /// Needs a runtime.
    pub(super) fn open(self, node: &Arc<Node>, config: &Config) -> OpenDoors {
        let options = Options {
            mechanisms: config.auth_mechanisms.clone(),
            handshake_timeout: config.handshake_timeout,
            heartbeat_secs: config.heartbeat_secs,
            frame_max: config.frame_max,
            channel_max: config.channel_max,
            max_message_size: config.max_message_size,
            consumer_max_per_channel: config.consumer_max_per_channel,
            max_transaction_bytes: (node.settings().memory_limit / 4).min(256 << 20) as usize,
        };
        let amqp = Arc::new(Server { node: node.clone(), options });
        let mut listeners = JoinSet::new();
        for listener in self.amqp {
            let over = if listener.is_tls() { " over TLS" } else { "" };
            info!("listening for AMQP 0-9-1{over} on {}", listener.local_addr());
            let server = amqp.clone();
            let serve = move |stream, peer| server.clone().serve(stream, peer);
            listeners.spawn(listener.run(config.handshake_timeout, serve));
        }
        OpenDoors { listeners, amqp }
    }
}

impl OpenDoors {
    /// Once the listeners are gone, only connections share the server.
    pub(super) fn has_connections(&self) -> bool {
        Arc::strong_count(&self.amqp) > 1
    }
}
