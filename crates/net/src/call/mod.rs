//! Makes one call for an agent, and records it in the audit log.
//!
//! `headers` fills in the values, `chain` sends each `hop` of the redirects once `permission`
//! allows it, and `masking` makes the response safe to show.

mod chain;
mod headers;
mod hop;
mod masking;
mod permission;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hushgate_connect::network::System;
use hushgate_connect::{Error, block_on};
use hushgate_core::name::placeholders;
use hushgate_inventory::Inventory;
use hushgate_inventory::audit::{Event, Outcome};

/// How often a call looks whether it has been cancelled.
const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// An HTTP request that names its secrets by their keys.
#[derive(Default)]
pub struct Request {
    /// The method, such as `GET`.
    pub method: String,
    /// An http or https URL, which is sent as it is written.
    pub url: String,
    /// The names and values of headers. `{{KEY}}` in a value stands for that key's value.
    pub headers: Vec<(String, String)>,
    /// The body, which is sent as it is written.
    pub body: Option<Vec<u8>>,
    /// The key of a Bearer token.
    pub bearer: Option<String>,
    /// The login for Basic authentication, which cannot go with `bearer`.
    pub basic: Option<Basic>,
    /// The time allowed for the whole call, with its redirects and its body.
    pub timeout: Duration,
    /// Whether a key may come from the environment, and not only from an env file.
    pub may_use_environment: bool,
}

impl Request {
    /// Lists the keys whose values the request is to carry.
    #[doc(hidden)]
    pub fn keys(&self) -> Vec<String> {
        let mut keys = Vec::from_iter(self.bearer.clone());
        for (_, template) in &self.headers {
            keys.extend(placeholders(template).map(str::to_owned));
        }
        if let Some(basic) = &self.basic {
            keys.extend(placeholders(&basic.username).map(str::to_owned));
            keys.extend(basic.password_key.clone());
        }
        keys
    }
}

/// A login for Basic authentication.
#[derive(Clone)]
pub struct Basic {
    /// The user's name, which may hold `{{KEY}}`.
    pub username: String,
    /// The key of the password. Without one, the password is empty.
    pub password_key: Option<String>,
}

/// The last response of a call. All of it is masked.
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, by their names in lower case. Repeated ones are joined with commas.
    pub headers: BTreeMap<String, String>,
    /// The body, which is no longer compressed.
    pub body: Vec<u8>,
}

/// Makes a call, blocks until it is done, and logs it under the name `tool`.
///
/// An error or a warning is not masked yet.
pub fn call(
    inventory: &mut Inventory,
    tool: &str,
    request: &Request,
    warnings: &mut Vec<String>,
    is_cancelled: &AtomicBool,
) -> Result<Response, Error> {
    let mut event = Event::new(tool, Outcome::Failed);
    let started = Instant::now();

    let work = chain::follow(&System, inventory, request, warnings, &mut event);
    let outcome =
        block_on(until_stopped(work, request.timeout, is_cancelled)).map_err(Error::failed)?;

    event.outcome = match &outcome {
        Ok(Response {
            status: 200..300, ..
        }) => Outcome::Done,
        Err(Error::Blocked(_)) => Outcome::Refused,
        Err(_) if is_cancelled.load(Ordering::Relaxed) => Outcome::Cancelled,
        Err(_) if started.elapsed() >= request.timeout => Outcome::TimedOut,
        Ok(_) | Err(_) => Outcome::Failed,
    };
    event.record(inventory.context(), &inventory.masker());
    outcome
}

/// Runs `work` until it ends, its time is up, or it is cancelled.
async fn until_stopped(
    work: impl Future<Output = Result<Response, Error>>,
    timeout: Duration,
    is_cancelled: &AtomicBool,
) -> Result<Response, Error> {
    tokio::select! {
        outcome = work => outcome,
        () = tokio::time::sleep(timeout) => {
            Err(Error::Failed(format!("timed out after {} ms", timeout.as_millis())))
        }
        () = cancellation(is_cancelled) => Err(Error::Failed("cancelled".to_owned())),
    }
}

/// Waits until `is_cancelled` is set.
async fn cancellation(is_cancelled: &AtomicBool) {
    while !is_cancelled.load(Ordering::Relaxed) {
        tokio::time::sleep(CANCEL_CHECK).await;
    }
}

#[cfg(test)]
mod tests;
