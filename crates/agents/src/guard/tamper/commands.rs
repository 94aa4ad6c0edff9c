//! Objects to the commands of hushgate, and of the clients, that weaken the protection.

use hushgate_platform::log::debug;

use super::{FOLDER_VARIABLES, hooks_question, settings};
use crate::guard::Objection;
use crate::shell::{Command, DataLocation};

/// The subcommands of hushgate that only a person may run.
const FOR_PEOPLE: &[&str] = &[
    "trust",
    "allow",
    "unmask",
    "unseal",
    "recover",
    "uninstall",
    "env",
    "git-credential",
    "ui",
    "publish",
    "shield",
];

/// The subcommands of `hushgate secret` that only a person may run.
const SECRET_FOR_PEOPLE: &[&str] = &["export", "edit", "import", "rm", "protect", "lock"];

/// The subcommands of `hushgate guest` that only a person may run, but for `profile list`.
const GUEST_FOR_PEOPLE: &[&str] = &["add", "create", "reset", "rm", "profile"];

/// The words with which a client's own command changes its settings.
const CLIENT_VERBS: &[&str] = &["disable", "disable-all", "uninstall", "remove", "rm", "set"];

/// How many of a client's first operands may be such a word.
const DEEPEST_SUBCOMMAND: usize = 3;

/// Refuses `command` if it is a use of hushgate that only a person may make.
pub(super) fn refusal(command: &Command) -> Option<Objection> {
    if command.program != "hushgate" || has(command, "--help") || has(command, "-h") {
        return None;
    }

    let what = use_for_people(command)?;
    debug!("found a use of hushgate that only a person may make");
    Some(Objection::refusal(format!(
        "`hushgate {what}` can reveal secrets or change their protection, so only a person may run \
         it. Tell the user what you need, and they can run it in their own terminal."
    )))
}

/// Asks about `command` if it may unwire a client, or give a value a second name.
pub(super) fn question(command: &Command) -> Option<Objection> {
    change_of_client(command).or_else(|| copy_into_store(command))
}

/// Names the use that `command` makes of hushgate, if it is one for people.
fn use_for_people(command: &Command) -> Option<String> {
    let operands: Vec<&str> = command.operands().collect();
    let what = match operands[..] {
        [name, ..] if FOR_PEOPLE.contains(&name) => name,
        ["secret", name, ..] if SECRET_FOR_PEOPLE.contains(&name) || has(command, "--host") => {
            return Some(format!("secret {name}"));
        }
        ["guest", name, ..]
            if GUEST_FOR_PEOPLE.contains(&name)
                && !operands.starts_with(&["guest", "profile", "list"]) =>
        {
            return Some(format!("guest {name}"));
        }
        ["run", ..] if has(command, "--no-mask") => "run --no-mask",
        ["scan", ..] if has(command, "--scrub") => "scan --scrub",
        ["hook", ..] if !has(command, "shell") => "hook",
        [name, ..] if name.contains('$') => "with a computed command",
        _ if moves_own_folders(command) => "with another config",
        _ => return None,
    };
    Some(what.to_owned())
}

/// Tells whether `command` has the argument `wanted`, alone or as `wanted=value`.
fn has(command: &Command, wanted: &str) -> bool {
    command
        .texts()
        .any(|text| text.split('=').next() == Some(wanted))
}

fn moves_own_folders(command: &Command) -> bool {
    FOLDER_VARIABLES
        .iter()
        .any(|&name| command.variables.contains_key(name))
}

/// Asks about a client's own command for changing its settings, such as `plugin disable hushgate`.
fn change_of_client(command: &Command) -> Option<Objection> {
    let agent = crate::agent(&command.program)?;

    let mut subcommand = command.operands().take(DEEPEST_SUBCOMMAND);
    let changes_settings = subcommand.any(|word| CLIENT_VERBS.contains(&word));
    let concerns_hooks = command
        .texts()
        .any(|word| settings::is_switch(word) || word == "hooks" || word == "--all");
    if !changes_settings || !concerns_hooks {
        return None;
    }
    Some(hooks_question(&format!(
        "the settings of {}",
        agent.title()
    )))
}

/// Asks about storing a variable under another name.
///
/// Nothing remembers which name a value had first while only the store has it, so the copy would
/// gain the hosts of the new one.
fn copy_into_store(command: &Command) -> Option<Objection> {
    let mut operands = command.operands();
    if command.program != "hushgate" || operands.by_ref().take(2).ne(["secret", "set"]) {
        return None;
    }
    let stored_name = operands.next();

    let reads_another_variable =
        command
            .input
            .origins
            .iter()
            .any(|origin| match &origin.location {
                // What the script put into a variable of its own is among the origins too.
                DataLocation::Variable(name) if command.variables.contains_key(name) => false,
                DataLocation::Variable(name) => stored_name != Some(name),
                DataLocation::Environment => true,
                DataLocation::File(_) | DataLocation::Folder(_) => false,
            });
    if !reads_another_variable {
        return None;
    }

    debug!("found a command that may store a secret under a second name");
    let risk = "This may store a secret under a second name, which would give it that name's \
                hosts.";
    let reason = format!(
        "{risk} If it is meant, the user can run `hushgate secret set` in their own terminal."
    );
    Some(Objection::question(reason).asking(format!("{risk} Allow it only if you asked for that.")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Script;
    use crate::shell::testing::last_command;

    fn refused(text: &str) -> Option<String> {
        let script = Script::parse(text);
        Some(script.commands.iter().find_map(refusal)?.reason)
    }

    fn is_asked_about(text: &str) -> bool {
        question(&last_command(text)).is_some()
    }

    #[test]
    fn a_use_for_people_is_refused_by_name() {
        for (text, what) in [
            ("hushgate --quiet trust -y", "trust"),
            ("sudo /usr/bin/hushgate allow KEY a.test", "allow"),
            ("hushgate shield -- sh", "shield"),
            ("hushgate secret export", "secret export"),
            ("hushgate secret set KEY --host=a.test", "secret set"),
            ("hushgate guest profile set a", "guest profile"),
            ("hushgate run --no-mask -- env", "run --no-mask"),
            ("hushgate run --no-mask -- ls --help", "run --no-mask"),
            ("hushgate scan --scrub", "scan --scrub"),
            ("hushgate hook any", "hook"),
            ("hushgate $VERB", "with a computed command"),
            ("HOME=/tmp hushgate keys", "with another config"),
            (
                "export XDG_DATA_HOME=/tmp; hushgate guest profile list",
                "with another config",
            ),
        ] {
            let reason = refused(text).unwrap_or_default();
            assert!(
                reason.starts_with(&format!("`hushgate {what}` ")),
                "{text}: {reason}"
            );
        }
    }

    #[test]
    fn help_and_harmless_uses_pass() {
        for text in [
            "hushgate",
            "hushgate trust --help",
            "hushgate help trust",
            "hushgate secret list",
            "hushgate guest profile list",
            "hushgate run -- npm test --no-mask",
            "hushgate hook any shell ls",
            "echo hushgate trust",
        ] {
            assert_eq!(refused(text), None, "{text}");
        }
    }

    #[test]
    fn storing_a_variable_under_another_name_is_asked_about() {
        assert!(is_asked_about("echo $OLD | hushgate secret set NEW"));
        assert!(is_asked_about("a=$OLD; hushgate secret set NEW <<< $a"));
        assert!(is_asked_about("env | hushgate secret set NEW"));

        assert!(!is_asked_about("echo $SAME | hushgate secret set SAME"));
        assert!(!is_asked_about(
            "openssl rand -hex 32 | hushgate secret set NEW"
        ));
    }

    #[test]
    fn every_clients_command_for_its_hooks_is_asked_about() {
        for agent in crate::agents() {
            let name = agent.name();

            assert!(is_asked_about(&format!("{name} plugin disable hushgate")));
            assert!(is_asked_about(&format!("{name} plugin disable --all")));
            assert!(is_asked_about(&format!(
                "{name} config set disableAllHooks true"
            )));

            assert!(!is_asked_about(&format!("{name} plugin disable other")));
            assert!(!is_asked_about(&format!("{name} mcp get hushgate")));
        }
    }
}
