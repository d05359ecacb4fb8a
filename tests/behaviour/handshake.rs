//! Opening and closing a connection.

use amqprs::security::SecurityCredentials;

use crate::support::ids::*;
use crate::support::raw::{frames::*, *};
use crate::support::*;

const USUAL: Handshake = Handshake::USUAL;

fn server_properties(broker: &Broker) -> TableRef<'static> {
    match USUAL.up_to_protocol_header(broker).method(0) {
        Method::ConnectionStart { server_properties, .. } => server_properties,
        other => panic!("expected connection.start, got {other:?}"),
    }
}

fn mechanisms(broker: &Broker) -> Vec<&'static str> {
    let start = USUAL.up_to_protocol_header(broker).method(0);
    let Method::ConnectionStart {
        version_major: 0,
        version_minor: 9,
        locales: b"en_US",
        mechanisms,
        ..
    } = start
    else {
        panic!("expected connection.start for 0-9 in en_US, got {start:?}");
    };
    let mut names: Vec<_> = str::from_utf8(mechanisms).unwrap().split(' ').collect();
    names.sort_unstable();
    names
}

fn login_refused(mechanism: &str) -> Close {
    let detail = format!(
        "Login was refused using authentication mechanism {mechanism}. \
         For details see the broker logfile."
    );
    connection_error(403, NO_METHOD, detail)
}

fn amqplain(user: &str, password: &str) -> Table {
    Table::new().with("LOGIN", user.into()).with("PASSWORD", password.into())
}

#[test]
fn the_server_describes_itself_in_long_strings() {
    let properties = server_properties(&Broker::start());
    for key in ["product", "version", "platform", "cluster_name", "copyright", "information"] {
        assert!(matches!(properties.get(key), Some(Value::Str([_, ..]))), "{key}: {properties:?}");
    }
}

#[test]
fn the_product_is_leveret_with_the_version_of_rabbitmq_that_it_matches() {
    leveret_only("RabbitMQ names itself", |broker| {
        let properties = server_properties(broker);
        assert_eq!(properties.get("product"), Some("Leveret".into()));
        assert_eq!(properties.get("version"), Some("4.3.0".into()));
        assert_eq!(properties.get("leveret_version"), Some(env!("CARGO_PKG_VERSION").into()));
    });
}

#[test]
fn every_capability_is_announced() {
    let Some(Value::Table(capabilities)) = server_properties(&Broker::start()).get("capabilities")
    else {
        panic!("no table of capabilities");
    };
    for name in [
        "publisher_confirms",
        "exchange_exchange_bindings",
        "basic.nack",
        "consumer_cancel_notify",
        "connection.blocked",
        "consumer_priorities",
        "authentication_failure_close",
        "per_consumer_qos",
        "direct_reply_to",
    ] {
        assert_eq!(capabilities.get(name), Some(Value::Bool(true)), "{name}");
    }
}

#[test]
fn plain_and_amqplain_are_offered_and_work() {
    let broker = Broker::start();
    let offered = mechanisms(&broker);
    assert!(offered.contains(&"PLAIN") && offered.contains(&"AMQPLAIN"), "{offered:?}");

    for credentials in [SecurityCredentials::new_plain, SecurityCredentials::new_amqplain] {
        let mut login = broker.login().clone();
        Connection::open(login.credentials(credentials("guest", "guest"))).channel().round_trip();
    }
}

#[test]
fn no_other_mechanism_is_offered() {
    leveret_only("RabbitMQ also offers ANONYMOUS", |broker| {
        assert_eq!(mechanisms(broker), ["AMQPLAIN", "PLAIN"]);
    });
}

#[test]
fn wrong_credentials_are_refused() {
    let broker = Broker::start();
    let wrong_password = amqplain("guest", "wrong");
    for (mechanism, response) in [
        ("PLAIN", &b"\0guest\0wrong"[..]),
        ("PLAIN", b"\0guest\0"),
        ("PLAIN", b"\0nobody\0guest"),
        ("AMQPLAIN", wrong_password.view().as_bytes()),
    ] {
        let mut socket = Handshake { mechanism, response, ..USUAL }.up_to_start_ok(&broker);
        socket.close().assert_is(&login_refused(mechanism));
    }
}

#[test]
fn a_refused_login_is_explained_even_to_a_client_that_did_not_ask() {
    leveret_only("RabbitMQ drops the socket without a word", |broker| {
        let handshake = Handshake { capabilities: &[], response: b"\0guest\0wrong", ..USUAL };
        handshake.up_to_start_ok(broker).expect_close(&login_refused("PLAIN"));
    });
}

#[test]
fn an_unknown_mechanism_is_an_invalid_command() {
    leveret_only("RabbitMQ drops the socket without a word", |broker| {
        let mut socket = Handshake { mechanism: "ROT13", ..USUAL }.up_to_start_ok(broker);
        socket.expect_close(&connection_error(503, CONNECTION_START_OK, "…"));
    });
}

#[test]
fn the_tuning_offer_is_rabbitmqs() {
    let offer = Method::ConnectionTune { channel_max: 2047, frame_max: 131_072, heartbeat: 60 };
    USUAL.up_to_start_ok(&Broker::start()).expect(0, offer);
}

#[test]
fn a_client_may_tune_down_and_pick_any_heartbeat() {
    let broker = Broker::start();
    for heartbeat in [0, 30, 600] {
        let handshake = Handshake { channel_max: 1, frame_max: 8192, heartbeat, ..USUAL };
        handshake.complete(&broker).round_trip(1);
    }
}

#[test]
fn tuning_outside_the_offer_is_not_allowed() {
    leveret_only("RabbitMQ drops the socket without a word", |broker| {
        for handshake in [
            Handshake { frame_max: 4095, ..USUAL },
            Handshake { frame_max: 0, ..USUAL },
            Handshake { frame_max: 131_073, ..USUAL },
            Handshake { channel_max: 0, ..USUAL },
            Handshake { channel_max: 2048, ..USUAL },
        ] {
            let mut socket = handshake.up_to_tune_ok(broker);
            socket.expect_close(&connection_error(530, CONNECTION_TUNE_OK, "…"));
        }
    });
}

#[test]
fn an_unknown_virtual_host_is_not_allowed() {
    let broker = Broker::start();
    let mut socket = Handshake { virtual_host: "nowhere", ..USUAL }.up_to_open(&broker);
    socket.close().assert_is(&connection_error(530, CONNECTION_OPEN, "vhost nowhere not found"));
}

fn answer_to(broker: &Broker, greeting: &[u8]) -> Vec<u8> {
    let mut socket = Socket::connect(broker);
    socket.write(greeting);
    socket.rest()
}

#[test]
fn another_revision_of_the_protocol_is_answered_with_ours() {
    assert_eq!(answer_to(&Broker::start(), b"AMQP\0\0\x09\x02"), b"AMQP\0\0\x09\x01");
}

#[test]
fn any_wrong_protocol_header_is_answered_with_ours() {
    leveret_only("RabbitMQ answers with the header of AMQP 1.0", |broker| {
        for greeting in [&b"GET / HTTP/1.1\r\n\r\n"[..], b"AMQP\x03\x01\0\0", &[0; 8]] {
            assert_eq!(answer_to(broker, greeting), b"AMQP\0\0\x09\x01");
        }
    });
}

#[test]
fn close_is_answered() {
    Socket::open(&Broker::start()).call(0, CONNECTION_CLOSE, Method::ConnectionCloseOk);
}

#[test]
fn a_close_that_crosses_the_brokers_is_answered() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    socket.send(1, Method::ChannelOpen);
    assert_eq!(socket.close().code, 504);
    socket.call(0, CONNECTION_CLOSE, Method::ConnectionCloseOk);
}
