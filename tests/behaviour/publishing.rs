//! Returns, extra routing keys, and the properties that the broker checks.

use crate::support::ids::*;
use crate::support::*;

fn refused(detail: &str) -> Close {
    channel_error(406, BASIC_PUBLISH, detail)
}

#[test]
fn an_unroutable_mandatory_message_comes_back_whole() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("direct"), broker.channel());
    let (body, headers) = (b"large".repeat(60_000), table! { "n" => 1 });
    let sent = message(x, "nowhere", body.clone()).headers(headers.clone());

    ch.publish(sent.with(|p| p.with_message_id("m")).mandatory());

    let Returned { method, properties, body: returned } = ch.returned();
    assert_eq!((method.reply_code(), method.reply_text().as_str()), (312, "NO_ROUTE"));
    assert_eq!((method.exchange().as_str(), method.routing_key().as_str()), (x, "nowhere"));
    assert_eq!(
        (properties.headers(), properties.message_id()),
        (Some(&headers), Some(&"m".into()))
    );
    assert!(returned == body);
}

#[test]
fn only_what_is_both_mandatory_and_unroutable_comes_back() {
    let broker = Broker::start();
    let (q, missing, ch) = (broker.queue(), broker.name(), broker.channel());
    ch.publish(message("", missing, "dropped"));
    ch.publish(message("", q, "routed").mandatory());
    ch.publish(message("", missing, "returned").mandatory());
    assert_eq!(ch.returned().body, b"returned");
    assert_eq!(ch.drain(q), ["routed"]);
}

#[test]
fn cc_and_bcc_add_routing_keys_and_only_bcc_is_removed() {
    let broker = Broker::start();
    let ch = broker.channel();
    for x in [broker.exchange("direct"), broker.exchange("topic")] {
        let queues = ["to", "cc", "bcc"].map(|key| broker.queue_bound_to(x, key));
        let headers = table! { "CC" => ["cc", "to"], "BCC" => ["bcc", "cc"], "other" => 1 };

        ch.publish(message(x, "to", "a").headers(headers));

        for q in queues {
            let delivery = ch.get(q).unwrap();
            assert_eq!((&*delivery.key, delivery.remaining), ("to", Some(0)));
            let kept = table! { "CC" => ["cc", "to"], "other" => 1 };
            assert_eq!(delivery.properties.headers(), Some(&kept));
        }
    }
}

#[test]
fn cc_works_on_the_default_exchange_and_skips_what_is_not_a_string() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let headers = table! { "CC" => [Field::I(1), q.into_field(), Field::V] };
    ch.confirm_select();
    ch.publish(message("", broker.name(), "a").headers(headers).mandatory());
    assert_eq!(ch.confirms(1), [true]);
    assert_eq!(ch.drain(q), ["a"]);
}

#[test]
fn cc_applies_to_its_own_message_only_and_only_in_upper_case() {
    let broker = Broker::start();
    let (to, copied, ch) = (broker.queue(), broker.queue(), broker.channel());
    ch.send(to, &["before"]);
    ch.publish(message("", to, "upper").headers(table! { "CC" => [copied] }));
    ch.publish(message("", to, "lower").headers(table! { "cc" => [copied], "bcc" => [copied] }));
    ch.send(to, &["after"]);

    assert_eq!(ch.drain(copied), ["upper"]);
    let deliveries = ch.consume(to).expect(&["before", "upper", "lower", "after"]);
    assert_eq!(deliveries[2].header("bcc"), Some(&[copied].into_field()));
}

#[test]
fn cc_and_bcc_must_be_arrays() {
    let broker = Broker::start();
    let q = broker.queue();
    for key in ["CC", "BCC"] {
        let sent = message("", q, "a").headers(table! { key => q });
        broker.refuses(|ch| ch.publish(sent), &refused("invalid message: …"));
    }
    assert!(broker.channel().get(q).is_none());
}

#[test]
fn a_user_id_must_be_the_publishers_own() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let from = |user| message("", q, user).with(|p| p.with_user_id(user));
    ch.publish(from("guest"));

    let detail = "user_id property set to 'admin' but authenticated user was 'guest'";
    ch.refuses(|ch| ch.publish(from("admin")), &refused(detail));

    let ch = broker.channel();
    ch.await_ready(q, 1);
    assert_eq!(ch.drain(q), ["guest"]);
}

#[test]
fn an_expiration_must_be_a_number_of_milliseconds() {
    let broker = Broker::start();
    let q = broker.queue();
    for expiration in ["soon", "", "-1", "1.5", "10 ", "315360000001"] {
        let sent = message("", q, "a").with(|p| p.with_expiration(expiration));
        let expected = refused(&format!("invalid expiration '{expiration}': …"));
        broker.refuses(|ch| ch.publish(sent), &expected);
    }
}
