//! Checks what holds for every reader, and helps the tests of each.

use std::path::Path;

use super::Syntax;
use crate::usage::CredentialFile;
use crate::{Endpoint, Field, Format};

/// Describes each field of `text` whose name ends in `name`, as `value <span> user@host:port`.
///
/// One that is commented out starts with `#`.
pub fn described(syntax: &dyn Syntax, file: &str, text: &str, name: &str) -> Vec<String> {
    syntax
        .fields(Path::new(file), text.as_bytes())
        .iter()
        .filter(|field| field.name.ends_with(name))
        .map(|field| describe_field(field, text))
        .collect()
}

fn describe_field(field: &Field, text: &str) -> String {
    let sign = if field.is_commented_out { "#" } else { "" };
    let value = String::from_utf8_lossy(field.value.expose());
    let mut description = format!("{sign}{value} <{}>", &text[field.span.clone()]);
    for endpoint in field.endpoints.iter() {
        description.push(' ');
        description.push_str(&describe_endpoint(endpoint));
    }
    description
}

fn describe_endpoint(endpoint: &Endpoint) -> String {
    let mut description = endpoint.host.clone();
    if let Some(user) = &endpoint.user {
        description = format!("{}@{description}", String::from_utf8_lossy(user.expose()));
    }
    if let Some(port) = endpoint.port {
        description = format!("{description}:{port}");
    }
    description
}

const FILES: [(&str, Format); 13] = [
    (".env", Format::Dotenv),
    (".envrc", Format::Envrc),
    (".npmrc", Format::Fields),
    (".pypirc", Format::Fields),
    ("hosts.yml", Format::Fields),
    ("credentials", Format::Fields),
    ("config.json", Format::Fields),
    (".my.cnf", Format::MySql),
    (".netrc", Format::Netrc),
    (".pgpass", Format::Pgpass),
    (".git-credentials", Format::GitCredentials),
    ("a.pem", Format::KeyFile),
    ("listed", Format::Unknown),
];

/// Texts of every syntax, which [`damaged`] makes into others.
const SAMPLES: [&str; 10] = [
    "export A='one' # note\n# B=\"t\\\"wo\"\nC=https://me:pw@a.test/x\nD=\"a\nb\"\nrest",
    "K=-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n",
    "//a.test/:_authToken=one\n; token two\n[registry]\ntoken = \"three\"",
    "[own]\npassword =\n  one\nrepository = https://a.test/\n[pypi]\npassword: two",
    "clusters:\n- cluster:\n    server: https://a.test:6443\nusers:\n- token: >-\n    one",
    r#"{"auths":{"a.test":{"auth":"bWU6cHc="}},"list":[1,"a\"b",{"c":null}],"c":"d"}"#,
    "[client]\nhost=a.test\npassword=\"a#\\\"b\" # note\n!include x\n#user = me",
    "machine a.test login me password \"a \\\" b\"\n# password=two\ndefault account\nthree",
    "a.test:5432:*:me:o\\:ne\n# localhost:*:*:me:two",
    "https://me:one@a.test\n#http://me:two@b.test",
];

const DAMAGE: [&[u8]; 22] = [
    b"\n",
    b"\r",
    b"\r\n",
    b" ",
    b"\t",
    b"#",
    b";",
    b"=",
    b":",
    b"\"",
    b"'",
    b"`",
    b"\\",
    b"[",
    b"]",
    b"{",
    b"}",
    b"@",
    b"\0",
    b"\xff",
    b"\xc2\xa0",
    b"\xe2\x80\x8b",
];

/// Gives the same numbers in every run.
pub struct Seeded(pub u64);

impl Seeded {
    /// Returns the next number that is less than `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }
}

/// Returns one of the samples, with a few short pieces of it replaced.
fn damaged(random: &mut Seeded) -> Vec<u8> {
    let mut text = SAMPLES[random.below(SAMPLES.len())].as_bytes().to_vec();
    for _ in 0..random.below(5) {
        let start = random.below(text.len() + 1);
        let end = text.len().min(start + random.below(4));
        let damage = DAMAGE[random.below(DAMAGE.len())];
        text.splice(start..end, damage.iter().copied());
    }
    if random.below(4) == 0 {
        text.truncate(random.below(text.len() + 1));
    }
    text
}

#[test]
fn spans_lie_in_the_text_however_it_is_damaged() {
    let mut random = Seeded(14);
    for _ in 0..2000 {
        let text = damaged(&mut random);
        for (name, format) in FILES {
            let path = Path::new(name);
            let file = CredentialFile::new(path, &text);
            for field in format.fields(path, &text) {
                let Field { span, extent, .. } = &field;
                let bounds = [extent.start, span.start, span.end, extent.end, text.len()];
                assert!(bounds.is_sorted(), "{name}: {}", text.escape_ascii());

                let written = &text[span.clone()];
                // A listed file may be YAML, which folds lines, or have bytes that its parser
                // cannot take.
                let is_parsed_otherwise =
                    format == Format::Unknown && (written.contains(&b'\n') || !written.is_ascii());
                let has_escape =
                    is_parsed_otherwise || written.iter().any(|byte| b"\\\r".contains(byte));
                assert!(
                    has_escape || written == field.value.expose(),
                    "{name}: {}",
                    text.escape_ascii()
                );
                file.usage_at(span);
            }
        }
    }
}
