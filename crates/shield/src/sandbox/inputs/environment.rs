//! Puts a sandbox's environment together, before its values get stand-ins.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use hushgate_inventory::{Context, Inventory, Source};
use hushgate_platform::debug;
use hushgate_platform::log::{self, Name};
use hushgate_store::{ScopeLocation, forge};

use crate::stand_ins::Environment;

/// The variables that lead to what is out of the sandbox's reach.
const DROPPED: &[&str] = &[
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
    "TMUX",
    "TMPDIR",
];

/// The variable that tells git how many settings the environment has.
const GIT_CONFIG_COUNT: &str = "GIT_CONFIG_COUNT";

/// Returns the user's environment, with the stored and the managers' secrets that apply here.
///
/// It still has real values.
pub fn environment(inventory: &Inventory, home: &Path) -> Environment {
    let context = inventory.context();

    let mut environment = context.environment.clone();
    for name in DROPPED {
        if environment.remove(OsStr::new(name)).is_some() {
            debug!("left a variable out of the sandbox", name = *name);
        }
    }
    add_stored_secrets(&mut environment, inventory);
    for (name, value) in inventory.resolved_variables() {
        environment.insert(name.into(), OsString::from_vec(value.expose().to_vec()));
    }
    add_git_logins(&mut environment, context, home);

    // The log's file is the person's. This comes last, so that no stored key sets it either.
    environment.remove(OsStr::new(log::FILE_VARIABLE));
    environment
}

/// Adds the keys that a program cannot read from a file, unless the user has set them.
fn add_stored_secrets(environment: &mut Environment, inventory: &Inventory) {
    for key in inventory.injected_keys() {
        // A key that its manager has not given has no variable.
        if !inventory.variables().contains_key(&key.name) {
            continue;
        }
        // On macOS the files are sealed, so a value that passes can come only this way.
        if cfg!(target_os = "macos") || matches!(key.source, Source::Store(..)) {
            environment
                .entry(key.name.clone().into())
                .or_insert_with(|| OsString::from_vec(key.value.expose().to_vec()));
        }
    }
}

/// Has git take the password of each stored login from that login's variable.
fn add_git_logins(environment: &mut Environment, context: &Context, home: &Path) {
    let Some(store) = context.store() else {
        return;
    };
    let Ok(contents) = store.contents() else {
        debug!("gave git no logins, because the store cannot be read");
        return;
    };

    let mut settings = GitSettings {
        environment,
        count: users_git_setting_count(context),
    };
    for (slot, entry) in contents.in_scope(&ScopeLocation::new(&context.directory, home)) {
        if let Some(login) = forge::login(slot, entry) {
            settings.add_login(&login.host, login.user, &slot.key);
        }
    }
}

fn users_git_setting_count(context: &Context) -> usize {
    let count = context.variable(GIT_CONFIG_COUNT).and_then(OsStr::to_str);
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// The numbered settings that git reads from an environment.
struct GitSettings<'e> {
    environment: &'e mut Environment,
    count: usize,
}

impl GitSettings<'_> {
    /// Has git log in to `host` as `user`, with the password in the variable `key`.
    fn add_login(&mut self, host: &str, user: &str, key: &str) {
        debug!("gave git a login", host = Name(host), key = Name(key));
        let name = format!("credential.https://{host}.helper");
        let helper = format!(
            "!f() {{ printf 'username={user}\\n'; printf %s= password; printenv {key}; }}; f"
        );

        // An empty helper makes git forget those before it.
        self.add(&name, "");
        self.add(&name, &helper);
    }

    fn add(&mut self, name: &str, value: &str) {
        let number = self.count;
        self.count = number.saturating_add(1);

        self.set(&format!("GIT_CONFIG_KEY_{number}"), name);
        self.set(&format!("GIT_CONFIG_VALUE_{number}"), value);
        self.set(GIT_CONFIG_COUNT, &self.count.to_string());
    }

    fn set(&mut self, variable: &str, value: &str) {
        self.environment.insert(variable.into(), value.into());
    }
}

#[cfg(test)]
mod tests {
    use hushgate_inventory::Injection;

    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn the_logs_file_and_the_desktops_sockets_are_left_out() {
        let scratch = Scratch::new();
        let mut context = scratch.context();
        for name in [log::FILE_VARIABLE, "SSH_AUTH_SOCK", "DISPLAY", "EDITOR"] {
            context.environment.insert(name.into(), "x".into());
        }
        let inventory = Inventory::load(context, Injection::None).unwrap();

        let given = environment(&inventory, &scratch.path("home"));

        assert_eq!(Vec::from_iter(given.keys()), ["EDITOR", "HOME"]);
    }

    #[test]
    fn a_login_follows_the_users_own_git_settings_and_replaces_other_helpers() {
        let mut environment = Environment::new();
        let mut settings = GitSettings {
            environment: &mut environment,
            count: 1,
        };

        settings.add_login("forge.test", "me", "FORGE_TOKEN");

        assert_eq!(environment[OsStr::new(GIT_CONFIG_COUNT)], "3");
        for variable in ["GIT_CONFIG_KEY_1", "GIT_CONFIG_KEY_2"] {
            assert_eq!(
                environment[OsStr::new(variable)],
                "credential.https://forge.test.helper"
            );
        }
        assert_eq!(environment[OsStr::new("GIT_CONFIG_VALUE_1")], "");
        assert_eq!(
            environment[OsStr::new("GIT_CONFIG_VALUE_2")],
            "!f() { printf 'username=me\\n'; printf %s= password; printenv FORGE_TOKEN; }; f"
        );
    }
}
