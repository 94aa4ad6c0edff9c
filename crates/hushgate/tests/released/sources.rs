//! What `hushgate-sources` released.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fmt::{Debug, Display};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, MutexGuard};

use hushgate_core::{Config, ConfigError, HostRule, OnError, Part, Policy, Secret};
use hushgate_redact::Masker;
use hushgate_sources::{
    Class, Context, Error, Injection, Inventory, Key, Source, Warning, WarningKind, Watch, audit,
    config, credential_paths, disguise, dotenv, example, expand_pattern, files, is_env_file,
    is_source, mycnf, notices, sealed, sources_below, trust,
};
use hushgate_store::{Contents, Entry, Invalid, Owner, Scope, Slot, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::is;

fn audit_outcome_variants(this: audit::Outcome) {
    match this {
        audit::Outcome::Done => {}
        audit::Outcome::Sent => {}
        audit::Outcome::Masked => {}
        audit::Outcome::Restored => {}
        audit::Outcome::Failed => {}
        audit::Outcome::TimedOut => {}
        audit::Outcome::Cancelled => {}
        audit::Outcome::Withheld => {}
        audit::Outcome::Questioned => {}
        audit::Outcome::Refused => {}
    }
}

implements!(audit::Outcome: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(audit::Event) -> audit::Outcome = |this| this.outcome;
const _: fn(audit::Event) -> BTreeSet<String> = |this| this.keys;
const _: fn(audit::Event) -> Option<String> = |this| this.destination;
const _: fn(audit::Event) -> Option<String> = |this| this.command;
const _: fn(&str, audit::Outcome) -> audit::Event = audit::Event::new;

fn audit_event_with_keys(
    this: audit::Event,
    keys: impl IntoIterator<Item = String>,
) -> audit::Event {
    audit::Event::with_keys(this, keys)
}

const _: fn(&audit::Event, &Context, &Masker) = audit::Event::record;
implements!(audit::Event: Send + Sync);

const _: fn(&Context) -> Option<PathBuf> = audit::path;
const _: fn(&Context) -> Result<(Vec<Value>, usize), Error> = audit::read;
const _: &str = config::PROJECT_FILE;

fn config_config_file_literal(path: PathBuf, bytes: Vec<u8>, config: Config) -> config::ConfigFile {
    config::ConfigFile {
        path,
        bytes,
        config,
    }
}

const _: fn(&[PathBuf]) -> Result<Option<config::ConfigFile>, Error> =
    config::ConfigFile::of_project;
implements!(config::ConfigFile: Send + Sync);

const _: fn(&Context) -> OnError = config::on_error;
const _: fn(&[u8], &[u8]) -> bool = disguise::holds;

fn disguise_environment(alias: disguise::Environment) -> BTreeMap<OsString, OsString> {
    alias
}

fn disguise_passes_literal(named: Vec<String>, login: Vec<String>) -> disguise::Passes {
    disguise::Passes { named, login }
}

implements!(disguise::Passes: Default + Send + Sync);

const _: fn(disguise::Pair) -> BTreeSet<String> = |this| this.keys;
const _: fn(disguise::Pair) -> String = |this| this.fake;
const _: fn(disguise::Pair) -> Secret = |this| this.real;
const _: fn(disguise::Pair) -> Vec<u8> = |this| this.prefix;
const _: fn(disguise::Pair) -> Vec<HostRule> = |this| this.hosts;
const _: fn(disguise::Pair) -> Vec<Part> = |this| this.send_in;
implements!(disguise::Pair: Clone + Send + Sync);

fn disguise_table_literal(pairs: Vec<disguise::Pair>, masker: Arc<Masker>) -> disguise::Table {
    disguise::Table { pairs, masker }
}

implements!(disguise::Table: Send + Sync);

const _: fn(disguise::Disguise) -> BTreeMap<String, &'static str> = |this| this.passed;
const _: usize = disguise::Disguise::MARGIN;
const _: fn(&mut disguise::Disguise, &Path, &mut [u8]) -> Vec<Range<usize>> =
    disguise::Disguise::cover;
const _: fn(&disguise::Disguise, &Path) -> bool = disguise::Disguise::has_covered;
const _: fn(&disguise::Disguise, &Path, &mut [u8]) -> bool = disguise::Disguise::uncover;
const _: fn(&mut disguise::Disguise, &Path, &[u8]) -> bool = disguise::Disguise::hides_something;
const _: fn(&mut disguise::Disguise, &Path, &[u8], &Path) -> bool = disguise::Disguise::may_move;
const _: fn(&mut disguise::Disguise, &Path, &[u8], &[u8]) -> Result<Vec<u8>, String> =
    disguise::Disguise::restore;
const _: fn(&disguise::Disguise, &Path, &[u8]) -> Result<(Vec<u8>, Vec<sealed::Sealed>), Error> =
    disguise::Disguise::seal;
const _: fn(Inventory, disguise::Passes) -> Result<disguise::Disguise, Error> =
    disguise::Disguise::new;
const _: fn(disguise::Disguise) -> disguise::Shared = disguise::Disguise::share;
const _: fn(&disguise::Disguise) -> &Context = disguise::Disguise::context;
const _: fn(&disguise::Disguise) -> &Path = disguise::Disguise::root;
const _: fn(&disguise::Disguise) -> &Path = disguise::Disguise::folder;

fn disguise_disguise_pairs(this: &disguise::Disguise) -> impl Iterator<Item = &disguise::Pair> {
    disguise::Disguise::pairs(this)
}

const _: fn(&disguise::Disguise, &Path) -> bool = disguise::Disguise::is_source;

fn disguise_disguise_listed(this: &disguise::Disguise) -> impl Iterator<Item = &PathBuf> {
    disguise::Disguise::listed(this)
}

const _: fn(&mut disguise::Disguise, &Path, PathBuf) = disguise::Disguise::follow;
const _: fn(
    &mut disguise::Disguise,
    &mut disguise::Environment,
    &mut [(PathBuf, Vec<u8>)],
) -> Result<(), Error> = disguise::Disguise::begin;

fn disguise_disguise_catch_up(
    this: &mut disguise::Disguise,
    read: impl Fn(&Path) -> Option<Vec<u8>>,
) {
    disguise::Disguise::catch_up(this, read)
}

const _: fn(&mut disguise::Disguise, &Path, &[u8]) -> Result<Vec<u8>, Error> =
    disguise::Disguise::view;
const _: fn(&mut disguise::Disguise) -> Arc<disguise::Table> = disguise::Disguise::table;
implements!(disguise::Disguise: Send + Sync);

const _: fn(&disguise::Shared) -> MutexGuard<'_, disguise::Disguise> = disguise::Shared::lock;
implements!(disguise::Shared: Clone + Send + Sync);

fn dotenv_quote_variants(this: dotenv::Quote) {
    match this {
        dotenv::Quote::None => {}
        dotenv::Quote::Single => {}
        dotenv::Quote::Double => {}
        dotenv::Quote::Backtick => {}
        dotenv::Quote::Unclosed => {}
    }
}

implements!(dotenv::Quote: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(dotenv::Value) -> dotenv::Quote = |this| this.quote;
const _: fn(&dotenv::Value) -> &[u8] = dotenv::Value::raw;

fn dotenv_value_read<'v>(
    this: &dotenv::Value,
    lookup: impl FnMut(&[u8]) -> Option<&'v [u8]>,
) -> Option<Vec<u8>> {
    dotenv::Value::read(this, lookup)
}

const _: fn(&dotenv::Value) -> Vec<Vec<u8>> = dotenv::Value::other_readings;
const _: fn(&dotenv::Value) -> Option<&'static str> = dotenv::Value::dispute;
implements!(dotenv::Value: Send + Sync);

fn dotenv_entry_literal(
    kind: dotenv::EntryKind,
    key: String,
    line: usize,
    span: Range<usize>,
    value: dotenv::Value,
) -> dotenv::Entry {
    dotenv::Entry {
        kind,
        key,
        line,
        span,
        value,
    }
}

implements!(dotenv::Entry: Send + Sync);

fn dotenv_entry_kind_variants(this: dotenv::EntryKind) {
    match this {
        dotenv::EntryKind::Assignment => {}
        dotenv::EntryKind::CommentedOut => {}
        dotenv::EntryKind::Stray => {}
    }
}

implements!(dotenv::EntryKind: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(&[u8]) -> Vec<dotenv::Entry> = dotenv::parse;

const _: fn(example::Example) -> PathBuf = |this| this.path;
const _: fn(example::Example) -> BTreeSet<String> = |this| this.keys;
const _: fn(example::Example) -> Vec<String> = |this| this.added;
const _: fn(example::Example) -> Vec<usize> = |this| this.unsafe_lines;
const _: fn(&Inventory) -> Result<example::Example, Error> = example::Example::plan;
const _: fn(&example::Example) -> bool = example::Example::is_outdated;
const _: fn(&example::Example) -> Option<String> = example::Example::warning;
const _: fn(&example::Example) -> Result<(), Error> = example::Example::write;
implements!(example::Example: Send + Sync);

const _: usize = files::LARGEST_SOURCE;

fn files_content_variants(this: files::Content) {
    match this {
        files::Content::Bytes(value) => is::<Zeroizing<Vec<u8>>>(value),
        files::Content::Pipe => {}
        files::Content::Absent => {}
    }
}

implements!(files::Content: Send + Sync);

const _: fn(&Path) -> Result<files::Content, Error> = files::read;
const _: fn(&Path) -> Result<Option<String>, Error> = files::read_text;
const _: fn(&Path) -> Result<Zeroizing<Vec<u8>>, Error> = files::read_pipe;
const _: fn(&[u8]) -> Cow<'_, str> = files::decode;
const _: fn(&[u8]) -> Zeroizing<Vec<u8>> = files::decode_source;
const _: fn(&[u8], &[u8]) -> Vec<u8> = files::encode_like;
const _: fn(&str) -> Option<PathBuf> = files::system_program;
const _: fn(&Path) -> Option<Command> = files::git_in;
const _: fn(&Path, &[u8], u32) -> Result<(), Error> = files::write_atomic;
const _: fn(&Path, &[u8], u32) -> Result<(), Error> = files::replace;
const _: fn(&[u8]) -> String = files::digest;

fn files_read_record<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>, Error> {
    files::read_record(path, version)
}

fn files_record_bytes(
    path: &Path,
    version: u32,
    record: &impl Serialize,
) -> Result<Vec<u8>, Error> {
    files::record_bytes(path, version, record)
}

const _: fn(&Path) -> Result<File, Error> = files::lock_folder_of;

/// The type of a setting has no public path, but its fields can be read.
fn mycnf_options_literal(options: mycnf::Options) -> mycnf::Options {
    let mycnf::Options { settings, warnings } = options;
    is::<&Vec<_>>(&settings);
    is::<&Vec<String>>(&warnings);
    for setting in &settings {
        is::<[&String; 2]>([&setting.section, &setting.name]);
        is::<&Option<Vec<u8>>>(&setting.value);
    }
    mycnf::Options { settings, warnings }
}

const _: fn(&Context) -> Result<mycnf::Options, Error> = mycnf::Options::load;
const _: fn(&mycnf::Options, &mut Inventory) -> Result<(), Error> = mycnf::Options::add_credentials;
implements!(mycnf::Options: Default + Send + Sync);

const _: fn(&Context, &Warning, &str) -> bool = notices::is_news;
const _: fn(&Context, &str) -> bool = notices::is_first;
const _: fn(&Context) = notices::forget_old_sessions;

const _: fn(sealed::Sealed) -> Slot = |this| this.slot;
const _: fn(sealed::Sealed) -> String = |this| this.key;
const _: fn(sealed::Sealed) -> String = |this| this.file;
const _: fn(sealed::Sealed) -> Secret = |this| this.raw;
const _: fn(&sealed::Sealed) -> Result<Entry, Invalid> = sealed::Sealed::entry;
const _: fn(&sealed::Sealed, &Context) -> bool = sealed::Sealed::is_orphaned;
const _: fn(&sealed::Sealed, &Context, &Path) -> bool = sealed::Sealed::is_for;
implements!(sealed::Sealed: Clone + Send + Sync);

const _: fn(&Slot) -> bool = sealed::is_slot;
const _: fn(&Contents) -> Vec<sealed::Sealed> = sealed::all;
const _: fn(&[sealed::Sealed], &Context, &Path, &[u8]) -> Zeroizing<Vec<u8>> = sealed::open;
const _: fn(&Context, &config::ConfigFile) -> Result<bool, Error> = trust::is_trusted;
const _: fn(&Context, &config::ConfigFile) -> Result<(), Error> = trust::trust;

fn class_variants(this: Class) {
    match this {
        Class::Secret => {}
        Class::Weak => {}
        Class::Setting => {}
    }
}

implements!(Class: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

fn context_literal(
    directory: PathBuf,
    environment: BTreeMap<OsString, OsString>,
    policy_file: PathBuf,
) -> Context {
    Context {
        directory,
        environment,
        policy_file,
    }
}

const _: &str = Context::SHIELD;
const _: &str = Context::BROKER;
const _: fn() -> Context = Context::of_process;
const _: for<'s> fn(&'s Context, &str) -> Option<&'s OsStr> = Context::variable;
const _: fn(&Context) -> bool = Context::is_brokered;
const _: fn(&Context) -> Option<&Path> = Context::home;
const _: fn(&Context, &str, &str) -> Option<PathBuf> = Context::path_in;
const _: fn(&Context) -> Option<PathBuf> = Context::config_folder;
const _: fn(&Context) -> Option<PathBuf> = Context::data_folder;
const _: fn(&Context) -> Option<PathBuf> = Context::state_folder;
const _: fn(&Context) -> Option<Store> = Context::store;
const _: fn(&Context, &Path, &Path) -> PathBuf = Context::resolve;
const _: fn(&Context, &Path) -> String = Context::shorten;
const _: fn(&Context) -> PathBuf = Context::project_root;
const _: fn(&Context, &Path) -> Vec<PathBuf> = Context::project_folders;
implements!(Context: Clone + Send + Sync);

fn error_variants(this: Error) {
    match this {
        Error::TooLarge(value) => is::<PathBuf>(value),
        Error::TooMany(value) => is::<PathBuf>(value),
        Error::Expansion { path, line } => is::<(PathBuf, usize)>((path, line)),
        Error::Config { path, error } => is::<(PathBuf, ConfigError)>((path, error)),
        Error::Io { path, error } => is::<(PathBuf, io::Error)>((path, error)),
        Error::Escapes(value) => is::<PathBuf>(value),
        Error::Unusable { path, reason } => is::<(PathBuf, String)>((path, reason)),
    }
}

implements!(Error: Debug + Display + Send + Sync + std::error::Error);

fn warning_literal(kind: WarningKind, path: PathBuf, message: String) -> Warning {
    Warning {
        kind,
        path,
        message,
    }
}

implements!(Warning: Clone + Debug + Display + Eq + PartialEq + Send + Sync);

fn warning_kind_variants(this: WarningKind) {
    match this {
        WarningKind::Unavailable => {}
        WarningKind::Weak => {}
        WarningKind::Reading => {}
        WarningKind::Untrusted => {}
    }
}

implements!(WarningKind: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

fn each_credential_path(context: &Context) -> impl Iterator<Item = PathBuf> {
    credential_paths(context)
}

const _: fn(&Path) -> bool = is_env_file;
const _: fn(&Path) -> bool = is_source;

fn injection_variants<'f>(this: Injection<'f>) {
    match this {
        Injection::None => {}
        Injection::Project => {}
        Injection::Confined => {}
        Injection::Files(value) => is::<&'f [PathBuf]>(value),
    }
}

implements!(Injection<'static>: Clone + Copy + Send + Sync);

const _: fn(&mut Inventory, &Path, &[u8], bool) -> Result<HashMap<String, Secret>, Error> =
    Inventory::add_env_file;
const _: fn(&Inventory) -> Secret = Inventory::scope_script;
const _: fn(&mut Inventory, &Path) -> Result<BTreeSet<String>, Error> = Inventory::add_tracked;
const _: fn(Context, Injection<'_>) -> Result<Inventory, Error> = Inventory::load;
const _: fn(&Inventory) -> Vec<PathBuf> = Inventory::escaping_links;
const _: fn(&Inventory) -> Vec<&Key> = Inventory::injected_keys;
const _: fn(&mut Inventory, &str, &[u8]) -> Result<(), Error> = Inventory::add_credential;
const _: fn(&mut Inventory, &Path) -> Result<(), Error> = Inventory::add_project;
const _: fn(&mut Inventory, &Path) -> Result<(), Error> = Inventory::add_file;
const _: fn(&mut Inventory, &Path) -> Result<(), Error> = Inventory::add_path;
const _: fn(&mut Inventory, &str) -> Result<(), Error> = Inventory::add_named_in_command;
const _: fn(&mut Inventory, &[u8]) -> Result<(), Error> = Inventory::add_named_in_output;
const _: fn(&mut Inventory) -> Result<(), Error> = Inventory::refresh;
const _: fn(&Inventory) -> usize = Inventory::revision;
const _: fn(&Inventory) -> Masker = Inventory::masker;

fn inventory_numbered(this: &Inventory, is_wanted: impl Fn(&Key) -> bool) -> (Vec<Key>, Masker) {
    Inventory::numbered(this, is_wanted)
}

const _: for<'s> fn(&'s Inventory, &Masker, &[u8]) -> Vec<&'s Key> = Inventory::keys_written_in;
const _: fn(&Inventory, &str) -> Vec<(String, Vec<HostRule>)> = Inventory::bindings;
const _: fn(&Inventory) -> &Context = Inventory::context;
const _: fn(&Inventory) -> &Policy = Inventory::policy;

fn inventory_keys(this: &Inventory) -> impl Iterator<Item = &Key> {
    Inventory::keys(this)
}

const _: fn(&Inventory) -> &BTreeMap<String, Secret> = Inventory::variables;

fn inventory_warning_lines(
    this: &Inventory,
    is_wanted: impl FnMut(&Warning) -> bool,
) -> Vec<String> {
    Inventory::warning_lines(this, is_wanted)
}

implements!(Inventory: Clone + Send + Sync);

const _: fn(Key) -> String = |this| this.name;
const _: fn(Key) -> Source = |this| this.source;
const _: fn(Key) -> Secret = |this| this.value;
const _: fn(Key) -> bool = |this| this.is_listed;
const _: fn(&Key) -> Class = Key::class;
const _: fn(&Key) -> bool = Key::is_stored;
implements!(Key: Clone + Send + Sync);

fn source_variants(this: Source) {
    match this {
        Source::File(value) => is::<PathBuf>(value),
        Source::Environment => {}
        Source::Store(first, second) => is::<(Owner, Scope)>((first, second)),
    }
}

const _: fn(&Source, &Context) -> String = Source::describe;
implements!(Source: Clone + Debug + Eq + Ord + PartialEq + PartialOrd + Send + Sync);

const _: fn(&Path) -> Vec<PathBuf> = expand_pattern;
const _: fn(&Path, usize) -> Vec<PathBuf> = sources_below;

const _: fn(Inventory) -> Watch = Watch::new;
const _: fn(&Watch) -> &Arc<Masker> = Watch::masker;
const _: fn(&mut Watch, &[&[u8]]) -> Result<(), Error> = Watch::update;
const _: fn(&mut Watch, &[&[u8]]) -> Result<(), Error> = Watch::add_named;
implements!(Watch: Send + Sync);
