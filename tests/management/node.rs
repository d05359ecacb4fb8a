//! The overview, the node, health checks and rates.

use serde_json::json;

use crate::fixture::{Server, assert_has, column};
use crate::support::eventually;

#[test]
fn the_node_describes_itself() {
    let server = Server::start();
    server.put("cluster-name", json!({"name": "west"})).is(204);
    let overview = server.read("overview");
    assert_has(&overview, json!({"cluster_name": "west", "product_name": "Leveret"}));
    let protocols = json!(["amqp", "http", "http/prometheus"]);
    assert_eq!(column(&overview["listeners"], "protocol"), protocols);

    let node = server.read(&format!("nodes/{}", overview["node"].as_str().unwrap()));
    assert_has(&node, json!({"running": true, "os_pid": std::process::id().to_string()}));
    for key in ["mem_used", "mem_limit", "fd_used", "fd_total"] {
        assert!(node[key].as_u64().unwrap() > 0, "{key}");
    }
    server.get("nodes/other@host").is(404);
}

#[test]
fn health_checks_pass_and_fail() {
    let server = Server::configured("connection_max = 1");
    let check = |name: &str| server.get(&format!("health/checks/{name}"));
    let port = format!("port-listener/{}", server.broker.amqp_addr().port());
    for name in ["alarms", "ready-to-serve-clients", "protocol-listener/amqp091,http", &port] {
        assert_eq!(check(name).is(200)["status"], "ok");
    }
    assert_eq!(server.read("aliveness-test/%2F"), json!({"status": "ok"}));
    assert_has(&check("port-listener/1").is(503), json!({"status": "failed", "missing": 1}));
    assert_eq!(check("protocol-listener/amqp,mqtt").is(503)["missing"], json!(["mqtt"]));
    let _only = server.amqp().connect();
    check("ready-to-serve-clients").fails(503, "limit");
}

#[test]
fn deprecated_features_in_use_are_found() {
    let server = Server::start();
    assert_eq!(server.read("deprecated-features/used"), json!([]));
    server.put("queues/%2F/q", json!({"durable": false})).is(201);
    let used = server.read("deprecated-features/used");
    assert_eq!(column(&used, "name"), json!(["transient_nonexcl_queues"]));
}

#[test]
fn rates_and_their_history_follow_the_traffic() {
    let server = Server::start();
    let ann = server.user("ann", "management", [""; 3]);
    server.queue("q", json!({}));
    let history = "msg_rates_age=60&msg_rates_incr=5";
    let details = |api: &crate::fixture::Api, path: &str| {
        api.read(&format!("{path}?{history}"))["message_stats"]["publish_details"].take()
    };
    eventually(true, || details(&server, "overview")["samples"][0].is_object());
    server.amqp().fill("q", &["m"; 100]);
    eventually(json!(100), || details(&server, "overview")["samples"][0]["sample"].take());

    for (api, path) in [(&*server, "queues/%2F/q"), (&server, "vhosts/%2F"), (&ann, "overview")] {
        let details = details(api, path);
        let [new, old] = [0, 1].map(|at| &details["samples"][at]);
        let change = |key: &str| new[key].as_f64().unwrap() - old[key].as_f64().unwrap();
        let rate = change("sample") * 1000.0 / change("timestamp");
        assert_eq!(new["sample"], 100);
        assert!((details["rate"].as_f64().unwrap() - rate).abs() < 0.1, "{details}");
        assert!(details["avg_rate"].as_f64().unwrap() > 0.0, "{details}");
    }
    assert_eq!(server.read("queues/%2F/q")["messages_details"].get("samples"), None);
    server.get("overview?lengths_age=60&lengths_incr=0").fails(400, "lengths_incr");
}
