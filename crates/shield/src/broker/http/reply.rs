//! The responses that the broker makes itself, for a refusal, a failure or a panic.
//!
//! Security property: a panic ends only its own request, and its message reaches no client.

use std::convert::Infallible;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;

use hushgate_connect::Error;
use hushgate_connect::http::{Body, whole};
use hushgate_platform::debug;
use hushgate_redact::Masker;
use hyper::{Response, StatusCode};

/// Makes a response whose body is `text`.
pub fn text(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(whole(text));
    *response.status_mut() = status;
    response
}

/// Tells the client of `error`, which is masked because it may quote a server.
pub fn refusal(error: &Error, masker: &Masker) -> Response<Body> {
    let status = match error {
        Error::Failed(_) => StatusCode::BAD_GATEWAY,
        Error::Blocked(_) | Error::Invalid(_) => StatusCode::FORBIDDEN,
    };
    text(status, masker.text(&message(error)).to_string())
}

/// Turns the work on one request into its response, whatever goes wrong.
pub async fn always(
    work: impl Future<Output = Response<Body>>,
) -> Result<Response<Body>, Infallible> {
    match contained(async { Ok(work.await) }).await {
        Ok(response) => Ok(response),
        // This is not masked, because the panic may have been the masker's.
        Err(error) => Ok(text(StatusCode::BAD_GATEWAY, message(&error))),
    }
}

/// Runs `work`, and turns a panic into an error that quotes nothing.
pub async fn contained<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let mut work = pin!(work);
    poll_fn(|context| {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.unwrap_or_else(|_| {
            debug!("the work on a request panicked");
            Poll::Ready(Err(internal_error()))
        })
    })
    .await
}

fn message(error: &Error) -> String {
    format!("hushgate: {error}\n")
}

fn internal_error() -> Error {
    Error::Failed("the broker had an internal error in this request; please report it".to_owned())
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use hushgate_redact::{Builder, Role};
    use hyper::Request;
    use hyper::body::Incoming;
    use hyper::server::conn::http1;
    use hyper::service::service_fn;
    use hyper_util::rt::TokioIo;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_panic_in_one_request_is_answered_and_the_connection_goes_on() {
        async fn work(request: Request<Incoming>) -> Response<Body> {
            tokio::task::yield_now().await;
            assert_ne!(request.uri().path(), "/panic", "fakeZq81");
            text(StatusCode::OK, "fine".to_owned())
        }
        let (mut client, server) = tokio::io::duplex(4096);
        let service = service_fn(|request| always(work(request)));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(server), service));

        let requests = "GET /panic HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nconnection: close\r\n\r\n";
        client.write_all(requests.as_bytes()).await.unwrap();
        let mut answers = String::new();
        client.read_to_string(&mut answers).await.unwrap();

        assert!(answers.starts_with("HTTP/1.1 502"), "{answers}");
        assert!(answers.contains("internal error"), "{answers}");
        assert!(answers.ends_with("fine"), "{answers}");
        assert!(!answers.contains("Zq81"), "{answers}");
    }

    #[tokio::test]
    async fn a_failure_that_quotes_a_value_is_masked() {
        let mut masker = Builder::for_programs(Vec::new());
        masker.secret("KEY", b"fakeZq81Lm42Rt07", Role::Value);
        let error = Error::Failed("the server said fakeZq81Lm42Rt07".to_owned());

        let response = refusal(&error, &masker.build());

        assert_eq!(response.status(), StatusCode::BAD_GATEWAY);
        let body = response.collect().await.unwrap().to_bytes();
        let body = String::from_utf8_lossy(&body);
        assert!(
            body.contains("the server said") && !body.contains("Zq81"),
            "{body}"
        );
    }
}
