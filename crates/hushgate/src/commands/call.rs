use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use hushgate_connect::Error;
use hushgate_inventory::{Context, Injection, Inventory, WarningKind};
use hushgate_net::{Basic, Request, Response};
use serde_json::json;

use crate::console::{WrongCall, tell, warn};

const LARGEST_BODY: u64 = 64 << 20;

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

pub fn call(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let request = arguments.request()?;
    let mut inventory = Inventory::load(context, Injection::Confined)?;
    warn(&inventory, |warning| warning.kind == WarningKind::Untrusted);
    let mut warnings: Vec<_> = inventory
        .escaping_links()
        .into_iter()
        .map(|link| hushgate_inventory::Error::Escapes(link).to_string())
        .collect();
    let outcome = hushgate_net::call(
        &mut inventory,
        "call",
        &request,
        &mut warnings,
        &AtomicBool::new(false),
    );
    let masker = inventory.masker();
    let masked = |text: &str| masker.text(text).to_string();
    warnings
        .iter()
        .for_each(|warning| tell(format_args!("hushgate: {}", masked(warning))));
    let Response {
        status,
        headers,
        body,
    } = outcome.map_err(|error| match error {
        Error::Invalid(reason) => WrongCall(masked(&reason)).into(),
        error => anyhow!(masked(&error.to_string())),
    })?;
    if arguments.json {
        writeln!(
            io::stdout(),
            "{:#}",
            json!({"status": status, "headers": headers, "body": String::from_utf8_lossy(&body)})
        )?;
    } else {
        io::stdout().write_all(&body)?;
        io::stdout().flush()?;
    }
    anyhow::ensure!(status < 400, "the server answered with status {status}");
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn request(&self) -> anyhow::Result<Request> {
        let header = |line: &String| {
            line.split_once(':')
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let headers = self.headers.iter().map(header).collect::<Option<_>>();
        let body = self.body()?;
        let basic = |pair: &String| match pair.split_once(':') {
            Some((username, key)) => Basic {
                username: username.to_owned(),
                password_key: Some(key.to_owned()).filter(|key| !key.is_empty()),
            },
            None => Basic {
                username: pair.clone(),
                password_key: None,
            },
        };
        Ok(Request {
            method: self
                .method
                .as_deref()
                .unwrap_or(if body.is_some() { "POST" } else { "GET" })
                .to_ascii_uppercase(),
            url: self.url.clone(),
            headers: headers
                .ok_or_else(|| WrongCall("a header is written as 'Name: value'".to_owned()))?,
            body,
            bearer: self.bearer.clone(),
            basic: self.basic.as_ref().map(basic),
            timeout: Duration::from_secs(self.timeout.into()),
            may_use_environment: true,
        })
    }

    fn body(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(path) = &self.data_file else {
            return Ok(self.data.clone().map(String::into_bytes));
        };
        let named = || path.display().to_string();
        let source: Box<dyn Read> = if path.as_os_str() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path).with_context(named)?)
        };
        let mut body = Vec::new();
        source
            .take(LARGEST_BODY + 1)
            .read_to_end(&mut body)
            .with_context(named)?;
        anyhow::ensure!(
            body.len() as u64 <= LARGEST_BODY,
            "{}: larger than 64 MiB, the limit for a request",
            named()
        );
        Ok(Some(body))
    }
}
