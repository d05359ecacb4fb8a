//! Keys for logs.

use super::{Rule, honoured, no_effect};
use crate::config::LogFormat;
use crate::config::value::{self, Expected};

fn format(text: &str) -> Result<Option<LogFormat>, Expected> {
    value::choice(text, &[("plaintext", LogFormat::Text), ("json", LogFormat::Json)]).map(Some)
}

pub(super) static RULES: &[Rule] = &[
    honoured(&["log.console"], |draft, _, text| {
        value::boolean(text).map(|on| draft.log.console.is_off = !on)
    }),
    honoured(&["log.console.level"], |draft, _, text| {
        value::log_level(text).map(|level| draft.log.console.level = Some(level))
    }),
    honoured(&["log.console.formatter"], |draft, _, text| {
        format(text).map(|format| draft.log.console.format = format)
    }),
    honoured(&["log.console.use_colors"], |draft, _, text| {
        value::choice(text, &[("on", true), ("off", false), ("true", true), ("false", false)])
            .map(|on| draft.log.no_colour = !on)
    }),
    honoured(&["log.file"], |draft, _, text| match value::boolean(text) {
        Ok(true) => Err("the name of a file, or false".into()),
        Ok(false) => {
            draft.log.file.is_off = true;
            Ok(())
        }
        Err(_) => value::path(text).map(|path| draft.log.file_name = Some(path)),
    }),
    honoured(&["log.dir"], |draft, _, text| {
        value::path(text).map(|path| draft.log.folder = Some(path))
    }),
    honoured(&["log.file.level"], |draft, _, text| {
        value::log_level(text).map(|level| draft.log.file.level = Some(level))
    }),
    honoured(&["log.file.formatter"], |draft, _, text| {
        format(text).map(|format| draft.log.file.format = format)
    }),
    honoured(&["log.default.level"], |draft, _, text| {
        value::log_level(text).map(|level| draft.log.level = Some(level))
    }),
    no_effect("Leveret's console is standard error", &["log.console.stdio"]),
    no_effect(
        "Leveret has one layout for text and one for JSON",
        &[
            "log.console.color_esc_seqs.*",
            "log.console|file.formatter.time_format|level_format|single_line",
            "log.console|file.formatter.plaintext|json.format|field_map|verbosity_map",
        ],
    ),
    no_effect(
        "Leveret does not rotate its log; use logrotate, and have it send SIGHUP",
        &["log.file|default|connection|channel|queue|user|mirroring|federation|upgrade|ra\
           .rotation.date|size|count|compress"],
    ),
    no_effect(
        "Leveret's log has no categories",
        &["log.connection|channel|queue|user|mirroring|federation|upgrade|ra.level|file"],
    ),
    no_effect(
        "Leveret logs only to the console and to a file",
        &["log.exchange|journald|syslog", "log.exchange|journald|syslog.**"],
    ),
];
