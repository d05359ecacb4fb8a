//! Virtual hosts, users, limits, policies, parameters and definitions.

use serde_json::{Value, json};

use crate::fixture::{Server, assert_has, column};

/// Puts, puts again, reads back and deletes.
#[track_caller]
fn assert_life_cycle(server: &Server, path: &str, body: Value, expected: Value) {
    let missing = json!({"error": "Object Not Found", "reason": "Not Found"});
    assert_eq!(server.get(path).is(404), missing);
    assert_eq!(server.put(path, body.clone()).is(201), Value::Null);
    server.put(path, body).is(204);
    assert_has(&server.read(path), expected);
    server.delete(path).is(204);
    assert_eq!(server.delete(path).is(404), missing);
}

#[test]
fn every_kind_of_object_is_made_read_and_deleted() {
    let server = Server::start();
    server.put("users/ann", json!({"tags": ""})).is(201);
    let policy = json!({"pattern": "^a", "definition": {"max-length": 5}, "priority": 2});
    let same = |path, body: Value| assert_life_cycle(&server, path, body.clone(), body);
    same(
        "vhosts/a%2Fb",
        json!({"description": "d", "tags": ["t"], "default_queue_type": "classic"}),
    );
    same("permissions/%2F/ann", json!({"configure": "a", "write": "b", "read": ""}));
    same("policies/%2F/p", policy.clone());
    same("operator-policies/%2F/p", policy.clone());
    same("parameters/operator_policy/%2F/p", json!({"value": policy}));
    same("parameters/vhost-limits/%2F/limits", json!({"value": {"max-queues": 3}}));
    same("global-parameters/g", json!({"value": [1, {"a": true}]}));
    same("queues/%2F/%252F%20é", json!({"durable": true, "arguments": {"x-max-length": 1}}));
    same("exchanges/%2F/x", json!({"type": "topic", "internal": true, "auto_delete": false}));
    let user = json!({"name": "bob", "tags": ["a", "b"], "password": null});
    assert_life_cycle(&server, "users/bob", json!({"password": "p", "tags": "a, b"}), user);
}

#[test]
fn bad_requests_say_what_is_wrong() {
    let server = Server::start();
    server.send("PUT", "queues/%2F/q", "{oops").fails(400, "not valid JSON");
    server.put("users/ann", json!({"password": "p"})).fails(400, "tags");
    server.put("queues/none/q", json!({})).fails(404, "vhost_not_found");
    let patterns = |read| json!({"configure": "", "write": "", "read": read});
    server.put("permissions/%2F/none", patterns("")).fails(400, "vhost_or_user_not_found");
    server.put("permissions/%2F/guest", patterns("(")).fails(400, "regular expression");
    let policy = json!({"pattern": "", "definition": {"ha-mode": "all"}});
    server.put("policies/%2F/p", policy).fails(400, "ha-mode");
    server.put("parameters/shovel/%2F/s", json!({"value": {}})).fails(400, "component");
    server.put("vhost-limits/%2F/max-moons", json!({"value": 1})).fails(400, "unknown limit");
    server.put("vhosts/v", json!({"tracing": true})).fails(400, "tracing");
    server.get("queues/%FF").is(400);
    server.post("queues", json!({})).is(405);
}

#[test]
fn the_maker_of_a_virtual_host_may_use_it() {
    let server = Server::start();
    server.send("PUT", "vhosts/v/", "").is(201);
    assert_has(&server.read("permissions/v/guest"), json!({"configure": ".*", "read": ".*"}));
    assert_eq!(column(&server.read("users/guest/permissions"), "vhost"), json!(["/", "v"]));
    server.put("users/ann", json!({"tags": []})).is(201);
    assert_eq!(column(&server.read("users/without-permissions"), "name"), json!(["ann"]));
}

#[test]
fn topic_permissions_are_cleared_by_exchange_or_all_at_once() {
    let server = Server::start();
    let path = "topic-permissions/%2F/guest";
    for exchange in ["a", "b", "c"] {
        server.put(path, json!({"exchange": exchange, "write": "w", "read": "r"})).is(201);
    }
    server.delete(&format!("{path}/b")).is(204);
    assert_eq!(column(&server.read(path), "exchange"), json!(["a", "c"]));
    server.delete(path).is(204);
    server.get(path).is(404);
}

#[test]
fn limits_take_effect_and_are_lifted_one_at_a_time() {
    let server = Server::start();
    server.put("vhost-limits/%2F/max-queues", json!({"value": 0})).is(204);
    server.put("vhost-limits/%2F/max-connections", json!({"value": "7"})).is(204);
    server.put("queues/%2F/q", json!({})).fails(400, "queue limit");
    server.delete("vhost-limits/%2F/max-queues").is(204);
    server.put("queues/%2F/q", json!({})).is(201);
    let left = json!([{"vhost": "/", "value": {"max-connections": 7}}]);
    assert_eq!(server.read("vhost-limits"), left);

    server.put("user-limits/guest/max-channels", json!({"value": 2})).is(204);
    let limits = json!([{"user": "guest", "value": {"max-channels": 2}}]);
    assert_eq!(server.read("user-limits/guest"), limits);
    server.delete("user-limits/guest/max-channels").is(204);
    assert_eq!(server.read("user-limits"), json!([]));
}

#[test]
fn policies_reach_a_live_queue_and_show_on_it() {
    let server = Server::start();
    server.queue("q", json!({}));
    (0..5).for_each(|_| _ = server.publish("q", "m").is(200));
    let policy = |most| json!({"pattern": "^q$", "definition": {"max-length": most}});
    server.put("policies/%2F/loose", policy(4)).is(201);
    server.put("operator-policies/%2F/tight", policy(2)).is(201);
    let expected = json!({
        "policy": "loose",
        "operator_policy": "tight",
        "effective_policy_definition": {"max-length": 2},
        "messages": 2,
        "dropped_by_reason": {"maxlen": 3},
    });
    assert_has(&server.read("queues/%2F/q"), expected);
}

#[test]
fn definitions_move_as_json_or_as_a_form() {
    let (old, new) = (Server::start(), Server::start());
    old.queue("q", json!({"x-max-length": 3}));
    let form = format!(
        "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"d.json\"\r\n\r\n\
         \u{feff}{}\r\n--b--\r\n",
        old.read("definitions")
    );
    let upload = new.header("content-type", "multipart/form-data; boundary=b");
    upload.send("POST", "definitions", &form[..form.len() - 20]).fails(400, "file");
    upload.send("POST", "definitions", &form).is(204);
    assert_eq!(new.read("queues/%2F/q")["arguments"]["x-max-length"], 3);

    new.put("vhosts/copy", json!({})).is(201);
    new.post("definitions/copy", old.read("definitions/%2F")).is(204);
    new.read("queues/copy/q");

    let mirrored = json!({"name": "ha", "pattern": "", "definition": {"ha-mode": "all"}});
    let answer = new.post("definitions/copy", json!({"policies": [mirrored]})).is(200);
    assert!(answer["skipped"][0].as_str().unwrap().contains("ha-mode"), "{answer}");
    new.post("definitions", json!({"queues": [{"name": "q", "vhost": "none"}]})).fails(400, "none");
}
