//! Single objects and field tables, as the bodies of requests have them.

use leveret_broker::{Client, Login};
use leveret_core::policy::PolicyKind;
use leveret_definitions::shape::{Exchange, Parameter, Policy, Queue, User};
use leveret_definitions::{parse, table};
use leveret_wire::table::{MAX_DEPTH, Table, TableRef, Value};
use serde_json::json;

use crate::fixture::*;

#[test]
fn a_request_may_have_no_body_and_says_whether_it_made_something() {
    let site = Site::start();
    let mut client = Client::new(site.node(), Login::Operator, "/").unwrap();
    let queue = Queue { name: "q".into(), ..parse(b"").unwrap() };
    let exchange = Exchange { name: "x".into(), ..parse(br#"{"internal": null}"#).unwrap() };

    for is_new in [true, false] {
        assert_eq!(queue.apply(&mut client), Ok(is_new));
        assert_eq!(exchange.apply(&mut client), Ok(is_new));
    }

    let export = site.export();
    assert_eq!(export["queues"][0]["durable"], false);
    assert_eq!(export["exchanges"][0]["type"], "direct");
}

#[test]
fn replacing_a_user_keeps_its_limits_and_clears_its_password() {
    let site = Site::start();
    site.import(shop());
    let user = User { name: "clerk".into(), ..parse(br#"{"tags": ""}"#).unwrap() };

    assert_eq!(user.apply(site.node()), Ok(false));

    let user = site.node().account("clerk").unwrap().user;
    assert!(user.password.is_none() && user.tags.is_empty());
    assert_eq!(user.limits.max_channels, Some(40));
}

#[test]
fn a_request_is_refused_what_an_import_skips() {
    let body = br#"{"pattern": "", "definition": {"ha-params": ["a"]}}"#;
    let policy = Policy { name: "p".into(), ..parse(body).unwrap() };
    assert!(policy.check(PolicyKind::User).unwrap_err().text.contains("not mirrored"));

    let shovel: Parameter = parse(br#"{"component": "shovel", "value": {}}"#).unwrap();
    assert!(shovel.check().unwrap_err().text.contains("'shovel' not found"));
}

#[test]
fn every_json_value_survives_a_table() {
    let json = json!({"a": [1, -2.5, "é", null, {"b": true}], "big": i64::MAX, "c": {}, "d": []});
    assert_eq!(table::to_json(table::from_json(&json).unwrap().view()), json);
    assert!(table::from_json(&json!({"too big": u64::MAX})).is_err());
}

#[test]
fn values_that_json_lacks_take_the_nearest_form() {
    let fields = Table::new()
        .with("bytes", Value::Bytes(b"\xff"))
        .with("decimal", Value::Decimal { scale: 2, value: 1250 })
        .with("nan", Value::F32(f32::NAN))
        .with("time", Value::Timestamp(7))
        .with("time", Value::U8(8));
    let expected =
        json!({"bytes": "Not UTF-8, base64 is: /w==", "decimal": 12.5, "nan": null, "time": 7});
    assert_eq!(table::to_json(fields.view()), expected);
}

#[test]
fn tables_nest_as_deep_as_the_wire_allows_and_no_deeper() {
    let nested = |levels| (1..levels).fold(json!({}), |inner, _| json!({"k": inner}));
    let deepest = table::from_json(&nested(MAX_DEPTH)).unwrap();
    assert!(TableRef::parse(deepest.view().as_bytes()).is_ok());
    assert!(table::from_json(&nested(MAX_DEPTH + 1)).unwrap_err().text.contains("64 levels"));
}
