//! Which broker to call, and as whom.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use super::percent_decode;
use crate::error::{Error, Result};

const GUEST: &str = "guest";

/// What a running broker leaves in its data folder for the command line.
#[derive(Clone, Serialize, Deserialize)]
pub struct LocalAccess {
    pub url: String,
    pub token: String,
    pub node: String,
    pub pid: u32,
}

impl LocalAccess {
    pub const FILE_NAME: &str = "admin.json";

    fn read(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join(Self::FILE_NAME);
        let shown = path.display();
        let bytes = std::fs::read(&path).map_err(|cause| match cause.kind() {
            ErrorKind::PermissionDenied => Error::Login(format!(
                "may not read {shown}: run this as the broker's user, or give --url and log in"
            )),
            _ => Error::Unreachable(format!(
                "found no running broker ({shown}: {cause}): start one, or give --data-dir or --url"
            )),
        })?;
        // The parser's own message could quote the token.
        serde_json::from_slice(&bytes).map_err(|_| {
            Error::Unreachable(format!("{shown} is damaged: restart the broker, or give --url"))
        })
    }
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Connection", about = None, long_about = None)]
pub struct ConnectOptions {
    /// The management API, such as https://host:15671 [default: the broker on this machine]
    #[arg(long, global = true, env = "LEVERET_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// The user to log in as [default with --url: guest]
    #[arg(long, global = true, env = "LEVERET_USER")]
    pub user: Option<String>,
    /// That user's password
    #[arg(long, global = true, env = "LEVERET_PASSWORD", hide_env_values = true)]
    pub password: Option<String>,
    /// PEM certificates to trust besides the system's
    #[arg(long, global = true, env = "LEVERET_CA_FILE", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// The data folder of the broker on this machine
    #[arg(long, global = true, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Give up when the broker is silent for this long [default: 60]
    #[arg(short, long, global = true, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,
}

#[derive(Clone)]
pub struct Target {
    /// Free of credentials, so it may be shown.
    pub base_url: String,
    pub authorization: String,
    /// None when the token stands in for a user.
    pub user: Option<String>,
    pub local: Option<LocalAccess>,
}

impl ConnectOptions {
    pub(super) fn target(&self, default_data_dir: &Path) -> Result<Target> {
        let (url, local) = match self.url.as_deref().filter(|url| !url.is_empty()) {
            Some(url) => (url.to_owned(), None),
            None => {
                let local =
                    LocalAccess::read(self.data_dir.as_deref().unwrap_or(default_data_dir))?;
                (local.url.clone(), Some(local))
            }
        };
        let (base_url, login) = split_url(&url).ok_or_else(|| {
            Error::Usage("the URL must look like http://host:15672 or https://host:15671".into())
        })?;
        let (url_user, url_password) = login.unzip();
        let user = self.user.clone().or(url_user);
        let password = self.password.clone().or(url_password.flatten());
        if let (Some(access), None, None) = (&local, &user, &password) {
            let authorization = format!("Bearer {}", access.token);
            return Ok(Target { base_url, authorization, user: None, local });
        }
        let user = user.unwrap_or_else(|| GUEST.into());
        let password =
            password.or_else(|| (user == GUEST).then(|| GUEST.into())).ok_or_else(|| {
                Error::Usage(format!(
                    "give the password of \"{user}\" in LEVERET_PASSWORD or --password"
                ))
            })?;
        let authorization =
            format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        Ok(Target { base_url, authorization, user: Some(user), local })
    }
}

type Login = (String, Option<String>);

fn split_url(url: &str) -> Option<(String, Option<Login>)> {
    let uri: Uri = url.trim().parse().ok()?;
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let authority = uri.authority()?.as_str();
    let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(l, h)| (Some(l), h));
    let login = login.map(|login| match login.split_once(':') {
        Some((user, password)) => (percent_decode(user), Some(percent_decode(password))),
        None => (percent_decode(login), None),
    });
    let prefix = uri.path().trim_end_matches('/');
    Some((format!("{scheme}://{host}{}", prefix.strip_suffix("/api").unwrap_or(prefix)), login))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_split_into_its_address_and_its_login() {
        let (base, login) = split_url("https://ann:p%40ss@mq:15671/prefix/api/").unwrap();
        assert_eq!(base, "https://mq:15671/prefix");
        assert_eq!(login, Some(("ann".into(), Some("p@ss".into()))));
        assert_eq!(split_url("http://[::1]:80"), Some(("http://[::1]:80".into(), None)));
        assert_eq!(split_url("amqp://mq"), None);
        assert_eq!(split_url("mq:15672"), None);
    }
}
