//! A node's totals, and its metrics for Prometheus under RabbitMQ's names.
//!
//! Nothing is registered or sampled: each scrape reads the counters where they are kept.

mod families;
mod overview;
mod scope;
mod text;

use leveret_broker::Node;

use self::families::{connections, node, queues, topology, traffic};
pub use self::overview::Overview;
pub use self::scope::Endpoint;
use self::scope::Scope;
use self::text::Page;

/// Of what [`render`] gives.
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// What only the node's owner can ask the system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Process {
    pub resident_bytes: u64,
    pub open_files: u64,
    pub max_files: u64,
}

/// One scrape, in the Prometheus text format. It locks each queue and connection in turn, so call
/// it where a thread may block.
pub fn render(node: &Node, process: Process, endpoint: Endpoint<'_>) -> String {
    let scope = Scope::new(endpoint);
    let (mut queues, mut connections) = (queues::Rows::new(node), connections::Rows::default());
    let overview = Overview::gather_with(node, |sighting| {
        connections.note(&scope, &sighting);
        queues.note(&scope, &sighting);
    });
    let mut page = Page::new(&scope);
    node::write(&mut page, node, process, &overview);
    traffic::write(&mut page, &overview);
    queues.write(&mut page, &overview);
    connections.write(&mut page);
    topology::write(&mut page, node);
    page.finish()
}
