//! Tells whether an output of Terraform or OpenTofu is sensitive.
//!
//! They hide sensitive outputs in a listing, but print one that is asked for by its name.

use std::path::Path;

use hushgate_core::name;
use hushgate_inventory::{Context, files};
use hushgate_redact::fetched::Layout;
use serde_json::Value;

use super::Carried;
use super::tools::Call;

/// How many of a module's files are read.
const MOST_FILES: usize = 200;

/// Returns what `terraform output` prints, when a script runs it in `directory`.
pub fn output(context: &Context, directory: &Path, call: &Call) -> Option<Carried> {
    let after = call
        .arguments
        .iter()
        .skip_while(|word| **word != "output")
        .skip(1);
    let Some(name) = after.filter(|word| !word.starts_with('-')).last() else {
        return match (
            call.has_any("-json --json"),
            call.has_any("-show-sensitive"),
        ) {
            (true, _) => Some(Carried::new(Layout::Terraform)),
            (false, true) => Some(Carried::new(Layout::Pairs)),
            (false, false) => None,
        };
    };

    let mut module = context.resolve(&context.directory, directory);
    // A hook may run after the script's `cd` has taken effect.
    if !module.exists() && context.directory.ends_with(directory) {
        module.clone_from(&context.directory);
    }
    module.push(call.value_of("-chdir").unwrap_or_default());

    let is_sensitive = match call.value_of("-state") {
        Some(state) => in_state(&module.join(state), name),
        None => {
            in_state(&module.join("terraform.tfstate"), name).max(in_configuration(&module, name))
        }
    };
    let mut carried = Carried::new(Layout::Bare);
    match is_sensitive {
        Some(false) if !name::hint(name.as_bytes()).is_secret() => return None,
        None if !name.contains('$') => carried.subject = (*name).to_owned(),
        _ => {}
    }
    Some(carried)
}

/// Returns whether the state at `path` calls the output `name` sensitive, if it has that output.
fn in_state(path: &Path, name: &str) -> Option<bool> {
    let state: Value = serde_json::from_str(&read(path)?).ok()?;
    Some(state["outputs"].get(name)?["sensitive"] == true)
}

/// Returns whether a block of the output `name` in `module` mentions sensitivity, if it has a
/// block.
fn in_configuration(module: &Path, name: &str) -> Option<bool> {
    let mut is_sensitive = None;
    let paths = module.read_dir().ok()?.flatten().map(|entry| entry.path());
    let is_source = |path: &Path| {
        path.extension()
            .is_some_and(|ending| ending == "tf" || ending == "tofu")
    };

    for path in paths.filter(|path| is_source(path)).take(MOST_FILES) {
        let text = format!("\n{}", read(&path)?);
        // A block is taken to go on to the next output, which errs towards sensitive.
        for block in text.split("\noutput ").skip(1) {
            if block.trim_start().starts_with(&format!("\"{name}\"")) {
                is_sensitive = is_sensitive.max(Some(block.contains("sensitive")));
            }
        }
    }
    is_sensitive
}

/// Reads a regular file of a moderate size.
pub fn read(path: &Path) -> Option<String> {
    let facts = path.metadata().ok()?;
    if !facts.is_file() || facts.len() > files::LARGEST_SOURCE as u64 {
        return None;
    }
    Some(files::decode(&std::fs::read(path).ok()?).into_owned())
}
