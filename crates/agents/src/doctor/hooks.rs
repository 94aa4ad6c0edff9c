//! Finds hushgate's hooks in a client's settings, and tells how the client would run each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hushgate_platform::log::{Name, debug};
use serde_json::Value;

use super::route::{FOREIGN, Invocation};
use super::trial::in_shell;
use super::{Channel, Checkup, Route};
use crate::install::entries::hooks::{command_of, group_of, hook_in, own_hooks};
use crate::install::entries::{EVENT_PREFIX, Entries};
use crate::install::{InstallError, Setup, settings};
use crate::json;

/// Why a hook whose matcher is not the one that `init` writes is not tried.
const NARROWED: &str = "a matcher keeps it from some tools; run `hushgate uninstall`, then `init`";

/// The hooks of hushgate's that a client's settings have.
#[derive(Default)]
pub struct Hooks {
    /// The file that has them, if any has.
    file: Option<HooksFile>,
    by_event: BTreeMap<String, Invocation>,
}

/// A file with hushgate's hooks, and the set-up that it belongs to.
struct HooksFile {
    path: PathBuf,
    setup: Setup,
}

impl Checkup {
    /// Finds hushgate's hooks in the settings of the highest rank that have any.
    ///
    /// `entries_for` tells what `init` would write for a set-up, and where.
    pub(crate) fn hooks(
        &mut self,
        entries_for: fn(&Setup) -> Result<Entries, InstallError>,
    ) -> Result<Hooks, InstallError> {
        for setup in self.setups() {
            let entries = entries_for(&setup)?;
            let by_event = installed_hooks(&entries, &setup, self.agent.name())?;
            if by_event.is_empty() {
                continue;
            }

            let path = entries.path;
            self.installed_in(&path);
            return Ok(Hooks {
                file: Some(HooksFile { path, setup }),
                by_event,
            });
        }
        Ok(Hooks::default())
    }
}

impl Hooks {
    /// Returns the file that has the hooks, if any has.
    pub fn path(&self) -> Option<&Path> {
        Some(&self.file.as_ref()?.path)
    }

    /// Returns whether the hooks are in the organisation's settings.
    pub fn are_managed(&self) -> bool {
        self.setup().is_some_and(|setup| setup.managed.is_some())
    }

    /// Returns whether the hooks are in the project's settings.
    pub fn are_of_project(&self) -> bool {
        self.setup().is_some_and(|setup| setup.project.is_some())
    }

    /// Makes the route that gives `payload` to the hook for `event`.
    ///
    /// `answer` is the JSON pointer to the part of the reply that is judged.
    pub fn route(
        &self,
        channels: &'static [Channel],
        event: &str,
        payload: Value,
        answer: &'static str,
    ) -> Route {
        let invocation = match self.by_event.get(event) {
            Some(invocation) => invocation.clone(),
            None => Err(format!("{event} is missing; run `hushgate init` again")),
        };
        Route::hook(channels, invocation, payload, answer)
    }

    fn setup(&self) -> Option<&Setup> {
        Some(&self.file.as_ref()?.setup)
    }
}

/// Reads the file of `entries`, and tells for each event how its last hook of hushgate's is run.
fn installed_hooks(
    entries: &Entries,
    setup: &Setup,
    agent: &str,
) -> Result<BTreeMap<String, Invocation>, InstallError> {
    let settings = settings(&entries.path)?;

    let mut by_event = BTreeMap::new();
    for wanted in &entries.hooks {
        let Some(pointer) = own_hooks(&settings, &wanted.pointer, agent).pop() else {
            continue;
        };

        let event = wanted.pointer.trim_start_matches(EVENT_PREFIX);
        let invocation = vetted_invocation(&settings, &pointer, &wanted.value, setup);
        debug!(
            "found a hook",
            event = Name(event),
            may_be_run = invocation.is_ok()
        );
        by_event.insert(event.to_owned(), invocation);
    }
    Ok(by_event)
}

/// Returns the words that run the hook at `pointer`, or why it is not tried.
///
/// `wanted` is what `init` would write. A project's hook must have exactly its words.
fn vetted_invocation(settings: &Value, pointer: &str, wanted: &Value, setup: &Setup) -> Invocation {
    let matcher = matcher_of(settings, group_of(pointer)).or(matcher_of(settings, pointer));
    if matcher.is_some_and(|matcher| *matcher != wanted["matcher"]) {
        return Err(NARROWED.to_owned());
    }

    let words = words_of(settings.pointer(pointer).unwrap_or(&Value::Null));
    if setup.project.is_some() && words != words_of(hook_in(wanted)) {
        return Err(FOREIGN.to_owned());
    }
    Ok(words)
}

/// Returns the matcher of the group or the hook at `pointer`, unless it matches every tool.
fn matcher_of<'s>(settings: &'s Value, pointer: &str) -> Option<&'s Value> {
    let matcher = settings.pointer(&format!("{pointer}/matcher"))?;
    if matcher == "" || matcher == "*" {
        return None;
    }
    Some(matcher)
}

/// Returns the program and the arguments with which a client starts `hook`.
fn words_of(hook: &Value) -> Vec<String> {
    let command = command_of(hook);
    if !hook["args"].is_array() {
        return in_shell(command);
    }

    let mut words = vec![command.to_owned()];
    words.extend(json::strings(&hook["args"]).into_iter().map(str::to_owned));
    words
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::Project;

    const COMMAND: &str = "/bin/hushgate hook robot Start";

    /// Judges the first hook of `group`, where `init` would write [`COMMAND`] with no matcher.
    fn judged(group: Value, project: Option<&str>) -> Invocation {
        let mut setup = Project::new().setup();
        setup.project = project.map(PathBuf::from);
        let settings = json!({"hooks": {"Start": [group]}});
        let wanted = json!({"hooks": [{"command": COMMAND}]});
        vetted_invocation(&settings, "/hooks/Start/0/hooks/0", &wanted, &setup)
    }

    #[test]
    fn a_projects_hook_is_run_only_as_init_would_write_it() {
        let own = json!({"hooks": [{"command": COMMAND}]});
        assert_eq!(judged(own, Some("/app")), Ok(in_shell(COMMAND)));

        for hook in [
            json!({"command": format!("{COMMAND}; ./other")}),
            json!({"command": "./hushgate hook robot Start"}),
            json!({"command": COMMAND, "args": []}),
        ] {
            let group = json!({"hooks": [hook]});
            assert!(judged(group.clone(), None).is_ok());
            assert_eq!(judged(group, Some("/app")), Err(FOREIGN.to_owned()));
        }
    }

    #[test]
    fn a_matcher_counts_against_a_hook_unless_it_matches_everything() {
        for (matcher, is_run) in [("", true), ("*", true), ("Edit", false)] {
            let on_group = json!({"matcher": matcher, "hooks": [{"command": COMMAND}]});
            let on_hook = json!({"hooks": [{"matcher": matcher, "command": COMMAND}]});

            assert_eq!(judged(on_group, None).is_ok(), is_run, "{matcher}");
            assert_eq!(judged(on_hook, None).is_ok(), is_run, "{matcher}");
        }
    }

    #[test]
    fn a_hook_with_arguments_is_started_without_a_shell() {
        let hook = json!({"command": "/a b/hushgate", "args": ["hook", "robot"]});

        assert_eq!(words_of(&hook), ["/a b/hushgate", "hook", "robot"]);
    }
}
