//! Why a request failed, as RabbitMQ's status codes and error bodies.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use leveret_core::refusal::{Refusal, RefusalKind};
use serde_json::json;

pub(crate) type Result<T = Response> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) struct Failure {
    status: StatusCode,
    error: &'static str,
    reason: String,
    /// What RabbitMQ's fixed reason leaves out.
    detail: Option<String>,
    /// Has a browser ask for a password, and a script send the one that it has.
    challenges: bool,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, error: &'static str, reason: impl Into<String>) -> Self {
        Self { status, error, reason: reason.into(), detail: None, challenges: false }
    }

    pub(crate) fn challenge() -> Self {
        let failure = Self::new(StatusCode::UNAUTHORIZED, "not_authorized", "Not_Authorized");
        Self { challenges: true, ..failure }
    }

    /// The caller is known, and lacks a right.
    pub(crate) fn refused(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "not_authorised", reason)
    }

    /// What the path names is not there.
    pub(crate) fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Object Not Found", "Not Found")
    }

    /// Something else that the request needs is not there.
    pub(crate) fn missing(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", reason)
    }

    pub(crate) fn bad_request(reason: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", reason.to_string())
    }

    /// The same request may work later.
    pub(crate) fn unavailable(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "service_unavailable", reason)
    }

    pub(crate) fn internal(reason: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_server_error", reason.to_string())
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { kind, text }: Refusal) -> Self {
        match kind {
            RefusalKind::AccessRefused => {
                Self { detail: Some(text), ..Self::refused("Access refused.") }
            }
            RefusalKind::NotFound => Self::missing(text),
            RefusalKind::InternalError => Self::internal(text),
            RefusalKind::ResourceLocked
            | RefusalKind::PreconditionFailed
            | RefusalKind::NotAllowed
            | RefusalKind::NotImplemented => Self::bad_request(text),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut body = json!({"error": self.error, "reason": self.reason});
        if let Some(detail) = self.detail {
            body["detail"] = detail.into();
        }
        let mut response = (self.status, super::json(&body)).into_response();
        if self.challenges {
            let realm = HeaderValue::from_static("Basic realm=\"Leveret Management\"");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, realm);
        }
        response
    }
}
