//! `x-max-priority`.

use crate::fixtures::*;

fn publish_ranked(broker: &Broker, q: &str, messages: &[(&str, u8)]) {
    broker.publish(messages.iter().map(|&(body, priority)| to(q, body).priority(priority)));
}

#[test]
fn higher_goes_first_and_equals_keep_their_order() {
    let broker = Broker::start();
    let q = broker.queue_with(table! { "x-max-priority" => 255 });
    publish_ranked(&broker, q, &[("e", 0), ("c", 128), ("a", 255), ("d", 128), ("b", 254)]);
    broker.channel().consume(q).expect(&["a", "b", "c", "d", "e"]);
}

#[test]
fn absent_is_0_and_excess_is_the_maximum_but_the_property_is_kept() {
    let broker = Broker::start();
    let q = broker.queue_with(table! { "x-max-priority" => 3 });
    broker.publish([
        to(q, "c").priority(0),
        to(q, "d"),
        to(q, "e").priority(0),
        to(q, "a").priority(3),
        to(q, "b").priority(200),
    ]);
    let taken = take_all(&broker.channel(), q, &["a", "b", "c", "d", "e"]);
    let priorities: Vec<_> = taken.iter().map(|message| message.properties.priority()).collect();
    assert_eq!(priorities, [Some(3), Some(200), Some(0), None, Some(0)]);
}

#[test]
fn a_queue_without_priorities_ignores_them() {
    let broker = Broker::start();
    for arguments in [table! {}, table! { "x-max-priority" => 0 }] {
        let q = broker.queue_with(arguments);
        publish_ranked(&broker, q, &[("a", 1), ("b", 9)]);
        take_all(&broker.channel(), q, &["a", "b"]);
    }
}

#[test]
fn an_urgent_message_overtakes_what_waits_for_a_busy_consumer() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_with(table! { "x-max-priority" => 5 }), broker.channel());
    ch.prefetch(1);
    let worker = ch.consume(q);
    publish_ranked(&broker, q, &[("first", 1), ("waiting", 1)]);
    let first = worker.next();
    publish_ranked(&broker, q, &[("urgent", 5)]);
    ch.ack(first.tag);
    worker.expect(&["urgent"]);
}

#[test]
fn a_requeued_message_goes_back_to_its_own_level() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_with(table! { "x-max-priority" => 5 }), broker.channel());
    publish_ranked(&broker, q, &[("b", 2), ("c", 2)]);
    let taken = take(&ch, q);
    publish_ranked(&broker, q, &[("a", 4), ("d", 1)]);
    ch.requeue(taken.tag);
    take_all(&ch, q, &["a", "b*", "c", "d"]);
}

#[test]
fn counts_limits_and_purge_span_all_levels() {
    let broker = Broker::start();
    let q = broker.queue_with(
        table! { "x-max-priority" => 5, "x-max-length" => 3, "x-overflow" => "reject-publish" },
    );
    let ch = broker.channel();
    let confirms = broker.offer([0, 2, 4, 5].map(|priority| to(q, "a").priority(priority)));
    assert_eq!(confirms, [true, true, true, false]);
    assert_eq!((ch.counts(q).ready, ch.purge(q)), (3, 3));
    take_all(&ch, q, &[]);
}
