//! Tells which files are sources by their names or their places.
//!
//! A file belongs here only if it exists in order to hold secrets. Any other is a source only by
//! what it holds, and `extensions` tells its syntax.

use std::path::Path;

use hushgate_core::name;

use self::Rule::{Ends, In, Is, PathEnds, Starts};
use super::Format::{self, Secrets, Settings};
use super::Language::{self, Hcl, Ini, Json, Php, Properties, Toml, Xml, Yaml};
use super::extensions::{extension, is_example};

/// The files of each format. The first row that matches counts.
const SOURCES: &[(Format, &[Rule])] = &[
    (
        Format::Fields,
        &[
            Is(".npmrc"),
            Is(".pypirc"),
            PathEnds(".aws/credentials"),
            PathEnds(".docker/config.json"),
            PathEnds(".kube/config"),
            PathEnds("gh/hosts.yml"),
            PathEnds(".cargo/credentials"),
            PathEnds(".cargo/credentials.toml"),
        ],
    ),
    (Format::MySql, &[Is(".my.cnf")]),
    (Format::Pgpass, &[Is(".pgpass")]),
    (Format::Netrc, &[Is(".netrc")]),
    (Format::GitCredentials, &[Is(".git-credentials")]),
    (Format::Envrc, &[Is(".envrc"), Starts(".envrc.")]),
    (
        Format::Dotenv,
        &[
            Ends(".env"),
            Starts(".env."),
            Starts(".env-"),
            Starts(".env_"),
            Is(".dev.vars"),
            Starts(".dev.vars."),
            Is(".flaskenv"),
            Is(".Renviron"),
            Is(".secrets"),
            Is(".secrets.local"),
            In(".kamal", &Starts("secrets")),
        ],
    ),
    (
        Format::OneValue,
        &[
            Is("master.key"),
            In("credentials", &Ends(".key")),
            Starts(".vault_pass"),
            Starts(".vault-pass"),
            Is("vault_pass.txt"),
            Is("vault-pass.txt"),
            Is("vault_password.txt"),
            Is(".vault-token"),
            Is(".bao-token"),
            Is(".erlang.cookie"),
            PathEnds("huggingface/token"),
            PathEnds(".huggingface/token"),
            PathEnds(".kaggle/access_token"),
            PathEnds("sops/age/keys.txt"),
            PathEnds("tmp/local_secret.txt"),
        ],
    ),
    (
        Secrets(Json),
        &[Is("cypress.env.json"), Is("http-client.private.env.json")],
    ),
    (
        Secrets(Toml),
        &[PathEnds(".streamlit/secrets.toml"), Is(".secrets.toml")],
    ),
    (Secrets(Yaml), &[Is(".secrets.yaml"), Is(".secrets.yml")]),
    (
        Settings(Json),
        &[
            Is(".mcp.json"),
            Is("mcp_config.json"),
            Is("mcp-config.json"),
            Is("claude_desktop_config.json"),
            Is("cline_mcp_settings.json"),
            Is(".claude.json"),
            PathEnds(".cursor/mcp.json"),
            PathEnds(".vscode/mcp.json"),
            PathEnds(".roo/mcp.json"),
            PathEnds(".kiro/settings/mcp.json"),
            PathEnds(".claude/settings.local.json"),
            Is("local.settings.json"),
            Ends(".tfstate"),
            Ends(".tfstate.backup"),
            Ends(".tfvars.json"),
            Is("credentials.tfrc.json"),
            Is("application_default_credentials.json"),
            Is("msal_token_cache.json"),
            PathEnds(".azure/service_principal_entries.json"),
            PathEnds(".azure/accessTokens.json"),
            In(".aws/sso/cache", &Ends(".json")),
            In(".aws/cli/cache", &Ends(".json")),
            PathEnds("composer/auth.json"),
            PathEnds(".composer/auth.json"),
            PathEnds("containers/auth.json"),
            PathEnds("helm/registry/config.json"),
            Is(".dockerconfigjson"),
            Is("kaggle.json"),
            PathEnds(".pulumi/credentials.json"),
        ],
    ),
    (
        Settings(Yaml),
        &[
            Is("kubeconfig"),
            Is("kubeconfig.yaml"),
            Is("kubeconfig.yml"),
            Ends(".kubeconfig"),
            PathEnds(".gem/credentials"),
            PathEnds("share/gem/credentials"),
            PathEnds(".bundle/config"),
            PathEnds("glab-cli/config.yml"),
            PathEnds("doctl/config.yaml"),
            PathEnds(".doppler/.doppler.yaml"),
            PathEnds(".fly/config.yml"),
        ],
    ),
    (
        Settings(Toml),
        &[
            Is("mise.local.toml"),
            Is(".mise.local.toml"),
            PathEnds("pypoetry/auth.toml"),
        ],
    ),
    (
        Settings(Ini),
        &[
            Is(".sentryclirc"),
            Is("rclone.conf"),
            Is(".rclone.conf"),
            Is(".s3cfg"),
            Is(".boto"),
            Is(".pg_service.conf"),
            Is(".databrickscfg"),
            PathEnds("huggingface/stored_tokens"),
        ],
    ),
    (
        Settings(Properties),
        &[
            Is("key.properties"),
            Is("keystore.properties"),
            Is("signing.properties"),
            PathEnds(".gradle/gradle.properties"),
        ],
    ),
    (
        Settings(Hcl),
        &[Ends(".tfvars"), Is(".terraformrc"), Is(".tofurc")],
    ),
    (
        Settings(Xml),
        &[
            PathEnds(".m2/settings.xml"),
            PathEnds("NuGet/NuGet.Config"),
            Ends(".publishsettings"),
        ],
    ),
    (
        Settings(Php),
        &[Is("wp-config.php"), Is("settings.local.php")],
    ),
];

/// The extensions of editors' swap files, of source code, and of files that are encrypted.
const OTHER_EXTENSIONS: [&str; 13] = [
    "swp", "swo", "js", "cjs", "mjs", "ts", "py", "go", "rs", "md", "gpg", "age", "enc",
];

/// The file in which dotenv-vault keeps ciphertexts, and which is meant to be committed.
const ENCRYPTED_ENV_FILE: &str = ".env.vault";

/// The extensions that a file of one value may have in a folder of secrets.
const ONE_VALUE_EXTENSIONS: [&str; 8] = [
    "", "txt", "key", "token", "secret", "pass", "password", "pw",
];

/// The files that any folder may have, in lower case and without their extensions.
const EVERYDAY_FILES: [&str; 15] = [
    "readme",
    "usage",
    "changelog",
    "todo",
    "authors",
    "license",
    "makefile",
    "dockerfile",
    "build",
    "owners",
    "codeowners",
    "version",
    "requirements",
    "cmakelists",
    "notes",
];

/// A test of a file's name or place.
enum Rule {
    Is(&'static str),
    Starts(&'static str),
    Ends(&'static str),
    /// The path ends with these whole names.
    PathEnds(&'static str),
    /// The folder's path ends with these whole names, and the file passes the other rule.
    In(&'static str, &'static Rule),
}

impl Rule {
    fn matches(&self, folder: &Path, name: &str) -> bool {
        match *self {
            // This is asked for every file, and the last byte rules out nearly all.
            Ends(end) | PathEnds(end) if end.as_bytes().last() != name.as_bytes().last() => false,
            Is(whole) => name == whole,
            Starts(start) => name.starts_with(start),
            Ends(end) => name.ends_with(end),
            PathEnds(end) => end
                .strip_suffix(name)
                .is_some_and(|rest| rest.ends_with('/') && folder.ends_with(rest)),
            In(end, rule) => rule.matches(folder, name) && folder.ends_with(end),
        }
    }
}

/// Returns the format of the file called `name` in `folder`, if that makes it a source.
pub(super) fn format_of(folder: &Path, name: &str) -> Option<Format> {
    // An editor's backup holds the same secrets.
    let name = name.trim_end_matches('~');
    let format = listed_format(folder, name).or_else(|| format_by_folder(folder, name))?;
    if has_no_real_values(name) {
        return None;
    }

    // `.env.json` has variables, but not in an env file's syntax.
    match Language::of_extension(&extension(name)) {
        Some(language @ (Json | Yaml | Toml | Php)) if format == Format::Dotenv => {
            Some(Secrets(language))
        }
        Some(Hcl) if name::mention(name.as_bytes()).is_secret() => Some(Secrets(Hcl)),
        _ => Some(format),
    }
}

fn listed_format(folder: &Path, name: &str) -> Option<Format> {
    for (format, rules) in SOURCES {
        if rules.iter().any(|rule| rule.matches(folder, name)) {
            return Some(*format);
        }
    }
    None
}

/// Recognises the files whose folders have names that vary.
fn format_by_folder(folder: &Path, name: &str) -> Option<Format> {
    let above = folder.parent().unwrap_or(folder);
    if name == "secrets.json" && (above.ends_with("usersecrets") || above.ends_with("UserSecrets"))
    {
        return Some(Secrets(Json));
    }
    if name == "config" && is_of_a_submodule(folder) {
        return Some(Format::Fields);
    }

    let is_kept_apart = is_for_secrets(folder)
        || (is_for_secrets(above) && name::mention(name.as_bytes()).is_secret());
    if is_kept_apart && may_be_one_value(name) {
        return Some(Format::OneValue);
    }
    None
}

/// Returns whether `folder` is where git keeps a submodule, and not where that keeps its branches.
fn is_of_a_submodule(folder: &Path) -> bool {
    let has_branches = folder.iter().any(|name| name == "refs");
    !has_branches
        && folder
            .ancestors()
            .any(|above| above.ends_with(".git/modules"))
}

fn is_for_secrets(folder: &Path) -> bool {
    folder
        .file_name()
        .is_some_and(|name| name == "secrets" || name == ".secrets")
}

fn may_be_one_value(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    !stem.is_empty()
        && ONE_VALUE_EXTENSIONS.contains(&extension(name).as_str())
        && !EVERYDAY_FILES.contains(&stem.to_ascii_lowercase().as_str())
}

fn has_no_real_values(name: &str) -> bool {
    is_example(name)
        || name == ENCRYPTED_ENV_FILE
        || OTHER_EXTENSIONS.contains(&extension(name).as_str())
}

/// Returns whether a private key's file may have this `name`.
pub(super) fn is_named_like_a_key(name: &str) -> bool {
    let is_ssh_key = name.starts_with("id_") && !name.contains('.');
    name.ends_with(".pem") || name.ends_with(".key") || is_ssh_key
}

/// Returns whether `name` is what people call a file with one secret, as `api_key.txt` is.
pub(super) fn is_named_like_a_value(name: &str) -> bool {
    const ENDINGS: [&str; 7] = [
        "password", "passwd", "pass", "token", "secret", "key", "apikey",
    ];

    let name = name.trim_start_matches('.');
    let stem = name
        .strip_suffix(".txt")
        .unwrap_or(name)
        .to_ascii_lowercase();
    ENDINGS.iter().any(|end| stem.ends_with(end))
        && name::hint(stem.as_bytes()).is_secret()
        && !stem.contains("pub")
        // `/etc/passwd` has no password.
        && stem != "passwd"
        && may_be_one_value(name)
        && !is_example(name)
}
