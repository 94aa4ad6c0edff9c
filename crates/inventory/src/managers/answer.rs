//! Takes a value from a tool's output, or says why there is none.
//!
//! Security property: a [`Problem`] is made of fixed words. A tool's own message may hold a value,
//! so it only chooses among them.

use std::path::Path;

use hushgate_core::{Secret, managed};
use hushgate_formats::dotenv::{self, Quote};
use hushgate_formats::holds;
use hushgate_redact::marker;
use serde_json::Value;
use zeroize::Zeroizing;

use super::Request;
use super::process::{Finished, Stopped};
use super::session::TIME_LIMIT;

/// A reason that tools give for failing.
struct Cause {
    /// What they print for it, in lower case.
    signs: &'static [&'static str],
    words: &'static str,
    is_general: bool,
}

const CAUSES: [Cause; 6] = [
    Cause {
        signs: &[
            "not currently signed in",
            "not signed in",
            "no accounts configured",
            "authorization prompt dismissed",
            "unable to locate credentials",
            "expiredtoken",
            "token has expired",
            "invalid token",
            "missing client token",
            "vault is sealed",
            "vault is locked",
            "not logged in",
        ],
        words: "is locked or not logged in",
        is_general: true,
    },
    Cause {
        signs: &["connection refused", "no such host", "could not connect"],
        words: "cannot reach its server",
        is_general: false,
    },
    Cause {
        signs: &["failed to get the data key", "no secret key"],
        words: "has no key that decrypts it",
        is_general: false,
    },
    Cause {
        signs: &[
            "mac mismatch",
            "does not match sops",
            "could not decrypt value",
        ],
        words: "finds that the file was changed without it",
        is_general: false,
    },
    Cause {
        signs: &["permission denied", "accessdenied"],
        words: "may not read it, or is not logged in",
        is_general: false,
    },
    Cause {
        signs: &[
            "no value found",
            "notfound",
            "isn't an item",
            "isn't a vault",
            "does not have a field",
            "is not in the password store",
        ],
        words: "finds no such secret",
        is_general: false,
    },
];

/// What tools print in place of a value that they lack or hide.
const NO_VALUES: [&[u8]; 3] = [b"null", b"None", b"undefined"];
const CONCEALED: [&str; 3] = ["[use 'op ", "<concealed by 1Password>", marker::OPENING];

/// How the lines of a folder's listing start, which `pass show FOLDER` prints with status 0.
const BRANCHES: [&str; 4] = ["\n├── ", "\n└── ", "\n|-- ", "\n`-- "];

/// Linux starts no program with a longer variable.
const LONGEST_VALUE: usize = 127 << 10;

/// Why a tool gave no value.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The words that follow the tool's name.
    pub words: String,
    /// Whether any other request to the tool would fail too.
    pub is_general: bool,
}

impl Problem {
    /// Describes a problem with one request.
    pub fn new(words: impl Into<String>) -> Self {
        Self {
            words: words.into(),
            is_general: false,
        }
    }

    /// Describes a problem with the tool itself.
    pub fn general(words: impl Into<String>) -> Self {
        Self {
            is_general: true,
            ..Self::new(words)
        }
    }
}

/// Describes a tool that did not run to its end.
pub fn stopped(why: Stopped) -> Problem {
    match why {
        Stopped::TimedOut => Problem::general(format!(
            "did not answer within {} seconds; unlock it first",
            TIME_LIMIT.as_secs()
        )),
        Stopped::Cancelled => Problem::general("was cancelled"),
        Stopped::TooMuchOutput => Problem::new("printed more than 8 MiB"),
        Stopped::Failed(error) => Problem::general(format!("could not be run ({})", error.kind())),
    }
}

/// Describes a tool that ended with a failure.
pub fn refused(finished: &Finished) -> Problem {
    let status = finished.status;
    let complaints = Zeroizing::new(finished.complaints.to_ascii_lowercase());
    for cause in &CAUSES {
        let mut signs = cause.signs.iter();
        if signs.any(|sign| holds(&complaints, sign.as_bytes())) {
            return Problem {
                words: format!("{} ({status})", cause.words),
                is_general: cause.is_general,
            };
        }
    }
    Problem::new(format!(
        "failed ({status}); run it yourself to see its message"
    ))
}

/// Returns the value, or its `field`, in the `output` of `request`.
pub fn value_in(request: &Request, field: Option<&str>, output: &[u8]) -> Result<Secret, Problem> {
    let value = match request {
        Request::OnePassword(_) => printed(output)?,
        Request::Command(words) => of_command(words, output)?,
        Request::Vault(..) => field_of(vault_fields(&json(output)?), field)?,
        Request::AwsSecret(_) => aws_secret(&json(output)?, field)?,
        Request::AwsParameter(_) => field_of(&json(output)?["Parameter"], Some("Value"))?,
        Request::Sops(_) => unquoted(sops_value(&json(output)?, field)?),
    };

    let bytes = value.expose();
    let is_concealed = CONCEALED
        .iter()
        .any(|start| bytes.starts_with(start.as_bytes()));
    // An ARN is a value like any other, which a team may well keep in a manager.
    let is_reference = managed::Reference::parse(bytes).is_some() && !bytes.starts_with(b"arn:");
    if is_concealed || is_reference || managed::is_ciphertext(bytes) {
        return Err(Problem::new(
            "gave a reference, a ciphertext or a hidden text in place of the value",
        ));
    }
    if bytes.contains(&0) || bytes.len() > LONGEST_VALUE {
        return Err(Problem::new(
            "gave a value that no variable can hold: it has a zero byte, or more than 127 KiB",
        ));
    }
    Ok(value)
}

/// Returns a value that was printed with one line end after it.
fn printed(output: &[u8]) -> Result<Secret, Problem> {
    let value = match output {
        [value @ .., b'\r', b'\n'] | [value @ .., b'\n'] => value,
        value => value,
    };
    if value.trim_ascii().is_empty() || NO_VALUES.contains(&value) {
        return Err(Problem::new("printed no value"));
    }
    Ok(Secret::new(value))
}

/// Returns the value that the command with these `words` has printed.
fn of_command(words: &[String], output: &[u8]) -> Result<Secret, Problem> {
    let program = Path::new(words.first().map_or("", String::as_str));
    let is_pass = program.ends_with("pass") || program.ends_with("gopass");
    let first_line = output.split_inclusive(|&byte| byte == b'\n').next();
    let first_line = first_line.unwrap_or_default();

    let entry = words.last().map_or("", |word| word.trim_end_matches('/'));
    let is_heading = is_pass && first_line.trim_ascii() == entry.as_bytes();
    if is_heading || BRANCHES.iter().any(|sign| holds(output, sign.as_bytes())) {
        return Err(Problem::new("printed a folder's listing, and not a value"));
    }

    // In pass, the lines after the first are notes.
    let spans_lines = output.starts_with(b"-----BEGIN ") || first_line.trim_ascii() == b"{";
    if is_pass && !spans_lines {
        return printed(first_line);
    }
    printed(output)
}

fn json(output: &[u8]) -> Result<Value, Problem> {
    // The parser's error may quote its input.
    serde_json::from_slice(output).map_err(|_| Problem::new("gave something other than JSON"))
}

/// Returns the fields of Vault's `answer`. Version 2 of its store has them one level deeper.
fn vault_fields(answer: &Value) -> &Value {
    let data = &answer["data"];
    if data["metadata"].is_object() && data.get("data").is_some() {
        &data["data"]
    } else {
        data
    }
}

fn aws_secret(answer: &Value, field: Option<&str>) -> Result<Secret, Problem> {
    let Some(text) = answer["SecretString"].as_str() else {
        return Err(Problem::new("gave a secret that is not text"));
    };
    match field {
        Some(_) => field_of(&json(text.as_bytes())?, field),
        None => Ok(Secret::new(text)),
    }
}

fn field_of(object: &Value, field: Option<&str>) -> Result<Secret, Problem> {
    match &object[field.unwrap_or_default()] {
        Value::Null => Err(Problem::new("gave a secret that has no such field")),
        Value::String(text) => Ok(Secret::new(text.as_str())),
        other => Ok(Secret::new(other.to_string())),
    }
}

/// Returns the value of `key` in SOPS's `answer`, whose names are all that stood before the `=`.
fn sops_value(answer: &Value, key: Option<&str>) -> Result<Secret, Problem> {
    for written in answer.as_object().into_iter().flat_map(|all| all.keys()) {
        let words: Vec<&str> = written.split_whitespace().collect();
        if let [name] | ["export", name] = words[..]
            && Some(name) == key
        {
            return field_of(answer, Some(written));
        }
    }
    field_of(answer, key)
}

/// Takes off the quotes that a value had in its env file, which SOPS encrypts with it.
fn unquoted(value: Secret) -> Secret {
    let line = Zeroizing::new([b"K=", value.expose()].concat());
    let entries = dotenv::parse(&line);
    let [entry] = entries.as_slice() else {
        return value;
    };
    let is_quoted = Quote::Single == entry.value.quote || Quote::Double == entry.value.quote;
    if !is_quoted || !matches!(value.expose(), [b'"' | b'\'', ..]) {
        return value;
    }
    Secret::new(entry.value.literal())
}

#[cfg(test)]
mod tests {
    use hushgate_core::managed::Flavour;

    use super::*;
    use crate::managers::FileText;

    fn value(request: &Request, field: Option<&str>, output: &str) -> Option<String> {
        let value = value_in(request, field, output.as_bytes()).ok()?;
        Some(String::from_utf8_lossy(value.expose()).into_owned())
    }

    fn command(words: &str) -> Request {
        Request::Command(words.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn output_that_only_looks_like_a_value_is_refused() {
        for output in [
            "",
            "\n",
            "null\n",
            "None\n",
            "op://a/b/c\n",
            "[use 'op item get abc --reveal' to reveal]\n",
            "[REDACTED:KEY]\n",
            "shop\n└── key\n",
            "ENC[AES256_GCM,data:Nw==,iv:Kx5R,tag:Ms2B,type:str]",
            "a\0b",
        ] {
            assert_eq!(value(&command("tool"), None, output), None, "{output}");
        }
        assert_eq!(value(&command("pass show shop/"), None, "shop\n"), None);
    }

    #[test]
    fn only_one_line_end_is_dropped_and_only_pass_has_notes() {
        let tool = command("tool");
        assert_eq!(value(&tool, None, " a \r\n").unwrap(), " a ");
        assert_eq!(value(&tool, None, "a\nb\n\n").unwrap(), "a\nb\n");

        let pass = command("/usr/bin/pass show x");
        assert_eq!(value(&pass, None, "a\nuser: me\n").unwrap(), "a");
        let block = "-----BEGIN X-----\nAAAA\n-----END X-----";
        assert_eq!(value(&pass, None, block).unwrap(), block);
    }

    #[test]
    fn a_field_is_found_in_both_versions_of_vaults_store() {
        let vault = Request::Vault(Flavour::Vault, "a/b".to_owned());
        for (answer, expected) in [
            (r#"{"data": {"k": 5}}"#, Some("5")),
            (
                r#"{"data": {"data": {"k": "v"}, "metadata": {}}}"#,
                Some("v"),
            ),
            (r#"{"data": {"data": null, "metadata": {}}}"#, None),
            ("[]", None),
        ] {
            assert_eq!(value(&vault, Some("k"), answer).as_deref(), expected);
        }
    }

    #[test]
    fn a_sops_value_loses_only_the_quotes_around_it() {
        let sops = Request::Sops(FileText::new(b""));
        for (written, expected) in [
            (r#""a \"b\" ${C}""#, r#"a "b" ${C}"#),
            ("'a\nb' # note", "a\nb"),
            ("a #b", "a #b"),
            ("'a", "'a"),
        ] {
            let answer = serde_json::json!({"K": written}).to_string();
            assert_eq!(value(&sops, Some("K"), &answer).unwrap(), expected);
        }
    }
}
