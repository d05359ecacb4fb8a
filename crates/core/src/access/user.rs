//! A user, and what its tags entitle it to.

use serde::{Deserialize, Serialize};

use super::PasswordHash;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub password: PasswordHash,
    /// As given, with those that mean nothing to the broker.
    pub tags: Vec<String>,
    pub limits: UserLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserLimits {
    pub max_connections: Option<u64>,
    /// Over all of the user's connections.
    pub max_channels: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tag {
    Management,
    Policymaker,
    Monitoring,
    Administrator,
    /// May publish under another's `user_id`. No other tag implies it.
    Impersonator,
}

impl User {
    /// Whether it has the tag, or one that implies it.
    pub fn has(&self, tag: Tag) -> bool {
        tag.granted_by().iter().any(|grant| self.tags.iter().any(|own| own == grant.name()))
    }
}

impl Tag {
    pub fn name(self) -> &'static str {
        match self {
            Self::Management => "management",
            Self::Policymaker => "policymaker",
            Self::Monitoring => "monitoring",
            Self::Administrator => "administrator",
            Self::Impersonator => "impersonator",
        }
    }

    fn granted_by(self) -> &'static [Self] {
        use Tag::{Administrator, Impersonator, Management, Monitoring, Policymaker};
        match self {
            Management => &[Management, Policymaker, Monitoring, Administrator],
            Policymaker => &[Policymaker, Administrator],
            Monitoring => &[Monitoring, Administrator],
            Administrator => &[Administrator],
            Impersonator => &[Impersonator],
        }
    }
}
