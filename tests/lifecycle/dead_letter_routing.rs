//! Which messages become dead letters, and where they go.

use crate::fixtures::*;

/// Whatever enters such a queue dies at once.
fn dying_at(dlx: &str) -> FieldTable {
    table! { "x-message-ttl" => 0, "x-dead-letter-exchange" => dlx }
}

#[test]
fn reject_and_nack_make_dead_letters_but_ack_purge_and_delete_do_not() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! {});
    let ch = broker.channel();
    broker.fill(q, &["acked", "a", "b", "c", "d"]);
    let taken = take_all(&ch, q, &["acked", "a", "b", "c", "d"]);
    ch.ack(taken[0].tag);
    broker.fill(q, &["purged"]);
    ch.purge(q);
    ch.reject(taken[1].tag, false);
    ch.discard(taken[2].tag);
    ch.discard_up_to(taken[4].tag);
    let letters = ch.consume(dead);
    letters.expect(&["a", "b", "c", "d"]);

    broker.fill(q, &["deleted"]);
    ch.delete(q);
    ch.send(dead, &["end"]);
    letters.expect(&["end"]);
}

#[test]
fn a_rejection_in_a_transaction_acts_at_the_commit() {
    let broker = Broker::start();
    let (q, dead) = with_dead_letters(&broker, table! {});
    let ch = broker.channel();
    broker.fill(q, &["a"]);
    ch.tx_select();
    ch.discard(take(&ch, q).tag);
    take_all(&ch, dead, &[]);
    ch.commit();
    assert_deaths(&take(&ch, dead), &[(q, "rejected", 1)]);
}

#[test]
fn a_dead_letter_is_routed_by_all_its_original_keys() {
    let broker = Broker::start();
    let (dlx, ch) = (broker.exchange("direct"), broker.channel());
    let q = broker.queue_with(dying_at(dlx));
    let targets = [q, "copy", "blind"].map(|key| broker.queue_bound_to(dlx, key));
    let other = broker.queue_bound_to(dlx, "other");
    ch.publish(to(q, "a").headers(table! { "CC" => ["copy"], "BCC" => ["blind"] }));
    for target in targets {
        let letter = take(&ch, target);
        assert_eq!((&*letter.key, letter.header("BCC")), (q, None));
    }
    take_all(&ch, other, &[]);
}

#[test]
fn a_dead_letter_routing_key_replaces_them_all_even_when_empty() {
    let broker = Broker::start();
    for key in ["new", ""] {
        let (dlx, ch) = (broker.exchange("direct"), broker.channel());
        let q = broker.queue_with(table! {
            "x-message-ttl" => 0,
            "x-dead-letter-exchange" => dlx,
            "x-dead-letter-routing-key" => key,
        });
        let [target, old, copy] = [key, q, "copy"].map(|key| broker.queue_bound_to(dlx, key));
        ch.publish(to(q, "a").headers(table! { "CC" => ["copy"] }));
        let letter = take(&ch, target);
        assert_eq!((&*letter.key, letter.header("CC")), (key, Some(&["copy"].into_field())));
        take_all(&ch, old, &[]);
        take_all(&ch, copy, &[]);
    }
}

#[test]
fn the_exchange_is_looked_up_at_each_death_and_a_missing_one_drops() {
    let broker = Broker::start();
    let (dlx, ch) = (broker.name(), broker.channel());
    let q = broker.queue_with(table! { "x-max-length" => 1, "x-dead-letter-exchange" => dlx });
    broker.fill(q, &["dropped", "kept"]);
    ch.await_ready(q, 1);
    ch.declare_exchange(exchange(dlx, "fanout"));
    let dead = broker.queue_bound_to(dlx, "");
    broker.fill(q, &["last"]);
    assert_eq!(take(&ch, dead).label(), "kept");
}

#[test]
fn the_exchange_may_be_internal_and_lead_to_an_alternate_and_onward() {
    let broker = Broker::start();
    let (dlx, alternate, onward) =
        (broker.name(), broker.exchange("fanout"), broker.exchange("fanout"));
    let ch = broker.channel();
    let arguments = table! { "alternate-exchange" => alternate };
    ch.declare_exchange(exchange(dlx, "direct").internal(true).arguments(arguments));
    ch.bind_exchange(onward, alternate, "");
    let dead = broker.queue_bound_to(onward, "");
    broker.fill(broker.queue_with(dying_at(dlx)), &["a"]);
    assert_eq!(take(&ch, dead).exchange, dlx);
}

#[test]
fn a_headers_exchange_can_sort_dead_letters_by_reason() {
    let broker = Broker::start();
    let (dlx, ch) = (broker.exchange("headers"), broker.channel());
    let q = broker.queue_with(table! { "x-dead-letter-exchange" => dlx });
    let [expired, rejected] = ["expired", "rejected"].map(|reason| {
        let target = broker.queue();
        let condition = table! { "x-match" => "all-with-x", "x-first-death-reason" => reason };
        ch.bind_with(target, dlx, "", condition);
        target
    });
    ch.publish(to(q, "late").expiring(0));
    assert_eq!(take(&ch, expired).label(), "late");
    ch.send(q, &["bad"]);
    ch.discard(take(&ch, q).tag);
    assert_eq!(take(&ch, rejected).label(), "bad");
    take_all(&ch, expired, &[]);
}

#[test]
fn a_full_target_drops_the_dead_letter() {
    let broker = Broker::start();
    let (dlx, ch) = (broker.exchange("fanout"), broker.channel());
    let limit = table! { "x-max-length" => 1, "x-overflow" => "reject-publish" };
    let (full, roomy) = (bound_queue(&broker, dlx, "", limit), broker.queue_bound_to(dlx, ""));
    let q = broker.queue_with(dying_at(dlx));
    broker.fill(q, &["a", "b"]);
    ch.consume(roomy).expect(&["a", "b"]);
    take_all(&ch, q, &[]);
    take_all(&ch, full, &["a"]);
}

#[test]
fn a_cycle_without_a_rejection_skips_only_the_queue_that_closes_it() {
    let broker = Broker::start();
    let (dlx, ch) = (broker.exchange("fanout"), broker.channel());
    let second = broker.queue_with(dying_at(dlx));
    let first = bound_queue(&broker, dlx, "", dying_into(second, table! { "x-max-length" => 0 }));
    ch.bind(second, dlx, "");
    let letters = ch.consume(broker.queue_bound_to(dlx, ""));
    for body in ["a", "b", "c"] {
        ch.send(first, &[body]);
        let letter = &letters.expect(&[body])[0];
        assert_deaths(letter, &[(second, "expired", 1), (first, "maxlen", 1)]);
    }
}

#[test]
fn a_rejected_message_may_return_to_the_back_of_its_own_queue() {
    let broker = Broker::start();
    let (q, ch) = (broker.name(), broker.channel());
    ch.declare(queue(q).arguments(table! { "x-dead-letter-exchange" => "" }));
    broker.fill(q, &["a", "b"]);
    ch.discard(take(&ch, q).tag);
    ch.await_ready(q, 2);
    assert_deaths(&take_all(&ch, q, &["b", "a"])[1], &[(q, "rejected", 1)]);
}
