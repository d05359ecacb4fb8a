//! Delivery tags, acks, rejects, and how unacked messages return.

use crate::support::ids::*;
use crate::support::*;

/// A queue, and a channel that holds all its messages unacked under the tags from 1.
fn holding(broker: &Broker, bodies: &[&str]) -> (Name, Channel) {
    let (q, ch) = (broker.queue_holding(bodies), broker.channel());
    for body in bodies {
        assert_eq!(ch.get(q).unwrap().text(), *body);
    }
    (q, ch)
}

/// What is left of a queue once the channel has given back all that it holds.
fn left_after_recover(ch: &Channel, queue: &str) -> Vec<String> {
    ch.recover(true);
    ch.drain(queue)
}

fn unknown_tag(method: MethodId, tag: u64) -> Close {
    channel_error(406, method, format!("unknown delivery tag {tag}"))
}

#[test]
fn a_channel_numbers_gets_and_deliveries_in_one_sequence() {
    let broker = Broker::start();
    let [got, manual, automatic] =
        [&["a", "b"][..], &["c"], &["d"]].map(|b| broker.queue_holding(b));
    let ch = broker.channel();

    assert_eq!(ch.get(got).unwrap().tag, 1);
    assert_eq!(ch.get_no_ack(got).unwrap().tag, 2);
    assert!(ch.get(got).is_none());
    let acking = ch.consume(manual);
    assert_eq!(acking.next().tag, 3);
    assert_eq!(ch.start(consumer(automatic).auto_ack(true)).next().tag, 4);
    ch.requeue(3);
    assert_eq!(acking.expect(&["c*"])[0].tag, 5);
}

#[test]
fn no_ack_deliveries_are_gone_for_good() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["got", "consumed"]), broker.channel());
    ch.get_no_ack(q);
    let consumer = ch.start(consumer(q).auto_ack(true));
    consumer.expect(&["consumed"]);
    ch.cancel(&consumer.tag);
    assert_eq!(left_after_recover(&ch, q), [""; 0]);
}

#[test]
fn each_way_to_settle_affects_just_the_tags_it_names() {
    type Settle = fn(&Channel);
    let broker = Broker::start();
    let cases: [(Settle, &[&str], &[&str]); 11] = [
        (|ch| ch.ack(2), &[], &["a*", "c*"]),
        (|ch| ch.ack_up_to(2), &[], &["c*"]),
        (|ch| ch.ack_up_to(0), &[], &[]),
        (|ch| ch.discard(2), &[], &["a*", "c*"]),
        (|ch| ch.discard_up_to(2), &[], &["c*"]),
        (|ch| ch.discard_up_to(0), &[], &[]),
        (|ch| ch.reject(2, false), &[], &["a*", "c*"]),
        (|ch| ch.reject(2, true), &["b*"], &["a*", "c*"]),
        (|ch| ch.requeue(2), &["b*"], &["a*", "c*"]),
        (|ch| ch.requeue_up_to(2), &["a*", "b*"], &["c*"]),
        (|ch| ch.requeue_up_to(0), &["a*", "b*", "c*"], &[]),
    ];
    for (case, (settle, requeued, still_held)) in cases.into_iter().enumerate() {
        let (q, ch) = holding(&broker, &["a", "b", "c"]);
        settle(&ch);
        assert_eq!(ch.drain(q), requeued, "case {case}");
        assert_eq!(left_after_recover(&ch, q), still_held, "case {case}");
    }
}

#[test]
fn multiple_skips_what_is_settled_and_spans_queues() {
    let broker = Broker::start();
    let (first, ch) = holding(&broker, &["a", "b"]);
    let second = broker.queue_holding(&["c", "d"]);
    ch.get(second);
    ch.get(second);

    ch.ack(2);
    ch.requeue_up_to(3);

    assert_eq!((ch.drain(first), ch.drain(second)), (vec!["a*".into()], vec!["c*".into()]));
}

#[test]
fn settling_everything_when_nothing_is_outstanding_is_fine() {
    let broker = Broker::start();
    let ch = broker.channel();
    ch.ack_up_to(0);
    ch.requeue_up_to(0);
    ch.recover(true);
}

#[test]
fn a_tag_that_was_never_given_is_unknown() {
    let broker = Broker::start();
    broker.refuses(|ch| ch.ack(1), &unknown_tag(BASIC_ACK, 1));
    broker.refuses(|ch| ch.ack(0), &unknown_tag(BASIC_ACK, 0));
    broker.refuses(|ch| ch.ack_up_to(u64::MAX), &unknown_tag(BASIC_ACK, u64::MAX));
    broker.refuses(|ch| ch.requeue(7), &unknown_tag(BASIC_NACK, 7));
    broker.refuses(|ch| ch.reject(7, true), &unknown_tag(BASIC_REJECT, 7));
}

#[test]
fn a_tag_is_unknown_once_settled_even_with_multiple() {
    let broker = Broker::start();
    for again in [Channel::ack, Channel::ack_up_to] {
        let (q, ch) = holding(&broker, &["a", "b", "c"]);
        ch.ack(2);
        ch.refuses(|ch| again(ch, 2), &unknown_tag(BASIC_ACK, 2));
        broker.channel().consume(q).expect(&["a*", "c*"]);
    }
}

#[test]
fn the_tags_of_no_ack_deliveries_and_of_other_channels_are_unknown() {
    let broker = Broker::start();
    let (q, ch) = holding(&broker, &["a"]);
    ch.connection().channel().refuses(|other| other.ack(1), &unknown_tag(BASIC_ACK, 1));

    ch.send(q, &["b"]);
    ch.get_no_ack(q);
    ch.refuses(|ch| ch.ack(2), &unknown_tag(BASIC_ACK, 2));
}

#[test]
fn a_requeued_message_returns_to_its_original_place() {
    let broker = Broker::start();
    let (q, ch) = holding(&broker, &["a", "b", "c", "d"]);
    ch.send(q, &["e"]);
    for tag in [3, 1, 4] {
        ch.requeue(tag);
    }
    assert_eq!(ch.drain(q), ["a*", "c*", "d*", "e"]);
}

#[test]
fn a_redelivery_is_otherwise_untouched() {
    let broker = Broker::start();
    let (x, ch) = (broker.exchange("direct"), broker.channel());
    let (q, copy) = (broker.queue_bound_to(x, "k"), broker.queue_bound_to(x, "k"));
    ch.publish(message(x, "k", "a").headers(table! { "n" => 1 }));
    let consumer = ch.consume(q);
    for _ in 0..3 {
        ch.requeue(consumer.next().tag);
    }

    let delivery = consumer.expect(&["a*"]).remove(0);
    assert_eq!((&*delivery.exchange, &*delivery.key), (x, "k"));
    assert_eq!(delivery.properties.headers(), Some(&table! { "n" => 1 }));
    assert_eq!(ch.drain(copy), ["a"]);
}

#[test]
fn cancel_requeues_nothing_and_the_deliveries_can_still_be_settled() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b"]), broker.channel());
    let consumer = ch.consume(q);
    consumer.expect(&["a", "b"]);

    ch.cancel(&consumer.tag);

    assert!(ch.get(q).is_none());
    ch.ack(1);
    assert_eq!(left_after_recover(&ch, q), ["b*"]);
}

#[test]
fn recover_redelivers_under_new_tags() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b"]), broker.channel());
    let consumer = ch.consume(q);
    consumer.expect(&["a", "b"]);

    ch.recover(true);

    assert_eq!(consumer.expect(&["a*", "b*"])[0].tag, 3);
    ch.refuses(|ch| ch.ack(1), &unknown_tag(BASIC_ACK, 1));
}

#[test]
fn unacked_messages_return_however_the_channel_ends() {
    let broker = Broker::start();
    let endings: [fn(&Channel); 4] = [
        |ch| ch.close(),
        |ch| ch.connection().close(),
        |ch| ch.refuses(|ch| ch.ack(9), &unknown_tag(BASIC_ACK, 9)),
        |ch| ch.refuses(|ch| ch.flow(false), &connection_error(540, CHANNEL_FLOW, "active=false")),
    ];
    for end in endings {
        let ((q, ch), heir) = (holding(&broker, &["a", "b", "c"]), broker.channel());
        broker.fill(q, &["d"]);
        ch.ack(2);

        end(&ch);

        heir.await_ready(q, 3);
        assert_eq!(heir.drain(q), ["a*", "c*", "d"]);
    }
}

#[test]
fn a_waiting_consumer_inherits_a_closed_channels_messages_in_order() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b", "c", "d"]), broker.channel());
    ch.consume(q).expect(&["a", "b", "c", "d"]);
    let heir = broker.channel();
    let waiting = heir.consume(q);

    ch.close();

    waiting.expect(&["a*", "b*", "c*", "d*"]);
}

#[test]
fn settling_a_deleted_queues_delivery_does_nothing_even_to_its_successor() {
    let broker = Broker::start();
    let (q, ch) = holding(&broker, &["a", "b", "c"]);
    ch.delete(q);
    ch.ack(3);
    ch.declare(queue(q));
    ch.send(q, &["new"]);

    ch.ack(1);
    ch.requeue(2);

    assert_eq!(ch.drain(q), ["new"]);
}
