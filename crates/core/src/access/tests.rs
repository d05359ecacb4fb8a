use super::*;

const PASSWORD: &str = "hare in the meadow";

fn tagged(tags: &[&str]) -> User {
    User {
        name: "ada".into(),
        password: PasswordHash::new(PASSWORD, Hashing::Sha512),
        tags: tags.iter().map(|&tag| tag.into()).collect(),
        limits: UserLimits { max_connections: Some(0), max_channels: None },
    }
}

#[test]
fn verifies_hashes_that_rabbitmq_made() {
    let sha512 = "aAYoX5qNYjn7AQDjZUq8w61O5bjx9miuWHjcmtPgd3z6I1Mg3+gCN7X8aVjHaibJIssuu5qtoGrLupLjOG1OvWCzWYg=";
    for (hashing, password, text) in [
        (Hashing::Sha256, PASSWORD, "PLSRgiVjHLOoguXAC47wNUQKocEoDy4FzHwq0zIzcE1snm8g"),
        (Hashing::Sha256, "Häschen 🐇", "f0o5UBOoFigCMQLevPa6ASxYVo7ghCAeoFkIB0Fnnrq2h2eJ"),
        (Hashing::Sha512, PASSWORD, sha512),
        (Hashing::Md5, PASSWORD, "V2TJtAm4yNjnkJoQ+RjAf/OkQ1I="),
    ] {
        let hash = PasswordHash::from_base64(&format!(" {text}\r\n"), hashing).unwrap();
        assert!(hash.verify(password.as_bytes()), "{text}");
        assert!(!hash.verify(b"hare in the meadow ") && !hash.verify(b""));
        assert_eq!((hash.to_base64().as_str(), hash.hashing()), (text, hashing));
    }
}

#[test]
fn each_new_hash_has_its_own_salt() {
    let hashes = [(); 3].map(|()| PasswordHash::new(PASSWORD, Hashing::default()));
    assert!(hashes.iter().all(|hash| hash.verify(PASSWORD.as_bytes()) && !hash.verify(b"hare")));
    assert!(hashes.iter().any(|hash| *hash != hashes[0]));
}

#[test]
fn nothing_verifies_against_a_missing_or_cut_hash() {
    assert_eq!(PasswordHash::from_base64("", Hashing::Sha256), Ok(PasswordHash::none()));
    for text in ["", "PLSR", "PLSRgg==", "PLSRgiVjHLOoguXAC47wNUQK"] {
        let hash = PasswordHash::from_base64(text, Hashing::Sha256).unwrap();
        assert!(!hash.verify(b"") && !hash.verify(PASSWORD.as_bytes()), "{text}");
    }
}

#[test]
fn neither_debug_nor_an_error_shows_a_hash() {
    let hash = PasswordHash::new(PASSWORD, Hashing::Md5);
    assert_eq!(format!("{hash:?}"), "PasswordHash { hashing: Md5, .. }");
    let refusal = PasswordHash::from_base64("secret!", Hashing::Md5).unwrap_err();
    assert_eq!(refusal.text, "the password hash is not valid base64");
}

#[test]
fn algorithms_have_long_and_short_names() {
    for (hashing, short) in
        [(Hashing::Sha256, "SHA-256"), (Hashing::Sha512, "sha512"), (Hashing::Md5, "MD5")]
    {
        assert_eq!(Hashing::parse(hashing.name()), Ok(hashing));
        assert_eq!(Hashing::parse(short), Ok(hashing));
    }
    for name in ["", "256", "sha1", "rabbit_password_hashing_bcrypt"] {
        assert!(Hashing::parse(name).is_err(), "{name}");
    }
}

#[test]
fn tags_imply_lesser_ones() {
    use Tag::*;
    let held = |tags| {
        let (user, all) = (tagged(tags), [Management, Policymaker, Monitoring, Administrator]);
        all.into_iter().chain([Impersonator]).filter(|&tag| user.has(tag)).collect::<Vec<_>>()
    };
    assert_eq!(held(&["administrator"]), [Management, Policymaker, Monitoring, Administrator]);
    assert_eq!(held(&["monitoring"]), [Management, Monitoring]);
    assert_eq!(held(&["policymaker"]), [Management, Policymaker]);
    assert_eq!(held(&["billing", "management"]), [Management]);
    assert_eq!(held(&["impersonator"]), [Impersonator]);
    assert_eq!(held(&["Administrator", ""]), []);
}

#[test]
fn each_action_has_its_own_pattern_and_an_empty_one_allows_nothing() {
    let permission = Permission::new("", "^out", "^in").unwrap();
    let allowed = |permission: &Permission, name: &str| {
        [Action::Configure, Action::Write, Action::Read]
            .map(|action| permission.allows(action, name.as_bytes()))
    };
    assert_eq!(allowed(&permission, "outbox"), [false, true, false]);
    assert_eq!(allowed(&permission, "inbox"), [false, false, true]);
    assert_eq!(allowed(&permission, ""), [false; 3]);
    assert_eq!(allowed(&Permission::everything(), "any\nname"), [true; 3]);
}

#[test]
fn topic_permissions_fill_in_the_user_and_the_vhost() {
    let permission = TopicPermission::new(r"^{vhost}\.{username}\.", "^news").unwrap();
    let grant = permission.expand("ada", "eu");
    assert!(grant.allows(Action::Write, b"eu.ada.hello"));
    assert!(!grant.allows(Action::Write, b"eu.bob.hello"));
    assert!(!grant.allows(Action::Write, b"news"));
    assert!(grant.allows(Action::Read, b"news"));
    assert!(!grant.allows(Action::Configure, b"news"));
    assert_eq!((permission.write(), permission.read()), (r"^{vhost}\.{username}\.", "^news"));
}

#[test]
fn names_in_a_topic_permission_are_literal_text() {
    let permission = TopicPermission::new("^{username}$", "^{vhost}$").unwrap();
    for name in [".*", "a|eu", "{vhost}", "(", r"\E.*", r"\Q", "a.b", "zoë", &"n".repeat(2000)] {
        let grant = permission.expand(name, "eu");
        assert!(grant.allows(Action::Write, name.as_bytes()), "{name}");
        assert!(!grant.allows(Action::Write, b"eu") && !grant.allows(Action::Write, b"axb"));
        assert!(permission.expand("ada", name).allows(Action::Read, name.as_bytes()), "{name}");
    }
}

#[test]
fn an_empty_topic_pattern_allows_only_the_empty_key() {
    let grant = TopicPermission::new("", "").unwrap().expand("ada", "/");
    assert!(grant.allows(Action::Write, b"") && !grant.allows(Action::Write, b"a"));
}

#[test]
fn a_bad_topic_pattern_is_refused() {
    assert!(TopicPermission::new("({username}", ".*").is_err());
    assert!(TopicPermission::new(".*", &"a".repeat(1025)).is_err());
}

#[test]
fn stored_types_come_back_the_same() {
    let before = (
        tagged(&["monitoring"]),
        Permission::new("", "^a", ".*").unwrap(),
        TopicPermission::new("{username}", "").unwrap(),
    );
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&before).unwrap()), Ok(before));
}
