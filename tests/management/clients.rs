//! Connections, channels and consumers.

use serde_json::{Value, json};

use crate::fixture::{Server, assert_has, column};
use crate::support::ids::NO_METHOD;
use crate::support::{connection_error, eventually};

fn path(kind: &str, object: &Value) -> String {
    let name = object["name"].as_str().unwrap();
    format!("{kind}/{}", name.replace(' ', "%20").replace('>', "%3E"))
}

#[test]
fn a_consumer_shows_at_once_wherever_it_belongs() {
    let server = Server::start();
    server.queue("q", json!({}));
    ["a", "b", "c"].iter().for_each(|body| _ = server.publish("q", body).is(200));
    let channel = server.amqp().channel();
    channel.prefetch(2);
    let consumer = channel.consume("q");
    consumer.expect(&["a", "b"]);

    let connection = server.read("connections")[0].clone();
    let expected = json!({
        "user": "guest", "vhost": "/", "state": "running", "protocol": "AMQP 0-9-1",
        "channels": 1, "ssl": false, "peer_host": "127.0.0.1", "auth_mechanism": "PLAIN",
        "port": server.broker.amqp_addr().port(),
    });
    assert_has(&server.read(&path("connections", &connection)), expected);
    let channels = server.read(&(path("connections", &connection) + "/channels"));
    let details = server.read(&path("channels", &channels[0]));
    let expected = json!({
        "prefetch_count": 2, "consumer_count": 1, "messages_unacknowledged": 2,
        "connection_details": {"name": connection["name"]},
    });
    assert_has(&details, expected);

    let (consumers, queue) = (server.read("consumers/%2F"), server.read("queues/%2F/q"));
    let expected = json!({"consumer_tag": consumer.tag, "queue": {"name": "q"}, "active": true});
    assert_has(&consumers[0], expected);
    assert_eq!([&details["consumer_details"], &queue["consumer_details"]], [&consumers; 2]);
    assert_has(&queue, json!({"messages": 3, "messages_unacknowledged": 2, "consumers": 1}));
    let totals = json!({
        "object_totals": {"connections": 1, "channels": 1, "consumers": 1, "queues": 1},
        "queue_totals": {"messages_ready": 1, "messages_unacknowledged": 2},
        "message_stats": {"publish": 3, "deliver_get": 2},
    });
    assert_has(&server.read("overview"), totals);
}

#[test]
fn a_user_sees_and_closes_only_their_own_and_a_monitor_only_sees() {
    let server = Server::start();
    let [ann, monitor] = [("ann", "management"), ("mo", "monitoring")]
        .map(|(name, tag)| server.user(name, tag, [".*"; 3]));
    let (_guests, anns) = (server.amqp().channel(), server.amqp_as("ann").channel());
    assert_eq!(column(&ann.read("connections"), "user"), json!(["ann"]));
    assert_eq!(column(&ann.read("vhosts/%2F/channels"), "user"), json!(["ann"]));
    assert_eq!(column(&monitor.read("channels?sort=user"), "user"), json!(["ann", "guest"]));

    let guests = path("connections", &monitor.read("connections/username/guest")[0]);
    let guests_channel = path("channels", &monitor.read(&format!("{guests}/channels"))[0]);
    for answer in [ann.get(&guests), ann.get(&guests_channel), monitor.delete(&guests)] {
        answer.fails(401, "not authorised");
    }
    let own = path("connections", &ann.read("connections")[0]);
    anns.refuses(
        |_| {
            ann.header("x-reason", "going home").delete(&own).is(204);
            eventually(404, || server.get(&own).status);
        },
        &connection_error(320, NO_METHOD, "going home"),
    );
    server.delete("connections/username/guest").is(204);
    eventually(json!([]), || server.read("connections"));
}
