//! The broker's settings, read from RabbitMQ's `rabbitmq.conf` format.
//!
//! `sources` finds and reads the files, `syntax` splits them into settings, and `resolve` applies
//! each setting as the table in `schema` directs.

mod error;
mod key;
mod resolve;
mod schema;
mod setting;
mod sources;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tracing::level_filters::LevelFilter;

pub use error::ConfigError;
pub use sources::Environment;
use sources::Sources;

/// Everything that a node is started with.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `[::]` stands for every interface, IPv4 ones included.
    pub amqp_listeners: Vec<SocketAddr>,
    pub tcp: TcpOptions,
    pub handshake_timeout: Duration,
    /// Zero proposes no heartbeats.
    pub heartbeat_secs: u16,
    pub frame_max: u32,
    pub channel_max: u16,
    pub max_message_size: usize,
    pub default_user: String,
    pub default_pass: Secret,
    pub default_vhost: String,
    /// Users who may connect only from this machine.
    pub loopback_users: Vec<String>,
    pub cluster_name: Option<String>,
    /// In bytes.
    pub disk_free_limit: u64,
    pub log_level: LevelFilter,
    pub data_dir: PathBuf,
    pub node_name: String,
}

/// Socket options for listeners and the connections that they accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TcpOptions {
    pub backlog: u32,
    pub nodelay: bool,
    pub keepalive: bool,
    /// `None` leaves the size to the kernel.
    pub send_buffer: Option<usize>,
    pub receive_buffer: Option<usize>,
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
            tcp: TcpOptions::default(),
            handshake_timeout: Duration::from_secs(10),
            heartbeat_secs: 60,
            frame_max: 128 << 10,
            channel_max: 2047,
            max_message_size: 16 << 20,
            default_user: "guest".into(),
            default_pass: "guest".into(),
            default_vhost: "/".into(),
            loopback_users: vec!["guest".into()],
            cluster_name: None,
            disk_free_limit: 50_000_000,
            log_level: LevelFilter::INFO,
            data_dir: dirs::data_local_dir().unwrap_or_default().join("leveret"),
            node_name: format!("leveret@{}", gethostname::gethostname().to_string_lossy()),
        }
    }
}

impl Default for TcpOptions {
    fn default() -> Self {
        Self {
            // RabbitMQ's 128 overflows when many clients reconnect at once.
            backlog: 4096,
            nodelay: true,
            keepalive: false,
            send_buffer: None,
            receive_buffer: None,
        }
    }
}

/// Text that must not reach a log: it has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
