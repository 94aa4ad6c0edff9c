//! The options `--scope` and `--guest`, which select a part of the store.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use hushgate_inventory::Context;
use hushgate_platform::log::debug;
use hushgate_store::{Contents, Owner, Scope, Slot};

use crate::console::wrong_call;
use crate::vault::Vault;

/// The options as they were given.
#[derive(clap::Args)]
pub struct Selector {
    /// Only in this folder and below: ., ~/work, /srv/app, or a path from the home folder
    #[arg(long, value_name = "DIR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    scope: Option<String>,
    /// For this guest, not this machine. NAME@PROFILE tells two of one name apart
    #[arg(long, value_name = "NAME")]
    guest: Option<String>,
}

/// The part of the store that the options name.
pub struct Selection {
    /// The guest, or `None` for this machine.
    pub owner: Owner,
    /// The scope, which is the global one if none was given.
    pub scope: Scope,
}

impl Selector {
    /// Returns whether `--scope` was given.
    pub fn has_scope(&self) -> bool {
        self.scope.is_some()
    }

    /// Returns the owner and the scope that the options name, as `contents` spells them.
    pub fn resolve(&self, vault: &Vault, contents: &Contents) -> anyhow::Result<Selection> {
        let owner = match &self.guest {
            Some(name) => Some(vault.fleet().registry()?.resolve(name, contents)?),
            None => None,
        };

        let text = self.scope.as_deref().unwrap_or_default();
        let scope = if owner.is_some() || text.is_empty() {
            Scope::parse(&owner, text).map_err(wrong_call)?
        } else {
            let folder = local_folder(vault, text)?;
            let scope = Scope::of_folder(&folder, &vault.home).map_err(wrong_call)?;
            as_stored(scope, contents, &vault.home)
        };
        Ok(Selection { owner, scope })
    }

    /// Returns what the options select of `contents`, which is all of it if there are none.
    pub fn select(&self, vault: &Vault, mut contents: Contents) -> anyhow::Result<Contents> {
        let Selection { owner, scope } = self.resolve(vault, &contents)?;
        if self.has_scope() {
            contents.retain(|slot| slot.owner == owner && slot.scope == scope);
        } else if self.guest.is_some() {
            contents.retain(|slot| slot.owner == owner);
        }
        Ok(contents)
    }
}

/// Returns the scope by which this machine's secrets know the folder of `scope` already.
///
/// That is `scope` itself, unless they use only another path to the same folder.
fn as_stored(scope: Scope, contents: &Contents, home: &Path) -> Scope {
    let used: BTreeSet<&Scope> = contents.of(&None).map(|(slot, _)| &slot.scope).collect();
    if used.contains(&scope) {
        return scope;
    }

    match used.iter().find(|used| used.is_same_folder(&scope, home)) {
        Some(&other) => other.clone(),
        None => scope,
    }
}

/// Returns the folder that `text` names on this machine.
///
/// Links stay as the user spelled them, because a forge's host is read from the folder's name.
fn local_folder(vault: &Vault, text: &str) -> anyhow::Result<PathBuf> {
    let context = &vault.context;
    let given = Path::new(text);
    let here = context.resolve(shells_directory(context), given);
    let in_home = context.resolve(&vault.home, given);

    let path = if !is_bare(given) {
        here
    } else if !here.is_dir() {
        in_home
    } else if !in_home.is_dir() {
        here
    } else if is_same_folder(&here, &in_home) {
        in_home
    } else {
        return Err(wrong_call(format!(
            "{text} is both here and in your home folder; write ./{text} or ~/{text}"
        )));
    };

    // A scope may have no `..`, and only the file system knows where one leads after a link.
    if path.components().any(|part| part == Component::ParentDir) {
        match path.canonicalize() {
            Ok(real) => return Ok(real),
            Err(error) => debug!("could not resolve a scope's folder", cause = &error),
        }
    }
    Ok(path)
}

/// Returns the working directory as the shell spells it, with its links, if `PWD` is true.
fn shells_directory(context: &Context) -> &Path {
    match context.variable("PWD").map(Path::new) {
        Some(path) if path.is_absolute() && is_same_folder(path, &context.directory) => path,
        _ => &context.directory,
    }
}

/// Returns whether `path` starts with a plain name, and so may be meant from here or from home.
fn is_bare(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Normal(first)) if first != "~")
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}

/// Returns where `slot` is, for a message: "the global scope", or "app of box" for a guest's.
pub fn describe_scope(slot: &Slot) -> String {
    let scope = if slot.scope.is_global() {
        "the global scope".to_owned()
    } else {
        slot.scope.to_string()
    };
    match &slot.owner {
        Some(guest) => format!("{scope} of {guest}"),
        None => scope,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use hushgate_store::{Entry, GuestId};

    use super::*;
    use crate::console::is_wrong_call;
    use crate::scratch::Scratch;

    fn selector(scope: Option<&str>, guest: Option<&str>) -> Selector {
        Selector {
            scope: scope.map(str::to_owned),
            guest: guest.map(str::to_owned),
        }
    }

    fn scope_of(vault: &Vault, contents: &Contents, text: &str) -> anyhow::Result<String> {
        let selection = selector(Some(text), None).resolve(vault, contents)?;
        Ok(selection.scope.to_string())
    }

    fn store(contents: &mut Contents, owner: &Owner, scope: &str, key: &str) {
        let scope = Scope::parse(owner, scope).unwrap();
        let slot = Slot::new(owner, &scope, key).unwrap();
        contents.set(slot, Entry::new("made up").unwrap());
    }

    #[test]
    fn a_bare_name_is_from_home_unless_the_folder_is_only_here() {
        let scratch = Scratch::new();
        scratch.write("project/near/file", "");
        scratch.write("far/file", "");
        let cases = [
            ("near", "~/project/near"),
            ("far", "~/far"),
            ("new", "~/new"),
            ("./new", "~/project/new"),
            ("../far", "~/far"),
            (".", "~/project"),
        ];
        for (text, scope) in cases {
            let found = scope_of(&scratch.vault(), &Contents::default(), text);

            assert_eq!(found.unwrap(), scope);
        }
    }

    #[test]
    fn a_bare_name_of_two_folders_is_refused() {
        let scratch = Scratch::new();
        scratch.write("project/app/file", "");
        scratch.write("app/file", "");

        let error = scope_of(&scratch.vault(), &Contents::default(), "app").unwrap_err();

        assert!(is_wrong_call(&error));
    }

    #[test]
    fn the_shells_spelling_counts_only_if_it_leads_here() {
        let scratch = Scratch::new();
        symlink("project", scratch.home.join("link")).unwrap();
        let mut vault = scratch.vault();

        for (spelling, scope) in [("link", "~/link"), ("project/.git", "~/project")] {
            let path = scratch.home.join(spelling);
            vault.context.environment.insert("PWD".into(), path.into());

            assert_eq!(scope_of(&vault, &Contents::default(), ".").unwrap(), scope);
        }
    }

    #[test]
    fn a_folder_keeps_the_scope_that_the_store_has_for_it() {
        let scratch = Scratch::new();
        symlink("project", scratch.home.join("link")).unwrap();
        let vault = scratch.vault();
        let mut contents = Contents::default();

        store(&mut contents, &None, "~/link", "A");
        assert_eq!(scope_of(&vault, &contents, ".").unwrap(), "~/link");

        store(&mut contents, &None, "~/project", "B");
        assert_eq!(scope_of(&vault, &contents, ".").unwrap(), "~/project");
    }

    #[test]
    fn each_option_narrows_what_is_selected() {
        let scratch = Scratch::new();
        let guest = Some(GuestId::new("box", GuestId::LOCAL).unwrap());
        let mut contents = Contents::default();
        store(&mut contents, &None, "", "A");
        store(&mut contents, &None, "~/app", "B");
        store(&mut contents, &guest, "", "C");
        store(&mut contents, &guest, "app", "D");
        let cases = [
            (selector(None, None), "ABCD"),
            (selector(Some("~/app"), None), "B"),
            (selector(None, Some("box")), "CD"),
            (selector(Some("app"), Some("box")), "D"),
        ];
        for (selector, keys) in cases {
            let selected = selector.select(&scratch.vault(), contents.clone()).unwrap();

            let found: String = selected.iter().map(|(slot, _)| slot.key.as_str()).collect();
            assert_eq!(found, keys);
        }
    }
}
