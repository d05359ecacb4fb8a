//! The log, as text and as JSON.

use std::fs;

use amqprs::security::SecurityCredentials;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::access::{assert_login_refused, assert_open_refused};
use crate::fixtures::{PASSWORD, Program, log_in};
use crate::support::Connection;
use crate::support::raw::{Handshake, Socket};

/// The console has text, and this file the same as JSON.
const JSON_FILE: &str = "log.file = log.json\nlog.file.formatter = json\n";

fn json_events(program: &Program) -> Vec<Value> {
    let log = fs::read_to_string(program.path("log.json")).unwrap();
    log.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// Its level, a part of its text, and some of its fields.
type Event<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)]);

/// Asserts that both logs have each event.
#[track_caller]
fn assert_logged(program: &Program, expected: &[Event]) {
    let events = json_events(program);
    for &(level, text, fields) in expected {
        let pairs = fields.iter().map(|(name, value)| format!(" {name}={value}"));
        let parts: Vec<_> = pairs.chain([format!(" [{level}] "), text.into()]).collect();
        program.logged(&parts.iter().map(String::as_str).collect::<Vec<_>>());
        let is_it = |event: &Value| {
            event["level"] == level
                && event["time"].is_string()
                && event["msg"].as_str().unwrap().contains(text)
                && fields.iter().all(|(name, value)| event[name] == *value)
        };
        assert!(events.iter().any(is_it), "no {level} {text:?} with {fields:?} in {events:#?}");
    }
}

#[test]
fn the_life_of_the_node_and_of_its_clients_is_logged() {
    let mut program = Program::start(&format!("{JSON_FILE}net_ticktime = 60"));
    let broker = program.broker();
    let named = Connection::open(broker.login().clone().connection_name("billing"));
    named.channel().attempt(|channel| channel.get("absent"));
    drop(named);
    drop(Socket::open(&broker));
    program.logged(&["connection lost"]);
    assert_login_refused(&broker, log_in("mallory", "guess"));
    let astray = Handshake { virtual_host: "shop", ..Handshake::USUAL };
    assert_open_refused(&broker, astray, "vhost shop not found");
    let mut browser = Socket::connect(&broker);
    browser.write("GET / HTTP/1.1\r\n\r\n");
    browser.rest();
    drop((browser, broker));
    program.stop();

    let guest = ("user", "guest");
    assert_logged(
        &program,
        &[
            ("info", "is starting as leveret@", &[]),
            ("info", "read rabbitmq.conf", &[]),
            ("warning", "net_ticktime", &[]),
            ("info", "data is kept in data", &[]),
            ("info", "user added", &[guest]),
            ("info", "listening for AMQP 0-9-1 on 127.0.0.1:", &[]),
            ("info", "connection opened", &[guest, ("vhost", "/"), ("name", "billing")]),
            ("warning", "closing channel: NOT_FOUND - no queue 'absent'", &[guest]),
            ("info", "connection closed", &[guest]),
            ("warning", "connection lost", &[guest]),
            ("warning", "login refused", &[("user", "mallory"), ("from", "127.0.0.1")]),
            ("warning", "closing connection: NOT_ALLOWED - vhost shop not found", &[]),
            ("warning", "not an AMQP 0-9-1 client: it began with 'GET / HT'", &[]),
            ("info", "stopped", &[]),
        ],
    );
}

#[test]
fn what_an_administrator_changes_is_logged_without_its_secrets() {
    let mut program = Program::start(&format!("{JSON_FILE}log.default.level = debug"));
    let access = fs::read_to_string(program.path("data/admin.json")).unwrap();
    let access: Value = serde_json::from_str(&access).unwrap();
    for command in [
        "vhosts add shop",
        &format!("ctl add_user ann {PASSWORD}"),
        &format!("ctl change_password ann {PASSWORD}2"),
        "users set-permissions ann a b c -p shop",
        "users set-topic-permissions ann amq.topic a b -p shop",
        "users set-limit ann max-connections 50",
        r#"policies set lazy ^q {"queue-mode":"lazy"} -p shop"#,
        "policies delete lazy -p shop",
        "users delete ann",
        "vhosts delete shop",
    ] {
        program.administer(&command.split(' ').collect::<Vec<_>>());
    }
    let log = program.stop();

    let (ann, shop, lazy) = (("user", "ann"), ("vhost", "shop"), ("policy", "lazy"));
    assert_logged(
        &program,
        &[
            ("info", "vhost added", &[shop]),
            ("info", "user added", &[ann]),
            ("info", "user changed", &[ann]),
            ("info", "permissions changed", &[ann, shop]),
            ("info", "policy set", &[shop, lazy]),
            ("warning", "queue-mode has no effect", &[shop, lazy]),
            ("info", "policy cleared", &[shop, lazy]),
            ("info", "user deleted", &[ann]),
            ("info", "vhost deleted", &[shop]),
        ],
    );
    assert!(!log.contains(PASSWORD) && !log.contains(access["token"].as_str().unwrap()), "{log}");
}

#[test]
fn a_login_that_the_http_api_refuses_is_logged() {
    let mut program = Program::start(JSON_FILE);
    program.administer(&["ctl", "add_user", "ann", PASSWORD]);
    let basic = |user| format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{PASSWORD}")));
    for login in [basic("ann"), basic("mallory"), format!("Bearer {PASSWORD}")] {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let request = agent.get(format!("http://{}/api/whoami", program.address("the HTTP API")));
        request.header("authorization", login).call().unwrap_err();
    }
    assert!(!program.stop().contains(PASSWORD));

    let from = ("from", "127.0.0.1");
    assert_logged(
        &program,
        &[
            ("warning", "login refused: the HTTP API needs a tag", &[("user", "ann"), from]),
            ("warning", "login refused: the user is unknown", &[("user", "mallory"), from]),
            ("warning", "login refused: the token is not", &[from]),
        ],
    );
}

#[test]
fn an_alarm_is_logged_with_its_cure() {
    let program = Program::start("disk_free_limit.absolute = 100000TB");
    program.logged(&["[warning] low on disk", "disk_free_limit"]);
}

#[test]
fn no_password_is_logged_at_any_level() {
    let settings = format!("{JSON_FILE}log.default.level = debug\ndefault_pass = {PASSWORD}");
    let mut program = Program::start(&settings);
    let broker = program.broker();
    let typo = format!("{PASSWORD}x");

    log_in("guest", PASSWORD).complete(&broker);
    drop(log_in("guest", PASSWORD).up_to_start_ok(&broker));
    let credentials = SecurityCredentials::new_amqplain("guest", PASSWORD);
    Connection::open(broker.login().clone().credentials(credentials));
    assert_login_refused(&broker, log_in("guest", &typo));
    let garbled = format!("guest {PASSWORD}");
    for mechanism in ["PLAIN", "AMQPLAIN"] {
        let handshake = Handshake { mechanism, response: garbled.as_bytes(), ..Handshake::USUAL };
        assert_login_refused(&broker, handshake);
    }
    program.logged(&["[debug]"]);
    drop(broker);

    for log in [program.stop(), Value::from(json_events(&program)).to_string()] {
        assert!(log.contains("login refused") && !log.contains(PASSWORD), "{log}");
    }
}

#[test]
fn control_characters_in_names_stay_on_their_line() {
    const NAME: &str = "a\nforged\r\u{1b}[2J\u{85}\u{2028}\"b";
    let mut program = Program::start(JSON_FILE);
    let broker = program.broker();

    assert_login_refused(&broker, log_in(NAME, "guess"));
    Handshake { virtual_host: NAME, ..Handshake::USUAL }.up_to_open(&broker).close();
    let named = Connection::open(broker.login().clone().connection_name(NAME));
    named.channel().attempt(|channel| channel.get(NAME));
    drop((named, broker));

    let (log, events) = (program.stop(), json_events(&program));
    assert_eq!(log.lines().count(), events.len());
    assert_eq!(log.matches("forged").count(), 4, "{log}");
    assert!(!log.contains(['\r', '\u{1b}', '\u{85}', '\u{2028}']), "{log}");
    assert!(events.iter().any(|event| event["user"] == NAME));
}
