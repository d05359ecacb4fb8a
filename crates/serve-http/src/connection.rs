//! Speaks HTTP/1.1 on one connection.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use leveret_net::Stream;
use tokio::sync::watch;

/// Also how long a connection may stay idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_HEAD: usize = 64 << 10;

/// No answer is a page: a browser must not run, frame, guess at or keep one.
const SAFE_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) async fn serve<F: Future<Output = Response>>(
    stream: Stream,
    mut stopping: watch::Receiver<bool>,
    answer: impl Fn(Request) -> F,
) {
    let service = service_fn(|request: Request<_>| {
        let response = answer(request.map(Body::new));
        async {
            let mut response = response.await;
            for (name, value) in SAFE_HEADERS {
                response.headers_mut().insert(name, HeaderValue::from_static(value));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(LARGEST_HEAD)
            .serve_connection(TokioIo::new(stream), service)
    );
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.wait_for(|stop| *stop) => {}
    }
    // The answer that is under way may be the one to the request to stop.
    connection.as_mut().graceful_shutdown();
    _ = connection.await;
}
