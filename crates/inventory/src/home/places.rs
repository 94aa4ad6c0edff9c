//! The table of the places at which other programs keep the user's credentials.

use hushgate_formats::Format::{self, Fields, OneValue, Secrets, Settings};
use hushgate_formats::Language::{Hcl, Ini, Json, Properties, Toml, Xml, Yaml};

use super::{Place, at, in_any_config, in_config, only_below};

/// The logins of everyday tools, in the order that they are read.
#[rustfmt::skip]
pub(super) const LOGINS: &[Place] = &[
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
    at(".dbt/profiles.yml", Settings(Yaml)).or_in("DBT_PROFILES_DIR"),
    at(".streamlit/secrets.toml", Secrets(Toml)),
    at(".microsoft/usersecrets/*/secrets.json", Secrets(Json)),
];

/// The logins and keys with which a program can fetch or open other secrets.
#[rustfmt::skip]
pub(super) const OPENERS: &[Place] = &[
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
pub(super) const AGENT_SETTINGS: &[Place] = &[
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
