//! What Leveret cannot take is left out, and named.

use serde_json::json;

use crate::fixture::*;
use crate::support::*;

#[test]
fn a_mirrored_policy_keeps_its_other_keys() {
    let site = Site::start();
    let policy = |name, definition| json!({"vhost": "/", "name": name, "pattern": "", "definition": definition});
    let skipped = site.import(json!({
        "rabbit_version": "3.13.7",
        "vhosts": [{"name": "/", "limits": [], "metadata": {"default_queue_type": "undefined"}}],
        "policies": [
            policy("mixed", json!({"ha-mode": "nodes", "ha-params": ["a"], "max-length": 1})),
            policy("only", json!({"ha-mode": "all"})),
        ],
        "parameters": [{"vhost": "/", "component": "operator_policy", "name": "op",
                        "value": {"pattern": "", "definition": {"ha-mode": "all", "expires": 99999}}}],
        "queues": [{"vhost": "/", "name": "q"}],
    }));

    assert_eq!(
        skipped,
        [
            "ha-mode of operator_policy parameter 'op' in vhost '/': classic queues are not mirrored",
            "ha-mode, ha-params of policy 'mixed' in vhost '/': classic queues are not mirrored",
            "policy 'only' in vhost '/': it sets only ha-mode, and classic queues are not \
             mirrored; a policy of lower priority may apply instead",
        ]
    );
    let channel = site.channel("/");
    channel.send("q", &["old", "new"]);
    assert_eq!(channel.drain("q"), ["new"]);
}

#[test]
fn quorum_queues_and_streams_never_become_classic() {
    let site = Site::start();
    let skipped = site.import(json!({
        "vhosts": [{"name": "safe", "metadata": {"default_queue_type": "quorum"}}],
        "queues": [
            {"vhost": "/", "name": "q", "arguments": {"x-queue-type": "quorum"}},
            {"vhost": "/", "name": "s", "arguments": {"x-queue-type": "stream", "x-max-age": "1D"}},
            {"vhost": "/", "name": "typed", "type": "quorum"},
            {"vhost": "safe", "name": "by-default"},
            {"vhost": "safe", "name": "classic", "arguments": {"x-queue-type": "classic"}},
            {"vhost": "safe", "name": "transient", "durable": false},
        ],
        "bindings": [{"vhost": "/", "source": "amq.topic", "destination": "q", "routing_key": "#"}],
    }));

    let only = "and this release has classic queues only";
    assert_eq!(
        skipped,
        [
            format!("queue 'q' in vhost '/': its type is quorum, {only}"),
            format!("queue 's' in vhost '/': its type is stream, {only}"),
            format!("queue 'typed' in vhost '/': its type is quorum, {only}"),
            format!("queue 'by-default' in vhost 'safe': its type is quorum, {only}"),
            "binding '#' from 'amq.topic' to queue 'q' in vhost '/': the queue 'q' is skipped"
                .into(),
        ]
    );
    assert_eq!(names(&site.export(), "queues"), ["classic", "transient"]);
}

#[test]
fn what_belongs_to_plugins_is_named_without_its_secrets() {
    let site = Site::start();
    let skipped = site.import(json!({
        "parameters": [{"vhost": "/", "component": "shovel", "name": "pump",
                        "value": {"src-uri": "amqp://u:73519@elsewhere"}}],
        "policies": [{"vhost": "/", "name": "p", "pattern": "",
                      "definition": {"federation-upstream-set": "all", "max-length": 9}}],
        "exchanges": [
            {"vhost": "/", "name": "recent", "type": "x-recent-history"},
            {"vhost": "/", "name": "late", "type": "x-delayed-message",
             "arguments": {"x-delayed-type": "x-lvc"}},
        ],
        "queues": [{"vhost": "/", "name": "q"}],
        "bindings": [
            {"vhost": "/", "source": "recent", "destination": "q"},
            {"vhost": "/", "source": "amq.rabbitmq.event", "destination": "q"},
            {"vhost": "/", "source": "amq.topic", "destination": "late",
             "destination_type": "exchange"},
        ],
    }));

    let expected = [
        "'pump'",
        "federation-upstream-set",
        "x-recent-history",
        "x-lvc",
        "'recent'",
        "event",
        "late",
    ];
    assert_eq!(skipped.len(), expected.len(), "{skipped:#?}");
    for (line, expected) in skipped.iter().zip(expected) {
        assert!(line.contains(expected) && !line.contains("73519"), "{expected} in: {line}");
    }
    let export = site.export();
    assert_eq!(export["policies"][0]["definition"], json!({"max-length": 9}));
    assert_eq!((&export["exchanges"], &export["bindings"]), (&json!([]), &json!([])));
}

#[test]
fn a_queue_that_is_there_is_left_as_it_is() {
    let site = Site::start();
    let channel = site.channel("/");
    channel.declare(queue("q").durable(true));
    channel.declare(queue("private").exclusive(true));
    let bind = |queue| json!({"vhost": "/", "source": "amq.fanout", "destination": queue});

    let skipped = site.import(json!({
        "queues": [
            {"vhost": "/", "name": "q", "arguments": {"x-max-length": 0}},
            {"vhost": "/", "name": "private"},
            {"vhost": "/", "name": "amq.gen-1"},
        ],
        "bindings": [bind("q"), bind("private"), bind("amq.gen-1")],
    }));

    assert_eq!(skipped.len(), 5, "{skipped:#?}");
    assert!(skipped[0].contains("left as it is: inequivalent arg 'x-max-length'"));
    channel.publish(message("amq.fanout", "", "bound"));
    assert_eq!(channel.drain("q"), ["bound"]);
    assert_eq!(channel.drain("private"), [""; 0]);
}

#[test]
fn an_import_into_one_vhost_reaches_nothing_else() {
    let site = Site::start();
    let skipped = site.try_import(Some("/"), shop().to_string().as_bytes()).unwrap();

    assert_eq!(skipped.len(), 5, "{skipped:#?}");
    assert!(skipped[0].starts_with("section 'users'"));
    let export = site.export();
    assert_eq!((names(&export, "users"), names(&export, "vhosts")), (vec!["guest"], vec!["/"]));
    assert!(site.channel("/").has_queue("orders"));
}

#[test]
fn a_misspelt_section_and_a_switch_without_effect_are_named() {
    let site = Site::start();
    let skipped = site.import(json!({
        "queue": [{"vhost": "/", "name": "q"}],
        "vhosts": [{"name": "/", "metadata": {"protected_from_deletion": true}}],
        "global_parameters": [{"name": "internal_cluster_id", "value": "another"}],
    }));

    assert_eq!(
        skipped,
        [
            "section 'queue': definitions have no such section",
            "protected_from_deletion of vhost '/': Leveret does not have this setting",
        ]
    );
    assert_eq!(site.export()["global_parameters"], json!([]));
}
