//! Which consumer gets a message, and how consumers start and end.

use crate::queues::assert_generated;

use crate::support::ids::*;
use crate::support::*;

fn with_priority(ch: &Channel, queue: &str, priority: i32) -> Consumer {
    ch.start(consumer(queue).arguments(table! { "x-priority" => priority }))
}

fn single_active_queue(broker: &Broker) -> Name {
    broker.queue_with(table! { "x-single-active-consumer" => true })
}

fn in_exclusive_use(queue: &str) -> Close {
    channel_error(403, BASIC_CONSUME, format!("{} in exclusive use", the_queue(queue)))
}

#[test]
fn a_backlog_and_live_messages_arrive_first_in_first_out() {
    let broker = Broker::start();
    let (publisher, ch) = (broker.channel(), broker.channel());
    let q = ch.declare(queue(broker.name()).durable(true));
    let publish = |number: u32| {
        let persistent = number.is_multiple_of(3);
        publisher
            .publish(message("", q, number.to_string()).with(|p| p.with_persistence(persistent)));
    };

    (0..1500).for_each(publish);
    let consumer = ch.start(consumer(q).auto_ack(true));
    (1500..3000).for_each(publish);

    for number in 0..3000 {
        consumer.expect(&[&number.to_string()]);
    }
}

#[test]
fn competing_consumers_take_turns() {
    let broker = Broker::start();
    let q = broker.queue();
    let channels = [(); 3].map(|()| broker.channel());
    let [first, second, third] = channels.each_ref().map(|ch| ch.consume(q));

    broker.fill(q, &["1", "2", "3", "4", "5", "6", "7"]);
    broker.fill(q, &["8"]);
    broker.fill(q, &["9"]);

    first.expect(&["1", "4", "7"]);
    second.expect(&["2", "5", "8"]);
    third.expect(&["3", "6", "9"]);
}

#[test]
fn the_highest_priority_with_room_wins_and_equals_take_turns() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    ch.prefetch(2);
    let (negative, plain) = (with_priority(&ch, q, -1), ch.consume(q));
    let (first, second) = (with_priority(&ch, q, 5), with_priority(&ch, q, 5));

    broker.fill(q, &["1", "2", "3", "4", "5", "6", "7"]);

    let held = first.expect(&["1", "3"]);
    second.expect(&["2", "4"]);
    plain.expect(&["5", "6"]);
    negative.expect(&["7"]);
    ch.ack(held[0].tag);
    ch.send(q, &["8"]);
    first.expect(&["8"]);
}

#[test]
fn a_priority_must_be_an_integer() {
    let broker = Broker::start();
    let q = broker.queue();
    broker.refuses(
        |ch| ch.start(consumer(q).arguments(table! { "x-priority" => "high" })),
        &channel_error(
            406,
            BASIC_CONSUME,
            format!("invalid arg 'x-priority' for {}: …", the_queue(q)),
        ),
    );
}

#[test]
fn the_oldest_consumer_is_the_single_active_one_even_when_full() {
    let broker = Broker::start();
    let (q, ch) = (single_active_queue(&broker), broker.channel());
    ch.prefetch(2);
    let (oldest, next, _last) = (ch.consume(q), with_priority(&ch, q, 9), with_priority(&ch, q, 9));

    broker.fill(q, &["1", "2", "3", "4"]);
    oldest.expect(&["1", "2"]);
    assert_eq!(ch.counts(q), Counts { ready: 2, consumers: 3 });
    assert_eq!(ch.get(q).unwrap().text(), "3");

    ch.cancel(&oldest.tag);
    next.expect(&["4"]);
}

#[test]
fn the_next_single_active_consumer_inherits_what_a_dead_one_held() {
    let broker = Broker::start();
    let (q, first, second) = (single_active_queue(&broker), broker.channel(), broker.channel());
    first.prefetch(1);
    let (active, waiting) = (first.consume(q), second.consume(q));
    broker.fill(q, &["1", "2"]);
    active.expect(&["1"]);

    first.close();

    waiting.expect(&["1*", "2"]);
}

#[test]
fn a_single_active_queue_refuses_an_exclusive_consumer() {
    let broker = Broker::start();
    let q = single_active_queue(&broker);
    broker.refuses(|ch| ch.start(consumer(q).exclusive(true)), &in_exclusive_use(q));
}

#[test]
fn an_exclusive_consumer_is_the_only_one_while_it_lasts() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let exclusive = ch.start(consumer(q).exclusive(true));
    broker.refuses(|ch| ch.consume(q), &in_exclusive_use(q));
    ch.connection().channel().refuses(|ch| ch.consume(q), &in_exclusive_use(q));
    assert!(broker.channel().get(q).is_none());

    ch.cancel(&exclusive.tag);

    ch.consume(q);
    broker.refuses(|ch| ch.start(consumer(q).exclusive(true)), &in_exclusive_use(q));
}

#[test]
fn the_broker_tags_a_consumer_that_has_no_tag() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let (first, second) = (ch.consume(q), ch.consume(q));
    assert_generated(&first.tag, "amq.ctag-");
    assert_ne!(first.tag, second.tag);
}

#[test]
fn a_tag_is_unique_among_a_channels_live_consumers() {
    let broker = Broker::start();
    let (q, other, ch) = (broker.queue(), broker.queue(), broker.channel());
    let mine = |ch: &Channel, q| ch.start(consumer(q).consumer_tag("mine".into()));
    assert_eq!(ch.cancel(&mine(&ch, q).tag), "mine");
    mine(&ch, q);
    let sibling = ch.connection().channel();
    mine(&sibling, q);

    let reused = connection_error(530, BASIC_CONSUME, "attempt to reuse consumer tag 'mine'");
    ch.refuses(|ch| mine(ch, other), &reused);
}

#[test]
fn cancelling_an_unknown_tag_succeeds() {
    assert_eq!(Broker::start().channel().cancel("nobody"), "nobody");
}

#[test]
fn deleting_a_queue_cancels_its_consumers_and_frees_their_tags() {
    let broker = Broker::start();
    let (doomed, other, ch) = (broker.queue(), broker.queue_holding(&["a"]), broker.channel());
    let tag = ch.consume(doomed).tag;

    broker.channel().delete(doomed);

    let event = ch.event();
    assert!(
        matches!(&event, Event::Cancelled { consumer_tag, nowait: true } if *consumer_tag == tag),
        "{event:?}"
    );
    ch.start(consumer(other).consumer_tag(tag)).expect(&["a"]);
}

#[test]
fn no_local_is_ignored() {
    let broker = Broker::start();
    let (q, ch) = (broker.queue(), broker.channel());
    let consumer = ch.start(consumer(q).no_local(true));
    ch.send(q, &["mine"]);
    consumer.expect(&["mine"]);
}
