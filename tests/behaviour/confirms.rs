//! Publisher confirms.

use crate::support::*;

/// A queue that takes one message and refuses the rest.
pub fn queue_of_one(broker: &Broker) -> Name {
    broker.queue_with(table! { "x-max-length" => 1, "x-overflow" => "reject-publish" })
}

#[test]
fn confirms_are_numbered_from_the_first_select() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    ch.send(q, &["unconfirmed"]);
    ch.confirm_select();
    ch.send(q, &["first"]);
    assert_eq!(ch.confirms(1), [true]);

    ch.confirm_select();
    ch.send(q, &["second"]);
    assert!(matches!(ch.event(), Event::Confirmed { tag: 2, stored: true, .. }));
}

#[test]
fn each_channel_has_its_own_numbers() {
    let broker = Broker::start();
    let (q, connection) = (broker.queue(), broker.connect());
    let channels = [(); 2].map(|()| connection.channel());
    channels.iter().for_each(Channel::confirm_select);
    for ch in channels.iter().cycle().take(20) {
        ch.send(q, &["a"]);
    }
    for ch in &channels {
        assert_eq!(ch.confirms(10), [true; 10]);
    }
}

#[test]
fn every_publish_is_confirmed_once_wherever_it_goes() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("topic"), broker.channel());
    let durable = ch.declare(queue(broker.name()).durable(true));
    ch.bind(durable, x, "durable.*");
    let transient = broker.queue_bound_to(x, "*.transient");
    ch.confirm_select();

    for _ in 0..100 {
        for key in ["durable.only", "only.transient", "durable.transient", "nowhere"] {
            ch.publish(message(x, key, "a").persistent());
            ch.publish(message(x, key, "a"));
        }
    }

    assert_eq!(ch.confirms(800), [true; 800]);
    let other = broker.channel();
    assert_eq!((other.purge(durable), other.purge(transient)), (400, 400));
    ch.round_trip();
    assert!(ch.events_so_far().is_empty());
}

#[test]
fn one_refusing_queue_makes_a_nack_while_the_others_keep_the_message() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("fanout"), broker.channel());
    let (small, large) = (queue_of_one(&broker), broker.queue_bound_to(x, ""));
    ch.bind(small, x, "");
    ch.confirm_select();

    ch.publish(message(x, "", "a"));
    ch.publish(message(x, "", "b"));

    assert_eq!(ch.confirms(2), [true, false]);
    assert_eq!(ch.drain(small), ["a"]);
    assert_eq!(ch.drain(large), ["a", "b"]);
}

#[test]
fn a_multiple_never_spans_the_opposite_outcome() {
    let broker = Broker::start();
    let (full, ch) = (queue_of_one(&broker), broker.channel());
    let durable = ch.declare(queue(broker.name()).durable(true));
    broker.fill(full, &["only"]);
    ch.confirm_select();
    let mut random = fastrand::Rng::with_seed(1);
    let outcomes: Vec<_> = (0..500).map(|_| random.bool()).collect();

    for &stored in &outcomes {
        ch.publish(message("", if stored { durable } else { full }, "a").persistent());
    }

    assert_eq!(ch.confirms(outcomes.len()), outcomes);
}
