use super::*;
use crate::refusal::RefusalKind::PreconditionFailed;

const KEYS: usize = 4_000;

fn pool(definition: ExchangeDefinition, weights: &[(u64, &str)]) -> Vhost {
    let mut vhost = with_queues(5);
    vhost.declare(definition);
    vhost.add(weights.iter().map(|&(queue, weight)| to_queue("x", queue, weight)));
    vhost
}

fn only(queues: Vec<u64>) -> u64 {
    assert_eq!(queues.len(), 1);
    queues[0]
}

fn placement(vhost: &Vhost) -> Vec<u64> {
    (0..KEYS).map(|key| only(vhost.by_key("x", &key.to_string()))).collect()
}

#[track_caller]
fn assert_shares(placement: &[u64], percentages: &[usize]) {
    for (queue, &expected) in (0..).zip(percentages) {
        let share = placement.iter().filter(|&&chosen| chosen == queue).count() * 100 / KEYS;
        assert!(share.abs_diff(expected) <= 3, "q{queue} got {share}%, not {expected}%");
    }
}

#[test]
fn consistent_hashing_shares_keys_by_weight() {
    let weights = [(0, "10"), (1, "10"), (2, "30"), (3, "50")];
    let vhost = pool(exchange("x", ConsistentHash, &[]), &weights);
    assert_shares(&placement(&vhost), &[10, 10, 30, 50]);
}

#[test]
fn a_queue_that_joins_or_leaves_moves_only_its_own_keys() {
    let mut vhost = pool(exchange("x", ConsistentHash, &[]), &[(0, "1"), (2, "2"), (3, "1")]);
    let before = placement(&vhost);

    vhost.add([to_queue("x", 1, "1")]);
    let after = placement(&vhost);
    assert!(before.iter().zip(&after).all(|(old, new)| old == new || *new == 1));
    assert_shares(&after, &[20, 20, 40, 20]);

    vhost.remove_queue(QueueId(1), &mut Removed::default());
    assert_eq!(placement(&vhost), before);
}

#[test]
fn placement_ignores_binding_order_and_is_the_same_in_every_release() {
    for (kind, first_keys) in [
        (ConsistentHash, [2, 1, 1, 1, 2, 1, 1, 0, 0, 2, 1, 0]),
        (ModulusHash, [0, 0, 1, 2, 1, 2, 0, 0, 0, 0, 1, 1]),
    ] {
        let forward = placement(&pool(exchange("x", kind, &[]), &[(0, "1"), (1, "2"), (2, "1")]));
        let backward = placement(&pool(exchange("x", kind, &[]), &[(2, "1"), (1, "2"), (0, "1")]));
        assert_eq!(forward, backward);
        assert_eq!(forward[..12], first_keys);
    }
}

#[test]
fn modulus_and_random_exchanges_share_evenly_whatever_the_binding_keys() {
    fastrand::seed(1);
    for kind in [ModulusHash, Random] {
        let vhost = pool(exchange("x", kind, &[]), &[(0, "9"), (1, ""), (2, "a"), (3, "b")]);
        assert_shares(&placement(&vhost), &[25; 4]);
    }
}

#[test]
fn a_header_or_a_property_can_be_hashed_in_place_of_the_key() {
    for (argument, subject) in [
        ("hash-header", "user"),
        ("hash-property", "correlation_id"),
        ("hash-property", "message_id"),
        ("hash-property", "timestamp"),
    ] {
        let definition = exchange("x", ConsistentHash, &[(argument, subject.into())]);
        let vhost = pool(definition, &[(0, "1"), (1, "1")]);
        let place = |key: &str, n: usize| {
            let (text, headers) = (n.to_string(), table(&[("user", Value::I32(n as i32))]));
            let mut properties = Properties::default();
            match subject {
                "user" => properties.headers = Some(headers.view()),
                "correlation_id" => properties.correlation_id = Some(text.as_bytes()),
                "message_id" => properties.message_id = Some(text.as_bytes()),
                _ => properties.timestamp = Some(n as u64),
            }
            only(numbers(&vhost.routes("x", input(key, &properties))))
        };
        assert_shares(&Vec::from_iter((0..KEYS).map(|n| place("same", n))), &[50, 50]);
        assert!((0..20).all(|key| place(&key.to_string(), 7) == place("", 7)));
        assert_eq!(only(vhost.by_key("x", "a")), only(vhost.by_key("x", "b")));
    }
}

#[test]
fn an_empty_pool_routes_nowhere() {
    for kind in [ConsistentHash, ModulusHash, Random] {
        let mut vhost = pool(exchange("x", kind, &[]), &[(0, "1"), (0, "2")]);
        vhost.drop_binding(&to_queue("x", 0, "1"));
        assert_eq!(vhost.by_key("x", "k"), [0]);
        vhost.drop_binding(&to_queue("x", 0, "2"));
        assert_eq!(vhost.by_key("x", "k"), [0; 0]);
    }
}

#[test]
fn a_weight_is_a_positive_integer() {
    let mut vhost = pool(exchange("x", ConsistentHash, &[]), &[]);
    for (key, rule) in
        [("a", "an integer: <<\"a\">>"), ("", "an integer: <<>>"), ("0", "greater than 0")]
    {
        let text = format!("The binding key must be {rule}");
        assert_refused(vhost.bind(to_queue("x", 0, key)), PreconditionFailed, &text);
    }
}
