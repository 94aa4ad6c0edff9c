//! The files that hushgate keeps for Claude Code: the shell prefix's script, and the mod.
//!
//! The client installs a plugin only from a marketplace, so their folder is one.

use std::path::{Path, PathBuf};

use hushgate_core::quote;
use serde_json::{Value, json};

use super::NAME;
use crate::install::{InstallError, Plan, Setup, as_text};

/// The name of the shell prefix's script in the folder.
pub const PREFIX_SCRIPT: &str = "hushgate-shell";

/// The name of the file in the folder that tells the mod which program to run.
pub const PROGRAM_MODULE: &str = "mod/hooks/program.ts";

/// The folder that stands for hushgate's data folder in a managed set-up.
const MANAGED_DATA: &str = "/etc/hushgate";

const PREFIX_SOURCE: &str = include_str!("../../../claude-plugin/hushgate-shell");
const MOD_SOURCE: &str = include_str!("../../../claude-plugin/hooks/register.ts");

const PROGRAM_MODE: u32 = 0o755;
const READABLE_MODE: u32 = 0o644;

/// Returns the folder of these files, as the client's settings name it.
pub fn folder(setup: &Setup) -> Result<PathBuf, InstallError> {
    if setup.managed.is_some() {
        return Ok(Path::new(MANAGED_DATA).join(NAME));
    }
    let data = setup.context.data_folder().ok_or(InstallError::NoHome)?;
    Ok(data.join(NAME))
}

/// Plans to write the files, so that they run the program of `setup`.
pub fn write(setup: &Setup, plan: &mut Plan) -> Result<(), InstallError> {
    let folder = setup.system_path(folder(setup)?);
    let program = as_text(&setup.program)?;

    let assignment = format!("program={}", quote::word(program));
    let script = PREFIX_SOURCE.replace("program=hushgate", &assignment);
    plan.write_own(&folder.join(PREFIX_SCRIPT), script, PROGRAM_MODE)?;

    let marketplace = json!({
        "name": "hushgate",
        "owner": {"name": "hushgate"},
        "plugins": [{"name": "hushgate", "source": "./mod"}],
    });
    let plugin = json!({
        "name": "hushgate",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Masks secrets before they reach the model",
    });
    let hooks = json!({"modules": ["./register.ts"]});
    let program_module = format!("export const PROGRAM = {};\n", Value::from(program));

    for (name, content) in [
        (
            ".claude-plugin/marketplace.json",
            format!("{marketplace:#}\n"),
        ),
        ("mod/.claude-plugin/plugin.json", format!("{plugin:#}\n")),
        ("mod/hooks/hooks.json", format!("{hooks:#}\n")),
        ("mod/hooks/register.ts", MOD_SOURCE.to_owned()),
        (PROGRAM_MODULE, program_module),
    ] {
        plan.write_own(&folder.join(name), content, READABLE_MODE)?;
    }
    Ok(())
}

/// Plans to remove the files, with their folder.
pub fn remove(setup: &Setup, plan: &mut Plan) -> Result<(), InstallError> {
    let folder = setup.system_path(folder(setup)?);
    plan.remove_own_folder(&folder, "remove the shell prefix's script and the mod");
    Ok(())
}
