mod operations;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tracing::level_filters::LevelFilter;

use super::{Config, ConfigError, Environment, Loaded, LogConfig, LogOutput, Share, TcpOptions};

/// A folder of files and a set of variables, in place of the real ones.
struct Machine {
    folder: TempDir,
    environment: Environment,
}

impl Machine {
    fn new() -> Self {
        // The brackets would break a glob that did not escape the folder's name.
        let folder = TempDir::with_prefix("leveret[1]").unwrap();
        let default_file = folder.path().join("rabbitmq.conf");
        Self { folder, environment: Environment { variables: [].into(), default_file } }
    }

    fn with_main(content: impl AsRef<[u8]>) -> Self {
        Self::new().file("rabbitmq.conf", content)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn variable(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.environment.variables.insert(name.into(), value.as_ref().into());
        self
    }

    fn path_variable(self, name: &str, file: &str) -> Self {
        let path = self.path(file);
        self.variable(name, path)
    }

    fn load(&self) -> Result<Loaded, ConfigError> {
        Config::load_in(&self.environment, None)
    }

    fn config(&self) -> Config {
        self.load().unwrap().config
    }

    fn error(&self) -> String {
        self.load().unwrap_err().to_string()
    }
}

fn config(text: &str) -> Config {
    Config::parse(text).unwrap().config
}

fn error(text: &str) -> String {
    Config::parse(text).unwrap_err().to_string()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

#[test]
fn no_file_gives_the_defaults() {
    let loaded = Machine::new().load().unwrap();

    assert_eq!(loaded.config, Config::default());
    assert!(loaded.files.is_empty() && loaded.notes.is_empty());
    assert_eq!(loaded.config.amqp_listeners, ["[::]:5672".parse().unwrap()]);
    assert_eq!(loaded.config.loopback_users, ["guest"]);
    assert!(loaded.config.data_dir.ends_with("leveret"));
    assert!(loaded.config.node_name.starts_with("leveret@"));
}

#[test]
fn each_honoured_key_sets_its_field() {
    let loaded = Config::parse(
        "listeners.tcp.1 = 127.0.0.1:5673
         tcp_listen_options.backlog = 64
         tcp_listen_options.nodelay = false
         tcp_listen_options.keepalive = True
         tcp_listen_options.sndbuf = 1000
         tcp_listen_options.recbuf = 2KiB
         handshake_timeout = 1500
         heartbeat = 0
         frame_max = 8KB
         channel_max = 12
         max_message_size = 512MiB
         default_user = 店員
         default_pass = a=b:c
         default_vhost = shop
         loopback_users.ops = true
         cluster_name = east 1
         disk_free_limit.absolute = 2GB
         log.console.level = warning",
    )
    .unwrap();

    let expected = Config {
        amqp_listeners: vec!["127.0.0.1:5673".parse().unwrap()],
        tcp: TcpOptions {
            backlog: 64,
            nodelay: false,
            keepalive: true,
            send_buffer: Some(1000),
            receive_buffer: Some(2048),
        },
        handshake_timeout: Duration::from_millis(1500),
        heartbeat_secs: 0,
        frame_max: 8192,
        channel_max: 12,
        max_message_size: 536_870_912,
        default_user: "店員".into(),
        default_pass: "a=b:c".into(),
        default_vhost: "shop".into(),
        loopback_users: vec!["guest".into(), "ops".into()],
        cluster_name: Some("east 1".into()),
        disk_free_limit: Some(Share::Bytes(2_000_000_000)),
        log: LogConfig {
            console: Some(LogOutput { level: LevelFilter::WARN, ..LogOutput::default() }),
            ..LogConfig::default()
        },
        ..Config::default()
    };
    assert_eq!(loaded.config, expected);
    assert!(loaded.notes.is_empty());
}

#[test]
fn no_limit_becomes_the_largest_value() {
    let config = config("max_channels_per_connection = 0\nhandshake_timeout = infinity");

    assert_eq!(config.channel_max, u16::MAX);
    assert_eq!(config.handshake_timeout, Duration::from_millis(u32::MAX.into()));
}

#[test]
fn listeners_replace_the_default() {
    for (text, expected) in [
        ("listeners.tcp.default = 5673", &["[::]:5673"][..]),
        ("listeners.tcp.a = 0.0.0.0:1\nlisteners.tcp.b = ::1:2", &["0.0.0.0:1", "[::1]:2"]),
        ("listeners.tcp.a = [::1]:1\nlisteners.tcp.b = :::2", &["[::1]:1", "[::]:2"]),
        ("listeners.tcp.a = localhost:1\nlisteners.tcp.b = 127.0.0.1:1", &["127.0.0.1:1"]),
        ("listeners.tcp.a = 1\nlisteners.tcp.a = 2", &["[::]:2"]),
        ("listeners.tcp = none\nlisteners.tcp.a = 1", &[]),
    ] {
        let found: Vec<_> = config(text).amqp_listeners.iter().map(|a| a.to_string()).collect();
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn guest_stays_on_loopback_until_freed_by_name_or_by_none() {
    for (text, expected) in [
        ("loopback_users.guest = true", &["guest"][..]),
        ("loopback_users.ops = false", &["guest"]),
        ("loopback_users.guest = false\nloopback_users.a\\.b = true", &["a.b"]),
        ("loopback_users = none\nloopback_users.ops = true", &[]),
    ] {
        assert_eq!(config(text).loopback_users, expected, "{text}");
    }
}

#[test]
fn sizes_have_decimal_and_binary_units() {
    for (text, bytes) in [
        ("0", 0),
        ("500KB", 500_000),
        ("50mb", 50_000_000),
        ("2G", 2_000_000_000),
        ("2Gi", 2 << 30),
        ("1.5 GiB", 3 << 29),
        ("1TB", 1_000_000_000_000),
    ] {
        assert_eq!(
            config(&format!("disk_free_limit.absolute = {text}")).disk_free_limit,
            Some(Share::Bytes(bytes))
        );
    }
}

#[test]
fn quotes_and_comments_follow_rabbitmq() {
    for (written, value) in [
        ("a#b", "a"),
        ("a b  # c", "a b"),
        ("' a#b ' # c", " a#b "),
        ("\"a\"", "\"a\""),
        ("'a", "'a"),
        ("a$(b", "a$(b"),
        ("'''a'b''' # c", "a'b"),
        ("'''\n a\n# b\n'''", " a\n# b"),
    ] {
        let config = config(&format!("default_pass = {written}\nheartbeat = 7"));
        assert_eq!((config.default_pass.expose(), config.heartbeat_secs), (value, 7));
    }
}

#[test]
fn how_an_editor_saved_the_file_makes_no_difference() {
    let clean = "# shop\nheartbeat = 7\ndefault_pass = 'p w'\ndefault_user = ops\n";
    for saved in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace('\n', " \t\n\n  ").into_bytes(),
        clean.replace(" = ", "=").into_bytes(),
        clean.replace(" = ", "\u{a0}=\u{a0}").into_bytes(),
        clean.trim_end().into(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
    ] {
        assert_eq!(Machine::with_main(&saved).config(), config(clean), "{saved:?}");
    }
}

#[test]
fn a_file_that_is_not_utf8_text_is_named_as_such() {
    let utf16: Vec<u8> =
        "\u{feff}heartbeat = 7".encode_utf16().flat_map(u16::to_le_bytes).collect();

    assert_contains(&Machine::with_main(utf16).error(), "UTF-16 or binary data; save the file as");
    assert_contains(&Machine::with_main(b"\ndefault_pass = \xe9").error(), "line 2: the value is");
    assert_contains(&Machine::with_main("#".repeat(2 << 20)).error(), "larger than 1 MiB");
}

#[test]
fn a_misspelt_key_gets_its_place_and_a_suggestion() {
    let machine = Machine::with_main("# comment\n\nhaertbeat = 5");
    let file = machine.path("rabbitmq.conf");
    assert_eq!(
        machine.error(),
        format!("{}, line 3: unknown key haertbeat; did you mean heartbeat?", file.display())
    );

    for (typed, meant) in [
        ("listener.tcp.mine", "listeners.tcp.mine"),
        ("default_password", "default_pass"),
        ("default.user", "default_user"),
        ("HEARTBEAT", "heartbeat"),
        ("disk_free_limit", "disk_free_limit.absolute"),
        ("management.tcp.prot", "management.tcp.port"),
        ("ssl_options.verfy", "ssl_options.verify"),
        ("auth_backend.1", "auth_backends.1"),
        ("mqt.listeners.tcp.1", "mqtt.listeners.tcp.1"),
    ] {
        assert_contains(&error(&format!("{typed} = 1")), &format!("did you mean {meant}?"));
    }
    assert_eq!(error("colour = red"), "line 1: unknown key colour; correct it or remove the line");
}

#[test]
fn a_bad_value_is_shown_with_its_cure() {
    for (key, value, cure) in [
        ("heartbeat", "60s", "a whole number of seconds from 0 to 65535"),
        ("channel_max", "65536", "a whole number of channels from 0 to 65535"),
        ("frame_max", "4095", "a size from 4096 to"),
        ("max_message_size", "536870913", "a size from 1 to 536870912 bytes"),
        ("disk_free_limit.absolute", "50.000", "a size"),
        ("disk_free_limit.absolute", "1,5GB", "a size"),
        ("disk_free_limit.absolute", "-1", "a size"),
        ("disk_free_limit.absolute", "99999999PB", "a size"),
        ("listeners.tcp", "5672", "none, or a longer key"),
        ("listeners.tcp.1", "70000", "a port"),
        ("listeners.tcp.1", "::1", "a port"),
        ("listeners.tcp.1", "mq.example:5672", "a port"),
        ("listeners.tcp.1", "unix:/run/mq.sock:0", "a TCP port"),
        ("vm_memory_high_watermark.relative", "60", "a number from 0 to 1"),
        ("disk_free_limit.relative", "NaN", "a number"),
        ("ssl_options.verify", "true", "one of verify_peer, verify_none"),
        ("management.path_prefix", "/{a}", "a path"),
        ("management.tcp.ip", "mq.example", "an IP address"),
        ("connection_max", "-1", "a whole number, or infinity"),
        ("loopback_users.guest", "yes", "true or false"),
        ("log.console.level", "\u{1b}[2J", "debug, info"),
    ] {
        let expected = format!("line 2: {key} = {value:?} is not valid; use {cure}");
        assert_contains(&error(&format!("\n{key} = {value}")), &expected);
    }
}

#[test]
fn a_malformed_line_is_an_error() {
    for (text, expected) in [
        ("[{rabbit, []}].", "line 1: this is not a setting"),
        ("a..b = 1", "line 1: this is not a setting"),
        ("heartbeat = # none", "line 1: heartbeat has no value"),
        ("cluster_name = 'a'b", "line 1: text follows the closing quote"),
        ("cluster_name = '''\na\n'''\nmotd_file = '''\n", "line 4: the ''' that opens"),
    ] {
        assert_contains(&error(text), expected);
    }
}

#[test]
fn keys_without_effect_are_noted_once() {
    let loaded = Config::parse("cluster.secret = a\ncluster.secret = b\nnet_ticktime = 9").unwrap();

    assert_eq!(loaded.config, Config::default());
    assert_eq!(
        loaded.notes,
        [
            "line 2: cluster.secret has no effect yet",
            "line 3: net_ticktime has no effect: it tunes Erlang, which Leveret does not use"
        ]
    );
}

#[test]
fn keys_of_features_to_come_are_accepted() {
    for key in [
        "cluster_formation.classic_config.nodes.1",
        "cluster.secret_file",
        "distribution.listener.port_range.min",
        "stream.listeners.tcp.1",
        "stream.advertised_host",
    ] {
        let notes = Config::parse(&format!("{key} = x")).unwrap().notes;
        assert_eq!(notes, [format!("line 1: {key} has no effect yet")]);
    }
}

#[test]
fn settings_that_are_unsafe_to_ignore_are_refused() {
    for text in [
        "auth_backends.1 = ldap",
        "auth_backends.1.authn = internal\nauth_backends.1.authz = rabbit_auth_backend_http",
        "credential_validator.min_length = 30",
        "ssl_options.crl_check = peer",
        "ssl_options.key.PrivateKeyInfo = x",
        "definitions.import_backend = https",
        "default_limits.vhosts.a.max_queues = 5",
        "default_policies.operator.a.max_length = 5",
        "channel_max_per_node = 5",
        "management.listener.ssl = true",
        "management.disable_basic_auth = true",
        "prometheus.authentication.enabled = true",
        "trust_store.directory = /certs",
        "prevent_startup_if_node_was_reset = true",
    ] {
        assert_contains(&error(text), "is refused, because ignoring it would be unsafe");
    }
    for text in [
        "auth_backends.1 = internal",
        "ssl_options.crl_check = false",
        "channel_max_per_node = infinity",
        "management.listener.ssl = false",
    ] {
        assert_eq!(config(text), Config::default());
    }
}

#[test]
fn a_secret_reaches_no_message_and_no_debug_output() {
    for text in [
        "default_pass = hunter2",
        "default_pass hunter2",
        "default_pass hunter2=",
        "default_pas = hunter2",
        "default_pass = 'a'hunter2",
        "default_pass = encrypted:hunter2",
        "default_pass = a$(hunter2)",
        "default_pass = hunter2\nheartbeat = $(default_pass)",
        "heartbeat = $(PASSWORD)",
        "cluster.secret = hunter2",
        "listeners.ssl.1 = 1\nssl_options.certfile = c\nssl_options.password = hunter2",
        "ssl_options.password = encrypted:hunter2",
        "ssl_options.key.PrivateKeyInfo = hunter2",
        "load_definitions = https://ops:hunter2@files.example",
        "definitions.https.url = https://ops:hunter2@files.example",
        "trust_store.ssl_options.password = hunter2",
        "trust_store.url = https://ops:hunter2@certs.example",
    ] {
        let shown = match Machine::with_main(text).variable("PASSWORD", "hunter2").load() {
            Ok(loaded) => format!("{loaded:?}"),
            Err(error) => format!("{error} {error:?}"),
        };
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn substitutions_take_keys_and_variables() {
    let config = Machine::with_main(
        "cluster_name = '$(default_user)-$( ZONE )'\ndefault_user = $(ZONE)\ndefault_pass = $(P)",
    )
    .variable("ZONE", "east")
    .variable("P", "#$(ZONE)")
    .config();

    assert_eq!(config.cluster_name.as_deref(), Some("east-east"));
    assert_eq!(config.default_pass.expose(), "#$(ZONE)");
}

#[test]
fn a_substitution_that_is_missing_or_endless_is_an_error() {
    assert_contains(&Machine::with_main("heartbeat = $(BEAT)").error(), "$(BEAT) is neither");
    assert_contains(&error("heartbeat = $(frame_max)\nframe_max = $(heartbeat)"), "to itself");
}

#[test]
fn container_variables_override_files_unless_empty() {
    let config = Machine::with_main("default_user = a\ndefault_pass = b\ndefault_vhost = c")
        .variable("RABBITMQ_DEFAULT_USER", "ops")
        .variable("RABBITMQ_DEFAULT_PASS", " '$(x)# ")
        .variable("RABBITMQ_DEFAULT_VHOST", "")
        .config();

    assert_eq!(config.default_user, "ops");
    assert_eq!(config.default_pass.expose(), " '$(x)# ");
    assert_eq!(config.default_vhost, "c");
}

#[test]
fn the_explicit_file_wins_over_the_variable_which_wins_over_the_default() {
    let machine = Machine::with_main("heartbeat = 1")
        .file("node.a.conf", "heartbeat = 2")
        .file("mine", "heartbeat = 3");
    assert_eq!(machine.config().heartbeat_secs, 1);

    let machine = machine.path_variable("RABBITMQ_CONFIG_FILE", "node.a.conf");
    assert_eq!(machine.config().heartbeat_secs, 2);
    let machine = machine.path_variable("RABBITMQ_CONFIG_FILE", "node.a");
    assert_eq!(machine.config().heartbeat_secs, 2);

    let loaded = Config::load_in(&machine.environment, Some(&machine.path("mine"))).unwrap();
    assert_eq!((loaded.config.heartbeat_secs, loaded.files), (3, vec![machine.path("mine")]));
}

#[test]
fn a_file_that_was_named_must_exist() {
    let machine = Machine::new().path_variable("RABBITMQ_CONFIG_FILE", "gone");
    let explicit = Config::load_in(&machine.environment, Some(&machine.path("lost"))).unwrap_err();

    assert_contains(&machine.error(), "$RABBITMQ_CONFIG_FILE: there is no file");
    assert_contains(&explicit.to_string(), "lost: cannot read this configuration file");
}

#[test]
fn conf_d_is_read_in_order_with_or_without_a_main_file() {
    let machine = Machine::new()
        .file("conf.d/20-b.conf", "heartbeat = 20")
        .file("conf.d/10-a.conf", "heartbeat = 10\nchannel_max = 10")
        .file("conf.d/30-c.conf.bak", "heartbeat = 30")
        .file("conf.d/.#lock.conf", "not a setting");
    assert_eq!(machine.config().heartbeat_secs, 20);

    let machine = machine.file("rabbitmq.conf", "channel_max = 1\nframe_max = 4096");
    let Loaded { config, files, .. } = machine.load().unwrap();
    assert_eq!((config.heartbeat_secs, config.channel_max, config.frame_max), (20, 10, 4096));
    let names = ["rabbitmq.conf", "conf.d/10-a.conf", "conf.d/20-b.conf"];
    assert_eq!(files, names.map(|name| machine.path(name)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_stray_file_whose_name_is_not_utf8_is_passed_over() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let machine = Machine::new().file("conf.d/a.conf", "heartbeat = 2");
    fs::write(machine.path("conf.d").join(OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();

    assert_eq!(machine.config().heartbeat_secs, 2);
}

#[test]
fn a_variable_can_name_another_folder_than_conf_d() {
    let config = Machine::new()
        .file("conf.d/a.conf", "channel_max = 1")
        .file("more/b", "heartbeat = 2")
        .path_variable("RABBITMQ_CONFIG_FILES", "more")
        .config();

    assert_eq!(config, Config { heartbeat_secs: 2, ..Config::default() });
}

#[test]
fn an_included_file_is_read_in_place() {
    let config = Machine::with_main("heartbeat = 1\ninclude parts/*.cfg # all\nchannel_max = 1")
        .file("parts/a.cfg", "heartbeat = 2\nchannel_max = 2")
        .config();
    assert_eq!((config.heartbeat_secs, config.channel_max), (2, 1));

    let looping = Machine::with_main("include a/b").file("a/b", "include ../rabbitmq.conf");
    assert_contains(&looping.error(), "the file includes itself");
}

#[test]
fn files_that_are_not_read_are_noted() {
    let notes =
        Machine::with_main("include gone").file("advanced.config", "[].").load().unwrap().notes;

    assert_eq!(notes.len(), 2);
    assert_contains(&notes[0], "line 1: include \"gone\" matches no file");
    assert_contains(&notes[1], "advanced.config: Erlang term files are not read");
}
