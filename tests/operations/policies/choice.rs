//! Which policy an object gets, and how that meets its arguments and the operator's policy.

use leveret_core::policy::PolicyKind::Operator;
use leveret_core::policy::{ApplyTo, Policy};
use serde_json::json;

use super::{room, site};
use crate::fixtures::policy;
use crate::support::{exchange, message, queue, table};

fn longest(pattern: &str, length: i64) -> Policy {
    policy(pattern, json!({ "max-length": length }))
}

#[test]
fn the_highest_priority_wins_and_policies_are_never_merged() {
    let site = site(table! {});
    site.set_policy(Policy { priority: 1, ..longest("^q", 3) });
    site.set_policy(longest("q$", 1));
    site.set_policy(Policy { priority: 9, ..longest("^(?!q)", 2) });
    assert_eq!(room(&site), 3);

    site.set_policy(Policy { priority: 2, ..policy(".", json!({ "expires": 3_600_000 })) });
    site.clear_policy("^(?!q)");
    assert_eq!(room(&site), 5);

    site.clear_policy(".");
    site.clear_policy("^q");
    assert_eq!(room(&site), 1);
}

#[test]
fn a_policy_reaches_later_queues_of_its_own_vhost() {
    let site = site(table! {});
    site.edit_vhost("shop", |_| ());
    site.set_policy(longest("later", 1));

    for (vhost, kept) in [("/", &["b"][..]), ("shop", &["a", "b"])] {
        let channel = site.channel_in(vhost);
        channel.send(channel.declare(queue("later")), &["a", "b"]);
        assert_eq!(channel.drain("later"), kept);
    }
}

#[test]
fn apply_to_chooses_the_kind_of_object() {
    let site = site(table! {});
    for (apply_to, kept) in [
        (ApplyTo::All, 1),
        (ApplyTo::Exchanges, 5),
        (ApplyTo::Queues, 1),
        (ApplyTo::QuorumQueues, 5),
        (ApplyTo::ClassicQueues, 1),
        (ApplyTo::Streams, 5),
    ] {
        site.set_policy(Policy { apply_to, ..longest("^q$", 1) });
        assert_eq!(room(&site), kept, "{apply_to:?}");
    }
}

#[test]
fn a_key_of_quorum_queues_makes_a_classic_queue_pass_over_the_whole_policy() {
    let site = site(table! {});
    site.set_policy(longest("q", 3));
    let mixed = policy("^q$", json!({ "max-length": 1, "delivery-limit": 5 }));

    site.set_policy(Policy { priority: 1, ..mixed.clone() });
    assert_eq!(room(&site), 3);

    site.set_policy(Policy { priority: 1, apply_to: ApplyTo::ClassicQueues, ..mixed });
    assert_eq!(room(&site), 1);
}

#[test]
fn the_smallest_of_argument_policy_and_operator_policy_wins() {
    for [argument, user, operator] in [[2, 3, 4], [3, 2, 4], [4, 3, 2]] {
        let site = site(table! { "x-max-length" => argument });
        site.set_policy(longest("^q$", user.into()));
        site.put_policy(Operator, longest("^q$", operator.into()));
        assert_eq!(room(&site), 2);

        site.remove_policy(Operator, "^q$");
        assert_eq!(room(&site), argument.min(user).cast_unsigned());
        site.clear_policy("^q$");
        assert_eq!(room(&site), argument.cast_unsigned());
    }
}

#[test]
fn an_operator_policy_is_merged_with_the_policy() {
    let site = site(table! {});
    let route = json!({ "dead-letter-exchange": "", "dead-letter-routing-key": "dead" });
    site.set_policy(policy("^q$", route));
    site.put_policy(Operator, longest("^q$", 1));

    site.fill("q", &["a", "b"]);

    site.channel().consume("dead").expect(&["a"]);
}

#[test]
fn arguments_win_over_other_values_key_by_key() {
    let site = site(table! { "x-overflow" => "drop-head", "x-dead-letter-exchange" => "" });
    let definition = json!({
        "max-length": 1,
        "overflow": "reject-publish",
        "dead-letter-exchange": "amq.fanout",
        "dead-letter-routing-key": "dead",
    });
    site.set_policy(policy("^q$", definition));

    site.fill("q", &["a", "b"]);

    site.channel().consume("dead").expect(&["a"]);
}

#[test]
fn a_policy_does_not_change_what_a_redeclaration_must_say() {
    let site = site(table! {});
    site.set_policy(longest("^q$", 1));

    site.channel().declare(queue("q"));

    let with_limit = queue("q").arguments(table! { "x-max-length" => 1 }).finish();
    assert_eq!(site.channel().attempt(|c| c.declare(with_limit)).unwrap().code, 406);
}

#[test]
fn an_alternate_exchange_comes_and_goes_with_its_policy_unless_an_argument_names_one() {
    let site = site(table! {});
    let channel = site.channel();
    channel.bind("dead", "amq.fanout", "");
    channel.bind("q", "amq.topic", "#");
    channel.declare_exchange(exchange("x-early", "direct"));
    let own = table! { "alternate-exchange" => "amq.topic" };
    channel.declare_exchange(exchange("x-own", "direct").arguments(own));
    let send = |names: &[&str]| {
        names.iter().for_each(|name| channel.publish(message(name, "key", *name)));
        [channel.drain("dead"), channel.drain("q")]
    };
    assert_eq!(send(&["x-own", "x-early"]), [vec![], vec!["x-own"]]);

    site.set_policy(policy("^x-", json!({ "alternate-exchange": "amq.fanout" })));
    channel.declare_exchange(exchange("x-late", "direct"));
    assert_eq!(send(&["x-early", "x-own", "x-late"]), [vec!["x-early", "x-late"], vec!["x-own"]]);

    site.clear_policy("^x-");
    assert_eq!(send(&["x-late", "x-early", "x-own"]), [vec![], vec!["x-own"]]);
}

#[test]
fn a_bad_policy_is_refused_and_leaves_the_old_one() {
    let site = site(table! {});
    site.put_policy(Operator, longest("^q$", 2));
    let (node, vhost) = (site.node(), site.node().vhost("/").unwrap());

    for (definition, culprit) in [
        (json!({}), "at least one key"),
        (json!({ "ha-mode": "all" }), "ha-mode"),
        (json!({ "max-length": -1 }), "max-length"),
        (json!({ "dead-letter-exchange": "x" }), "dead-letter-exchange"),
    ] {
        let refusal = node.set_policy(&vhost, Operator, policy("^q$", definition)).unwrap_err();
        assert!(refusal.to_string().contains(culprit), "{refusal}");
    }
    assert_eq!(room(&site), 2);
}
