//! Recognises the kinds of documents that say themselves which of their values are secret.

use data_encoding::BASE64;

use super::keys::is_generated;
use super::terraform;
use super::tree::{Node, Stance};

/// The names under which agents and editors list their MCP servers.
const MCP_LISTS: [&str; 5] = [
    "mcpServers",
    "mcp_servers",
    "servers",
    "context_servers",
    "mcp",
];

/// The members of an MCP server that are like env files.
const MCP_SECRETS: [&str; 4] = ["env", "environment", "headers", "http_headers"];

/// The members that have an MCP server's URL.
const MCP_ADDRESSES: [&str; 3] = ["url", "serverUrl", "httpUrl"];

/// The members of a package's manifest in which the names are those of packages or of commands.
#[rustfmt::skip]
const PACKAGE_LISTS: [&str; 11] = [
    "dependencies", "devDependencies", "peerDependencies", "optionalDependencies",
    "dev-dependencies", "require", "require-dev", "resolutions", "overrides", "scripts", "suggest",
];

/// The members of Composer's `auth.json` that have a token under the name of each host.
pub const COMPOSER_TOKENS: [&str; 4] = ["github-oauth", "gitlab-oauth", "gitlab-token", "bearer"];

/// Marks what `document`, which is in the file called `file_name`, says of its values.
pub fn mark(file_name: &str, document: &mut Node) {
    if terraform::is_state(document) {
        terraform::mark_state(document);
        return;
    }
    if document.get("$schema").is_some() && document.get("properties").is_some()
        || document.get("openapi").is_some()
    {
        document.stance = Some(Stance::Nameless);
    }
    if is_googles(document) {
        document.stance = Some(Stance::Setting);
    }
    if document
        .get("sops")
        .is_some_and(|sops| sops.get("mac").is_some())
    {
        set(document, "sops", Stance::Ignored);
    }

    match file_name {
        // The rest is the agent's own state, with its history and its own login.
        ".claude.json" => document.stance = Some(Stance::Ignored),
        "local.settings.json" => set(document, "Values", Stance::Secret),
        "settings.local.json" | "mise.local.toml" | ".mise.local.toml" => {
            set(document, "env", Stance::Secret);
        }
        "kaggle.json" => set(document, "key", Stance::Credential),
        _ => {}
    }
    mark_logins(document);
    mark_kubernetes(document);
    mark_members(document);
}

/// Marks the base64 among the `pairs` of a broken file, if that has a Kubernetes Secret.
pub fn mark_loose(pairs: &mut [Node]) {
    let says_secret = |pair: &Node| {
        pair.name == "kind"
            && pair
                .text()
                .is_some_and(|text| text.value.expose() == b"Secret")
    };
    if !pairs.iter().any(says_secret) {
        return;
    }
    for pair in pairs {
        // A name such as `prod` is base64 too, but of no text.
        let decoded = pair
            .text()
            .and_then(|text| BASE64.decode(text.value.expose()).ok());
        if decoded.is_some_and(|decoded| decoded.is_ascii()) {
            pair.stance = Some(Stance::Base64);
        }
    }
}

/// Returns whether `document` is the key of a Google service account, or a user's login there.
pub fn is_googles(document: &Node) -> bool {
    matches!(
        document.certain_of("type"),
        Some("service_account" | "authorized_user" | "impersonated_service_account")
    )
}

fn set(node: &mut Node, name: &str, stance: Stance) {
    if let Some(member) = node.get_mut(name) {
        member.stance = Some(stance);
    }
}

/// Marks the logins whose names are those of hosts or of indexes.
fn mark_logins(document: &mut Node) {
    for member in document.children_mut() {
        let name = member.name.as_str();
        let is_bundlers = name.starts_with("BUNDLE_")
            && name.contains("__")
            && !["BUILD", "LOCAL", "MIRROR", "GEM"]
                .iter()
                .any(|setting| name["BUNDLE_".len()..].starts_with(&format!("{setting}__")));
        if is_bundlers || name == "apikeys" {
            member.stance = Some(Stance::Credential);
        } else if COMPOSER_TOKENS.contains(&name) || name == "pypi-token" {
            for login in member.children_mut() {
                login.stance = login.text().map(|_| Stance::Credential);
            }
        }
    }
}

/// Marks the Secrets in a Kubernetes `object`, which may be a list of others.
fn mark_kubernetes(object: &mut Node) {
    if object.get("apiVersion").is_none() && object.certain_of("kind") != Some("Secret") {
        return;
    }
    object.stance = Some(Stance::Setting);
    match object.certain_of("kind") {
        Some("Secret") => {
            set(object, "data", Stance::Base64);
            set(object, "stringData", Stance::Secret);
        }
        // These only say where the secrets are, or have them encrypted.
        Some("SealedSecret") => set(object, "spec", Stance::Ignored),
        Some("ExternalSecret" | "SecretProviderClass" | "CustomResourceDefinition") => {
            set(object, "spec", Stance::Nameless);
        }
        _ => {}
    }
    if let Some(items) = object.get_mut("items") {
        items.children_mut().iter_mut().for_each(mark_kubernetes);
    }
}

/// Marks MCP servers, packages and sensitive records, wherever they are below `node`.
fn mark_members(node: &mut Node) {
    for member in node.children_mut() {
        let name = member.name.as_str();
        if PACKAGE_LISTS.contains(&name) {
            for entry in member.children_mut() {
                entry.stance = entry.text().map(|_| Stance::Nameless);
            }
        } else if MCP_LISTS.contains(&name) {
            // Other programs have a list called `servers` too.
            let is_sure = name != "servers";
            for server in member.children_mut() {
                if is_sure || server.get("command").is_some() || server.get("url").is_some() {
                    mark_mcp_server(server);
                }
            }
        } else if name == "client-key-data" {
            member.stance = Some(Stance::Base64);
        }
        terraform::mark_record(member);
        mark_members(member);
    }
}

fn mark_mcp_server(server: &mut Node) {
    server.stance = Some(Stance::Setting);
    for name in MCP_SECRETS {
        set(server, name, Stance::Secret);
    }
    for name in MCP_ADDRESSES {
        // Some services put the token into the path.
        let address = server.certain_of(name).unwrap_or_default();
        let mut path = address.split('/').skip(3);
        if path.any(|segment| is_generated(segment.as_bytes())) {
            set(server, name, Stance::Secret);
        }
    }
}
