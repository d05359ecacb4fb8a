//! Transactions.

use crate::confirms::queue_of_one;

use crate::support::ids::*;
use crate::support::*;

fn transactional(broker: &Broker) -> Channel {
    let ch = broker.channel();
    ch.tx_select();
    ch
}

#[test]
fn publishes_act_at_commit_and_rollback_forgets_them() {
    let broker = Broker::start();
    let ch = transactional(&broker);
    let (transient, durable) = (broker.queue(), ch.declare(queue(broker.name()).durable(true)));
    let publish =
        |body| [transient, durable].map(|q| ch.publish(message("", q, body).persistent()));

    publish("forgotten");
    ch.rollback();
    publish("a");
    ch.tx_select();
    publish("b");
    assert!(ch.get(transient).is_none() && ch.get(durable).is_none());
    ch.commit();
    ch.commit();
    publish("pending");

    let other = broker.channel();
    assert_eq!([transient, durable].map(|q| other.drain(q)), [["a", "b"], ["a", "b"]]);
}

#[test]
fn acks_and_rejects_act_at_commit() {
    let broker = Broker::start();
    let (q, ch) =
        (broker.queue_holding(&["acked", "requeued", "discarded"]), transactional(&broker));
    let [acked, requeued, discarded] = [(); 3].map(|()| ch.get(q).unwrap().tag);
    ch.ack(acked);
    ch.reject(requeued, true);
    ch.discard(discarded);
    assert!(ch.get(q).is_none());

    ch.commit();

    assert_eq!(ch.drain(q), ["requeued*"]);
    ch.recover(true);
    assert!(ch.get(q).is_none());
}

#[test]
fn prefetch_credit_comes_back_at_commit() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b", "c"]), transactional(&broker));
    ch.prefetch(1);
    let consumer = ch.consume(q);
    ch.ack(consumer.next().tag);
    assert_eq!(ch.get_no_ack(q).unwrap().text(), "b");
    ch.commit();
    consumer.expect(&["c"]);
}

#[test]
fn rollback_leaves_deliveries_unacked_under_the_same_tags() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a", "b"]), transactional(&broker));
    let [a, b] = [(); 2].map(|()| ch.get(q).unwrap().tag);
    ch.ack(a);
    ch.requeue(b);

    ch.rollback();
    assert!(ch.get(q).is_none());

    ch.requeue(a);
    ch.ack(b);
    ch.commit();
    assert_eq!(ch.drain(q), ["a*"]);
}

#[test]
fn a_tag_cannot_be_settled_twice_in_a_transaction() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue_holding(&["a"]), transactional(&broker));
    ch.ack(ch.get(q).unwrap().tag);
    ch.refuses(|ch| ch.ack(1), &channel_error(406, BASIC_ACK, "unknown delivery tag 1"));
}

#[test]
fn closing_the_channel_abandons_the_transaction() {
    let broker = Broker::start();
    let (q, ch, other) = (broker.queue_holding(&["a"]), transactional(&broker), broker.channel());
    ch.ack(ch.get(q).unwrap().tag);
    ch.send(q, &["uncommitted"]);

    ch.close();

    other.await_ready(q, 1);
    assert_eq!(other.drain(q), ["a*"]);
}

#[test]
fn declarations_are_outside_the_transaction() {
    let broker = Broker::start();
    let (x, ch, other) = (broker.name(), transactional(&broker), broker.channel());
    let q = ch.declare(queue(broker.name()));
    ch.declare_exchange(exchange(x, "fanout"));
    ch.bind(q, x, "");
    ch.rollback();

    other.publish(message(x, "", "a"));
    assert_eq!(other.drain(q), ["a"]);
}

#[test]
fn commit_and_rollback_need_a_transactional_channel() {
    let broker = Broker::start();
    let refused = |method| channel_error(406, method, "channel is not transactional");
    broker.refuses(Channel::commit, &refused(TX_COMMIT));
    broker.refuses(Channel::rollback, &refused(TX_ROLLBACK));
}

#[test]
fn transactions_and_confirms_exclude_each_other() {
    let broker = Broker::start();
    let to_confirm = channel_error(406, CONFIRM_SELECT, "cannot switch from tx to confirm mode");
    transactional(&broker).refuses(Channel::confirm_select, &to_confirm);

    let ch = broker.channel();
    ch.confirm_select();
    let to_tx = channel_error(406, TX_SELECT, "cannot switch from confirm to tx mode");
    ch.refuses(Channel::tx_select, &to_tx);
}

#[test]
fn a_commit_into_a_full_queue_is_refused() {
    let broker = Broker::start();
    let (full, ch) = (queue_of_one(&broker), transactional(&broker));
    broker.fill(full, &["only"]);
    ch.send(full, &["too many"]);
    ch.refuses(Channel::commit, &channel_error(406, TX_COMMIT, "partial tx completion"));
    assert_eq!(broker.channel().drain(full), ["only"]);
}

#[test]
fn a_refused_commit_applies_nothing() {
    leveret_only("RabbitMQ applies what it can", |broker| {
        let (source, before) = (broker.queue_holding(&["a"]), broker.queue());
        let (small, after, ch) = (queue_of_one(broker), broker.queue(), transactional(broker));
        ch.ack(ch.get(source).unwrap().tag);
        ch.send(before, &["b"]);
        ch.send(small, &["fits", "too many"]);
        ch.send(after, &["c"]);

        ch.refuses(Channel::commit, &channel_error(406, TX_COMMIT, "…"));

        let other = broker.channel();
        other.consume(source).expect(&["a*"]);
        for q in [before, small, after] {
            assert!(other.get(q).is_none());
        }
    });
}
