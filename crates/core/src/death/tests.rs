use leveret_wire::table::{Array, Table};

use super::*;
use crate::rules::DeathReason::{DeliveryLimit, Expired, MaxLength, Rejected};

fn first_death<'a>(properties: &'a Properties<'a>) -> Death<'a> {
    Death {
        queue: "work",
        reason: Expired,
        now: Millis(5_999),
        exchange: b"orders",
        routing_key: b"key",
        extra_keys: ExtraKeys::FromHeaders,
        properties,
        trusted_history: false,
    }
}

fn write(death: Death<'_>) -> Vec<u8> {
    Obituary::default().write(death).to_vec()
}

/// Death `n` happens at second `n`, after a publish to exchange `xn`.
fn after(deaths: &[(&str, DeathReason)]) -> Vec<u8> {
    let mut obituary = Obituary::default();
    (0..).zip(deaths).fold(vec![0, 0], |raw, (n, &(queue, reason))| {
        let (properties, exchange) = (Properties::parse(&raw).unwrap(), format!("x{n}"));
        let (now, exchange) = (Millis(n * 1000), exchange.as_bytes());
        let base = first_death(&properties);
        obituary
            .write(Death { queue, reason, now, exchange, trusted_history: n > 0, ..base })
            .into()
    })
}

fn record(
    queue: &str,
    reason: &str,
    count: i64,
    time: u64,
    exchange: &str,
    keys: &[&str],
) -> Table {
    let keys: Array = keys.iter().map(|&key| key.into()).collect();
    Table::new()
        .with("count", Value::I64(count))
        .with("reason", reason.into())
        .with("queue", queue.into())
        .with("time", Value::Timestamp(time))
        .with("exchange", exchange.into())
        .with("routing-keys", Value::Array(keys.view()))
}

/// The summaries are queue, reason and exchange.
fn with_history(mut headers: Table, records: &[Table], first: [&str; 3], last: [&str; 3]) -> Table {
    let records: Array = records.iter().map(|record| Value::Table(record.view())).collect();
    headers.push("x-death", Value::Array(records.view()));
    for (which, values) in [("first", first), ("last", last)] {
        for (field, value) in ["queue", "reason", "exchange"].into_iter().zip(values) {
            headers.push(format!("x-{which}-death-{field}"), value.into());
        }
    }
    headers.sorted()
}

fn headers_of(raw: &[u8]) -> Table {
    Properties::parse(raw).unwrap().headers.unwrap().to_table().sorted()
}

#[test]
fn a_first_death_moves_the_expiration_into_the_record_and_keeps_the_rest() {
    let own = Table::new().with("", Value::I8(1)).with(b"\xff", "v".into()).with("", Value::Void);
    let old = Properties {
        content_type: Some(b"text/plain"),
        content_encoding: Some(b""),
        headers: Some(own.view()),
        delivery_mode: Some(2),
        expiration: Some(b"250"),
        message_id: Some(b"m1"),
        ..Properties::default()
    };

    let raw = write(first_death(&old));

    let new = Properties::parse(&raw).unwrap();
    assert_eq!(new, Properties { expiration: None, headers: new.headers, ..old });
    let record = record("work", "expired", 1, 5, "orders", &["key"])
        .with("original-expiration", "250".into());
    let summary = ["work", "expired", "orders"];
    assert_eq!(headers_of(&raw), with_history(own.clone(), &[record], summary, summary));
}

#[test]
fn a_repeat_is_counted_and_moved_to_the_front_with_its_first_values() {
    let deaths = [("a", Rejected), ("b", MaxLength), ("a", DeliveryLimit), ("b", MaxLength)];
    let records = [
        record("b", "maxlen", 2, 1, "x1", &["key"]),
        record("a", "delivery_limit", 1, 2, "x2", &["key"]),
        record("a", "rejected", 1, 0, "x0", &["key"]),
    ];
    let (first, last) = (["a", "rejected", "x0"], ["b", "maxlen", "x3"]);
    assert_eq!(headers_of(&after(&deaths)), with_history(Table::new(), &records, first, last));
}

#[test]
fn a_history_that_a_client_sent_is_overwritten() {
    let republished = after(&[("other", Rejected), ("work", Expired)]);
    let raw = write(first_death(&Properties::parse(&republished).unwrap()));
    assert_eq!(raw, write(first_death(&Properties::default())));
}

#[test]
fn cc_keys_are_recorded_while_they_route_and_bcc_keys_never() {
    let cc = Array::from_iter(["c1".into(), Value::I32(1), "c2".into()]);
    let bcc = Array::new().with("secret".into());
    let own =
        Table::new().with("BCC", Value::Array(bcc.view())).with("CC", Value::Array(cc.view()));
    let properties = Properties { headers: Some(own.view()), ..Properties::default() };
    let summary = ["work", "expired", "orders"];

    for (extra_keys, keys) in
        [(ExtraKeys::FromHeaders, &["key", "c1", "c2"][..]), (ExtraKeys::None, &["key"])]
    {
        let raw = write(Death { extra_keys, ..first_death(&properties) });
        let records = [record("work", "expired", 1, 5, "orders", keys)];
        assert_eq!(headers_of(&raw), with_history(own.clone(), &records, summary, summary));
    }
}

#[test]
fn a_cycle_is_a_return_with_no_rejection_on_the_way() {
    let cycles =
        |deaths: &[(&str, DeathReason)]| is_cycle(&Properties::parse(&after(deaths)).unwrap(), "a");
    assert!(cycles(&[("a", Expired)]));
    assert!(cycles(&[("a", MaxLength), ("b", Expired)]));
    assert!(cycles(&[("b", Rejected), ("a", Expired), ("c", Expired)]));
    assert!(!cycles(&[]));
    assert!(!cycles(&[("b", Expired)]));
    assert!(!cycles(&[("a", Rejected), ("b", Expired)]));
    assert!(!cycles(&[("a", Expired), ("b", Rejected), ("c", Expired)]));
}
