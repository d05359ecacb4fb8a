use serde_json::json;

use super::mock::{Mock, answer, closed_pipe};

#[test]
fn flags_shape_a_listing_from_either_side_of_the_command() {
    let banner = "Timeout: 60.0 seconds ...\nListing queues for vhost v ...\n";
    for (words, expected) in [
        ("list_queues -p v", format!("{banner}name\tmessages\nq\t3\n")),
        ("-p v list_queues --no-table-headers name", format!("{banner}q\n")),
        ("-q list_queues messages name", "messages\tname\n3\tq\n".into()),
        ("list_queues -s name,messages", "q\t3\n".into()),
        ("list_queues --formatter=json", "[\n{\"name\":\"q\",\"messages\":3}\n]\n".into()),
    ] {
        let mock = Mock::new([answer(200, r#"[{"name":"q","messages":3}]"#)]);
        assert_eq!(mock.run(&format!("ctl {words}")).text(), expected);
    }
}

#[test]
fn an_unknown_command_or_item_lists_the_known_ones() {
    for (words, known) in [("ctl join_cluster x", "add_user"), ("ctl list_queues size", "durable")]
    {
        let outcome = Mock::new([]).run(words);
        assert!(outcome.code == 64 && outcome.errors.contains(known), "{outcome:?}");
    }
}

#[test]
fn add_user_reads_a_password_line_and_never_replaces_a_user() {
    let mut mock = Mock::new([answer(404, ""), answer(201, ""), answer(200, "{}")]);
    mock.input = "\u{feff}pass word\r\n".into();
    assert_eq!(mock.run("ctl add_user ann").code, 0);
    assert_eq!(mock.seen()[1].body, json!({"password": "pass word", "tags": []}));
    assert_eq!(mock.run("ctl add_user ann other").code, 70);
    let logins: Vec<String> = mock.seen().into_iter().map(|seen| seen.authorization).collect();
    assert_eq!(logins, ["Bearer s3cret"]);
}

#[test]
fn tags_and_password_each_survive_a_change_of_the_other() {
    let user =
        answer(200, r#"{"password_hash":"aGFzaA==","hashing_algorithm":"x","tags":["old"]}"#);
    let mock = Mock::new([user.clone(), answer(204, ""), user, answer(204, "")]);
    mock.run("ctl set_user_tags ann a b");
    let expected =
        json!({"password_hash": "aGFzaA==", "hashing_algorithm": "x", "tags": ["a", "b"]});
    assert_eq!(mock.seen()[1].body, expected);
    mock.run("ctl change_password ann new");
    assert_eq!(mock.seen()[1].body, json!({"password": "new", "tags": ["old"]}));
}

#[test]
fn the_exit_code_tells_what_is_missing() {
    let (gone, there) = (answer(404, ""), answer(200, "{}"));
    for (words, answers, code) in [
        ("set_permissions ann a b c", vec![&gone, &gone], 67),
        ("set_permissions ann a b c", vec![&gone, &there, &gone], 69),
        ("clear_permissions ann", vec![&gone, &there, &there], 0),
        ("list_permissions", vec![&gone, &gone], 65),
        ("delete_queue q", vec![&gone, &there], 64),
    ] {
        let mock = Mock::new(answers.into_iter().cloned().collect::<Vec<_>>());
        assert_eq!(mock.run(&format!("ctl {words}")).code, code, "{words}");
    }
}

#[test]
fn authenticate_user_tells_right_from_wrong() {
    let mock = Mock::new([answer(200, "{}"), answer(403, "")]);
    assert_eq!(
        mock.run("ctl authenticate_user a b").text(),
        "Authenticating user \"a\" ...\nSuccess\n"
    );
    assert_eq!(mock.run("ctl authenticate_user a c").code, 65);
}

#[test]
fn a_closed_pipe_does_not_cancel_the_work() {
    let mock = Mock::new([answer(204, "")]);
    assert_eq!(mock.run_into("ctl purge_queue q", &mut closed_pipe()).code, 0);
    assert_eq!(mock.seen()[0].line, "DELETE /api/queues/%2F/q/contents");
}

#[test]
fn stop_spares_a_broker_on_another_host_and_otherwise_waits() {
    let mock = Mock::new([answer(204, ""), answer(200, "{}")]);
    assert_eq!(mock.run("ctl -n rabbit@elsewhere stop").code, 69);
    assert!(mock.seen().is_empty());
    assert_eq!(mock.run("ctl -n rabbit@here stop").code, 0);
    let lines: Vec<String> = mock.seen().into_iter().map(|seen| seen.line).collect();
    assert_eq!(lines, ["POST /api/leveret/stop", "GET /api/whoami", "GET /api/whoami"]);
}

#[test]
fn await_startup_outlasts_a_starting_broker_but_not_its_timeout() {
    let mock = Mock::new([Vec::new(), answer(503, ""), answer(401, ""), answer(200, "{}")]);
    assert_eq!(mock.run("ctl await_startup").code, 0);
    assert_eq!(mock.seen().len(), 4);
    assert_eq!(mock.run("ctl await_startup -t 1").code, 75);
}
