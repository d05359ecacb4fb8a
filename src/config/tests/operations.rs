//! Keys for TLS, access, HTTP, limits and logs.

use leveret_net::{LoginFrom, SanKind, TlsVersion};
use tracing::level_filters::LevelFilter;

use super::{assert_contains, config, error};
use crate::config::{Config, HttpConfig, LogFormat, LogOutput, Mechanism, Share, TlsOptions};

const TLS: &str = "listeners.ssl.1 = 5671\nssl_options.certfile = c.pem\n";

fn notes(text: &str) -> String {
    Config::parse(text).unwrap().notes.join("\n")
}

/// The plain address and the TLS one, with `-` for none.
fn addresses(http: HttpConfig) -> [String; 2] {
    [http.listener, http.tls.map(|(address, _)| address)]
        .map(|address| address.map_or("-".into(), |address| address.to_string()))
}

#[test]
fn tls_keys_fill_the_options() {
    let loaded = Config::parse(&format!(
        "{TLS}ssl_options.keyfile = k.pem
         ssl_options.password = p
         ssl_options.cacertfile = ca.pem
         ssl_options.verify = verify_peer
         ssl_options.fail_if_no_peer_cert = false
         ssl_options.depth = 2
         ssl_options.versions.1 = tlsv1.2
         ssl_options.ciphers.10 = ECDHE-RSA-AES128-GCM-SHA256
         ssl_options.ciphers.9 = ECDHE-RSA-AES256-GCM-SHA384
         ssl_options.honor_cipher_order = true
         ssl_options.reuse_sessions = false
         ssl_cert_login_san_index = 1
         ssl_cert_login_from = subject_alternative_name
         ssl_cert_login_san_type = email
         auth_mechanisms.2 = PLAIN
         auth_mechanisms.1 = EXTERNAL
         proxy_protocol = true"
    ))
    .unwrap();

    let expected = Config {
        amqp_tls_listeners: vec!["[::]:5671".parse().unwrap()],
        tls: Some(TlsOptions {
            certfile: "c.pem".into(),
            keyfile: "k.pem".into(),
            password: Some("p".into()),
            cacertfile: Some("ca.pem".into()),
            verify_peer: true,
            fail_if_no_peer_cert: false,
            depth: 2,
            versions: vec![TlsVersion::V1_2],
            ciphers: vec![
                "ECDHE-RSA-AES256-GCM-SHA384".into(),
                "ECDHE-RSA-AES128-GCM-SHA256".into(),
            ],
            honor_cipher_order: true,
            reuse_sessions: false,
            login_from: LoginFrom::SubjectAlternativeName { kind: SanKind::Email, index: 1 },
        }),
        auth_mechanisms: vec![Mechanism::External, Mechanism::Plain],
        proxy_protocol: true,
        ..Config::default()
    };
    assert_eq!(loaded.config, expected);
    assert!(loaded.notes.is_empty());
}

#[test]
fn settings_that_lack_their_other_half_are_errors() {
    assert_eq!(
        error("\nlisteners.ssl.1 = 5671"),
        "line 2: listeners.ssl.1 needs a certificate; set ssl_options.certfile"
    );
    for (text, expected) in [
        ("ssl_options = none", "needs a certificate"),
        ("ssl_options.verify = verify_peer", "set ssl_options.cacertfile"),
        ("ssl_options.fail_if_no_peer_cert = true", "needs ssl_options.verify = verify_peer"),
        ("ssl_options.versions.1 = tlsv1.1", "needs tlsv1.2 or tlsv1.3"),
        ("ssl_options.ciphers.1 = RC4-SHA", "needs a suite"),
        ("management.ssl.port = 1", "set management.ssl.certfile"),
        ("prometheus.ssl.keyfile = k.pem", "set prometheus.ssl.certfile"),
        ("auth_mechanisms.1 = EXTERNAL", "needs a way to log in"),
        ("auth_mechanisms.1 = ANONYMOUS", "needs a way to log in"),
        ("load_definitions = a\ndefinitions.local.path = b", "use one source"),
    ] {
        assert_contains(&error(&format!("{TLS}{text}")), expected);
    }
}

#[test]
fn a_value_or_a_key_that_others_leave_without_effect_is_noted_once() {
    let old_version = format!("{TLS}ssl_options.versions.1=tlsv1\nssl_options.versions.2=tlsv1.3");
    for (text, expected) in [
        (old_version.as_str(), "versions.1 has no effect: Leveret has only TLS 1.2 and 1.3"),
        ("auth_mechanisms.1 = PLAIN\nauth_mechanisms.2 = ANONYMOUS", "no anonymous logins"),
        ("ssl_options.certfile = c.pem", "there is no TLS listener"),
        ("ssl_options.versions.1 = tlsv1", "versions.1 has no effect"),
        ("ssl_options.dhfile = dh.pem", "exchanges keys by"),
        ("disk_free_limit.relative = 1\ndisk_free_limit.absolute = 1", "absolute limit wins"),
        ("log.file.level = debug", "there is no log file"),
        ("log.console = false", "there is no log file to use instead"),
        ("consumer_timeout = 1000", "does not apply to classic queues"),
    ] {
        let notes = notes(text);
        assert_contains(&notes, expected);
        assert_eq!(notes.lines().count(), 1, "{notes}");
    }
}

#[test]
fn tls_alone_closes_the_plain_http_port() {
    for (text, expected) in [
        ("", ["[::]:15672", "-"]),
        ("management.tcp.ip = 127.0.0.1", ["127.0.0.1:15672", "-"]),
        ("management.listener.port = 80", ["[::]:80", "-"]),
        ("management.ssl.certfile = c", ["-", "[::]:15671"]),
        ("management.ssl.certfile=c\nmanagement.tcp.port=1", ["[::]:1", "[::]:15671"]),
        ("management.ssl.certfile=c\nmanagement.ssl.ip=::1", ["-", "[::1]:15671"]),
    ] {
        assert_eq!(addresses(config(text).management), expected, "{text}");
    }
}

#[test]
fn prometheus_stays_on_loopback_until_it_is_given_an_address() {
    for (text, expected) in [
        ("", ["127.0.0.1:15692", "-"]),
        ("prometheus.tcp.port = 9", ["127.0.0.1:9", "-"]),
        ("prometheus.tcp.ip = 0.0.0.0", ["0.0.0.0:15692", "-"]),
        ("prometheus.tcp.listener = none", ["-", "-"]),
        ("prometheus.ssl.certfile = c", ["-", "127.0.0.1:15691"]),
    ] {
        assert_eq!(addresses(config(text).prometheus), expected, "{text}");
    }
}

#[test]
fn access_limit_and_http_keys_set_their_fields() {
    let loaded = Config::parse(
        "default_user_tags.monitoring = true
         default_user_tags.management = false
         default_permissions.write = ^w
         default_permissions.read = ''
         password_hashing_module = rabbit_password_hashing_sha512
         default_queue_type = quorum
         definitions.import_backend = local_filesystem
         definitions.local.path = defs
         connection_max = 7
         ranch_connection_max = infinity
         vhost_max = 0
         consumer_max_per_channel = 9
         management.path_prefix = mq/ui/
         management.cors.allow_origins.1 = https://Ops.example/
         management.http.max_body_size = 1MB
         prometheus.path = /m
         prometheus.return_per_object_metrics = true",
    )
    .unwrap();

    let default = Config::default();
    let expected = Config {
        default_user_tags: vec!["monitoring".into()],
        default_permissions: [".*", "^w", ""].map(String::from),
        password_hashing: "sha512".into(),
        default_queue_type: "quorum".into(),
        definitions: Some("defs".into()),
        connection_max: Some(7),
        vhost_max: Some(0),
        consumer_max_per_channel: Some(9),
        management: HttpConfig { path_prefix: "/mq/ui".into(), ..default.management },
        management_cors_origins: vec!["https://ops.example".into()],
        management_max_body_size: 1_000_000,
        prometheus: HttpConfig { path_prefix: "/m".into(), ..default.prometheus },
        prometheus_per_object: true,
        ..default
    };
    assert_eq!(loaded.config, expected);
    assert!(loaded.notes.is_empty());
    assert!(config("default_user_tags.administrator = false").default_user_tags.is_empty());
}

#[test]
fn relative_limits_follow_the_machines_memory_or_its_override() {
    for (text, memory, disk) in [
        ("", 600, None),
        ("vm_memory_high_watermark.relative = 0.25\ndisk_free_limit.relative = 2", 250, Some(2000)),
        ("vm_memory_high_watermark.absolute = 5\nvm_memory_high_watermark.relative = 1", 5, None),
        (
            "disk_free_limit.relative = 1.5\ntotal_memory_available_override_value=100",
            60,
            Some(150),
        ),
    ] {
        let config = config(text);
        let bytes = |share: Share| share.bytes(1000);
        assert_eq!((bytes(config.memory_limit), config.disk_free_limit.map(bytes)), (memory, disk));
    }
}

#[test]
fn each_log_output_has_its_own_level_and_format() {
    let log = config(
        "log.default.level = error\nlog.dir = /logs\nlog.file = mq.log\nlog.file.level = debug
         log.console.formatter = json\nlog.console.use_colors = off",
    )
    .log;

    let file = LogOutput { level: LevelFilter::DEBUG, format: LogFormat::Text };
    assert_eq!(log.console, Some(LogOutput { level: LevelFilter::ERROR, format: LogFormat::Json }));
    assert_eq!((log.file, log.colour), (Some(("/logs/mq.log".into(), file)), false));
    assert!(config("log.console = false").log.console.is_some());
    assert_eq!(config("log.console = false\nlog.dir = /logs").log.console, None);
    assert_eq!(config("log.file = false\nlog.dir = /logs").log.file, None);
}
