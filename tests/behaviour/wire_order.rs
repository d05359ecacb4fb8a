//! What the broker says, in which order, and when it says nothing.

use crate::support::ids::*;
use crate::support::raw::{frames::*, *};
use crate::support::*;

const BUSY: usize = 2000;

/// Skips deliveries on channel 1, and returns the first other method.
fn after_deliveries(socket: &mut Socket) -> Method<'static> {
    loop {
        match socket.method(1) {
            Method::BasicDeliver { .. } => socket.content(),
            other => return other,
        };
    }
}

fn publish_unroutable(broker: &Broker, socket: &mut Socket) {
    let routing_key = broker.name().as_bytes();
    let (mandatory, immediate) = (true, false);
    socket.send(1, Method::BasicPublish { exchange: b"", routing_key, mandatory, immediate });
    socket.write(header(1, 0, NO_PROPERTIES));
}

#[test]
fn consume_ok_precedes_the_deliveries_and_none_follows_cancel_ok() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue_holding(&["x"; BUSY]), Socket::open(&broker));
    let consumer_tag = "brief";
    socket.consume(1, q, consumer_tag, false);
    socket.content_of(1, "basic.deliver");

    socket.send(1, Method::BasicCancel { consumer_tag, nowait: false });
    assert_eq!(after_deliveries(&mut socket), Method::BasicCancelOk { consumer_tag });

    broker.fill(q, &["after"]);
    socket.round_trip(1);
    socket.call(1, CHANNEL_CLOSE, Method::ChannelCloseOk);
    broker.channel().await_ready(q, BUSY as u32 + 1);
}

#[test]
fn a_cancel_in_mid_flow_loses_no_message_of_a_no_ack_consumer() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue_holding(&["x"; BUSY]), Socket::open(&broker));
    let consumer_tag = "brief";
    socket.consume(1, q, consumer_tag, true);
    socket.send(1, Method::BasicCancel { consumer_tag, nowait: false });

    let mut delivered = 0;
    while socket.method(1) != (Method::BasicCancelOk { consumer_tag }) {
        socket.content();
        delivered += 1;
    }

    assert_eq!(delivered + broker.channel().purge(q), BUSY as u32);
}

#[test]
fn no_delivery_follows_channel_close_ok() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue_holding(&["x"; BUSY]), Socket::open(&broker));
    socket.consume(1, q, "brief", false);

    socket.send(1, CHANNEL_CLOSE);
    assert_eq!(after_deliveries(&mut socket), Method::ChannelCloseOk);

    broker.channel().await_ready(q, BUSY as u32);
    socket.open_channel(1);
    socket.round_trip(1);
}

#[test]
fn get_and_purge_see_the_publishes_sent_just_before_them() {
    let broker = Broker::start();
    let (queue, mut socket) = (broker.queue(), Socket::open(&broker));
    let publish = |body| publication(1, queue, NO_PROPERTIES, body);
    let get = method(1, Method::BasicGet { queue, no_ack: true });
    let purge = method(1, Method::QueuePurge { queue, nowait: false });

    socket.write([publish(b"a"), get, publish(b"b"), publish(b"c"), purge, publish(b"d")].concat());

    assert_eq!(socket.content_of(1, "basic.get-ok").body, b"a");
    socket.expect(1, Method::QueuePurgeOk { message_count: 2 });
    assert_eq!(socket.get(1, queue).body, b"d");
}

#[test]
fn publishes_sent_just_before_a_close_are_kept() {
    let broker = Broker::start();
    let q = broker.queue();
    for (channel, close, reply) in [
        (1, CHANNEL_CLOSE, Method::ChannelCloseOk),
        (0, CONNECTION_CLOSE, Method::ConnectionCloseOk),
    ] {
        let mut socket = Socket::open(&broker);
        socket.write([publication(1, q, NO_PROPERTIES, b"a"), method(channel, close)].concat());
        socket.expect(channel, reply);
    }
    broker.channel().consume(q).expect(&["a", "a"]);
}

#[test]
fn a_return_precedes_the_ack_that_covers_it() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    socket.call(1, Method::ConfirmSelect { nowait: false }, Method::ConfirmSelectOk);

    publish_unroutable(&broker, &mut socket);

    socket.content_of(1, "basic.return");
    assert!(matches!(socket.method(1), Method::BasicAck { delivery_tag: 1, .. }));
}

#[test]
fn in_a_transaction_a_return_comes_just_before_commit_ok() {
    let broker = Broker::start();
    let mut socket = Socket::open(&broker);
    socket.call(1, Method::TxSelect, Method::TxSelectOk);
    publish_unroutable(&broker, &mut socket);
    socket.round_trip(1);

    socket.send(1, Method::TxCommit);

    socket.content_of(1, "basic.return");
    socket.expect(1, Method::TxCommitOk);
}

#[test]
fn nowait_methods_act_without_a_reply() {
    let broker = Broker::start();
    let (queue, source, exchange) = (broker.name(), broker.name(), broker.name());
    let (mut socket, ch) = (Socket::open(&broker), broker.channel());
    let (nowait, arguments, routing_key, consumer_tag) = (true, TableRef::default(), "", "quiet");
    let [passive, durable, exclusive, auto_delete, internal, no_local, no_ack] = [false; 7];
    let (kind, destination) = ("fanout", exchange);
    let mut act = |methods: &[Method]| {
        methods.iter().for_each(|&method| socket.send(1, method));
        socket.round_trip(1);
    };
    let declare_exchange = |exchange| Method::ExchangeDeclare {
        exchange,
        kind,
        passive,
        durable,
        auto_delete,
        internal,
        nowait,
        arguments,
    };

    act(&[
        declare_exchange(source),
        declare_exchange(exchange),
        Method::QueueDeclare { queue, passive, durable, exclusive, auto_delete, nowait, arguments },
        Method::ExchangeBind { destination, source, routing_key, nowait, arguments },
        Method::QueueBind { queue, exchange, routing_key, nowait, arguments },
    ]);
    ch.publish(message(source, "", "routed"));
    ch.await_ready(queue, 1);

    act(&[
        Method::ExchangeUnbind { destination, source, routing_key, nowait, arguments },
        Method::QueuePurge { queue, nowait },
    ]);
    ch.publish(message(source, "", "unrouted"));
    assert!(ch.get(queue).is_none());

    act(&[Method::BasicConsume {
        queue,
        consumer_tag,
        no_local,
        no_ack,
        exclusive,
        nowait,
        arguments,
    }]);
    assert_eq!(ch.counts(queue).consumers, 1);
    act(&[Method::BasicCancel { consumer_tag, nowait }]);
    assert_eq!(ch.counts(queue).consumers, 0);

    act(&[
        Method::QueueDelete { queue, if_unused: false, if_empty: false, nowait },
        Method::ExchangeDelete { exchange, if_unused: false, nowait },
        Method::ConfirmSelect { nowait },
    ]);
    assert!(!ch.has_queue(queue) && !ch.has_exchange(exchange));
    socket.write(publication(1, queue, NO_PROPERTIES, b"confirmed"));
    assert!(matches!(socket.method(1), Method::BasicAck { delivery_tag: 1, .. }));
}

#[test]
fn a_nowait_method_that_fails_is_named_in_the_close() {
    let broker = Broker::start();
    let (queue, mut socket) = (broker.name(), Socket::open(&broker));
    socket.send(1, Method::QueuePurge { queue, nowait: true });
    socket.expect_close(&channel_error(404, QUEUE_PURGE, format!("no {}", the_queue(queue))));
}

#[test]
fn replies_to_pipelined_methods_come_in_order() {
    let broker = Broker::start();
    let (queue, mut socket) = (broker.name(), Socket::open(&broker));
    let (durable, arguments) = (true, TableRef::default());
    let [passive, exclusive, auto_delete, nowait, if_unused, if_empty] = [false; 6];
    // The durable ones wait for the disk, and the others must not overtake them.
    let dialogue = [
        (
            Method::QueueDeclare {
                queue,
                passive,
                durable,
                exclusive,
                auto_delete,
                nowait,
                arguments,
            },
            Method::QueueDeclareOk { queue, message_count: 0, consumer_count: 0 },
        ),
        (Method::BasicGet { queue, no_ack: true }, Method::BasicGetEmpty),
        (
            Method::QueueBind {
                queue,
                exchange: "amq.direct",
                routing_key: queue,
                nowait,
                arguments,
            },
            Method::QueueBindOk,
        ),
        (Method::ChannelFlow { active: true }, Method::ChannelFlowOk { active: true }),
        (
            Method::QueueDelete { queue, if_unused, if_empty, nowait },
            Method::QueueDeleteOk { message_count: 0 },
        ),
        (CHANNEL_CLOSE, Method::ChannelCloseOk),
    ];

    socket.write(dialogue.map(|(request, _)| method(1, request)).concat());

    for (_, reply) in dialogue {
        socket.expect(1, reply);
    }
}

#[test]
fn only_a_client_that_asked_is_told_of_a_cancel() {
    let broker = Broker::start();
    let (q, consumer_tag) = (broker.queue(), "orphan");
    let mut told = Socket::open(&broker);
    let mut untold = Handshake { capabilities: &[], ..Handshake::USUAL }.complete(&broker);
    untold.consume(1, q, consumer_tag, false);
    told.consume(1, q, consumer_tag, false);

    broker.channel().delete(q);

    told.expect(1, Method::BasicCancel { consumer_tag, nowait: true });
    untold.round_trip(1);
}

#[test]
fn recover_async_requeues_without_a_reply() {
    let broker = Broker::start();
    let (q, mut socket) = (broker.queue_holding(&["a"]), Socket::open(&broker));
    socket.consume(1, q, "c", false);
    socket.content_of(1, "basic.deliver");

    socket.send(1, Method::BasicRecoverAsync { requeue: true });

    let again = socket.method(1);
    assert!(matches!(again, Method::BasicDeliver { delivery_tag: 2, redelivered: true, .. }));
    assert_eq!(socket.content().body, b"a");
    socket.round_trip(1);
}
