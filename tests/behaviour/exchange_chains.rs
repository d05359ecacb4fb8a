//! Exchange-to-exchange bindings and alternate exchanges.

use crate::support::*;

fn exchange_with_alternate(broker: &Broker, name: Name, alternate: &str) -> Name {
    let arguments = table! { "alternate-exchange" => alternate };
    broker.channel().declare_exchange(exchange(name, "direct").arguments(arguments));
    name
}

#[test]
fn each_exchange_in_a_chain_applies_its_own_rule() {
    let broker = Broker::start();
    let (front, back, ch) = (broker.exchange("topic"), broker.exchange("direct"), broker.channel());
    ch.bind_exchange(back, front, "order.*");
    let q = broker.queue_bound_to(back, "order.paid");
    ch.bind(q, back, "invoice.paid");

    for key in ["order.created", "invoice.paid", "order.paid"] {
        ch.publish(message(front, key, key));
    }
    ch.unbind_exchange(back, front, "order.*");
    ch.publish(message(front, "order.paid", "unbound"));

    let delivery = ch.get(q).unwrap();
    assert_eq!((&*delivery.exchange, &*delivery.key), (front, "order.paid"));
    assert_eq!((delivery.text(), delivery.remaining), ("order.paid", Some(0)));
}

#[test]
fn diamonds_and_cycles_make_one_copy() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let exchanges = [(); 3].map(|()| broker.exchange("fanout"));
    for source in exchanges {
        ch.bind(q, source, "");
        for destination in exchanges {
            ch.bind_exchange(destination, source, "");
        }
    }
    ch.publish(message(exchanges[0], "", "once"));
    assert_eq!(ch.drain(q), ["once"]);
}

#[test]
fn an_alternate_gets_what_no_binding_matches_and_satisfies_mandatory() {
    let broker = Broker::start();
    let (alternate, ch) = (broker.exchange("fanout"), broker.channel());
    let x = exchange_with_alternate(&broker, broker.name(), alternate);
    let (q, unrouted) = (broker.queue_bound_to(x, "known"), broker.queue_bound_to(alternate, ""));
    ch.confirm_select();

    ch.publish(message(x, "known", "a").mandatory());
    ch.publish(message(x, "unknown", "b").mandatory());

    assert_eq!(ch.confirms(2), [true; 2]);
    assert_eq!(ch.drain(q), ["a"]);
    let delivery = ch.get(unrouted).unwrap();
    assert_eq!((&*delivery.exchange, &*delivery.key, delivery.text()), (x, "unknown", "b"));
}

#[test]
fn a_match_that_leads_to_a_dead_end_still_keeps_the_alternate_out() {
    let broker = Broker::start();
    let (alternate, ch) = (broker.exchange("fanout"), broker.channel());
    let x = exchange_with_alternate(&broker, broker.name(), alternate);
    let unrouted = broker.queue_bound_to(alternate, "");
    ch.bind_exchange(broker.exchange("fanout"), x, "k");

    ch.publish(message(x, "k", "a").mandatory());

    assert_eq!(ch.returned().body, b"a");
    assert!(ch.get(unrouted).is_none());
}

#[test]
fn an_exchange_downstream_uses_its_alternate_whatever_matched_elsewhere() {
    let broker = Broker::start();
    let (front, alternate) = (broker.exchange("fanout"), broker.exchange("fanout"));
    let ch = broker.channel();
    ch.bind_exchange(exchange_with_alternate(&broker, broker.name(), alternate), front, "");
    let queues = [front, alternate].map(|x| broker.queue_bound_to(x, ""));

    ch.publish(message(front, "k", "a"));

    assert_eq!(queues.map(|q| ch.drain(q)), [["a"], ["a"]]);
}

#[test]
fn alternates_chain_and_may_be_declared_later() {
    let broker = Broker::start();
    let (last, ch) = (broker.name(), broker.channel());
    let middle = exchange_with_alternate(&broker, broker.name(), last);
    let first = exchange_with_alternate(&broker, broker.name(), middle);
    ch.publish(message(first, "k", "too early").mandatory());
    assert_eq!(ch.returned().body, b"too early");

    ch.declare_exchange(exchange(last, "fanout").internal(true));
    let q = broker.queue_bound_to(last, "");
    ch.publish(message(first, "k", "a"));

    assert_eq!(ch.drain(q), ["a"]);
}

#[test]
fn a_circle_of_alternates_ends_in_a_return() {
    let broker = Broker::start();
    let (first, second, ch) = (broker.name(), broker.name(), broker.channel());
    exchange_with_alternate(&broker, first, second);
    exchange_with_alternate(&broker, second, first);
    ch.publish(message(first, "k", "a").mandatory());
    assert_eq!(ch.returned().method.exchange(), first);
}
