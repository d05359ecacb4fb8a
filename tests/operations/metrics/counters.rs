//! RabbitMQ's metrics. These tests name each one that its overview dashboard reads.

use std::thread;

use super::scrape::Scrape;
use crate::access::assert_login_refused;
use crate::fixtures::{Site, log_in};
use crate::support::raw::{Socket, frames};
use crate::support::{Broker, consumer, eventually, message, queue, table};

#[test]
fn the_node_says_who_it_is_and_what_it_uses() {
    let limits = "vm_memory_high_watermark.absolute = 4GB\ndisk_free_limit.absolute = 1MB";
    let site = Site::with(&format!("cluster_name = shop\n{limits}"));
    let (node, id) = (&site.node().settings().node_name, site.node().cluster_id().unwrap());

    let scrape = site.scrape("/metrics");

    let identity = format!(
        "identity_info{{rabbitmq_node=\"{node}\",rabbitmq_cluster=\"shop\",\
         rabbitmq_cluster_permanent_id=\"{id}\",rabbitmq_endpoint=\"aggregated\"}}"
    );
    scrape.assert(
        "rabbitmq_",
        &[
            (&identity, 1),
            ("build_info", 1),
            ("resident_memory_limit_bytes", 4_000_000_000),
            ("disk_space_available_limit_bytes", 1_000_000),
            ("alarms_free_disk_space_watermark", 0),
            ("alarms_memory_used_watermark", 0),
        ],
    );
    let get = |name: &str| scrape.get(&format!("rabbitmq_{name}"));
    assert!(get("process_resident_memory_bytes") > 1e6 && get("disk_space_available_bytes") > 1e6);
    assert!((3.0..get("process_max_fds")).contains(&get("process_open_fds")));
    eventually(true, || site.scrape("/metrics").get("rabbitmq_erlang_uptime_seconds") > 0.0);
}

#[test]
fn an_alarm_shows_with_the_publishers_that_it_blocks() {
    let site = Site::with("disk_free_limit.absolute = 100000TB");
    site.scrape("/metrics").assert("rabbitmq_alarms_", &[("free_disk_space_watermark", 1)]);

    let mut publisher = Socket::open(&site);
    publisher.write(frames::publication(1, "q", &[0, 0], b"m"));

    eventually(1.0, || site.scrape("/metrics").get("leveret_connection_blocked"));
}

#[test]
fn objects_and_their_churn_are_counted() {
    let site = Site::start();
    let (connection, passing) = (site.connect(), site.channel());
    let (publisher, listener) = (connection.channel(), connection.channel());
    for name in ["kept", "kept", "gone"] {
        passing.declare(queue(name));
    }
    passing.delete("gone");
    drop(passing);
    assert_login_refused(&site, log_in("guest", "wrong"));
    listener.prefetch(1);
    let consumer = listener.consume("kept");
    publisher.send("kept", &["a", "bb", "ccc"]);
    publisher.round_trip();
    consumer.expect(&["a"]);

    site.scrape("/metrics").assert(
        "rabbitmq_",
        &[
            ("connections", 1),
            ("channels", 2),
            ("queues", 1),
            ("global_publishers", 1),
            ("global_consumers", 1),
            ("queue_messages_ready", 2),
            ("queue_messages_unacked", 1),
            ("queue_messages", 3),
            ("queue_messages_ready_bytes", 5),
            ("queue_messages_bytes", 6),
            ("connections_opened_total", 2),
            ("connections_closed_total", 1),
            ("channels_opened_total", 3),
            ("channels_closed_total", 1),
            ("queues_declared_total", 3),
            ("queues_created_total", 2),
            ("queues_deleted_total", 1),
            ("auth_attempts_succeeded_total", 2),
            ("auth_attempts_failed_total", 1),
        ],
    );
}

#[test]
fn traffic_is_counted_and_outlives_its_connections_and_queues() {
    let site = Site::start();
    let channel = site.channel();
    for name in ["a", "b"] {
        channel.bind(channel.declare(queue(name)), "amq.fanout", "");
    }
    channel.publish(message("amq.direct", "", [0; 101]));
    (0..2).for_each(|_| channel.publish(message("amq.direct", "", [0; 100]).mandatory()));
    site.publish(vec![message("amq.fanout", "", "m"); 5]);
    channel.start(consumer("a").auto_ack(true)).expect(&["m"; 5]);
    channel.requeue(channel.get("b").unwrap().tag);
    (0..2).for_each(|_| assert!(channel.get_no_ack("b").is_some()));
    let deliveries = channel.consume("b").expect(&["m"; 3]);
    channel.ack_up_to(deliveries[2].tag);
    assert!(channel.get("b").is_none());
    let assert_counts = |scrape: Scrape| {
        scrape.assert(
            "rabbitmq_global_messages_",
            &[
                ("received_total{protocol=\"amqp091\"}", 8),
                ("received_confirm_total", 5),
                ("confirmed_total", 5),
                ("routed_total", 10),
                ("unroutable_dropped_total", 1),
                ("unroutable_returned_total", 2),
                ("delivered_total{protocol=\"amqp091\",queue_type=\"rabbit_classic_queue\"}", 11),
                ("delivered_consume_auto_ack_total", 5),
                ("delivered_consume_manual_ack_total", 3),
                ("delivered_get_auto_ack_total", 2),
                ("delivered_get_manual_ack_total", 1),
                ("get_empty_total", 1),
                ("redelivered_total", 1),
                ("acknowledged_total", 3),
            ],
        );
        let bucket = |bound| format!("bucket{{protocol=\"amqp091\",le=\"{bound}\"}}");
        let [small, larger, all] = ["100.0", "1000.0", "+Inf"].map(bucket);
        assert_eq!(scrape.get(&format!("rabbitmq_message_size_bytes_{}", bucket("5e+07"))), 8.0);
        let sizes = [(&*small, 7), (&larger, 8), (&all, 8), ("count", 8), ("sum", 306)];
        scrape.assert("rabbitmq_message_size_bytes_", &sizes);
        scrape.assert("rabbitmq_queue_messages_", &[("published_total", 10), ("acked_total", 3)]);
    };
    assert_counts(site.scrape("/metrics"));

    channel.delete("a");
    drop(channel);
    site.node().delete_vhost("/");
    assert_counts(site.scrape("/metrics"));
}

#[test]
fn no_counter_falls_or_counts_twice_while_connections_and_queues_end() {
    const ROUNDS: u32 = 100;
    let site = Site::start();
    let churn = |broker: &Broker| {
        let dead_letters = table! {
            "x-max-length" => 1, "x-dead-letter-exchange" => "", "x-dead-letter-routing-key" => "dead"
        };
        for _ in 0..ROUNDS {
            let channel = broker.channel();
            let name = channel.declare(queue("").exclusive(true).arguments(dead_letters.clone()));
            channel.send(name, &["m"; 10]);
            assert_eq!(channel.drain(name), ["m"]);
        }
    };
    site.channel().declare(queue("dead"));

    let mut last = site.scrape("/metrics");
    thread::scope(|scope| {
        let client = scope.spawn(|| churn(&site));
        while !client.is_finished() {
            let next = site.scrape("/metrics");
            for (name, before) in last.samples.iter().filter(|(name, _)| name.contains("_total")) {
                assert!(next.samples[name] >= *before, "{name} fell");
            }
            last = next;
        }
    });

    site.scrape("/metrics").assert(
        "",
        &[
            ("rabbitmq_global_messages_received_total", 10 * ROUNDS),
            ("rabbitmq_global_messages_delivered_total", ROUNDS),
            ("leveret_queue_messages_dead_lettered_total{reason=\"maxlen\"}", 9 * ROUNDS),
            ("leveret_queue_messages_dropped_total{reason=\"maxlen\"}", 0),
        ],
    );
}
