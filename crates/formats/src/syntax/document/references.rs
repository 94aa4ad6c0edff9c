//! Recognises the values that only say where the real one is: variables, the tags of templates,
//! ciphertexts, and the addresses of secret managers.

use std::ops::Range;

use hushgate_core::name;
use memchr::memmem;

use crate::classify::{is_plain_setting, is_reference};
use crate::holds;
use crate::spans::{is_spelled_with, span_of, split_once};

/// How the tags of ERB, and of Helm and Jinja, start and end.
const TAGS: [(&str, &str); 3] = [("<%", "%>"), ("{{", "}}"), ("{%", "%}")];

/// The same for variables, as shells, Spring, Azure's pipelines, Ruby and Symfony write them.
const VARIABLES: [(&str, &str); 4] = [("${", "}"), ("$(", ")"), ("#{", "}"), ("%env(", ")%")];

const LONGEST_SLOT: usize = 512;

/// How ciphertexts and the addresses of secret managers start.
#[rustfmt::skip]
const ELSEWHERE: [&str; 17] = [
    "ENC[", "ENC(", "{cipher}", "$ANSIBLE_VAULT", "encrypted:", "op://", "vault:", "ref+", "arn:",
    "@Microsoft.KeyVault(", "sm://", "env:", "env(", "env://", "os.environ/", "classpath:", "file:",
];

/// Finds the tags of a template language in `text`. Each is within one line.
pub fn template_tags(text: &[u8]) -> Vec<Range<usize>> {
    slots(text, &[&TAGS])
}

/// Returns whether `value` is no secret itself, because it only leads to one.
pub fn is_elsewhere(value: &[u8]) -> bool {
    if is_reference(value)
        || ELSEWHERE
            .iter()
            .any(|start| value.starts_with(start.as_bytes()))
    {
        return true;
    }
    if let [b'@', name @ .., b'@'] | [b'%', name @ .., b'%'] | [b'_', b'_', name @ .., b'_', b'_'] =
        value
    {
        return is_plain_setting(name);
    }
    if let Some((b"Bearer" | b"Basic" | b"Token", credential)) = split_once(value, b' ') {
        return is_reference(credential) || is_made_of_slots(credential);
    }
    is_made_of_slots(value)
}

/// Finds the default in `${KEY:-default}`, `${key:default}`, `<%= ENV["KEY"] || "default" %>` or
/// `{{ .key | default "default" }}`.
pub fn default_in(value: &[u8]) -> Option<Range<usize>> {
    let default = match value {
        [b'<', b'%', code @ .., b'%', b'>'] if holds(code, b"ENV") => quoted_default(code)?,
        [b'{', b'{', code @ .., b'}', b'}'] if holds(code, b"default") => quoted_default(code)?,
        [b'$', b'{', inside @ .., b'}'] if !inside.contains(&b'}') => variables_default(inside)?,
        _ => return None,
    };
    Some(span_of(value, default))
}

/// Returns whether `value` has variables or tags, and nothing of its own that may be secret.
fn is_made_of_slots(value: &[u8]) -> bool {
    let slots = slots(value, &[&TAGS, &VARIABLES]);
    let mut start = 0;
    for slot in &slots {
        if !is_plain_setting(&value[start..slot.start]) {
            return false;
        }
        start = slot.end;
    }
    // `${{ secrets.KEY }}` has one brace more.
    let rest = &value[start..];
    !slots.is_empty() && is_plain_setting(rest.strip_prefix(b"}").unwrap_or(rest))
}

/// Finds the pieces of `text` that one of the `kinds` opens and closes.
fn slots(text: &[u8], kinds: &[&[(&str, &str)]]) -> Vec<Range<usize>> {
    let mut slots: Vec<Range<usize>> = Vec::new();
    for (start, byte) in text.iter().enumerate() {
        let is_taken = slots.last().is_some_and(|last| start < last.end);
        if is_taken || !matches!(byte, b'<' | b'{' | b'$' | b'#' | b'%') {
            continue;
        }
        let mut kinds = kinds.iter().copied().flatten();
        let Some((opening, closing)) =
            kinds.find(|(opening, _)| text[start..].starts_with(opening.as_bytes()))
        else {
            continue;
        };
        let inside = &text[start + opening.len()..text.len().min(start + LONGEST_SLOT)];
        let line = &inside[..memchr::memchr(b'\n', inside).unwrap_or(inside.len())];
        if let Some(length) = memmem::find(line, closing.as_bytes()) {
            slots.push(start..start + opening.len() + length + closing.len());
        }
    }
    slots
}

/// Returns the default of the variable whose braces hold `inside`.
fn variables_default(inside: &[u8]) -> Option<&[u8]> {
    let (variable, rest) = split_once(inside, b':').or_else(|| split_once(inside, b'-'))?;
    // A word such as `env`, `input` or `ssm` says where to look the rest up.
    let is_variable = name::is_variable(variable) && !variable.iter().any(u8::is_ascii_lowercase);
    let is_property = variable.contains(&b'.') && is_spelled_with(variable, b"._-");
    match rest {
        [b'-' | b'=', default @ ..] => Some(default),
        [b'?' | b'+', ..] => None,
        _ => (is_variable || is_property).then_some(rest),
    }
}

/// Returns the last string in `code`, if what precedes it makes it a default.
fn quoted_default(code: &[u8]) -> Option<&[u8]> {
    let end = code.iter().rposition(|byte| b"\"'".contains(byte))?;
    let start = memchr::memrchr(code[end], &code[..end])?;
    let before = code[..start].trim_ascii_end();
    ["{", ",", "||", "default", "default("]
        .iter()
        .any(|sign| before.ends_with(sign.as_bytes()))
        .then_some(&code[start + 1..end])
}
