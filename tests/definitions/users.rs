//! Passwords, tags and permissions, as a client that logs in meets them.

use serde_json::json;

use crate::fixture::*;

// The password `carrot` with the salt `salt`, hashed by Python's hashlib.
const SHA256: &str = "c2FsdAXSaYu4CqrvhWVR4kX/8ijIoznPEZItQWUiD7XNZNwP";
const SHA512: &str =
    "c2FsdB2cCHhKOOPmvUibMkSt8Kxk4sG/Jtx37/wx++fJ8tCBBC4Jxtm5azeRkH0JWZCjVIxRtVPv0h/ILxZhG9CVlig=";
const MD5: &str = "c2FsdCkFjnucU+5VQQQTCDZpNFg=";
const SHA256_OF_NOTHING: &str = "c2FsdGNHmtaaCQslgnfsj7pvmUGaL/skiYFRBlfJRMzRFI6X";

fn admit(site: &Site, version: &str, mut user: serde_json::Value) {
    (user["name"], user["tags"]) = ("ann".into(), "".into());
    site.import(json!({
        "rabbit_version": version,
        "users": [user],
        "permissions": [{"user": "ann", "vhost": "/", "configure": "", "write": "", "read": ""}],
    }));
}

#[test]
fn a_user_logs_in_however_the_password_is_given() {
    let cases = [
        ("4.2.5", json!({"password": "carrot"})),
        ("4.2.5", json!({"password": "carrot", "password_hash": null})),
        ("4.2.5", json!({"password_hash": SHA256})),
        ("3.6.0", json!({"password_hash": SHA256})),
        ("3.5.7", json!({"password_hash": MD5})),
        ("3.13.7", json!({"password_hash": SHA256})),
        ("3.5.7", json!({"password_hash": SHA512, "hashing_algorithm": "SHA512"})),
        ("", json!({"password_hash": MD5, "hashing_algorithm": "rabbit_password_hashing_md5"})),
    ];
    for (version, user) in cases {
        let site = Site::start();
        admit(&site, version, user.clone());
        assert!(site.admits("ann", "carrot", "/"), "{version} {user}");
        assert!(!site.admits("ann", "turnip", "/"), "{version} {user}");
    }
}

#[test]
fn an_empty_password_lets_no_one_in() {
    let cases = [
        json!({}),
        json!({"password": ""}),
        json!({"password_hash": ""}),
        // RabbitMQ exports this for a user whose password was set to "", and refuses the login.
        json!({"password_hash": SHA256_OF_NOTHING}),
    ];
    for user in cases {
        let site = Site::start();
        admit(&site, "4.2.5", user.clone());
        assert!(!site.admits("ann", "", "/"), "{user}");
    }
}

#[test]
fn no_error_shows_a_password() {
    let site = Site::start();
    let users = [
        json!([{"name": "ann", "tags": [], "password": 73519}]),
        json!([{"name": "ann", "tags": [], "password_hash": "73519!"}]),
        json!([{"name": "ann", "tags": [], "password": "73519", "password_hash": SHA256}]),
        json!(["ann:73519"]),
        json!("ann:73519"),
    ];
    for users in users {
        let error = site.refusal(json!({"users": users}));
        assert!(error.contains("user") && !error.contains("73519"), "{error}");
    }
}

#[test]
fn an_administrator_imports_beyond_its_permissions_and_may_use_the_vhosts_it_makes() {
    let site = Site::start();
    admit(&site, "", json!({"password": "carrot"}));
    let document = json!({"vhosts": [{"name": "new"}], "queues": [{"vhost": "/", "name": "q"}]});

    let login = leveret_broker::Login::User("ann".into());
    leveret_definitions::import(site.node(), login, None, document.to_string().as_bytes()).unwrap();

    assert!(site.channel("/").has_queue("q"));
    assert!(site.admits("ann", "carrot", "new"));
}
