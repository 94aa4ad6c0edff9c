//! The tool `api_call`, which makes one HTTP request with secrets that are given by name.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroU64;

use hushgate_inventory::WarningKind;
use hushgate_inventory::audit::Outcome;
use hushgate_net::{Basic, Request};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::Job;

/// The methods that the tool takes.
pub const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

/// The tool's own arguments.
#[derive(Deserialize)]
pub struct Arguments {
    url: String,
    #[serde(default, deserialize_with = "method")]
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    auth_env_key: Option<String>,
    basic_auth: Option<BasicAuth>,
    timeout_ms: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BasicAuth {
    username: String,
    password_env_key: Option<String>,
}

/// Reads the argument `method`, which must be one of [`METHODS`].
fn method<'d, D: Deserializer<'d>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(deserializer)? {
        Some(method) if !METHODS.contains(&method.as_str()) => Err(de::Error::custom(
            format_args!("method is one of {}", METHODS.join(", ")),
        )),
        method => Ok(method),
    }
}

/// Makes the request, and returns the result, which is not masked yet.
pub fn call(job: &mut Job, arguments: &Arguments) -> Value {
    let request = Request {
        method: arguments.method.clone().unwrap_or_else(|| "GET".to_owned()),
        url: arguments.url.clone(),
        headers: arguments.headers.clone().into_iter().flatten().collect(),
        body: arguments.body.clone().map(String::into_bytes),
        bearer: arguments.auth_env_key.clone().filter(|key| !key.is_empty()),
        basic: arguments.basic_auth.as_ref().map(|basic| Basic {
            username: basic.username.clone(),
            password_key: basic.password_env_key.clone(),
        }),
        timeout: super::timeout(arguments.timeout_ms),
        // The server's environment holds the agent's own credentials.
        may_use_environment: false,
    };

    let resolved = job.resolve(Some(&request.keys()));
    job.warn_of_sources(&[WarningKind::Untrusted]);
    if let Err(failures) = resolved {
        job.set_outcome(Outcome::Failed);
        return failed(failures);
    }
    // The call writes its own line of the audit log.
    job.event = None;

    let outcome = hushgate_net::call(
        &mut job.inventory,
        "api_call",
        &request,
        &mut job.warnings,
        job.is_cancelled,
    );
    match outcome {
        Ok(response) => json!({
            "status": response.status,
            "headers": response.headers,
            "body": String::from_utf8_lossy(&response.body),
        }),
        Err(error) => failed(error),
    }
}

/// Returns the result of a call that got no response.
pub fn failed(reason: impl Display) -> Value {
    json!({"status": 0, "headers": {}, "body": reason.to_string()})
}
