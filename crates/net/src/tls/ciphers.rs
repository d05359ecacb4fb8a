//! The cipher suites on offer, under the names that configuration files use.

use rustls::SupportedCipherSuite;
use rustls::crypto::ring::cipher_suite as ring;

struct Cipher {
    suite: &'static SupportedCipherSuite,
    iana: &'static str,
    openssl: &'static str,
}

const fn tls13(suite: &'static SupportedCipherSuite, name: &'static str) -> Cipher {
    Cipher { suite, iana: name, openssl: name }
}

macro_rules! tls12 {
    ($suite:ident, $openssl:literal) => {
        Cipher { suite: &ring::$suite, iana: stringify!($suite), openssl: $openssl }
    };
}

/// Best first.
static CIPHERS: [Cipher; 9] = [
    tls13(&ring::TLS13_AES_256_GCM_SHA384, "TLS_AES_256_GCM_SHA384"),
    tls13(&ring::TLS13_AES_128_GCM_SHA256, "TLS_AES_128_GCM_SHA256"),
    tls13(&ring::TLS13_CHACHA20_POLY1305_SHA256, "TLS_CHACHA20_POLY1305_SHA256"),
    tls12!(TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384"),
    tls12!(TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256"),
    tls12!(TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305"),
    tls12!(TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384"),
    tls12!(TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256"),
    tls12!(TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305"),
];

/// Whether this IANA or OpenSSL name has any effect in [`crate::TlsOptions::ciphers`].
pub fn supports_cipher(name: &str) -> bool {
    find(name).is_some()
}

fn find(name: &str) -> Option<SupportedCipherSuite> {
    let is_named = |cipher: &&Cipher| cipher.iana == name || cipher.openssl == name;
    CIPHERS.iter().find(is_named).map(|cipher| *cipher.suite)
}

pub(super) fn select(names: &[String]) -> Vec<SupportedCipherSuite> {
    match names {
        [] => CIPHERS.iter().map(|cipher| *cipher.suite).collect(),
        _ => names.iter().filter_map(|name| find(name)).collect(),
    }
}

pub(super) fn name(suite: SupportedCipherSuite) -> &'static str {
    CIPHERS.iter().find(|cipher| *cipher.suite == suite).map_or("", |cipher| cipher.iana)
}
