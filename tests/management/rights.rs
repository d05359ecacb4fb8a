//! Logins, tags and permissions, each refusing as well as allowing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fixture::{Api, Server, assert_has, column, fetch, letter};

const ALL: [&str; 3] = [".*"; 3];

#[test]
fn a_login_needs_the_right_password_and_a_tag() {
    let server = Server::start();
    let anonymous = Api::at(&server.url).get("overview");
    assert!(anonymous.header("www-authenticate").unwrap().starts_with("Basic"));
    anonymous.is(401);
    let wrong = json!({"error": "not_authorized", "reason": "Not_Authorized"});
    assert_eq!(server.login("nobody", "x").get("overview").is(401), wrong);
    assert_eq!(server.header("authorization", "Basic !").get("overview").is(401), wrong);

    server.user("app", "impersonator", ALL).get("whoami").fails(401, "Not management user");
    let ann = server.user("ann", "management", ALL);
    assert_has(&ann.read("whoami"), json!({"name": "ann", "tags": ["management"]}));
    server.put("users/ann", json!({"password": "new:é", "tags": "management"})).is(204);
    server.login("ann", "new:é").read("whoami");
    assert_eq!(ann.get("whoami").is(401), wrong);
}

#[test]
fn a_wrong_password_or_token_is_slowed_and_so_is_the_right_password_after_it() {
    let server = Server::start();
    let (password, token) =
        (server.login("guest", "wrong"), server.header("authorization", "Bearer wrong"));
    for (api, status) in [(&password, 401), (&*server, 200), (&token, 401)] {
        let start = Instant::now();
        api.get("whoami").is(status);
        assert!(start.elapsed() >= Duration::from_millis(500));
    }
}

#[test]
fn each_tag_opens_its_own_paths_and_no_others() {
    let server = Server::start();
    let tags = ["management", "policymaker", "monitoring", "administrator"];
    let users = tags.map(|tag| server.user(tag, tag, ALL));
    let policy = r#"{"pattern": "^x", "definition": {"max-length": 1}}"#;
    let limits = r#"{"value": {"max-queues": 99}}"#;
    let permission = r#"{"exchange": "x", "configure": "", "write": "", "read": ""}"#;
    let (anyone, makers, monitors, admins) = ("1111", "0101", "0011", "0001");
    for (who, method, path, body) in [
        (anyone, "GET", "overview", ""),
        (anyone, "GET", "health/checks/alarms", ""),
        (anyone, "GET", "policies/%2F", ""),
        (anyone, "PUT", "queues/%2F/q", "{}"),
        (makers, "PUT", "policies/%2F/p", policy),
        (makers, "GET", "parameters", ""),
        (makers, "PUT", "global-parameters/g", r#"{"value": 1}"#),
        (monitors, "GET", "nodes", ""),
        (monitors, "GET", "connections/username/guest", ""),
        (admins, "DELETE", "connections/username/guest", ""),
        (admins, "PUT", "operator-policies/%2F/p", policy),
        (admins, "DELETE", "parameters/operator_policy/%2F/p", ""),
        (admins, "PUT", "parameters/vhost-limits/%2F/limits", limits),
        (admins, "DELETE", "vhost-limits/%2F/max-queues", ""),
        (admins, "PUT", "user-limits/guest/max-channels", r#"{"value": 9}"#),
        (admins, "GET", "users", ""),
        (admins, "PUT", "users/new", r#"{"tags": ""}"#),
        (admins, "PUT", "permissions/%2F/new", permission),
        (admins, "PUT", "topic-permissions/%2F/new", permission),
        (admins, "POST", "users/bulk-delete", r#"{"users": ["new"]}"#),
        (admins, "PUT", "vhosts/new", "{}"),
        (admins, "DELETE", "vhosts/new", ""),
        (admins, "PUT", "cluster-name", r#"{"name": "c"}"#),
        (admins, "GET", "definitions", ""),
        (admins, "POST", "definitions/%2F", "{}"),
        (admins, "POST", "leveret/authenticate", r#"{"username": "guest", "password": "guest"}"#),
        (admins, "POST", "leveret/backup", "{}"),
        (admins, "POST", "leveret/stop", "{}"),
    ] {
        let seen = users.each_ref().map(|user| match user.send(method, path, body).status {
            200..300 => "1".into(),
            401 => "0".into(),
            other => format!("({other})"),
        });
        assert_eq!(seen.concat(), who, "{method} {path} by {tags:?}");
    }
}

#[test]
fn a_virtual_host_is_closed_to_those_without_permissions_in_it() {
    let server = Server::start();
    server.put("vhosts/other", json!({})).is(201);
    server.put("queues/other/hidden", json!({})).is(201);
    server.queue("seen", json!({}));
    let [maker, monitor, admin] =
        ["policymaker", "monitoring", "administrator"].map(|tag| server.user(tag, tag, ALL));
    let no_entry = "User not authorised to access virtual host";

    for user in [&maker, &monitor] {
        assert_eq!(column(&user.read("queues"), "name"), json!(["seen"]));
        for path in ["queues/other/hidden", "exchanges/other", "bindings/other", "policies/other"] {
            user.get(path).fails(401, no_entry);
        }
    }
    let policy = json!({"pattern": "", "definition": {"max-length": 1}});
    maker.put("policies/other/p", policy).fails(401, no_entry);
    assert_eq!(column(&maker.read("vhosts"), "name"), json!(["/"]));
    assert_eq!(maker.read("overview")["object_totals"]["queues"], 1);
    assert_eq!(column(&monitor.read("vhosts"), "name"), json!(["/", "other"]));
    assert_eq!(monitor.read("overview")["object_totals"]["queues"], 2);

    admin.read("queues/other/hidden");
    admin.delete("queues/other/hidden").fails(401, no_entry);
}

#[test]
fn each_pattern_guards_its_own_actions() {
    let server = Server::start();
    let user = server.user("app", "administrator", ["^c", "^w", "^r"]);
    for name in ["w", "r"] {
        server.queue(name, json!({}));
        server.put(&format!("exchanges/%2F/{name}"), json!({"type": "topic"})).is(201);
    }
    let refused = "Access refused.";
    for kind in ["queues", "exchanges"] {
        user.put(&format!("{kind}/%2F/c"), json!({})).is(201);
        user.delete(&format!("{kind}/%2F/c")).is(204);
        user.put(&format!("{kind}/%2F/x"), json!({})).fails(401, refused);
        user.delete(&format!("{kind}/%2F/w")).fails(401, refused);
    }
    user.post("exchanges/%2F/w/publish", letter("k", "")).is(200);
    user.post("exchanges/%2F/r/publish", letter("k", "")).fails(400, "write access to exchange");
    user.post("queues/%2F/r/get", fetch(1, "ack_requeue_true")).is(200);
    user.post("queues/%2F/w/get", fetch(1, "ack_requeue_true")).fails(401, refused);
    user.delete("queues/%2F/r/contents").is(204);
    user.delete("queues/%2F/w/contents").fails(401, refused);
    user.post("bindings/%2F/e/r/q/w", json!({})).is(201);
    user.delete("bindings/%2F/e/r/q/w/~").is(204);
    for ends in ["w/q/w", "r/q/r"] {
        user.post(&format!("bindings/%2F/e/{ends}"), json!({})).fails(401, refused);
        server.post(&format!("bindings/%2F/e/{ends}"), json!({})).is(201);
        user.delete(&format!("bindings/%2F/e/{ends}/~")).fails(401, refused);
    }

    for exchange in ["w", "r"] {
        let topic = json!({"exchange": exchange, "write": "^{username}$", "read": "^ok$"});
        server.put("topic-permissions/%2F/app", topic).is(201);
    }
    user.post("exchanges/%2F/w/publish", letter("app", "")).is(200);
    user.post("exchanges/%2F/w/publish", letter("bob", "")).fails(400, "write access to topic");
    user.post("bindings/%2F/e/r/q/w", json!({"routing_key": "ok"})).is(201);
    user.post("bindings/%2F/e/r/q/w", json!({"routing_key": "no"})).fails(401, refused);
}

#[test]
fn the_data_folders_token_is_an_administrator_of_every_virtual_host() {
    let server = Server::start();
    let path = server.folder.path().join("admin.json");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let access: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let api = Api::at(&format!("{}/api", access["url"].as_str().unwrap()));
    let token = format!("Bearer {}", access["token"].as_str().unwrap());
    let operator = api.header("authorization", &token);

    assert_eq!(operator.read("whoami")["tags"], json!(["administrator"]));
    operator.put("vhosts/new", json!({})).is(201);
    operator.put("queues/new/q", json!({})).is(201);
    assert_eq!(operator.read("vhosts/new/permissions"), json!([]));
    api.header("authorization", &token[..token.len() - 1]).get("whoami").is(401);
    operator.header("host", "rebound.example").get("whoami").is(401);

    server.broker.stop().unwrap();
    assert!(!path.exists());
}
