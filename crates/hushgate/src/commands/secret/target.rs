//! `--scope` and `--guest`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::bail;
use hushgate_store::{Contents, Owner, Scope, Slot};

use crate::console::{WrongCall, wrong_call};
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Target {
    /// Only in this folder and below: ., ~/work, /srv/app, or a path from the home folder
    #[arg(long, value_name = "DIR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub scope: Option<String>,
    /// For this guest, not this machine. NAME@PROFILE tells two of one name apart
    #[arg(long, value_name = "NAME")]
    pub guest: Option<String>,
}

impl Target {
    pub fn resolve(&self, vault: &Vault, contents: &Contents) -> anyhow::Result<(Owner, Scope)> {
        let owner = self
            .guest
            .as_deref()
            .map(|name| vault.fleet().registry()?.resolve(name, contents))
            .transpose()?;
        let text = self.scope.as_deref().unwrap_or_default();
        if owner.is_some() || text.is_empty() {
            let scope = Scope::parse(&owner, text).map_err(wrong_call)?;
            return Ok((owner, scope));
        }
        let scope = Scope::of_folder(&folder(vault, text)?, &vault.home).map_err(wrong_call)?;
        let used: BTreeSet<&Scope> = contents.of(&None).map(|(slot, _)| &slot.scope).collect();
        let alias = used
            .iter()
            .find(|used| used.is_same_folder(&scope, &vault.home))
            .filter(|_| !used.contains(&scope));
        Ok((None, alias.map_or(scope.clone(), |&alias| alias.clone())))
    }

    /// What the options select of `contents`: all of it, if there are none.
    pub fn select(&self, vault: &Vault, mut contents: Contents) -> anyhow::Result<Contents> {
        let (owner, scope) = self.resolve(vault, &contents)?;
        let is_everything = self.guest.is_none() && self.scope.is_none();
        contents.retain(|slot| {
            is_everything || (slot.owner == owner && (self.scope.is_none() || slot.scope == scope))
        });
        Ok(contents)
    }
}

pub fn place(Slot { owner, scope, .. }: &Slot) -> String {
    let scope = if scope.is_global() {
        "the global scope".to_owned()
    } else {
        scope.to_string()
    };
    owner
        .as_ref()
        .map_or(scope.clone(), |guest| format!("{scope} of {guest}"))
}

/// As the user spelled it, links included: a forge's host is read from the name.
fn folder(vault: &Vault, text: &str) -> anyhow::Result<PathBuf> {
    let (context, given) = (&vault.context, Path::new(text));
    let is_same = |a: &Path, b: &Path| a.canonicalize().ok() == b.canonicalize().ok();
    let shells = context
        .variable("PWD")
        .map(Path::new)
        .filter(|path| path.is_absolute() && is_same(path, &context.directory));
    let (here, in_home) = (
        context.resolve(shells.unwrap_or(&context.directory), given),
        context.resolve(&vault.home, given),
    );
    let is_bare =
        matches!(given.components().next(), Some(Component::Normal(first)) if first != "~");
    let path = match (is_bare, here.is_dir(), in_home.is_dir()) {
        (true, true, true) if !is_same(&here, &in_home) => {
            bail!(WrongCall(format!(
                "{text} is both here and in your home folder; write ./{text} or ~/{text}"
            )))
        }
        (true, false, _) | (true, _, true) => in_home,
        _ => here,
    };
    let climbs = path.components().any(|part| part == Component::ParentDir);
    Ok(path.canonicalize().ok().filter(|_| climbs).unwrap_or(path))
}
