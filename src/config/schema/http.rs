//! Keys for the management API and for Prometheus.

use super::{Rule, honoured, no_effect, not_yet, refused, refused_unless};
use crate::config::value::{self, Kilobyte};

const OLD_TLS_KEYS: &str = "Leveret does not read this older form; use the management.ssl keys";

pub(super) static RULES: &[Rule] = &[
    honoured(
        &["management|prometheus.tcp.port", "management.listener.port"],
        |draft, key, text| {
            value::port(text).map(|port| draft.http_for(key).plain.port = Some(port))
        },
    ),
    honoured(&["management|prometheus.tcp.ip", "management.listener.ip"], |draft, key, text| {
        value::ip_address(text).map(|ip| draft.http_for(key).plain.ip = Some(ip))
    }),
    honoured(&["management|prometheus.ssl.port"], |draft, key, text| {
        value::port(text).map(|port| draft.http_for(key).secure.port = Some(port))
    }),
    honoured(&["management|prometheus.ssl.ip"], |draft, key, text| {
        value::ip_address(text).map(|ip| draft.http_for(key).secure.ip = Some(ip))
    }),
    honoured(&["management|prometheus.tcp.listener"], |draft, key, text| {
        value::choice(text, &[("none", true)]).map(|none| draft.http_for(key).no_plain = none)
    }),
    honoured(&["management.path_prefix"], |draft, _, text| {
        value::url_path(text).map(|path| draft.config.management.path_prefix = path)
    }),
    honoured(&["prometheus.path"], |draft, _, text| {
        let path = Some(value::url_path(text)?).filter(|path| !path.is_empty());
        draft.config.prometheus.path_prefix = path.ok_or("a path such as /metrics")?;
        Ok(())
    }),
    honoured(&["management.cors.allow_origins"], |draft, _, text| {
        value::none(text, "management.cors.allow_origins.1 = https://ops.example")
            .map(|()| draft.cors_origins.is_none = true)
    }),
    honoured(&["management.cors.allow_origins.*"], |draft, key, text| {
        // As a browser sends it.
        let origin = text.trim_end_matches('/').to_ascii_lowercase();
        if origin == "*" || origin.contains("://") && origin.bytes().all(|b| b.is_ascii_graphic()) {
            draft.cors_origins.add(key, Some(origin));
            Ok(())
        } else {
            Err("an origin such as https://ops.example, or *".into())
        }
    }),
    honoured(&["management.http.max_body_size"], |draft, _, text| {
        value::size(text, 1..=u32::MAX as usize, Kilobyte::Is1000)
            .map(|size| draft.config.management_max_body_size = size)
    }),
    honoured(&["prometheus.return_per_object_metrics"], |draft, _, text| {
        value::boolean(text).map(|on| draft.config.prometheus_per_object = on)
    }),
    refused_unless(&["false"], OLD_TLS_KEYS, &["management.listener.ssl"]),
    refused_unless(
        &["none"],
        OLD_TLS_KEYS,
        &["management.listener.ssl_opts", "management.listener.ssl_opts.**"],
    ),
    refused_unless(
        &["false"],
        "Leveret's metrics have no login; set it to false, and limit access with \
         prometheus.tcp.ip or prometheus.ssl.verify",
        &["prometheus.authentication.enabled"],
    ),
    refused_unless(
        &["false"],
        "Leveret cannot turn this part of the HTTP API off; set it to false",
        &[
            "management.disable_basic_auth",
            "management.restrictions.operator_policy_changes|quorum_queue_replica_operations\
             .disabled",
        ],
    ),
    refused(
        "Leveret does not send this header; remove the line, and have a proxy add the header",
        &["management.hsts.policy"],
    ),
    no_effect(
        "Leveret chooses its response headers itself",
        &[
            "management.csp.policy",
            "management.headers.content_type_options|xss_protection|frame_options|referrer_policy",
            "management.cors.max_age",
            "management.http.hide_allow_header",
        ],
    ),
    no_effect(
        "it tunes RabbitMQ's HTTP server",
        &[
            "management|prometheus.tcp|ssl.compress|max_keepalive|idle_timeout|inactivity_timeout\
             |request_timeout|shutdown_timeout",
            "management|prometheus.ssl.backlog",
            "management.listener.server.**",
        ],
    ),
    no_effect(
        "Leveret always keeps the same statistics",
        &[
            "management.rates_mode|disable_stats|enable_queue_totals",
            "management.sample_retention_policies.*.*",
            "management_agent.disable_metrics_collector",
            "management_agent|prometheus.filter_aggregated_queue_metrics_pattern",
        ],
    ),
    no_effect(
        "Leveret keeps no log of HTTP requests",
        &["management.http_log_dir", "http_dispatch.access_log_dir"],
    ),
    not_yet(&[
        "management.login_session_timeout|require_auth_for_api_reference\
         |credential_encryption_secret",
        "management.definitions.require_json_extension",
    ]),
];
