//! Values too common to mask everywhere, and the places without a name in which they are a password.

use hushgate_core::{Secret, name};
use memchr::memmem;

use crate::findings::{Findings, Rank};

/// The fields before the password, in a line of `.pgpass`.
const LONGEST_FIELDS: usize = 400;
/// No longer value is weak.
const LONGEST_VALUE: usize = 64;

/// A value too common to mask everywhere.
pub struct Weak {
    /// In lower case.
    pub(super) name: String,
    pub(super) label: String,
    pub(super) value: Secret,
}

impl Weak {
    pub fn new(key: &str, label: &str, value: &[u8]) -> Option<Self> {
        let name = key
            .rsplit('.')
            .next()
            .filter(|name| !name.is_empty() && !value.is_empty())?;
        Some(Self {
            name: name.to_ascii_lowercase(),
            label: label.to_owned(),
            value: Secret::new(value),
        })
    }
}

/// Masks a weak value at `start`, if that is the password in a line of `.pgpass` or in Go's form of a MySQL address.
pub fn examine_after_colon<'w>(
    text: &[u8],
    start: usize,
    weak: &'w [Weak],
    findings: &mut Findings<'w>,
) {
    let rest = &text[start..];
    let belongs = |byte: &&u8| !byte.is_ascii_whitespace() && !b"@:\"".contains(byte);
    let length = rest.iter().take(LONGEST_VALUE).take_while(belongs).count();
    let (value, after) = rest.split_at(length);
    if value.is_empty() {
        return;
    }
    if after.len() < "@unix(".len()
        && weak
            .iter()
            .any(|weak| weak.value.expose().starts_with(value))
    {
        findings.undecided(start, false);
    }
    let has_socket = after.starts_with(b"@tcp(") || after.starts_with(b"@unix(");
    let ends_line = after.first().is_none_or(u8::is_ascii_whitespace);
    if (has_socket || (ends_line && has_pgpass_fields(&text[..start - 1])))
        && let Some(weak) = weak.iter().find(|weak| weak.value.expose() == value)
    {
        findings.add(start..start + length, &weak.label, Rank::Weak);
    }
}

/// Whether `text` ends in `host:port:database:user`.
fn has_pgpass_fields(text: &[u8]) -> bool {
    let near = &text[text.len().saturating_sub(LONGEST_FIELDS)..];
    let word = near
        .rsplit(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    let mut fields = word.rsplit(|&byte| byte == b':');
    let is_port =
        |port: &[u8]| port == b"*" || (port.len() >= 2 && port.iter().all(u8::is_ascii_digit));
    fields.nth(2).is_some_and(is_port) && fields.next().is_some()
}

/// The secret fields of `whole` that have `value`, such as `Password` in `Server=db;Password=shop`.
pub fn fields_with(whole: &[u8], value: &[u8]) -> Vec<String> {
    let mut fields = Vec::new();
    for start in memmem::find_iter(whole, value) {
        let gap = whole[..start]
            .iter()
            .rev()
            .take_while(|byte| b"=: \"'".contains(byte))
            .count();
        let lead = &whole[..start - gap];
        let mut words = lead.rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte));
        let field = String::from_utf8_lossy(words.next().unwrap_or_default()).into_owned();
        if gap > 0 && name::hint(field.as_bytes()).is_secret() && !fields.contains(&field) {
            fields.push(field);
        }
    }
    fields
}

/// Where the value starts that follows `name` with only spaces between, as in `.netrc`.
///
/// `name` ends at `end`. Most words in lower case are prose, so it must be a variable's name or one of a few keywords.
pub fn spaced_value(text: &[u8], name: &[u8], end: usize) -> Option<usize> {
    const KEYWORDS: [&str; 4] = ["password", "passwd", "account", "bearer"];
    let is_variable = name.contains(&b'_') || !name.iter().any(u8::is_ascii_lowercase);
    if !is_variable
        && !KEYWORDS
            .iter()
            .any(|keyword| name.eq_ignore_ascii_case(keyword.as_bytes()))
    {
        return None;
    }
    let start = after_spaces(text, end);
    let is_quoted = matches!(text.get(start), Some(b'"' | b'\''));
    (start > end).then_some(start + usize::from(is_quoted))
}

/// The first position from `start` on that is no space, line end or no-break space.
pub fn after_spaces(text: &[u8], start: usize) -> usize {
    const LONGEST_GAP: usize = 64;
    let mut at = start;
    while at < start + LONGEST_GAP {
        match text[at..] {
            [0xc2, 0xa0, ..] => at += 2,
            [byte, ..] if byte.is_ascii_whitespace() => at += 1,
            _ => break,
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use crate::Builder;

    /// `<>` stands where the value must be masked, and `shop` where it must not.
    fn assert_masks(key: &str, whole: &str, template: &str) {
        let mut builder = Builder::default();
        builder.weak_in(key, whole.as_bytes(), b"shop");
        let masked = builder.build().text(&template.replace("<>", "shop"));
        assert_eq!(
            *masked,
            template.replace("<>", &format!("[REDACTED:{key}]"))
        );
    }

    #[test]
    fn a_weak_value_is_masked_in_each_place_of_a_password() {
        assert_masks(
            "pgpass.password",
            "shop",
            "db:5432:shop:shop:<>\n*:*:*:shop:<>\nsrc/a.rs:10:shop\n",
        );
        assert_masks(
            "netrc.password",
            "shop",
            "machine shop login shop password <>\n",
        );
        assert_masks("DSN", "shop:shop@tcp(db)/shop", "shop:<>@tcp(db)/shop");
        assert_masks("DB", "Database=shop;Pwd=shop", "Database=shop;Pwd=<>");
        assert_masks(
            "DB",
            r#"{"user":"shop","password":"shop"}"#,
            r#"{"user": "shop", "password": "<>"}"#,
        );
        assert_masks(
            "pypi.password",
            "shop",
            "password =\u{a0}<>\npassword =\n    <>\n",
        );
        assert_masks("SECRET", "shop", "SECRET <>\na secret shop");
    }
}
