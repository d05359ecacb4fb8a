//! Where the API listens, and how much it reads.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpStream;
use std::process::Command;

use leveret::config::{Config, HttpConfig};
use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use serde_json::json;

use crate::fixture::{Api, LOOPBACK, Server, column};
use crate::support::PATIENCE;

const GUEST: &str = "Authorization: Basic Z3Vlc3Q6Z3Vlc3Q=";

fn begin(server: &Server, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.broker.management_addr()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

fn first_line(socket: &TcpStream) -> String {
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

/// The first line of the answer to a request that is never finished.
fn answer_to(server: &Server, request: &str) -> String {
    first_line(&begin(server, request))
}

#[test]
fn four_large_bodies_are_read_at_once_and_small_ones_pass_them() {
    let server = Server::start();
    let request = format!(
        "PUT /api/vhosts/v HTTP/1.1\r\n{GUEST}\r\n\
         Expect: 100-continue\r\nContent-Length: 1000000\r\n\r\n"
    );
    let reading = [(); 4].map(|()| begin(&server, &request));
    assert!(reading.iter().all(|socket| first_line(socket).contains("100 Continue")));

    let waiting = begin(&server, &request);
    server.put("vhosts/small", json!({})).is(201);
    waiting.set_nonblocking(true).unwrap();
    assert_eq!(waiting.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

    drop(reading);
    waiting.set_nonblocking(false).unwrap();
    assert!(first_line(&waiting).contains("100 Continue"));
}

#[test]
fn a_body_is_not_awaited_from_a_stranger_or_beyond_the_limit() {
    let server = Server::configured("management.http.max_body_size = 100");
    let start = "PUT /api/vhosts/v HTTP/1.1\r\nHost: localhost\r\n";
    let guest = format!("{start}{GUEST}\r\n");
    let chunk = format!("Transfer-Encoding: chunked\r\n\r\n65\r\n{}\r\n", " ".repeat(101));
    assert!(answer_to(&server, &format!("{start}Content-Length: 50\r\n\r\n")).contains("401"));
    assert!(answer_to(&server, &format!("{guest}Content-Length: 101\r\n\r\n")).contains("400"));
    assert!(answer_to(&server, &format!("{guest}{chunk}")).contains("400"));
    assert!(answer_to(&server, "AMQP\0\0\x09\x01\r\n\r\n").contains("400"));
    server.send("PUT", "vhosts/v", &format!("{:100}", "{}")).is(201);
}

#[test]
fn a_path_prefix_moves_the_api() {
    let server = Server::configured("management.path_prefix = /mq");
    server.read("whoami");
    Api::at(&server.url.replace("/mq", "")).login("guest", "guest").get("whoami").is(404);
    let access = fs::read_to_string(server.folder.path().join("admin.json")).unwrap();
    assert!(access.contains("/mq\""));
}

#[test]
fn with_no_listener_the_command_line_still_has_one() {
    let config = Config::parse(LOOPBACK).unwrap().config;
    let server = Server::with(Config { management: HttpConfig::default(), ..config });
    assert!(server.broker.management_addr().ip().is_loopback());
    let listeners = &server.read("overview")["listeners"];
    assert_eq!(column(listeners, "protocol"), json!(["amqp", "http/prometheus"]));
}

#[test]
fn tls_serves_the_api_and_takes_a_new_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] = ["cert.pem", "key.pem"].map(|name| folder.path().join(name));
    let issue = |last_year| {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.not_after = date_time_ymd(last_year, 1, 1);
        let pair = KeyPair::generate().unwrap();
        fs::write(&certificate, params.self_signed(&pair).unwrap().pem()).unwrap();
        fs::write(&key, pair.serialize_pem()).unwrap();
    };
    issue(2001);
    let server = Server::configured(&format!(
        "management.ssl.ip = 127.0.0.1\nmanagement.ssl.port = 0
         management.ssl.certfile = {}\nmanagement.ssl.keyfile = {}",
        certificate.display(),
        key.display()
    ));
    let url = format!("https://{}", server.broker.management_tls_addr().unwrap());
    let vhosts = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_leveret"));
        command.env_clear().args(["vhosts", "--columns", "name", "--url", &url, "--ca-file"]);
        command.arg(&certificate).output().unwrap().stdout
    };
    let expiry = "health/checks/certificate-expiration/1/months";
    assert_eq!(server.get(expiry).is(503)["expired"][0]["protocol"], "https");

    issue(3001);
    assert_eq!(vhosts(), b"");
    server.broker.reload_certificates();
    assert_eq!(vhosts(), b"/\n");
    server.read(expiry);
}
