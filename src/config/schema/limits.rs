//! Keys that limit memory, disk space and what clients may create.

use super::{Rule, honoured, no_effect, refused, refused_unless};
use crate::config::value::{self, Expected, Kilobyte};

const MAX_DISK_FACTOR: f64 = 1000.0;

fn bytes(text: &str, min: u64) -> Result<Option<u64>, Expected> {
    value::size(text, min..=u64::MAX, Kilobyte::Is1000).map(Some)
}

pub(super) static RULES: &[Rule] = &[
    honoured(&["vm_memory_high_watermark.relative"], |draft, _, text| {
        value::factor(text, 1.0).map(|share| draft.memory.relative = Some(share))
    }),
    honoured(&["vm_memory_high_watermark.absolute"], |draft, _, text| {
        bytes(text, 0).map(|size| draft.memory.absolute = size)
    }),
    honoured(&["total_memory_available_override_value"], |draft, _, text| {
        bytes(text, 1).map(|size| draft.total_memory = size)
    }),
    honoured(&["disk_free_limit.absolute"], |draft, _, text| {
        bytes(text, 0).map(|size| draft.disk.absolute = size)
    }),
    honoured(&["disk_free_limit.relative"], |draft, _, text| {
        value::factor(text, MAX_DISK_FACTOR).map(|share| draft.disk.relative = Some(share))
    }),
    honoured(&["connection_max|max_connections|ranch_connection_max"], |draft, _, text| {
        let max = &mut draft.config.connection_max;
        value::limit(text).map(|limit| *max = limit.into_iter().chain(*max).min())
    }),
    honoured(&["vhost_max"], |draft, _, text| {
        value::limit(text).map(|limit| draft.config.vhost_max = limit)
    }),
    honoured(&["consumer_max_per_channel"], |draft, _, text| {
        value::limit(text).map(|limit| draft.config.consumer_max_per_channel = limit)
    }),
    no_effect("as in RabbitMQ 4.3, it does not apply to classic queues", &["consumer_timeout"]),
    refused_unless(
        &["infinity"],
        "Leveret does not have this limit; remove the line, and limit users or virtual hosts",
        &[
            "channel_max_per_node|cluster_queue_limit|cluster_exchange_limit",
            "runtime_parameters.limits.*",
            "management|prometheus.tcp|ssl.max_connections",
        ],
    ),
    refused(
        "Leveret gives new virtual hosts no limits or policies; remove the line, and set them \
         for each virtual host in a definitions file",
        &[
            "default_limits.vhosts.*.max_connections|max_queues",
            "default_policies.operator.*.expires|message_ttl|max_length|max_length_bytes\
             |delivery_limit",
        ],
    ),
    no_effect(
        "Leveret gives new virtual hosts no limits or policies",
        &[
            "default_limits.vhosts.*.pattern",
            "default_policies.operator.*.vhost_pattern|queue_pattern|apply_to\
             |max_in_memory_bytes|max_in_memory_length",
            "default_policies.operator.*.classic_queues.ha_mode|ha_params|ha_sync_mode\
             |queue_version",
        ],
    ),
    refused_unless(
        &["true"],
        "Leveret cannot turn a queue type off; set it to true",
        &["queue_types.classic|quorum|stream.enabled"],
    ),
];
