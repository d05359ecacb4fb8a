//! Class and method ids, as the specification numbers them.

pub type MethodId = (u16, u16);

/// What a close carries when no method caused it.
pub const NO_METHOD: MethodId = (0, 0);

pub const CONNECTION_START_OK: MethodId = (10, 11);
pub const CONNECTION_TUNE_OK: MethodId = (10, 31);
pub const CONNECTION_OPEN: MethodId = (10, 40);
pub const CHANNEL_OPEN: MethodId = (20, 10);
pub const CHANNEL_FLOW: MethodId = (20, 20);
pub const EXCHANGE_DECLARE: MethodId = (40, 10);
pub const EXCHANGE_DELETE: MethodId = (40, 20);
pub const EXCHANGE_BIND: MethodId = (40, 30);
pub const EXCHANGE_UNBIND: MethodId = (40, 40);
pub const QUEUE_DECLARE: MethodId = (50, 10);
pub const QUEUE_BIND: MethodId = (50, 20);
pub const QUEUE_PURGE: MethodId = (50, 30);
pub const QUEUE_DELETE: MethodId = (50, 40);
pub const QUEUE_UNBIND: MethodId = (50, 50);
pub const BASIC_QOS: MethodId = (60, 10);
pub const BASIC_QOS_OK: MethodId = (60, 11);
pub const BASIC_CONSUME: MethodId = (60, 20);
pub const BASIC_PUBLISH: MethodId = (60, 40);
pub const BASIC_GET: MethodId = (60, 70);
pub const BASIC_ACK: MethodId = (60, 80);
pub const BASIC_REJECT: MethodId = (60, 90);
pub const BASIC_RECOVER: MethodId = (60, 110);
pub const BASIC_NACK: MethodId = (60, 120);
pub const CONFIRM_SELECT: MethodId = (85, 10);
pub const TX_SELECT: MethodId = (90, 10);
pub const TX_COMMIT: MethodId = (90, 20);
pub const TX_ROLLBACK: MethodId = (90, 30);
