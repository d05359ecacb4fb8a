//! What a web page can make a browser send.

use serde_json::json;

use crate::fixture::{Api, Server};

#[test]
fn a_rebound_name_cannot_use_a_loopback_user() {
    let server = Server::start();
    let ann = server.user("ann", "management", [""; 3]);
    for host in ["localhost:15672", "LOCALHOST.", "mq.localhost", "127.0.0.1", "[::1]:15672"] {
        server.header("host", host).read("whoami");
    }
    for host in ["rebound.example:15672", "localhost.example", "127.0.0.1.example"] {
        let page = |api: &Api| api.header("host", host).header("sec-fetch-site", "same-origin");
        page(&server).get("whoami").fails(401, "User can only log in via localhost");
        page(&ann).read("whoami");
    }
}

#[test]
fn a_request_from_another_site_changes_nothing() {
    let server = Server::start();
    for (name, value) in [
        ("origin", "https://other.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        let answer =
            server.header(name, value).post("definitions", json!({"vhosts": [{"name": "v"}]}));
        assert_eq!(answer.header("access-control-allow-origin"), None);
        answer.fails(403, "management.cors.allow_origins");
    }
    server.get("vhosts/v").is(404);

    server.header("origin", server.url.trim_end_matches("/api")).put("vhosts/v", json!({})).is(201);
    server.header("sec-fetch-site", "none").read("vhosts/v");
}

#[test]
fn a_named_origin_is_let_in() {
    let server = Server::configured("management.cors.allow_origins.1 = https://ops.example");
    let page = |api: &Api| api.header("origin", "https://ops.example");
    let preflight = page(&Api::at(&server.url)).send("OPTIONS", "vhosts/v", "");
    assert!(preflight.header("access-control-allow-methods").unwrap().contains("PUT"));
    preflight.is(204);

    let answer = page(&server).header("sec-fetch-site", "cross-site").get("whoami");
    assert_eq!(answer.header("access-control-allow-origin"), Some("https://ops.example"));
    answer.is(200);
    server.header("origin", "https://ops.example.org").get("whoami").is(403);
}

#[test]
fn every_origin_still_does_not_mean_guest_or_a_remembered_password() {
    let server = Server::configured("management.cors.allow_origins.1 = *");
    let ann = server.user("ann", "management", [""; 3]).header("origin", "https://any.example");
    let answer = ann.get("whoami");
    assert_eq!(answer.header("access-control-allow-origin"), Some("*"));
    assert_eq!(answer.header("access-control-allow-credentials"), None);
    answer.is(200);
    server.header("origin", "https://any.example").get("whoami").fails(401, "localhost");

    // A form is sent without asking first, with any password that the browser remembers.
    let form = ann.header("content-type", "text/plain");
    form.post("queues/%2F/q/get", json!({})).fails(403, "application/json");
    form.header("content-type", "application/json").post("queues/%2F/q/get", json!({})).is(400);
}

#[test]
fn no_answer_can_be_run_framed_or_cached() {
    let server = Server::start();
    for answer in [server.get("overview"), server.get("nothing"), Api::at(&server.url).get("users")]
    {
        assert_eq!(answer.header("content-type"), Some("application/json"));
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
        assert_eq!(answer.header("cache-control"), Some("no-store"));
        assert!(answer.header("content-security-policy").unwrap().contains("default-src 'none'"));
    }
}
