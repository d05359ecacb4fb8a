//! What the program says when it starts, and when it cannot.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use crate::program::{Home, Program, assert_says};

#[track_caller]
fn assert_fails(command: &mut Command, cause_and_cure: &[&str]) {
    let mut program = Program::spawn(command);
    assert_eq!(program.wait().code(), Some(1), "{}", program.log());
    assert_says(&program.log(), cause_and_cure);
    assert!(!program.log().contains("listening"), "{}", program.log());
}

#[test]
fn it_says_what_it_read_where_it_keeps_data_and_where_it_listens() {
    let home = Home::new("");

    let program = Program::spawn(home.serve().args(["--node-name", "hare@field"])).ready();

    let read = format!("read {}", home.config().display());
    let data = format!("data is kept in {}", home.data().display());
    let listening = "listening for AMQP 0-9-1 on 127.0.0.1:";
    assert_says(&program.log(), &["is starting as hare@field", &read, &data, listening]);
    program.broker().assert_serves();
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_arguments_it_follows_the_environment() {
    let home = Home::new("");
    let mut command = home.plain();
    command.env("RABBITMQ_CONFIG_FILE", home.config());
    for folder in [".local/share/leveret", "data/leveret"] {
        let program = Program::spawn(&mut command).ready();

        program.broker().assert_serves();
        assert!(home.path().join(folder).join("checkpoint").is_file(), "{}", program.log());
        command.env("XDG_DATA_HOME", home.data());
    }
}

#[test]
fn a_second_process_on_one_folder_is_refused() {
    let home = Home::new("");
    let first = home.start();

    let cause = format!("{} is in use by another Leveret", home.data().display());
    assert_fails(&mut home.serve(), &[&cause, "--data-dir"]);

    first.broker().assert_serves();
}

#[test]
fn a_port_in_use_is_named_and_no_listener_opens() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let home = Home::new(&format!("listeners.tcp.2 = {address}"));

    assert_fails(&mut home.serve(), &[&format!("cannot listen on {address}"), "another port"]);
}

#[test]
fn a_mistake_in_the_configuration_is_placed() {
    let home = Home::new("heartbaet = 10");

    assert_fails(&mut home.serve(), &["rabbitmq.conf, line 6", "heartbaet", "heartbeat"]);
}

#[test]
fn a_file_in_place_of_the_data_folder_is_named() {
    let home = Home::new("");
    fs::write(home.data(), "").unwrap();

    assert_fails(&mut home.serve(), &[home.data().to_str().unwrap(), "--data-dir"]);
}

#[test]
fn a_damaged_checkpoint_is_named_and_left_alone() {
    let home = Home::new("");
    drop(home.start());
    let checkpoint = home.data().join("checkpoint");
    fs::write(&checkpoint, [7; 20_000]).unwrap();

    assert_fails(&mut home.serve(), &[checkpoint.to_str().unwrap(), "is damaged", "backup"]);

    assert_eq!(fs::read(checkpoint).unwrap(), [7; 20_000]);
}

#[test]
fn completions_name_the_commands() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_leveret"));
    let output = command.args(["completions", "bash"]).output().unwrap();
    assert!(output.status.success());
    assert_says(
        &String::from_utf8(output.stdout).unwrap(),
        &["complete ", "check-config", "queues"],
    );
}
