//! `hushgate call`, which makes one HTTP request with a secret.
//!
//! This has its arguments and its output. [`hushgate_net::call`] decides where a value may go, and
//! masks the response.
//!
//! Security property: warnings and errors may quote the request or the server, so they are masked.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use hushgate_connect::Error;
use hushgate_inventory::managers::{Demand, Session};
use hushgate_inventory::{Context, Injection, Inventory, WarningKind};
use hushgate_net::{Basic, Request, Response};
use hushgate_redact::Masker;
use serde_json::json;

use crate::console::{tell, warn, wrong_call};

/// The most bytes that `--data-file` may have.
const LARGEST_BODY: u64 = 64 << 20;

/// The lowest HTTP status for which the command fails.
const FIRST_ERROR_STATUS: u16 = 400;

/// The arguments of `hushgate call`.
#[derive(clap::Args)]
pub struct Arguments {
    url: String,
    /// By default GET, or POST with a body
    #[arg(long, short = 'X')]
    method: Option<String>,
    /// {{KEY}} in the value becomes that key's value; may be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// The body
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    data: Option<String>,
    /// Read the body from a file, or with - from standard input
    #[arg(long, value_name = "FILE", conflicts_with = "data")]
    data_file: Option<PathBuf>,
    /// Send this key's value as a Bearer token
    #[arg(long, value_name = "KEY")]
    bearer: Option<String>,
    /// Basic authentication: a user's name, which may hold {{KEY}}, and the key of the password
    #[arg(long, value_name = "USER[:KEY]", conflicts_with = "bearer")]
    basic: Option<String>,
    /// For the whole call
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Print the status, the headers and the body as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    /// Returns the request, in which secrets are only named.
    fn request(&self) -> anyhow::Result<Request> {
        let body = match &self.data_file {
            Some(path) => Some(read_body(path)?),
            None => self.data.clone().map(String::into_bytes),
        };
        let method = match &self.method {
            Some(method) => method.to_ascii_uppercase(),
            None if body.is_some() => "POST".to_owned(),
            None => "GET".to_owned(),
        };

        let mut headers = Vec::new();
        for line in &self.headers {
            let Some((name, value)) = line.split_once(':') else {
                return Err(wrong_call("a header is written as 'Name: value'"));
            };
            headers.push((name.to_owned(), value.to_owned()));
        }

        Ok(Request {
            method,
            url: self.url.clone(),
            headers,
            body,
            bearer: self.bearer.clone(),
            basic: self.basic.as_deref().map(parse_basic),
            timeout: Duration::from_secs(self.timeout.into()),
            may_use_environment: true,
        })
    }
}

/// Sends the request, and prints the masked response.
pub fn call(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let request = arguments.request()?;
    let mut inventory = Inventory::load(context, Injection::Confined)?;
    let keys = request.keys();
    let demand = Demand {
        only: Some(&keys),
        ..Demand::default()
    };
    let resolved = inventory.resolve_references(&Session::default(), demand);
    warn(&inventory, |warning| warning.kind == WarningKind::Untrusted);
    resolved?;

    let response = send(&mut inventory, &request)?;
    if arguments.json {
        print_json(&response)?;
    } else {
        print_body(&response.body)?;
    }

    let status = response.status;
    ensure!(
        status < FIRST_ERROR_STATUS,
        "the server answered with status {status}"
    );
    Ok(ExitCode::SUCCESS)
}

/// Parses the `USER[:KEY]` of `--basic`.
fn parse_basic(text: &str) -> Basic {
    let (username, key) = text.split_once(':').unwrap_or((text, ""));
    let password_key = match key {
        "" => None,
        key => Some(key.to_owned()),
    };
    Basic {
        username: username.to_owned(),
        password_key,
    }
}

/// Reads the body from a file, or from standard input if `path` is `-`.
fn read_body(path: &Path) -> anyhow::Result<Vec<u8>> {
    let name = path.display();
    let source: Box<dyn Read> = if path.as_os_str() == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| name.to_string())?)
    };

    let mut body = Vec::new();
    source
        .take(LARGEST_BODY + 1)
        .read_to_end(&mut body)
        .with_context(|| name.to_string())?;
    ensure!(
        body.len() as u64 <= LARGEST_BODY,
        "{name}: larger than 64 MiB, the limit for a request"
    );
    Ok(body)
}

/// Sends the request, and prints its warnings whether it succeeds or not.
fn send(inventory: &mut Inventory, request: &Request) -> anyhow::Result<Response> {
    let mut warnings = Vec::new();
    for link in inventory.escaping_links() {
        warnings.push(hushgate_inventory::Error::Escapes(link).to_string());
    }
    let is_cancelled = AtomicBool::new(false);
    let outcome = hushgate_net::call(inventory, "call", request, &mut warnings, &is_cancelled);

    // The call may have added secrets to the inventory, so the masker is made after it.
    let masker = inventory.masker();
    for warning in &warnings {
        tell(format_args!("hushgate: {}", masker.text(warning)));
    }
    outcome.map_err(|error| masked_error(&masker, error))
}

fn masked_error(masker: &Masker, error: Error) -> anyhow::Error {
    match error {
        Error::Invalid(reason) => wrong_call(masker.text(&reason)),
        error => anyhow!(masker.text(&error.to_string()).to_string()),
    }
}

/// Prints `body` exactly. On a terminal it ends the last line, so that what follows has its own.
fn print_body(body: &[u8]) -> io::Result<()> {
    let mut out = io::stdout();
    out.write_all(body)?;
    if out.is_terminal() && !body.is_empty() && !body.ends_with(b"\n") {
        out.write_all(b"\n")?;
    }
    out.flush()
}

fn print_json(response: &Response) -> io::Result<()> {
    let described = json!({
        "status": response.status,
        "headers": response.headers,
        "body": String::from_utf8_lossy(&response.body),
    });
    writeln!(io::stdout(), "{described:#}")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::console::is_wrong_call;

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        arguments: Arguments,
    }

    fn request(options: &[&str]) -> anyhow::Result<Request> {
        let words = ["call", "https://api.example.com/"].iter().chain(options);
        CommandLine::try_parse_from(words)?.arguments.request()
    }

    #[test]
    fn the_method_follows_the_body_unless_it_is_given() {
        assert_eq!(request(&[]).unwrap().method, "GET");
        assert_eq!(request(&["-d", ""]).unwrap().method, "POST");
        assert_eq!(request(&["-d", "a", "-X", "put"]).unwrap().method, "PUT");
    }

    #[test]
    fn a_header_is_split_at_its_first_colon() {
        let headers = request(&["-H", "Link:a:b"]).unwrap().headers;

        assert_eq!(headers, [("Link".to_owned(), "a:b".to_owned())]);
    }

    #[test]
    fn a_header_without_a_colon_is_refused_and_not_repeated() {
        let error = request(&["-H", "Bearer abc"]).err().unwrap();

        assert!(is_wrong_call(&error));
        assert!(!error.to_string().contains("abc"));
    }

    #[test]
    fn the_key_of_a_basic_login_is_optional() {
        for (text, key) in [("me:KEY", Some("KEY")), ("me:", None), ("me", None)] {
            let basic = parse_basic(text);

            assert_eq!(basic.username, "me");
            assert_eq!(basic.password_key.as_deref(), key);
        }
    }
}
