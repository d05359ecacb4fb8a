use std::fs;
use std::sync::Arc;

use leveret_net::{LoginFrom, Peer, SanKind, Tls, TlsOptions, TlsPeer, TlsVersion};
use pkcs8::{LineEnding, PrivateKeyInfoRef, pkcs5};
use rcgen::{DnType, SanType};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion, version};
use tempfile::TempDir;
use tokio_rustls::TlsConnector;

use crate::authority::{Authority, Identity, named};
use crate::{PATIENT, Server, soon};

/// A server's files, and the authority that both it and its clients trust.
struct Site {
    _folder: TempDir,
    root: Authority,
    options: TlsOptions,
    client_versions: &'static [&'static SupportedProtocolVersion],
    proxy_header: &'static [u8],
}

impl Site {
    fn new() -> Self {
        let (folder, root) = (TempDir::new().unwrap(), Authority::new("root", None));
        let options = TlsOptions {
            certfile: folder.path().join("cert.pem"),
            keyfile: folder.path().join("key.pem"),
            cacertfile: Some(folder.path().join("ca.pem")),
            ..TlsOptions::default()
        };
        let client_versions = rustls::ALL_VERSIONS;
        let site = Self { _folder: folder, root, options, client_versions, proxy_header: b"" };
        site.install(&site.root.issue(named("server")), &site.root.certificate);
        site
    }

    fn verifying() -> Self {
        let mut site = Self::new();
        site.options.verify_peer = true;
        site
    }

    fn install(&self, server: &Identity, authorities: &str) {
        fs::write(&self.options.certfile, &server.chain).unwrap();
        fs::write(&self.options.keyfile, &server.key).unwrap();
        fs::write(self.options.cacertfile.as_ref().unwrap(), authorities).unwrap();
    }

    fn error(&self) -> String {
        Tls::load(&self.options).unwrap_err().to_string()
    }

    async fn session(&self, client: Option<&Identity>) -> Option<TlsPeer> {
        self.visit(Tls::load(&self.options).unwrap(), client).await.map(|peer| peer.tls.unwrap())
    }

    async fn visit(&self, tls: Arc<Tls>, client: Option<&Identity>) -> Option<Peer> {
        let mut server = Server::start(Some(tls), !self.proxy_header.is_empty(), PATIENT);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.root.certificate));
        #[allow(deprecated, reason = "it only says that ring has no post-quantum key exchange")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(self.client_versions)
            .unwrap()
            .with_root_certificates(roots);
        let config = match client {
            Some(Identity { chain, key }) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
                builder.with_client_auth_cert(certificates(chain), key).unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        let socket = server.connect(self.proxy_header).await;
        let connector = TlsConnector::from(Arc::new(config));
        let stream = soon(connector.connect("localhost".try_into().unwrap(), socket)).await.ok()?;
        server.peer_of(stream).await
    }
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap).collect()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

#[tokio::test]
async fn without_verification_a_certificate_names_nobody() {
    let site = Site::new();

    let session = site.session(Some(&site.root.issue(named("admin")))).await.unwrap();

    assert_eq!((session.protocol, &*session.cipher), ("tlsv1.3", "TLS_AES_256_GCM_SHA384"));
    assert_eq!((session.login, session.subject), (None, None));
}

#[tokio::test]
async fn the_proxy_header_comes_before_tls() {
    let site = Site { proxy_header: b"PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n", ..Site::new() };

    let peer = site.visit(Tls::load(&site.options).unwrap(), None).await.unwrap();

    assert_eq!(peer.address.to_string(), "192.0.2.1:1");
    assert!(peer.tls.is_some() && !peer.is_loopback);
}

#[tokio::test]
async fn verification_admits_only_current_certificates_of_the_authority() {
    let mut site = Site::verifying();
    let own = site.root.issue(named("app"));
    let foreign = Authority::new("root", None).issue(named("app"));
    let mut expired = named("app");
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let expired = site.root.issue(expired);

    for is_mandatory in [true, false] {
        site.options.fail_if_no_peer_cert = is_mandatory;
        let session = site.session(Some(&own)).await.unwrap();
        assert_eq!((&*session.login.unwrap(), &*session.issuer.unwrap()), ("CN=app", "CN=root"));
        assert!(site.session(Some(&foreign)).await.is_none());
        assert!(site.session(Some(&expired)).await.is_none());
        assert_eq!(site.session(None).await.is_none(), is_mandatory);
    }
}

#[tokio::test]
async fn the_login_comes_from_the_chosen_part_of_the_certificate() {
    let mut site = Site::verifying();
    let mut params = named("a,b");
    params.distinguished_name.push(DnType::StateOrProvinceName, "#é ");
    params.distinguished_name.push(DnType::from_oid(&[1, 2, 840, 113549, 1, 9, 1]), "a@b");
    params.subject_alt_names.extend([
        SanType::Rfc822Name("app@shop.example".try_into().unwrap()),
        SanType::DnsName("app.example".try_into().unwrap()),
        SanType::IpAddress([192, 0, 2, 1].into()),
        SanType::URI("spiffe://shop/app".try_into().unwrap()),
        SanType::OtherName((vec![1, 3, 6, 1, 4, 1, 311, 20, 2, 3], "app@SHOP".into())),
    ]);
    let client = site.root.issue(params);
    let alternative = |kind, index| LoginFrom::SubjectAlternativeName { kind, index };

    for (from, login) in [
        (LoginFrom::DistinguishedName, Some(r"EMAILADDRESS=a@b,ST=\#\C3\A9\ ,CN=a\,b")),
        (LoginFrom::CommonName, Some("a,b")),
        (alternative(SanKind::Dns, 1), Some("app.example")),
        (alternative(SanKind::Dns, 2), None),
        (alternative(SanKind::Email, 0), Some("app@shop.example")),
        (alternative(SanKind::Ip, 0), Some("192.0.2.1")),
        (alternative(SanKind::Uri, 0), Some("spiffe://shop/app")),
        (alternative(SanKind::OtherName, 0), Some("app@SHOP")),
    ] {
        site.options.login_from = from;
        assert_eq!(site.session(Some(&client)).await.unwrap().login.as_deref(), login);
    }
}

#[tokio::test]
async fn depth_limits_the_intermediate_certificates_of_a_client() {
    let mut site = Site::verifying();
    let middle = Authority::new("middle", Some(&site.root));
    let mut client = middle.issue(named("app"));
    client.chain.extend([&*middle.certificate, &site.root.certificate]);

    for (depth, is_admitted) in [(0, false), (1, true)] {
        site.options.depth = depth;
        assert_eq!(site.session(Some(&client)).await.is_some(), is_admitted);
    }
}

#[tokio::test]
async fn the_servers_chain_is_completed_from_the_authorities_file() {
    let site = Site::new();
    let middle = Authority::new("middle", Some(&site.root));
    let server = middle.issue(named("server"));

    site.install(&server, &site.root.certificate);
    assert!(site.session(None).await.is_none());
    site.install(&server, &(site.root.certificate.clone() + &middle.certificate));
    assert!(site.session(None).await.is_some());
}

#[tokio::test]
async fn versions_and_ciphers_limit_what_is_agreed() {
    static ONLY_1_2: &[&SupportedProtocolVersion] = &[&version::TLS12];
    let mut site = Site::new();
    site.options.ciphers =
        ["RC4-SHA", "ECDHE-ECDSA-CHACHA20-POLY1305", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]
            .map(String::from)
            .into();
    for (honor_cipher_order, cipher) in [(false, "AES_128_GCM"), (true, "CHACHA20")] {
        site.options.honor_cipher_order = honor_cipher_order;
        let session = site.session(None).await.unwrap();
        assert_eq!(session.protocol, "tlsv1.2");
        assert_contains(&session.cipher, cipher);
    }

    site.options.versions = vec![TlsVersion::V1_3];
    assert_contains(&site.error(), "none of the listed TLS ciphers");
    site.options.ciphers.clear();
    assert!(site.session(None).await.is_some());
    site.client_versions = ONLY_1_2;
    assert!(site.session(None).await.is_none());
}

#[tokio::test]
async fn a_reload_takes_new_certificates_and_a_failed_one_keeps_the_old() {
    let mut site = Site::new();
    let tls = Tls::load(&site.options).unwrap();

    fs::write(&site.options.certfile, "half written").unwrap();
    assert_contains(&tls.reload().unwrap_err().to_string(), "cert.pem\": it has no certificate");
    assert!(site.visit(tls.clone(), None).await.is_some());

    site.root = Authority::new("next", None);
    site.install(&site.root.issue(named("server")), &site.root.certificate);
    assert!(site.visit(tls.clone(), None).await.is_none());
    tls.reload().unwrap();
    assert!(site.visit(tls, None).await.is_some());
}

#[tokio::test]
async fn an_encrypted_key_saved_on_windows_opens_with_its_password() {
    let mut site = Site::new();
    let server = site.root.issue(named("server"));
    let key = PrivateKeyDer::from_pem_slice(server.key.as_bytes()).unwrap();
    let scheme =
        pkcs5::pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(16, &[1; 8], [2; 16]).unwrap();
    let key = PrivateKeyInfoRef::try_from(key.secret_der()).unwrap();
    let key = key.encrypt_with_params(scheme, "hunter2").unwrap();
    let key = key.to_pem("ENCRYPTED PRIVATE KEY", LineEnding::LF).unwrap();
    let saved = |pem: &str| format!("\u{feff}{}", pem.replace('\n', " \r\n "));
    let server = Identity { chain: saved(&server.chain), key: saved(&key) };
    site.install(&server, &saved(&site.root.certificate));

    assert_contains(&site.error(), "it is encrypted; set the TLS option password");
    site.options.password = Some("hunter3".into());
    assert_contains(&site.error(), "the password does not unlock it");
    site.options.password = Some("hunter2".into());
    assert!(site.session(None).await.is_some());
}

#[test]
fn unusable_files_are_named_with_the_cause() {
    let mut site = Site::verifying();

    fs::write(&site.options.keyfile, site.root.issue(named("other")).key).unwrap();
    assert_contains(&site.error(), "use the key of the first certificate");
    fs::write(&site.options.keyfile, &site.root.certificate).unwrap();
    assert_contains(&site.error(), "key.pem\": it has no private key");
    fs::remove_file(&site.options.keyfile).unwrap();
    assert_contains(&site.error(), "check its path and permissions");

    site = Site::verifying();
    site.options.cacertfile = None;
    assert_contains(&site.error(), "set cacertfile");
}
