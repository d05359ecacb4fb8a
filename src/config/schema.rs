//! Every key that Leveret knows, and what it does with each. `key` explains the patterns.

use super::key::Key;
use super::resolve::Draft;
use super::value::{self, Expected, Kilobyte};

type Apply = fn(&mut Draft, &Key, &str) -> Result<(), Expected>;

pub(super) enum Treatment {
    Honoured(Apply),
    /// Accepted with a note: the feature is still to come.
    NotYet,
    /// Accepted with a note that gives this reason.
    NoEffect(&'static str),
    /// Stops the start, for this reason.
    Refused(&'static str),
    /// Stops the start, unless the value asks for what Leveret does anyway.
    RefusedUnless {
        harmless: &'static [&'static str],
        why: &'static str,
    },
}

struct Rule {
    patterns: &'static [&'static str],
    treatment: Treatment,
}

pub(super) fn treatment(key: &Key) -> Option<&'static Treatment> {
    let applies = |rule: &&Rule| rule.patterns.iter().any(|pattern| key.matches(pattern));
    SCHEMA.iter().find(applies).map(|rule| &rule.treatment)
}

pub(super) fn patterns() -> impl Iterator<Item = &'static str> {
    SCHEMA.iter().flat_map(|rule| rule.patterns).copied()
}

pub(super) const AUTH_MECHANISMS: &str = "auth_mechanisms.*";
const MIN_FRAME_MAX: u32 = 4096;
const MAX_MESSAGE_SIZE: usize = 512 << 20;
/// The kernel takes socket options as C `int`s.
const MAX_SOCKET_OPTION: u32 = i32::MAX as u32;

const fn honoured(patterns: &'static [&'static str], apply: Apply) -> Rule {
    Rule { patterns, treatment: Treatment::Honoured(apply) }
}

const fn not_yet(patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::NotYet }
}

const fn no_effect(why: &'static str, patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::NoEffect(why) }
}

const fn refused(why: &'static str, patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::Refused(why) }
}

const fn refused_unless(
    harmless: &'static [&'static str],
    why: &'static str,
    patterns: &'static [&'static str],
) -> Rule {
    Rule { patterns, treatment: Treatment::RefusedUnless { harmless, why } }
}

fn socket_buffer(text: &str) -> Result<Option<usize>, Expected> {
    value::size(text, 1..=MAX_SOCKET_OPTION as usize, Kilobyte::Is1000).map(Some)
}

/// The first rule that matches a key decides.
static SCHEMA: &[Rule] = &[
    honoured(&["listeners.tcp"], |draft, _, text| {
        value::none(text, "listeners.tcp.default = 5672").map(|()| draft.no_listeners = true)
    }),
    honoured(&["listeners.tcp.*"], |draft, _, text| {
        value::listener(text).map(|address| draft.add_listener(address))
    }),
    honoured(&["tcp_listen_options.backlog"], |draft, _, text| {
        value::integer(text, 1..=MAX_SOCKET_OPTION, "connections")
            .map(|backlog| draft.config.tcp.backlog = backlog)
    }),
    honoured(&["tcp_listen_options.nodelay"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.tcp.nodelay = on)
    }),
    honoured(&["tcp_listen_options.keepalive"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.tcp.keepalive = on)
    }),
    honoured(&["tcp_listen_options.sndbuf"], |draft, _, text| {
        socket_buffer(text).map(|size| draft.config.tcp.send_buffer = size)
    }),
    honoured(&["tcp_listen_options.recbuf"], |draft, _, text| {
        socket_buffer(text).map(|size| draft.config.tcp.receive_buffer = size)
    }),
    honoured(&["handshake_timeout"], |draft, _, text| {
        value::timeout(text).map(|timeout| draft.config.handshake_timeout = timeout)
    }),
    honoured(&["heartbeat"], |draft, _, text| {
        value::integer(text, 0..=u16::MAX, "seconds").map(|secs| draft.config.heartbeat_secs = secs)
    }),
    honoured(&["frame_max"], |draft, _, text| {
        value::size(text, MIN_FRAME_MAX..=u32::MAX, Kilobyte::Is1024)
            .map(|size| draft.config.frame_max = size)
    }),
    honoured(&["channel_max|max_channels_per_connection"], |draft, _, text| {
        // Zero means no limit.
        value::integer(text, 0..=u16::MAX, "channels")
            .map(|max| draft.config.channel_max = if max == 0 { u16::MAX } else { max })
    }),
    honoured(&["max_message_size"], |draft, _, text| {
        value::size(text, 1..=MAX_MESSAGE_SIZE, Kilobyte::Is1000)
            .map(|size| draft.config.max_message_size = size)
    }),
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
    honoured(&["cluster_name"], |draft, _, text| {
        value::name(text).map(|name| draft.config.cluster_name = Some(name))
    }),
    honoured(&["disk_free_limit.absolute"], |draft, _, text| {
        value::size(text, 0..=u64::MAX, Kilobyte::Is1000)
            .map(|size| draft.config.disk_free_limit = Some(super::Share::Bytes(size)))
    }),
    honoured(&["log.console.level"], |draft, _, text| {
        value::log_level(text).map(|level| {
            draft.config.log.console = Some(super::LogOutput { level, ..Default::default() })
        })
    }),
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
    // Users, permissions, limits, policies and definitions.
    not_yet(&[
        AUTH_MECHANISMS,
        "password_hashing_module",
        "credential_validator.validation_backend|min_length|regexp",
        "default_permissions.configure|read|write",
        "default_user_tags.*",
        "default_users.*.vhost_pattern|password|configure|read|write|tags",
        "default_limits.vhosts.*.pattern|max_connections|max_queues",
        "default_policies.operator.*.vhost_pattern|queue_pattern|apply_to|expires|message_ttl\
         |max_length|max_length_bytes|max_in_memory_bytes|max_in_memory_length|delivery_limit",
        "default_policies.operator.*.classic_queues.ha_mode|ha_params|ha_sync_mode|queue_version",
        "max_connections|connection_max|ranch_connection_max|channel_max_per_node\
         |consumer_max_per_channel|vhost_max|cluster_queue_limit|cluster_exchange_limit",
        "runtime_parameters.limits.*",
        "load_definitions",
        "definitions.import_backend|skip_if_unchanged",
        "definitions.local.path",
        "definitions.hashing.algorithm",
        "definitions.https.url",
        "definitions.tls.**",
    ]),
    // TLS and proxies.
    not_yet(&[
        "listeners.ssl",
        "listeners.ssl.*",
        "ssl_options",
        "ssl_options.verify|fail_if_no_peer_cert|cacertfile|certfile|cert|keyfile|password|depth\
         |crl_check|dh|dhfile|psk_identity|honor_cipher_order|honor_ecc_order|reuse_sessions\
         |client_renegotiation|secure_renegotiate|log_level|log_alert|bypass_pem_cache",
        "ssl_options.versions|ciphers|key|crl_sources.*",
        "ssl_options.crl_sources.*.timeout|path",
        "ssl_cert_login_from|ssl_cert_login_san_type|ssl_cert_login_san_index\
         |ssl_handshake_timeout|proxy_protocol",
    ]),
    // Resources and queues.
    not_yet(&[
        "vm_memory_high_watermark.relative|absolute",
        "total_memory_available_override_value",
        "disk_free_limit.relative",
        "consumer_timeout|consumer_disconnected_timeout|default_queue_type",
        "queue_types.classic|quorum|stream.enabled",
    ]),
    // The HTTP API and metrics.
    not_yet(&[
        "management|prometheus.tcp|ssl.port|ip|compress|max_connections|max_keepalive\
         |idle_timeout|inactivity_timeout|request_timeout|shutdown_timeout",
        "management|prometheus.ssl.backlog|verify|fail_if_no_peer_cert|cacertfile|certfile|keyfile\
         |password|depth|honor_cipher_order|honor_ecc_order|reuse_sessions|client_renegotiation\
         |secure_renegotiate",
        "management|prometheus.ssl.versions|ciphers.*",
        "management.path_prefix|load_definitions|http_log_dir|login_session_timeout|rates_mode\
         |disable_basic_auth|disable_stats|enable_queue_totals|require_auth_for_api_reference\
         |credential_encryption_secret",
        "management.listener.port|ip|ssl|ssl_opts",
        "management.listener.server|ssl_opts.**",
        "management.http.max_body_size|hide_allow_header",
        "management.cors.allow_origins|max_age",
        "management.cors.allow_origins.*",
        "management.csp|hsts.policy",
        "management.headers.content_type_options|xss_protection|frame_options|referrer_policy",
        "management.definitions.require_json_extension",
        "management.sample_retention_policies.*.*",
        "management.restrictions.operator_policy_changes|quorum_queue_replica_operations.disabled",
        "management_agent.disable_metrics_collector|filter_aggregated_queue_metrics_pattern",
        "http_dispatch.access_log_dir",
        "prometheus.path|return_per_object_metrics|filter_aggregated_queue_metrics_pattern",
        "prometheus.tcp.listener",
        "prometheus.authentication.enabled",
        "cluster_tags|node_tags.*",
    ]),
    // Logs.
    not_yet(&[
        "log.console|file|dir|exchange|journald|syslog",
        "log.console.stdio|use_colors",
        "log.console.color_esc_seqs.*",
        "log.console|file|exchange|syslog.formatter",
        "log.console|file|exchange|syslog.formatter.time_format|level_format|single_line",
        "log.console|file|exchange|syslog.formatter.plaintext|json.format|field_map|verbosity_map",
        "log.file|exchange|journald|syslog|default.level",
        "log.connection|channel|queue|user|mirroring|federation|upgrade|ra.level|file",
        "log.file|default|connection|channel|queue|user|mirroring|federation|upgrade|ra\
         .rotation.date|size|count|compress",
        "log.journald.fields",
        "log.syslog.identity|facility|multiline_mode|ip|host|port|transport|protocol",
        "log.syslog.ssl_options.**",
    ]),
    // Clusters and quorum queues.
    not_yet(&[
        "cluster.secret|secret_file",
        "cluster_formation.peer_discovery_backend|target_cluster_size_hint\
         |discovery_retry_limit|discovery_retry_interval",
        "cluster_formation.classic_config.nodes.*",
        "cluster_formation.dns.hostname",
        "cluster_formation.aws|consul|etcd|k8s|proxy.**",
        "cluster_formation.registration.enabled",
        "cluster_formation.node_cleanup.interval|only_log_warning",
        "distribution.listener.interface",
        "distribution.listener.port_range.min|max",
        "queue_leader_locator|queue_master_locator",
        "quorum_queue.initial_cluster_size|member_placement_tag",
        "quorum_queue.property_equivalence.relaxed_checks_on_redeclaration",
        "quorum_queue.continuous_membership_reconciliation\
         .enabled|auto_remove|interval|trigger_interval|target_group_size",
    ]),
    // Streams.
    not_yet(&[
        "stream.listeners.tcp|ssl",
        "stream.listeners.tcp|ssl.*",
        "stream.advertised_host|advertised_port|advertised_tls_host|advertised_tls_port\
         |heartbeat|frame_max|initial_frame_max|max_connections|ssl_cert_login\
         |max_super_stream_partitions|max_uncompressed_sub_entry_batch_size|tcp_listen_options",
        "stream.tcp_listen_options.**",
    ]),
    no_effect(
        "it tunes Erlang, which Leveret does not use",
        &[
            "num_acceptors.tcp|ssl",
            "stream.num_acceptors.tcp|ssl",
            "socket_writer.gc_threshold",
            "erlang.K",
            "hipe_compile|background_gc_enabled|background_gc_target_interval|delegate_count\
             |default_worker_pool_size|net_ticktime|cluster_keepalive_interval\
             |vm_memory_calculation_strategy|memory_monitor_interval|vhost_restart_strategy\
             |ssl_allow_poodle_attack",
            "sysmon_handler|credentials_obfuscation.**",
            "management.delegate_count|db_cache_multiplier",
            "log.summarize_process_state|error_logger_format_depth",
        ],
    ),
    no_effect(
        "Leveret manages this part of a connection itself",
        &[
            "initial_frame_max|tcp_listen_options",
            "tcp_listen_options.buffer|delay_send|dontroute|exit_on_close|fd|port|priority|tos\
             |high_watermark|low_watermark|high_msgq_watermark|low_msgq_watermark\
             |send_timeout|send_timeout_close",
            "tcp_listen_options.linger.on|timeout",
            "stream.initial_credits|credits_required_for_unblocking",
        ],
    ),
    no_effect(
        "Leveret keeps everything in one data folder; choose it with --data-dir",
        &["raft|stream.data_dir"],
    ),
    no_effect(
        "it tunes RabbitMQ's storage or replication, and Leveret has its own",
        &[
            "queue_index_embed_msgs_below|message_store_shutdown_timeout\
             |vm_memory_high_watermark_paging_ratio|mirroring_sync_batch_size\
             |mirroring_sync_max_throughput|mnesia_table_loading_retry_timeout\
             |mnesia_table_loading_retry_limit|cluster_partition_handling",
            "raft|metadata_store.**",
            "classic_queue.default_version",
            "cluster_partition_handling.pause_if_all_down.**",
            "cluster_formation.node_type|internal_lock_retries|lock_retry_limit|lock_retry_timeout",
            "quorum_queue.commands_soft_limit|compute_checksums|compress_mem_tables\
             |max_append_entries_rpc_batch_size|snapshot_chunk_size|segment_compute_checksums\
             |segment_max_entries|segment_max_size_bytes|wal_compute_checksums\
             |wal_max_batch_size|wal_max_entries|wal_max_size_bytes",
            "stream.read_ahead|read_ahead_limit",
            "stream.replication.**",
        ],
    ),
    no_effect(
        "Leveret does not sample its statistics",
        &["collect_statistics|collect_statistics_interval"],
    ),
    no_effect(
        "Leveret always permits the deprecated features that it has",
        &["deprecated_features.permit.*"],
    ),
    no_effect(
        "Leveret checks logins only against its own users",
        &[
            "auth_ldap|auth_http|auth_oauth2|auth_cache.**",
            "anonymous_login_user|anonymous_login_pass",
            "management.oauth_enabled|oauth_disable_basic_auth|oauth_provider_url|oauth_client_id\
             |oauth_client_secret|oauth_response_type|oauth_metadata_url|oauth_scopes\
             |oauth_initiated_logon_type",
            "management.oauth_resource_servers|oauth_authorization_endpoint_params\
             |oauth_token_endpoint_params.**",
        ],
    ),
    no_effect(
        "Leveret does not have this protocol, plugin or feature",
        &[
            "mqtt|stomp|web_mqtt|web_stomp|federation|shovel|tracing|event_exchange|aws\
             |amqp_client|amqp10_client|message_interceptors|channel_interceptor.**",
            "session_max_per_connection|link_max_per_session|reverse_dns_lookups|motd_file",
            "exchange_types.local_random.enabled",
            "product.name|version",
        ],
    ),
];
