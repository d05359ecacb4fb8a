//! What is imported takes effect, and an export brings all of it to another broker.

use leveret_definitions::export;
use serde_json::json;

use crate::fixture::*;
use crate::support::*;

/// Uses every object of [`shop`].
#[track_caller]
pub fn assert_is_shop(site: &Site) {
    let clerk = site.connect("clerk", "carrot", "shop").unwrap();
    let channel = clerk.channel();
    channel.confirm_select();
    for (body, till) in [("a", 7), ("b", 7), ("other till", 8), ("c", 7)] {
        channel.publish(message("sales", "eu.paid", body).headers(table! { "till" => till }));
    }
    assert_eq!(channel.confirms(4), [true; 4]);
    channel.await_ready("dropped", 1);
    assert_eq!(channel.drain("orders"), ["b", "c"]);
    assert_eq!(channel.drain("dropped"), ["a"]);
    for (exchange, key, object) in [
        ("sales", "us.paid", "topic 'us.paid' in exchange 'sales'"),
        ("amq.direct", "eu.paid", "exchange 'amq.direct'"),
    ] {
        let text = format!("write access to {object} in vhost 'shop' refused for user 'clerk'");
        let publish = |channel: &Channel| channel.publish(message(exchange, key, ""));
        clerk.channel().refuses(publish, &channel_error(403, ids::BASIC_PUBLISH, &text));
    }

    let user = site.node().account("clerk").unwrap().user;
    assert_eq!(user.tags, ["monitoring", "till"]);
    assert_eq!(user.limits.max_channels, Some(40));
    let settings = site.node().vhost("shop").unwrap().settings();
    assert_eq!((&*settings.description, &settings.tags[..]), ("Tills", &["eu".to_owned()][..]));
    assert_eq!((settings.limits.max_queues, settings.limits.max_connections), (Some(10), None));
    assert_eq!(site.node().cluster_name(), "high-street");
}

#[test]
fn an_export_rebuilds_the_broker_elsewhere() {
    let (old, new) = (Site::start(), Site::start());
    assert_eq!(old.import(shop()), [""; 0]);
    assert_is_shop(&old);

    assert_eq!(new.import(old.export()), [""; 0]);

    assert_is_shop(&new);
    assert_eq!(new.export(), old.export());
}

#[test]
fn importing_a_brokers_own_export_changes_nothing() {
    let site = Site::start();
    site.import(shop());
    let channel = site.channel("/");
    channel.declare(queue("q").arguments(table! { "x-max-length" => 5 }));
    channel.bind_with("q", "amq.match", "", table! { "narrow" => Field::s(1) });
    channel.send("q", &["kept"]);
    let before = site.export();

    assert_eq!(site.import(before.clone()), [""; 0]);

    assert_eq!(site.export(), before);
    assert_eq!(channel.drain("q"), ["kept"]);
}

#[test]
fn a_second_import_changes_only_what_the_file_has_changed() {
    let (site, mut document) = (Site::start(), shop());
    document["global_parameters"] = json!([]);
    site.import(document.clone());
    let journaled = site.node().journaled();

    site.import(document.clone());
    assert_eq!(site.node().journaled(), journaled);

    document["users"][0]["password"] = "turnip".into();
    document["permissions"][0]["read"] = "^none$".into();
    document["topic_permissions"][0]["read"] = "^none$".into();
    site.import(document.clone());
    assert!(site.admits("clerk", "turnip", "shop"));
    let export = site.export();
    for section in ["permissions", "topic_permissions"] {
        assert_eq!(export[section][0], document[section][0]);
    }
}

#[test]
fn an_import_removes_nothing_and_its_policies_reach_existing_queues() {
    let site = Site::start();
    let channel = site.channel("/");
    channel.declare(queue("q"));
    channel.send("q", &["old", "new"]);
    channel.await_ready("q", 2);

    site.import(json!({
        "policies": [{"vhost": "/", "name": "p", "pattern": "", "definition": {"max-length": 1}}],
    }));

    assert_eq!(channel.drain("q"), ["new"]);
}

#[test]
fn an_export_is_sorted_and_leaves_out_what_no_one_can_declare() {
    let site = Site::start();
    let channel = site.channel("/");
    for name in ["c", "a", "b"] {
        channel.declare(queue(name).exclusive(name == "b"));
        channel.bind(name, "amq.direct", "k");
    }

    let export = site.export();

    assert_eq!(names(&export, "queues"), ["a", "c"]);
    assert_eq!(export["queues"][0]["arguments"], json!({"x-queue-type": "classic"}));
    assert_eq!(export["exchanges"], json!([]));
    let binding = |queue| {
        json!({"vhost": "/", "source": "amq.direct", "destination": queue,
               "destination_type": "queue", "routing_key": "k", "arguments": {}})
    };
    assert_eq!(export["bindings"], json!([binding("a"), binding("c")]));
}

#[test]
fn one_vhosts_export_imports_into_another() {
    let site = Site::start();
    site.import(shop());
    let shop = export(site.node(), Some("shop"));
    let text = shop.to_string();
    assert!(!text.contains("\"vhost\"") && !text.contains("clerk"), "{text}");

    assert_eq!(site.try_import(Some("/"), text.as_bytes()), Ok(vec![]));

    let copy = export(site.node(), Some("/"));
    for section in ["parameters", "policies", "queues", "exchanges", "bindings"] {
        assert_ne!(shop[section], json!([]));
        assert_eq!(copy[section], shop[section]);
    }
    assert!(site.refusal(shop).contains("import the file into one vhost"));
}

#[test]
fn a_file_saved_on_windows_loads_the_same() {
    let (clean, windows) = (Site::start(), Site::start());
    clean.import(shop());
    let text = format!("\u{feff} {:#}\n\n", clean.export()).replace('\n', " \r\n");

    windows.try_import(None, text.as_bytes()).unwrap();

    assert_eq!(windows.export(), clean.export());
}
