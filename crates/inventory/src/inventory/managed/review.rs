//! Lists a project's managed keys for a person to accept.
//!
//! What `${NAME}` means in a file depends on the files that are read before it, and on whether the
//! environment wins. So each file is read in each of the ways in which a command may get it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hushgate_core::managed;
use hushgate_core::quote::printable;
use hushgate_formats::Format;
use hushgate_platform::log;

use super::pins::Standing;
use super::{Input, Managed, ManagedKeys, Phase, Recipe};
use crate::config::ConfigFile;
use crate::files::{self, Content};
use crate::inventory::{Inventory, injection};
use crate::managers::Request;
use crate::trust::{FilePins, Pin, PinnedReferences};
use crate::{Error, sources_below};

/// How many of a project's folders are searched for env files.
const MOST_FOLDERS: usize = 5_000;

/// How the fields of SOPS's metadata end that name a server or an account.
const SOPS_SERVERS: [&str; 6] = [
    "_vault_address",
    "_vault_url",
    "_arn",
    "_role",
    "_aws_profile",
    "_resource_id",
];

/// The managed keys of one env file.
#[doc(hidden)]
#[derive(Default)]
pub struct Review {
    /// All of them as they stand, trusted or not.
    pub pins: FilePins,
    /// A masked line for each that is not trusted yet.
    pub news: Vec<String>,
}

/// The reviews so far.
struct Reviewer {
    pinned: PinnedReferences,
    reviews: BTreeMap<PathBuf, Review>,
}

impl Reviewer {
    /// Enters the key `name` of the file at `path`. Returns the file's review if it is untrusted.
    fn enter(&mut self, path: &Path, name: &str, pin: Pin) -> Option<&mut Review> {
        let is_trusted = self.pinned.has(path, name, &pin);
        let review = self.reviews.entry(path.to_owned()).or_default();
        review.pins.entry(name.to_owned()).or_default().insert(pin);
        (!is_trusted).then_some(review)
    }
}

impl Review {
    fn tell(&mut self, line: String) {
        if !self.news.contains(&line) {
            self.news.push(line);
        }
    }
}

impl Inventory {
    /// Reviews the project's env files that have managed keys, and the `named` ones.
    ///
    /// The `configs` are about to be trusted too, so their commands count.
    #[doc(hidden)]
    pub fn review_references(
        &self,
        configs: &[ConfigFile],
        named: &[PathBuf],
    ) -> Result<BTreeMap<PathBuf, Review>, Error> {
        let _hold = log::hold();
        let mut reviewer = Reviewer {
            pinned: PinnedReferences::read(&self.context),
            reviews: BTreeMap::new(),
        };
        let mut everything = self.clone();
        let mut has_tool = false;

        for files in self.ways_to_inject(named)? {
            for environment_wins in [true, false] {
                let read = self.with_only(configs, &files, environment_wins)?;
                for (managed, standing) in read.managed.all.iter().zip(read.standings()) {
                    has_tool |= matches!(managed.recipe, Recipe::Fetch(..));
                    self.review_key(&mut reviewer, &read, managed, standing);
                }
                if read.has_references() {
                    read.review_echoes(&mut reviewer);
                    everything.keys.extend(read.keys);
                }
            }
        }
        if has_tool {
            self.review_echoes(&mut reviewer);
        }

        let masker = everything.masker();
        for review in reviewer.reviews.values_mut() {
            for line in &mut review.news {
                let mut masked = printable(&masker.text(line));
                // Whoever wrote the file can make a host look like a secret.
                if masked != printable(line) {
                    masked.push_str("; a part of this is hidden, so read it in the file first");
                }
                *line = masked;
            }
        }
        Ok(reviewer.reviews)
    }

    /// Lists the series of env files that a command in this project may be given.
    fn ways_to_inject(&self, named: &[PathBuf]) -> Result<BTreeSet<Vec<PathBuf>>, Error> {
        let folders = self.context.project_folders(&self.context.directory);
        let mut found = sources_below(&self.context.project_root(), MOST_FOLDERS);
        for folder in &folders {
            found.extend(sources_below(folder, 1));
        }
        found.retain(|path| Format::of_path(path) == Some(Format::Dotenv));

        let mut ways = BTreeSet::from([injection::env_files_in(&folders)]);
        for path in found {
            let folder = path.parent().unwrap_or(&path);
            let usual = injection::env_files_in(&self.context.project_folders(folder));
            if usual.contains(&path) {
                ways.insert(usual);
            }
            ways.insert(vec![path]);
        }

        let named: Vec<PathBuf> = named.iter().map(|file| self.resolve(file)).collect();
        if let Some(missing) = named.iter().find(|path| !path.exists()) {
            return Err(Error::unusable(missing, "no such file"));
        }
        ways.insert(named);
        Ok(ways)
    }

    /// Returns an inventory that has the store's variables, and has injected only `files`.
    fn with_only(
        &self,
        configs: &[ConfigFile],
        files: &[PathBuf],
        environment_wins: bool,
    ) -> Result<Self, Error> {
        let mut policy = self.policy.clone();
        for file in configs {
            policy.project.overlay(file.config.clone());
        }
        let mut read = Self::empty(self.context.clone(), policy, self.names.clone());
        read.environment_wins = environment_wins;
        read.sealed.clone_from(&self.sealed);
        for key in self.keys().filter(|key| key.is_stored()) {
            read.variables.insert(key.name.clone(), key.value.clone());
        }

        read.managed = ManagedKeys {
            phase: Phase::Injecting,
            ..ManagedKeys::default()
        };
        read.note_commands();
        for path in files {
            // A file that cannot be read gives a command nothing either.
            if let Ok(Content::Bytes(bytes)) = files::read(path) {
                read.note_file(path, Format::Dotenv, None);
                let variables = read.add_env_file(path, &bytes, false)?;
                read.variables.extend(variables);
            }
        }
        Ok(read)
    }

    /// Enters `managed`, which is one of the keys of `read`.
    fn review_key(&self, reviewer: &mut Reviewer, read: &Self, managed: &Managed, at: Standing) {
        if managed.is_command() || managed.is_part {
            return;
        }
        let Some(review) = reviewer.enter(&managed.path, &managed.name, at.pin) else {
            return;
        };

        let mut line = format!("{} {}", managed.name, read.origin_of(managed));
        if !at.hosts.is_empty() {
            let hosts = Vec::from_iter(at.hosts).join(", ");
            line.push_str(&format!(", beside the host {hosts}"));
        }
        if let Some(twin) = self.twin_of(managed) {
            let file = self.context.shorten(&twin.path);
            line.push_str(&format!("; it is a COPY of {} in {file}", twin.name));
        }
        review.tell(line);

        if matches!(managed.recipe, Recipe::Fetch(Request::Sops(_), _)) {
            for server in sops_servers(managed.file.expose()) {
                review.tell(format!("sops takes your login to {server}"));
            }
        }
    }

    fn review_echoes(&self, reviewer: &mut Reviewer) {
        for echo in self.echoes() {
            let name = &echo.key.name;
            if echo.is_steering()
                && let Some(review) = reviewer.enter(echo.path, name, echo.pin())
            {
                let value = String::from_utf8_lossy(echo.key.value.expose());
                review.tell(format!(
                    "{name}, which is exported too, tells a manager's tool to use {value}"
                ));
            }
        }
    }

    /// Says where the value of `managed` comes from.
    fn origin_of(&self, managed: &Managed) -> String {
        let text = String::from_utf8_lossy(managed.unresolved.expose());
        let mut inputs = Vec::new();
        for input in managed.inputs() {
            inputs.push(self.managed.all[input].label());
        }
        let inputs = inputs.join(", ");

        match &managed.recipe {
            Recipe::Fetch(Request::Sops(_), _) => "is decrypted by sops".to_owned(),
            Recipe::Fetch(request, _) => format!("is fetched by {} from {text}", request.tool()),
            Recipe::Compose(template) => {
                let shown = template.outline(&self.managed.all);
                format!("is made from {inputs}, as {shown}")
            }
            Recipe::Decrypt(template) => {
                let mut origin = "is decrypted with dotenvx's key".to_owned();
                if !inputs.is_empty() {
                    origin.push_str(&format!(", and has {inputs} in it"));
                }
                // Such a variable may be the host that the value goes to.
                for (name, input) in template.iter().flat_map(|template| &template.inputs) {
                    if let Input::Plain(value) = input {
                        let [name, value] = [name, value.expose()].map(String::from_utf8_lossy);
                        origin.push_str(&format!(", with {name} as {value}"));
                    }
                }
                origin
            }
        }
    }

    /// Finds another key that has the ciphertext of `managed`. No two encryptions give the same.
    fn twin_of(&self, managed: &Managed) -> Option<&Managed> {
        let ciphertext = managed.written.expose();
        if !managed::is_ciphertext(ciphertext) {
            return None;
        }
        self.managed.all.iter().find(|other| {
            other.written.expose() == ciphertext
                && (other.name != managed.name || other.path != managed.path)
        })
    }
}

/// Lists the servers and accounts that the metadata of a SOPS file with this `text` names.
fn sops_servers(text: &[u8]) -> Vec<String> {
    let mut servers = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        // SOPS reads a line up to its first `=`, and its fields' names in any case.
        let line = String::from_utf8_lossy(line);
        if let Some((key, value)) = line.trim_end().split_once('=')
            && let key = key.to_lowercase()
            && key.starts_with("sops_")
            && SOPS_SERVERS.iter().any(|end| key.ends_with(end))
            && !value.is_empty()
        {
            servers.push(value.to_owned());
        }
    }
    servers
}
