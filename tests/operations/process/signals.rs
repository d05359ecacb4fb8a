//! SIGHUP.

use std::fs;

use rustix::process::Signal;

use crate::fixtures::{Authority, Certificates, Program};
use crate::support::{Connection, eventually};

#[test]
fn certificates_are_reloaded_and_bad_ones_leave_the_old_in_use() {
    let [old, new] = ["old", "new"].map(|name| Authority::new(name, None));
    let files = Certificates::signed_by(&old);
    let program = Program::start(&files.settings());
    let address = program.address("AMQP 0-9-1 over TLS");
    let is_trusted = |root: &Authority| Connection::try_open(&root.login_at(address, None)).is_ok();
    let open = Connection::open(&old.login_at(address, None)).channel();

    files.replace(&new);
    assert_eq!([&old, &new].map(is_trusted), [true, false]);
    program.signal(Signal::HUP);
    program.logged(&["[info] certificates reloaded"]);
    assert_eq!([&old, &new].map(is_trusted), [false, true]);

    let key = files.folder.path().join("key");
    fs::write(&key, "half written").unwrap();
    program.signal(Signal::HUP);
    program.logged(&["[error] keeping the old certificates", key.to_str().unwrap()]);
    assert!(is_trusted(&new));
    open.round_trip();
}

#[test]
fn a_rotated_log_file_is_opened_anew() {
    let program = Program::start("log.file = broker.log");
    let (current, rotated) = (program.path("broker.log"), program.path("broker.log.1"));
    let has = |path, text| fs::read_to_string(path).unwrap().contains(text);

    fs::rename(&current, &rotated).unwrap();
    program.signal(Signal::HUP);

    eventually(true, || {
        program.broker().connect();
        current.exists() && has(&current, "connection opened")
    });
    assert!(has(&rotated, "is starting"));
}
