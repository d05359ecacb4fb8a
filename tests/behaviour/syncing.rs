//! No answer that promises durability outruns the journal. `kill -9` cannot show that, since the
//! system still writes out what a killed process left unsynced.

use crate::support::*;

#[test]
fn what_is_answered_has_been_synced() {
    let embedded = leveret::Broker::start_temporary().unwrap();
    let (node, broker) = (embedded.node(), Broker::at(&embedded.amqp_url()));
    let synced_by = |answer: &str, action: &dyn Fn()| {
        let before = node.journaled();
        action();
        let synced = node.synced();
        assert!(before < synced && synced == node.journaled(), "{answer} came too soon");
    };

    // A missing wait may be hidden by a sync that happens anyway, but not every time.
    for _ in 0..10 {
        let (q, x) = (broker.name(), broker.name());
        let [ch, confirming, transacting, closing, leaving] = [(); 5].map(|()| broker.channel());
        confirming.confirm_select();
        transacting.tx_select();
        let persistent = || message(x, "", "m").persistent();

        synced_by("queue.declare-ok", &|| _ = ch.declare(queue(q).durable(true)));
        synced_by("exchange.declare-ok", &|| {
            ch.declare_exchange(exchange(x, "fanout").durable(true));
        });
        synced_by("queue.bind-ok", &|| ch.bind(q, x, ""));
        synced_by("a confirm", &|| {
            confirming.publish(persistent());
            assert_eq!(confirming.confirms(1), [true]);
        });
        synced_by("tx.commit-ok", &|| {
            transacting.publish(persistent());
            transacting.commit();
        });
        synced_by("channel.close-ok", &|| {
            closing.ack(closing.get(q).unwrap().tag);
            closing.close();
        });
        synced_by("connection.close-ok", &|| {
            leaving.publish(persistent());
            leaving.connection().close();
        });
        synced_by("queue.purge-ok", &|| assert_eq!(ch.purge(q), 2));
        synced_by("the confirm of a message that a change has left without a route", &|| {
            let login = leveret_broker::Login::Operator;
            let mut operator = leveret_broker::Client::new(node, login, "/").unwrap();
            let binding = operator.vhost().bindings_from(x).remove(0);
            let confirming = broker.channel();
            confirming.confirm_select();
            operator.unbind(&binding).unwrap();
            confirming.publish(persistent());
            assert_eq!(confirming.confirms(1), [true]);
        });
        ch.bind(q, x, "");
        synced_by("queue.unbind-ok", &|| ch.unbind(q, x, ""));
        synced_by("exchange.delete-ok", &|| ch.delete_exchange(x));
        synced_by("queue.delete-ok", &|| _ = ch.delete(q));
    }
}
