//! Keys for AMQP listeners and their connections.

use super::{Rule, honoured};
use crate::config::value::{self, Expected, Kilobyte};

const MIN_FRAME_MAX: u32 = 4096;
const MAX_MESSAGE_SIZE: usize = 512 << 20;
/// The kernel takes socket options as C `int`s.
const MAX_SOCKET_OPTION: u32 = i32::MAX as u32;

fn socket_buffer(text: &str) -> Result<Option<usize>, Expected> {
    value::size(text, 1..=MAX_SOCKET_OPTION as usize, Kilobyte::Is1000).map(Some)
}

pub(super) static RULES: &[Rule] = &[
    honoured(&["listeners.tcp"], |draft, _, text| {
        value::none(text, "listeners.tcp.default = 5672").map(|()| draft.listeners.is_none = true)
    }),
    honoured(&["listeners.tcp.*"], |draft, key, text| {
        value::listener(text).map(|address| draft.listeners.add(key, Some(address)))
    }),
    honoured(&["listeners.ssl"], |draft, _, text| {
        value::none(text, "listeners.ssl.default = 5671")
            .map(|()| draft.tls_listeners.is_none = true)
    }),
    honoured(&["listeners.ssl.*"], |draft, key, text| {
        value::listener(text).map(|address| draft.tls_listeners.add(key, Some(address)))
    }),
    honoured(&["proxy_protocol"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.proxy_protocol = on)
    }),
    honoured(&["tcp_listen_options.backlog"], |draft, _, text| {
        value::integer(text, 1..=MAX_SOCKET_OPTION, "connections")
            .map(|backlog| draft.config.tcp.backlog = backlog)
    }),
    honoured(&["tcp_listen_options.nodelay"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.tcp.nodelay = on)
    }),
    honoured(&["tcp_listen_options.keepalive"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.tcp.keepalive = on)
    }),
    honoured(&["tcp_listen_options.sndbuf"], |draft, _, text| {
        socket_buffer(text).map(|size| draft.config.tcp.send_buffer = size)
    }),
    honoured(&["tcp_listen_options.recbuf"], |draft, _, text| {
        socket_buffer(text).map(|size| draft.config.tcp.receive_buffer = size)
    }),
    honoured(&["handshake_timeout"], |draft, _, text| {
        value::timeout(text).map(|timeout| draft.config.handshake_timeout = timeout)
    }),
    honoured(&["heartbeat"], |draft, _, text| {
        value::integer(text, 0..=u16::MAX, "seconds").map(|secs| draft.config.heartbeat_secs = secs)
    }),
    honoured(&["frame_max"], |draft, _, text| {
        value::size(text, MIN_FRAME_MAX..=u32::MAX, Kilobyte::Is1024)
            .map(|size| draft.config.frame_max = size)
    }),
    honoured(&["channel_max|max_channels_per_connection"], |draft, _, text| {
        // Zero means no limit.
        value::integer(text, 0..=u16::MAX, "channels")
            .map(|max| draft.config.channel_max = if max == 0 { u16::MAX } else { max })
    }),
    honoured(&["max_message_size"], |draft, _, text| {
        value::size(text, 1..=MAX_MESSAGE_SIZE, Kilobyte::Is1000)
            .map(|size| draft.config.max_message_size = size)
    }),
    honoured(&["cluster_name"], |draft, _, text| {
        value::name(text).map(|name| draft.config.cluster_name = Some(name))
    }),
    honoured(&["default_queue_type"], |draft, _, text| {
        let name = text.trim_start_matches("rabbit_").trim_end_matches("_queue");
        value::choice(name, &["classic", "quorum", "stream"].map(|name| (name, name)))
            .map(|name| draft.config.default_queue_type = name.into())
    }),
];
