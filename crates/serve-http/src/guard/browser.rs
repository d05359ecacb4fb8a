//! Keeps a web page from using the API through the browser of someone who may.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};

use crate::call::{Failure, JSON, Result};

/// Where a request comes from.
pub(super) enum Site {
    /// No browser, the address bar, or a page of the broker's own origin.
    Own,
    /// An origin that the configuration names.
    Trusted(HeaderValue),
    /// An origin that only `*` allows. It must bring a password of its own.
    Stranger,
}

impl Site {
    pub(super) fn of(request: &Request, allowed: &[String]) -> Result<Self> {
        let headers = request.headers();
        let origin = headers.get(header::ORIGIN);
        // The browser's own verdict comes first, as it holds behind a proxy that rewrites `Host`.
        let is_own = match headers.get("sec-fetch-site") {
            Some(site) => site == "same-origin" || site == "none",
            None => origin.is_none_or(|origin| is_origin_of_host(origin, headers)),
        };
        match origin {
            _ if is_own => Ok(Self::Own),
            Some(origin) if allowed.iter().any(|allowed| allowed == origin) => {
                Ok(Self::Trusted(origin.clone()))
            }
            Some(_) if allowed.iter().any(|allowed| allowed == "*") => match is_form(request) {
                true => Err(forbidden("a POST from another site must be application/json")),
                false => Ok(Self::Stranger),
            },
            _ => Err(forbidden(
                "this request comes from another site; see management.cors.allow_origins",
            )),
        }
    }

    /// Tells the browser what the page may send and read.
    pub(super) fn grant(self, headers: &mut HeaderMap) {
        let text = HeaderValue::from_static;
        let origin = match self {
            Self::Own => return,
            Self::Stranger => text("*"),
            Self::Trusted(origin) => {
                headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, text("true"));
                origin
            }
        };
        headers.extend([
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (header::ACCESS_CONTROL_ALLOW_METHODS, text("GET, HEAD, PUT, POST, DELETE")),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, text("authorization, content-type, x-reason")),
            (header::ACCESS_CONTROL_MAX_AGE, text("1800")),
            (header::VARY, text("origin")),
        ]);
    }
}

fn forbidden(reason: &str) -> Failure {
    Failure::new(StatusCode::FORBIDDEN, "forbidden", reason)
}

/// A browser sends one without asking first, with any password that it remembers.
fn is_form(request: &Request) -> bool {
    let content_type = request.headers().get(header::CONTENT_TYPE);
    request.method() == Method::POST
        && !content_type.is_some_and(|text| text.as_bytes().starts_with(JSON.as_bytes()))
}

fn is_origin_of_host(origin: &HeaderValue, headers: &HeaderMap) -> bool {
    let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    authority
        .zip(headers.get(header::HOST))
        .is_some_and(|((_, origin), host)| origin.as_bytes().eq_ignore_ascii_case(host.as_bytes()))
}

/// Whether `Host` is a name that no stranger can point at this machine. A page that has rebound
/// its own name to 127.0.0.1 connects from loopback, but still sends that name.
pub(crate) fn names_this_machine(headers: &HeaderMap, node_name: &str) -> bool {
    // Every browser sends one.
    let Some(host) = headers.get(header::HOST) else { return true };
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
    let host = authority.host().trim_end_matches('.').to_ascii_lowercase();
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || host.rsplit('.').next() == Some("localhost")
        || node_name.split_once('@').is_some_and(|(_, own)| own.eq_ignore_ascii_case(&host))
}
