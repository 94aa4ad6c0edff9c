//! All the keys that apply in one directory.

mod absent;
mod carried;
mod env_file;
mod leftovers;
mod reading;
mod stored;
mod tracked;
mod watch;
mod weak;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::quote::printable;
use hushgate_core::{HostRule, Policy, Secret};
use hushgate_formats::Format;
use hushgate_formats::classify::{Class, DefaultClass, SecretParts};
use hushgate_redact::{Builder, Masker, marker};
use hushgate_store::{Owner, Scope};

pub use self::watch::Watch;
use self::weak::Names;
use crate::files::Stamp;
use crate::format;
use crate::sealed::Sealed;
use crate::{Context, Error, Warning, WarningKind, config, search, trust};

const MOST_SECRETS: usize = 10_000;

/// In rising precedence. Other env files belong to other stages, so they are masked but not injected.
const INJECTED: [&str; 3] = [".dev.vars", ".env", ".env.local"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    File(PathBuf),
    Environment,
    Store(Owner, Scope),
}

impl Source {
    pub fn describe(&self, context: &Context) -> String {
        match self {
            Self::File(path) => context.shorten(path),
            Self::Environment => "environment".to_owned(),
            Self::Store(Some(guest), _) => format!("store ({guest})"),
            Self::Store(None, scope) if scope.is_global() => "store".to_owned(),
            Self::Store(None, scope) => format!("store ({scope})"),
        }
    }
}

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub source: Source,
    pub value: Secret,
    /// False for a value that is masked but is nobody's current one: overridden in its file, commented out or stray.
    pub is_listed: bool,
    #[doc(hidden)]
    pub parts: SecretParts,
}

impl Key {
    pub fn class(&self) -> Class {
        self.parts.class()
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.source, Source::Store(..))
    }

    /// A value's few readings are one secret; the fields of a large JSON value are many.
    fn weight(&self) -> usize {
        (self.parts.secret.len() + self.parts.weak.len()).div_ceil(8)
    }
}

/// Which env files a command is about to be given.
#[derive(Clone, Copy)]
pub enum Injection<'f> {
    /// No command: a named pipe is left unread, and a broken line is only a warning.
    None,
    Project,
    /// The project's, but for [`Inventory::escaping_links`].
    Confined,
    Files(&'f [PathBuf]),
}

#[derive(Clone)]
pub struct Inventory {
    context: Context,
    policy: Policy,
    #[doc(hidden)]
    pub keys: Vec<Key>,
    #[doc(hidden)]
    pub sealed: Vec<Sealed>,
    /// The stored values that have hosts, whatever their scope.
    bound_in_store: Vec<stored::Stored>,
    warnings: Vec<Warning>,
    secret_count: usize,
    names: Names,
    /// Whether `${NAME}` means an exported value before a file's, as the command's own `NAME` will.
    environment_wins: bool,
    /// What the store and the injected files set.
    variables: BTreeMap<String, Secret>,
    /// The env files that were asked to set them.
    injected: Vec<PathBuf>,
    /// Every file read and, with no format, every folder listed.
    seen: BTreeMap<PathBuf, (Option<Format>, Option<Stamp>)>,
}

impl Inventory {
    fn empty(context: Context, policy: Policy, names: Names) -> Self {
        Self {
            context,
            policy,
            keys: Vec::new(),
            sealed: Vec::new(),
            bound_in_store: Vec::new(),
            warnings: Vec::new(),
            secret_count: 0,
            names,
            environment_wins: false,
            variables: BTreeMap::new(),
            injected: Vec::new(),
            seen: BTreeMap::new(),
        }
    }

    pub fn load(context: Context, injection: Injection) -> Result<Self, Error> {
        let folders = context.project_folders(&context.directory);
        let mut warnings = Vec::new();
        let policy = config::load(&context, &folders, &mut warnings)?;
        let names = Names::new(
            &context.directory,
            folders.first().unwrap_or(&context.directory).clone(),
        );
        let mut inventory = Self::empty(context, policy, names);
        inventory.warnings = warnings;
        inventory.environment_wins = matches!(injection, Injection::Project | Injection::Files(_));

        let stored = inventory.read_store()?;
        inventory.variables.extend(
            stored
                .iter()
                .map(|stored| (stored.name.clone(), stored.value.clone())),
        );
        let injected = match injection {
            Injection::Files(files) => files.iter().map(|file| inventory.resolve(file)).collect(),
            _ => folders
                .iter()
                .flat_map(|folder| INJECTED.map(|name| folder.join(name)))
                .collect::<Vec<_>>(),
        };
        let skipped = if matches!(injection, Injection::Confined) {
            inventory.escaping_links()
        } else {
            Vec::new()
        };
        for path in injected.iter().filter(|path| !skipped.contains(path)) {
            inventory.read_injected(path, injection)?;
            inventory.injected.push(path.clone());
        }
        inventory.bind_stored(stored);
        for folder in folders.iter().rev() {
            inventory.read_folder(folder)?;
        }
        for path in inventory.policy.files().cloned().collect::<Vec<_>>() {
            let format = Format::of_path(&path).filter(|&format| format != Format::KeyFile);
            inventory.read(&path, format.unwrap_or(Format::Unknown))?;
        }
        inventory.warn_of_absent_values(folders.first().map_or(Path::new("/"), PathBuf::as_path));
        inventory.read_environment()?;
        for (path, format) in format::credential_files(&inventory.context) {
            inventory.read(&path, format)?;
        }
        Ok(inventory)
    }

    /// Env files that link to a file outside the project, as a cloned repository's might. `hushgate trust` accepts
    /// such a link, and `files` in the config vouches for a target.
    pub fn escaping_links(&self) -> Vec<PathBuf> {
        self.injected_files()
            .into_iter()
            .filter(|link| self.escapes(link))
            .collect()
    }

    /// Finds a link of the project that leads out of it untrusted, and whose keys were injected.
    #[doc(hidden)]
    pub fn injected_escaping_link(&self) -> Option<&Path> {
        let folders = self.context.project_folders(&self.context.directory);
        let is_in_project =
            |path: &Path| folders.first().is_some_and(|root| path.starts_with(root));
        let mut links = self
            .injected
            .iter()
            .filter(|path| path.is_symlink() && is_in_project(path));
        links.find(|link| self.escapes(link)).map(PathBuf::as_path)
    }

    /// Tells whether `link` leads out of the project, to a file that no person has accepted.
    fn escapes(&self, link: &Path) -> bool {
        let Ok(target) = link.canonicalize() else {
            return false;
        };
        let root = self.context.project_root().canonicalize();
        let is_inside = root.is_ok_and(|root| target.starts_with(root));
        let names_target = |file: &PathBuf| {
            !file.is_symlink() && file.canonicalize().is_ok_and(|file| file == target)
        };
        !is_inside
            && !self.policy.files().any(names_target)
            && !trust::is_link_trusted(&self.context, link, &target)
    }

    /// The keys that injection sets, in the order of their files, each as the file that wins has it.
    pub fn injected_keys(&self) -> Vec<&Key> {
        let (files, skipped) = (self.injected_files().into_iter(), self.escaping_links());
        let (mut keys, mut positions) = (Vec::new(), BTreeMap::new());
        let sources = files
            .filter(|path| !skipped.contains(path))
            .map(Source::File);
        let in_files =
            sources.flat_map(|source| self.keys().filter(move |key| key.source == source));
        for key in self.keys().filter(|key| key.is_stored()).chain(in_files) {
            let position = *positions.entry(&key.name).or_insert(keys.len());
            keys.splice(position..keys.len().min(position + 1), [key]);
        }
        keys
    }

    /// The keys of one file's `text`, with nothing expanded from elsewhere.
    #[doc(hidden)]
    pub fn keys_in(&self, path: &Path, text: &[u8], format: Format) -> Result<Vec<Key>, Error> {
        let directory = self.context.directory.clone();
        let context = Context {
            directory,
            environment: BTreeMap::new(),
            policy_file: PathBuf::new(),
        };
        let mut alone = Self::empty(context, self.policy.clone(), self.names.clone());
        alone.add_text(path, text, format).map(|()| alone.keys)
    }

    /// Masks `value` everywhere from now on, however common it is.
    pub fn add_credential(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        let key = self.judge(
            name,
            Source::Environment,
            value,
            &[],
            DefaultClass::Declared,
        );
        self.push(Key {
            is_listed: false,
            ..key
        })
    }

    /// Adds the sources of the project that `directory` is in.
    pub fn add_project(&mut self, directory: &Path) -> Result<(), Error> {
        if self.seen.contains_key(directory) {
            return Ok(());
        }
        self.context
            .project_folders(directory)
            .iter()
            .try_for_each(|folder| self.read_folder(folder))
    }

    /// Adds the file at `path`, if its name or its link's target makes it a source.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let path = self.resolve(path);
        let format = Format::of_path(&path).or_else(|| Format::of_path(&path.read_link().ok()?));
        format.map_or(Ok(()), |format| self.read(&path, format))
    }

    /// For a word that may be a path: adds the file, and the sources of the project that it is in.
    pub fn add_path(&mut self, path: &Path) -> Result<(), Error> {
        let path = self.resolve(path);
        match (path.metadata(), path.parent()) {
            (Ok(found), _) if found.is_dir() => self.add_project(&path),
            (Ok(_), Some(folder)) => self.add_file(&path).and_then(|()| self.add_project(folder)),
            _ => Ok(()),
        }
    }

    pub fn add_named_in_command(&mut self, command: &str) -> Result<(), Error> {
        search::in_command(&self.context, command)?
            .iter()
            .try_for_each(|path| self.add_file(path))
    }

    pub fn add_named_in_output(&mut self, output: &[u8]) -> Result<(), Error> {
        for path in search::in_output(output) {
            // A listing may name any number of files that are elsewhere, and each would be remembered.
            if self.resolve(path).symlink_metadata().is_ok() {
                self.add_file(path)?;
            }
        }
        Ok(())
    }

    /// Reads again what has changed. Old values stay: they may still be on their way out.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let changed = self
            .seen
            .iter()
            .filter(|(path, (_, stamp))| Stamp::is_outdated(*stamp, path));
        for (path, format) in changed
            .map(|(path, (format, _))| (path.clone(), *format))
            .collect::<Vec<_>>()
        {
            self.seen.remove(&path);
            let (old, source) = (self.keys.len(), Source::File(path.clone()));
            // What the file held before does not count against the limit twice.
            let is_reread = |key: &Key| {
                key.source == source || (key.is_stored() && format == Some(Format::Store))
            };
            self.secret_count = self
                .keys
                .iter()
                .filter(|key| !is_reread(key))
                .map(Key::weight)
                .sum();
            match format {
                Some(Format::Store) => _ = self.read_store()?,
                Some(format) => self.read(&path, format)?,
                None => self.read_folder(&path)?,
            }
            self.drop_repeats(old);
        }
        Ok(())
    }

    fn drop_repeats(&mut self, old: usize) {
        let mut fresh = self.keys.split_off(old);
        let known: HashSet<_> = self
            .keys
            .iter()
            .map(|key| (&key.name, key.value.expose()))
            .collect();
        fresh.retain(|key| !known.contains(&(&key.name, key.value.expose())));
        self.keys.extend(fresh);
    }

    /// Grows whenever a new masker would differ.
    pub fn revision(&self) -> usize {
        self.keys.len()
    }

    pub fn masker(&self) -> Masker {
        let mut builder = Builder::default();
        let mut added = HashSet::new();
        for key in &self.keys {
            for (value, role) in key
                .parts
                .secret
                .iter()
                .filter(|(value, role)| added.insert((value.expose(), *role as u8)))
            {
                builder.secret(&key.name, value.expose(), *role);
            }
            for value in &key.parts.weak {
                builder.weak_in(&key.name, key.value.expose(), value.expose());
            }
            if self.policy.is_secret(&key.name) == Some(false) {
                builder.setting(key.value.expose());
            }
        }
        builder.build()
    }

    /// The secrets but for weak ones, and a masker whose labels are positions among them.
    pub fn numbered(&self, is_wanted: impl Fn(&Key) -> bool) -> (Vec<Key>, Masker) {
        let keys: Vec<Key> = self
            .keys
            .iter()
            .filter(|key| key.class() == Class::Secret && is_wanted(key))
            .cloned()
            .collect();
        let mut builder = Builder::default();
        for (number, key) in keys.iter().enumerate() {
            key.parts.secret.iter().for_each(|(value, role)| {
                _ = builder.secret(&number.to_string(), value.expose(), *role)
            });
        }
        (keys, builder.build())
    }

    /// The keys whose values are in `text`, in any form.
    pub fn keys_written_in(&self, masker: &Masker, text: &[u8]) -> Vec<&Key> {
        let labels: BTreeSet<&str> = masker.find(text).iter().map(|found| found.label).collect();
        self.keys()
            .filter(|key| !labels.is_empty() && labels.contains(marker::label(&key.name).as_str()))
            .collect()
    }

    /// The host rules that `key` is under, each with the key that has it. One with no hosts of its own has those of the
    /// secrets in its value, so that `ALIAS=${KEY}` frees nothing.
    ///
    /// It goes by names alone. Where a value may go is for `rules::Rulebook` to say.
    pub fn bindings(&self, key: &str) -> Vec<(String, Vec<HostRule>)> {
        let bound = |name: &str| Some((name.to_owned(), self.policy.hosts(name)?));
        let listed = || {
            self.keys()
                .find(|listed| listed.name == key)
                .map(|listed| &listed.value)
        };
        let value = self
            .variables
            .get(key)
            .or_else(listed)
            .map(Secret::expose)
            .unwrap_or_default();
        let holds = |part: &[u8]| !part.is_empty() && memchr::memmem::find(value, part).is_some();
        let inner = self
            .keys()
            .filter(|other| other.class() == Class::Secret && holds(other.value.expose()));
        bound(key).map_or_else(
            || inner.filter_map(|other| bound(&other.name)).collect(),
            |own| vec![own],
        )
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(|key| key.is_listed)
    }

    pub fn variables(&self) -> &BTreeMap<String, Secret> {
        &self.variables
    }

    /// Ready to be shown: a warning names a file or a key, and either may hold a value or a terminal's codes.
    pub fn warning_lines(&self, mut is_wanted: impl FnMut(&Warning) -> bool) -> Vec<String> {
        let masker = LazyCell::new(|| self.masker());
        let line = |warning: &Warning| {
            printable(&masker.text(&format!(
                "{}: {}",
                self.context.shorten(&warning.path),
                warning.message
            )))
        };
        self.warnings
            .iter()
            .filter(|warning| is_wanted(warning))
            .map(line)
            .collect()
    }

    /// Lists the files that were read, each as it was then.
    pub(crate) fn files_read(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        let files = self.seen.iter().filter(|(_, (format, _))| format.is_some());
        files.filter_map(|(path, (_, stamp))| Some((path.as_path(), (*stamp)?)))
    }

    /// Returns the format that the file at `path` was read in.
    pub(crate) fn format_of(&self, path: &Path) -> Option<Format> {
        self.seen.get(path)?.0
    }

    /// Records that the file at `path` was read in `format`, as it was at `stamp`.
    fn note_file(&mut self, path: &Path, format: Format, stamp: Option<Stamp>) {
        self.seen.insert(path.to_owned(), (Some(format), stamp));
    }

    fn injected_files(&self) -> Vec<PathBuf> {
        let folders = self.context.project_folders(&self.context.directory);
        folders
            .iter()
            .flat_map(|folder| INJECTED.map(|name| folder.join(name)))
            .collect()
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.context.resolve(&self.context.directory, path)
    }

    fn read_folder(&mut self, folder: &Path) -> Result<(), Error> {
        if self
            .seen
            .insert(folder.to_owned(), (None, Stamp::of(folder)))
            .is_some()
        {
            return Ok(());
        }
        let names = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let sources = names.filter(|name| Format::of_name(&name.to_string_lossy()).is_some());
        sources
            .collect::<BTreeSet<_>>()
            .iter()
            .try_for_each(|name| self.add_file(&folder.join(name)))
    }

    fn read_environment(&mut self) -> Result<(), Error> {
        for (name, value) in self.context.environment.clone() {
            self.note_names(&name.to_string_lossy(), value.as_bytes());
            let key = self.judge(
                &name.to_string_lossy(),
                Source::Environment,
                value.as_bytes(),
                &[],
                DefaultClass::Setting,
            );
            if key.class() != Class::Setting || self.policy.is_secret(&key.name).is_some() {
                self.push(key)?;
            }
        }
        Ok(())
    }

    fn judge(
        &self,
        name: &str,
        source: Source,
        value: &[u8],
        readings: &[Vec<u8>],
        default_class: DefaultClass,
    ) -> Key {
        let declared = self.policy.is_secret(name);
        let default_class = if declared == Some(true) {
            DefaultClass::Declared
        } else {
            default_class
        };
        // In `section.field`, only the field says what the value is.
        let field = name
            .rsplit('.')
            .next()
            .filter(|_| default_class == DefaultClass::Setting)
            .unwrap_or(name);
        let mut parts = SecretParts::default();
        if declared != Some(false) {
            parts = SecretParts::of_readings(field, value, readings, default_class);
        }
        Key {
            name: name.to_owned(),
            source,
            value: Secret::new(value),
            is_listed: true,
            parts,
        }
    }

    fn push(&mut self, mut key: Key) -> Result<(), Error> {
        if key.is_stored() {
            self.note_names(&key.name, key.value.expose());
        }
        self.weaken(&mut key);
        let path = match &key.source {
            Source::File(path) => path.as_path(),
            Source::Environment => Path::new("the environment"),
            Source::Store(..) => Path::new("the store"),
        };
        self.secret_count += key.weight();
        if self.secret_count > MOST_SECRETS {
            return Err(Error::TooMany(path.to_owned()));
        }
        self.keys.push(key);
        Ok(())
    }

    fn warn(&mut self, kind: WarningKind, path: &Path, message: String) {
        const MOST_WARNINGS: usize = 100;
        let warning = Warning {
            kind,
            path: path.to_owned(),
            message,
        };
        let has_room = self.warnings.len() < MOST_WARNINGS || kind == WarningKind::Unavailable;
        if has_room && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
