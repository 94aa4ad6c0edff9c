//! Passwords after the short flags of well-known programs, as `set -x`, `ps` and a shell's history show them.

use hushgate_core::text;

use super::named::Judge;
use super::{PASSWORD, url};
use crate::findings::{FIRM_MATCH, Findings};

const LONGEST_COMMAND: usize = 300;
const LONGEST_USER: usize = 100;

/// Each flag as it precedes a value, and the commands that take a password there.
const FLAGS: [(&str, &[&str]); 5] = [
    (
        " -p ",
        &[
            "sshpass -p",
            "docker login",
            "podman login",
            "registry login",
            "az login",
            "oc login",
            "mongosh ",
            "mongodump ",
        ],
    ),
    (
        " -p",
        &[
            "mysql ",
            "mysqldump ",
            "mysqladmin ",
            "mariadb ",
            "mariadb-dump ",
        ],
    ),
    (" -a ", &["redis-cli", "valkey-cli"]),
    (" -u ", &["curl"]),
    (" --user ", &["curl"]),
];

/// The command up to the end of the `flag` at `at`. Stopping at an earlier one bounds the work.
fn command<'t>(text: &'t [u8], at: usize, flag: &str) -> &'t [u8] {
    let is_before_it = |&end: &usize| match text[end] {
        b'|' | b';' | b'&' | b'(' | b'`' => true,
        b'\n' => !text[..end].ends_with(b"\\"),
        b' ' => text[end..].starts_with(flag.as_bytes()),
        _ => false,
    };
    let from = at.saturating_sub(LONGEST_COMMAND);
    &text[(from..at).rfind(is_before_it).unwrap_or(from)..at + flag.len()]
}

/// `at` is the space before a flag.
pub fn examine(text: &[u8], at: usize, findings: &mut Findings) {
    let Some((flag, commands)) = FLAGS
        .iter()
        .find(|(flag, _)| text[at..].starts_with(flag.as_bytes()))
    else {
        return;
    };
    let command = command(text, at, flag);
    if !commands.iter().any(|name| {
        command
            .windows(name.len())
            .any(|part| part[0] == name.as_bytes()[0] && part == name.as_bytes())
    }) {
        return;
    }
    let mut start = at + flag.len();
    let quote = text
        .get(start)
        .copied()
        .filter(|byte| b"\"'".contains(byte));
    start += usize::from(quote.is_some());
    let belongs = |byte: u8| {
        byte.is_ascii_graphic()
            && quote.map_or(!b"\"'`;|<>\\".contains(&byte), |quote| byte != quote)
    };
    if commands.contains(&"curl") {
        let Some(colon) = text[start..]
            .iter()
            .take(LONGEST_USER)
            .take_while(|&&byte| belongs(byte))
            .position(|&byte| byte == b':')
        else {
            return;
        };
        start += colon + 1;
    }
    Judge { text, findings }.value(start, belongs, PASSWORD, |value| {
        value.len() >= FIRM_MATCH
            && value.iter().any(u8::is_ascii_alphabetic)
            && text::is_random(value, 45)
            && !url::is_placeholder(value)
// A container's ports.
&& !value.ends_with(b"/tcp") && !value.ends_with(b"/udp")
    });
}
