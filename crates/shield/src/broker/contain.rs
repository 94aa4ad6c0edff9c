//! Keeps a panic in one request from ending anything but that request.

use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;

use hushgate_connect::Error;

/// Runs `work`, and turns a panic into an error that quotes nothing.
pub async fn contained<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let mut work = pin!(work);
    poll_fn(|context| {
        let polled = panic::catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.unwrap_or_else(|_| Poll::Ready(Err(internal_error())))
    })
    .await
}

fn internal_error() -> Error {
    Error::Failed("the broker had an internal error in this request; please report it".to_owned())
}
