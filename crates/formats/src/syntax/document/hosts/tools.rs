//! Knows where each tool's file names the server of a login, and the server of a tool whose file
//! names none.

use std::path::Path;

use super::server;
use crate::Endpoint;
use crate::Scheme::{self, Https, Kubernetes, SecretStore};
use crate::syntax::config::docker_registry;
use crate::syntax::document::kinds::{COMPOSER_TOKENS, is_googles};
use crate::syntax::document::tree::Node;

/// The files that tell their tool by the end of their path.
const FILES: [(&str, Tool); 18] = [
    (".gem/credentials", Tool::RubyGems),
    ("gem/credentials", Tool::RubyGems),
    (".sentryclirc", Tool::Sentry),
    (".s3cfg", Tool::S3cmd),
    ("glab-cli/config.yml", Tool::Glab),
    ("database.yml", Tool::Database),
    (".pg_service.conf", Tool::Database),
    ("rclone.conf", Tool::Rclone),
    (".rclone.conf", Tool::Rclone),
    ("kaggle.json", Tool::Fixed(Https, KAGGLE)),
    (
        "huggingface/stored_tokens",
        Tool::Fixed(Https, HUGGING_FACE),
    ),
    ("msal_token_cache.json", Tool::Fixed(SecretStore, AZURE)),
    (
        ".azure/service_principal_entries.json",
        Tool::Fixed(SecretStore, AZURE),
    ),
    (".azure/accessTokens.json", Tool::Fixed(SecretStore, AZURE)),
    (
        ".doppler/.doppler.yaml",
        Tool::Fixed(SecretStore, &["api.doppler.com"]),
    ),
    (".pulumi/credentials.json", Tool::Fixed(SecretStore, &[])),
    (
        "doctl/config.yaml",
        Tool::Fixed(SecretStore, &["api.digitalocean.com"]),
    ),
    (".fly/config.yml", Tool::Fixed(SecretStore, &["api.fly.io"])),
];

/// The hosts that get a login of Kaggle.
pub const KAGGLE: &[&str] = &["www.kaggle.com", "api.kaggle.com"];

/// The hosts that get a token of Hugging Face.
pub const HUGGING_FACE: &[&str] = &["huggingface.co", "router.huggingface.co"];

const AZURE: &[&str] = &["login.microsoftonline.com", "management.azure.com"];
const GOOGLE_LOGIN: &str = "oauth2.googleapis.com";

/// Whose file it is, where that tells more than the file's content does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    RubyGems,
    Sentry,
    S3cmd,
    Glab,
    Rclone,
    /// Each of its passwords is a database's.
    Database,
    /// Each of its secrets is for these hosts.
    Fixed(Scheme, &'static [&'static str]),
    Other,
}

impl Tool {
    /// Recognises the file at `path`.
    pub fn of(path: &Path) -> Self {
        let folder = path.parent().unwrap_or(path);
        if folder.ends_with(".aws/sso/cache") || folder.ends_with(".aws/cli/cache") {
            return Self::Fixed(SecretStore, &[]);
        }
        let known = FILES.iter().find(|(end, _)| path.ends_with(end));
        known.map_or(Self::Other, |(_, tool)| *tool)
    }
}

/// Lists the servers of the login that `trail` leads to, or returns `None` if it is no known login.
pub fn of_login(tool: Tool, trail: &[&Node]) -> Option<Vec<Endpoint>> {
    let document = trail.first()?;
    let names: Vec<&str> = trail[1..].iter().map(|node| node.name.as_str()).collect();
    let login = match (tool, &names[..]) {
        (Tool::Fixed(scheme, hosts), _) => all(scheme, hosts),
        (Tool::RubyGems, [":rubygems_api_key"]) => all(Https, &["rubygems.org"]),
        (Tool::RubyGems, [":github"]) => all(Https, &["rubygems.pkg.github.com"]),
        (Tool::RubyGems, [url]) if url.contains("://") => all(Https, &[url]),
        (Tool::Sentry, ["auth", _]) => named_or(document.get("defaults"), "url", "sentry.io"),
        (Tool::S3cmd, [_, "secret_key" | "access_key" | "access_token"]) => {
            named_or(Some(trail[1]), "host_base", "s3.amazonaws.com")
        }
        (Tool::Glab, ["hosts", host, _]) => named_or(Some(trail[2]), "api_host", host),
        (Tool::Rclone, [_, _]) => of_rclone_remote(trail[1])?,
        _ if is_googles(document) => all(SecretStore, &[GOOGLE_LOGIN]),
        _ => return by_content(trail, &names),
    };
    Some(login)
}

/// Does the same for the files that tell their tool by the `names` on the way to a login.
fn by_content(trail: &[&Node], names: &[&str]) -> Option<Vec<Endpoint>> {
    let document = trail[0];
    let login = match names {
        ["auths", registry, _] => docker_registry(registry).to_vec(),
        // Terraform
        ["credentials", host, "token"] => all(SecretStore, &[host]),
        // Composer
        ["github-oauth", "github.com"] => all(Https, &["github.com", "api.github.com"]),
        [kind, host, ..] if is_composers(kind) && host.contains(['.', ':']) => all(Https, &[host]),
        // Poetry
        ["pypi-token" | "http-basic", "pypi", ..] => all(Https, &["upload.pypi.org"]),
        // Yarn
        ["npmRegistries", registry, _] => all(Https, &[registry.trim_start_matches('/')]),
        ["npmAuthToken"] => named_or(Some(document), "npmRegistryServer", "registry.yarnpkg.com"),
        ["npmScopes", _, "npmAuthToken"] => {
            all(Https, &[trail[2].certain_of("npmRegistryServer")?])
        }
        // NuGet
        ["packageSourceCredentials", source, _] => {
            let sources = document.get("packageSources")?;
            all(
                Https,
                &[sources.certain_of(&source.replace("_x0020_", " "))?],
            )
        }
        ["apikeys", url] => all(Https, &[url]),
        // Maven
        ["servers", _, "password"] => of_maven_server(document, trail[2].certain_of("id")?),
        ["users", _, "user", ..] if document.get("clusters").is_some() => {
            of_kubernetes_user(document, trail[2].certain_of("name")?)
        }
        [name] => all(Https, &[&host_of_bundler(name)?]),
        _ => return None,
    };
    Some(login)
}

/// Lists the servers at `addresses`. A store of secrets stays one even if none of them is valid.
fn all(scheme: Scheme, addresses: &[&str]) -> Vec<Endpoint> {
    let mut servers = Vec::new();
    for address in addresses {
        servers.extend(server(scheme, address));
    }
    if servers.is_empty() && scheme != Https {
        servers.push(Endpoint::new(scheme, ""));
    }
    servers
}

/// Lists the server that the member `name` of `map` has, or else the `usual` one.
fn named_or(map: Option<&Node>, name: &str, usual: &str) -> Vec<Endpoint> {
    match map.and_then(|map| map.get(name)).map(Node::certain) {
        None | Some(Some("")) => all(Https, &[usual]),
        Some(address) => all(Https, address.as_slice()),
    }
}

fn is_composers(kind: &str) -> bool {
    COMPOSER_TOKENS.contains(&kind) || kind == "http-basic" || kind == "bitbucket-oauth"
}

/// Returns `gems.my-shop.test` for `BUNDLE_GEMS__MY___SHOP__TEST`.
fn host_of_bundler(name: &str) -> Option<String> {
    let host = name
        .strip_prefix("BUNDLE_")
        .filter(|host| host.contains("__"))?;
    Some(
        host.replace("___", "-")
            .replace("__", ".")
            .to_ascii_lowercase(),
    )
}

fn of_rclone_remote(remote: &Node) -> Option<Vec<Endpoint>> {
    let named = remote.certain_of("endpoint").or(remote.certain_of("url"));
    let hosts: &[&str] = match (named, remote.certain_of("type")?) {
        (Some(address), _) if !address.is_empty() => &[address],
        (_, "drive") => &["www.googleapis.com", GOOGLE_LOGIN],
        (_, "dropbox") => &["api.dropboxapi.com", "content.dropboxapi.com"],
        (_, "b2") => &["api.backblazeb2.com"],
        _ => &[],
    };
    Some(all(Https, hosts))
}

/// Lists the mirrors and repositories in Maven's `settings` that have this `id`.
fn of_maven_server(settings: &Node, id: &str) -> Vec<Endpoint> {
    let mut urls = Vec::new();
    add_urls_with_id(settings, id, &mut urls);
    all(Https, &urls)
}

fn add_urls_with_id<'n>(node: &'n Node, id: &str, urls: &mut Vec<&'n str>) {
    if node.certain_of("id") == Some(id) {
        urls.extend(node.certain_of("url"));
    }
    for child in node.children() {
        add_urls_with_id(child, id, urls);
    }
}

/// Lists the clusters that a context of `config` joins with `user`.
fn of_kubernetes_user(config: &Node, user: &str) -> Vec<Endpoint> {
    const MOST_ITEMS: usize = 256;

    let items = |list: &str| {
        let items = config.get(list).map(Node::children).unwrap_or_default();
        items.iter().take(MOST_ITEMS)
    };
    let mut urls = Vec::new();
    for context in items("contexts").filter_map(|item| item.get("context")) {
        if context.certain_of("user") != Some(user) {
            continue;
        }
        let name = context.certain_of("cluster");
        let item = items("clusters").find(|item| item.certain_of("name") == name);
        urls.extend(item.and_then(|item| item.get("cluster")?.certain_of("server")));
    }
    all(Kubernetes, &urls)
}
