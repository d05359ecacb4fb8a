//! Listing, validation without a change, and what policies set.

use super::*;

#[test]
fn lists_exchanges_with_the_built_in_ones() {
    let mut vhost = with_queues(0);
    vhost.declare(exchange("x", Direct, &[]));
    let (built_in, declared): (Vec<_>, Vec<_>) = vhost.exchanges().partition(|x| x.is_built_in());
    assert_eq!((built_in.len(), declared), (7, vec![&exchange("x", Direct, &[])]));
}

#[test]
fn lists_bindings_by_either_end() {
    let mut vhost = with_queues(2);
    vhost.declare(exchange("x", Direct, &[]));
    vhost.declare(exchange("q0", Fanout, &[]));
    let with_arguments =
        Binding { arguments: table(&[("a", "b".into())]), ..to_queue("q0", 0, "") };
    let all = [to_queue("x", 0, "a"), to_exchange("x", "q0", "b"), with_arguments];
    vhost.add(all.clone());

    assert_eq!(vhost.bindings().collect::<Vec<_>>(), all);
    assert_eq!(vhost.bindings_from("x"), all[..2]);
    assert_eq!(vhost.bindings_to(&all[0].destination), [all[0].clone(), all[2].clone()]);
    assert_eq!(vhost.bindings_to(&all[1].destination), all[1..2]);
    assert_eq!(vhost.bindings_from("missing"), []);
    assert_eq!(vhost.bindings_to(&Destination::Queue("missing".into())), []);

    vhost.drop_binding(&all[0]);
    assert_eq!(vhost.bindings().collect::<Vec<_>>(), all[1..]);
    assert_eq!(vhost.bindings_from("x"), all[1..2]);
}

#[test]
fn validation_refuses_what_a_declaration_would() {
    assert_eq!(exchange("x", Topic, &[]).validate("/"), Ok(()));
    for bad in [
        exchange("", Direct, &[]),
        exchange("amq.mine", Direct, &[]),
        exchange("x", Direct, &[("alternate-exchange", Value::I8(1))]),
        exchange("x", DelayedMessage, &[]),
    ] {
        let refusal = bad.validate("/").unwrap_err();
        assert_eq!(with_queues(0).declare_exchange(bad), Err(refusal));
    }
}

#[test]
fn a_policy_gives_an_alternate_to_an_exchange_without_its_own() {
    let mut vhost = with_queues(2);
    vhost.declare(exchange("spare", Fanout, &[]));
    vhost.declare(exchange("plain", Direct, &[]));
    vhost.declare(exchange("own", Direct, &[("alternate-exchange", "amq.fanout".into())]));
    vhost.add([to_queue("spare", 0, ""), to_queue("amq.fanout", 1, "")]);
    let names = ["plain", "own", ""];

    for (alternate, from_plain) in [(Some("spare"), vec![0]), (None, vec![])] {
        for name in names.into_iter().chain(["missing"]) {
            vhost.set_policy_alternate(name, alternate);
        }
        assert_eq!(names.map(|name| vhost.by_key(name, "key")), [from_plain, vec![1], vec![]]);
    }
    assert_eq!(vhost.exchange("own").unwrap().alternate_exchange(), Some("amq.fanout"));
}
