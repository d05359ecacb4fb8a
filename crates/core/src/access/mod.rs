//! Users, their passwords, and what they may do. All are stored by position: add at the end.

mod password;
mod permission;
#[cfg(test)]
mod tests;
mod user;

pub use password::{Hashing, PasswordHash};
pub use permission::{Action, Permission, TopicGrant, TopicPermission};
pub use user::{Tag, User, UserLimits};
