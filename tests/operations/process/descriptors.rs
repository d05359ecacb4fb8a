//! Running out of file descriptors.

use crate::fixtures::Program;
use crate::support::{Connection, eventually, message, queue};

const LIMIT: u32 = 96;

#[test]
fn new_connections_are_refused_and_nothing_else_is_harmed() {
    let mut program = Program::with_file_limit(LIMIT);
    let broker = program.broker();
    let channel = broker.channel();

    let crowd: Vec<_> =
        (0..LIMIT).map_while(|_| Connection::try_open(broker.login()).ok()).collect();
    assert!((10..LIMIT as usize - 10).contains(&crowd.len()), "{} got in", crowd.len());
    program.logged(&["[warning] refusing new connections", "ulimit -n"]);

    // Enough to be written out to new files, and read back from them.
    let (count, body) = (80, vec![7; 1 << 20]);
    channel.declare(queue("q").durable(true));
    channel.confirm_select();
    (0..count).for_each(|_| channel.publish(message("", "q", body.clone()).persistent()));
    assert_eq!(channel.confirms(count), vec![true; count]);
    (0..count).for_each(|_| assert!(channel.get_no_ack("q").unwrap().body == body));
    crowd.iter().for_each(|connection| connection.channel().round_trip());

    drop(crowd);
    eventually(true, || Connection::try_open(broker.login()).is_ok());
    drop((channel, broker));
    let log = program.stop();
    assert!(!log.contains("[error]"), "{log}");
}
