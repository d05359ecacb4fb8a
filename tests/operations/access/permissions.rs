//! Configure, write and read, as each method needs them.

use super::denied;
use crate::fixtures::Site;
use crate::support::ids::*;
use crate::support::{
    Channel, channel_error, exchange, message, queue, table, the_exchange, the_queue,
};

const ACTIONS: [&str; 3] = ["configure", "write", "read"];

/// An action, and the object that it is needed on. Only `q` and `new-q` are queues.
type Need = (&'static str, &'static str);

/// Has the queue `q`, the exchanges `x` and `y`, and the user `ann`.
fn site() -> Site {
    let site = Site::start();
    let channel = site.channel();
    channel.declare(queue("q"));
    channel.declare_exchange(exchange("x", "direct"));
    channel.declare_exchange(exchange("y", "direct"));
    site.add_user("ann");
    site
}

/// Asserts that `action` is refused without any one of `needs`, whatever else the user may do, and
/// that they alone are enough.
#[track_caller]
fn needs<T>(method: MethodId, needs: &[Need], action: impl Fn(&Channel) -> T) {
    let site = site();
    let permit = |pattern: &dyn Fn(&str) -> String| {
        site.permit("ann", ACTIONS.map(pattern).each_ref().map(String::as_str));
    };
    for &(missing, name) in needs {
        permit(&|action| if action == missing { format!("^(?!{name}$)") } else { ".*".into() });
        let object = if name.ends_with('q') { the_queue(name) } else { the_exchange(name) };
        site.channel_as("ann").refuses(&action, &denied(method, missing, object));
    }
    permit(&|action| {
        let names = needs.iter().filter(|need| need.0 == action);
        names.map(|(_, name)| format!("^{name}$")).collect::<Vec<_>>().join("|")
    });
    let channel = site.channel_as("ann");
    action(&channel);
    channel.prefetch(0);
}

#[test]
fn declaring_and_deleting_need_configure() {
    needs(QUEUE_DECLARE, &[("configure", "new-q")], |c| c.declare(queue("new-q")));
    needs(QUEUE_DECLARE, &[("configure", "q")], |c| c.declare(queue("q")));
    needs(QUEUE_DELETE, &[("configure", "q")], |c| c.delete("q"));
    needs(EXCHANGE_DECLARE, &[("configure", "z")], |c| c.declare_exchange(exchange("z", "topic")));
    needs(EXCHANGE_DELETE, &[("configure", "x")], |c| c.delete_exchange("x"));
}

#[test]
fn publishing_needs_write_on_the_exchange_alone() {
    needs(BASIC_PUBLISH, &[("write", "x")], |c| c.publish(message("x", "", "m")));
    needs(BASIC_PUBLISH, &[("write", "amq.default")], |c| c.send("q", &["m"]));
}

#[test]
fn consuming_getting_and_purging_need_read() {
    needs(BASIC_CONSUME, &[("read", "q")], |c| c.consume("q"));
    needs(BASIC_GET, &[("read", "q")], |c| c.get("q"));
    needs(QUEUE_PURGE, &[("read", "q")], |c| c.purge("q"));
}

#[test]
fn binding_and_unbinding_need_write_on_the_destination_and_read_on_the_source() {
    let (to_queue, to_exchange) =
        ([("write", "q"), ("read", "x")], [("write", "y"), ("read", "x")]);
    needs(QUEUE_BIND, &to_queue, |c| c.bind("q", "x", "k"));
    needs(QUEUE_UNBIND, &to_queue, |c| c.unbind("q", "x", "k"));
    needs(EXCHANGE_BIND, &to_exchange, |c| c.bind_exchange("y", "x", "k"));
    needs(EXCHANGE_UNBIND, &to_exchange, |c| c.unbind_exchange("y", "x", "k"));
}

#[test]
fn a_dead_letter_or_alternate_exchange_needs_the_rights_to_move_the_messages() {
    for (target, known_as) in [("x", "x"), ("", "amq.default")] {
        let rights = [("configure", "new-q"), ("read", "new-q"), ("write", known_as)];
        needs(QUEUE_DECLARE, &rights, |c| {
            c.declare(queue("new-q").arguments(table! { "x-dead-letter-exchange" => target }))
        });
    }
    needs(EXCHANGE_DECLARE, &[("configure", "z"), ("read", "z"), ("write", "x")], |c| {
        c.declare_exchange(exchange("z", "topic").arguments(table! { "alternate-exchange" => "x" }))
    });
}

#[test]
fn a_passive_declaration_needs_any_one_permission() {
    let site = site();
    let look_up = |c: &Channel| c.declare_exchange(exchange("x", "direct").passive(true));
    for patterns in [["q|x", "", ""], ["", "q|x", ""], ["", "", "q|x"]] {
        site.permit("ann", patterns);
        site.channel_as("ann").counts("q");
        look_up(&site.channel_as("ann"));
    }

    site.permit("ann", ["^y$"; 3]);
    site.channel_as("ann")
        .refuses(look_up, &denied(EXCHANGE_DECLARE, "configure", the_exchange("x")));
    // The refusal does not tell which queues exist.
    for name in ["q", "absent"] {
        let refusal = denied(QUEUE_DECLARE, "configure", the_queue(name));
        site.channel_as("ann").refuses(|c| c.counts(name), &refusal);
    }
}

#[test]
fn patterns_are_unanchored_and_case_sensitive_and_an_empty_one_matches_nothing() {
    let site = site();
    let may_declare = |name| site.channel_as("ann").attempt(|c| c.declare(queue(name))).is_none();

    site.permit("ann", ["ord", "", ""]);
    assert_eq!(["orders", "my-records", "Orders"].map(may_declare), [true, true, false]);
    site.permit("ann", [""; 3]);
    assert_eq!(["orders", ""].map(may_declare), [false, false]);
}

#[test]
fn a_server_named_queue_is_checked_under_its_name() {
    let site = site();
    site.permit("ann", [r"^amq\.gen-", "", ""]);
    assert!(site.channel_as("ann").declare(queue("")).starts_with("amq.gen-"));

    site.permit("ann", [r"^(?!amq\.).*", "", ""]);
    let refusal = channel_error(403, QUEUE_DECLARE, "configure access to queue 'amq.gen-…");
    site.channel_as("ann").refuses(|c| c.declare(queue("")), &refusal);
}

#[test]
fn a_refused_publish_stores_nothing_even_straight_after_an_allowed_one() {
    let site = site();
    site.channel().bind("q", "x", "k");
    site.channel().bind("q", "y", "k");
    site.permit("ann", ["", "^x$", ""]);

    let both = |c: &Channel| ["x", "y"].map(|name| c.publish(message(name, "k", name)));
    site.channel_as("ann").refuses(both, &denied(BASIC_PUBLISH, "write", the_exchange("y")));

    site.channel().await_ready("q", 1);
    assert_eq!(site.channel().drain("q"), ["x"]);
}

#[test]
fn only_an_impersonator_may_give_another_user_id() {
    let site = site();
    let send_as = |channel: &Channel, user| {
        channel.publish(message("", "q", user).with(|properties| properties.with_user_id(user)));
    };
    let text = "user_id property set to 'bob' but authenticated user was 'ann'";
    site.edit_user("ann", |user| user.tags = vec!["administrator".into()]);
    site.channel_as("ann").refuses(|c| send_as(c, "bob"), &channel_error(406, BASIC_PUBLISH, text));

    let channel = site.channel_as("ann");
    send_as(&channel, "ann");
    site.edit_user("ann", |user| user.tags = vec!["impersonator".into()]);
    send_as(&channel, "bob");
    assert_eq!(channel.drain("q"), ["ann", "bob"]);
}
