//! The HTTP front door: RabbitMQ's management API, and the endpoint that Prometheus scrapes.
//!
//! A request passes the `guard`, which knows who is calling, and becomes a `call` to one of the
//! handlers in `api`. Handlers are plain functions that run off the connections' threads.

mod api;
mod call;
mod connection;
mod guard;
mod history;
mod listing;
mod prometheus;

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use leveret_broker::Node;
use leveret_metrics::Process;
use leveret_net::{Peer, Secret, Stream, Tls};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use self::history::History;

/// How many handlers may run at once. The other requests wait their turn.
const HANDLERS: usize = 16;
/// Apart from those, since a scrape needs no login.
const SCRAPES: usize = 2;
/// How many large bodies may be in memory at once.
const UPLOADS: usize = 4;
/// How long a client may neither ask nor read.
const CLIENT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Options {
    /// Empty, or with a `/` at its start and none at its end.
    pub path_prefix: String,
    /// `*` stands for every origin.
    pub cors_origins: Vec<String>,
    pub max_body_size: usize,
    pub max_message_size: usize,
    /// Whoever shows it from this machine is the operator.
    pub token: Secret,
    pub metrics_path: String,
    pub metrics_per_object: bool,
    /// These are only reported.
    pub listeners: Vec<Listening>,
    pub data_dir: PathBuf,
    pub measure_process: fn() -> Process,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Amqp,
    Management,
    Prometheus,
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Amqp => "AMQP 0-9-1",
            Self::Management => "the HTTP API",
            Self::Prometheus => "Prometheus",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Listening {
    pub service: Service,
    pub address: SocketAddr,
    pub tls: Option<Arc<Tls>>,
}

impl Listening {
    /// As RabbitMQ names it.
    fn protocol(&self) -> &'static str {
        match (self.service, self.tls.is_some()) {
            (Service::Amqp, false) => "amqp",
            (Service::Amqp, true) => "amqp/ssl",
            (Service::Management, false) => "http",
            (Service::Management, true) => "https",
            (Service::Prometheus, false) => "http/prometheus",
            (Service::Prometheus, true) => "https/prometheus",
        }
    }
}

pub struct Server {
    node: Arc<Node>,
    options: Options,
    /// Ends the connections, and is how an administrator stops the broker.
    stopping: watch::Sender<bool>,
    routes: Router,
    turns: Arc<Semaphore>,
    scrapes: Arc<Semaphore>,
    uploads: Arc<Semaphore>,
    history: History,
    /// Held while a user or a virtual host is read and written back, so that no change is lost.
    editing: Mutex<()>,
}

impl Server {
    pub fn new(node: Arc<Node>, options: Options, stopping: watch::Sender<bool>) -> Arc<Self> {
        let [turns, scrapes, uploads] =
            [HANDLERS, SCRAPES, UPLOADS].map(|most| Arc::new(Semaphore::new(most)));
        let (routes, history) = (api::routes(), History::default());
        Arc::new(Self {
            node,
            options,
            stopping,
            routes,
            turns,
            scrapes,
            uploads,
            history,
            editing: Mutex::default(),
        })
    }

    /// Serves the API on one connection, to its end.
    pub async fn serve_management(self: Arc<Self>, stream: Stream, peer: Peer) {
        self.serve(stream, move |server, request| guard::answer(server, peer.clone(), request))
            .await;
    }

    /// Serves the metrics on one connection, to its end.
    pub async fn serve_prometheus(self: Arc<Self>, stream: Stream, peer: Peer) {
        let is_local = peer.local.ip().is_loopback();
        self.serve(stream, move |server, request| prometheus::answer(server, is_local, request))
            .await;
    }

    /// Takes the samples that rates come from, until it is dropped.
    pub async fn keep_history(self: Arc<Self>) {
        history::keep(self).await;
    }

    async fn serve<F: Future<Output = Response>>(
        self: Arc<Self>,
        stream: Stream,
        answer: impl Fn(Arc<Self>, Request) -> F,
    ) {
        let answer = |request| answer(self.clone(), request);
        connection::serve(stream, CLIENT_PATIENCE, self.stopping.subscribe(), answer).await;
    }
}
