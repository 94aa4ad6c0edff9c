//! Finds the exported variables that a project's env file sets to the same value.
//!
//! They may have come from that file, by way of a loader or of `hushgate run`. A planted
//! `VAULT_ADDR` would then send the user's login elsewhere.

use std::collections::BTreeSet;
use std::path::Path;

use hushgate_formats::Format;

use crate::inventory::{Inventory, Key, Source};
use crate::trust::{Pin, PinnedReferences};

/// How the names of the managers' own variables start.
const TOOL_PREFIXES: [&str; 5] = ["VAULT_", "BAO_", "AWS_", "OP_", "SOPS_"];

/// How those of them end that choose no server, file or program.
const HARMLESS_ENDS: [&str; 7] = [
    "_REGION",
    "_PROFILE",
    "_ACCOUNT",
    "_NAMESPACE",
    "_TOKEN",
    "_KEY",
    "_ID",
];

/// The words by which such a name chooses a server, a file or a program.
const STEERING_WORDS: [&str; 8] = [
    "ADDR", "ENDPOINT", "HOST", "PROXY", "CONFIG", "FILE", "_CMD", "_EXEC",
];

/// An exported variable that a project's file has too.
pub(super) struct Echo<'i> {
    pub key: &'i Key,
    pub path: &'i Path,
}

impl Echo<'_> {
    /// Tells whether a tool would go elsewhere without it, so that it cannot just be left out.
    pub fn is_steering(&self) -> bool {
        let name = &self.key.name;
        is_for_a_tool(name) && STEERING_WORDS.iter().any(|word| name.contains(word))
    }

    pub fn pin(&self) -> Pin {
        Pin::new(self.key.value.expose(), &[b"exported"])
    }

    fn is_harmless(&self) -> bool {
        let name = &self.key.name;
        is_for_a_tool(name) && HARMLESS_ENDS.iter().any(|end| name.ends_with(end))
    }
}

/// The echoes that no tool may get.
#[derive(Default)]
pub(super) struct Withheld {
    pub names: BTreeSet<String>,
    /// Those without which a tool is not started.
    steering: Vec<String>,
}

impl Withheld {
    /// Returns the variable for want of which `tool` is not started, if there is one.
    pub fn stopping(&self, tool: &str) -> Option<&str> {
        let prefixes: &[&str] = match tool {
            "op" => &["OP_"],
            "aws" => &["AWS_"],
            "vault" | "bao" => &["VAULT_", "BAO_"],
            _ => &TOOL_PREFIXES,
        };
        let mut names = self.steering.iter().map(String::as_str);
        names.find(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }
}

impl Inventory {
    /// Lists the echoes. An `.envrc` has none, because direnv asks for its own trust.
    pub(super) fn echoes(&self) -> Vec<Echo<'_>> {
        let mut echoes = Vec::new();
        for key in &self.keys {
            if let Source::File(path) = &key.source
                && let Some(exported) = self.context.variable(&key.name)
                && exported.as_encoded_bytes() == key.value.expose()
                && self.format_of(path) == Some(Format::Dotenv)
            {
                echoes.push(Echo { key, path });
            }
        }
        echoes
    }

    /// Finds the echoes that are neither harmless nor trusted.
    pub(super) fn withheld_from_tools(&self) -> Withheld {
        let mut pinned = PinnedReferences::read(&self.context);
        let mut withheld = Withheld::default();
        for echo in self.echoes() {
            let name = &echo.key.name;
            if echo.is_harmless() || pinned.has(echo.path, name, &echo.pin()) {
                continue;
            }
            withheld.names.insert(name.clone());
            if echo.is_steering() {
                withheld.steering.push(name.clone());
            }
        }
        withheld
    }

    /// Names each variable that a project's env file sets, unless it is a harmless or trusted echo.
    ///
    /// The value does not matter, because a loader can expand it into any other.
    pub(super) fn named_by_env_files(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for key in &self.keys {
            if let Source::File(path) = &key.source
                && self.format_of(path) == Some(Format::Dotenv)
                && !(Echo { key, path }).is_harmless()
            {
                names.insert(key.name.clone());
            }
        }
        for echo in self.echoes() {
            names.remove(&echo.key.name);
        }
        names.extend(self.withheld_from_tools().names);
        names
    }
}

fn is_for_a_tool(name: &str) -> bool {
    TOOL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
