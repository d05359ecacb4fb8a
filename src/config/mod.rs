//! The broker's settings, read from RabbitMQ's `rabbitmq.conf` format.
//!
//! `sources` finds and reads the files, `syntax` splits them into settings, and `resolve` applies
//! each setting to a `draft`, as the tables in `schema` direct.

mod draft;
mod error;
mod key;
mod parts;
mod resolve;
mod schema;
mod setting;
mod sources;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use leveret_net::{Secret, TcpOptions, TlsOptions};

pub use error::ConfigError;
pub use leveret_serve_amqp::Mechanism;
pub use parts::{HttpConfig, LogConfig, LogFormat, LogOutput, Share};
pub use sources::Environment;
use sources::Sources;

/// Everything that a node is started with.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `[::]` stands for every interface, IPv4 ones included.
    pub amqp_listeners: Vec<SocketAddr>,
    pub amqp_tls_listeners: Vec<SocketAddr>,
    /// For `amqp_tls_listeners`, and present when there is one.
    pub tls: Option<TlsOptions>,
    /// AMQP connections must begin with a PROXY header.
    pub proxy_protocol: bool,
    /// In the order that clients are offered them.
    pub auth_mechanisms: Vec<Mechanism>,
    pub tcp: TcpOptions,
    pub handshake_timeout: Duration,
    /// Zero proposes no heartbeats.
    pub heartbeat_secs: u16,
    pub frame_max: u32,
    pub channel_max: u16,
    pub max_message_size: usize,
    pub default_user: String,
    pub default_pass: Secret,
    pub default_user_tags: Vec<String>,
    /// The default user's patterns: configure, write and read.
    pub default_permissions: [String; 3],
    pub default_vhost: String,
    /// `classic`, `quorum` or `stream`.
    pub default_queue_type: String,
    /// `sha256`, `sha512` or `md5`.
    pub password_hashing: String,
    /// A file, or a folder of files, to import at start-up.
    pub definitions: Option<PathBuf>,
    /// Users who may connect only from this machine.
    pub loopback_users: Vec<String>,
    pub cluster_name: Option<String>,
    pub connection_max: Option<u64>,
    pub vhost_max: Option<u64>,
    pub consumer_max_per_channel: Option<u64>,
    pub memory_limit: Share,
    /// `None` leaves the choice to the node, which knows the size of its disk.
    pub disk_free_limit: Option<Share>,
    pub management: HttpConfig,
    /// `*` stands for every origin.
    pub management_cors_origins: Vec<String>,
    pub management_max_body_size: usize,
    pub prometheus: HttpConfig,
    pub prometheus_per_object: bool,
    pub log: LogConfig,
    pub data_dir: PathBuf,
    pub node_name: String,
}

/// A configuration, with what an operator should be told about it.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub config: Config,
    /// The files that were read, in order.
    pub files: Vec<PathBuf>,
    /// One line for each setting or file that was accepted but has no effect.
    pub notes: Vec<String>,
}

impl Config {
    /// Reads `explicit`, else `$RABBITMQ_CONFIG_FILE`, else `/etc/rabbitmq/rabbitmq.conf` if there
    /// is one; then `conf.d/*.conf` beside it; then the `RABBITMQ_DEFAULT_*` variables.
    pub fn load(explicit: Option<&Path>) -> Result<Loaded, ConfigError> {
        Self::load_in(&Environment::of_process(), explicit)
    }

    /// Like [`Config::load`], with `environment` in place of this process's own.
    pub fn load_in(
        environment: &Environment,
        explicit: Option<&Path>,
    ) -> Result<Loaded, ConfigError> {
        resolve::resolve(Sources::discover(environment, explicit)?, environment)
    }

    /// Reads `text` as if it were the only file. The environment matters only to `$(NAME)`.
    ///
    /// ```
    /// let loaded = leveret::config::Config::parse("heartbeat = 30")?;
    /// assert_eq!(loaded.config.heartbeat_secs, 30);
    /// # Ok::<(), leveret::config::ConfigError>(())
    /// ```
    pub fn parse(text: &str) -> Result<Loaded, ConfigError> {
        resolve::resolve(Sources::from_text(text)?, &Environment::of_process())
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            amqp_listeners: vec![value::all_interfaces(5672)],
            amqp_tls_listeners: Vec::new(),
            tls: None,
            proxy_protocol: false,
            auth_mechanisms: vec![Mechanism::Plain, Mechanism::AmqPlain],
            tcp: TcpOptions::default(),
            handshake_timeout: Duration::from_secs(10),
            heartbeat_secs: 60,
            frame_max: 128 << 10,
            channel_max: 2047,
            // A message is in memory several times over on its way through.
            max_message_size: (crate::machine::total_memory() / 16).min(16 << 20) as usize,
            default_user: "guest".into(),
            default_pass: "guest".into(),
            default_user_tags: vec!["administrator".into()],
            default_permissions: [".*"; 3].map(String::from),
            default_vhost: "/".into(),
            default_queue_type: "classic".into(),
            password_hashing: "sha256".into(),
            definitions: None,
            loopback_users: vec!["guest".into()],
            cluster_name: None,
            connection_max: None,
            vhost_max: None,
            consumer_max_per_channel: None,
            memory_limit: Share::OfMemory(0.6),
            disk_free_limit: None,
            management: HttpConfig {
                listener: Some(value::all_interfaces(15672)),
                ..HttpConfig::default()
            },
            management_cors_origins: Vec::new(),
            management_max_body_size: (crate::machine::total_memory() / 8).min(20_000_000) as usize,
            prometheus: HttpConfig {
                // It has no login.
                listener: Some((Ipv4Addr::LOCALHOST, 15692).into()),
                tls: None,
                path_prefix: "/metrics".into(),
            },
            prometheus_per_object: false,
            log: LogConfig::default(),
            data_dir: dirs::data_local_dir().unwrap_or_default().join("leveret"),
            node_name: format!("leveret@{}", gethostname::gethostname().to_string_lossy()),
        }
    }
}
