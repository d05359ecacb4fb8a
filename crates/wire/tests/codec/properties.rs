use amq_protocol::frame::{AMQPContentHeader, AMQPFrame};
use amq_protocol::protocol::basic::AMQPProperties;
use fastrand::Rng;
use leveret_wire::DecodeError;
use leveret_wire::frame::{ContentHeader, write_content_header};
use leveret_wire::properties::Properties;
use leveret_wire::table::TableRef;

use crate::samples::{Mirror, Pool, Sample, their_bytes};

/// A random choice of properties, in our form and theirs.
pub fn some_properties<'a>(pool: &'a Pool, rng: &mut Rng) -> (Properties<'a>, AMQPProperties) {
    let mut theirs = AMQPProperties::default();
    macro_rules! choose {
        ($($field:ident $setter:ident,)*) => {{
            let ours = Properties { $($field: rng.bool().then(|| Sample::sample(pool, rng))),* };
            $(if let Some(value) = ours.$field {
                theirs = theirs.$setter(value.mirror());
            })*
            (ours, theirs)
        }};
    }
    choose! {
        content_type with_content_type, content_encoding with_content_encoding,
        headers with_headers, delivery_mode with_delivery_mode, priority with_priority,
        correlation_id with_correlation_id, reply_to with_reply_to, expiration with_expiration,
        message_id with_message_id, timestamp with_timestamp, kind with_type,
        user_id with_user_id, app_id with_app_id, cluster_id with_cluster_id,
    }
}

pub fn raw(properties: &Properties) -> Vec<u8> {
    let mut out = Vec::new();
    properties.write(&mut out);
    out
}

#[test]
fn content_headers_have_the_bytes_that_amq_protocol_gives_them() {
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let pool = Pool::new(rng);
        let (ours, properties) = some_properties(&pool, rng);
        let (channel, body_size, raw) = (rng.u16(1..), rng.u64(..), raw(&ours));
        let theirs = AMQPContentHeader { class_id: 60, body_size, properties };
        let mut out = Vec::new();

        write_content_header(&mut out, channel, &raw, body_size);

        assert_eq!(out, their_bytes(&AMQPFrame::Header(channel, theirs)), "seed {seed}");
        let header = ContentHeader::parse(&out[7..out.len() - 1]);
        assert_eq!(header, Ok(ContentHeader { class_id: 60, body_size, properties: &raw }));
        assert_eq!(Properties::parse(&raw), Ok(ours), "seed {seed}");
    }
}

#[test]
fn empty_is_not_absent() {
    let empty = Properties {
        content_type: Some(b""),
        headers: Some(TableRef::default()),
        ..Properties::default()
    };
    assert_eq!(Properties::parse(&[0xa0, 0, 0, 0, 0, 0, 0]), Ok(empty));
    assert_eq!(Properties::parse(&[0, 0]), Ok(Properties::default()));
}

#[test]
fn malformed_properties_are_refused() {
    for (raw, error) in [
        (&b""[..], DecodeError::Truncated),
        (b"\x10\x00", DecodeError::Truncated),
        (b"\x10\x00\x02\x00", DecodeError::TrailingBytes),
        (b"\x00\x01\x00\x00", DecodeError::UnknownProperty(1)),
        (b"\x00\x02", DecodeError::UnknownProperty(2)),
        (b"\x20\x00\x00\x00\x00\x03\x01k?", DecodeError::UnknownFieldType(b'?')),
    ] {
        assert_eq!(Properties::parse(raw), Err(error));
    }
}
