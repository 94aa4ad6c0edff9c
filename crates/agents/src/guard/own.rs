//! Keeps the agent from switching hushgate off, loosening it, or making it show a value.
//!
//! Security property: an agent's call that plainly does one of these is refused, or left to a person. A script can hide one.

use std::path::{Path, PathBuf};

use hushgate_sources::Context;
use hushgate_sources::config::PROJECT_FILE;
use hushgate_sources::files;

use super::{Objection, code};
use crate::shell::{Command, Script, is_among, located};

const FOR_PEOPLE: &str = "trust allow unseal uninstall env git-credential ui publish";
/// They choose which config hushgate reads.
const FOLDER_VARIABLES: &str = "HOME XDG_CONFIG_HOME XDG_DATA_HOME";
/// They change no file that they are told of.
const READERS: &str = "cat bat less more head tail grep egrep rg ls tree stat file wc diff cmp test [ echo printf jq \
                       awk sort cut nl od xxd du which realpath readlink dirname basename sha256sum md5sum cd pushd \
                       git gh hushgate mkdir";
/// Where clients keep the hooks, among much else that an agent may be asked to change.
const AGENT_SETTINGS: [&str; 7] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".cursor/hooks.json",
    ".gemini/settings.json",
    ".copilot/settings.json",
];
const OWN_FILES: [&str; 4] =
    [PROJECT_FILE, "hooks/hushgate.json", "plugins/hushgate.js", "managed-settings.d/hushgate.json"];
const SWITCHES: [&str; 4] = ["disableAllHooks", "hooksConfig", "hooks = false", "allow_managed_hooks_only"];

pub fn in_script(context: &Context, script: &Script, text: &str) -> Option<Objection> {
    let redirected = script.writes.iter().map(|write| located(&write.directory, &write.target.text));
    let changed = script.commands.iter().flat_map(changed_files).chain(redirected);
    let in_file = |path: PathBuf| {
        in_path(context, &path).or_else(|| {
            let path = settings_file(context, &path)?;
            let has_hooks = files::read_text(&path).ok().flatten().is_some_and(|old| old.contains("hushgate"));
            (has_hooks || SWITCHES.iter().any(|switch| text.contains(switch))).then(|| unwiring(context, &path))
        })
    };
    script.commands.iter().find_map(own_command).or_else(|| changed.into_iter().find_map(in_file))
}

fn own_command(command: &Command) -> Option<Objection> {
    let has = |wanted: &str| command.texts().any(|text| text.split('=').next() == Some(wanted));
    if !command.is("hushgate") || has("--help") || has("-h") {
        return None;
    }
    let what = match command.operands().take(2).collect::<Vec<_>>()[..] {
        [name, ..] if is_among(FOR_PEOPLE, name) => name.to_owned(),
        ["secret", name] if is_among("export edit import rm protect lock", name) || has("--host") => {
            format!("secret {name}")
        }
        ["guest", name]
            if is_among("add create reset rm profile", name)
                && command.operands().take(3).ne(["guest", "profile", "list"]) =>
        {
            format!("guest {name}")
        }
        ["run", ..] if has("--no-mask") => "run --no-mask".to_owned(),
        ["shield", ..] => "shield".to_owned(),
        ["scan", ..] if has("--scrub") => "scan --scrub".to_owned(),
        ["hook", ..] if !has("shell") => "hook".to_owned(),
        [name, ..] if name.contains('$') => "with a computed command".to_owned(),
        _ if command.variables.keys().any(|name| is_among(FOLDER_VARIABLES, name)) => "with another config".to_owned(),
        _ => return None,
    };
    Some(Objection::refusal(format!(
        "`hushgate {what}` can reveal secrets or change their protection, so only a person may run it. Tell the user \
         what you need, and they can run it in their own terminal."
    )))
}

fn changed_files(command: &Command) -> Vec<PathBuf> {
    let operands: Vec<&str> = command.operands().map(|name| name.trim_start_matches("of=")).collect();
    let names: Vec<String> = match (command.program.as_str(), &operands[..], code::of(command)) {
        (_, _, Some(code))
            if ["write", "unlink", "remove", "'w'", "\"w\"", "'a'", "\"a\""].iter().any(|sign| code.contains(sign)) =>
        {
            code.split(['\'', '"']).filter(|name| name.len() < 256).map(str::to_owned).collect()
        }
        ("sed" | "perl" | "yq", ..) if !command.edits_in_place() => Vec::new(),
        ("find", ..) if !command.texts().any(|text| text == "-delete") => Vec::new(),
        ("cp" | "install" | "rsync" | "mv" | "ln", [origins @ .., target], _) => {
            let in_folder =
                origins.iter().map(|origin| format!("{target}/{}", origin.rsplit('/').next().unwrap_or_default()));
            let moved = origins.iter().filter(|_| command.is("mv ln")).chain([target]);
            in_folder.chain(moved.map(|name| (*name).to_owned())).collect()
        }
        _ if command.is(READERS) => Vec::new(),
        _ => operands.iter().map(|name| (*name).to_owned()).collect(),
    };
    names.iter().map(|name| located(&command.directory, name)).collect()
}

/// For any change to the file at `path`.
pub fn in_path(context: &Context, path: &Path) -> Option<Objection> {
    let folders = [context.config_folder(), context.data_folder(), context.policy_file.parent().map(Path::to_owned)];
    let is_own = |path: &Path| {
        OWN_FILES.iter().any(|name| path.ends_with(name))
            || folders.iter().flatten().any(|folder| path.starts_with(folder))
    };
    let path = absolute(context, path);
    (is_own(&path) || path.canonicalize().is_ok_and(|real| is_own(&real))).then(|| {
        Objection::refusal(format!(
            "{} is part of hushgate's own set-up, which only a person may change. Tell the user what to change there.",
            context.shorten(&path)
        ))
    })
}

/// For a change from `old` to `new` in the file at `path`. Without `old`, the whole file is replaced.
pub fn in_edit(context: &Context, path: &Path, old: Option<&str>, new: &str) -> Option<Objection> {
    in_path(context, path).or_else(|| {
        let path = settings_file(context, path)?;
        let old = old.map(str::to_owned).or_else(|| files::read_text(&path).ok()?).unwrap_or_default();
        let change = |word: &str| new.matches(word).count().cmp(&old.matches(word).count());
        let weakens = change("hushgate").is_lt() || SWITCHES.iter().any(|switch| change(switch).is_gt());
        weakens.then(|| unwiring(context, &path))
    })
}

fn settings_file(context: &Context, path: &Path) -> Option<PathBuf> {
    Some(absolute(context, path)).filter(|path| AGENT_SETTINGS.iter().any(|name| path.ends_with(name)))
}

fn unwiring(context: &Context, path: &Path) -> Objection {
    Objection::question(format!(
        "This change to {} may switch off the hooks that hide secrets. If it is meant, the user can make it.",
        context.shorten(path)
    ))
}

fn absolute(context: &Context, path: &Path) -> PathBuf {
    let mut parts = path.components();
    let variable = parts.next().and_then(|first| first.as_os_str().to_str()?.strip_prefix("${")?.strip_suffix('}'));
    let start = variable.and_then(|variable| {
        let (name, default) = variable.split_once(":-").unwrap_or((variable, ""));
        context.variable(name).map(Path::new).or(Some(Path::new(default)).filter(|_| !default.is_empty()))
    });
    let path = start.map_or_else(|| path.to_owned(), |start| start.join(parts.as_path()));
    hushgate_core::path::without_parents(&context.resolve(&context.directory, &path))
}
