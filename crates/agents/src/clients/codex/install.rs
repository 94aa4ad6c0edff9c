//! Wires the hooks, their trust and the MCP server into Codex.

use std::path::PathBuf;

use hushgate_core::agent_files::Scoped;
use serde_json::{Value, json};
use toml_edit::{Array, ArrayOfTables, Item, Table, value};

use super::{Codex, FILES, trust};
use crate::Agent;
use crate::hook::deadline::TIMEOUT;
use crate::install::entries::{Entries, runs_hushgate};
use crate::install::{InstallError, Plan, Receipt, SERVER_SUMMARY, Setup, TomlFile, as_text};

pub const EVENTS: [&str; 4] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
];
const SERVER: [&str; 2] = ["mcp_servers", "hushgate"];

/// Managed hooks are in TOML, with the same structure.
pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = choose(setup, &FILES.hooks)?;
    Entries::of_hooks(path, setup, "codex", &EVENTS, |event, command| {
        let mut hook = json!({"type": "command", "command": command, "timeout": TIMEOUT.as_secs()});
        if event != "SessionStart" {
            hook["onFailure"] = "block".into();
        }
        json!({"hooks": [hook]})
    })
}

/// Returns the file that `setup` is for. Codex resolves the links in `CODEX_HOME`, and the path is part of what it trusts.
fn choose(setup: &Setup, file: &Scoped<&str>) -> Result<PathBuf, InstallError> {
    let is_the_users = setup.project.is_none() && setup.managed.is_none();
    let chosen_folder = setup
        .context
        .variable("CODEX_HOME")
        .and_then(|_| Codex.folder(&setup.context));
    match chosen_folder.and_then(|folder| folder.canonicalize().ok()) {
        Some(folder) if is_the_users => Ok(folder.join(file.user)),
        _ => setup.choose(&Codex, file),
    }
}

/// The config that holds the trust, and the one for the server. They differ only for a project.
fn configs(setup: &Setup) -> Result<(PathBuf, PathBuf), InstallError> {
    let own = choose(setup, &FILES.server)?;
    let user = choose(
        &Setup {
            project: None,
            ..setup.clone()
        },
        &FILES.server,
    );
    Ok((user.unwrap_or(own.clone()), own))
}

pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        let (entries, (for_trust, for_server)) = (hook_entries(setup)?, configs(setup)?);
        let (mut config, mut summary) = (TomlFile::open(&for_trust)?, Vec::new());
        if setup.managed.is_some() {
            require(&entries, setup, plan)?;
        } else {
            let file = entries.install("codex", setup, receipts, plan)?;
            trust::record(&mut config, &trust::hooks(&entries.path, file.value()))?;
            summary.push("your trust in these hooks, without which Codex skips them".to_owned());
        }
        if for_server != for_trust {
            config.save(plan, std::mem::take(&mut summary), false);
            config = TomlFile::open(&for_server)?;
            plan.warnings.push(
                "Codex reads a project's hooks only once you have told it to trust the project"
                    .to_owned(),
            );
        }
        receipts
            .installs
            .entry(as_text(&for_server)?.to_owned())
            .or_insert_with(|| Receipt::of_path("codex", &for_server));
        config.set(&SERVER, "command", as_text(&setup.program)?)?;
        config.set(&SERVER, "args", Array::from_iter(["mcp"]))?;
        summary.push(SERVER_SUMMARY.to_owned());
        config.save(plan, summary, false);
        Ok(())
    })
}

pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        let (entries, (for_trust, for_server)) = (hook_entries(setup)?, configs(setup)?);
        let (mut config, summary) = (TomlFile::open(&for_trust)?, || {
            vec!["remove hushgate's entries".to_owned()]
        });
        if setup.managed.is_some() {
            let mut requirements = TomlFile::open(&entries.path)?;
            remove_required(&mut requirements)?;
            requirements.save(plan, summary(), true);
        } else {
            let (before, after) = (
                entries.open()?,
                entries.uninstall("codex", setup, receipts, plan)?,
            );
            let [before, after] =
                [&before, &after].map(|file| trust::hooks(&entries.path, file.value()));
            trust::forget(&mut config, &before, &after)?;
        }
        if for_server != for_trust {
            config.save(plan, summary(), true);
            config = TomlFile::open(&for_server)?;
        }
        config.remove(&SERVER[..1], SERVER[1]);
        let receipt = receipts.installs.remove(as_text(&for_server)?);
        config.save(
            plan,
            summary(),
            receipt.is_none_or(|receipt| receipt.created_file),
        );
        Ok(())
    })
}

/// Hooks in `requirements.toml` need no trust, and no user can switch them off.
fn require(entries: &Entries, setup: &Setup, plan: &mut Plan) -> Result<(), InstallError> {
    let mut file = TomlFile::open(&entries.path)?;
    remove_required(&mut file)?;
    file.set(&["features"], "hooks", true)?;
    for (event, (_, group)) in EVENTS.iter().zip(&entries.hooks) {
        let field = |found: &Value| {
            found
                .as_i64()
                .map_or_else(|| value(found.as_str().unwrap_or_default()), value)
        };
        let fields = group["hooks"][0].as_object().into_iter().flatten();
        let hook: Table = fields.map(|(key, found)| (key, field(found))).collect();
        let groups = file
            .table(&["hooks"])?
            .entry(event)
            .or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let reason = format!("hooks.{event} is not written as [[hooks.{event}]]");
        let groups = groups
            .as_array_of_tables_mut()
            .ok_or(InstallError::Settings {
                path: entries.path.clone(),
                reason,
            })?;
        groups.push(Table::from_iter([(
            "hooks",
            Item::ArrayOfTables(ArrayOfTables::from_iter([hook])),
        )]));
    }
    file.save(
        plan,
        vec![format!(
            "hooks that run {}: {}",
            setup.program.display(),
            EVENTS.join(", ")
        )],
        false,
    );
    Ok(())
}

fn remove_required(file: &mut TomlFile) -> Result<(), InstallError> {
    let is_own = |group: &Table| {
        let command = group
            .get("hooks")
            .and_then(|hooks| hooks.get(0)?.get("command")?.as_str());
        runs_hushgate(&json!({"command": command}), "codex")
    };
    for event in EVENTS {
        if file.get(&["hooks", event]).is_some()
            && let Some(groups) = file
                .table(&["hooks"])?
                .get_mut(event)
                .and_then(Item::as_array_of_tables_mut)
        {
            groups.retain(|group| !is_own(group));
        }
    }
    Ok(())
}
