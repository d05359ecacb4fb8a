//! Requests, pages, and the meaning of each status code.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Method, Request, Response, request};
use ureq::{Agent, Body};

use super::target::Target;
use super::{ConnectOptions, LocalAccess, Route, route, tls};
use crate::console::MAX_INPUT_BYTES;
use crate::error::{Error, Result};

/// The largest that RabbitMQ serves.
const PAGE_SIZE: u32 = 500;
const MAX_ERROR_BYTES: u64 = 1 << 20;
/// The API answers 401 to a user who is logged in but lacks a right, too; the reason tells which.
const LACKS_A_RIGHT: &[&str] =
    &["access", "not administrator", "not monitor", "not policymaker", "user not authorised"];

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    target: Target,
}

impl Client {
    pub const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

    pub fn new(options: &ConnectOptions, default_data_dir: &Path) -> Result<Self> {
        let target = options.target(default_data_dir)?;
        let seconds = options.timeout.unwrap_or(Self::DEFAULT_TIMEOUT_SECONDS);
        let timeout = Some(Duration::from_secs(seconds.into()));
        // No proxy and no redirect: the credentials go to the given address alone.
        let mut config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("leveret/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        if target.base_url.starts_with("https:") {
            config = config.tls_config(tls::config(options.ca_file.as_deref())?);
        }
        Ok(Self { agent: config.build().new_agent(), target })
    }

    /// Present when the broker was found through its data folder.
    pub fn local(&self) -> Option<&LocalAccess> {
        self.target.local.as_ref()
    }

    pub fn get(&self, route: &Route) -> Result<Value> {
        self.parse(self.send(self.request(Method::GET, route)?, route, &Value::Null)?)
    }

    pub fn put(&self, route: &Route, body: &Value) -> Result {
        self.parse(self.send(self.request(Method::PUT, route)?, route, body)?).map(drop)
    }

    /// Null if the answer has no body.
    pub fn post(&self, route: &Route, body: &Value) -> Result<Value> {
        self.parse(self.send(self.request(Method::POST, route)?, route, body)?)
    }

    pub fn delete(&self, route: &Route) -> Result {
        self.parse(self.send(self.request(Method::DELETE, route)?, route, &Value::Null)?).map(drop)
    }

    pub fn download(&self, route: &Route) -> Result<impl Read + use<>> {
        let response = self.send(self.request(Method::POST, route)?, route, &json!({}))?;
        Ok(response.into_body().into_reader())
    }

    pub fn close_connection(&self, name: &str, reason: &str) -> Result {
        let route = route(&["connections", name]);
        let reason = reason.replace(char::is_control, " ");
        let request = self.request(Method::DELETE, &route)?.header("X-Reason", reason.as_bytes());
        self.parse(self.send(request, &route, &Value::Null)?).map(drop)
    }

    /// Visits every item of a list, a page at a time where the API has pages.
    pub fn for_each(&self, route: &Route, mut visit: impl FnMut(&Value) -> Result) -> Result {
        for page in 1_u64.. {
            let mut paged = route.clone();
            if route.has_pages() {
                paged = paged.query("page", page).query("page_size", PAGE_SIZE);
            }
            let answer = match self.get(&paged) {
                // The list shrank while we were reading it.
                Err(Error::Refused(reason)) if reason.contains("page_out_of_range") => break,
                other => other?,
            };
            let items = answer.as_array().or(answer["items"].as_array());
            items.ok_or_else(|| self.not_the_api())?.iter().try_for_each(&mut visit)?;
            if page >= answer["page_count"].as_u64().unwrap_or(0) {
                break;
            }
        }
        Ok(())
    }

    /// One text field of every item of a list.
    pub fn collect(&self, route: &Route, key: &str) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        self.for_each(&route.clone().query("columns", key), |item| {
            texts.extend(item[key].as_str().map(str::to_owned));
            Ok(())
        })?;
        Ok(texts)
    }

    fn request(&self, method: Method, route: &Route) -> Result<request::Builder> {
        Ok(Request::builder()
            .method(method)
            .uri(format!("{}/api/{}", self.target.base_url, route.encode()?))
            .header("Authorization", &self.target.authorization)
            .header("Content-Type", "application/json"))
    }

    fn send(
        &self,
        request: request::Builder,
        route: &Route,
        body: &Value,
    ) -> Result<Response<Body>> {
        let invalid = |cause| Error::Usage(format!("cannot form the request: {cause}"));
        let sent = match body {
            Value::Null => self.agent.run(request.body(()).map_err(invalid)?),
            body => self.agent.run(request.body(body.to_string()).map_err(invalid)?),
        };
        let response = sent.map_err(|cause| self.unreachable(cause))?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response, route))
        }
    }

    fn parse(&self, response: Response<Body>) -> Result<Value> {
        let body = response.into_body().into_with_config().limit(MAX_INPUT_BYTES).read_to_vec();
        match body.map_err(|cause| self.unreachable(cause))?.as_slice() {
            [] => Ok(Value::Null),
            bytes => serde_json::from_slice(bytes).map_err(|_| self.not_the_api()),
        }
    }

    fn refusal(&self, response: Response<Body>, route: &Route) -> Error {
        let status = response.status();
        let body = response.into_body().into_with_config().limit(MAX_ERROR_BYTES).read_to_vec();
        let body: Value = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        let reason = match &body["reason"] {
            Value::Null => status.to_string(),
            Value::String(reason) => reason.split_whitespace().collect::<Vec<_>>().join(" "),
            other => other.to_string(),
        };
        let lacks_a_right =
            LACKS_A_RIGHT.iter().any(|start| reason.to_lowercase().starts_with(start));
        let url = &self.target.base_url;
        match (status.as_u16(), reason.as_str()) {
            (300..400, _) => Error::Unreachable(format!("{url} redirects: give the final URL")),
            (401, _) if !lacks_a_right => Error::Login(match &self.target.user {
                Some(user) => format!("{url} refused the login of \"{user}\": {reason}"),
                None => format!("{url} refused the data folder's token: is this its broker?"),
            }),
            (404, _) | (400, "vhost_or_user_not_found" | "vhost_not_found" | "user_not_found") => {
                Error::NotFound(format!("not found: {}", route.describe()))
            }
            (405, _) => Error::Failed(format!("{url} does not offer {}", route.describe())),
            (400..500, _) => Error::Refused(body["detail"].as_str().map_or(reason, str::to_owned)),
            (503, _) if body["error"] == "service_unavailable" => Error::Refused(reason),
            (502..=504, _) => Error::Unreachable(format!("{url} is not available: {reason}")),
            _ => Error::Failed(format!("the broker failed: {reason}")),
        }
    }

    fn unreachable(&self, cause: ureq::Error) -> Error {
        Error::Unreachable(format!("cannot reach the broker at {}: {cause}", self.target.base_url))
    }

    fn not_the_api(&self) -> Error {
        Error::Failed(format!("{} does not answer as a management API", self.target.base_url))
    }
}
