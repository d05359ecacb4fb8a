//! Policies and operator policies, on queues and exchanges that are in use.

mod choice;
mod keys;
mod own_keys;

use crate::fixtures::Site;
use crate::support::{FieldTable, queue};

/// Has the queue `q`, and `dead` for its dead letters.
fn site(arguments: FieldTable) -> Site {
    let site = Site::start();
    site.channel().declare(queue("q").arguments(arguments));
    site.channel().declare(queue("dead"));
    site
}

/// How many of five messages `q` keeps. It is left empty.
fn room(site: &Site) -> u32 {
    site.fill("q", &["m"; 5]);
    site.channel().purge("q")
}
