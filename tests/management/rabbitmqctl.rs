//! The binary under the name `rabbitmqctl`, and `leveret ctl`.

use crate::fixture::Installation;
use crate::support::eventually;

/// Runs each command, and compares what it prints.
#[track_caller]
fn script(it: &Installation, steps: &[(&str, &str)]) {
    for (command, expected) in steps {
        assert_eq!(it.ctl(&format!("-s {command}")), *expected, "{command}");
    }
}

#[test]
fn users_and_permissions_are_provisioned() {
    let it = Installation::start();
    assert_eq!(it.ctl("add_vhost shop"), "Adding vhost \"shop\" ...\n");
    script(
        &it,
        &[
            ("add_user ann old", ""),
            ("change_password ann new", ""),
            ("set_user_tags ann monitoring", ""),
            ("authenticate_user ann new", ""),
            ("list_users", "ann\t[monitoring]\nguest\t[administrator]\n"),
            ("set_permissions_globally ann a b c", ""),
            ("clear_permissions ann", ""),
            ("list_user_permissions ann", "shop\ta\tb\tc\n"),
            ("set_topic_permissions -p shop ann amq.topic w r", ""),
            ("list_topic_permissions -p shop", "ann\tamq.topic\tw\tr\n"),
            ("clear_topic_permissions -p shop ann amq.topic", ""),
            ("list_user_topic_permissions ann", "\n"),
            (r#"set_user_limits ann {"max-channels":3}"#, ""),
            ("clear_user_limits ann all", ""),
            ("clear_password ann", ""),
        ],
    );
    assert_eq!(it.exit_code("ctl authenticate_user ann new"), 65);
    script(&it, &[("delete_user ann", ""), ("delete_vhost shop", ""), ("list_vhosts", "/\n")]);
}

#[test]
fn queues_policies_and_parameters_are_managed() {
    let it = Installation::start();
    it.run("queues declare q");
    it.run("publish q m");
    script(
        &it,
        &[
            (r#"set_policy p ^q {"max-length":5} --apply-to queues"#, ""),
            (r#"set_operator_policy o ^q {"max-length":4}"#, ""),
            (r#"set_vhost_limits {"max-queues":9}"#, ""),
            ("set_global_parameter g 1", ""),
            ("export_definitions all.json", ""),
            ("clear_policy p", ""),
            ("clear_operator_policy o", ""),
            ("clear_vhost_limits", ""),
            ("clear_global_parameter g", ""),
            ("list_policies", "\n"),
            ("import_definitions all.json", ""),
            ("list_policies", "/\tp\t^q\tqueues\t{\"max-length\":5}\t0\n"),
            ("list_queues name messages policy operator_policy", "q\t1\tp\to\n"),
            ("list_bindings destination_name routing_key", "q\tq\n"),
            ("purge_queue q", ""),
            ("list_queues", "q\t0\n"),
        ],
    );
    assert!(it.ctl("list_vhost_limits").contains("max-queues"));
    assert!(it.ctl("list_exchanges").contains("amq.topic\ttopic\n"));
    assert!(it.ctl("delete_queue q --if-empty").ends_with("with 0 ready messages\n"));
}

#[test]
fn a_connection_is_closed_by_its_pid() {
    let it = Installation::start();
    it.run("queues declare q");
    let channel = it.amqp().channel();
    let _consumer = channel.consume("q");
    script(
        &it,
        &[
            ("list_channels user consumer_count", "guest\t1\n"),
            ("list_consumers queue_name", "q\n"),
        ],
    );
    it.ctl(&format!("close_connection {} bye", it.ctl("-s list_connections pid").trim()));
    eventually(String::new(), || it.ctl("-s list_connections"));
}

#[test]
fn the_node_is_awaited_named_and_stopped() {
    let mut it = Installation::start();
    assert!(it.ctl("wait").contains("are running on node 'test@localhost'"));
    assert!(it.run("ctl ping").ends_with("Ping succeeded\n"));
    it.ctl("set_cluster_name west");
    it.ctl("shutdown");
    assert!(!it.path("data/admin.json").exists());
    assert!(it.ended_well());
    assert_eq!(it.exit_code("ctl ping"), 69);

    it.serve();
    assert!(it.ctl("status").contains("cluster_name\twest\n"));
    it.ctl("stop");
    assert!(it.ended_well());
    it.ctl("stop --idempotent");
}
