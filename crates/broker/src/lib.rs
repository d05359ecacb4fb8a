//! The running node, behind an API that knows no protocol.
