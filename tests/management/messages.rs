//! Publishing and getting.

use serde_json::{Value, json};

use crate::fixture::{Server, assert_has, column, fetch, letter};
use crate::support::eventually;

const PUBLISH: &str = "exchanges/%2F/amq.default/publish";
const GET: &str = "queues/%2F/q/get";

fn with_queue(settings: &str) -> Server {
    let server = Server::configured(settings);
    server.queue("q", json!({}));
    server
}

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[key] = value;
    body
}

#[test]
fn every_property_comes_back_and_reaches_amqp() {
    let server = with_queue("");
    let properties = json!({
        "content_type": "a", "content_encoding": "b", "correlation_id": "c", "reply_to": "d",
        "message_id": "e", "type": "f", "app_id": "g", "cluster_id": "h", "user_id": "guest",
        "expiration": "600000", "delivery_mode": 2, "priority": 3, "timestamp": 5_000_000_000_u64,
        "headers": {"n": 1, "list": [true, "é"], "table": {"x": 1.5}},
    });
    let message = with(letter("q", "héllo"), "properties", properties.clone());
    assert_eq!(server.post(PUBLISH, message).is(200), json!({"routed": true}));
    assert_eq!(server.publish("nowhere", "").is(200), json!({"routed": false}));

    let expected = json!([{
        "exchange": "", "routing_key": "q", "redelivered": false, "message_count": 0,
        "payload": "héllo", "payload_bytes": 6, "payload_encoding": "string",
        "properties": properties,
    }]);
    assert_eq!(server.post(GET, fetch(9, "ack_requeue_true")).is(200), expected);
    let delivery = server.amqp().channel().get_no_ack("q").unwrap();
    assert_eq!((delivery.text(), delivery.properties.priority()), ("héllo", Some(3)));
}

#[test]
fn a_binary_body_travels_as_base64_and_can_be_cut_short() {
    let server = with_queue("");
    server.post(PUBLISH, with(letter("q", "YWL/"), "payload_encoding", json!("base64"))).is(200);
    let peek =
        |key, value| server.post(GET, with(fetch(1, "ack_requeue_true"), key, value)).is(200);
    let whole = json!({"payload": "YWL/", "payload_encoding": "base64"});
    assert_has(&peek("count", json!("1"))[0], whole);
    assert_has(&peek("truncate", json!(2))[0], json!({"payload": "ab", "payload_bytes": 3}));
}

#[test]
fn the_ack_mode_decides_what_stays() {
    let server = with_queue("");
    ["a", "b", "c", "d"].iter().for_each(|body| _ = server.publish("q", body).is(200));
    let get = |count, mode| column(&server.post(GET, fetch(count, mode)).is(200), "payload");
    assert_eq!(get(2, "ack_requeue_true"), json!(["a", "b"]));
    assert_eq!(get(3, "reject_requeue_true"), json!(["a", "b", "c"]));
    assert_eq!(get(1, "ack_requeue_false"), json!(["a"]));
    assert_eq!(get(1, "reject_requeue_false"), json!(["b"]));
    assert_has(&server.read("queues/%2F/q"), json!({"messages": 2, "messages_ready": 2}));
    assert_eq!(get(u64::MAX, "ack_requeue_false"), json!(["c", "d"]));
    server.post(GET, fetch(1, "keep")).fails(400, "ack_requeue_true");
}

#[test]
fn a_get_reads_a_backlog_from_disk_and_ends_at_its_bound() {
    let server = with_queue("");
    let body = "x".repeat(1 << 20);
    server.amqp().fill("q", &[body.as_str(); 20]);
    let request = with(fetch(99, "ack_requeue_false"), "truncate", json!(0));
    let taken = || server.post(GET, request.clone()).is(200).as_array().unwrap().len();
    assert_eq!([taken(), taken(), taken()], [16, 4, 0]);
}

#[test]
fn a_bad_message_is_refused_with_the_reason() {
    let server = with_queue("max_message_size = 1024");
    let refuses = |key, value, reason| {
        server.post(PUBLISH, with(letter("q", "!"), key, value)).fails(400, reason);
    };
    refuses("payload", json!("x".repeat(1025)), "larger than configured max size");
    refuses("payload_encoding", json!("base64"), "not base64");
    refuses("routing_key", json!("k".repeat(256)), "255 bytes");
    refuses("properties", Value::Null, "properties");
    refuses("properties", json!({"priority": 256}), "priority");
    refuses("properties", json!({"message_id": "i".repeat(256)}), "message_id");
    refuses("properties", json!({"headers": {"h": null}}), "null_not_allowed");
    refuses("properties", json!({"headers": {"h": "h".repeat(200_000)}}), "at most");
    refuses("properties", json!({"user_id": "ann"}), "user_id");
    server.post("exchanges/%2F/none/publish", letter("q", "")).is(404);
    assert_eq!(server.read("queues/%2F/q")["messages"], 0);

    server.queue("full", json!({"x-max-length": 0, "x-overflow": "reject-publish"}));
    server.publish("full", "m").fails(400, "Check queue limits");
}

#[test]
fn under_an_alarm_a_publish_is_refused_and_health_checks_fail() {
    let server = with_queue("vm_memory_high_watermark.absolute = 1000");
    eventually(503, || server.get("health/checks/alarms").status);
    assert_eq!(server.get("health/checks/local-alarms").body["alarms"][0]["resource"], "memory");
    server.get("aliveness-test/%2F").fails(503, "low on memory");
    assert_eq!(server.read("nodes")[0]["mem_alarm"], true);
    server.publish("q", "m").fails(503, "low on memory");
    assert_eq!(server.post(GET, fetch(1, "ack_requeue_false")).is(200), json!([]));
}
