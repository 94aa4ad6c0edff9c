//! Keeps the agent from switching hushgate off, loosening it, or making it show a value.
//!
//! There are three ways to do that: one of hushgate's commands that are for people, a change to
//! hushgate's own files, and a change to the settings that make a client call the hooks.
//!
//! Security property: an agent's call that plainly does one of these is refused, or left to a
//! person. A script can hide one.
//!
//! These checks read no source, so the diagnostic log could not mask a value in a path that the
//! agent wrote. They log no path.

mod changes;
mod commands;
mod find;
mod git;
mod paths;
mod protected;
mod reversion;
mod settings;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use hushgate_platform::log::debug;

use self::changes::Extent;
use self::paths::absolute;
use self::protected::ProtectedPaths;
use super::Objection;
use crate::shell::{Script, locate};

/// The variables that choose which config hushgate reads, and where it keeps its records.
const FOLDER_VARIABLES: &[&str] = &["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// How many of the files that a script names are searched for a switch.
const MOST_INPUTS: usize = 32;

/// What a tool does to a path.
#[derive(Clone, Copy)]
pub(crate) enum Effect<'t> {
    /// It writes one of these texts there.
    Writes(&'t [&'t str]),
    /// It deletes or moves what is there.
    Removes,
}

/// Objects to a shell command that tampers with hushgate. `script` was parsed from `text`.
pub(super) fn in_script(context: &Context, script: &Script, text: &str) -> Option<Objection> {
    if let Some(refusal) = script.commands.iter().find_map(commands::refusal) {
        return Some(refusal);
    }
    let mut question = script.commands.iter().find_map(commands::question);

    let protected = ProtectedPaths::new(context);
    for change in changes::of_script(script) {
        for path in protected.meant_by(&change.path) {
            let objection = in_change(&protected, &path, &change.extent)
                .or_else(|| in_settings(&protected, &path, script, text));
            match objection {
                Some(refusal) if refusal.is_refusal() => return Some(refusal),
                other => question = question.or(other),
            }
        }
    }
    question
}

/// Objects to a change from `old` to `new` in the file at `path`.
///
/// Without `old`, the whole file is replaced.
pub(crate) fn in_edit(
    context: &Context,
    path: &Path,
    old: Option<&str>,
    new: &str,
) -> Option<Objection> {
    let protected = ProtectedPaths::new(context);
    let path = absolute(context, path);

    if protected.is_own(&path) {
        return Some(own_file_refusal(context, &path));
    }
    if protected.is_hook_settings(&path) && settings::is_weakened(&path, &text_of(&path), old, new)
    {
        return Some(hooks_question(&context.shorten(&path)));
    }
    None
}

/// Objects to moving the file at `from` to `to`, with the `changes` of a patch.
pub(crate) fn in_move(
    context: &Context,
    from: &Path,
    to: &Path,
    changes: &str,
) -> Option<Objection> {
    let content = text_of(&absolute(context, from));
    in_other_tool(context, to, Effect::Writes(&[&content, changes]))
        .or_else(|| in_other_tool(context, from, Effect::Removes))
}

/// Objects to a tool of which only the `effect` on `path` is known.
pub(crate) fn in_other_tool(context: &Context, path: &Path, effect: Effect) -> Option<Objection> {
    let protected = ProtectedPaths::new(context);
    let path = absolute(context, path);

    let extent = match effect {
        Effect::Writes(_) => Extent::File,
        Effect::Removes => Extent::Tree,
    };
    if let Some(objection) = in_change(&protected, &path, &extent) {
        return Some(objection);
    }
    if !protected.is_hook_settings(&path) {
        return None;
    }

    let writes_a_switch = match effect {
        Effect::Writes(texts) => texts.iter().any(|text| settings::names_a_switch(text)),
        Effect::Removes => false,
    };
    if writes_a_switch || settings::has_hooks(&text_of(&path)) {
        return Some(hooks_question(&context.shorten(&path)));
    }
    None
}

/// Objects to a change at `path` that takes away something of hushgate's.
fn in_change(protected: &ProtectedPaths, path: &Path, extent: &Extent) -> Option<Objection> {
    let context = protected.context();
    if protected.is_own(path) && !matches!(extent, Extent::Reverted(_)) {
        return Some(own_file_refusal(context, path));
    }
    if matches!(extent, Extent::File) {
        return None;
    }

    let mut question = None;
    for held in protected.within(path) {
        if !extent.takes_in(&held) {
            continue;
        }
        if protected.is_in_own_folder(&held) {
            return Some(own_file_refusal(context, &held));
        }
        // A person may well want a whole project or folder moved, or put back as git has it.
        question.get_or_insert_with(|| hooks_question(&context.shorten(&held)));
    }
    question
}

/// Asks about a command that writes a client's settings, if they have hooks or may get a switch.
fn in_settings(
    protected: &ProtectedPaths,
    path: &Path,
    script: &Script,
    text: &str,
) -> Option<Objection> {
    if !protected.is_hook_settings(path) {
        return None;
    }

    let context = protected.context();
    if settings::has_hooks(&text_of(path))
        || settings::names_a_switch(text)
        || may_copy_a_switch(context, script, path)
    {
        return Some(hooks_question(&context.shorten(path)));
    }
    None
}

/// Tells whether a file that `script` names, other than `target`, has a switch in it.
fn may_copy_a_switch(context: &Context, script: &Script, target: &Path) -> bool {
    let mut inputs: Vec<PathBuf> = script.reads.iter().map(PathBuf::from).collect();
    for command in &script.commands {
        inputs.extend(
            command
                .operands()
                .map(|name| locate(&command.directory, name)),
        );
    }

    inputs
        .iter()
        .take(MOST_INPUTS)
        .map(|input| absolute(context, input))
        .any(|input| input != target && settings::names_a_switch(&text_of(&input)))
}

/// Reads a file, which counts as empty if it cannot be read.
fn text_of(path: &Path) -> String {
    match files::read_text(path) {
        Ok(text) => text.unwrap_or_default(),
        Err(_) => {
            debug!("took a file that could not be read for empty");
            String::new()
        }
    }
}

/// Refuses a change to `path`, which is one of hushgate's own files or folders.
fn own_file_refusal(context: &Context, path: &Path) -> Objection {
    debug!("found a change to one of hushgate's own files");
    Objection::refusal(format!(
        "{} is part of hushgate's own set-up, which only a person may change. Tell the user what \
         to change there.",
        context.shorten(path)
    ))
}

/// Asks about a change to `what`, on which the hooks or their rules depend.
fn hooks_question(what: &str) -> Objection {
    debug!("found a change that may switch off the hooks or loosen their rules");
    let risk = format!(
        "This change to {what} may switch off the hooks that hide secrets, or loosen their rules."
    );
    Objection::question(format!("{risk} If it is meant, the user can make it."))
        .asking(format!("{risk} Allow it only if you asked for that."))
}
