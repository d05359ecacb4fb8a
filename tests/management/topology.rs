//! Queues, exchanges and bindings.

use serde_json::json;

use crate::fixture::{Server, assert_has, column, fetch, letter};

#[test]
fn declarations_and_deletions_follow_amqps_rules() {
    let server = Server::start();
    server.queue("q", json!({}));
    server.put("queues/%2F/q", json!({"durable": false})).fails(400, "inequivalent arg 'durable'");
    server.put("queues/%2F/amq.q", json!({})).fails(401, "Access refused.");
    server.put("exchanges/%2F/x", json!({"type": "odd"})).fails(400, "unknown exchange type");
    server.delete("exchanges/%2F/amq.default").is(401);
    assert_has(&server.read("exchanges/%2F/amq.default"), json!({"name": "", "type": "direct"}));

    server.put("exchanges/%2F/x", json!({})).is(201);
    server.post("bindings/%2F/e/x/q/q", json!({})).is(201);
    server.delete("exchanges/%2F/x?if-unused=true").fails(400, "in use");
    server.publish("q", "m").is(200);
    server.delete("queues/%2F/q?if-empty=true").fails(400, "not empty");
    server.delete("queues/%2F/q/contents").is(204);
    server.delete("queues/%2F/q?if-empty=true").is(204);
}

#[test]
fn a_binding_is_found_and_deleted_at_its_location() {
    let server = Server::start();
    server.queue("my%20q", json!({}));
    let base = "bindings/%2F/e/amq.topic/q";
    let bindings = [
        json!({"routing_key": "", "arguments": {}}),
        json!({"routing_key": "a b.#/~+é", "arguments": {}}),
        json!({"routing_key": "k", "arguments": {}}),
        json!({"routing_key": "k", "arguments": {"n": 1}}),
        json!({"routing_key": "k", "arguments": {"n": 2}}),
    ];
    let locations = bindings.each_ref().map(|binding| {
        let answer = server.post(&format!("{base}/my%20q"), binding.clone());
        answer.header("location").unwrap().to_owned()
    });
    assert_eq!(
        locations[..3],
        ["my%20q/~", "my%20q/a%2Bb.%2523%252F%257E%252B%25C3%25A9", "my%20q/k"]
    );
    assert_eq!(column(&server.read("queues/%2F/my%20q/bindings"), "source")[0], "");
    assert_eq!(server.read("exchanges/%2F/amq.topic/bindings/source").as_array().unwrap().len(), 5);

    for (binding, location) in bindings.into_iter().zip(locations) {
        assert_has(&server.read(&format!("{base}/{location}")), binding);
        server.delete(&format!("{base}/{location}")).is(204);
        server.delete(&format!("{base}/{location}")).is(404);
    }
    assert_eq!(column(&server.read("bindings"), "routing_key"), json!(["my q"]));
    server.post(&format!("{base}/none"), json!({})).fails(404, "no queue 'none' in vhost '/'");
}

#[test]
fn an_exchange_is_bound_to_another() {
    let server = Server::start();
    server.post("bindings/%2F/e/amq.topic/e/amq.fanout", json!({"routing_key": "k"})).is(201);
    let inbound = server.read("exchanges/%2F/amq.fanout/bindings/destination");
    assert_has(&inbound[0], json!({"source": "amq.topic", "destination_type": "exchange"}));
    server.delete("bindings/%2F/e/amq.topic/e/amq.fanout/k").is(204);
}

#[test]
fn a_queue_accounts_for_every_message() {
    let server = Server::start();
    server.queue("dead", json!({}));
    let arguments = json!({
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": "dead",
        "x-deduplication-window": 60_000,
    });
    server.queue("q", arguments);
    assert_has(&server.read("queues/%2F/q"), json!({"messages": 0, "oldest_message_age_ms": null}));
    let later = json!({"headers": {"x-deliver-after": 600_000}});
    for properties in [json!({}), json!({"message_id": "1"}), json!({"message_id": "1"}), later] {
        let mut message = letter("q", "four");
        message["properties"] = properties;
        server.post("exchanges/%2F//publish", message).is(200);
    }
    server.post("queues/%2F/q/get", fetch(1, "reject_requeue_false")).is(200);

    let queue = server.read("queues/%2F/q");
    assert!(queue["oldest_message_age_ms"].is_u64());
    let expected = json!({
        "messages": 1,
        "message_bytes": 4,
        "messages_delayed": 1,
        "messages_duplicate": 1,
        "messages_dead_lettered": 1,
        "dead_lettered_by_reason": {"rejected": 1, "expired": 0},
        "messages_dropped": 0,
    });
    assert_has(&queue, expected);
}

#[test]
fn a_delayed_exchange_counts_what_it_holds() {
    let server = Server::start();
    let exchange = json!({"type": "x-delayed-message", "arguments": {"x-delayed-type": "direct"}});
    server.put("exchanges/%2F/later", exchange).is(201);
    let mut message = letter("k", "m");
    message["properties"] = json!({"headers": {"x-delay": 600_000}});
    server.post("exchanges/%2F/later/publish", message).is(200);
    assert_eq!(server.read("exchanges/%2F/later")["messages_delayed"], 1);
}
