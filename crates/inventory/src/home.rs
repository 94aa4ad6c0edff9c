//! Lists where other programs keep the user's credentials.

use std::path::{Path, PathBuf};

use hushgate_formats::Format::{self, Fields, OneValue, Secrets, Settings};
use hushgate_formats::Language::{Hcl, Ini, Json, Properties, Toml, Xml, Yaml};

use crate::Context;
use crate::finding::patterns::FilePattern;

/// Where macOS programs keep what others keep in `.config`.
const APPLICATION_SUPPORT: &str = "Library/Application Support";

/// The limit on the files that one place with a wildcard stands for.
const MOST_MATCHES: usize = 50;

/// The logins of everyday tools, in the order that they are read.
#[rustfmt::skip]
const LOGINS: &[Place] = &[
    in_config("hushgate/drupalorg.token", Format::Unknown),
    in_config("sandbar/drupalorg.token", Format::Unknown),
    at(".aws/credentials", Fields).or_named_by("AWS_SHARED_CREDENTIALS_FILE"),
    at(".aws/config", Fields).or_named_by("AWS_CONFIG_FILE"),
    at(".npmrc", Fields).or_named_by("NPM_CONFIG_USERCONFIG"),
    at(".pypirc", Fields),
    at(".netrc", Format::Netrc).or_named_by("NETRC"),
    at(".pgpass", Format::Pgpass).or_named_by("PGPASSFILE"),
    at(".my.cnf", Format::MySql),
    at(".git-credentials", Format::GitCredentials),
    in_config("git/credentials", Format::GitCredentials),
    in_config("gh/hosts.yml", Fields).or_in("GH_CONFIG_DIR"),
    at(".docker/config.json", Fields).or_in("DOCKER_CONFIG"),
    at(".cargo/credentials.toml", Fields).or_in("CARGO_HOME"),
    at(".cargo/credentials", Fields).or_in("CARGO_HOME"),
    at(".kube/config", Fields).or_named_by("KUBECONFIG"),
    in_any_config("glab-cli/config.yml", Settings(Yaml)).or_in("GLAB_CONFIG_DIR"),
    in_config("composer/auth.json", Settings(Json)).or_in("COMPOSER_HOME"),
    at(".composer/auth.json", Settings(Json)),
    in_config("containers/auth.json", Settings(Json)).or_named_by("REGISTRY_AUTH_FILE"),
    only_below("XDG_RUNTIME_DIR", "containers/auth.json", Settings(Json)),
    in_config("helm/registry/config.json", Settings(Json)).or_named_by("HELM_REGISTRY_CONFIG"),
    at("Library/Preferences/helm/registry/config.json", Settings(Json)),
    at(".gem/credentials", Settings(Yaml)),
    at(".local/share/gem/credentials", Settings(Yaml)).or_below("XDG_DATA_HOME", "gem/credentials"),
    at(".bundle/config", Settings(Yaml)).or_named_by("BUNDLE_USER_CONFIG"),
    at(".gradle/gradle.properties", Settings(Properties)).or_in("GRADLE_USER_HOME"),
    at(".m2/settings.xml", Settings(Xml)),
    at(".nuget/NuGet/NuGet.Config", Settings(Xml)),
    in_config("NuGet/NuGet.Config", Settings(Xml)),
    in_any_config("pypoetry/auth.toml", Settings(Toml)).or_in("POETRY_CONFIG_DIR"),
    at(".yarnrc.yml", Settings(Yaml)),
    at(".bunfig.toml", Settings(Toml)),
    at(".cache/huggingface/token", OneValue).or_in("HF_HOME"),
    at(".cache/huggingface/stored_tokens", Settings(Ini)).or_in("HF_HOME"),
    at(".huggingface/token", OneValue).or_named_by("HF_TOKEN_PATH"),
    only_below("XDG_CACHE_HOME", "huggingface/token", OneValue),
    at(".kaggle/kaggle.json", Settings(Json)).or_in("KAGGLE_CONFIG_DIR"),
    at(".kaggle/access_token", OneValue),
    in_config("kaggle/kaggle.json", Settings(Json)),
    at(".sentryclirc", Settings(Ini)),
    at(".pg_service.conf", Settings(Ini)).or_named_by("PGSERVICEFILE"),
    in_config("rclone/rclone.conf", Settings(Ini)).or_named_by("RCLONE_CONFIG"),
    at(".rclone.conf", Settings(Ini)),
    at(".s3cfg", Settings(Ini)).or_named_by("S3CMD_CONFIG"),
    at(".streamlit/secrets.toml", Secrets(Toml)),
    at(".microsoft/usersecrets/*/secrets.json", Secrets(Json)),
];

/// The logins and keys with which a program can fetch or open other secrets.
#[rustfmt::skip]
const OPENERS: &[Place] = &[
    at(".vault-token", OneValue),
    at(".bao-token", OneValue),
    in_config("gcloud/application_default_credentials.json", Settings(Json))
        .or_in("CLOUDSDK_CONFIG"),
    in_config("gcloud/legacy_credentials/*/adc.json", Settings(Json))
        .or_below("CLOUDSDK_CONFIG", "legacy_credentials/*/adc.json"),
    at(".boto", Settings(Ini)).or_named_by("BOTO_CONFIG"),
    at(".azure/msal_token_cache.json", Settings(Json)).or_in("AZURE_CONFIG_DIR"),
    at(".azure/service_principal_entries.json", Settings(Json)).or_in("AZURE_CONFIG_DIR"),
    at(".azure/accessTokens.json", Settings(Json)).or_in("AZURE_CONFIG_DIR"),
    at(".aws/sso/cache/*.json", Settings(Json)),
    at(".aws/cli/cache/*.json", Settings(Json)),
    at(".terraform.d/credentials.tfrc.json", Settings(Json)),
    at(".terraformrc", Settings(Hcl)).or_named_by("TF_CLI_CONFIG_FILE"),
    at(".tofurc", Settings(Hcl)),
    at(".pulumi/credentials.json", Settings(Json)).or_in("PULUMI_HOME"),
    at(".doppler/.doppler.yaml", Settings(Yaml)).or_in("DOPPLER_CONFIG_DIR"),
    at(".databrickscfg", Settings(Ini)).or_named_by("DATABRICKS_CONFIG_FILE"),
    at(".fly/config.yml", Settings(Yaml)).or_in("FLY_CONFIG_DIR"),
    in_any_config("doctl/config.yaml", Settings(Yaml)),
    in_any_config("sops/age/keys.txt", OneValue).or_named_by("SOPS_AGE_KEY_FILE"),
];

/// The settings in which agents and editors keep the keys of their MCP servers.
#[rustfmt::skip]
const AGENT_SETTINGS: &[Place] = &[
    at(".claude.json", Settings(Json)).or_in("CLAUDE_CONFIG_DIR").only("mcpServers"),
    at(".claude/settings.json", Settings(Json)).or_in("CLAUDE_CONFIG_DIR").only("env"),
    in_any_config("Claude/claude_desktop_config.json", Settings(Json)),
    at(".cursor/mcp.json", Settings(Json)),
    at(".codex/config.toml", Settings(Toml)).or_in("CODEX_HOME"),
    at(".gemini/settings.json", Settings(Json))
        .or_below("GEMINI_CLI_HOME", ".gemini/settings.json")
        .only("mcpServers"),
    at(".copilot/mcp-config.json", Settings(Json)).or_in("COPILOT_HOME"),
    in_config("opencode/opencode.json", Settings(Json)).or_named_by("OPENCODE_CONFIG"),
    in_config("opencode/opencode.jsonc", Settings(Json)),
    in_any_config("Code/User/mcp.json", Settings(Json)),
    in_any_config("Code/User/settings.json", Settings(Json)).only("mcp"),
    at(".codeium/windsurf/mcp_config.json", Settings(Json)),
    at(".kiro/settings/mcp.json", Settings(Json)),
];

/// A file of the user's that may hold credentials. It need not exist.
#[derive(Clone, Debug)]
pub struct HomeFile {
    pub path: PathBuf,
    pub format: Format,
    pub kind: HomeKind,
    /// The name of the JSON objects that hold its secrets, if the rest may be large.
    pub(crate) only: Option<&'static str>,
}

/// What a file of the user's is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HomeKind {
    /// It logs a tool in.
    Login,
    /// It has a login or a key with which other secrets can be fetched or opened.
    OpensSecrets,
    /// It has an agent's or an editor's settings.
    AgentSettings,
}

/// Where a program looks for one of its files. A path may have `*` for a part of a name.
struct Place {
    format: Format,
    usual: Usual,
    /// The variable that sends the program elsewhere. It may list several paths.
    variable: Option<&'static str>,
    /// The path below the variable's. It is empty if the variable names the file itself, and there
    /// is none if the file keeps its usual name.
    below: Option<&'static str>,
    only: Option<&'static str>,
}

/// Where a file is if its own variable is not set.
#[derive(Clone, Copy)]
enum Usual {
    Nowhere,
    Home(&'static str),
    /// It is in `.config`, or where `XDG_CONFIG_HOME` says.
    Config(&'static str),
    /// It is there, or where macOS keeps settings.
    AnyConfig(&'static str),
}

const fn place(usual: Usual, format: Format) -> Place {
    Place {
        format,
        usual,
        variable: None,
        below: None,
        only: None,
    }
}

const fn at(path: &'static str, format: Format) -> Place {
    place(Usual::Home(path), format)
}

const fn in_config(path: &'static str, format: Format) -> Place {
    place(Usual::Config(path), format)
}

const fn in_any_config(path: &'static str, format: Format) -> Place {
    place(Usual::AnyConfig(path), format)
}

const fn only_below(variable: &'static str, below: &'static str, format: Format) -> Place {
    place(Usual::Nowhere, format).or_below(variable, below)
}

impl Place {
    const fn or_in(self, variable: &'static str) -> Self {
        Self {
            variable: Some(variable),
            ..self
        }
    }

    const fn or_below(self, variable: &'static str, below: &'static str) -> Self {
        Self {
            below: Some(below),
            ..self.or_in(variable)
        }
    }

    const fn or_named_by(self, variable: &'static str) -> Self {
        self.or_below(variable, "")
    }

    const fn only(self, objects: &'static str) -> Self {
        Self {
            only: Some(objects),
            ..self
        }
    }

    /// Lists the usual paths, and then those that a variable has moved the file to.
    fn paths(&self, context: &Context) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let mut add = |folder: &Path, rest: &str| paths.extend(paths_below(folder, rest));
        let usual = match self.usual {
            Usual::Nowhere => "",
            Usual::Home(path) | Usual::Config(path) | Usual::AnyConfig(path) => path,
        };

        let is_config = matches!(self.usual, Usual::Config(_) | Usual::AnyConfig(_));
        match (context.home(), self.usual) {
            (None, _) | (_, Usual::Nowhere) => {}
            (Some(home), Usual::Home(_)) => add(home, usual),
            (Some(home), Usual::Config(_)) => add(&home.join(".config"), usual),
            (Some(home), Usual::AnyConfig(_)) => {
                add(&home.join(".config"), usual);
                add(&home.join(APPLICATION_SUPPORT), usual);
            }
        }
        if is_config {
            for folder in folders_in(context, "XDG_CONFIG_HOME") {
                add(&folder, usual);
            }
        }

        if let Some(variable) = self.variable {
            let name = usual.rsplit('/').next().unwrap_or_default();
            for folder in folders_in(context, variable) {
                add(&folder, self.below.unwrap_or(name));
            }
        }
        paths
    }
}

/// Lists the paths in `variable`, made absolute.
fn folders_in(context: &Context, variable: &str) -> Vec<PathBuf> {
    let Some(paths) = context.variable(variable) else {
        return Vec::new();
    };
    let resolve = |path: PathBuf| context.resolve(&context.directory, &path);
    std::env::split_paths(paths).map(resolve).collect()
}

/// Returns the path `rest` below `folder` or, if it has a wildcard, the files that it matches.
fn paths_below(folder: &Path, rest: &str) -> Vec<PathBuf> {
    if rest.is_empty() {
        return vec![folder.to_owned()];
    }
    let Some((before, _)) = rest.split_once("/*") else {
        return vec![folder.join(rest)];
    };

    let base = folder.join(before);
    if !base.exists() {
        return Vec::new();
    }
    let pattern = FilePattern::new(&base, &rest[before.len() + 1..]);
    let mut paths = pattern.map(|found| found.files().paths).unwrap_or_default();
    // A cache of logins keeps its expired ones, so the latest count.
    paths.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
    paths.split_off(paths.len().saturating_sub(MOST_MATCHES))
}

/// Lists the user's files that may hold credentials.
///
/// A file that a variable has moved is listed both there and at its usual path.
pub fn home_files(context: &Context) -> Vec<HomeFile> {
    let mut files = logins(context);
    files.extend(files_at(context, OPENERS, HomeKind::OpensSecrets));
    files.extend(files_at(context, AGENT_SETTINGS, HomeKind::AgentSettings));
    files
}

/// Lists those of the user's files that are of the kind [`HomeKind::Login`].
pub(crate) fn logins(context: &Context) -> Vec<HomeFile> {
    files_at(context, LOGINS, HomeKind::Login)
}

fn files_at(context: &Context, places: &[Place], kind: HomeKind) -> Vec<HomeFile> {
    let mut files = Vec::new();
    for place in places {
        for path in place.paths(context) {
            files.push(HomeFile {
                path,
                format: place.format,
                kind,
                only: place.only,
            });
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_file_has_the_format_that_its_name_gives_it_when_a_tool_call_names_it() {
        for file in home_files(&Scratch::new().context) {
            let by_name = Format::of_path(&file.path).unwrap_or(file.format);
            assert_eq!(by_name, file.format, "{}", file.path.display());
        }
    }

    #[test]
    fn wildcards_variables_and_the_places_of_macos_are_followed() {
        let mut scratch = Scratch::new();
        scratch.write("~/.aws/sso/cache/a.json", "");
        scratch.export("HF_HOME", "~/models");
        scratch.export("XDG_CONFIG_HOME", "~/moved");
        let files = home_files(&scratch.context);

        for (name, kind) in [
            ("~/.aws/sso/cache/a.json", HomeKind::OpensSecrets),
            ("~/models/token", HomeKind::Login),
            ("~/moved/rclone/rclone.conf", HomeKind::Login),
            (
                "~/Library/Application Support/Code/User/mcp.json",
                HomeKind::AgentSettings,
            ),
        ] {
            let file = files.iter().find(|file| file.path == scratch.path(name));
            assert_eq!(file.map(|file| file.kind), Some(kind), "{name}");
        }
    }
}
