//! Reads certificates and keys from PEM files. No error quotes a file's content.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pkcs8::{Document, EncryptedPrivateKeyInfoRef};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::names;
use crate::{NetError, Secret};

const MAX_FILE_MIB: u64 = 16;
const ENCRYPTED_START: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
const ENCRYPTED_END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
const OLD_ENCRYPTION_MARK: &str = "Proc-Type: 4,ENCRYPTED";
const CONVERT: &str = "convert it with `openssl pkcs8 -topk8 -v2 aes-256-cbc`";

#[derive(Clone, Copy)]
pub(super) struct PemFile<'a> {
    pub(super) role: &'static str,
    pub(super) path: &'a Path,
}

impl PemFile<'_> {
    /// At least one.
    pub(super) fn certificates(self) -> Result<Vec<CertificateDer<'static>>, NetError> {
        CertificateDer::pem_slice_iter(self.text()?.as_bytes())
            .map(|found| found.ok().filter(|der| names::parse(der).is_some()))
            .collect::<Option<Vec<_>>>()
            .filter(|certificates| !certificates.is_empty())
            .ok_or_else(|| {
                self.error("it has no certificate, or a damaged one; use a file in PEM format")
            })
    }

    pub(super) fn private_key(
        self,
        password: Option<&Secret>,
    ) -> Result<PrivateKeyDer<'static>, NetError> {
        let text = self.text()?;
        if text.contains(OLD_ENCRYPTION_MARK) {
            return Err(self.error(format!("it is encrypted in OpenSSL's old format; {CONVERT}")));
        }
        let Some((_, rest)) = text.split_once(ENCRYPTED_START) else {
            return PrivateKeyDer::from_pem_slice(text.as_bytes())
                .map_err(|_| self.error("it has no private key; use a key in PEM format"));
        };
        let password =
            password.ok_or_else(|| self.error("it is encrypted; set the TLS option password"))?;
        decrypt(rest, password).ok_or_else(|| {
            self.error(format!("the password does not unlock it; correct that, or {CONVERT}"))
        })
    }

    pub(super) fn error(self, problem: impl Into<String>) -> NetError {
        NetError::TlsFile { role: self.role, path: self.path.into(), problem: problem.into() }
    }

    /// Without what editors add: byte-order marks, carriage returns, spaces and empty lines.
    fn text(self) -> Result<String, NetError> {
        let limit = MAX_FILE_MIB << 20;
        let mut bytes = Vec::new();
        File::open(self.path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|error| self.error(format!("{error}; check its path and permissions")))?;
        if bytes.len() as u64 > limit {
            return Err(self.error(format!("it is over {MAX_FILE_MIB} MiB; check its path")));
        }
        Ok(String::from_utf8_lossy(&bytes)
            .split(['\r', '\n', '\u{feff}'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .flat_map(|line| [line, "\n"])
            .collect())
    }
}

/// `rest` is what follows the block's first line.
fn decrypt(rest: &str, password: &Secret) -> Option<PrivateKeyDer<'static>> {
    let (body, _) = rest.split_once(ENCRYPTED_END)?;
    let (_, document) =
        Document::from_pem(&[ENCRYPTED_START, body, ENCRYPTED_END].concat()).ok()?;
    let encrypted = EncryptedPrivateKeyInfoRef::try_from(document.as_bytes()).ok()?;
    let key = encrypted.decrypt(password.expose()).ok()?;
    Some(PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into()))
}
