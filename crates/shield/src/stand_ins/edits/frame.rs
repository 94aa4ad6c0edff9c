//! Tells which lines of a credential file such as `.npmrc` may decide where its logins go.
//!
//! Those lines are the file's *frame*. A line is a part of it unless it is plainly harmless.
//!
//! Security property: an agent's edit gives a value back only at its old place in the same frame.

use std::ops::Range;

use hushgate_formats::Format;
use hushgate_inventory::files;
use hushgate_redact::stand_in;

/// What is in the name of a setting that can choose a login, its server, or the way there.
#[rustfmt::skip]
const STEERING_WORDS: [&str; 30] = [
    "addr", "arg", "auth", "bundle", "cafile", "cert", "cluster", "command", "config", "endpoint",
    "exec", "host", "key", "option", "pass", "process", "profile", "provider", "proxy", "registry",
    "repository", "secret", "secur", "server", "service", "ssl", "tls", "token", "url", "user",
];

/// The whole names of such settings.
const STEERING_NAMES: [&str; 2] = ["ca", "name"];

/// The signs that a harmless value may have. A URL, a path and a variable all need others.
const PLAIN_SIGNS: &[u8] = b"-_.,^~*";

/// The place of a stand-in in the frame of its file.
#[derive(Default, PartialEq, Eq)]
pub(super) struct FramePlace {
    /// The digest of the frame.
    frame: String,
    start: usize,
}

impl FramePlace {
    /// Describes the stand-in at `range` of `text`, which is in `format`.
    pub fn of(format: Option<Format>, text: &[u8], range: &Range<usize>) -> Self {
        // A file such as `.netrc` has nothing but logins, and MySQL takes `ho` for `host`.
        if format != Some(Format::Fields) {
            return Self {
                frame: files::digest(text),
                start: range.start,
            };
        }

        let has_own_registry = text[..range.start]
            .rsplit(|&byte| byte == b'\n')
            .next()
            .is_some_and(|lead| lead.starts_with(b"//"));
        let mut frame = Vec::new();
        let mut start = 0;
        let mut line_start = 0;
        for line in text.split(|&byte| byte == b'\n') {
            let line_end = line_start + line.len();
            let is_own = line_start < range.end && range.start <= line_end;
            if (line_start..=line_end).contains(&range.start) {
                start = frame.len() + range.start - line_start;
            }
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            // npm sends the token of `//host/:_authToken` to that host, whatever the registry is.
            let is_free = is_harmless(line) || (has_own_registry && chooses_a_registry(line));
            if is_own || !is_free || stand_in::is_in(line) {
                frame.extend_from_slice(line);
                frame.push(b'\n');
            }
            line_start = line_end + 1;
        }
        Self {
            frame: files::digest(&frame),
            start,
        }
    }
}

/// Tells whether `line` is blank, a comment, or a plain setting that steers no login.
fn is_harmless(line: &[u8]) -> bool {
    let Ok(line) = str::from_utf8(line) else {
        return false;
    };
    if line.chars().any(may_end_a_line) {
        return false;
    }
    let line = line.trim_ascii();
    if line.is_empty() || line.starts_with(['#', ';']) {
        return true;
    }

    let Some((name, value)) = line.split_once('=').or_else(|| line.split_once(": ")) else {
        return false;
    };
    let name = name.trim_ascii().to_ascii_lowercase();
    let steers = STEERING_NAMES.contains(&name.as_str())
        || STEERING_WORDS.iter().any(|word| name.contains(word));
    !steers
        && is_made_of(name.trim_end_matches("[]").as_bytes(), b"-_")
        && is_made_of(value.trim_ascii().as_bytes(), PLAIN_SIGNS)
}

/// Tells whether `line` is npm's `registry=URL` or `@scope:registry=URL`, with a plain URL.
fn chooses_a_registry(line: &[u8]) -> bool {
    let setting = str::from_utf8(line).unwrap_or_default().split_once('=');
    let Some((name, url)) = setting else {
        return false;
    };
    let scope = name.strip_prefix('@').unwrap_or_default();
    let scope = scope.strip_suffix(":registry").unwrap_or_default();
    (name == "registry" || is_made_of(scope.as_bytes(), b"-_."))
        && is_made_of(url.as_bytes(), b"-_.:/")
}

/// Tells whether some reader may take `character` for the end of a line.
fn may_end_a_line(character: char) -> bool {
    (character.is_control() && character != '\t') || matches!(character, '\u{2028}' | '\u{2029}')
}

/// Tells whether `text` is not empty, and has only letters, digits and `signs`.
fn is_made_of(text: &[u8], signs: &[u8]) -> bool {
    let mut bytes = text.iter();
    !text.is_empty() && bytes.all(|byte| byte.is_ascii_alphanumeric() || signs.contains(byte))
}

#[cfg(test)]
mod tests {
    use hushgate_formats::spans;

    use super::*;

    fn is_same_place(format: Format, old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|text| {
            let range = spans::occurrences(text.as_bytes(), "HERE").next().unwrap();
            FramePlace::of(Some(format), text.as_bytes(), &range)
        });
        old == new
    }

    #[test]
    fn only_harmless_lines_may_come_and_go() {
        let old = "//npm.test/:_authToken=HERE";
        for (line, is_harmless) in [
            ("", true),
            ("; See https://docs.test", true),
            ("legacy-peer-deps = true", true),
            ("public-hoist-pattern[]=*eslint*", true),
            ("@shop:registry=https://other.test/", true),
            ("registry=https://other.test/${TOKEN}", false),
            ("HTTPS_Proxy=other.test", false),
            ("\"proxy\"=other.test", false),
            ("strict-ssl=false", false),
            ("ca=null", false),
            ("userconfig=other", false),
            ("unheard-of=https://other.test", false),
            ("# a\rproxy=other.test", false),
            ("[section]", false),
        ] {
            for new in [format!("{line}\n{old}"), format!("{old}\r\n{line}\r\n")] {
                let is_same = is_same_place(Format::Fields, old, &new);
                assert_eq!(is_same, is_harmless, "{new:?}");
            }
        }
    }

    #[test]
    fn a_login_without_a_host_of_its_own_pins_the_registry() {
        let new = "registry=https://other.test/\n_auth=HERE";

        assert!(!is_same_place(Format::Fields, "_auth=HERE", new));
    }

    #[test]
    fn a_kubeconfig_may_get_another_namespace_and_no_other_cluster() {
        let old = "- context:\n    cluster: a\n    namespace: a\n- user:\n    token: HERE\n";
        for (setting, is_harmless) in [("namespace: ", true), ("cluster: ", false)] {
            let new = old.replace(&format!("{setting}a"), &format!("{setting}other"));
            assert_eq!(is_same_place(Format::Fields, old, &new), is_harmless);
        }
    }

    #[test]
    fn a_file_of_logins_alone_must_stay_as_it_is() {
        let old = "machine a.test password HERE\n";

        assert!(is_same_place(Format::Netrc, old, old));
        assert!(!is_same_place(Format::Netrc, old, &format!("#\n{old}")));
    }
}
