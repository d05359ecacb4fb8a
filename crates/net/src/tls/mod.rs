//! The server's side of TLS, with certificates that can be replaced while it runs.

mod ciphers;
mod files;
mod names;

use std::sync::Arc;
use std::{fmt, io};

use parking_lot::RwLock;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::CertificateDer;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, ServerConnection, WebPkiClientVerifier};
use rustls::{ProtocolVersion, RootCertStore, ServerConfig, version};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::{NetError, TlsOptions, TlsPeer, TlsVersion};
pub use ciphers::supports_cipher;
use files::PemFile;

/// Loaded certificates, which any number of listeners may share.
pub struct Tls {
    options: TlsOptions,
    loaded: RwLock<Loaded>,
}

struct Loaded {
    config: Arc<ServerConfig>,
    expires_at: Option<u64>,
}

impl Tls {
    pub fn load(options: &TlsOptions) -> Result<Arc<Self>, NetError> {
        let loaded = RwLock::new(load(options)?);
        Ok(Arc::new(Self { options: options.clone(), loaded }))
    }

    /// Reads the files again, for new connections. A failure keeps the old certificates.
    pub fn reload(&self) -> Result<(), NetError> {
        load(&self.options).map(|loaded| *self.loaded.write() = loaded)
    }

    /// When the first certificate of the server's chain to expire does so, in Unix seconds.
    pub fn expires_at(&self) -> Option<u64> {
        self.loaded.read().expires_at
    }

    pub(crate) async fn accept(
        &self,
        socket: TcpStream,
    ) -> io::Result<(TlsStream<TcpStream>, TlsPeer)> {
        let acceptor = TlsAcceptor::from(Arc::clone(&self.loaded.read().config));
        let socket = acceptor.accept(socket).await?;
        let peer = self.describe(socket.get_ref().1)?;
        Ok((socket, peer))
    }

    fn describe(&self, session: &ServerConnection) -> io::Result<TlsPeer> {
        // A client is asked for certificates only when they are verified.
        let chain = session.peer_certificates().unwrap_or_default();
        let intermediates = chain.iter().skip(1).filter(|der| !names::is_self_issued(der)).count();
        if intermediates > self.options.depth.into() {
            return Err(io::Error::other(format!(
                "the client's chain has {intermediates} intermediate certificates; \
                 raise the TLS option depth to allow that"
            )));
        }
        let client = chain.first().and_then(names::parse);
        let client = client.as_ref();
        Ok(TlsPeer {
            protocol: match session.protocol_version() {
                Some(ProtocolVersion::TLSv1_2) => "tlsv1.2",
                _ => "tlsv1.3",
            },
            cipher: session.negotiated_cipher_suite().map_or("", ciphers::name).to_owned(),
            login: client.and_then(|client| names::login(client, self.options.login_from)),
            subject: client.and_then(|client| names::distinguished(client.subject())),
            issuer: client.and_then(|client| names::distinguished(client.issuer())),
        })
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tls").field(&self.options).finish()
    }
}

fn load(options: &TlsOptions) -> Result<Loaded, NetError> {
    let keyfile = PemFile { role: "keyfile", path: &options.keyfile };
    let cacertfile = options.cacertfile.as_ref().map(|path| PemFile { role: "cacertfile", path });
    let authorities = cacertfile.map_or(Ok(Vec::new()), PemFile::certificates)?;
    let chain = PemFile { role: "certfile", path: &options.certfile }.certificates()?;
    let key = keyfile.private_key(options.password.as_ref())?;

    let cipher_suites = ciphers::select(&options.ciphers);
    #[allow(deprecated, reason = "it only says that ring has no post-quantum key exchange")]
    let provider = Arc::new(CryptoProvider { cipher_suites, ..ring::default_provider() });
    let verifier = if options.verify_peer {
        let file = cacertfile.ok_or(NetError::NoAuthorities)?;
        client_verifier(&authorities, options.fail_if_no_peer_cert, &provider)
            .map_err(|error| file.error(format!("{error}; list authorities' certificates in it")))?
    } else {
        WebPkiClientVerifier::no_client_auth()
    };
    let versions: Vec<_> =
        [(TlsVersion::V1_3, &version::TLS13), (TlsVersion::V1_2, &version::TLS12)]
            .into_iter()
            .filter(|(name, _)| options.versions.is_empty() || options.versions.contains(name))
            .map(|(_, version)| version)
            .collect();
    let chain = complete_chain(chain, authorities);
    let ends = chain.iter().filter_map(names::parse).map(|one| one.validity().not_after);
    let expires_at = ends.map(|end| end.timestamp().try_into().unwrap_or(0)).min();
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)
        .map_err(|_| NetError::NoCiphers)?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .map_err(|error| {
            keyfile.error(format!(
                "{error}; use the key of the first certificate in {:?}, which must be X.509 \
                 version 3 with RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519",
                options.certfile
            ))
        })?;
    config.ignore_client_order = options.honor_cipher_order;
    if !options.reuse_sessions {
        config.session_storage = Arc::new(NoServerSessionStorage {});
    }
    Ok(Loaded { config: Arc::new(config), expires_at })
}

fn client_verifier(
    authorities: &[CertificateDer<'static>],
    is_mandatory: bool,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    authorities.iter().try_for_each(|authority| roots.add(authority.clone()))?;
    let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(provider));
    Ok(if is_mandatory { builder } else { builder.allow_unauthenticated() }.build()?)
}

/// RabbitMQ finds a server's intermediate certificates in `cacertfile`, so setups keep them there.
fn complete_chain(
    mut chain: Vec<CertificateDer<'static>>,
    mut authorities: Vec<CertificateDer<'static>>,
) -> Vec<CertificateDer<'static>> {
    authorities.retain(|authority| !names::is_self_issued(authority) && !chain.contains(authority));
    while let Some(last) = chain.last()
        && let Some(next) = authorities.iter().position(|issuer| names::is_issued_by(last, issuer))
    {
        chain.push(authorities.remove(next));
    }
    chain
}
