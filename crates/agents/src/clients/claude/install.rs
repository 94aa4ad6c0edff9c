//! Wires the three layers into Claude Code's settings, and takes them out again.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::shell::NEXT_PREFIX;
use super::{Claude, FILES, config_folder, server};
use crate::hook::deadline::TIMEOUT;
use crate::install::entries::Entries;
use crate::install::{InstallError, JsonFile, Plan, Receipt, Setup, SystemPath, as_text};

/// Each event, with the tools that it is for.
const HOOKS: [(&str, Option<&str>); 7] = [
    ("SessionStart", None),
    ("CwdChanged", None),
    ("SubagentStart", None),
    ("UserPromptSubmit", None),
    (
        "PreToolUse",
        Some("Bash|Monitor|Edit|Write|NotebookEdit|WebFetch|WebSearch|mcp__.*"),
    ),
    ("PostToolUse", None),
    ("PostToolUseFailure", None),
];
pub const PREFIX: &str = "/env/CLAUDE_CODE_SHELL_PREFIX";
const OWN_FILES_GO: &str = "remove the shell prefix's script and the mod";
pub const PREFIX_NAME: &str = "hushgate-shell";
pub const MARKETPLACE: &str = "/extraKnownMarketplaces/hushgate";
pub const PLUGIN: &str = "/enabledPlugins/hushgate@hushgate";

pub const MANAGED: SystemPath = SystemPath(
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
);

pub const DROP_IN: &str = "managed-settings.d/hushgate.json";

pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let program = as_text(&setup.program)?;
    let group = |(event, matcher): (&str, Option<&str>)| {
        let hook = json!({"type": "command", "command": program, "args": ["hook", "claude", event], "timeout": TIMEOUT.as_secs()});
        let group = matcher.map_or(
            json!({"hooks": [hook]}),
            |matcher| json!({"matcher": matcher, "hooks": [hook]}),
        );
        (format!("/hooks/{event}"), group)
    };
    Ok(Entries {
        path: setup.choose(&Claude, &FILES.hooks)?,
        hooks: HOOKS.map(group).into(),
        others: &[PREFIX, MARKETPLACE, PLUGIN],
        ..Entries::default()
    })
}

pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        let (entries, folder) = (hook_entries(setup)?, own_folder(setup)?);
        write_own_files(plan, &setup.system_path(&folder), as_text(&setup.program)?)?;
        entries.install_with("claude", setup, receipts, plan, |settings, receipt| {
            add_layers(setup, &folder, settings, receipt)
        })?;
        if let Some(receipt) = receipts
            .installs
            .get_mut(as_text(&entries.path)?)
            .filter(|_| setup.managed.is_none())
        {
            server::register(setup, receipt, plan);
        }
        Ok(())
    })
}

/// The shell prefix and the mod.
fn add_layers(
    setup: &Setup,
    folder: &Path,
    settings: &mut JsonFile,
    receipt: &mut Receipt,
) -> Result<Vec<String>, InstallError> {
    let in_file = foreign_prefix(settings.get(PREFIX));
    if in_file.is_some() && !receipt.existed.iter().any(|pointer| pointer == PREFIX) {
        receipt.existed.push(PREFIX.to_owned());
    }
    let next = in_file.or_else(|| {
        (settings.get(PREFIX).is_none() && setup.managed.is_none())
            .then(|| inherited_prefix(setup))?
    });
    settings.set(PREFIX, as_text(&folder.join(PREFIX_NAME))?.into())?;
    let mut summary =
        vec!["a shell prefix that masks the output of commands and MCP servers".to_owned()];
    if let Some(next) = next {
        settings.set(&format!("/env/{NEXT_PREFIX}"), next.into())?;
        summary.push(format!(
            "your own shell prefix still runs, from {NEXT_PREFIX}"
        ));
    }
    settings.set(
        MARKETPLACE,
        json!({"source": {"source": "directory", "path": as_text(folder)?}}),
    )?;
    settings.set(PLUGIN, true.into())?;
    summary.push(format!(
        "a mod that masks prompts, attachments and errors, from {}",
        setup.context.shorten(folder)
    ));
    if setup.managed.is_some() {
        // Under managed settings, only a mod that is ahead of the client's own guard sees attachments.
        settings.set(
            "/prependPlugins",
            json!(["hushgate@hushgate", "sec-default@builtin"]),
        )?;
    }
    Ok(summary)
}

fn remove_layers(settings: &mut JsonFile, receipt: Option<&Receipt>) -> Result<(), InstallError> {
    let had_prefix =
        receipt.is_none_or(|receipt| receipt.existed.iter().any(|pointer| pointer == PREFIX));
    let next = format!("/env/{NEXT_PREFIX}");
    if foreign_prefix(settings.get(PREFIX)).is_none() {
        match settings.get(&next).filter(|_| had_prefix).cloned() {
            Some(previous) => settings.set(PREFIX, previous)?,
            None if settings.get(PREFIX).is_some_and(|prefix| prefix != "") => {
                settings.remove(PREFIX)?
            }
            None => {}
        }
    }
    [&next, MARKETPLACE, PLUGIN]
        .iter()
        .try_for_each(|pointer| settings.remove(pointer))
}

pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| {
        let entries = hook_entries(setup)?;
        if setup.managed.is_some() {
            plan.remove_own_file(&entries.path)?;
            plan.remove_own_folder(&setup.system_path(own_folder(setup)?), OWN_FILES_GO);
            return Ok(());
        }
        let receipt = receipts.installs.get(as_text(&entries.path)?).cloned();
        entries.uninstall_with("claude", setup, receipts, plan, |settings| {
            remove_layers(settings, receipt.as_ref())
        })?;
        let others = receipts
            .installs
            .iter()
            .filter(|(path, receipt)| receipt.agent == "claude" && Path::new(path).exists());
        plan.warnings
            .extend(others.map(|(path, _)| format!("hushgate stays installed in {path}")));
        if plan.warnings.is_empty() {
            plan.remove_own_folder(&own_folder(setup)?, OWN_FILES_GO);
        }
        server::unregister(setup, receipt.as_ref(), plan);
        Ok(())
    })
}

pub fn own_folder(setup: &Setup) -> Result<PathBuf, InstallError> {
    let data = if setup.managed.is_some() {
        Some("/etc/hushgate".into())
    } else {
        setup.context.data_folder()
    };
    Ok(data.ok_or(InstallError::NoHome)?.join("claude"))
}

fn write_own_files(plan: &mut Plan, folder: &Path, program: &str) -> Result<(), InstallError> {
    let quoted = hushgate_core::quote::word(program);
    let script = include_str!("../../../claude-plugin/hushgate-shell")
        .replace("program=hushgate", &format!("program={quoted}"));
    plan.write_own(&folder.join(PREFIX_NAME), script, 0o755)?;
    let about = json!({"name": "hushgate", "version": env!("CARGO_PKG_VERSION"), "description": "Masks secrets before they reach the model"});
    let marketplace = json!({"name": "hushgate", "owner": {"name": "hushgate"}, "plugins": [{"name": "hushgate", "source": "./mod"}]});
    for (name, content) in [
        (
            ".claude-plugin/marketplace.json",
            format!("{marketplace:#}\n"),
        ),
        ("mod/.claude-plugin/plugin.json", format!("{about:#}\n")),
        (
            "mod/hooks/hooks.json",
            format!("{:#}\n", json!({"modules": ["./register.ts"]})),
        ),
        (
            "mod/hooks/register.ts",
            include_str!("../../../claude-plugin/hooks/register.ts").to_owned(),
        ),
        (
            "mod/hooks/program.ts",
            format!("export const PROGRAM = {};\n", Value::from(program)),
        ),
    ] {
        plan.write_own(&folder.join(name), content, 0o644)?;
    }
    Ok(())
}

fn foreign_prefix(prefix: Option<&Value>) -> Option<String> {
    prefix?
        .as_str()
        .filter(|prefix| !prefix.is_empty() && !prefix.ends_with(PREFIX_NAME))
        .map(str::to_owned)
}

/// A prefix that these settings would override: one from settings of lower rank, or from the environment.
fn inherited_prefix(setup: &Setup) -> Option<String> {
    let shared = setup
        .project
        .iter()
        .flat_map(|root| [Some(root.join(".claude")), config_folder(&setup.context)]);
    let mut files = shared
        .flatten()
        .filter_map(|folder| JsonFile::open(&folder.join("settings.json")).ok());
    let exported = || {
        Some(
            setup
                .context
                .variable("CLAUDE_CODE_SHELL_PREFIX")?
                .to_str()?
                .into(),
        )
    };
    foreign_prefix(
        files
            .find_map(|file| file.get(PREFIX).cloned())
            .or_else(exported)
            .as_ref(),
    )
}
