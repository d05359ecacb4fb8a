//! An AMQP URL.

use std::net::SocketAddr;
use std::str::FromStr;

use fluent_uri::Uri;
use fluent_uri::pct_enc::EStr;
use fluent_uri::pct_enc::encoder::Userinfo;

use crate::PerfError;

const DEFAULT_PORT: u16 = 5672;
const GUEST: &EStr<Userinfo> = EStr::new_or_panic("guest");

#[derive(Clone)]
pub struct Address {
    pub socket: SocketAddr,
    pub user: String,
    pub password: String,
    pub virtual_host: String,
}

impl FromStr for Address {
    type Err = PerfError;

    /// Errors never quote the URL, since it holds a password.
    fn from_str(url: &str) -> Result<Self, PerfError> {
        let invalid = |why: &dyn ToString| PerfError::Url(why.to_string());
        let uri = Uri::parse(url).map_err(|error| invalid(&error))?;
        let authority = uri
            .authority()
            .filter(|_| uri.scheme().as_str() == "amqp" && !uri.has_query())
            .ok_or_else(|| invalid(&"only amqp:// without a query is supported"))?;

        // A broker may listen on IPv4 alone, while `localhost` resolves to IPv6 first.
        let sockets = authority.socket_addrs(DEFAULT_PORT).map_err(|error| invalid(&error))?;
        let socket = sockets.min_by_key(SocketAddr::is_ipv6);

        let login = authority.userinfo().unwrap_or(GUEST);
        let (user, password) = login.split_once(':').unwrap_or((login, GUEST));
        let path = uri.path().decode().to_string_lossy();
        Ok(Self {
            socket: socket.ok_or_else(|| invalid(&"the host has no address"))?,
            user: user.decode().to_string_lossy().into_owned(),
            password: password.decode().to_string_lossy().into_owned(),
            virtual_host: path.get(1..).filter(|name| !name.is_empty()).unwrap_or("/").to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> [String; 4] {
        let Address { socket, user, password, virtual_host } = url.parse().unwrap();
        [socket.to_string(), user, password, virtual_host]
    }

    #[test]
    fn missing_parts_have_defaults() {
        for url in ["amqp://127.0.0.1", "amqp://127.0.0.1/", "amqp://guest@127.0.0.1:5672/%2f"] {
            assert_eq!(parts(url), ["127.0.0.1:5672", "guest", "guest", "/"]);
        }
    }

    #[test]
    fn parts_are_decoded() {
        let url = "amqp://a%3Ab:p%40ss:word@[::1]:99/shop%2Feu";
        assert_eq!(parts(url), ["[::1]:99", "a:b", "p@ss:word", "shop/eu"]);
    }

    #[test]
    fn a_bad_url_is_refused_without_showing_the_password() {
        for url in ["amqps://a:secret@127.0.0.1", "amqp://a:secret@127.0.0.1:70000", "a:secret b"] {
            let error = url.parse::<Address>().err().unwrap().to_string();
            assert!(error.contains("--url") && !error.contains("secret"), "{error}");
        }
    }
}
