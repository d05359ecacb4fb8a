//! Keys of features that are still to come, or that mean nothing here.

use super::{Rule, no_effect, not_yet};

pub(super) static RULES: &[Rule] = &[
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
        "queue_leader_locator|queue_master_locator|consumer_disconnected_timeout",
        "cluster_tags|node_tags.*",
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
