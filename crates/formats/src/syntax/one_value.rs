//! Reads a file that holds a key or a password and nothing else, going by its name or its folder.
//!
//! Such a folder may also have scripts, notes and binary keys, and those give no value.

use std::path::Path;

use hushgate_core::name;
use hushgate_core::url::UrlParts;

use super::Syntax;
use super::document::{Document, HUGGING_FACE, KAGGLE, Purpose, is_generated};
use super::lines::lines;
use super::spaces;
use super::whole_file::{WholeFile, is_private_key};
use crate::classify::DefaultClass;
use crate::spans::up_to;
use crate::{Endpoint, Endpoints, Field, Language, Scheme};

/// A shorter password is too likely a name of the project's to be hidden everywhere.
const SHORTEST_DECLARED: usize = 8;

/// A line that opens with this many words, and sets nothing among them, is prose.
const WORDS_OF_PROSE: usize = 8;

/// The reader of a file that is one value. The field is named after the file.
pub struct OneValue;

/// The reader of a file such as `api.key`, which has a value only if it is one generated word.
pub struct BareKey;

impl Syntax for OneValue {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        let value = text.trim_ascii();
        if is_private_key(text) {
            return WholeFile.fields(path, text);
        }
        if !is_text(value) || value.starts_with(b"#!") || value.starts_with(b"-----BEGIN") {
            return Vec::new();
        }
        if value.starts_with(b"{") && serde_json::from_slice::<serde_json::Value>(value).is_ok() {
            return document(Language::Json).fields(path, text);
        }
        if value.contains(&b'\n') {
            return of_several_lines(path, text);
        }

        let mut fields = WholeFile.fields(path, text);
        for field in &mut fields {
            describe(path, field);
        }
        fields
    }
}

impl Syntax for BareKey {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let value = text.trim_ascii();
        let is_public = name.to_ascii_lowercase().contains("pub");
        if !name.ends_with(".key") || is_public || !value.is_ascii() || !is_generated(value) {
            return Vec::new();
        }
        OneValue.fields(path, text)
    }
}

fn document(language: Language) -> Document {
    Document {
        language,
        purpose: Purpose::Secrets,
    }
}

fn is_text(value: &[u8]) -> bool {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    !value.is_empty() && !value.iter().any(is_control)
}

/// Says what the file at `path` tells of its only `field`.
fn describe(path: &Path, field: &mut Field) {
    let name = field.name.trim_start_matches('.').to_owned();
    field.key = name.strip_suffix(".txt").unwrap_or(&name).to_owned();
    field.endpoints = usual_servers(path);
    field.name = match path.parent().and_then(Path::file_name) {
        Some(folder) if name == "token" || name == "access_token" => {
            format!(
                "{}.{name}",
                folder.to_string_lossy().trim_start_matches('.')
            )
        }
        _ => name,
    };

    let value = field.value.expose();
    let hint = name::hint(field.key.as_bytes());
    if UrlParts::parse(value).is_some() {
        field.default_class = DefaultClass::Secret;
        field.endpoints = Endpoint::of_https_url(value).into();
    } else if !hint.is_secret() {
        // `db_user` is beside `db_password`.
        field.default_class = DefaultClass::Secret;
    } else if value.len() < SHORTEST_DECLARED {
        field.default_class = DefaultClass::Credential;
    }
}

/// Reads the settings in `text`, and each line that is a generated word, as age's keys are.
fn of_several_lines(path: &Path, text: &[u8]) -> Vec<Field> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut fields = Vec::new();
    for line in lines(text).filter(|line| !line.is_blank() && !line.is_comment()) {
        let is_assignment = line
            .trimmed
            .windows(2)
            .any(|pair| pair[0] == b'=' && pair[1] != b'=');
        if is_assignment || !is_generated(line.trimmed) {
            return of_settings(path, text);
        }
        let name = match fields.len() {
            0 => name.to_string(),
            before => format!("{name}.{}", before + 1),
        };
        let span = line.span_of(line.trimmed);
        fields.push(Field::new(
            name,
            line.trimmed,
            span,
            DefaultClass::Credential,
        ));
    }
    fields
}

/// Reads `text` as INI. Among prose, a value is a secret only by its name or its shape.
fn of_settings(path: &Path, text: &[u8]) -> Vec<Field> {
    let mut reader = document(Language::Ini);
    for line in lines(text).filter(|line| !line.is_comment()) {
        if spaces::words(up_to(line.trimmed, b"=:")).count() >= WORDS_OF_PROSE {
            reader.purpose = Purpose::Settings;
        }
    }
    reader.fields(path, text)
}

/// Lists the servers of the tool that keeps its login at `path`.
fn usual_servers(path: &Path) -> Endpoints {
    let (scheme, hosts) = if path.ends_with(".vault-token") || path.ends_with(".bao-token") {
        (Scheme::SecretStore, &[""][..])
    } else if path.ends_with("huggingface/token") || path.ends_with(".huggingface/token") {
        (Scheme::Https, HUGGING_FACE)
    } else if path.ends_with(".kaggle/access_token") {
        (Scheme::Https, KAGGLE)
    } else {
        return Endpoints::default();
    };
    hosts
        .iter()
        .map(|host| Endpoint::new(scheme, host))
        .collect()
}
