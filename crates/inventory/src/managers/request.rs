//! Describes one run of a manager's tool. Several keys may take their values from it.

use std::sync::{Arc, OnceLock};

use hushgate_core::Secret;
use hushgate_core::managed::{Flavour, Reference};

use crate::files;

/// The text of an env file, as it was when its keys were read.
pub struct FileText {
    text: Secret,
    digest: OnceLock<String>,
}

impl FileText {
    pub fn new(text: &[u8]) -> Arc<Self> {
        Arc::new(Self {
            text: Secret::new(text),
            digest: OnceLock::new(),
        })
    }

    pub fn expose(&self) -> &[u8] {
        self.text.expose()
    }

    /// Returns the text's SHA-256.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| files::digest(self.expose()))
    }
}

/// What a tool is asked for.
#[derive(Clone)]
pub enum Request {
    /// One field, by its `op://` address.
    OnePassword(String),
    /// All the fields at a path.
    Vault(Flavour, String),
    /// A secret, by its name or its ARN.
    AwsSecret(String),
    /// A parameter, by its ARN.
    AwsParameter(String),
    /// All the values of a file. The tool gets the text that was trusted, and never the path.
    Sops(Arc<FileText>),
    /// The output of a program with its arguments, from a trusted config.
    Command(Vec<String>),
}

impl Request {
    /// Returns the request for `reference`, and the field that it wants of the answer.
    pub fn of(reference: Reference) -> (Self, Option<String>) {
        match reference {
            Reference::OnePassword(address) => (Self::OnePassword(address), None),
            Reference::Vault {
                flavour,
                path,
                field,
            } => (Self::Vault(flavour, path), Some(field)),
            Reference::AwsSecret { id, field } => (Self::AwsSecret(id), field),
            Reference::AwsParameter(arn) => (Self::AwsParameter(arn), None),
        }
    }

    /// Returns the manager's name, as `keys` shows it.
    pub fn manager(&self) -> &'static str {
        match self {
            Self::OnePassword(_) => "1password",
            Self::Vault(Flavour::Vault, _) => "vault",
            Self::Vault(Flavour::OpenBao, _) => "openbao",
            Self::AwsSecret(_) | Self::AwsParameter(_) => "aws",
            Self::Sops(_) => "sops",
            Self::Command(_) => "command",
        }
    }

    /// Returns the program that is run.
    pub fn tool(&self) -> &str {
        match self {
            Self::OnePassword(_) => "op",
            Self::Vault(Flavour::Vault, _) => "vault",
            Self::Vault(Flavour::OpenBao, _) => "bao",
            Self::AwsSecret(_) | Self::AwsParameter(_) => "aws",
            Self::Sops(_) => "sops",
            Self::Command(words) => words.first().map_or("", String::as_str),
        }
    }

    /// Returns the program that takes the same arguments, for a user who has only that.
    pub fn other_tool(&self) -> Option<&'static str> {
        match self {
            Self::Vault(Flavour::Vault, _) => Some("bao"),
            Self::Vault(Flavour::OpenBao, _) => Some("vault"),
            _ => None,
        }
    }

    /// Returns the tool's arguments.
    pub fn arguments(&self) -> Vec<&str> {
        match self {
            Self::OnePassword(address) => vec!["read", address],
            // `kv get` would add a second `data` to the path of the HTTP API.
            Self::Vault(_, path) if path.split('/').nth(1) == Some("data") => {
                vec!["read", "-format=json", path]
            }
            Self::Vault(_, path) => vec!["kv", "get", "-format=json", path],
            Self::AwsSecret(id) => aws(&["secretsmanager", "get-secret-value", "--secret-id"], id),
            Self::AwsParameter(arn) => aws(
                &["ssm", "get-parameter", "--with-decryption", "--name"],
                arn,
            ),
            Self::Sops(_) => vec![
                "--decrypt",
                "--input-type=dotenv",
                "--output-type=json",
                "/dev/stdin",
            ],
            Self::Command(words) => words.iter().skip(1).map(String::as_str).collect(),
        }
    }

    /// Returns what the tool reads from its standard input.
    pub fn input(&self) -> Option<Secret> {
        let Self::Sops(file) = self else {
            return None;
        };
        // git may have given the file other line ends than SOPS wrote.
        let mut text = file.expose().to_vec();
        text.retain(|&byte| byte != b'\r');
        Some(Secret::new(text))
    }

    /// Returns a text that is the same for requests which get the same answer.
    pub fn identity(&self) -> String {
        match self {
            Self::Sops(file) => file.digest().to_owned(),
            _ => format!("{:?} {:?}", self.tool(), self.arguments()),
        }
    }
}

/// Returns the arguments of `aws` for `id`, with the region if that is an ARN.
fn aws<'a>(start: &[&'a str], id: &'a str) -> Vec<&'a str> {
    let mut arguments = start.to_vec();
    arguments.extend([id, "--output", "json"]);
    if let Some(region) = id.split(':').nth(3) {
        arguments.extend(["--region", region]);
    }
    arguments
}
