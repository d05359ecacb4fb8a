//! The `x-delayed-message` exchange.

use std::time::Instant;

use crate::fixtures::*;

const REASON: &str = "RabbitMQ has no delayed exchange built in";
const KIND: &str = "x-delayed-message";

pub fn delayed_exchange(broker: &Broker, routes_as: &str) -> Name {
    durable_exchange(broker, KIND, table! { "x-delayed-type" => routes_as })
}

pub fn delayed(x: &str, key: &str, body: &str, delay: impl IntoField) -> Message {
    message(x, key, body).persistent().headers(table! { "x-delay" => delay })
}

#[test]
fn messages_are_routed_when_due_with_their_delay_negated() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (delayed_exchange(broker, "topic"), broker.channel());
        let worker = ch.consume(broker.queue_bound_to(x, "order.*"));
        let start = Instant::now();
        let delays = [("never", HOUR_MS), ("b", 500), ("a", 100)];
        publish_at_once(broker, delays.map(|(body, ms)| delayed(x, "order.paid", body, ms)));
        for (body, delay) in [("a", 100), ("b", 500)] {
            let due = &worker.expect(&[body])[0];
            assert_waited(start, delay);
            assert_eq!((&*due.exchange, &*due.key), (x, "order.paid"));
            assert_eq!(due.header("x-delay").unwrap().to_string(), format!("-{delay}"));
        }
    });
}

#[test]
fn a_delay_may_be_any_number_or_a_string_of_digits() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (delayed_exchange(broker, "fanout"), broker.channel());
        let worker = ch.consume(broker.queue_bound_to(x, ""));
        for delay in [Field::B(60), Field::l(60), Field::d(60.0), "60".into()] {
            let start = Instant::now();
            ch.publish(delayed(x, "", "a", delay));
            worker.expect(&["a"]);
            assert_waited(start, 60);
        }
    });
}

#[test]
fn without_a_usable_delay_a_message_is_routed_at_once() {
    leveret_only(REASON, |broker| {
        let x = delayed_exchange(broker, "direct");
        let q = broker.queue_bound_to(x, "k");
        broker.publish([
            message(x, "k", "absent"),
            delayed(x, "k", "zero", 0),
            delayed(x, "k", "held", HOUR_MS),
            delayed(x, "k", "negative", -HOUR_MS),
            delayed(x, "k", "text", "later"),
            message(x, "other", "unbound"),
        ]);
        take_all(&broker.channel(), q, &["absent", "zero", "negative", "text"]);
    });
}

#[test]
fn the_bindings_at_the_due_time_decide() {
    leveret_only(REASON, |broker| {
        let (x, ch) = (delayed_exchange(broker, "direct"), broker.channel());
        let (early, late) = (broker.queue_bound_to(x, "k"), broker.queue());
        ch.publish(delayed(x, "k", "a", 1000));
        ch.bind(late, x, "k");
        ch.unbind(early, x, "k");
        assert_eq!(take(&ch, late).label(), "a");
        take_all(&ch, early, &[]);
    });
}

#[test]
fn what_matches_nothing_when_due_goes_to_the_alternate_exchange() {
    leveret_only(REASON, |broker| {
        let alternate = broker.exchange("fanout");
        let arguments = table! { "x-delayed-type" => "direct", "alternate-exchange" => alternate };
        let x = durable_exchange(broker, KIND, arguments);
        let (q, ch) = (broker.queue_bound_to(alternate, ""), broker.channel());
        broker.publish([delayed(x, "k", "held", HOUR_MS), delayed(x, "k", "due", 50)]);
        assert_eq!(take(&ch, q).label(), "due");
        take_all(&ch, q, &[]);
    });
}

#[test]
fn it_delays_what_another_exchange_passes_to_it() {
    leveret_only(REASON, |broker| {
        let (front, x) = (broker.exchange("fanout"), delayed_exchange(broker, "fanout"));
        let [direct, behind] = [front, x].map(|source| broker.queue_bound_to(source, ""));
        let (ch, start) = (broker.channel(), Instant::now());
        ch.bind_exchange(x, front, "");
        ch.publish(delayed(front, "", "a", 100));
        take_all(&ch, direct, &["a"]);
        assert_eq!(take(&ch, behind).label(), "a");
        assert_waited(start, 100);
        take_all(&ch, direct, &[]);
    });
}

#[test]
fn deleting_the_exchange_drops_what_it_holds() {
    leveret_only(REASON, |broker| {
        let (x, q, ch) = (delayed_exchange(broker, "fanout"), broker.queue(), broker.channel());
        ch.publish(delayed(x, "", "old", 200));
        ch.delete_exchange(x);
        ch.declare_exchange(exchange(x, KIND).arguments(table! { "x-delayed-type" => "fanout" }));
        ch.bind(q, x, "");
        ch.publish(delayed(x, "", "new", 250));
        assert_eq!(take(&ch, q).label(), "new");
    });
}

#[test]
fn the_delayed_type_is_required_and_compared() {
    leveret_only(REASON, |broker| {
        let (new, x) = (broker.name(), delayed_exchange(broker, "direct"));
        let routing_as = |kind: &str| table! { "x-delayed-type" => kind };
        for (name, arguments, detail) in [
            (new, table! {}, "Invalid argument, 'x-delayed-type' must be…"),
            (new, routing_as(KIND), "Invalid argument, 'x-delayed-message' can't be used…"),
            (new, routing_as("sideways"), "unknown exchange type 'sideways'"),
            (x, routing_as("topic"), "inequivalent arg 'x-delayed-type'…"),
        ] {
            let declaration = exchange(name, KIND).durable(true).arguments(arguments).finish();
            let expected = channel_error(406, EXCHANGE_DECLARE, detail);
            broker.refuses(|ch| ch.declare_exchange(declaration), &expected);
        }
    });
}
