//! The table of commands, by subject.

mod limits;
mod node;
mod permissions;
mod policies;
mod topology;
mod traffic;
mod users;

use super::spec::Spec;

pub fn all() -> impl Iterator<Item = &'static Spec> {
    [
        users::COMMANDS,
        permissions::COMMANDS,
        limits::COMMANDS,
        policies::COMMANDS,
        topology::COMMANDS,
        traffic::COMMANDS,
        node::COMMANDS,
    ]
    .into_iter()
    .flatten()
}
