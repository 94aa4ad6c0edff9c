//! Finds passwords after the flags of well-known programs, as `set -x`, `ps` and a shell's history
//! show them.
//!
//! A short flag means something else to each program, so the program must be named earlier in the
//! same command: `mysql -pVALUE` has a password, and `mkdir -p VALUE` has none.

use hushgate_core::text;

use super::PASSWORD;
use super::judge::Judge;
use super::placeholder::is_placeholder;
use crate::findings::{FIRM_MATCH, Findings};

const LONGEST_COMMAND: usize = 300;
const LONGEST_USER: usize = 100;

/// How much of a password must be unguessable.
const PASSWORD_PERCENT: usize = 45;

/// A flag that some commands take a password with.
struct Flag {
    /// The flag as it precedes its argument, from the space before it.
    spelling: &'static str,
    commands: &'static [&'static str],
    argument: Argument,
}

/// What follows a flag.
#[derive(PartialEq, Eq)]
enum Argument {
    Password,
    /// `user:password`
    UserAndPassword,
}

/// The flags. Only the first whose spelling matches is tried.
const FLAGS: [Flag; 5] = [
    Flag {
        spelling: " -p ",
        commands: &[
            "sshpass -p",
            "docker login",
            "podman login",
            "registry login",
            "az login",
            "oc login",
            "mongosh ",
            "mongodump ",
        ],
        argument: Argument::Password,
    },
    Flag {
        spelling: " -p",
        commands: &[
            "mysql ",
            "mysqldump ",
            "mysqladmin ",
            "mariadb ",
            "mariadb-dump ",
        ],
        argument: Argument::Password,
    },
    Flag {
        spelling: " -a ",
        commands: &["redis-cli", "valkey-cli"],
        argument: Argument::Password,
    },
    Flag {
        spelling: " -u ",
        commands: &["curl"],
        argument: Argument::UserAndPassword,
    },
    Flag {
        spelling: " --user ",
        commands: &["curl"],
        argument: Argument::UserAndPassword,
    },
];

/// Masks the password after the flag that follows the space at `at`.
pub fn examine(text: &[u8], at: usize, findings: &mut Findings) {
    let Some(flag) = FLAGS
        .iter()
        .find(|flag| text[at..].starts_with(flag.spelling.as_bytes()))
    else {
        return;
    };
    let flag_end = at + flag.spelling.len();
    let command = &text[command_start(text, at, flag)..flag_end];
    if !flag
        .commands
        .iter()
        .any(|name| contains(command, name.as_bytes()))
    {
        return;
    }

    let quote = text
        .get(flag_end)
        .copied()
        .filter(|byte| b"\"'".contains(byte));
    let mut start = flag_end + usize::from(quote.is_some());
    if flag.argument == Argument::UserAndPassword {
        let Some(length) = user_length(&text[start..], quote) else {
            return;
        };
        start += length + ":".len();
    }

    let mut judge = Judge { text, findings };
    judge.value(
        start,
        |byte| is_in_argument(byte, quote),
        PASSWORD,
        is_password,
    );
}

/// Returns where the command starts that has `flag` at `at`.
///
/// It also stops at an earlier use of the same flag, which bounds the work.
fn command_start(text: &[u8], at: usize, flag: &Flag) -> usize {
    let earliest = at.saturating_sub(LONGEST_COMMAND);
    let boundary = (earliest..at).rfind(|&before| match text[before] {
        b'|' | b';' | b'&' | b'(' | b'`' => true,
        b'\n' => !text[..before].ends_with(b"\\"),
        b' ' => text[before..].starts_with(flag.spelling.as_bytes()),
        _ => false,
    });
    boundary.unwrap_or(earliest)
}

/// Returns whether `command` has `name` in it. Comparing the first byte spares most of the calls.
fn contains(command: &[u8], name: &[u8]) -> bool {
    command
        .windows(name.len())
        .any(|part| part[0] == name[0] && part == name)
}

/// Returns how many bytes of `argument` come before its colon, if it has one.
fn user_length(argument: &[u8], quote: Option<u8>) -> Option<usize> {
    argument
        .iter()
        .take(LONGEST_USER)
        .take_while(|&&byte| is_in_argument(byte, quote))
        .position(|&byte| byte == b':')
}

/// Returns whether an argument that was opened with `quote` goes on with `byte`.
fn is_in_argument(byte: u8, quote: Option<u8>) -> bool {
    let ends_it = match quote {
        Some(quote) => byte == quote,
        None => b"\"'`;|<>\\".contains(&byte),
    };
    byte.is_ascii_graphic() && !ends_it
}

fn is_password(value: &[u8]) -> bool {
    let is_container_port = value.ends_with(b"/tcp") || value.ends_with(b"/udp");
    value.len() >= FIRM_MATCH
        && value.iter().any(u8::is_ascii_alphabetic)
        && text::is_random(value, PASSWORD_PERCENT)
        && !is_placeholder(value)
        && !is_container_port
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_password_is_masked_after_the_flag_of_its_program() {
        for template in [
            "+ sshpass -p <> ssh host",
            "docker login -u app \\\n -p '<>' host",
            "mysql -u app -p<>; ls",
            "redis-cli -a \"<>\" ping",
            "curl -u app:<> host",
            "curl --user 'app:<>' host",
        ] {
            assert_found(template, VALUE, PASSWORD);
        }
    }

    #[test]
    fn the_same_flag_of_another_command_is_left_alone() {
        for lead in [
            "mkdir -p ",
            "mysql -p ",
            "az login; mkdir -p ",
            "az login\nmkdir -p ",
            "curl -u ",
        ] {
            assert_left_alone(&format!("{lead}{VALUE}"));
        }
    }

    #[test]
    fn variables_and_ports_are_no_passwords() {
        assert_left_alone("sshpass -p $DEPLOY_PASSWORD ssh host");
        assert_left_alone("docker run --name mysql -p13306:3306/tcp image");
    }
}
