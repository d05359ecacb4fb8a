//! Every method's layout on the wire.

use super::MethodId;
use super::define::define_methods;
use super::fields::{FieldReader, FieldWriter, field_type};
use crate::DecodeError;
use crate::primitive::Reader;

define_methods! {
    (10, 10) "connection.start" ConnectionStart {
        version_major: u8, version_minor: u8, server_properties: table,
        mechanisms: long_string, locales: long_string,
    };
    (10, 11) "connection.start-ok" ConnectionStartOk {
        client_properties: table, mechanism: text, response: long_string, locale: text,
    };
    (10, 20) "connection.secure" ConnectionSecure { challenge: long_string };
    (10, 21) "connection.secure-ok" ConnectionSecureOk { response: long_string };
    (10, 30) "connection.tune" ConnectionTune { channel_max: u16, frame_max: u32, heartbeat: u16 };
    (10, 31) "connection.tune-ok" ConnectionTuneOk {
        channel_max: u16, frame_max: u32, heartbeat: u16,
    };
    (10, 40) "connection.open" ConnectionOpen { virtual_host: text } [short_string, bit];
    (10, 41) "connection.open-ok" [short_string] ConnectionOpenOk;
    (10, 50) "connection.close" ConnectionClose {
        reply_code: u16, reply_text: text, class_id: u16, method_id: u16,
    };
    (10, 51) "connection.close-ok" ConnectionCloseOk;
    (10, 60) "connection.blocked" ConnectionBlocked { reason: text };
    (10, 61) "connection.unblocked" ConnectionUnblocked;
    (10, 70) "connection.update-secret" ConnectionUpdateSecret {
        new_secret: long_string, reason: text,
    };
    (10, 71) "connection.update-secret-ok" ConnectionUpdateSecretOk;

    (20, 10) "channel.open" [short_string] ChannelOpen;
    (20, 11) "channel.open-ok" [long_string] ChannelOpenOk;
    (20, 20) "channel.flow" ChannelFlow { active: bit };
    (20, 21) "channel.flow-ok" ChannelFlowOk { active: bit };
    (20, 40) "channel.close" ChannelClose {
        reply_code: u16, reply_text: text, class_id: u16, method_id: u16,
    };
    (20, 41) "channel.close-ok" ChannelCloseOk;

    (30, 10) "access.request" AccessRequest {
        realm: text, exclusive: bit, passive: bit, active: bit, write: bit, read: bit,
    };
    (30, 11) "access.request-ok" AccessRequestOk { ticket: u16 };

    (40, 10) "exchange.declare" [u16] ExchangeDeclare {
        exchange: text, kind: text,
        passive: bit, durable: bit, auto_delete: bit, internal: bit, nowait: bit, arguments: table,
    };
    (40, 11) "exchange.declare-ok" ExchangeDeclareOk;
    (40, 20) "exchange.delete" [u16] ExchangeDelete { exchange: text, if_unused: bit, nowait: bit };
    (40, 21) "exchange.delete-ok" ExchangeDeleteOk;
    (40, 30) "exchange.bind" [u16] ExchangeBind {
        destination: text, source: text, routing_key: text, nowait: bit, arguments: table,
    };
    (40, 31) "exchange.bind-ok" ExchangeBindOk;
    (40, 40) "exchange.unbind" [u16] ExchangeUnbind {
        destination: text, source: text, routing_key: text, nowait: bit, arguments: table,
    };
    (40, 51) "exchange.unbind-ok" ExchangeUnbindOk;

    (50, 10) "queue.declare" [u16] QueueDeclare {
        queue: text,
        passive: bit, durable: bit, exclusive: bit, auto_delete: bit, nowait: bit, arguments: table,
    };
    (50, 11) "queue.declare-ok" QueueDeclareOk {
        queue: text, message_count: u32, consumer_count: u32,
    };
    (50, 20) "queue.bind" [u16] QueueBind {
        queue: text, exchange: text, routing_key: text, nowait: bit, arguments: table,
    };
    (50, 21) "queue.bind-ok" QueueBindOk;
    (50, 30) "queue.purge" [u16] QueuePurge { queue: text, nowait: bit };
    (50, 31) "queue.purge-ok" QueuePurgeOk { message_count: u32 };
    (50, 40) "queue.delete" [u16] QueueDelete {
        queue: text, if_unused: bit, if_empty: bit, nowait: bit,
    };
    (50, 41) "queue.delete-ok" QueueDeleteOk { message_count: u32 };
    (50, 50) "queue.unbind" [u16] QueueUnbind {
        queue: text, exchange: text, routing_key: text, arguments: table,
    };
    (50, 51) "queue.unbind-ok" QueueUnbindOk;

    (60, 10) "basic.qos" BasicQos { prefetch_size: u32, prefetch_count: u16, global: bit };
    (60, 11) "basic.qos-ok" BasicQosOk;
    (60, 20) "basic.consume" [u16] BasicConsume {
        queue: text, consumer_tag: text,
        no_local: bit, no_ack: bit, exclusive: bit, nowait: bit, arguments: table,
    };
    (60, 21) "basic.consume-ok" BasicConsumeOk { consumer_tag: text };
    (60, 30) "basic.cancel" BasicCancel { consumer_tag: text, nowait: bit };
    (60, 31) "basic.cancel-ok" BasicCancelOk { consumer_tag: text };
    (60, 40) "basic.publish" [u16] BasicPublish {
        exchange: short_string, routing_key: short_string, mandatory: bit, immediate: bit,
    };
    (60, 50) "basic.return" BasicReturn {
        reply_code: u16, reply_text: text, exchange: short_string, routing_key: short_string,
    };
    (60, 60) "basic.deliver" BasicDeliver {
        consumer_tag: short_string, delivery_tag: u64, redelivered: bit,
        exchange: short_string, routing_key: short_string,
    };
    (60, 70) "basic.get" [u16] BasicGet { queue: text, no_ack: bit };
    (60, 71) "basic.get-ok" BasicGetOk {
        delivery_tag: u64, redelivered: bit,
        exchange: short_string, routing_key: short_string, message_count: u32,
    };
    (60, 72) "basic.get-empty" [short_string] BasicGetEmpty;
    (60, 80) "basic.ack" BasicAck { delivery_tag: u64, multiple: bit };
    (60, 90) "basic.reject" BasicReject { delivery_tag: u64, requeue: bit };
    (60, 100) "basic.recover-async" BasicRecoverAsync { requeue: bit };
    (60, 110) "basic.recover" BasicRecover { requeue: bit };
    (60, 111) "basic.recover-ok" BasicRecoverOk;
    (60, 120) "basic.nack" BasicNack { delivery_tag: u64, multiple: bit, requeue: bit };

    (85, 10) "confirm.select" ConfirmSelect { nowait: bit };
    (85, 11) "confirm.select-ok" ConfirmSelectOk;

    (90, 10) "tx.select" TxSelect;
    (90, 11) "tx.select-ok" TxSelectOk;
    (90, 20) "tx.commit" TxCommit;
    (90, 21) "tx.commit-ok" TxCommitOk;
    (90, 30) "tx.rollback" TxRollback;
    (90, 31) "tx.rollback-ok" TxRollbackOk;
}
