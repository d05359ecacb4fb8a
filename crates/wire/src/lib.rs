//! The AMQP 0-9-1 codec, free of I/O.
