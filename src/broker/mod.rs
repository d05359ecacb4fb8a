//! A whole broker: the node, its threads and its listeners.

mod definitions;
mod doors;
mod error;
mod local_access;
mod node;
mod threads;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use leveret_broker::Node;
use leveret_net::Tls;
use leveret_serve_http::{Listening, Service};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;
use tokio::sync::watch;
use tracing::{error, info};

use self::doors::Doors;
pub use self::error::BrokerError;
use self::threads::Threads;
use crate::config::{Config, HttpConfig};

/// Runs on threads of its own, so it can be used with or without an async runtime. Dropping it
/// stops it cleanly.
pub struct Broker {
    config: Config,
    node: Arc<Node>,
    listeners: Vec<Listening>,
    management: SocketAddr,
    certificates: Vec<Arc<Tls>>,
    stopping: watch::Sender<bool>,
    thread: Option<JoinHandle<Result<(), BrokerError>>>,
    /// Last, so that it is removed once its files are closed.
    temporary: Option<TempDir>,
}

impl Broker {
    /// Returns once the data is recovered and every listener is bound.
    pub fn start(config: Config) -> Result<Self, BrokerError> {
        let (node, chores) = node::open(&config)?;
        let doors = Doors::bind(&config)?;
        node::set_up(&node, &config)?;
        let (listeners, management) = (doors.configured.clone(), doors.local);
        let certificates = doors.certificates.clone();

        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.thread_name("connections").enable_all().build();
        let runtime = runtime.map_err(BrokerError::system("start the runtime"))?;
        let stopping = watch::Sender::new(false);
        let doors = {
            let _context = runtime.enter();
            doors.open(&node, &config, &stopping)
        };
        let threads =
            Threads { node: node.clone(), chores, runtime, doors, stopping: stopping.clone() };
        let thread = thread::Builder::new().name("broker".into()).spawn(|| threads.run());
        let thread = Some(thread.map_err(BrokerError::system("start a thread"))?);
        Ok(Self {
            config,
            node,
            listeners,
            management,
            certificates,
            stopping,
            thread,
            temporary: None,
        })
    }

    /// With default settings, on free loopback ports, in a folder that goes when it is dropped.
    pub fn start_temporary() -> Result<Self, BrokerError> {
        let folder = tempfile::tempdir().map_err(BrokerError::system("make a temporary folder"))?;
        let mut broker = Self::start(Config {
            amqp_listeners: vec![(Ipv4Addr::LOCALHOST, 0).into()],
            management: HttpConfig {
                listener: Some((Ipv4Addr::LOCALHOST, 0).into()),
                ..HttpConfig::default()
            },
            prometheus: HttpConfig::default(),
            data_dir: folder.path().into(),
            ..Config::default()
        })?;
        broker.temporary = Some(folder);
        Ok(broker)
    }

    /// Checks what reading the configuration does not: patterns, definitions and certificates.
    pub fn check(config: &Config) -> Result<(), BrokerError> {
        node::hashing(config)?;
        node::default_permission(config)?;
        definitions::read(config)?;
        let http = [&config.management.tls, &config.prometheus.tls].into_iter().flatten();
        for options in config.tls.iter().chain(http.map(|(_, options)| options)) {
            Tls::load(options)?;
        }
        Ok(())
    }

    /// Where this machine reaches the first plain AMQP listener. Panics if there is none.
    pub fn amqp_addr(&self) -> SocketAddr {
        doors::find(&self.listeners, Service::Amqp, false)
            .expect("the configuration has no plain AMQP listener")
    }

    /// Likewise for the first one with TLS.
    pub fn amqp_tls_addr(&self) -> Option<SocketAddr> {
        doors::find(&self.listeners, Service::Amqp, true)
    }

    /// Where this machine reaches the HTTP API without TLS, which it always can.
    pub fn management_addr(&self) -> SocketAddr {
        self.management
    }

    /// Likewise with TLS, if that is configured.
    pub fn management_tls_addr(&self) -> Option<SocketAddr> {
        doors::find(&self.listeners, Service::Management, true)
    }

    /// Where this machine reaches the metrics without TLS, if that is configured.
    pub fn prometheus_addr(&self) -> Option<SocketAddr> {
        doors::find(&self.listeners, Service::Prometheus, false)
    }

    /// For the default user and virtual host, at [`Self::amqp_addr`].
    pub fn amqp_url(&self) -> String {
        let Config { default_user, default_pass, default_vhost, .. } = &self.config;
        let [user, password, vhost] = [default_user, default_pass.expose(), default_vhost]
            .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
        format!("amqp://{user}:{password}@{}/{vhost}", self.amqp_addr())
    }

    /// For looking at queues and managing users without a client.
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// Reads the certificates again. A listener whose new ones are bad keeps its old ones.
    pub fn reload_certificates(&self) {
        for tls in &self.certificates {
            match tls.reload() {
                Ok(()) => info!("certificates reloaded"),
                Err(cause) => error!("keeping the old certificates: {cause}"),
            }
        }
    }

    /// Ends when the broker begins to stop by itself. [`Self::stop`] then says why.
    pub async fn stopping(&self) {
        _ = self.stopping.subscribe().wait_for(|stop| *stop).await;
    }

    /// Closes every connection and saves all. An error may be one that stopped it earlier.
    pub fn stop(mut self) -> Result<(), BrokerError> {
        self.finish()
    }

    fn finish(&mut self) -> Result<(), BrokerError> {
        self.stopping.send_replace(true);
        self.thread
            .take()
            .map_or(Ok(()), |thread| thread.join().map_err(|_| BrokerError::Panicked)?)
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.finish().unwrap_or_else(|cause| error!("{cause}"));
    }
}

/// Loopback in place of every interface.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}
