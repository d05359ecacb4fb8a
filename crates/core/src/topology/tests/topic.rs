use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::topology::matcher::Matcher;

fn matches(pattern: &str, key: &str) -> bool {
    let mut vhost = with_queues(1);
    vhost.add([to_queue("amq.topic", 0, pattern)]);
    vhost.by_key("amq.topic", key) == [0]
}

fn matches_naively(pattern: &str, key: &str) -> bool {
    fn words(text: &str) -> Vec<&str> {
        if text.is_empty() { Vec::new() } else { text.split('.').collect() }
    }
    fn fits(pattern: &[&str], key: &[&str]) -> bool {
        match (pattern, key) {
            ([], _) => key.is_empty(),
            (["#", rest @ ..], _) => (0..=key.len()).any(|taken| fits(rest, &key[taken..])),
            (_, []) => false,
            ([wanted, rest @ ..], [word, tail @ ..]) => {
                (*wanted == "*" || wanted == word) && fits(rest, tail)
            }
        }
    }
    fits(&words(pattern), &words(key))
}

#[test]
fn empty_words_count_but_the_empty_key_has_none() {
    for (pattern, key) in [("#", ""), ("", ""), ("a.*", "a."), ("*.*", "."), ("a.#.b", "a.b")] {
        assert!(matches(pattern, key), "{pattern} should match {key}");
    }
    for (pattern, key) in [("*", ""), ("a.*", "a"), ("a*", "ab"), ("a", "*"), ("a", "#")] {
        assert!(!matches(pattern, key), "{pattern} should not match {key}");
    }
}

#[test]
fn a_pattern_that_would_take_a_backtracker_for_ever_is_answered() {
    let (pattern, key) = ("#.a.".repeat(60), "a.".repeat(120));
    assert!(matches(&format!("{pattern}b"), &format!("{key}b")));
    assert!(!matches(&format!("{pattern}b"), &format!("{key}c")));
}

fn dotted() -> impl Strategy<Value = String> {
    vec(select(&["a", "a", "b", "", "*", "#", "#"][..]), 0..6).prop_map(|words| words.join("."))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_trie_agrees_with_a_naive_matcher_and_shrinks_to_nothing(
        added in vec((0..8u64, dotted()), 1..20),
        keys in vec(dotted(), 6),
    ) {
        let mut vhost = with_queues(8);
        let (topic, mut routes) = (vhost.resolve(b"amq.topic").unwrap(), Routes::default());
        let mut model = BTreeSet::new();
        for entry @ (queue, pattern) in &added {
            prop_assert_eq!(vhost.bind(to_queue("amq.topic", *queue, pattern)), Ok(model.insert(entry)));
        }
        for entry @ (queue, pattern) in &added {
            for key in &keys {
                let matching = model.iter().filter(|(_, pattern)| matches_naively(pattern, key));
                let expected: BTreeSet<_> = matching.map(|(queue, _)| *queue).collect();
                vhost.route(topic, &input(key, &Properties::default()), &mut routes);
                prop_assert_eq!(numbers(&routes), Vec::from_iter(expected), "key {:?}", key);
            }
            let removed = vhost.drop_binding(&to_queue("amq.topic", *queue, pattern));
            prop_assert_eq!(removed.bindings.len(), usize::from(model.remove(entry)));
        }
        let matcher = &vhost.exchanges[topic.0].matcher;
        prop_assert!(matches!(matcher, Matcher::Topic(trie) if trie.is_bare()));
    }
}
