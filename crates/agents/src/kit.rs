//! What each agent needs of the user's home folder in order to work inside the shield. Its history is not among that.

use std::path::PathBuf;

use hushgate_sources::Context;

use crate::Agent;

/// An agent; then, from its folder: the settings, the folders of extensions, and the login; then the login's variables.
const KITS: [[&str; 5]; 6] = [
    [
        "claude",
        "settings.json CLAUDE.md keybindings.json .claude.json ../.claude.json",
        "plugins skills agents commands hooks rules output-styles local",
        ".credentials.json",
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN primaryApiKey",
    ],
    ["codex", "config.toml hooks.json AGENTS.md", "rules skills prompts", "auth.json", "CODEX_API_KEY"],
    [
        "cursor",
        "hooks.json mcp.json cli-config.json",
        "rules commands",
        "../.config/cursor/auth.json",
        "CURSOR_API_KEY",
    ],
    [
        "gemini",
        "settings.json GEMINI.md trustedFolders.json google_accounts.json",
        "extensions commands policies skills",
        "oauth_creds.json",
        "GEMINI_API_KEY",
    ],
    [
        "copilot",
        "config.json settings.json mcp-config.json",
        "hooks agents skills",
        "",
        "COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_API_KEY",
    ],
    [
        "opencode",
        "opencode.json opencode.jsonc AGENTS.md",
        "plugins agents commands node_modules",
        "../../.local/share/opencode/auth.json",
        "",
    ],
];

#[derive(Default)]
pub struct Kit {
    /// The agent gets copies, with stand-ins.
    pub settings: Vec<PathBuf>,
    pub extensions: Vec<PathBuf>,
    pub login_files: Vec<PathBuf>,
    pub login_keys: Vec<String>,
}

impl Kit {
    pub fn of(agent: &dyn Agent, context: &Context) -> Self {
        let (Some(folder), Some([_, settings, extensions, login_files, keys])) =
            (agent.folder(context), KITS.into_iter().find(|kit| kit[0] == agent.name()))
        else {
            return Self::default();
        };
        let path = |name: &str| {
            name.split('/').fold(folder.clone(), |path, part| {
                if part == ".." { path.parent().unwrap_or(&path).to_owned() } else { path.join(part) }
            })
        };
        let paths = |names: &str| names.split_whitespace().map(path).collect::<Vec<_>>();
        let own = context.data_folder().into_iter().flat_map(|data| [agent.name(), "bin"].map(|name| data.join(name)));
        Self {
            settings: paths(settings),
            extensions: paths(extensions).into_iter().chain(own).collect(),
            login_files: paths(login_files),
            login_keys: keys.split_whitespace().map(str::to_owned).collect(),
        }
    }
}
