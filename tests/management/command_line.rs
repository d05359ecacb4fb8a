//! `leveret`'s own commands, through the real binary.

use std::fs;

use serde_json::json;

use crate::fixture::{Installation, assert_has, column};
use crate::support::eventually;

#[test]
fn a_message_is_routed_inspected_and_consumed() {
    let it = Installation::start();
    it.run("exchanges declare shop --type topic");
    it.run("queues declare orders --arg x-max-length=9");
    it.run("bindings add shop orders order.# --arg n=1");
    it.run("publish order.new first --exchange shop --header n=1");
    it.run("publish orders second");
    assert_eq!(it.exit_code("publish other lost --exchange shop"), 5);
    assert_eq!(it.run("queues --columns name,messages"), "orders\t2\n");
    assert_has(&it.json("status"), json!({"node": "test@localhost", "messages_ready": 2}));
    assert_eq!(it.run("consume orders --requeue"), "first\n");
    assert_eq!(it.run("consume orders -n 5"), "first\nsecond\n");

    it.run("bindings delete shop orders order.# --arg n=1");
    assert_eq!(column(&it.json("bindings"), "source"), json!([""]));
    it.run("queues purge orders");
    it.run("queues delete orders");
    it.run("exchanges delete shop");
    assert_eq!(it.exit_code("queues show orders"), 5);
}

#[test]
fn a_tenant_is_set_up_and_held_to_its_permissions() {
    let it = Installation::start();
    it.run("vhosts add shop");
    it.run("vhosts set-limit shop max-queues 5");
    it.run("users add app secret");
    it.run("users set-tags app management");
    it.run("users set-permissions app ^app .* .* -p shop");
    it.run(r#"policies set capped ^app {"max-length":1} -p shop"#);
    let login = "-p shop --user app --password";
    it.run(&format!("queues declare app.jobs {login} secret"));
    assert_eq!(it.exit_code(&format!("queues declare other {login} secret")), 6);
    assert_eq!(it.exit_code(&format!("users {login} secret")), 6);
    assert_eq!(it.exit_code(&format!("queues {login} wrong")), 4);

    it.run("definitions export all.json");
    it.run("vhosts delete shop");
    it.run("definitions import all.json");
    assert_eq!(it.run("queues -p shop --columns name,policy"), "app.jobs\tcapped\n");
    assert_eq!(it.json("vhosts limits")[0]["value"], json!({"max-queues": 5}));
}

#[test]
fn connections_are_listed_and_closed() {
    let it = Installation::start();
    let _channel = it.amqp().channel();
    assert_eq!(it.run("connections --columns user,channels"), "guest\t1\n");
    it.run("connections close --of-user guest");
    eventually(json!([]), || it.json("connections"));
}

#[test]
fn what_was_answered_survives_a_kill() {
    let mut it = Installation::start();
    it.run("users add ann secret");
    it.run("queues declare q");
    it.run("publish q kept");
    it.kill();
    assert_eq!(it.exit_code("status"), 3);
    it.serve();
    it.run("users show ann");
    assert_eq!(it.run("consume q"), "kept\n");
}

#[test]
fn a_broker_starts_from_a_backup() {
    let mut it = Installation::start();
    it.run("queues declare q");
    it.run("publish q before");
    it.run("backup copy");
    it.run("publish q after");
    it.kill();
    fs::remove_dir_all(it.path("data")).unwrap();
    fs::rename(it.path("copy"), it.path("data")).unwrap();
    it.serve();
    assert_eq!(it.run("consume q -n 9"), "before\n");
}
