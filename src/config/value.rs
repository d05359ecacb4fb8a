//! Parsers for the values of settings.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use super::Secret;

/// What a refused value should have been. It completes the sentence "use ...".
pub(super) struct Expected(pub(super) String);

impl From<&str> for Expected {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

pub(super) fn boolean(text: &str) -> Result<bool, Expected> {
    text.to_ascii_lowercase().parse().map_err(|_| "true or false".into())
}

pub(super) fn integer<T>(text: &str, range: RangeInclusive<T>, unit: &str) -> Result<T, Expected>
where
    T: FromStr + PartialOrd + Display,
{
    text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        Expected(format!("a whole number of {unit} from {} to {}", range.start(), range.end()))
    })
}

pub(super) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, Expected> {
    choices.iter().find(|(name, _)| *name == text).map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Expected(format!("one of {}", names.join(", ")))
    })
}

/// A count, or `infinity` for none.
pub(super) fn limit(text: &str) -> Result<Option<u64>, Expected> {
    match text {
        "infinity" => Ok(None),
        _ => text.parse().map(Some).map_err(|_| "a whole number, or infinity".into()),
    }
}

/// A multiple of the machine's memory.
pub(super) fn factor(text: &str, max: f64) -> Result<f64, Expected> {
    let factor = text.parse().ok().filter(|factor| (0.0..=max).contains(factor));
    factor.ok_or_else(|| Expected(format!("a number from 0 to {max}, such as 0.6")))
}

pub(super) fn path(text: &str) -> Result<PathBuf, Expected> {
    if text.is_empty() || text.contains("://") {
        Err("the path of a file or folder on this machine".into())
    } else {
        Ok(text.into())
    }
}

/// Empty for the root; otherwise with a `/` at its start and none at its end.
pub(super) fn url_path(text: &str) -> Result<String, Expected> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~/".contains(c);
    let parts = text.split('/').filter(|part| !part.is_empty());
    if text.chars().all(is_plain) && !parts.clone().any(|part| part == "." || part == "..") {
        Ok(parts.flat_map(|part| ["/", part]).collect())
    } else {
        Err("a path of letters, digits and -._~, such as /broker".into())
    }
}

pub(super) fn ip_address(text: &str) -> Result<IpAddr, Expected> {
    match text {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => text.parse().map_err(|_| "an IP address, such as 127.0.0.1, 0.0.0.0 or ::".into()),
    }
}

pub(super) fn port(text: &str) -> Result<u16, Expected> {
    text.parse().map_err(|_| "a port from 0 to 65535".into())
}

/// Milliseconds. `infinity` becomes the largest number, 49 days, which any clock can add.
pub(super) fn timeout(text: &str) -> Result<Duration, Expected> {
    let millis = match text {
        "infinity" => u32::MAX,
        _ => integer(text, 1..=u32::MAX, "milliseconds")?,
    };
    Ok(Duration::from_millis(millis.into()))
}

/// What `KB` means, which in RabbitMQ depends on the key. `KiB` is always 1024 bytes.
#[derive(Clone, Copy)]
pub(super) enum Kilobyte {
    Is1000,
    Is1024,
}

pub(super) fn size<T>(text: &str, range: RangeInclusive<T>, kb: Kilobyte) -> Result<T, Expected>
where
    T: TryFrom<u64> + PartialOrd + Display,
{
    let units = match kb {
        Kilobyte::Is1000 => parse_size::Config::new().with_decimal(),
        Kilobyte::Is1024 => parse_size::Config::new().with_binary(),
    };
    // "50.000" is more likely fifty thousand than fifty.
    let is_fraction_of_bytes = text.contains('.') && !text.ends_with(char::is_alphabetic);
    let bytes = units.parse_size(text).ok().filter(|_| !is_fraction_of_bytes);
    bytes.and_then(|bytes| T::try_from(bytes).ok()).filter(|size| range.contains(size)).ok_or_else(
        || {
            let (min, max) = (range.start(), range.end());
            Expected(format!("a size from {min} to {max} bytes, such as 131072, 128KiB or 50MB"))
        },
    )
}

/// Text that fits AMQP's short string.
pub(super) fn name(text: &str) -> Result<String, Expected> {
    match text.len() {
        1..=255 => Ok(text.to_owned()),
        _ => Err("a name of 1 to 255 bytes".into()),
    }
}

pub(super) fn password(text: &str) -> Result<Secret, Expected> {
    if text.is_empty() {
        Err("a password that is not empty".into())
    } else if text.starts_with("encrypted:") {
        Err("the password itself or $(VARIABLE), since Leveret cannot decrypt values".into())
    } else {
        Ok(text.into())
    }
}

pub(super) fn log_level(text: &str) -> Result<LevelFilter, Expected> {
    match text {
        "debug" => Ok(LevelFilter::DEBUG),
        "info" | "notice" => Ok(LevelFilter::INFO),
        "warning" => Ok(LevelFilter::WARN),
        "error" | "critical" | "alert" | "emergency" => Ok(LevelFilter::ERROR),
        "none" => Ok(LevelFilter::OFF),
        _ => Err("debug, info, notice, warning, error, critical, alert, emergency or none".into()),
    }
}

/// The `none` that empties a list. `example` shows how to add to the list instead.
pub(super) fn none(text: &str, example: &str) -> Result<(), Expected> {
    match text {
        "none" => Ok(()),
        _ => Err(Expected(format!("none, or a longer key such as `{example}`"))),
    }
}

pub(super) fn listener(text: &str) -> Result<SocketAddr, Expected> {
    if text.starts_with("unix:") || text.starts_with("local:") {
        return Err("a TCP port, since Leveret does not listen on Unix sockets".into());
    }
    let address = || match text.rsplit_once(':') {
        None => Some(all_interfaces(text.parse().ok()?)),
        Some(("localhost", port)) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
        // RabbitMQ writes IPv6 addresses without brackets.
        Some((ip, port)) => Some((ip.parse::<IpAddr>().ok()?, port.parse().ok()?).into()),
    };
    text.parse().ok().or_else(address).ok_or_else(|| {
        "a port, or an IP address and a port, such as 5672, 127.0.0.1:5672 or [::1]:5672".into()
    })
}

pub(super) fn all_interfaces(port: u16) -> SocketAddr {
    (Ipv6Addr::UNSPECIFIED, port).into()
}
