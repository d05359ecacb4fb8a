//! Keys for users, logins and the definitions that a node starts with.

use super::{Rule, honoured, no_effect, refused, refused_unless};
use crate::config::Mechanism;
use crate::config::value;

pub(super) static RULES: &[Rule] = &[
    honoured(&["default_user"], |draft, _, text| {
        value::name(text).map(|name| draft.config.default_user = name)
    }),
    honoured(&["default_pass"], |draft, _, text| {
        value::password(text).map(|password| draft.config.default_pass = password)
    }),
    honoured(&["default_vhost"], |draft, _, text| {
        value::name(text).map(|name| draft.config.default_vhost = name)
    }),
    honoured(&["loopback_users"], |draft, _, text| {
        value::none(text, "loopback_users.guest = true").map(|()| draft.no_loopback_users = true)
    }),
    honoured(&["loopback_users.*"], |draft, key, text| {
        value::boolean(text).map(|on| draft.restrict_to_loopback(key.last_segment(), on))
    }),
    honoured(&["default_user_tags.*"], |draft, key, text| {
        let tag = key.last_segment().to_owned();
        value::boolean(text).map(|on| draft.default_user_tags.add(key, on.then_some(tag)))
    }),
    honoured(&["default_permissions.configure|write|read"], |draft, key, text| {
        let index =
            value::choice(key.last_segment(), &[("configure", 0), ("write", 1), ("read", 2)])?;
        draft.config.default_permissions[index] = text.into();
        Ok(())
    }),
    honoured(&["auth_mechanisms.*"], |draft, key, text| {
        let known = [Mechanism::Plain, Mechanism::AmqPlain, Mechanism::External];
        let mechanism = match text {
            "ANONYMOUS" => draft.pass_over("Leveret has no anonymous logins"),
            _ => Some(value::choice(text, &known.map(|known| (known.name(), known)))?),
        };
        draft.mechanisms.add(key, mechanism);
        Ok(())
    }),
    honoured(&["password_hashing_module"], |draft, _, text| {
        let modules = [
            ("rabbit_password_hashing_sha256", "sha256"),
            ("rabbit_password_hashing_sha512", "sha512"),
            ("rabbit_password_hashing_md5", "md5"),
        ];
        value::choice(text, &modules).map(|hash| draft.config.password_hashing = hash.into())
    }),
    honoured(
        &["load_definitions", "management.load_definitions", "definitions.local.path"],
        |draft, _, text| {
            let path = value::path(text)?;
            if *draft.config.definitions.get_or_insert_with(|| path.clone()) == path {
                Ok(())
            } else {
                Err("one source of definitions, which may be a folder of files".into())
            }
        },
    ),
    refused_unless(
        &["local_filesystem", "local", "rabbit_definitions_import_local_filesystem"],
        LOCAL_DEFINITIONS,
        &["definitions.import_backend"],
    ),
    refused(LOCAL_DEFINITIONS, &["definitions.https.url"]),
    no_effect("Leveret reads definitions only from files", &["definitions.tls.**"]),
    no_effect(
        "Leveret imports the definitions at every start",
        &["definitions.skip_if_unchanged", "definitions.hashing.algorithm"],
    ),
    no_effect(
        "Leveret does not create these users; put them in a definitions file",
        &["default_users.*.vhost_pattern|password|configure|read|write|tags"],
    ),
    refused_unless(
        &["rabbit_credential_validator_accept_everything"],
        NO_VALIDATORS,
        &["credential_validator.validation_backend"],
    ),
    refused(NO_VALIDATORS, &["credential_validator.min_length|regexp"]),
    refused_unless(
        &["internal", "rabbit_auth_backend_internal"],
        "Leveret checks logins only against its own users; use `internal`",
        &[
            "auth_backends.*",
            "auth_backends.*.authn|authz",
            "http_dispatch.auth_backends.*",
            "http_dispatch.auth_backends.*.authn|authz",
        ],
    ),
    refused(
        "Leveret has no list of trusted certificates; remove the trust_store keys",
        &["trust_store.**"],
    ),
    refused_unless(
        &["false"],
        "Leveret starts afresh on an empty data folder; set it to false",
        &["prevent_startup_if_node_was_reset"],
    ),
];

const LOCAL_DEFINITIONS: &str =
    "Leveret reads definitions only from files; download them and set definitions.local.path";
const NO_VALIDATORS: &str =
    "Leveret has no rules for new passwords; remove the credential_validator keys";
