//! Whose certificates to trust.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but it is what the server uses"
)]
pub fn config(ca_file: Option<&Path>) -> Result<TlsConfig> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    if let Some(path) = ca_file {
        roots.extend(read_certificates(path)?);
    }
    let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(RootCerts::new_with_certs(&roots))
        .build())
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::file("read", path, cause))?;
    CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes())
        .collect::<std::result::Result<Vec<_>, _>>()
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| Error::Usage(format!("{} must hold PEM certificates", path.display())))
}
