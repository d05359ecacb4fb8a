//! `x-expires`.

use std::time::Instant;

use crate::fixtures::*;

/// Asking for the queue would renew it, so this watches the exchange that goes with its binding.
fn expiring_queue(broker: &Broker, ch: &Channel, arguments: FieldTable) -> (Name, Name) {
    let (q, witness) = (broker.name(), broker.name());
    ch.declare_exchange(exchange(witness, "fanout").auto_delete(true));
    ch.declare(queue(q).arguments(arguments));
    ch.bind(q, witness, "");
    (q, witness)
}

#[test]
fn an_unused_queue_goes_however_much_is_published_and_nothing_is_dead_lettered() {
    let broker = Broker::start();
    let (dead, ch, start) = (broker.queue(), broker.channel(), Instant::now());
    let (q, witness) =
        expiring_queue(&broker, &ch, dying_into(dead, table! { "x-expires" => 500 }));
    eventually(false, || {
        ch.send(q, &["a"]);
        ch.has_exchange(witness)
    });
    assert_waited(start, 500);
    assert!(!ch.has_queue(q));
    take_all(&ch, dead, &[]);
}

#[test]
fn a_consumer_keeps_the_queue_and_the_wait_starts_when_it_leaves() {
    let broker = Broker::start();
    let ch = broker.channel();
    let (q, witness) = expiring_queue(&broker, &ch, table! { "x-expires" => 500 });
    let worker = ch.consume(q);
    outwait(500);
    assert!(ch.has_exchange(witness));

    let start = Instant::now();
    ch.cancel(&worker.tag);
    eventually(false, || ch.has_exchange(witness));
    assert_waited(start, 500);
}

#[test]
fn a_get_or_a_declare_renews_the_queue() {
    let broker = Broker::start();
    let ch = broker.channel();
    let arguments = || table! { "x-expires" => 1000 };
    let uses: [&dyn Fn(Name); 3] =
        [&|q| assert!(ch.get(q).is_none()), &|q| assert_eq!(ch.counts(q).ready, 0), &|q| {
            assert_eq!(ch.declare(queue(q).arguments(arguments())), q)
        }];
    for renew in uses {
        let (q, witness) = expiring_queue(&broker, &ch, arguments());
        outwait(50);
        let start = Instant::now();
        renew(q);
        eventually(false, || ch.has_exchange(witness));
        assert_waited(start, 1000);
    }
}
