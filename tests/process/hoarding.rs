//! A client that fills memory with messages that no queue can spill, since they are not in one yet.

use crate::program::Home;
use crate::support::connection_error;
use crate::support::ids::NO_METHOD;
use crate::support::raw::{Method, Socket, frames::*};

const MEMORY_LIMIT: usize = 96 << 20;
const MESSAGE_BYTES: usize = 1 << 20;
const CHANNELS: u16 = 200;
static PIECE: [u8; 1 << 16] = [7; 1 << 16];

/// `start` is called for each channel, and then `fill` for each.
fn assert_is_thrown_out(start: fn(&mut Socket, u16), fill: fn(&mut Socket, u16)) {
    let home = Home::new(&format!(
        "vm_memory_high_watermark.absolute = {MEMORY_LIMIT}\nmax_message_size = {MESSAGE_BYTES}"
    ));
    let program = home.start();
    let broker = program.broker();
    let mut hoarder = Socket::open(&broker);
    broker.channel().declare(crate::support::queue("q"));
    (2..CHANNELS).for_each(|channel| hoarder.open_channel(channel));

    (2..CHANNELS).for_each(|channel| start(&mut hoarder, channel));
    (2..CHANNELS).for_each(|channel| fill(&mut hoarder, channel));

    let why = "the node is low on memory, and this connection holds …";
    hoarder.expect_close(&connection_error(506, NO_METHOD, why));
    broker.assert_serves();
}

#[test]
fn a_connection_full_of_unfinished_messages_is_closed() {
    assert_is_thrown_out(
        |socket, channel| {
            let size = MESSAGE_BYTES as u64;
            socket.write([publish(channel, "q"), header(channel, size, NO_PROPERTIES)].concat());
        },
        |socket, channel| socket.write(body(channel, &PIECE).repeat(15)),
    );
}

#[test]
fn a_connection_full_of_uncommitted_messages_is_closed() {
    assert_is_thrown_out(
        |socket, channel| socket.call(channel, Method::TxSelect, Method::TxSelectOk),
        |socket, channel| socket.write(publication(channel, "q", NO_PROPERTIES, &PIECE).repeat(15)),
    );
}
