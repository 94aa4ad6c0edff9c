//! Finds the secrets in one source, each with the key that it is under and the hosts beside it.
//!
//! The fields of a source say what its values are, and what each is for. Where to hide them is
//! found by searching the whole text (`hits`), so that a copy in a comment or in another form is
//! hidden too. `environment` does the same for variables. In a file of settings, `fields` and
//! `forms` see to it that the text still parses with its stand-ins.
//!
//! Security property: the key comes from where a secret stands, and never from a value that was
//! expanded, so `A=${B}` lends B none of A's hosts.

mod environment;
mod fields;
mod forms;
mod hits;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use hushgate_core::{HostRule, Secret};
use hushgate_formats::classify::{self, Class};
use hushgate_formats::spans::line_around;
use hushgate_formats::usage::{CredentialFile, InferredUse, UsedFor, Variable};
use hushgate_formats::{Field, Format, Language};
use hushgate_inventory::kept::is_edited_by_field;
use hushgate_inventory::{Error, Key, files, sealed};
use hushgate_redact::stand_in;
use zeroize::Zeroizing;

pub use self::forms::Form;
use self::hits::joined;
use super::StandIns;
use super::copies::CopyMatcher;
use super::finder::Hit;

/// Bounds how much of a token before its secret part is taken for its prefix.
const LONGEST_PREFIX: usize = 32;

/// Bounds how far before a secret its name is looked for.
const FARTHEST_NAME: usize = 200;

/// The setting of git that only names a key, or has its public half.
const GITS_KEY_ID: &str = "user.signingkey";

/// A source or a variable, with the secrets in it.
pub struct ScannedFile {
    /// The text as UTF-8, with each sealed value in place of its stand-in.
    pub text: Zeroizing<Vec<u8>>,
    /// The secrets in the order of the text. No two overlap.
    pub occurrences: Vec<Occurrence>,
    /// Whether it is an env file, and not another source or a variable.
    pub is_env_file: bool,
}

/// One secret at one place of a text.
pub struct Occurrence {
    /// Where it is, without its public prefix.
    pub range: Range<usize>,
    /// The key that it is under. It is empty in the comments and stray lines of an env file.
    pub key: String,
    /// The secret as a program reads it.
    pub value: Secret,
    /// The secret as it is written there.
    pub raw: Secret,
    /// The letters and digits that precede it in its token.
    pub prefix: Vec<u8>,
    /// The web hosts that its URL or its credential file names.
    pub hosts: Vec<HostRule>,
    /// What its surroundings say that it is for.
    pub used_for: UsedFor,
    /// Whether it is too common to be hidden anywhere but in its place.
    pub is_weak: bool,
    /// How it is written.
    pub form: Form,
    /// The hosts that its file names, if it is a login that can fetch other secrets.
    pub once_allowed: Option<Vec<HostRule>>,
}

impl Occurrence {
    /// Describes a `hit` in `text` that stands under `key`.
    fn new(text: &[u8], hit: Hit, key: &str, used_for: UsedFor, hosts: Vec<HostRule>) -> Self {
        let start = hit.range.start;
        let prefix_length = text[..start]
            .iter()
            .rev()
            .take(LONGEST_PREFIX)
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        Self {
            key: key.to_owned(),
            raw: Secret::new(&text[hit.range.clone()]),
            prefix: text[start - prefix_length..start].to_vec(),
            hosts,
            used_for,
            is_weak: classify::is_weak(key, hit.value.expose()),
            range: hit.range,
            value: hit.value,
            form: Form::Text,
            once_allowed: None,
        }
    }
}

impl StandIns {
    /// Finds the secrets in a source, with the copies of other sources' values.
    pub(super) fn scan_file(&self, path: &Path, bytes: &[u8]) -> Result<ScannedFile, Error> {
        let copies = self.copy_matcher();
        self.scan_text(path, self.unsealed(path, bytes), Some(&copies))
    }

    /// Finds the secrets in a source as a later run would if no other source were left.
    pub(super) fn scan_alone(&self, path: &Path, bytes: &[u8]) -> Result<ScannedFile, Error> {
        self.scan_text(path, self.unsealed(path, bytes), None)
    }

    /// Finds the secrets in a source's `text`, and with `copies` those of other sources too.
    pub(super) fn scan_text(
        &self,
        path: &Path,
        text: Zeroizing<Vec<u8>>,
        copies: Option<&CopyMatcher>,
    ) -> Result<ScannedFile, Error> {
        let env_format = self.format(path).filter(|format| format.is_env_file());
        let keys = self.keys_of(path, &text)?;
        let mut hits = self.hits_in_source(&keys, &text, copies);
        // What was covered here before the file became a source stays hidden.
        if let Some(found) = copies.and_then(|_| self.found_matcher(path)) {
            hits = joined(hits, hits::copies_as_hits(&text, found.copies(&text)));
        }

        let mut occurrences = match env_format {
            Some(format) => self.in_env_file(path, &text, &format.fields(path, &text), &keys, hits),
            None => self.in_other_source(path, &text, &keys, hits),
        };
        mark_weak(&mut occurrences, &keys);
        if self.format(path) == Some(Format::Settings(Language::Ini)) && !self.is_inside(path) {
            occurrences.retain(|found| !found.key.eq_ignore_ascii_case(GITS_KEY_ID));
        }
        // The stand-in of a number or of base64 has no mark by which the masker would pass it by.
        occurrences.retain(|found| !self.is_kept_stand_in(path, found));
        Ok(ScannedFile {
            text,
            occurrences,
            is_env_file: env_format.is_some(),
        })
    }

    /// Describes the `hits` in a source that is no env file.
    fn in_other_source(
        &self,
        path: &Path,
        text: &[u8],
        keys: &[Key],
        mut hits: Vec<Hit>,
    ) -> Vec<Occurrence> {
        let format = self.format(path).unwrap_or(Format::Unknown);
        let file = CredentialFile::in_format(format, path, text);
        let is_structured = is_edited_by_field(format, path);
        if is_structured && (!keys.is_empty() || !hits.is_empty()) {
            hits = fields::fitted(text, &format.fields(path, text), keys, hits);
        }

        let mut occurrences = Vec::new();
        for hit in hits {
            let field = file.field_at(&hit.range);
            let is_files_own = keys.iter().any(|key| key.name == hit.label);
            let key = match (field, name_before(text, &hit.range)) {
                (Some(field), _) if is_structured => field.name.clone(),
                (_, Some(name)) if !is_files_own => name,
                _ => hit.label.clone(),
            };
            let usage = file.usage_at(&hit.range);
            let mut occurrence = Occurrence::new(text, hit, &key, usage.purpose, usage.web);
            if usage.fetches_secrets || self.sources.opens_secrets(path) {
                let mut hosts = usage.once_allowed;
                hosts.append(&mut occurrence.hosts);
                occurrence.once_allowed = Some(hosts);
            }

            match field {
                Some(field) if is_structured => {
                    self.refine(path, &mut occurrence, text, field, keys)
                }
                // Docker takes its login apart before it sends it.
                Some(field) if forms::is_login(field) && field.span == occurrence.range => {
                    self.decode(&mut occurrence, field, keys);
                }
                _ => {}
            }
            let span = field.map_or(&occurrence.range, |field| &field.span);
            if is_structured && has_types(format) && fields::is_bare_number(text, span) {
                occurrence.form = Form::Number;
            }
            occurrences.push(occurrence);
        }
        occurrences
    }

    /// Adds what the `field` of a file of settings tells of an `occurrence` in it.
    fn refine(
        &self,
        path: &Path,
        occurrence: &mut Occurrence,
        text: &[u8],
        field: &Field,
        keys: &[Key],
    ) {
        let url = Variable {
            key: "",
            value: field.value.expose(),
        };
        if self.purpose_in(path, url, occurrence.raw.expose(), &[]) == UsedFor::LocalDatabase {
            occurrence.used_for = UsedFor::LocalDatabase;
        } else if self.is_in_compose_service(path, field) {
            // Only Compose reads it here, but that is no reason to hide it from a program's file.
            occurrence.used_for = UsedFor::SomeDatabase;
        }

        if field.is_base64 && occurrence.range == fields::trimmed(text, field.span.clone()) {
            self.decode(occurrence, field, keys);
        }
    }

    /// Tells whether `field` sets the password of a database in a Compose file.
    fn is_in_compose_service(&self, path: &Path, field: &Field) -> bool {
        let Some(name) = field.name.strip_prefix("services.") else {
            return false;
        };
        let Some((service, setting)) = name.split_once(".environment.") else {
            return false;
        };
        // An entry of a list has its position for a name, and the variable in its value.
        let entry = String::from_utf8_lossy(field.value.expose());
        let variable = match entry.split_once('=') {
            Some((variable, _)) if setting.parse::<usize>().is_ok() => variable,
            _ => setting.rsplit('.').next().unwrap_or(setting),
        };
        self.is_compose_password(path, &format!("{service}.{variable}"))
    }

    /// Returns the keys in a source's `text`.
    pub(super) fn keys_of(&self, path: &Path, text: &[u8]) -> Result<Vec<Key>, Error> {
        match self.format(path) {
            // Its includes are not followed, since an agent may have written them.
            Some(Format::MySql) => self.inventory.keys_in(path, text, Format::Fields),
            Some(format) => self.inventory.keys_in(path, text, format),
            None => Ok(Vec::new()),
        }
    }

    /// Returns the text of a source, with each sealed value in place of its stand-in.
    fn unsealed(&self, path: &Path, bytes: &[u8]) -> Zeroizing<Vec<u8>> {
        let text = files::decode_source(bytes);
        sealed::open(
            &self.inventory.sealed,
            self.inventory.context(),
            path,
            &text,
        )
    }

    /// Describes the `hits` in an env file by the `fields` that they are in.
    fn in_env_file(
        &self,
        path: &Path,
        text: &[u8],
        fields: &[Field],
        keys: &[Key],
        hits: Vec<Hit>,
    ) -> Vec<Occurrence> {
        let siblings: Vec<Variable> = fields
            .iter()
            .filter(|field| !field.is_commented_out)
            .map(as_variable)
            .collect();

        let mut occurrences = Vec::new();
        for hit in joined(missed_weak_values(fields, keys, &hits), hits) {
            let Some(field) = Field::at(fields, &hit.range) else {
                let purpose = UsedFor::SomeDatabase;
                occurrences.push(Occurrence::new(text, hit, "", purpose, Vec::new()));
                continue;
            };
            let purpose = self.purpose_in(
                path,
                as_variable(field),
                &text[hit.range.clone()],
                &siblings,
            );
            let hosts = InferredUse::of_endpoints(&field.endpoints).web;
            occurrences.push(Occurrence::new(text, hit, &field.name, purpose, hosts));
        }
        occurrences
    }
}

fn as_variable(field: &Field) -> Variable<'_> {
    Variable {
        key: &field.name,
        value: field.value.expose(),
    }
}

/// Lists the weak values that have no hit, because the masker does not take their spelling for an
/// assignment.
fn missed_weak_values(fields: &[Field], keys: &[Key], hits: &[Hit]) -> Vec<Hit> {
    let weak_keys: HashSet<&str> = keys
        .iter()
        .filter(|key| key.class() == Class::Weak)
        .map(|key| key.name.as_str())
        .collect();

    let mut missed = Vec::new();
    for field in fields {
        if field.is_commented_out || !weak_keys.contains(field.name.as_str()) {
            continue;
        }
        let value = field.value.expose();
        let is_literal = !value.is_empty() && !value.contains(&b'$') && !stand_in::is_in(value);
        if is_literal
            && !hits
                .iter()
                .any(|hit| field.extent.contains(&hit.range.start))
        {
            missed.push(Hit {
                range: field.span.clone(),
                label: field.name.clone(),
                value: field.value.clone(),
                is_known: true,
            });
        }
    }
    missed
}

/// Tells whether a program that reads `format` tells a number from a text.
fn has_types(format: Format) -> bool {
    match format {
        Format::Settings(language) | Format::Secrets(language) => !matches!(
            language,
            Language::Ini | Language::Properties | Language::Xml
        ),
        format => format == Format::Unknown,
    }
}

/// Returns the last name before a separator on the line of `range`, as in `"GITHUB_TOKEN": "…"`.
fn name_before(text: &[u8], range: &Range<usize>) -> Option<String> {
    let line_start = line_around(text, range).start;
    let lead = &text[line_start.max(range.start.saturating_sub(FARTHEST_NAME))..range.start];
    let separator = lead.iter().rposition(|byte| b"=:".contains(byte))?;
    let name = lead[..separator]
        .split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte))
        .rfind(|word| !word.is_empty())?;
    Some(String::from_utf8_lossy(name).into_owned())
}

/// Marks the occurrences whose values `keys` have as weak, because of what stands around them.
fn mark_weak(occurrences: &mut [Occurrence], keys: &[Key]) {
    let weak: HashSet<&[u8]> = keys
        .iter()
        .flat_map(|key| &key.parts.weak)
        .map(Secret::expose)
        .collect();
    for occurrence in occurrences {
        occurrence.is_weak |= weak.contains(occurrence.value.expose());
    }
}
