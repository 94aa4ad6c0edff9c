//! Wires the hooks, their trust and the MCP server into Codex, and takes them out again.

use std::path::PathBuf;

use hushgate_core::agent_files::Scoped;
use serde_json::{Value, json};
use toml_edit::Array;

use super::hooks::EVENTS;
use super::{Codex, FILES, FOLDER_VARIABLE, NAME, requirements, trust};
use crate::Agent;
use crate::hook::deadline::TIMEOUT;
use crate::install::entries::Entries;
use crate::install::{
    IfBlank, InstallError, Plan, Receipt, Receipts, SERVER_SUMMARY, Setup, TomlFile, as_text,
};

/// The table of MCP servers in `config.toml`, and hushgate's name in it.
const SERVERS: &str = "mcp_servers";
const SERVER_NAME: &str = "hushgate";

/// The two uses of a `config.toml`. They are in different files only for a project.
struct Configs {
    for_trust: PathBuf,
    for_server: PathBuf,
}

/// Plans the changes of `init`.
pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| add(setup, receipts, plan))
}

/// Plans the changes of `uninstall`.
pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| remove(setup, receipts, plan))
}

/// Returns the hooks, and the file that they go into.
pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = choose(setup, &FILES.hooks)?;
    Entries::of_hooks(path, setup, NAME, &EVENTS, hook_group)
}

fn hook_group(event: &str, command: String) -> Value {
    let mut hook = json!({"type": "command", "command": command, "timeout": TIMEOUT.as_secs()});
    if event != "SessionStart" {
        hook["onFailure"] = "block".into();
    }
    json!({"hooks": [hook]})
}

fn add(setup: &Setup, receipts: &mut Receipts, plan: &mut Plan) -> Result<(), InstallError> {
    let entries = hook_entries(setup)?;
    let configs = Configs::of(setup)?;
    let mut config = TomlFile::open(&configs.for_trust)?;
    let mut summary = Vec::new();

    if setup.managed.is_some() {
        let mut file = TomlFile::open(&entries.path)?;
        requirements::add_hooks(&mut file, &entries)?;
        let program = setup.program.display();
        let added = format!("hooks that run {program}: {}", EVENTS.join(", "));
        file.save(plan, vec![added], IfBlank::Keep);
    } else {
        let file = entries.install(NAME, setup, receipts, plan)?;
        trust::record(&mut config, &trust::hooks(&entries.path, file.value()))?;
        summary.push("your trust in these hooks, without which Codex skips them".to_owned());
    }

    if configs.for_server != configs.for_trust {
        config.save(plan, std::mem::take(&mut summary), IfBlank::Keep);
        config = TomlFile::open(&configs.for_server)?;
        let warning =
            "Codex reads a project's hooks only once you have told it to trust the project";
        plan.warnings.push(warning.to_owned());
    }

    receipts
        .installs
        .entry(as_text(&configs.for_server)?.to_owned())
        .or_insert_with(|| Receipt::of_path(NAME, &configs.for_server));
    let server = [SERVERS, SERVER_NAME];
    config.set(&server, "command", as_text(&setup.program)?)?;
    config.set(&server, "args", Array::from_iter(["mcp"]))?;
    summary.push(SERVER_SUMMARY.to_owned());
    config.save(plan, summary, IfBlank::Keep);
    Ok(())
}

fn remove(setup: &Setup, receipts: &mut Receipts, plan: &mut Plan) -> Result<(), InstallError> {
    let entries = hook_entries(setup)?;
    let configs = Configs::of(setup)?;
    let mut config = TomlFile::open(&configs.for_trust)?;
    let summary = vec!["remove hushgate's entries".to_owned()];

    if setup.managed.is_some() {
        let mut file = TomlFile::open(&entries.path)?;
        requirements::remove_hooks(&mut file)?;
        file.save(plan, summary.clone(), IfBlank::Remove);
    } else {
        let old_file = entries.open()?;
        let new_file = entries.uninstall(NAME, setup, receipts, plan)?;
        let before = trust::hooks(&entries.path, old_file.value());
        let after = trust::hooks(&entries.path, new_file.value());
        trust::forget(&mut config, &before, &after)?;
    }

    if configs.for_server != configs.for_trust {
        config.save(plan, summary.clone(), IfBlank::Remove);
        config = TomlFile::open(&configs.for_server)?;
    }

    config.remove(&[SERVERS], SERVER_NAME);
    let if_blank = match receipts.installs.remove(as_text(&configs.for_server)?) {
        Some(receipt) if !receipt.created_file => IfBlank::Keep,
        _ => IfBlank::Remove,
    };
    config.save(plan, summary, if_blank);
    Ok(())
}

impl Configs {
    fn of(setup: &Setup) -> Result<Self, InstallError> {
        let for_server = choose(setup, &FILES.server)?;
        let outside_project = Setup {
            project: None,
            ..setup.clone()
        };
        // Without a home folder, the user has no config.
        let for_trust = choose(&outside_project, &FILES.server).unwrap_or(for_server.clone());
        Ok(Self {
            for_trust,
            for_server,
        })
    }
}

/// Returns the place of `file` that `setup` is for.
///
/// Codex resolves the links in `CODEX_HOME`, and the path is part of what it trusts.
fn choose(setup: &Setup, file: &Scoped<&str>) -> Result<PathBuf, InstallError> {
    let is_the_users = setup.project.is_none() && setup.managed.is_none();
    if is_the_users
        && setup.context.variable(FOLDER_VARIABLE).is_some()
        && let Some(folder) = Codex.folder(&setup.context)
        && let Ok(resolved) = folder.canonicalize()
    {
        return Ok(resolved.join(file.user));
    }
    setup.choose(&Codex, file)
}
