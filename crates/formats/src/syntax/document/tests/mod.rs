//! Reads files as their tools write them. In each text, `§1` to `§9` stand for made-up secrets.

mod applications;
mod hosts;
mod languages;
mod limits;
mod restraint;

use std::path::Path;

use data_encoding::BASE64;
use hushgate_core::HostRule;

use crate::classify::{Class, SecretParts};
use crate::syntax::tests::Seeded;
use crate::usage::{CredentialFile, UsedFor};
use crate::{Field, Format};

fn made_up(number: u64) -> String {
    const ALPHABETS: [&[u8]; 3] = [b"BCDFGHJKLMNPQRSTVWXZ", b"bcdfghjkmnpqrstvwxz", b"23456789"];

    let mut random = Seeded(number);
    (0..24)
        .map(|at| ALPHABETS[at % 3])
        .map(|alphabet| char::from(alphabet[random.below(alphabet.len())]))
        .collect()
}

fn filled(template: &str) -> String {
    (1..=9).fold(template.to_owned(), |text, number| {
        text.replace(&format!("§{number}"), &made_up(number))
    })
}

fn emptied(text: &[u8]) -> String {
    (1..=9).fold(
        String::from_utf8_lossy(text).into_owned(),
        |text, number| text.replace(&made_up(number), &format!("§{number}")),
    )
}

fn base64(template: &str) -> String {
    BASE64.encode(filled(template).as_bytes())
}

fn format_of(path: &str) -> Format {
    let path = Path::new(path);
    Format::of_path(path).or(Format::of_syntax(path)).unwrap()
}

fn parts_of(field: &Field) -> SecretParts {
    let value = field.value.expose();
    SecretParts::of_readings(&field.key, value, &field.readings, field.default_class)
}

/// Lists the fields that have a secret, after checking that the text is not broken.
fn secret_fields(format: Format, path: &str, text: &str) -> Vec<Field> {
    let mut parsed = format.parse(Path::new(path), text.as_bytes());
    assert_eq!(parsed.broken_line, None, "{path}");
    parsed
        .fields
        .retain(|field| parts_of(field).class() != Class::Setting);
    parsed.fields
}

fn described(format: Format, path: &str, text: &str) -> Vec<String> {
    let mut described = Vec::new();
    for field in secret_fields(format, path, text) {
        let sign = if field.is_commented_out { "#" } else { "" };
        let written = emptied(&text.as_bytes()[field.span]).replace("\r\n", "\n");
        described.push(format!("{sign}{} {written}", field.name));
    }
    described
}

/// Checks the name of each secret and what is at its span, also with Windows's line ends.
#[track_caller]
fn assert_secrets(path: &str, template: &str, expected: &[&str]) {
    let text = filled(template);
    let format = format_of(path);
    assert_eq!(described(format, path, &text), expected, "{path}");

    let from_windows = text.replace('\n', "\r\n");
    assert_eq!(
        described(format, path, &from_windows),
        expected,
        "{path} with CRLF"
    );
    if !matches!(format, Format::OneValue | Format::KeyFile) {
        let marked = format!("\u{feff}{text}");
        assert_eq!(
            described(format, path, &marked),
            expected,
            "{path} with a mark"
        );
    }
}

/// Lists every text that is masked on the file's account.
fn masked(path: &str, template: &str) -> Vec<String> {
    let mut masked = Vec::new();
    for field in secret_fields(format_of(path), path, &filled(template)) {
        let parts = parts_of(&field);
        masked.extend(parts.secret.iter().map(|(part, _)| emptied(part.expose())));
    }
    masked
}

#[track_caller]
fn assert_masked(path: &str, template: &str, expected: &[&str]) {
    let masked = masked(path, template);
    for text in expected {
        assert!(
            masked.iter().any(|part| part == text),
            "{text} is not among {masked:?}"
        );
    }
}

/// Checks where each secret is used: its web hosts, or `local`, `database` or `gated HOSTS`.
#[track_caller]
fn assert_uses(path: &str, template: &str, expected: &[&str]) {
    let text = filled(template);
    let file = CredentialFile::new(Path::new(path), text.as_bytes());
    let mut uses = Vec::new();
    for field in secret_fields(format_of(path), path, &text) {
        let usage = file.usage_at(&field.span);
        let place = match usage.purpose {
            UsedFor::LocalDatabase => "local".to_owned(),
            UsedFor::SomeDatabase => "database".to_owned(),
            UsedFor::Other if usage.fetches_secrets => {
                assert!(usage.web.is_empty());
                format!("gated {}", HostRule::list(&usage.once_allowed))
            }
            UsedFor::Other => HostRule::list(&usage.web),
        };
        uses.push(format!("{} {place}", field.name).trim_end().to_owned());
    }
    assert_eq!(uses, expected, "{path}");
}
