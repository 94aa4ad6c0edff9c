//! Tells whether code may reach the network by more than the calls whose addresses can be read.
//!
//! Security property: the list of modules says what is harmless, so any other counts as a way.

use hushgate_core::text::is_among;

use super::editing::names_in;
use crate::guard::unclear::TELLING_PROGRAMS;

/// The modules that use no network, or only by calls that are read.
const KNOWN_MODULES: &str = "os sys re io json time datetime pathlib base64 hashlib hmac uuid \
    random signal shutil tempfile contextlib pprint asyncio subprocess dotenv socket requests \
    httpx urllib fs path util crypto assert url axios";

/// The names by which a call is sent elsewhere than to its address, or a string is run.
const DETOURS: &str = "proxy proxies dispatcher baseURL base_url eval exec Function __import__ \
    getattr WebSocket EventSource getBuiltinModule";

/// The calls that are read only where `(` follows at once.
const CALLS: [&str; 2] = ["fetch", ".connect"];

/// Tells whether `code` has a way to the network that is not read.
pub(super) fn has_other_way(code: &str) -> bool {
    let has_detour =
        names_in(code).any(|name| is_among(DETOURS, name) || TELLING_PROGRAMS.contains(&name));
    has_detour
        || CALLS.iter().any(|call| is_handed_on(code, call))
        || code.split(['\n', ';']).any(loads_unknown_module)
}

/// Tells whether `call` stands in `code` other than to be called, as when it gets another name.
fn is_handed_on(code: &str, call: &str) -> bool {
    code.split(call).skip(1).any(|after| {
        !after.starts_with(|next: char| next == '(' || next == '_' || next.is_alphanumeric())
    })
}

fn loads_unknown_module(statement: &str) -> bool {
    for loader in ["require(", "import("] {
        let mut arguments = statement.split(loader).skip(1);
        if !arguments.all(is_known) {
            return true;
        }
    }

    let Some((before, names)) = statement.split_once("import ") else {
        return false;
    };
    if let Some((_, module)) = before.split_once("from ") {
        // Such a function is called by a name that is not looked for.
        let is_of_calls = names_in(module).any(|name| is_among("socket requests httpx", name));
        return is_of_calls || !is_known(module);
    }
    match names.split_once("from") {
        Some((_, module)) => !is_known(module),
        None => !names.split(',').all(is_known),
    }
}

/// Tells whether `text` starts with the name of a known module, in quotes or not.
fn is_known(text: &str) -> bool {
    let mut names = names_in(text).filter(|name| !name.is_empty() && *name != "node");
    names
        .next()
        .is_some_and(|name| is_among(KNOWN_MODULES, name))
}
