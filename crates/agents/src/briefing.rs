//! The hooks through which a shield speaks to the model.
//!
//! They exist only in the sandbox's own copies of a client's settings, beside any that `init` has
//! installed. They mask nothing and stop nothing, so one that fails is simply silent.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::hook::{Reply, Text, wrapper};
use crate::install::{InstallError, JsonFile, as_text};

/// The program's hidden command that answers these hooks, as `shield-hook AGENT EVENT`.
pub const COMMAND: &str = "shield-hook";

/// How many seconds a client waits for one of these hooks.
pub(crate) const SECONDS: u64 = 10;

/// How one client lets a shield speak to its model.
pub struct Briefing {
    /// The events at which a conversation begins or is resumed.
    pub(crate) starts: &'static [&'static str],
    /// The events that follow a tool call, whether or not it has failed.
    pub(crate) results: &'static [&'static str],
    /// Adds the hooks to the client's settings.
    pub(crate) wire: fn(&Wiring) -> Result<(), InstallError>,
    /// Makes the reply to an event that gives the model a text.
    pub(crate) reply: fn(&'static str, Text) -> Reply,
}

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A conversation begins or is resumed.
    Start,
    /// A tool has run.
    Result,
}

impl Briefing {
    /// Has the client of `agent`, whose settings are in `folder`, run `program` for each event.
    ///
    /// It changes those files in place, so it must be called only inside a sandbox.
    pub fn add_hooks(
        &self,
        agent: &str,
        folder: &Path,
        program: &Path,
    ) -> Result<(), InstallError> {
        (self.wire)(&Wiring {
            events: self.events().collect(),
            agent,
            folder,
            program: as_text(program)?,
        })
    }

    /// Returns the reply to `event`, if `text_for` has something to tell the model then.
    pub fn answer(
        &self,
        event: &str,
        text_for: impl FnOnce(Moment) -> Option<String>,
    ) -> Option<String> {
        let event = self.events().find(|known| *known == event)?;
        let moment = if self.starts.contains(&event) {
            Moment::Start
        } else {
            Moment::Result
        };
        let text = Text::from_the_shield(text_for(moment)?);
        Some((self.reply)(event, text).to_json())
    }

    fn events(&self) -> impl Iterator<Item = &'static str> {
        self.starts.iter().chain(self.results).copied()
    }
}

/// What a client's module needs in order to add the hooks.
pub(crate) struct Wiring<'w> {
    events: Vec<&'static str>,
    agent: &'w str,
    /// The client's folder in the sandbox.
    pub folder: &'w Path,
    /// The path of hushgate.
    pub program: &'w str,
}

impl Wiring<'_> {
    /// Returns the shell command of the hook for `event`.
    pub fn command(&self, event: &str) -> String {
        let program = wrapper::quoted(self.program);
        format!("{program} {COMMAND} {} {event}", self.agent)
    }

    /// Returns the group with the hook for `event`, as Codex and Gemini CLI take it.
    pub fn group(&self, event: &str, timeout: u64) -> Value {
        let command = self.command(event);
        json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
    }

    /// Puts the `entry` for each event into the table `hooks` of `file`.
    pub fn add_entries(
        &self,
        file: &mut JsonFile,
        entry: impl Fn(&str) -> Value,
    ) -> Result<(), InstallError> {
        for event in &self.events {
            put(file, &format!("/hooks/{event}"), entry(event))?;
        }
        Ok(())
    }
}

/// Adds `entry` to the list at `pointer`, or puts it in the place of one from an earlier run.
pub(crate) fn put(file: &mut JsonFile, pointer: &str, entry: Value) -> Result<(), InstallError> {
    let list = file.get(pointer).and_then(Value::as_array);
    match list.and_then(|entries| entries.iter().position(is_own)) {
        Some(index) => file.replace(&format!("{pointer}/{index}"), &entry),
        None => file.push(pointer, entry),
    }
}

/// Returns whether a hook, a group of them or a plugin's path is one of this module's.
pub(crate) fn is_own(entry: &Value) -> bool {
    match entry {
        Value::String(text) => {
            text.split(' ').any(|word| word == COMMAND) || text.ends_with("/shield-hook.js")
        }
        Value::Array(elements) => elements.iter().any(is_own),
        Value::Object(fields) => fields.values().any(is_own),
        _ => false,
    }
}

/// Edits the JSON settings at `path`, which need not exist.
pub(crate) fn edit(
    path: &Path,
    change: impl FnOnce(&mut JsonFile) -> Result<(), InstallError>,
) -> Result<JsonFile, InstallError> {
    let mut file = JsonFile::open_as(path, true)?;
    change(&mut file)?;
    save(path, file.text())?;
    Ok(file)
}

/// Puts a file with `text` at `path`. A link there is replaced, and not followed.
pub(crate) fn save(path: &Path, text: &str) -> Result<(), InstallError> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    replace(path, text).map_err(|error| InstallError::settings(path, error.to_string()))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    // Another shield of the same project may be reading the file.
    let draft = path.with_extension(COMMAND);
    let _ = fs::remove_file(&draft);
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600);
    options.open(&draft)?.write_all(text.as_bytes())?;
    fs::rename(draft, path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    /// Returns the texts of all files at or below `path`.
    fn all_in(path: &Path) -> String {
        let Ok(entries) = path.read_dir() else {
            return fs::read_to_string(path).unwrap();
        };
        String::from_iter(entries.map(|entry| all_in(&entry.unwrap().path())))
    }

    #[test]
    fn a_later_run_replaces_the_hooks_of_an_earlier_one() {
        for agent in crate::agents() {
            let project = Project::new();
            let folder = project.context.directory.join("agent");
            let briefing = agent.briefing().unwrap();

            let mut texts = Vec::new();
            for program in ["/one/hushgate", "/two/hushgate", "/one/hushgate"] {
                let added = briefing.add_hooks(agent.name(), &folder, program.as_ref());
                added.unwrap();
                texts.push(all_in(&folder));
            }

            assert!(texts[1].contains("/two/") && !texts[1].contains("/one/"));
            assert_eq!(texts[0].len(), texts[2].len(), "{}", agent.name());
        }
    }

    #[test]
    fn the_users_hooks_stay_and_a_file_behind_a_link_is_not_changed() {
        let project = Project::new();
        let own = r#"{"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}}"#;
        let target = project.write("dotfiles.json", own);
        let link = target.with_file_name("settings.json");
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let briefing = crate::agent("claude").unwrap().briefing().unwrap();

        let added = briefing.add_hooks("claude", link.parent().unwrap(), "/hushgate".as_ref());

        added.unwrap();
        let groups = &crate::install::settings(&link).unwrap()["hooks"]["SessionStart"];
        assert_eq!(groups[0]["hooks"][0]["command"], "mine");
        assert!(is_own(&groups[1]));
        assert_eq!(fs::read_to_string(target).unwrap(), own);
    }

    #[test]
    fn each_client_is_answered_at_a_start_and_after_a_tool_and_at_no_other_event() {
        for agent in crate::agents() {
            let briefing = agent.briefing().unwrap();

            for (event, expected) in [
                (briefing.starts[0], Some("\"Start\"")),
                (briefing.results[0], Some("\"Result\"")),
                ("other", None),
            ] {
                let reply = briefing.answer(event, |moment| Some(format!("{moment:?}")));

                assert_eq!(reply.is_some(), expected.is_some());
                assert!(reply.unwrap_or_default().contains(expected.unwrap_or("")));
            }
        }
    }
}
