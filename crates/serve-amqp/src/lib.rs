//! The AMQP 0-9-1 front door: sessions, framing and error codes.
