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
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio_io_timeout::TimeoutWriter;

const LARGEST_HEAD: usize = 64 << 10;

/// No answer is a page: a browser must not run, frame, guess at or keep one.
const SAFE_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

/// `patience` is how long the client has for a request's head, counted from the last answer, and
/// how long it may take nothing of an answer.
pub(crate) async fn serve<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite,
    patience: Duration,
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
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let stream = pin!(stream);
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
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

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
    use tokio::time::timeout;

    use super::*;

    const BUFFER_BYTES: usize = 1024;
    const REQUEST: &str = "GET / HTTP/1.1\r\n\r\n";

    /// What a client finds that sends `request` and does nothing more until it is dropped.
    async fn left_after(request: &str, answer_bytes: usize) -> String {
        let ((mut client, server), (_stop, stopping)) =
            (duplex(BUFFER_BYTES), watch::channel(false));
        client.write_all(request.as_bytes()).await.unwrap();
        let answer = async |_| "#".repeat(answer_bytes).into_response();
        let serving = serve(server, Duration::from_millis(20), stopping, answer);
        timeout(Duration::from_secs(20), serving).await.expect("the connection should end");
        let mut left = String::new();
        client.read_to_string(&mut left).await.unwrap();
        left
    }

    #[tokio::test]
    async fn a_client_that_is_silent_slow_or_idle_is_dropped() {
        assert_eq!(left_after("", 3).await, "");
        assert_eq!(left_after("GET / HTTP/1.1\r\nHost: ", 3).await, "");
        assert!(left_after(REQUEST, 3).await.ends_with("\r\n###"));
    }

    #[tokio::test]
    async fn a_client_that_stops_reading_is_dropped() {
        assert_eq!(left_after(REQUEST, 10 * BUFFER_BYTES).await.len(), BUFFER_BYTES);
    }
}
