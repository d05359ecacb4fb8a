use std::collections::HashSet;

use amq_protocol::frame::AMQPFrame;
use amq_protocol::protocol::{
    AMQPClass, access, basic, channel, confirm, connection, exchange, queue, tx,
};
use fastrand::Rng;
use leveret_wire::DecodeError;
use leveret_wire::frame::write_method;
use leveret_wire::method::{Method, MethodId};

use crate::samples::{Mirror, Pool, Sample, their_bytes};

/// Each method with random arguments, in our form and theirs, matched by field name.
/// The fields in brackets are those for which `amq-protocol` always writes one value.
pub fn every_method<'a>(pool: &'a Pool, rng: &mut Rng) -> Vec<(Method<'a>, AMQPClass)> {
    macro_rules! pairs {
        ($(
            $ours:ident = $class:ident $module:ident::$theirs:ident
            { $($field:ident),* } $([$fixed:ident = $value:literal])?;
        )*) => {
            vec![$({
                let ours = Method::$ours { $($field: Sample::sample(pool, rng),)* $($fixed: $value)? };
                let Method::$ours { $($field,)* .. } = ours else { unreachable!() };
                let theirs = $module::$theirs { $($field: $field.mirror()),* };
                (ours, AMQPClass::$class($module::AMQPMethod::$theirs(theirs)))
            }),*]
        };
    }
    pairs! {
        ConnectionStart = Connection connection::Start {
            version_major, version_minor, server_properties, mechanisms, locales
        };
        ConnectionStartOk = Connection connection::StartOk {
            client_properties, mechanism, response, locale
        };
        ConnectionSecure = Connection connection::Secure { challenge };
        ConnectionSecureOk = Connection connection::SecureOk { response };
        ConnectionTune = Connection connection::Tune { channel_max, frame_max, heartbeat };
        ConnectionTuneOk = Connection connection::TuneOk { channel_max, frame_max, heartbeat };
        ConnectionOpen = Connection connection::Open { virtual_host };
        ConnectionOpenOk = Connection connection::OpenOk {};
        ConnectionClose = Connection connection::Close {
            reply_code, reply_text, class_id, method_id
        };
        ConnectionCloseOk = Connection connection::CloseOk {};
        ConnectionBlocked = Connection connection::Blocked { reason };
        ConnectionUnblocked = Connection connection::Unblocked {};
        ConnectionUpdateSecret = Connection connection::UpdateSecret { new_secret, reason };
        ConnectionUpdateSecretOk = Connection connection::UpdateSecretOk {};
        ChannelOpen = Channel channel::Open {};
        ChannelOpenOk = Channel channel::OpenOk {};
        ChannelFlow = Channel channel::Flow { active };
        ChannelFlowOk = Channel channel::FlowOk { active };
        ChannelClose = Channel channel::Close { reply_code, reply_text, class_id, method_id };
        ChannelCloseOk = Channel channel::CloseOk {};
        AccessRequest = Access access::Request { realm, exclusive, passive, active, write, read };
        AccessRequestOk = Access access::RequestOk {} [ticket = 1];
        ExchangeDeclare = Exchange exchange::Declare {
            exchange, kind, passive, durable, auto_delete, internal, nowait, arguments
        };
        ExchangeDeclareOk = Exchange exchange::DeclareOk {};
        ExchangeDelete = Exchange exchange::Delete { exchange, if_unused, nowait };
        ExchangeDeleteOk = Exchange exchange::DeleteOk {};
        ExchangeBind = Exchange exchange::Bind {
            destination, source, routing_key, nowait, arguments
        };
        ExchangeBindOk = Exchange exchange::BindOk {};
        ExchangeUnbind = Exchange exchange::Unbind {
            destination, source, routing_key, nowait, arguments
        };
        ExchangeUnbindOk = Exchange exchange::UnbindOk {};
        QueueDeclare = Queue queue::Declare {
            queue, passive, durable, exclusive, auto_delete, nowait, arguments
        };
        QueueDeclareOk = Queue queue::DeclareOk { queue, message_count, consumer_count };
        QueueBind = Queue queue::Bind { queue, exchange, routing_key, nowait, arguments };
        QueueBindOk = Queue queue::BindOk {};
        QueuePurge = Queue queue::Purge { queue, nowait };
        QueuePurgeOk = Queue queue::PurgeOk { message_count };
        QueueDelete = Queue queue::Delete { queue, if_unused, if_empty, nowait };
        QueueDeleteOk = Queue queue::DeleteOk { message_count };
        QueueUnbind = Queue queue::Unbind { queue, exchange, routing_key, arguments };
        QueueUnbindOk = Queue queue::UnbindOk {};
        BasicQos = Basic basic::Qos { prefetch_count, global } [prefetch_size = 0];
        BasicQosOk = Basic basic::QosOk {};
        BasicConsume = Basic basic::Consume {
            queue, consumer_tag, no_local, no_ack, exclusive, nowait, arguments
        };
        BasicConsumeOk = Basic basic::ConsumeOk { consumer_tag };
        BasicCancel = Basic basic::Cancel { consumer_tag, nowait };
        BasicCancelOk = Basic basic::CancelOk { consumer_tag };
        BasicPublish = Basic basic::Publish { exchange, routing_key, mandatory, immediate };
        BasicReturn = Basic basic::Return { reply_code, reply_text, exchange, routing_key };
        BasicDeliver = Basic basic::Deliver {
            consumer_tag, delivery_tag, redelivered, exchange, routing_key
        };
        BasicGet = Basic basic::Get { queue, no_ack };
        BasicGetOk = Basic basic::GetOk {
            delivery_tag, redelivered, exchange, routing_key, message_count
        };
        BasicGetEmpty = Basic basic::GetEmpty {};
        BasicAck = Basic basic::Ack { delivery_tag, multiple };
        BasicReject = Basic basic::Reject { delivery_tag, requeue };
        BasicRecoverAsync = Basic basic::RecoverAsync { requeue };
        BasicRecover = Basic basic::Recover { requeue };
        BasicRecoverOk = Basic basic::RecoverOk {};
        BasicNack = Basic basic::Nack { delivery_tag, multiple, requeue };
        ConfirmSelect = Confirm confirm::Select { nowait };
        ConfirmSelectOk = Confirm confirm::SelectOk {};
        TxSelect = Tx tx::Select {};
        TxSelectOk = Tx tx::SelectOk {};
        TxCommit = Tx tx::Commit {};
        TxCommitOk = Tx tx::CommitOk {};
        TxRollback = Tx tx::Rollback {};
        TxRollbackOk = Tx tx::RollbackOk {};
    }
}

pub fn payload(method: &Method) -> Vec<u8> {
    let mut out = Vec::new();
    write_method(&mut out, 1, method);
    out[7..out.len() - 1].to_vec()
}

#[test]
fn every_method_has_the_bytes_that_amq_protocol_gives_it() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let pool = Pool::new(rng);
        for (ours, theirs) in every_method(&pool, rng) {
            let channel = if matches!(theirs, AMQPClass::Connection(_)) { 0 } else { rng.u16(1..) };
            let id =
                MethodId { class: theirs.get_amqp_class_id(), method: theirs.get_amqp_method_id() };
            let expected = their_bytes(&AMQPFrame::Method(channel, theirs));
            let mut out = b"earlier".to_vec();

            write_method(&mut out, channel, &ours);

            assert_eq!(out, [b"earlier", &expected[..]].concat(), "seed {seed}: {ours:?}");
            assert_eq!(Method::parse(&payload(&ours)), Ok(ours), "seed {seed}");
            assert_eq!((ours.id(), MethodId::of(&payload(&ours))), (id, Some(id)));
        }
    }
}

#[test]
fn any_other_id_is_an_unknown_method() {
    let rng = &mut Rng::with_seed(1);
    let pool = Pool::new(rng);
    let known: HashSet<_> = every_method(&pool, rng).iter().map(|(ours, _)| ours.id()).collect();
    for class in 0..=255 {
        for method in 0..=255 {
            let payload = [0, class, 0, method];
            let (class, method) = (class.into(), method.into());
            assert_eq!(
                Method::parse(&payload) == Err(DecodeError::UnknownMethod { class, method }),
                !known.contains(&MethodId { class, method }),
                "{payload:?}"
            );
        }
    }
}

#[test]
fn a_payload_that_is_too_short_or_too_long_is_refused() {
    let rng = &mut Rng::with_seed(2);
    let pool = Pool::new(rng);
    for (method, _) in every_method(&pool, rng) {
        let mut bytes = payload(&method);
        for len in 0..bytes.len() {
            assert_eq!(Method::parse(&bytes[..len]), Err(DecodeError::Truncated), "{method:?}");
        }
        bytes.push(0);
        assert_eq!(Method::parse(&bytes), Err(DecodeError::TrailingBytes), "{method:?}");
    }
    assert_eq!(MethodId::of(&[0, 60, 0]), None);
}

#[test]
fn qos_keeps_its_prefetch_size() {
    let qos = Method::BasicQos { prefetch_size: 0x0102, prefetch_count: 3, global: true };
    let bytes = [0, 60, 0, 10, 0, 0, 1, 2, 0, 3, 1];
    assert_eq!(payload(&qos), bytes);
    assert_eq!(Method::parse(&bytes), Ok(qos));
    assert_eq!(qos.name(), "basic.qos");
}

#[test]
fn reserved_fields_may_hold_anything() {
    let open = Method::ConnectionOpen { virtual_host: "/" };
    assert_eq!(Method::parse(b"\x00\x0a\x00\x28\x01/\x02\xff\xff\x01"), Ok(open));
}

#[test]
fn names_must_be_utf8_except_in_messages() {
    assert_eq!(Method::parse(b"\x00\x32\x00\x1e\x00\x00\x01\xff\x00"), Err(DecodeError::NotUtf8));
    let publish = Method::BasicPublish {
        exchange: b"\xff",
        routing_key: b"\xfe",
        mandatory: false,
        immediate: false,
    };
    assert_eq!(Method::parse(&payload(&publish)), Ok(publish));
}

#[test]
fn an_overlong_short_string_is_cut() {
    assert_eq!(
        Method::parse(&payload(&Method::ConnectionBlocked { reason: &"é".repeat(200) })),
        Ok(Method::ConnectionBlocked { reason: &"é".repeat(127) })
    );
    let publish = |routing_key| Method::BasicPublish {
        exchange: b"",
        routing_key,
        mandatory: true,
        immediate: false,
    };
    assert_eq!(Method::parse(&payload(&publish(&[7; 256]))), Ok(publish(&[7; 255])));
}
