//! Reads every object's numbers at intervals, holding one lock at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use leveret_broker::{Activity, Sighting};
use leveret_core::queue::Status;
use leveret_metrics::Overview;
use tokio::time::MissedTickBehavior;

use super::{INTERVAL_MS, RETENTION_MS, Reading, Samples};
use crate::Server;

/// A node with more queues and connections than this is sampled only while someone is looking.
const ALWAYS_SAMPLED: usize = 10_000;

pub(crate) async fn keep(server: Arc<Server>) {
    let mut interval = tokio::time::interval(Duration::from_millis(INTERVAL_MS));
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        interval.tick().await;
        let server = server.clone();
        _ = tokio::task::spawn_blocking(move || sample(&server)).await;
    }
}

fn sample(server: &Server) {
    let Server { node, history, options, .. } = server;
    let (now, vhosts) = (node.now().0, node.vhosts());
    let queues: usize = vhosts.iter().map(|vhost| vhost.queue_count()).sum();
    let is_wanted = queues + node.connection_count() <= ALWAYS_SAMPLED
        || now.saturating_sub(history.watched_at.load(Relaxed)) < RETENTION_MS;
    let clock_went_back = history.samples.lock().rounds.back().is_some_and(|&last| last >= now);
    if !is_wanted || clock_went_back {
        *history.samples.lock() = Samples::default();
        return;
    }
    let record = |reading| history.samples.lock().record(now, reading);
    let overview = Overview::gather_with(node, |sighting| {
        if let Sighting::Connection(entry, report) = &sighting {
            record(Reading::connection(entry, report));
            report.channels.iter().for_each(|channel| record(Reading::channel(entry, channel)));
        }
    });
    record(Reading::overview(&overview));
    record(Reading::node(node, &(options.measure_process)()));
    for vhost in vhosts {
        record(Reading::vhost(&vhost, |queue, report| {
            // A queue that has never been used is not even looked up.
            if report.activity != Activity::default() || report.status != Status::default() {
                record(Reading::queue(queue, report));
            }
        }));
    }
    history.samples.lock().finish_round(now);
}
