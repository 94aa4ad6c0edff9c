//! Tells the model that it is in a shield, and why something was refused.
//!
//! Outside, [`files`] makes what the sandbox is given at its start, and the views and the broker
//! post each refusal to a [`Bulletin`]. Inside, a hook of the agent's client asks for the
//! [`opening`] when a conversation begins, and for the [`news`] after each tool call.
//!
//! Security property: text goes only inwards. Nothing outside reads a file of this module, so what
//! the sandbox does to them can mislead only its own model.

mod bulletin;
mod missing;
mod unread;

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use hushgate_core::quote;
use hushgate_inventory::Context;
use serde_json::Value;

pub use self::bulletin::Bulletin;

/// Where the sandbox has the [`Bulletin`], read-only.
pub(crate) const REFUSALS: &str = "/run/hushgate/refusals";

/// The file with the number of the last refusal that the model was told of.
const LAST_TOLD: &str = "/run/hushgate/briefing/last-told";

/// The file with the text that a conversation begins with.
const OPENING: &str = "/run/hushgate/briefing/opening";

/// The file with the path of the project.
const PROJECT: &str = "/run/hushgate/briefing/project";

/// The file with the name of the agent whose settings are to get the hooks.
const AGENT: &str = "/run/hushgate/briefing/agent";

const ABOUT_THE_SHIELD: &str = "\
You are running in hushgate's shield, a sandbox. The secrets in its files and variables are \
stand-ins: fake values, most of them with HUSHFAKE in them. Use a stand-in just as you would the \
real value, because a proxy swaps that in when an HTTPS request goes to one of the key's own \
hosts. When you edit a file, leave each stand-in under its key, and the user's file keeps the \
real value. Anywhere else it stays a fake, so if one is rejected, do not replace it: ask the user \
to run `hushgate allow KEY HOST` in another terminal, which counts at once, or, for a secret that \
is not sent over HTTPS, to restart the shield with `--pass KEY`. You cannot get the real values, \
or change git's config and hooks or the project's settings for agents and editors; when the \
shield refuses something, you are told why. Little outside the project is shown, so a path such \
as ../lib can be missing or read-only only here, until the user restarts the shield with `--read \
PATH` or `--write DIR`.";

const ABOUT_THE_NETWORK: &str =
    " The network is cut off, except for the hosts that the user named with `--only-hosts`.";

/// What the model's briefing depends on.
pub(crate) struct Setting<'s> {
    pub project: &'s Path,
    /// The agent whose settings in the sandbox may be added to.
    pub agent: Option<&'s str>,
    /// Whether only some hosts can be reached.
    pub is_confined: bool,
}

/// Returns the files that a sandbox gets for its hooks, each as its path and its content.
pub(crate) fn files(setting: &Setting) -> Vec<(PathBuf, Vec<u8>)> {
    // Only on Linux does the sandbox have a folder of its own for them.
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }

    let mut opening = ABOUT_THE_SHIELD.to_owned();
    if setting.is_confined {
        opening.push_str(ABOUT_THE_NETWORK);
    }
    let project = setting.project.as_os_str().to_owned();
    let mut files = vec![
        (OPENING.into(), opening.into_bytes()),
        (PROJECT.into(), project.into_vec()),
    ];
    if let Some(agent) = setting.agent {
        files.push((AGENT.into(), agent.into()));
    }
    files
}

/// Returns the name of a `key` as one word of a command that the user is to run.
pub(crate) fn word(key: &str) -> String {
    if key
        .chars()
        .all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
    {
        key.to_owned()
    } else {
        quote::word(key)
    }
}

/// Returns, inside a sandbox, the name of the agent whose settings are to get the hooks.
pub fn agent() -> Option<String> {
    fs::read_to_string(AGENT).ok()
}

/// Returns, inside a sandbox, what the model is told when a conversation begins.
pub fn opening() -> Option<String> {
    fs::read_to_string(OPENING).ok()
}

/// Returns, inside a sandbox, what the model is told with the tool's result in a hook's `payload`.
///
/// Each refusal is returned only once.
pub fn news(context: &Context, payload: &Value) -> Option<String> {
    let mut parts = Vec::new();
    parts.extend(unread::take(REFUSALS.as_ref(), LAST_TOLD.as_ref()));

    if let Ok(project) = fs::read(PROJECT) {
        let project = PathBuf::from(OsString::from_vec(project));
        parts.extend(missing::hint(context, &project, payload).map(str::to_owned));
    }
    (!parts.is_empty()).then(|| parts.join("\n"))
}
