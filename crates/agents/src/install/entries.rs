//! hushgate's entries in a JSON file that also holds the user's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::{InstallError, JsonFile, Plan, Receipt, Receipts, Setup, as_text};

#[derive(Default)]
pub struct Entries {
    pub path: PathBuf,
    /// The pointer to a list, and the hook, or the group with one hook, that goes into it.
    pub hooks: Vec<(String, Value)>,
    /// The pointer to the MCP server's entry, and its fields. Others there, such as `env`, are the user's.
    pub server: Option<(&'static str, Value)>,
    /// What the client insists on. It stays for as long as the file does.
    pub required: Vec<(&'static str, Value)>,
    /// Pointers that the caller of `install_with` sets. What has to be made to hold them goes again with them.
    pub others: &'static [&'static str],
    pub may_have_comments: bool,
}

/// The pointers to the hooks under `list` that `is_own`, whether they are in a group or not.
pub fn own_hooks(file: &Value, list: &str, is_own: impl Fn(&Value) -> bool) -> Vec<String> {
    let members = |list: &str| {
        let length = file
            .pointer(list)
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        (0..length)
            .map(|index| format!("{list}/{index}"))
            .collect::<Vec<_>>()
    };
    let all = members(list)
        .into_iter()
        .flat_map(|member| [members(&format!("{member}/hooks")), vec![member]].concat());
    all.filter(|pointer| file.pointer(pointer).is_some_and(&is_own))
        .collect()
}

/// Also removes a group that this leaves empty.
fn remove_hooks(file: &mut JsonFile, pointers: &[String]) -> Result<(), InstallError> {
    for pointer in pointers.iter().rev() {
        file.remove(pointer)?;
        let group = pointer
            .rsplit_once("/hooks/")
            .map_or("", |(group, _)| group);
        if !group.is_empty() && file.is_empty_at(&format!("{group}/hooks")) {
            file.remove(group)?;
        }
    }
    Ok(())
}

/// Whether `hook` starts `hushgate hook AGENT`, wherever the binary is.
pub fn runs_hushgate(hook: &Value, agent: &str) -> bool {
    let line = hook["command"]
        .as_str()
        .or(hook["bash"].as_str())
        .unwrap_or_default();
    let words = shlex::split(line).unwrap_or_default();
    // A hook that needs a fallback is handed to a shell.
    let words = match &words[..] {
        [shell, option, _script, command @ ..] if shell == "/bin/sh" && option == "-c" => command,
        words => words,
    };
    matches!(words, [_, hook, name, ..] if line.contains("hushgate") && hook == "hook" && name == agent)
        || hook
            .as_str()
            .is_some_and(|plugin| plugin.ends_with("/hushgate.js"))
        || matches!(hook["args"].as_array().map(Vec::as_slice), Some([word, name, event])
// Other tools have a `hook claude` too. The binary may have been renamed, but it is always told the event.
if word == "hook" && name == agent && event.as_str().is_some_and(|event| event.starts_with(char::is_uppercase)))
}

impl Entries {
    /// `entry` makes each event's hook from the shell command that answers it.
    pub fn of_hooks(
        path: PathBuf,
        setup: &Setup,
        agent: &str,
        events: &[&str],
        entry: impl Fn(&str, String) -> Value,
    ) -> Result<Self, InstallError> {
        let program = crate::hook::wrapper::quoted(as_text(&setup.program)?);
        let hook = |event: &&str| {
            (
                format!("/hooks/{event}"),
                entry(event, format!("{program} hook {agent} {event}")),
            )
        };
        Ok(Self {
            path,
            hooks: events.iter().map(hook).collect(),
            ..Self::default()
        })
    }

    pub fn open(&self) -> Result<JsonFile, InstallError> {
        JsonFile::open_as(&self.path, self.may_have_comments)
    }

    /// What `file` has, in a server that is there, for the fields that `install` sets.
    fn server_fields(&self, file: &JsonFile) -> BTreeMap<String, Value> {
        let Some((entry, Value::Object(fields))) = &self.server else {
            return BTreeMap::new();
        };
        let pointers = fields
            .keys()
            .map(|field| format!("{entry}/{field}"))
            .filter(|_| file.get(entry).is_some());
        pointers
            .map(|pointer| {
                (
                    pointer.clone(),
                    file.get(&pointer).cloned().unwrap_or_default(),
                )
            })
            .collect()
    }

    /// Returns the file as it will be.
    pub fn install(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
    ) -> Result<JsonFile, InstallError> {
        self.install_with(agent, setup, receipts, plan, |_, _| Ok(Vec::new()))
    }

    /// `more` makes further changes, and returns their summary.
    pub fn install_with(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
        more: impl FnOnce(&mut JsonFile, &mut Receipt) -> Result<Vec<String>, InstallError>,
    ) -> Result<JsonFile, InstallError> {
        let mut file = self.open()?;
        let own = |file: &JsonFile, list: &str| {
            own_hooks(file.value(), list, |hook| runs_hushgate(hook, agent))
        };
        let is_installed = self
            .hooks
            .iter()
            .any(|(list, _)| !own(&file, list).is_empty())
            || self
                .server
                .as_ref()
                .is_some_and(|(entry, _)| file.get(entry).is_some());
        let key = as_text(&self.path)?.to_owned();
        let receipt = receipts.installs.remove(&key).filter(|_| is_installed);
        let existed = self
            .containers()
            .filter(|pointer| file.is_empty_at(pointer));
        let present = self
            .required
            .iter()
            .map(|(pointer, _)| (*pointer).to_owned())
            .filter(|pointer| file.get(pointer).is_some());
        let first = || Receipt {
            replaced: self.server_fields(&file),
            ..Receipt::of(agent, &file, existed.chain(present).collect())
        };
        let mut receipt = receipt.unwrap_or_else(first);

        for (pointer, value) in &self.required {
            if file.get(pointer).is_none() || setup.managed.is_some() {
                file.set(pointer, value.clone())?;
            }
        }
        for (list, entry) in &self.hooks {
            // In its old place, because Codex knows the user's hooks by their positions.
            let own = own(&file, list);
            let has_its_matcher = |old: &&String| {
                let group = old.rsplit_once("/hooks/").map_or("", |(group, _)| group);
                entry["hooks"].is_null()
                    || file.get(&format!("{group}/matcher")) == entry.get("matcher")
            };
            match own.first().filter(has_its_matcher) {
                Some(old) => file.replace(old, entry["hooks"].get(0).unwrap_or(entry))?,
                None => {
                    remove_hooks(&mut file, &own).and_then(|()| file.push(list, entry.clone()))?
                }
            }
        }
        let events: Vec<&str> = self
            .hooks
            .iter()
            .filter_map(|(list, _)| list.strip_prefix("/hooks/"))
            .collect();
        let hooks = format!(
            "hooks that run {}: {}",
            setup.program.display(),
            events.join(", ")
        );
        let mut summary = Vec::from_iter((!events.is_empty()).then_some(hooks));
        if let Some((entry, Value::Object(fields))) = &self.server {
            fields.iter().try_for_each(|(field, value)| {
                file.set(&format!("{entry}/{field}"), value.clone())
            })?;
            summary.push(super::SERVER_SUMMARY.to_owned());
        }
        summary.extend(more(&mut file, &mut receipt)?);
        receipts.installs.insert(key, receipt);
        file.save(plan, summary);
        Ok(file)
    }

    pub fn uninstall(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
    ) -> Result<JsonFile, InstallError> {
        self.uninstall_with(agent, setup, receipts, plan, |_| Ok(()))
    }

    pub fn uninstall_with(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
        more: impl FnOnce(&mut JsonFile) -> Result<(), InstallError>,
    ) -> Result<JsonFile, InstallError> {
        let mut file = self.open()?;
        let (before, receipt) = (
            file.get("").cloned(),
            receipts.installs.remove(as_text(&self.path)?),
        );
        let filled: Vec<String> = self
            .containers()
            .filter(|pointer| !file.is_empty_at(pointer))
            .collect();
        for (list, _) in &self.hooks {
            let own = own_hooks(file.value(), list, |hook| runs_hushgate(hook, agent));
            remove_hooks(&mut file, &own)?;
        }
        more(&mut file)?;
        let replaced = receipt
            .as_ref()
            .map(|receipt| receipt.replaced.clone())
            .unwrap_or_default();
        self.server
            .iter()
            .filter(|_| replaced.is_empty())
            .try_for_each(|(entry, _)| file.remove(entry))?;
        for (pointer, value) in replaced {
            if value.is_null() {
                file.remove(&pointer)
            } else {
                file.set(&pointer, value)
            }?;
        }
        if file.get("") == before.as_ref() {
            return Ok(file);
        }
        let existed = |pointer: &str| {
            receipt
                .as_ref()
                .is_some_and(|receipt| receipt.existed.iter().any(|kept| kept == pointer))
        };
        for pointer in filled.iter().filter(|pointer| !existed(pointer)) {
            if file.is_empty_at(pointer) {
                file.remove(pointer)?;
            }
        }
        let mut bare = file.clone();
        self.required
            .iter()
            .filter(|(pointer, _)| !existed(pointer))
            .try_for_each(|(pointer, _)| bare.remove(pointer))?;
        if bare.get("/hooks").is_none() {
            self.containers()
                .filter(|pointer| !existed(pointer))
                .try_for_each(|pointer| {
                    if bare.is_empty_at(&pointer) {
                        bare.remove(&pointer)
                    } else {
                        Ok(())
                    }
                })?;
            file = bare;
        }
        let Receipt {
            created_file,
            created_folder,
            ..
        } = receipt.unwrap_or_default();
        let is_own =
            created_file || setup.managed.is_some() || self.path.ends_with("hushgate.json");
        if is_own && file.is_blank() && !self.path.is_symlink() {
            file.delete(
                plan,
                vec!["remove the file, which holds nothing else".to_owned()],
            );
            self.path
                .parent()
                .filter(|_| created_folder)
                .into_iter()
                .for_each(|folder| plan.remove_if_empty(folder));
        } else {
            file.save(plan, vec!["remove hushgate's entries".to_owned()]);
        }
        Ok(file)
    }

    /// What `init` may have to create, innermost first.
    fn containers(&self) -> impl Iterator<Item = String> {
        let lists = self.hooks.iter().map(|(list, _)| list.as_str());
        let entries = lists
            .clone()
            .chain(self.server.iter().map(|(entry, _)| *entry))
            .chain(self.required.iter().map(|(pointer, _)| *pointer))
            .chain(self.others.iter().copied());
        let parents = entries
            .filter_map(|pointer| Some(pointer.rsplit_once('/')?.0))
            .filter(|parent| !parent.is_empty());
        lists.chain(parents).map(str::to_owned)
    }
}

pub fn install(agent: &str, setup: &Setup, files: &[Entries]) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        files
            .iter()
            .try_for_each(|entries| entries.install(agent, setup, receipts, plan).map(drop))
    })
}

pub fn uninstall(agent: &str, setup: &Setup, files: &[Entries]) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        files
            .iter()
            .try_for_each(|entries| entries.uninstall(agent, setup, receipts, plan).map(drop))
    })
}
