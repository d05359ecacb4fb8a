//! Exports and imports definitions.

use std::convert::Infallible;

use axum::Router;
use axum::body::Bytes;
use axum::http::header;
use axum::routing::get;
use futures_util::{FutureExt, stream};
use leveret_core::access::Tag::Administrator;
use leveret_definitions::Imported;
use serde_json::json;

use crate::call::{Call, Failure, Result, by, done, ok};

pub(super) fn routes() -> Router {
    let both = || get(by(Administrator, export)).post(by(Administrator, import));
    Router::new()
        .route("/definitions", both())
        .route("/definitions/{vhost}", both())
        .route("/all-configuration", both())
}

fn export(call: &Call) -> Result {
    call.vhosts().map_err(|_| Failure::bad_request("vhost_not_found"))?;
    ok(leveret_definitions::export(call.node(), call.optional("vhost")))
}

fn import(call: &Call) -> Result {
    call.vhosts()?;
    let (login, vhost) = (call.caller.login(), call.optional("vhost"));
    let imported = leveret_definitions::import(call.node(), login, vhost, &document(call)?);
    let Imported { skipped } = imported.map_err(Failure::bad_request)?;
    if skipped.is_empty() { done() } else { ok(json!({"skipped": skipped})) }
}

/// The body itself, or a form's field `file`.
fn document(call: &Call) -> Result<Bytes> {
    let content_type = call.head.headers.get(header::CONTENT_TYPE).and_then(|t| t.to_str().ok());
    let Ok(boundary) = multer::parse_boundary(content_type.unwrap_or_default()) else {
        return Ok(call.body.clone());
    };
    let body = stream::iter([Ok::<_, Infallible>(call.body.clone())]);
    let mut form = multer::Multipart::new(body, boundary);
    let file = async {
        while let Some(field) = form.next_field().await.ok()? {
            if field.name() == Some("file") {
                return field.bytes().await.ok();
            }
        }
        None
    };
    let file = file.now_or_never().flatten();
    file.ok_or_else(|| Failure::bad_request("the form needs a complete field named file"))
}
