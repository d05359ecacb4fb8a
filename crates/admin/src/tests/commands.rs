use clap::CommandFactory;
use serde_json::{Value, json};

use super::mock::{Cli, Mock, answer, closed_pipe};

#[test]
fn the_parser_is_sound() {
    Cli::command().debug_assert();
}

#[test]
fn the_token_goes_only_to_the_address_beside_it() {
    let other = Mock::new([answer(200, "[]")]);
    let redirect =
        format!("HTTP/1.1 302 X\r\nLocation: {}/api/users\r\nContent-Length: 0\r\n\r\n", other.url);
    let mock = Mock::new([redirect.into_bytes()]);

    assert_eq!(mock.run("users").code, 3);
    assert_eq!(mock.seen()[0].authorization, "Bearer s3cret");
    assert!(other.seen().is_empty());

    assert_eq!(mock.run(&format!("users --url {} --user a --password b", other.url)).code, 0);
    assert_eq!(other.seen()[0].authorization, "Basic YTpi");
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    for (status, body, code) in [
        (500, "", 1),
        (200, "<html>", 1),
        (401, r#"{"reason":"Not_Authorized"}"#, 4),
        (404, "", 5),
        (400, r#"{"reason":"vhost_or_user_not_found"}"#, 5),
        (401, r#"{"reason":"Not administrator user"}"#, 6),
        (400, r#"{"reason":"\u001b[2J"}"#, 6),
    ] {
        let outcome = Mock::new([answer(status, body)]).run("queues show q");
        assert_eq!(outcome.code, code, "{status} {body}: {outcome:?}");
        assert!(outcome.errors.starts_with("error: ") && !outcome.errors.contains('\x1b'));
    }
    assert_eq!(Mock::new([]).run("queues delete ..").code, 2);
    assert_eq!(Mock::new([]).run("status").code, 3);
}

#[test]
fn a_missing_broker_is_reported_with_the_cure() {
    let mock = Mock::new([]);
    std::fs::remove_file(mock.data_dir.path().join("admin.json")).unwrap();
    let outcome = mock.run("status");
    assert_eq!(outcome.code, 3);
    assert!(outcome.errors.contains("--url"), "{outcome:?}");
}

#[test]
fn a_password_in_the_url_is_used_but_never_shown() {
    let mock = Mock::new([answer(401, "")]);
    let outcome = mock.run(&format!("users --url {}", mock.url.replace("//", "//a:hidden@")));
    assert_eq!(mock.seen()[0].authorization, "Basic YTpoaWRkZW4=");
    assert!(outcome.code == 4 && !outcome.errors.contains("hidden"), "{outcome:?}");
}

fn two_pages() -> Mock {
    let page = |name| {
        answer(200, json!({"page_count": 2, "items": [{"name": name, "messages": 1}]}).to_string())
    };
    Mock::new([page("a\t\x1b"), page("b")])
}

#[test]
fn a_list_reads_every_page_in_each_shape() {
    let mock = two_pages();
    assert_eq!(mock.run("queues -p v --columns name,messages").text(), "a\\t\\u{1b}\t1\nb\t1\n");
    assert_eq!(
        mock.seen()[1].line,
        "GET /api/queues/v?columns=name%2Cmessages&page=2&page_size=500"
    );

    let list: Value = serde_json::from_slice(&two_pages().run("queues --json").output).unwrap();
    assert_eq!((&list[0]["name"], &list[1]["name"]), (&json!("a\t\x1b"), &json!("b")));

    let mut mock = two_pages();
    mock.is_terminal = true;
    let table = mock.run("queues");
    assert!(table.text().contains("│ vhost") && !table.text().contains('\x1b'), "{}", table.text());
}

#[test]
fn a_closed_pipe_ends_a_list_quietly() {
    let mock = two_pages();
    let outcome = mock.run_into("queues", &mut closed_pipe());
    assert_eq!((outcome.code, &outcome.errors[..], mock.seen().len()), (0, "", 1));
}

#[test]
fn binary_bodies_pass_unchanged() {
    let fetched = r#"[{"payload":"/wAK","payload_encoding":"base64"}]"#;
    let mut mock =
        Mock::new([answer(200, r#"{"routed":true}"#), answer(200, fetched), answer(200, "[]")]);
    mock.input = b"\xff\0\n".into();
    assert_eq!(mock.run("publish q").code, 0);
    assert_eq!(mock.seen()[0].body["payload"], "/wAK");
    assert_eq!(mock.run("consume q --raw -n 5").output, b"\xff\0\n");
}

#[test]
fn a_message_that_reaches_no_queue_is_a_failure() {
    assert_eq!(Mock::new([answer(200, r#"{"routed":false}"#)]).run("publish q hello").code, 5);
}

#[test]
fn an_import_takes_a_byte_order_mark_and_says_what_was_skipped() {
    let mut mock = Mock::new([answer(200, r#"{"skipped":["policy ha"]}"#)]);
    mock.input = "\u{feff}{\"queues\": []}\r\n".into();
    assert_eq!(mock.run("definitions import").errors, "skipped: policy ha\n");
    assert_eq!(mock.seen()[0].body, json!({"queues": []}));
}

#[test]
fn any_text_can_be_the_reason_for_closing() {
    let mock = Mock::new([answer(204, "")]);
    let outcome = mock.run("connections close c --reason é\r\nX:y");
    assert_eq!(outcome.code, 0, "{outcome:?}");
    assert_eq!(mock.seen()[0].line, "DELETE /api/connections/c");
}
