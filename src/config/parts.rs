//! The types of those fields of [`super::Config`] that are more than a number or a name.

use std::net::SocketAddr;
use std::path::PathBuf;

use leveret_net::TlsOptions;
use tracing::level_filters::LevelFilter;

/// Where an HTTP service listens. The default is nowhere.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HttpConfig {
    pub listener: Option<SocketAddr>,
    pub tls: Option<(SocketAddr, TlsOptions)>,
    /// Empty, or with a `/` at its start and none at its end. For Prometheus it is the path of
    /// the metrics themselves, `/metrics` by default.
    pub path_prefix: String,
}

/// An amount that may be given as a share of the machine's memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    Bytes(u64),
    OfMemory(f64),
}

impl Share {
    pub fn bytes(&self, total_memory: u64) -> u64 {
        match *self {
            Self::Bytes(bytes) => bytes,
            Self::OfMemory(share) => (total_memory as f64 * share) as u64,
        }
    }
}

/// Where log lines go. With neither output, nothing is logged.
#[derive(Clone, Debug, PartialEq)]
pub struct LogConfig {
    /// Standard error.
    pub console: Option<LogOutput>,
    pub file: Option<(PathBuf, LogOutput)>,
    /// Allows colour when the console is a terminal.
    pub colour: bool,
}

impl Default for LogConfig {
    fn default() -> Self {
        Self { console: Some(LogOutput::default()), file: None, colour: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogOutput {
    pub level: LevelFilter,
    pub format: LogFormat,
}

impl Default for LogOutput {
    fn default() -> Self {
        Self { level: LevelFilter::INFO, format: LogFormat::Text }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}
