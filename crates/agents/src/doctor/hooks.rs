//! hushgate's hooks, as a client's settings have them now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::route::{FOREIGN, Invocation};
use super::{Channel, Checkup, Route};
use crate::install::entries::{Entries, own_hooks, runs_hushgate};
use crate::install::{InstallError, Setup, settings};
use crate::json;

#[derive(Default)]
pub struct Hooks {
    found: Option<(PathBuf, Setup)>,
    by_event: BTreeMap<String, Invocation>,
}

impl Checkup {
    /// Those of the highest rank.
    pub(crate) fn hooks(
        &mut self,
        entries: fn(&Setup) -> Result<Entries, InstallError>,
    ) -> Result<Hooks, InstallError> {
        for setup in self.setups() {
            let Entries {
                path,
                hooks: wanted,
                ..
            } = entries(&setup)?;
            let (file, mut by_event) = (settings(&path)?, BTreeMap::new());
            for (list, entry) in &wanted {
                let Some(pointer) =
                    own_hooks(&file, list, |hook| runs_hushgate(hook, self.agent.name())).pop()
                else {
                    continue;
                };
                let words = invocation(file.pointer(&pointer).unwrap_or(&Value::Null));
                let is_vetted = setup.project.is_none()
                    || words == invocation(entry["hooks"].get(0).unwrap_or(entry));
                let group = pointer
                    .rsplit_once("/hooks/")
                    .map_or("", |(group, _)| group);
                let matcher = |group: &str| {
                    file.pointer(&format!("{group}/matcher"))
                        .filter(|matcher| *matcher != "" && *matcher != "*")
                };
                let found = match matcher(group).or(matcher(&pointer)) {
                    Some(matcher) if *matcher != entry["matcher"] => Err(
                        "a matcher keeps it from some tools; run `hushgate uninstall`, then `init`"
                            .to_owned(),
                    ),
                    _ if is_vetted => Ok(words),
                    _ => Err(FOREIGN.to_owned()),
                };
                by_event.insert(list.trim_start_matches("/hooks/").to_owned(), found);
            }
            if !by_event.is_empty() {
                self.installed_in(&path);
                return Ok(Hooks {
                    found: Some((path, setup)),
                    by_event,
                });
            }
        }
        Ok(Hooks::default())
    }
}

fn invocation(hook: &Value) -> Vec<String> {
    let command = hook["command"]
        .as_str()
        .or(hook["bash"].as_str())
        .unwrap_or_default();
    let words = if hook["args"].is_array() {
        [vec![command], json::strings(&hook["args"])].concat()
    } else {
        vec!["/bin/sh", "-c", command]
    };
    words.into_iter().map(str::to_owned).collect()
}

impl Hooks {
    pub fn path(&self) -> Option<&Path> {
        self.found.as_ref().map(|(path, _)| path.as_path())
    }

    pub fn are_managed(&self) -> bool {
        self.found
            .as_ref()
            .is_some_and(|(_, setup)| setup.managed.is_some())
    }

    pub fn are_of_project(&self) -> bool {
        self.found
            .as_ref()
            .is_some_and(|(_, setup)| setup.project.is_some())
    }

    pub fn route(
        &self,
        channels: &'static [Channel],
        event: &str,
        payload: Value,
        pointer: &'static str,
    ) -> Route {
        let missing = || Err(format!("{event} is missing; run `hushgate init` again"));
        Route::hook(
            channels,
            self.by_event.get(event).cloned().unwrap_or_else(missing),
            payload,
            pointer,
        )
    }
}
