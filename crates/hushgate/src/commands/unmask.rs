//! `hushgate unmask`, which says that one value is no secret.
//!
//! Security property: it frees the value that was asked about, and never its name. It does nothing
//! against the organisation's policy.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use hushgate_core::quote::printable;
use hushgate_formats::classify::Class;
use hushgate_inventory::rules::{Rulebook, Unmasked};
use hushgate_inventory::{Context, Injection, Inventory, Key, Source};

use crate::console::{confirm, tell, wrong_call};

/// The arguments of `hushgate unmask`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The key's name
    key: String,
    /// The file whose value is meant, if several have that key
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Treat the value as a secret again
    #[arg(long)]
    undo: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// Frees the value of a key, or takes that back.
pub fn unmask(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let mut inventory = Inventory::load(context, Injection::None)?;
    // A damaged record counts as empty in the inventory, and must be an error here.
    Unmasked::read(inventory.context())?;
    if let Some(file) = &arguments.file {
        inventory.add_file(file)?;
    }

    let keys = keys_meant(arguments, &inventory)?;
    if arguments.undo {
        mask_again(&keys, inventory.context())?;
    } else {
        free(arguments, &keys, &inventory)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Lists the keys that the arguments may mean. There is at least one.
fn keys_meant<'i>(arguments: &Arguments, inventory: &'i Inventory) -> anyhow::Result<Vec<&'i Key>> {
    let context = inventory.context();
    let mut keys: Vec<&Key> = inventory
        .keys()
        .filter(|key| key.name == arguments.key)
        .collect();

    // The word may be a value that was typed by mistake, so no message repeats it.
    let Some(file) = &arguments.file else {
        ensure!(
            !keys.is_empty(),
            "there is no such key here; give its name as `hushgate keys` shows it, and its file \
             with --file"
        );
        return Ok(keys);
    };

    let path = context.resolve(&context.directory, file);
    let shown = printable(&context.shorten(&path));
    let real = match path.canonicalize() {
        Ok(real) => real,
        Err(error) => bail!("{shown}: cannot be read ({})", error.kind()),
    };
    keys.retain(|key| match &key.source {
        Source::File(path) => path.canonicalize().is_ok_and(|path| path == real),
        Source::Environment | Source::Store(..) => false,
    });
    ensure!(
        !keys.is_empty(),
        "{shown} has no such key; give its name as `hushgate keys` shows it"
    );
    Ok(keys)
}

/// Asks, and records that the one value of `keys` is no secret.
fn free(arguments: &Arguments, keys: &[&Key], inventory: &Inventory) -> anyhow::Result<()> {
    let context = inventory.context();
    ensure!(
        !inventory.policy().is_enforced(),
        "nothing was changed: the organisation's policy has `enforce`, so only it can say that a \
         value is no secret"
    );
    let key = only_value(keys, context)?;
    let described = describe(key, context);
    if key.class() == Class::Setting {
        writeln!(io::stdout(), "{described} is not masked.")?;
        return Ok(());
    }

    let rulebook = Rulebook::open(inventory)?;
    check_organisation(key, inventory, &rulebook)?;
    for other in inventory.keys().filter(|other| is_copy(other, key)) {
        let other = describe(other, context);
        tell(format_args!(
            "hushgate: {other} has the same value, and is unmasked with it"
        ));
    }
    for name in rulebook.first_names(key) {
        let name = printable(name);
        tell(format_args!(
            "hushgate: this value was first seen as {name}"
        ));
    }
    if !arguments.yes {
        confirm(&format!(
            "Let agents see the value of {described}, and send it to any host?"
        ))?;
    }

    Unmasked::add(context, key)?;
    writeln!(
        io::stdout(),
        "{described} is unmasked until its value changes."
    )?;
    for other in inventory.keys().filter(|other| shares_a_part(other, key)) {
        let other = describe(other, context);
        tell(format_args!(
            "hushgate: a part of it stays masked, because {other} has that too"
        ));
    }
    Ok(())
}

/// Returns one of `keys`, if they all have the same value.
fn only_value<'i>(keys: &[&'i Key], context: &Context) -> anyhow::Result<&'i Key> {
    let first = keys[0];
    if keys.iter().all(|key| has_same_value(key, first)) {
        return Ok(first);
    }

    let sources: BTreeSet<String> = keys
        .iter()
        .map(|key| key.source.describe(context))
        .collect();
    let sources = Vec::from_iter(sources).join(", ");
    Err(wrong_call(printable(&format!(
        "{} has different values in {sources}; say which one with --file",
        first.name
    ))))
}

/// Fails if the organisation calls the value of `key` a secret, under any name that it has had.
fn check_organisation(key: &Key, inventory: &Inventory, rulebook: &Rulebook) -> anyhow::Result<()> {
    let mut names = rulebook.first_names(key);
    names.insert(&key.name);
    for other in inventory.keys().filter(|other| has_same_value(other, key)) {
        names.insert(&other.name);
    }
    for name in names {
        ensure!(
            inventory.recall.may_unmask(name),
            "nothing was changed: the organisation's policy says that {} is a secret",
            printable(name)
        );
    }
    Ok(())
}

/// Makes the values of `keys` secrets again. That only tightens, so it does not ask.
fn mask_again(keys: &[&Key], context: &Context) -> anyhow::Result<()> {
    let mut has_changed = false;
    for key in keys {
        if Unmasked::remove(context, &key.value)? {
            has_changed = true;
            writeln!(io::stdout(), "{} is masked again.", describe(key, context))?;
        }
    }
    ensure!(
        has_changed,
        "nothing was changed: that value was not unmasked"
    );
    Ok(())
}

fn has_same_value(one: &Key, other: &Key) -> bool {
    one.value.expose() == other.value.expose()
}

/// Returns whether `other` is another key with the value of `key`.
fn is_copy(other: &Key, key: &Key) -> bool {
    has_same_value(other, key) && (other.name != key.name || other.source != key.source)
}

/// Returns whether `other` stays a secret, and has a secret that is a part of the value of `key`.
fn shares_a_part(other: &Key, key: &Key) -> bool {
    let mut parts = key.parts.secret.iter().map(|(part, _)| part.expose());
    let is_others = |part: &[u8]| {
        let mut others = other.parts.secret.iter();
        others.any(|(other, _)| other.expose() == part)
    };
    !has_same_value(other, key) && parts.any(|part| part != key.value.expose() && is_others(part))
}

fn describe(key: &Key, context: &Context) -> String {
    printable(&format!("{} in {}", key.name, key.source.describe(context)))
}
