//! What a secret's surroundings say of where it is used.

use std::ops::Range;
use std::path::Path;

use hushgate_core::HostRule;
use hushgate_core::url::{UrlParts, without_port};

use crate::spans::line_around;

const DATABASES: [&str; 14] = [
    "db",
    "database",
    "pg",
    "postgres",
    "postgresql",
    "postgis",
    "mysql",
    "mysql2",
    "mariadb",
    "redis",
    "rediss",
    "valkey",
    "mongo",
    "mongodb",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    LocalDatabase,
    /// A database's password, with no host beside it.
    SomeDatabase,
    Other,
}

fn host(text: &[u8]) -> Option<HostRule> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn is_loopback(text: &[u8]) -> bool {
    text == b"::1" || host(without_port(text.trim_ascii())).is_some_and(|rule| rule.is_loopback())
}

/// The password of a URL such as `postgres://app:…@localhost/app`.
fn local_password(value: &[u8]) -> Option<&[u8]> {
    let url = UrlParts::parse(value)?;
    let scheme =
        String::from_utf8_lossy(value.strip_prefix(b"jdbc:").unwrap_or(value)).to_ascii_lowercase();
    let is_database =
        DATABASES.contains(&scheme.split([':', '+']).next()?) && !scheme.contains("host=");
    Some(&value[url.password?]).filter(|_| is_database && is_loopback(&value[url.host]))
}

/// For `secret` in the `value` of `key`. `siblings` are the other variables of its file, or of the environment.
pub fn purpose_of(
    key: &str,
    value: &[u8],
    secret: &[u8],
    siblings: &[(String, Vec<u8>)],
) -> Purpose {
    if local_password(value).is_some_and(|password| password.ends_with(secret)) {
        return Purpose::LocalDatabase;
    }
    let stem = ["PASSWORD", "PASS", "PWD"]
        .iter()
        .find_map(|end| key.strip_suffix(end))
        .map(|stem| stem.strip_suffix("ROOT_").unwrap_or(stem));
    let Some(stem) = stem.filter(|stem| {
        stem.split('_')
            .any(|word| DATABASES.contains(&word.to_ascii_lowercase().as_str()))
    }) else {
        return Purpose::Other;
    };
    let references = [format!("${{{key}}}"), format!("${key}")];
    let is_used_locally = |(_, other): &(String, Vec<u8>)| {
        local_password(other).is_some_and(|password| {
            password == value || references.iter().any(|name| name.as_bytes() == password)
        })
    };
    match siblings.iter().rfind(|(name, _)| {
        matches!(
            name.strip_prefix(stem),
            Some("HOST" | "HOSTNAME" | "SERVER")
        )
    }) {
        Some((_, host)) if is_loopback(host) => Purpose::LocalDatabase,
        Some(_) => Purpose::Other,
        None if siblings.iter().any(is_used_locally) => Purpose::LocalDatabase,
        None => Purpose::SomeDatabase,
    }
}

/// The host of an HTTPS URL that holds the secret.
pub fn url_hosts(value: &[u8]) -> Vec<HostRule> {
    UrlParts::parse(value)
        .filter(|_| value.starts_with(b"https://"))
        .and_then(|url| host(&value[url.host]))
        .filter(|host| !host.is_wildcard())
        .into_iter()
        .collect()
}

/// Where a secret is used, going by the URL or the file that holds it.
pub struct Usage {
    pub purpose: Purpose,
    /// The hosts that get it over HTTP.
    pub web: Vec<HostRule>,
    /// The hosts of a database, or of another service that the broker does not speak to.
    pub services: Vec<HostRule>,
}

impl Usage {
    fn web(hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self {
            purpose: Purpose::Other,
            web: exact_hosts(hosts),
            services: Vec::new(),
        }
    }

    fn services(hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let services = exact_hosts(hosts)
            .into_iter()
            .map(HostRule::on_any_port)
            .collect();
        Self {
            purpose: Purpose::Other,
            web: Vec::new(),
            services,
        }
    }

    fn database(hosts: &[&str]) -> Self {
        let is_local = !hosts.is_empty() && hosts.iter().all(|host| is_loopback(host.as_bytes()));
        Self {
            purpose: if is_local {
                Purpose::LocalDatabase
            } else {
                Purpose::Other
            },
            ..Self::services(hosts)
        }
    }
}

/// Leaves out what is no host's name. A file's `*` must not become a wildcard.
fn exact_hosts(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<HostRule> {
    let rules = names
        .into_iter()
        .filter_map(|name| name.as_ref().parse::<HostRule>().ok());
    rules.filter(|rule| !rule.is_wildcard()).collect()
}

/// Returns the host, with its port, of a URL or of an address with no scheme.
fn host_in(address: &str) -> &str {
    match UrlParts::parse(address.as_bytes()) {
        Some(url) => address.get(url.host).unwrap_or_default(),
        None => address.split('/').next().unwrap_or_default(),
    }
}

/// Tells where the secret in a value that is a URL is used.
pub fn of_url(value: &[u8]) -> Usage {
    let host = UrlParts::parse(value)
        .map(|url| &value[url.host])
        .unwrap_or_default();
    let is_secure = value.starts_with(b"https://") || value.starts_with(b"wss://");
    let is_remote_http = value.starts_with(b"http://") && !is_loopback(host);
    let host = String::from_utf8_lossy(host);
    if is_secure || is_remote_http {
        Usage::web([host])
    } else {
        Usage::services(host.split(','))
    }
}

/// Another program's credential file, which says where its secrets are used.
pub struct CredentialFile<'t> {
    path: &'t Path,
    text: &'t [u8],
}

impl<'t> CredentialFile<'t> {
    /// Takes the `text` of the file at `path`.
    pub fn new(path: &'t Path, text: &'t [u8]) -> Self {
        Self { path, text }
    }

    /// Tells where the secret at `range` is used.
    pub fn usage_at(&self, range: &Range<usize>) -> Usage {
        of_credential(self.path, self.text, range)
    }
}

/// Tells where the secret at `range` of another program's credential file is used.
fn of_credential(path: &Path, text: &[u8], range: &Range<usize>) -> Usage {
    let line = String::from_utf8_lossy(&text[line_around(text, range)]);
    let line = line.trim().trim_start_matches(['#', ';', ' ']);
    let before = String::from_utf8_lossy(&text[..range.start]);
    let whole = || String::from_utf8_lossy(text);
    // A variable can move most of these files, and so give them any name.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match &*name {
        _ if name.contains("pgpass") => Usage::database(&Vec::from_iter(line.split(':').next())),
        _ if name.contains("netrc") => Usage::web(machine_of(&before)),
        ".my.cnf" => Usage::database(&settings(&whole(), "host", '=')),
        "hosts.yml" => Usage::web(gh_hosts(&before)),
        "credentials.toml" | "credentials" if section_of(&before) == "registry" => {
            Usage::web(["crates.io"])
        }
        ".pypirc" => Usage::web(python_index(&whole(), section_of(&before))),
        _ if line.starts_with("//") && line.contains(":_") => Usage::web([host_in(&line[2..])]),
        _ if text.trim_ascii_start().starts_with(b"{") => {
            Usage::web(hosts_in_json(text, &text[range.clone()]))
        }
        _ if whole().lines().any(|line| line.starts_with("clusters:")) => {
            Usage::services(settings(&whole(), "server", ':').into_iter().map(host_in))
        }
        _ => Usage::web(url_around(text, range)),
    }
}

/// Returns the name of the last `[section]` in `text`.
fn section_of(text: &str) -> &str {
    text.lines()
        .rev()
        .find_map(|line| line.trim().strip_prefix('[')?.strip_suffix(']'))
        .unwrap_or_default()
}

/// Lists the values that `text` gives the setting `name`.
fn settings<'t>(text: &'t str, name: &str, separator: char) -> Vec<&'t str> {
    let pairs = text.lines().filter_map(|line| line.split_once(separator));
    pairs
        .filter(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim().trim_matches(['"', '\'']))
        .collect()
}

/// Returns the machine of the `.netrc` entry that `text` ends in. The default entry has none.
fn machine_of(text: &str) -> Option<&str> {
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| word.trim_start_matches('#'))
        .collect();
    let is_start =
        |word: &str| word.eq_ignore_ascii_case("machine") || word.eq_ignore_ascii_case("default");
    let start = words.windows(2).rfind(|pair| is_start(pair[0]))?;
    start[0]
        .eq_ignore_ascii_case("machine")
        .then(|| start[1].trim_matches('"'))
}

/// Lists the hosts of the forge whose block of gh's `hosts.yml` `text` ends in.
fn gh_hosts(text: &str) -> Vec<String> {
    let heading = text
        .lines()
        .rfind(|line| !line.starts_with([' ', '#']) && !line.is_empty());
    let forge = heading.map(|line| line.trim().trim_end_matches(':'));
    forge
        .into_iter()
        .flat_map(|forge| ["", "api.", "uploads."].map(|start| format!("{start}{forge}")))
        .collect()
}

/// Returns the host of the index that `section` of a `.pypirc` is for.
fn python_index(text: &str, section: &str) -> Option<String> {
    let (_, rest) = text.split_once(&format!("[{section}]"))?;
    let own = rest.split("\n[").next().unwrap_or_default();
    let usual = match section {
        "pypi" => Some("upload.pypi.org"),
        "testpypi" => Some("test.pypi.org"),
        _ => None,
    };
    settings(own, "repository", '=')
        .pop()
        .map(host_in)
        .or(usual)
        .map(str::to_owned)
}

/// Lists the registries that Docker's `auths` has `secret` for, and the hosts of URLs that hold it.
fn hosts_in_json(text: &[u8], secret: &[u8]) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
    let secret = String::from_utf8_lossy(secret);
    let mut hosts = Vec::new();
    for (registry, login) in json["auths"].as_object().into_iter().flatten() {
        if login.to_string().contains(&*secret) {
            hosts.push(host_in(registry).to_owned());
        }
    }
    if hosts.iter().any(|host| host == "index.docker.io") {
        hosts.extend(["registry-1.docker.io", "auth.docker.io"].map(str::to_owned));
    }
    for start in memchr::memmem::find_iter(text, secret.as_bytes()).take(16) {
        hosts.extend(url_around(text, &(start..start + secret.len())));
    }
    hosts
}

/// Returns the host of the HTTPS URL that `range` is a part of.
fn url_around(text: &[u8], range: &Range<usize>) -> Option<String> {
    let is_outside = |byte: &u8| byte.is_ascii_whitespace() || b"\"'<>".contains(byte);
    let start = text[..range.start]
        .iter()
        .rposition(is_outside)
        .map_or(0, |at| at + 1);
    let end = text[range.end..]
        .iter()
        .position(is_outside)
        .map_or(text.len(), |at| range.end + at);
    let word = &text[start..end];
    let url = &word[memchr::memmem::find(word, b"https://")?..];
    url_hosts(url).pop().map(|host| host.to_string())
}

#[test]
fn each_credential_file_names_the_host_of_its_own_secret() {
    for (name, text, expected) in [
        (
            ".npmrc",
            "//a.test/:_authToken=x\n//b.test:8443/npm/:_authToken=<>",
            "b.test:8443",
        ),
        ("moved", "; //b.test/:_authToken=<>", "b.test"),
        (
            ".netrc",
            "machine a.test password x\nMACHINE b.test\n login me password <>",
            "b.test",
        ),
        (
            ".netrc",
            "machine a.test password x\ndefault password <>",
            "",
        ),
        (
            "hosts.yml",
            "b.test:\n  oauth_token: <>",
            "b.test, api.b.test, uploads.b.test",
        ),
        (
            ".pypirc",
            "[pypi]\npassword = <>\n[own]\nrepository = https://a.test/",
            "upload.pypi.org",
        ),
        (
            ".pypirc",
            "[own]\npassword = <>\nrepository = https://b.test/legacy/",
            "b.test",
        ),
        (
            ".git-credentials",
            "https://me:x@a.test\nhttps://me:<>@b.test",
            "b.test",
        ),
        (
            "config.json",
            r#"{"auths":{"https://a.test/v1/":{"auth":"x"},"b.test":{"auth":"<>"}}}"#,
            "b.test",
        ),
        (
            "settings.json",
            r#"{"docs":"https://a.test/","token":"<>"}"#,
            "",
        ),
        (".pgpass", "b.test:5432:*:me:<>", "b.test"),
        (".pgpass", "*:*:*:me:<>", ""),
        (
            ".my.cnf",
            "[client]\nhost = b.test\npassword = <>",
            "b.test",
        ),
        (
            "config",
            "clusters:\n- cluster:\n    server: https://b.test:6443\nusers:\n- token: <>",
            "b.test",
        ),
    ] {
        let start = text.find("<>").unwrap();
        let reach = of_credential(
            Path::new(name),
            text.replace("<>", "pw").as_bytes(),
            &(start..start + 2),
        );
        assert_eq!(
            HostRule::list(&[reach.web, reach.services].concat()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn only_a_databases_password_beside_loopback_is_local() {
    let is_local = |lines: &str| {
        let pairs: Vec<_> = lines
            .split(' ')
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.to_owned(), value.as_bytes().to_vec()))
            .collect();
        purpose_of(&pairs[0].0, &pairs[0].1, b"pw", &pairs) == Purpose::LocalDatabase
    };
    for lines in [
        "U=postgres://a:pw@localhost:5432/x",
        "U=redis://:pw@[::1]",
        "DB_PASSWORD=pw DB_HOST=127.0.0.1",
        "PGPASSWORD=pw U=mysql://a:${PGPASSWORD}@localhost",
    ] {
        assert!(is_local(lines), "{lines}");
    }
    for lines in [
        "U=https://a:pw@localhost",
        "U=postgres://a:pw@localhost.test",
        "U=postgres://a:pw@localhost?host=x",
        "DB_PASSWORD=pw",
        "SMTP_PASSWORD=pw SMTP_HOST=localhost",
        "KEY=pw U=mysql://a:${KEY}@localhost",
    ] {
        assert!(!is_local(lines), "{lines}");
    }
}
