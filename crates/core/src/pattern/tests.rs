use super::*;

/// Each answer is RabbitMQ's.
#[test]
fn matches_as_rabbitmq_does() {
    let cases = [
        ("", "any", true),
        (".*", "", true),
        ("rder", "orders", true),
        ("^orders$", "Orders", false),
        ("(?i)^orders$", "Orders", true),
        (r"^(?!amq\.).*", "orders", true),
        (r"^(?!amq\.).*", "amq.gen-1", false),
        (r"(?<!\.dead)$", "orders.dead", false),
        (r"\borders\b", "eu.orders.1", true),
        (r"^\w+$", "a_1", true),
        (r"^\w+$", "é", false),
        ("^.$", "é", false),
        ("^é$", "é", true),
        ("^(?!x)é$", "é", true),
        ("^[éa]+$", "é", true),
        ("^[éa]+$", "e", false),
        (r"^\é", "é", true),
        ("(?i)^é", "É", false),
        (r"^\Qa.b\E$", "a.b", true),
        (r"^\Qa.b\E$", "axb", false),
        (r"^a\-b\/\_\@$", "a-b/_@", true),
        (r"^\<a\>$", "<a>", true),
        (r"^\<a\>$", "a", false),
        (r"^[\w-.]+$", "a-.", true),
        ("^[[:alpha:]]+$", "ab", true),
        ("^[a[]+$", "a[", true),
        ("^[a&&b]$", "a", true),
        ("^[]a]+$", "]a", true),
        ("^[^]a]+$", "b", true),
        ("^[--/]$", ".", true),
        ("^[+--]$", ",", true),
        (r"^[a\-z]$", "b", false),
        (r"^[\Qa-z\E]$", "b", false),
        (r"^a\hb$", "a b", true),
        (r"^{client_id}\.", "{client_id}.a", true),
    ];
    let outcome = |source, text: &str| Pattern::new(source).map(|p| p.is_match(text.as_bytes()));
    let wrong: Vec<_> = cases
        .into_iter()
        .map(|(source, text, expected)| (source, text, expected, outcome(source, text)))
        .filter(|(_, _, expected, outcome)| *outcome != Ok(*expected))
        .collect();
    assert_eq!(wrong, []);
}

#[test]
fn text_need_not_be_utf8() {
    assert!(Pattern::new("^a.+z$").unwrap().is_match(b"a\xff\xfez"));
    assert!(!Pattern::new("^(?!a.z)").unwrap().is_match(b"a\xffz"));
}

#[test]
fn refuses_what_is_malformed_too_long_or_too_large() {
    assert!(Pattern::new(&"a".repeat(1024)).is_ok());
    for source in ["*", "(", "[a", r"a\", &"a".repeat(1025), "((a{999}){999}){999}"] {
        let text = Pattern::new(source).unwrap_err().text;
        assert!(text.starts_with("invalid regular expression"), "{text}");
    }
}

#[test]
fn a_match_that_runs_out_of_steps_is_no_match() {
    let pattern = Pattern::new(r"^(?:(a|aa)+\1b|a)").unwrap();
    assert!(pattern.is_match(b"aaaa"));
    assert!(!pattern.is_match(&[b'a'; 200]));
}

#[test]
fn is_stored_as_its_source() {
    let stored = postcard::to_stdvec(&Pattern::new("^a").unwrap()).unwrap();
    assert_eq!(stored, postcard::to_stdvec("^a").unwrap());
    let loaded: Pattern = postcard::from_bytes(&stored).unwrap();
    assert!(loaded.is_match(b"ab") && !loaded.is_match(b"ba"));
    assert!(postcard::from_bytes::<Pattern>(&postcard::to_stdvec("(").unwrap()).is_err());
}
