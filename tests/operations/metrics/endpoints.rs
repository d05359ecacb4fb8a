//! Series for each object, and the choice among them.

use crate::fixtures::Site;
use crate::support::queue;

/// `orders` holds one message in `/`, and two in `a shop`.
fn site(settings: &str) -> Site {
    let site = Site::with(settings);
    site.edit_vhost("a shop", |_| ());
    for (vhost, bodies) in [("/", &["a"][..]), ("a shop", &["a", "b"])] {
        let channel = site.channel_in(vhost);
        channel.send(channel.declare(queue("orders")), bodies);
        channel.round_trip();
    }
    site
}

const READY: [(&str, u32); 2] = [
    (r#"queue_messages_ready{vhost="/",queue="orders"}"#, 1),
    (r#"queue_messages_ready{vhost="a shop",queue="orders"}"#, 2),
];

#[test]
fn the_main_page_sums_and_names_no_object() {
    let scrape = site("").scrape("/metrics");

    scrape.assert("rabbitmq_", &[("queue_messages_ready", 3)]);
    assert!(!scrape.samples.keys().any(|series| series.contains("orders")));
}

#[test]
fn per_object_has_each_queue_connection_and_channel() {
    let site = site("");
    let channel = site.channel();
    channel.prefetch(7);

    let scrape = site.scrape("/metrics/per-object");

    scrape.assert("rabbitmq_", &READY);
    let name = site.node().connections()[0].name.clone();
    let channels = format!("connection_channels{{connection=\"{name}\"}}");
    let prefetch = format!("consumer_prefetch{{channel=\"{name} (1)\"}}");
    let received = ("global_messages_received_total", 3);
    scrape.assert("rabbitmq_", &[(&channels, 1), (&prefetch, 7), received]);
    assert!(scrape.get("rabbitmq_connection_incoming_bytes_total") > 100.0);
}

#[test]
fn the_main_page_can_be_moved_and_made_per_object() {
    let site = site("prometheus.path = /stats\nprometheus.return_per_object_metrics = true");
    site.scrape("/stats").assert("rabbitmq_", &READY);
}

#[test]
fn detailed_has_only_the_families_and_vhosts_that_are_asked_for() {
    let site = site("");
    let scrape = |query| site.scrape(&format!("/metrics/detailed?{query}"));

    assert_eq!(scrape("").samples.len(), 2);
    scrape("family=queue_coarse_metrics").assert("rabbitmq_detailed_", &READY);

    let shop = scrape("family=queue_consumer_count&family=nonsense&vhost=a%20shop&vhost=%ff");
    let consumers = r#"rabbitmq_detailed_queue_consumers{vhost="a shop",queue="orders"}"#;
    assert_eq!((shop.samples.len(), shop.get(consumers)), (3, 0.0));

    let overlapping = scrape("family=queue_consumer_count&family=queue_metrics&vhost=%2F");
    overlapping.assert("rabbitmq_detailed_queue_", &[("consumers", 0), ("messages_bytes", 1)]);
    let own = scrape("family=leveret_queue_metrics&vhost=/");
    own.assert("leveret_detailed_", &[("queue_messages_delayed", 0)]);
}

#[test]
fn detailed_lists_vhosts_and_exchanges() {
    let site = site("");
    site.channel().bind("orders", "amq.topic", "#");
    let families = "family=vhost_status&family=exchange_names&family=exchange_bindings";

    let scrape = site.scrape(&format!("/metrics/detailed?{families}&vhost=/"));

    let topic = r#"{vhost="/",exchange="amq.topic",type="topic"}"#;
    let [name, bindings] = ["name", "bindings"].map(|what| format!("exchange_{what}{topic}"));
    scrape.assert("rabbitmq_cluster_", &[("vhost_status", 1), (&name, 1), (&bindings, 1)]);
}

#[test]
fn names_stay_inside_their_labels() {
    let site = Site::start();
    let vhost = "two\nlines";
    site.edit_vhost(vhost, |_| ());
    site.channel_in(vhost).declare(queue(r#"é\"} 9"#));

    let scrape = site.scrape("/metrics/per-object");

    let series = r#"rabbitmq_queue_consumers{vhost="two\nlines",queue="é\\\"} 9"}"#;
    assert_eq!(scrape.series_of("rabbitmq_queue_consumers"), [series]);
}

#[test]
fn a_web_page_that_has_pointed_its_name_at_loopback_gets_nothing() {
    let response = site("").fetch_metrics("/metrics/per-object", "rebound.example:15692");

    assert!(response.contains(" 403 ") && !response.contains("orders"), "{response}");
}
