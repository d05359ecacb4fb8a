//! Direct reply-to: replies that reach the requester without a queue.

use crate::support::ids::*;
use crate::support::*;

const REPLY_TO: &str = "amq.rabbitmq.reply-to";

struct Requester {
    channel: Channel,
    replies: Consumer,
    /// What the responder finds in `reply-to`.
    address: String,
}

fn request(queue: &str) -> Message {
    message("", queue, "request").with(|p| p.with_reply_to(REPLY_TO).with_correlation_id("7"))
}

fn requester(broker: &Broker, channel: Channel) -> Requester {
    let q = broker.queue();
    let replies = channel.start(consumer(REPLY_TO).auto_ack(true));
    channel.publish(request(q));
    let received = channel.get_no_ack(q).unwrap().properties;
    assert_eq!(received.correlation_id().unwrap(), "7");
    Requester { channel, replies, address: received.reply_to().unwrap().clone() }
}

#[test]
fn a_reply_reaches_the_channel_that_asked() {
    let broker = Broker::start();
    let (connection, responder) = (broker.connect(), broker.channel());
    let requesters = [(); 2].map(|()| requester(&broker, connection.channel()));
    assert_ne!(requesters[0].address, requesters[1].address);
    responder.confirm_select();

    for Requester { address, .. } in &requesters {
        assert!(address.starts_with("amq.rabbitmq.reply-to."), "{address}");
        let reply = message("", address, address.as_str()).with(|p| p.with_correlation_id("7"));
        responder.publish(reply.mandatory());
    }

    assert_eq!(responder.confirms(2), [true; 2]);
    for Requester { replies, address, .. } in &requesters {
        let reply = replies.expect(&[address]).remove(0);
        assert_eq!((&*reply.exchange, &reply.key), ("", address));
        assert_eq!(reply.properties.correlation_id().unwrap(), "7");
    }
}

#[test]
fn declaring_the_address_tells_whether_the_requester_is_still_there() {
    let broker = Broker::start();
    let (Requester { channel, address, .. }, responder) =
        (requester(&broker, broker.channel()), broker.channel());
    assert_eq!(responder.declare(queue(&address)), address);
    assert_eq!(responder.counts(&address), Counts { ready: 0, consumers: 1 });

    channel.close();

    eventually(false, || responder.has_queue(&address));
    let gone = channel_error(404, QUEUE_DECLARE, format!("no {}", the_queue(&address)));
    broker.refuses(|ch| ch.declare(queue(&address)), &gone);
}

#[test]
fn a_mandatory_reply_is_not_returned_even_when_the_requester_has_gone() {
    let broker = Broker::start();
    let (Requester { channel, replies, address }, responder) =
        (requester(&broker, broker.channel()), broker.channel());
    channel.cancel(&replies.tag);
    eventually(false, || responder.has_queue(&address));

    responder.confirm_select();
    responder.publish(message("", &address, "late").mandatory());

    assert_eq!(responder.confirms(1), [true]);
}

#[test]
fn the_bare_name_can_always_be_declared() {
    let broker = Broker::start();
    let ch = broker.channel();
    assert_eq!(ch.declare(queue(REPLY_TO)), REPLY_TO);
    assert_eq!(ch.counts(REPLY_TO), Counts { ready: 0, consumers: 1 });
}

#[test]
fn a_channel_needs_exactly_one_no_ack_reply_consumer() {
    let broker = Broker::start();
    let q = broker.queue();
    let listen = |ch: &Channel| ch.start(consumer(REPLY_TO).auto_ack(true));
    let refused = |method, detail| channel_error(406, method, detail);
    let no_consumer = refused(BASIC_PUBLISH, "fast reply consumer does not exist");

    let acknowledging = refused(BASIC_CONSUME, "reply consumer cannot acknowledge");
    broker.refuses(|ch| ch.consume(REPLY_TO), &acknowledging);
    broker.refuses(|ch| ch.publish(request(q)), &no_consumer);

    let ch = broker.channel();
    listen(&ch);
    ch.refuses(listen, &refused(BASIC_CONSUME, "reply consumer already set"));

    let ch = broker.channel();
    ch.cancel(&listen(&ch).tag);
    ch.cancel(&listen(&ch).tag);
    ch.refuses(|ch| ch.publish(request(q)), &no_consumer);
}
