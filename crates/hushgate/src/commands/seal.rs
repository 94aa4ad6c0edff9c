//! `seal` and `unseal`. A value is in the store before it leaves its file, and in its file before it leaves the store.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use hushgate_formats::holds;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::save::{Location, MissingFolders};
use hushgate_inventory::{Context, Injection, Inventory, is_env_file, sealed, sources_below};
use hushgate_redact::stand_in;
use hushgate_shield::stand_ins::{Exemptions, StandIns};

use crate::console::{confirm, counted, tell, wrong_call};
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    /// Without any, each env file of the project
    files: Vec<PathBuf>,
    /// For unseal: do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Arguments {
    fn read(&self, context: &Context) -> anyhow::Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut paths: Vec<_> = self
            .files
            .iter()
            .map(|file| context.resolve(&context.directory, file))
            .collect();
        if let Some(other) = paths.iter().find(|path| !is_env_file(path)) {
            return Err(wrong_call(format!(
                "{} is not named like an env file",
                context.shorten(other)
            )));
        }
        if paths.is_empty() {
            let root = context.project_root();
            // A link's file may serve other projects too, where it would have no values.
            paths = sources_below(&root, usize::MAX)
                .into_iter()
                .filter(|path| is_env_file(path) && path.is_file() && !path.is_symlink())
                .collect();
        }
        ensure!(!paths.is_empty(), "this project has no env file");
        paths
            .into_iter()
            .map(|path| Ok((path.clone(), read(context, &path)?)))
            .collect()
    }
}

fn read(context: &Context, path: &Path) -> anyhow::Result<Vec<u8>> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(bytes.to_vec()),
        _ => bail!("{}: no such file", context.shorten(path)),
    }
}

fn replace(context: &Context, path: &Path, old: &[u8], new: &[u8]) -> anyhow::Result<()> {
    ensure!(
        read(context, path)? == old,
        "{} changed meanwhile, and was left as it is",
        context.shorten(path)
    );
    let save = || Location::of(&path.canonicalize()?, MissingFolders::Fail)?.save(old, new, 0o600);
    save().with_context(|| context.shorten(path))
}

/// Returns the stand-ins for this project, with what earlier shields have kept of it.
fn stand_ins(context: &Context) -> anyhow::Result<StandIns> {
    let mut disguise = StandIns::new(
        Inventory::load(context.clone(), Injection::None)?,
        Exemptions::default(),
    )?;
    if disguise.has_kept_anything() {
        disguise.keep_below(&["/".into()])?;
    }
    Ok(disguise)
}

pub fn seal(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let (vault, files) = (Vault::new(context.clone())?, arguments.read(&context)?);
    vault.prepare()?;
    let mut disguise = stand_ins(&context)?;
    for (path, old) in files {
        let ((new, entries), name) = (disguise.seal(&path, &old)?, context.shorten(&path));
        if new == old {
            tell(format_args!("{name} has nothing to seal."));
            continue;
        }
        vault.change(|contents| {
            entries.iter().try_for_each(|sealed| {
                Ok(sealed
                    .entry()
                    .map(|entry| _ = contents.set(sealed.slot.clone(), entry))?)
            })
        })?;
        disguise.note_sealed(&path.canonicalize()?, &entries)?;
        replace(&context, &path, &old, &new)?;
        tell(format_args!("Sealed {} in {name}.", counted(entries.len())));
    }
    tell(
        "Programs now get the values through `hushgate run`, and `hushgate unseal` puts them back.",
    );
    tell("The store has the only copy, so back it up: `hushgate secret export FILE`.");
    Ok(ExitCode::SUCCESS)
}

pub fn unseal(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let (vault, files) = (Vault::new(context.clone())?, arguments.read(&context)?);
    let all = sealed::all(&vault.contents()?);
    if all.is_empty()
        && !files
            .iter()
            .any(|(_, bytes)| stand_in::is_in(&files::decode_source(bytes)))
    {
        tell("Nothing is sealed.");
        return Ok(ExitCode::SUCCESS);
    }
    confirm(
        "Write the real values back into the env files?",
        arguments.yes,
    )?;
    let mut code = ExitCode::SUCCESS;
    for (path, old) in files {
        let (sealed_text, name) = (files::decode_source(&old), context.shorten(&path));
        let text = sealed::open(&all, &context, &path, &sealed_text);
        if text != sealed_text {
            ensure!(
                files::encode_like(&old, &sealed_text) == old,
                "{name} has bytes that are not text, and was left as it is; take them out and try again"
            );
            replace(&context, &path, &old, &files::encode_like(&old, &text))?;
            tell(format_args!("Unsealed {name}."));
        }
        let is_back = |entry: &&sealed::Sealed| holds(&text, entry.raw.expose());
        let (back, kept): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|entry| entry.is_for(&context, &path) && !entry.is_orphaned(&context))
            .partition(is_back);
        if !back.is_empty() {
            stand_ins(&context)?.note_unsealed(&back)?;
            vault.change(|contents| {
                Ok(back
                    .iter()
                    .filter(|entry| contents.remove(&entry.slot))
                    .count())
            })?;
        }
        kept.iter().for_each(|entry| {
            tell(format_args!(
                "{name} no longer has the stand-in of {}. Its value stays in the store, as {}.",
                entry.key, entry.slot.key
            ))
        });
        if stand_in::is_in(&text) {
            tell(format_args!(
                "hushgate: {name} still has a stand-in, which was moved from its key or its folder"
            ));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
