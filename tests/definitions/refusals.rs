//! A document with one fault changes nothing, and the error says where the fault is.

use serde_json::{Value, json};

use crate::fixture::*;

#[track_caller]
fn check(site: &Site, section: &str, mut entry: Value, expected: &[&str]) {
    entry.as_object_mut().unwrap().entry("vhost").or_insert("shop".into());
    let mut document = shop();
    document[section].as_array_mut().unwrap().push(entry);
    let error = site.refusal(document);
    assert!(expected.iter().all(|part| error.contains(part)), "{expected:?} in: {error}");
}

#[test]
fn faults_in_access() {
    let site = Site::start();
    let check = |section, entry, expected: &[&str]| check(&site, section, entry, expected);
    let grant = |user, vhost, read| {
        json!({"user": user, "vhost": vhost, "exchange": "x",
               "configure": "", "write": "", "read": read})
    };
    check("users", json!({"name": "u"}), &["entry 2 of users ('u')", "missing field `tags`"]);
    check("users", json!({"tags": []}), &["name of the user is missing"]);
    check("users", json!({"name": "u", "tags": [], "limits": {"max": 1}}), &["'u'", "'max'"]);
    let rot13 = json!({"name": "u", "tags": [], "password_hash": "", "hashing_algorithm": 13});
    check("users", rot13, &["('u')", "13"]);
    check("vhosts", json!({"name": "v".repeat(256)}), &["vhost", "256 bytes"]);
    check("vhosts", json!({"name": "v", "default_queue_type": "fast"}), &["'v'", "use classic"]);
    for section in ["permissions", "topic_permissions"] {
        check(section, grant("nobody", "shop", ""), &["user 'nobody'", "no such user"]);
        check(section, grant("clerk", "nowhere", ""), &["'nowhere'", "no such vhost"]);
        check(section, grant("clerk", "shop", "a(b"), &["user 'clerk'", "a(b"]);
    }
    check("global_parameters", json!({"name": "cluster_name", "value": 1}), &["be a string"]);
}

#[test]
fn faults_in_policies() {
    let site = Site::start();
    let check = |section, entry, expected: &[&str]| check(&site, section, entry, expected);
    let policy = |definition| json!({"name": "p", "pattern": "", "definition": definition});
    check("policies", policy(json!([])), &["policy 'p' in vhost 'shop'", "at least one key"]);
    check("policies", policy(json!({"max-lenght": 1})), &["'max-lenght'", "max-length"]);
    check("policies", policy(json!({"max-length": -1, "ha-mode": "all"})), &["'max-length'"]);
    check("policies", policy(json!({"dead-letter-exchange": ["x"]})), &["'dead-letter-exchange'"]);
    let parameter = |component, value| json!({"name": "p", "component": component, "value": value});
    let routing = policy(json!({"dead-letter-exchange": "x"}));
    check("parameters", parameter("operator_policy", routing), &["an operator policy can set"]);
    check("parameters", parameter("vhost-limits", json!({"max-queues": "few"})), &["\"few\""]);
    let limit = parameter("vhost-limits", json!({"max-queues": 1}));
    check("parameters", limit, &["queue 'dropped'", "raise its max-queues"]);
}

#[test]
fn faults_in_topology() {
    let site = Site::start();
    let check = |section, entry, expected: &[&str]| check(&site, section, entry, expected);
    let long = "n".repeat(256);
    let with = |arguments| json!({"name": "q", "arguments": arguments});
    check("queues", json!({"name": "q", "vhost": "nowhere"}), &["queue 'q'", "no such vhost"]);
    check("queues", json!({"name": "\r\n"}), &["name of the queue is missing"]);
    check("queues", json!({"name": long}), &["256 bytes"]);
    check("queues", json!({"name": "q", "durable": "yes"}), &["('q')", "true or false"]);
    check("queues", with(json!({"x-message-ttl": -1})), &["queue 'q'", "x-message-ttl"]);
    check("queues", with(json!({"x-queue-type": "qourum"})), &["queue 'q'", "qourum"]);
    check("queues", with(json!({&long: 1})), &["('q')", "256 bytes"]);
    check("exchanges", json!({"name": long}), &["256 bytes"]);
    check("exchanges", json!({"name": "x", "type": "topc"}), &["exchange 'x'", "'topc'"]);
    check("exchanges", json!({"name": "x", "type": "x-delayed-message"}), &["x-delayed-type"]);
    let bind = |source, destination, key: &str, arguments| {
        json!({"source": source, "destination": destination, "routing_key": key,
               "arguments": arguments})
    };
    check("bindings", json!({}), &["destination is missing"]);
    check("bindings", bind("gone", "orders", "", json!({})), &["no exchange 'gone'", "define it"]);
    check("bindings", bind("sales", "gone", "", json!({})), &["no queue 'gone'", "define it"]);
    check("bindings", bind("", "orders", "k", json!({})), &["default exchange"]);
    check("bindings", bind("sales", "orders", &long, json!({})), &["routing key has 256"]);
    check("bindings", bind("paid", "orders", "", json!({"x-match": "most"})), &["x-match"]);
}

#[test]
fn faults_against_what_the_broker_has() {
    let site = Site::start();
    site.import(json!({
        "exchanges": [{"vhost": "/", "name": "x", "type": "fanout"}],
        "queues": [{"vhost": "/", "name": "first"}],
        "parameters": [{"vhost": "/", "component": "vhost-limits", "name": "limits",
                        "value": {"max-queues": 1}}],
    }));
    let expected = ["inequivalent arg 'type' for exchange 'x'", "delete the exchange"];
    check(&site, "exchanges", json!({"vhost": "/", "name": "x", "type": "topic"}), &expected);
    check(&site, "queues", json!({"vhost": "/", "name": "second"}), &["limit of 1 queues"]);
    assert_eq!(site.import(json!({"queues": [{"vhost": "/", "name": "first"}]})), [""; 0]);
}

#[test]
fn text_that_is_no_document() {
    let site = Site::start();
    let little: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let deep = format!(r#"{{"queues": [{{"a": {}{}}}]}}"#, "[".repeat(99_999), "]".repeat(99_999));
    let cases: [(&[u8], &str); 9] = [
        (&little, "UTF-16"),
        (&little[2..], "UTF-16"),
        (&big, "UTF-16"),
        (b"{\n\"queues\": [{\"name\": \"caf\xe9\"}]}", "line 2 is not valid UTF-8"),
        (b"", "expected a JSON object"),
        (b"[]", "expected a JSON object"),
        (b"{\n\"queues\": [],\n}", "line 3"),
        (b"{\"queues\": {}}", "queues: a section must be a list"),
        (deep.as_bytes(), "entry 1 of queues"),
    ];
    for (text, expected) in cases {
        let error = site.try_import(None, text).unwrap_err().to_string();
        assert!(error.contains(expected), "{expected} in: {error}");
    }
}
