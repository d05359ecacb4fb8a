//! Connections, channels and consumers.

use std::time::Duration;

use crate::ctl::call::Call;
use crate::ctl::cells::{Style, name_of_pid};
use crate::ctl::exit;
use crate::ctl::listing::Listing;
use crate::ctl::spec::Spec;
use crate::error::{Result, found};

pub const COMMANDS: &[Spec] = &[
    Spec::list("list_connections item*", "Listing connections ...", CONNECTIONS),
    Spec::list("list_channels item*", "Listing channels ...", CHANNELS),
    Spec::list("list_consumers --vhost item*", "Listing consumers in vhost {vhost} ...", CONSUMERS)
        .if_no_vhost(exit::OK),
    Spec::run(
        "close_connection pid explanation",
        "Closing connection {pid}, reason: {explanation}...",
        |call| {
            call.client()?
                .close_connection(&name_of_pid(call.text("pid")), call.text("explanation"))
        },
    )
    .if_no_object(exit::OK, ""),
    Spec::run(
        "close_all_connections --vhost explanation --global --limit=0 --per-connection-delay=0",
        "",
        close_all,
    ),
];

const CONNECTIONS: Listing = Listing::new("connections", "user peer_host peer_port state")
    .or("pid name node port host ssl ssl_protocol ssl_key_exchange ssl_cipher ssl_hash \
         peer_cert_subject peer_cert_issuer peer_cert_validity channels protocol auth_mechanism \
         vhost timeout frame_max channel_max client_properties recv_oct recv_cnt send_oct \
         send_cnt send_pend connected_at")
    .mapping(&[
        ("pid", "name", Style::Pid),
        ("protocol", "protocol", Style::Protocol),
        ("client_properties", "client_properties", Style::Table),
    ]);

const CHANNELS: Listing = Listing::new(
    "channels",
    "pid user consumer_count messages_unacknowledged",
)
.or("connection name number vhost transactional confirm messages_uncommitted acks_uncommitted \
         messages_unconfirmed prefetch_count state")
.mapping(&[("pid", "name", Style::Pid), ("connection", "connection_details.name", Style::Pid)]);

const CONSUMERS: Listing = Listing::new(
    "consumers/{vhost}",
    "queue_name channel_pid consumer_tag ack_required prefetch_count active arguments",
)
.or("activity_status")
.mapping(&[
    ("queue_name", "queue.name", Style::Plain),
    ("channel_pid", "channel_details.name", Style::Pid),
    ("arguments", "arguments", Style::Table),
]);

fn close_all(call: &mut Call) -> Result {
    let limit: usize = call.number("--limit")?;
    let delay = Duration::from_millis(call.number("--per-connection-delay")?);
    let (which, connections) = if call.switch("--global") {
        (
            format!("all connections to node {} (across all vhosts)", call.node_name()?),
            "connections",
        )
    } else {
        let count = if limit == 0 { "all".into() } else { limit.to_string() };
        (
            format!("{count} connections in vhost {}", call.options.vhost),
            "vhosts/{vhost}/connections",
        )
    };
    call.inform(&format!("Closing {which}, reason: {}...", call.text("explanation")));
    let client = call.client()?;
    let mut names = client.collect(&call.route(connections), "name")?;
    if limit > 0 {
        names.truncate(limit);
    }
    for name in &names {
        found(client.close_connection(name, call.text("explanation")))?;
        std::thread::sleep(delay);
    }
    call.answer(&format!("Closed {} connections", names.len()))
}
