//! Keys for TLS. AMQP, the management API and Prometheus have the same ones under their own prefix.

use leveret_net::{LoginFrom, SanKind, TlsVersion, supports_cipher};

use super::{Rule, honoured, no_effect, refused, refused_unless};
use crate::config::value;

macro_rules! everywhere {
    ($option:literal) => {
        &[concat!("ssl_options.", $option), concat!("management|prometheus.ssl.", $option)]
    };
}

pub(super) static RULES: &[Rule] = &[
    honoured(everywhere!("certfile"), |draft, key, text| {
        value::path(text).map(|path| draft.tls_for(key).options.certfile = path)
    }),
    honoured(everywhere!("keyfile"), |draft, key, text| {
        value::path(text).map(|path| draft.tls_for(key).options.keyfile = path)
    }),
    honoured(everywhere!("cacertfile"), |draft, key, text| {
        value::path(text).map(|path| draft.tls_for(key).options.cacertfile = Some(path))
    }),
    honoured(everywhere!("password"), |draft, key, text| {
        value::password(text).map(|secret| draft.tls_for(key).options.password = Some(secret))
    }),
    honoured(everywhere!("verify"), |draft, key, text| {
        value::choice(text, &[("verify_peer", true), ("verify_none", false)])
            .map(|on| draft.tls_for(key).options.verify_peer = on)
    }),
    honoured(everywhere!("fail_if_no_peer_cert"), |draft, key, text| {
        value::boolean(text).map(|on| draft.tls_for(key).fail_if_no_peer_cert = Some(on))
    }),
    honoured(everywhere!("depth"), |draft, key, text| {
        value::integer(text, 0..=u8::MAX, "certificates")
            .map(|depth| draft.tls_for(key).options.depth = depth)
    }),
    honoured(everywhere!("honor_cipher_order"), |draft, key, text| {
        value::boolean(text).map(|on| draft.tls_for(key).options.honor_cipher_order = on)
    }),
    honoured(everywhere!("reuse_sessions"), |draft, key, text| {
        value::boolean(text).map(|on| draft.tls_for(key).options.reuse_sessions = on)
    }),
    honoured(everywhere!("versions.*"), |draft, key, text| {
        let versions = [("tlsv1.3", TlsVersion::V1_3), ("tlsv1.2", TlsVersion::V1_2)];
        let version = match text {
            "tlsv1.1" | "tlsv1" | "sslv3" => draft.pass_over("Leveret has only TLS 1.2 and 1.3"),
            _ => Some(value::choice(text, &versions)?),
        };
        draft.tls_for(key).versions.add(key, version);
        Ok(())
    }),
    honoured(everywhere!("ciphers.*"), |draft, key, text| {
        let cipher = if supports_cipher(text) {
            Some(text.to_owned())
        } else {
            draft.pass_over("Leveret does not have this cipher suite")
        };
        draft.tls_for(key).ciphers.add(key, cipher);
        Ok(())
    }),
    honoured(&["ssl_options"], |draft, _, text| {
        value::none(text, "ssl_options.certfile = server.pem").map(|()| draft.no_tls_options = true)
    }),
    honoured(&["ssl_cert_login_from"], |draft, _, text| {
        let alternative = LoginFrom::SubjectAlternativeName { kind: SanKind::Dns, index: 0 };
        let parts = [
            ("distinguished_name", LoginFrom::DistinguishedName),
            ("common_name", LoginFrom::CommonName),
            ("subject_alternative_name", alternative),
            ("subject_alt_name", alternative),
        ];
        value::choice(text, &parts).map(|part| draft.tls.options.login_from = part)
    }),
    honoured(&["ssl_cert_login_san_type"], |draft, _, text| {
        let kinds = [
            ("dns", SanKind::Dns),
            ("ip", SanKind::Ip),
            ("email", SanKind::Email),
            ("uri", SanKind::Uri),
            ("other_name", SanKind::OtherName),
        ];
        value::choice(text, &kinds).map(|kind| draft.tls.san_kind = kind)
    }),
    honoured(&["ssl_cert_login_san_index"], |draft, _, text| {
        value::integer(text, 0..=u16::MAX, "names").map(|index| draft.tls.san_index = index.into())
    }),
    refused_unless(
        &["false"],
        "Leveret does not check revocation lists; set it to false",
        &["ssl_options.crl_check"],
    ),
    refused(
        "Leveret reads certificates and keys only from files; use certfile and keyfile",
        &["ssl_options.cert", "ssl_options.key.*"],
    ),
    no_effect(
        "Leveret does not check revocation lists",
        &["ssl_options.crl_sources.*", "ssl_options.crl_sources.*.timeout|path"],
    ),
    no_effect("Leveret never renegotiates", everywhere!("client_renegotiation|secure_renegotiate")),
    no_effect(
        "Leveret exchanges keys by X25519, P-256 or P-384, as the client prefers",
        everywhere!("honor_ecc_order|dh|dhfile|psk_identity"),
    ),
    no_effect("Leveret logs every failed handshake", &["ssl_options.log_level|log_alert"]),
    no_effect("Leveret reloads certificates on SIGHUP", &["ssl_options.bypass_pem_cache"]),
    no_effect("handshake_timeout limits the TLS handshake too", &["ssl_handshake_timeout"]),
];
