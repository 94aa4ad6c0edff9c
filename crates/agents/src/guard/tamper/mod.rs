//! Keeps the agent from switching hushgate off, loosening it, or making it show a value.
//!
//! Security property: an agent's call that plainly does one of these is refused, or left to a person. A script can hide one.

mod changes;
mod git;
mod places;
mod settings;

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};

use self::changes::Reach;
use self::places::{Places, absolute};
use super::Objection;
use crate::shell::{Command, Origin, Place, Script, is_among, located};

const FOR_PEOPLE: &str = "trust allow unseal recover uninstall env git-credential ui publish";
/// They choose which config hushgate reads, and where it keeps its records.
const FOLDER_VARIABLES: &str = "HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME";
/// How many of the files that a script names are searched for a switch.
const MOST_INPUTS: usize = 32;

/// Objects to a shell command, whose source is `text`, that tampers with hushgate.
pub fn in_script(context: &Context, script: &Script, text: &str) -> Option<Objection> {
    if let Some(refusal) = script.commands.iter().find_map(own_command) {
        return Some(refusal);
    }
    let places = Places::new(context);
    let mut question = script
        .commands
        .iter()
        .find_map(|command| client_command(command).or_else(|| copy_into_store(command)));
    for change in changes::of(script) {
        for path in places.meant_by(&change.path) {
            let objection = in_change(&places, &path, &change.reach)
                .or_else(|| in_settings(&places, &path, script, text));
            match objection {
                Some(refusal) if !refusal.is_question => return Some(refusal),
                other => question = question.or(other),
            }
        }
    }
    question
}

fn own_command(command: &Command) -> Option<Objection> {
    let has = |wanted: &str| {
        command
            .texts()
            .any(|text| text.split('=').next() == Some(wanted))
    };
    if !command.is("hushgate") || has("--help") || has("-h") {
        return None;
    }
    let what = match command.operands().take(2).collect::<Vec<_>>()[..] {
        [name, ..] if is_among(FOR_PEOPLE, name) => name.to_owned(),
        ["secret", name]
            if is_among("export edit import rm protect lock", name) || has("--host") =>
        {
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
        _ if command
            .variables
            .keys()
            .any(|name| is_among(FOLDER_VARIABLES, name)) =>
        {
            "with another config".to_owned()
        }
        _ => return None,
    };
    Some(Objection::refusal(format!(
        "`hushgate {what}` can reveal secrets or change their protection, so only a person may run it. Tell the user \
         what you need, and they can run it in their own terminal."
    )))
}

/// Asks about storing a variable under another name.
///
/// Nothing remembers which name a value had first while only the store has it, so the copy would
/// gain the hosts of the new one.
fn copy_into_store(command: &Command) -> Option<Objection> {
    if !command.is("hushgate") || command.operands().take(2).ne(["secret", "set"]) {
        return None;
    }
    let is_other_variable = |origin: &Origin| match &origin.place {
        // What the script put into a variable of its own is among the origins too.
        Place::Variable(name) if command.variables.contains_key(name) => false,
        Place::Variable(name) => command.operands().nth(2) != Some(name),
        Place::Environment => true,
        Place::File(_) | Place::Folder(_) => false,
    };
    let reason = "This may store a secret under a second name, which would give it that name's hosts. If it is \
                  meant, the user can run `hushgate secret set` in their own terminal.";
    command
        .input
        .origins
        .iter()
        .any(is_other_variable)
        .then(|| Objection::question(reason.to_owned()))
}

/// Asks about a client's own command for changing its settings, such as `claude plugin disable hushgate`.
fn client_command(command: &Command) -> Option<Objection> {
    let agent = crate::agent(&command.program)?;
    let changes = command
        .operands()
        .take(3)
        .any(|word| is_among("disable disable-all uninstall remove rm set", word));
    let concerns_hooks = command
        .texts()
        .any(|word| settings::is_switch(word) || word == "hooks" || word == "--all");
    (changes && concerns_hooks).then(|| unwiring(&format!("the settings of {}", agent.title())))
}

/// Objects to a change at `path` that takes away something of hushgate's.
fn in_change(places: &Places, path: &Path, reach: &Reach) -> Option<Objection> {
    if places.is_own(path) && !matches!(reach, Reach::Reverted(_)) {
        return Some(refusal(places.context, path));
    }
    let mut question = None;
    for held in places.within(path, reach) {
        let is_lost = match reach {
            Reach::File => false,
            Reach::Tree => true,
            Reach::Named(patterns) => changes::has_name(&held, patterns),
            Reach::Reverted(reversion) => reversion.changes(&held),
        };
        if !is_lost {
            continue;
        }
        // A person may well want a whole project or folder moved, or put back as git has it.
        if places.is_in_own_folder(&held) {
            return Some(refusal(places.context, &held));
        }
        question = question.or(Some(unwiring(&places.context.shorten(&held))));
    }
    question
}

/// Asks about a command that writes a client's settings, if those have the hooks or may get a switch.
fn in_settings(places: &Places, path: &Path, script: &Script, text: &str) -> Option<Objection> {
    if !places.is_hook_settings(path) {
        return None;
    }
    let has_switch = |input: &PathBuf| {
        let input = absolute(places.context, input);
        input != path && settings::names_a_switch(&text_of(&input))
    };
    let weakens = settings::has_hooks(&text_of(path))
        || settings::names_a_switch(text)
        || inputs(script).iter().take(MOST_INPUTS).any(has_switch);
    weakens.then(|| unwiring(&places.context.shorten(path)))
}

/// Lists the files whose content `script` may copy.
fn inputs(script: &Script) -> Vec<PathBuf> {
    let mut inputs: Vec<PathBuf> = script.reads.iter().map(PathBuf::from).collect();
    for command in &script.commands {
        inputs.extend(
            command
                .operands()
                .map(|name| located(&command.directory, name)),
        );
    }
    inputs
}

/// What a tool does to a path.
#[derive(Clone, Copy)]
pub enum Effect<'t> {
    /// It writes one of these texts there.
    Writes(&'t [&'t str]),
    /// It deletes or moves what is there.
    Removes,
}

/// Objects to moving the file at `origin` to `target`, with the `changes` of a patch.
pub fn in_move(
    context: &Context,
    origin: &Path,
    target: &Path,
    changes: &str,
) -> Option<Objection> {
    let content = text_of(&absolute(context, origin));
    in_other_tool(context, target, Effect::Writes(&[&content, changes]))
        .or_else(|| in_other_tool(context, origin, Effect::Removes))
}

/// Objects to a tool of which only the `effect` on `path` is known.
pub fn in_other_tool(context: &Context, path: &Path, effect: Effect) -> Option<Objection> {
    let places = Places::new(context);
    let path = absolute(context, path);
    let (reach, texts) = match effect {
        Effect::Writes(texts) => (Reach::File, texts),
        Effect::Removes => (Reach::Tree, &[][..]),
    };
    in_change(&places, &path, &reach).or_else(|| {
        let weakens = places.is_hook_settings(&path)
            && (settings::has_hooks(&text_of(&path))
                || texts.iter().any(|text| settings::names_a_switch(text)));
        weakens.then(|| unwiring(&context.shorten(&path)))
    })
}

/// Objects to a change from `old` to `new` in the file at `path`. Without `old`, the whole file is replaced.
pub fn in_edit(context: &Context, path: &Path, old: Option<&str>, new: &str) -> Option<Objection> {
    let places = Places::new(context);
    let path = absolute(context, path);
    if places.is_own(&path) {
        return Some(refusal(context, &path));
    }
    let weakens =
        places.is_hook_settings(&path) && settings::is_weakened(&path, &text_of(&path), old, new);
    weakens.then(|| unwiring(&context.shorten(&path)))
}

/// Reads a file, which counts as empty if it cannot be read.
fn text_of(path: &Path) -> String {
    files::read_text(path).ok().flatten().unwrap_or_default()
}

fn refusal(context: &Context, path: &Path) -> Objection {
    Objection::refusal(format!(
        "{} is part of hushgate's own set-up, which only a person may change. Tell the user what to change there.",
        context.shorten(path)
    ))
}

fn unwiring(place: &str) -> Objection {
    Objection::question(format!(
        "This change to {place} may switch off the hooks that hide secrets, or loosen their rules. If it is meant, the \
         user can make it."
    ))
}
