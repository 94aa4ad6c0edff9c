//! Tells `doctor` whether OpenCode loads the plugin, and how to try what the plugin calls.

use std::path::PathBuf;

use serde_json::json;

use super::{FILES, NAME, OpenCode};
use crate::doctor::{Channel, Checkup, Layers, RESULTS, Route, SENDING, SHOWN, program_in};
use crate::install::{InstallError, Setup};

/// The oldest version of the client that hushgate works with.
const OLDEST_VERSION: &str = "1.0.0";

/// What `doctor` calls the one layer.
const LAYER: &str = "plugin";

/// A plugin that `init` has written.
struct Installed {
    path: PathBuf,
    setup: Setup,
}

/// Adds to `checkup` what is in the plugin's way, and a trial of each of its calls.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let Some(Installed { path, setup }) = find_plugin(checkup) else {
        return Ok(());
    };
    checkup.installed_in(&path);
    checkup.needs_version(OLDEST_VERSION, Layers::Every);
    if checkup.context().variable("OPENCODE_PURE").is_some() {
        let reason = "OPENCODE_PURE is set, so OpenCode loads no plugins";
        checkup.fault(Layers::Every, reason.to_owned());
    }

    let program = program_in(&path).and_then(|program| checkup.vetted(&setup, program));
    for channels in [RESULTS, &[Channel::Prompt]] {
        let command = program.clone().map(|program| command(&program, "mask"));
        let request = json!({"texts": [SHOWN]});
        checkup.route(Route::hook(channels, command, request, "/texts").of_layer(LAYER));
    }

    let command = program.map(|program| command(&program, "before"));
    let sending = json!({"tool": "bash", "args": {"command": SENDING}});
    checkup.route(Route::hook(&[Channel::Guard], command, sending, "/deny").of_layer(LAYER));
    Ok(())
}

/// Finds the plugin of the highest rank.
fn find_plugin(checkup: &Checkup) -> Option<Installed> {
    for setup in checkup.setups() {
        if let Ok(path) = setup.choose(&OpenCode, &FILES.hooks)
            && path.exists()
        {
            return Some(Installed { path, setup });
        }
    }
    None
}

/// Returns the words that the plugin runs for `event`.
fn command(program: &str, event: &str) -> Vec<String> {
    [program, "hook", NAME, event].map(str::to_owned).into()
}
