//! One set of TLS options, and the check that it is whole.

use leveret_net::{LoginFrom, SanKind, TlsOptions, TlsVersion};

use super::{Findings, List};

#[derive(Default)]
pub(in crate::config) struct TlsDraft {
    pub options: TlsOptions,
    pub fail_if_no_peer_cert: Option<bool>,
    pub versions: List<TlsVersion>,
    pub ciphers: List<String>,
    pub san_kind: SanKind,
    pub san_index: usize,
}

impl TlsDraft {
    /// The options' keys start with `prefix`; `listener` matches the keys that call for them.
    pub(super) fn finish(
        self,
        prefix: &str,
        listener: &str,
        findings: &mut Findings,
    ) -> TlsOptions {
        let mut options = self.options;
        self.versions.replace(&mut options.versions);
        self.ciphers.replace(&mut options.ciphers);
        options.fail_if_no_peer_cert =
            self.fail_if_no_peer_cert.unwrap_or(options.fail_if_no_peer_cert);
        match &mut options.login_from {
            LoginFrom::SubjectAlternativeName { kind, index } => {
                (*kind, *index) = (self.san_kind, self.san_index);
            }
            _ if prefix == "ssl_options" => findings.no_effect(
                "ssl_cert_login_san_type|ssl_cert_login_san_index",
                "ssl_cert_login_from is not subject_alternative_name",
            ),
            _ => {}
        }

        if options.certfile.as_os_str().is_empty() {
            findings.needs(listener, format!("a certificate; set {prefix}.certfile"));
        }
        if options.keyfile.as_os_str().is_empty() {
            options.keyfile.clone_from(&options.certfile);
        }
        if options.verify_peer && options.cacertfile.is_none() {
            let what = format!("authorities to check clients against; set {prefix}.cacertfile");
            findings.needs(format!("{prefix}.verify"), what);
        }
        if self.fail_if_no_peer_cert == Some(true) && !options.verify_peer {
            let what = format!("{prefix}.verify = verify_peer, or no client would be checked");
            findings.needs(format!("{prefix}.fail_if_no_peer_cert"), what);
        }
        // An empty list would allow everything.
        if options.versions.is_empty() {
            findings.needs(format!("{prefix}.versions.*"), "tlsv1.2 or tlsv1.3 in its list");
        }
        if options.ciphers.is_empty() {
            let what = "a suite that Leveret has in its list, such as TLS_AES_256_GCM_SHA384";
            findings.needs(format!("{prefix}.ciphers.*"), what);
        }
        options
    }
}
