//! Tells which server each line of a config file is for, as the file's program would.

use std::collections::HashMap;
use std::path::Path;

use crate::syntax::lines::{Line, entry_of, every_server, lines, strict_setting};
use crate::{Endpoint, Endpoints, Scheme, holds};

/// What gh puts before the name of a forge to get each of its hosts.
const FORGE_PREFIXES: [&str; 3] = ["", "api.", "uploads."];

/// Whose config a file is, as far as that tells where its servers are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// gh's `hosts.yml` has a block under the name of each forge.
    Gh,
    /// `.pypirc` has a section for each package index.
    Twine,
    /// Cargo's credentials have the token of crates.io in `[registry]`.
    Cargo,
    /// A JSON file may have Docker's `auths`.
    Json,
    /// kubectl's config names its clusters apart from their logins.
    Kubectl,
    /// Any other file may be npm's, where a registry's address starts each of its lines.
    Other,
}

impl Program {
    /// Recognises the file at `path`. A variable can move some of them, so its `text` counts too.
    pub fn of(path: &Path, text: &[u8]) -> Self {
        let name = path.file_name().unwrap_or_default();
        let is_named_credentials = name == "credentials" || name == "credentials.toml";
        if name == "hosts.yml" {
            Self::Gh
        } else if name == ".pypirc" {
            Self::Twine
        } else if is_named_credentials && has_line(text, |line| heading(line) == Some("registry")) {
            Self::Cargo
        } else if text.trim_ascii_start().starts_with(b"{") {
            // No JSON has a line of npm's.
            if has_line(text, |line| npm_registry(line).is_some()) {
                Self::Other
            } else {
                Self::Json
            }
        } else if text.starts_with(b"clusters:") || holds(text, b"\nclusters:") {
            Self::Kubectl
        } else {
            Self::Other
        }
    }
}

/// Follows the lines of one file, and knows the servers of each.
pub struct Servers {
    program: Program,
    /// The servers of the block or section that the last line was in.
    of_block: Endpoints,
    /// The servers of the last line.
    of_line: Endpoints,
    /// The index that each section of a `.pypirc` names, perhaps after its password.
    indexes: HashMap<String, Endpoints>,
}

impl Servers {
    /// Starts before the first line of `text`.
    pub fn new(program: Program, text: &[u8]) -> Self {
        let mut servers = Self {
            program,
            of_block: Endpoints::default(),
            of_line: Endpoints::default(),
            indexes: HashMap::new(),
        };
        match program {
            Program::Twine => servers.indexes = python_indexes(text),
            Program::Kubectl => servers.of_block = clusters(text),
            Program::Gh | Program::Cargo | Program::Json | Program::Other => {}
        }
        servers
    }

    /// Returns the servers of `line`, which is the next one of the file.
    pub fn of_line(&mut self, line: &Line) -> Endpoints {
        if let Some(whole) = line.for_hosts() {
            self.of_line = self.read(&whole);
        }
        self.of_line.clone()
    }

    /// Notes which block `line` starts, if it starts one, and returns its servers.
    fn read(&mut self, line: &str) -> Endpoints {
        match (self.program, heading(line)) {
            (Program::Gh, _) if !line.starts_with([' ', '#']) => {
                self.of_block = forge(line.trim().trim_end_matches(':'));
                // The line names a forge, or else is in no forge's block.
                return Endpoints::default();
            }
            (Program::Twine, Some(section)) => {
                self.of_block = match self.indexes.get(section) {
                    Some(index) => index.clone(),
                    None => usual_python_index(section).into(),
                };
            }
            (Program::Cargo, Some(section)) => self.of_block = cargo_registry(section).into(),
            (Program::Kubectl | Program::Other, _) => {
                if let Some(registry) = npm_registry(line) {
                    return registry.into();
                }
            }
            _ => {}
        }
        self.of_block.clone()
    }
}

fn has_line(text: &[u8], is_wanted: impl Fn(&str) -> bool) -> bool {
    lines(text)
        .filter_map(|line| line.for_hosts())
        .any(|line| is_wanted(&line))
}

/// Returns the name of the section that `line` starts, if it is a heading and nothing else.
fn heading(line: &str) -> Option<&str> {
    line.trim().strip_prefix('[')?.strip_suffix(']')
}

fn forge(name: &str) -> Endpoints {
    FORGE_PREFIXES
        .iter()
        .map(|prefix| Endpoint::new(Scheme::Https, &format!("{prefix}{name}")))
        .collect()
}

/// Returns the registry of a `section` of Cargo's credentials. Only its config locates the others.
fn cargo_registry(section: &str) -> Option<Endpoint> {
    match section {
        "registry" => Some(Endpoint::new(Scheme::Https, "crates.io")),
        _ => None,
    }
}

/// Returns the registry of a line such as `//registry.example.com/:_authToken=…`.
fn npm_registry(line: &str) -> Option<Endpoint> {
    let address = entry_of(line).strip_prefix("//")?;
    if !address.contains(":_") {
        return None;
    }
    Some(Endpoint::of_address(Scheme::Https, address))
}

/// Lists the server of every cluster, since a context may join any login with any of them.
fn clusters(text: &[u8]) -> Endpoints {
    every_server(text, "server", ':', |server| {
        Endpoint::of_address(Scheme::Kubernetes, server)
    })
}

/// Returns the index that twine uses for a `section` that names none.
fn usual_python_index(section: &str) -> Option<Endpoint> {
    match section {
        "pypi" => Some(Endpoint::new(Scheme::Https, "upload.pypi.org")),
        "testpypi" => Some(Endpoint::new(Scheme::Https, "test.pypi.org")),
        _ => None,
    }
}

/// Returns the `repository` of each section of a `.pypirc` that has one.
///
/// That is the last one between the first `[name]` in the text and the next heading that is not
/// indented.
fn python_indexes(text: &[u8]) -> HashMap<String, Endpoints> {
    let mut indexes: HashMap<String, Option<Endpoints>> = HashMap::new();
    // The sections since the last such heading, of which the first `served` precede `repository`.
    let mut open: Vec<String> = Vec::new();
    let mut served = 0;
    let mut repository = Endpoints::default();

    let mut lines = lines(text).filter_map(|line| line.for_hosts()).peekable();
    while let Some(line) = lines.next() {
        if let Some(address) = strict_setting(&line, "repository", '=') {
            repository = Endpoint::of_address(Scheme::Https, address).into();
            served = open.len();
        }
        for (name, _) in line
            .split('[')
            .skip(1)
            .filter_map(|rest| rest.split_once(']'))
        {
            if !indexes.contains_key(name) {
                indexes.insert(name.to_owned(), None);
                open.push(name.to_owned());
            }
        }

        if lines.peek().is_none_or(|next| next.starts_with('[')) {
            for name in open.drain(..).take(served) {
                indexes.insert(name, Some(repository.clone()));
            }
            served = 0;
        }
    }

    indexes
        .into_iter()
        .filter_map(|(name, index)| Some((name, index?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::syntax::config::SETTINGS;
    use crate::syntax::tests::described;

    fn secrets(file: &str, name: &str, text: &str) -> Vec<String> {
        described(&SETTINGS, file, text, name)
    }

    #[test]
    fn an_npm_token_has_the_registry_of_its_own_line() {
        let text = "//a:81/npm/:_authToken=one\r\n; //b/:_authToken=old\r\n_authToken=two\r\n";
        assert_eq!(
            secrets(".npmrc", "_authToken", text),
            ["one <one> a:81", "#old <old> b", "two <two>"]
        );
    }

    #[test]
    fn a_gh_token_has_the_hosts_of_its_forge() {
        let text = "a:\r\n  users:\r\n    token: one\r\n# c:\r\n  token: two\r\ntoken: loose\r\n";
        assert_eq!(
            secrets("hosts.yml", "token", text),
            [
                "one <one> a api.a uploads.a",
                "two <two> a api.a uploads.a",
                "loose <loose>"
            ]
        );
    }

    #[test]
    fn a_python_password_has_the_index_of_its_section() {
        let text = "password=none\n[pypi]\npassword=one\n[own]\npassword=two\n\
                    repository = https://b/x\n#repository=c\n[testpypi]\nrepository=d\n\
                    password=three\n[bare]\npassword=four";
        assert_eq!(
            secrets(".pypirc", "password", text),
            [
                "none <none>",
                "one <one> upload.pypi.org",
                "two <two> b",
                "three <three> d",
                "four <four>"
            ]
        );
    }

    #[test]
    fn only_cargos_own_section_is_for_crates_io() {
        let text = "[registry]\ntoken = \"one\"\n[registries.own]\ntoken = \"two\"\n";
        assert_eq!(
            secrets("credentials.toml", "token", text),
            ["one <one> crates.io", "two <two>"]
        );
        assert_eq!(secrets("other.toml", "token", text)[0], "one <one>");
    }

    #[test]
    fn a_kubernetes_token_may_go_to_every_cluster() {
        let text = "users:\n- token: one\nclusters:\n  server: https://a:6443\n  \
                    # server: https://c\n  server: 'https://b'\n";
        assert_eq!(secrets("config", "token", text), ["one <one> a:6443 b"]);
    }

    #[test]
    fn a_lone_carriage_return_starts_a_value_but_no_block() {
        assert_eq!(
            secrets("hosts.yml", "token", "a:\r  token: one"),
            ["one <one>"]
        );
    }
}
