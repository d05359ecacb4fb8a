//! Password hashes in RabbitMQ's form, so that users move between the two in both directions.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};
use subtle::ConstantTimeEq;

use crate::refusal::{Refusal, RefusalKind};

const SALT_BYTES: usize = 4;

type Salt = [u8; SALT_BYTES];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hashing {
    #[default]
    Sha256,
    Sha512,
    Md5,
}

impl Hashing {
    const ALL: [Self; 3] = [Self::Sha256, Self::Sha512, Self::Md5];

    /// Also takes the short forms, such as `sha256` and `SHA-256`.
    pub fn parse(name: &str) -> Result<Self, Refusal> {
        let short = name.trim().replace('-', "").to_ascii_lowercase();
        let is_named = |hashing: &Self| {
            hashing.name() == short || hashing.name().rsplit('_').next() == Some(&short)
        };
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            RefusalKind::PreconditionFailed
                .because(format!("unknown hashing algorithm '{name}': expected one of {known}"))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "rabbit_password_hashing_sha256",
            Self::Sha512 => "rabbit_password_hashing_sha512",
            Self::Md5 => "rabbit_password_hashing_md5",
        }
    }

    /// The salt, followed by the digest of the salt and the password.
    fn salted(self, salt: &Salt, password: &[u8]) -> Vec<u8> {
        fn with<D: Digest>(salt: &[u8], password: &[u8]) -> Vec<u8> {
            [salt, &D::new().chain_update(salt).chain_update(password).finalize()].concat()
        }
        match self {
            Self::Sha256 => with::<Sha256>(salt, password),
            Self::Sha512 => with::<Sha512>(salt, password),
            Self::Md5 => with::<Md5>(salt, password),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PasswordHash {
    hashing: Hashing,
    /// Empty for a user without a password.
    salted: Vec<u8>,
}

impl PasswordHash {
    /// Draws the salt from the operating system.
    pub fn new(password: &str, hashing: Hashing) -> Self {
        let salt = getrandom::u32().expect("the operating system has a random source");
        Self { hashing, salted: hashing.salted(&salt.to_be_bytes(), password.as_bytes()) }
    }

    /// No password verifies against it.
    pub fn none() -> Self {
        Self { hashing: Hashing::default(), salted: Vec::new() }
    }

    /// Empty text means no password. As in RabbitMQ, a hash of the wrong length is kept, and no
    /// password verifies against it.
    pub fn from_base64(text: &str, hashing: Hashing) -> Result<Self, Refusal> {
        // The decoder's error would quote part of the hash.
        let salted = BASE64_STANDARD.decode(text.trim()).map_err(|_| {
            RefusalKind::PreconditionFailed.because("the password hash is not valid base64")
        })?;
        Ok(Self { hashing, salted })
    }

    pub fn to_base64(&self) -> String {
        BASE64_STANDARD.encode(&self.salted)
    }

    pub fn hashing(&self) -> Hashing {
        self.hashing
    }

    pub fn is_none(&self) -> bool {
        self.salted.is_empty()
    }

    /// Takes the same time wherever the hashes differ, and hashes even when there is no password.
    pub fn verify(&self, password: &[u8]) -> bool {
        let salt = self.salted.first_chunk().copied().unwrap_or_default();
        self.hashing.salted(&salt, password).ct_eq(&self.salted).into()
    }
}

impl fmt::Debug for PasswordHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PasswordHash").field("hashing", &self.hashing).finish_non_exhaustive()
    }
}
