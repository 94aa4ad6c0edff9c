//! What `hushgate-store` released.

use std::fmt::{Debug, Display};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use hushgate_core::{HostRule, Secret};
use hushgate_store::{
    Contents, Entry, Error, GuestId, Invalid, Keeper, Opened, Owner, Problem, Protection, Scope,
    Slot, Store, Whereabouts, backup, disk, forge, git, sandbar, text,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::is;

const _: fn(&[u8]) -> bool = backup::is_backup;
const _: fn(&Contents, &Secret) -> Result<Vec<u8>, Problem> = backup::seal;
const _: fn(&[u8], &Secret) -> Result<Contents, Problem> = backup::open;
const _: fn(&Path, &[u8], u32) -> io::Result<()> = disk::write_atomic;
const _: fn(&Path, &[u8], u32) -> io::Result<()> = disk::replace;
const _: fn(&Path) -> io::Result<NamedTempFile> = disk::beside;
const _: fn(NamedTempFile, &Path, u32) -> io::Result<()> = disk::commit;

fn disk_commit_if(
    file: NamedTempFile,
    target: &Path,
    mode: u32,
    check: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    disk::commit_if(file, target, mode, check)
}

const _: fn(&Path, &[u8]) -> io::Result<()> = disk::write_private;
const _: fn(&Path) -> io::Result<()> = disk::private_folder;
const _: fn(&Path) -> io::Result<File> = disk::lock;

fn forge_forge_literal(
    name: &'static str,
    key: &'static str,
    user: &'static str,
    public_host: &'static str,
    is_self_hosted: bool,
) -> forge::Forge {
    forge::Forge {
        name,
        key,
        user,
        public_host,
        is_self_hosted,
    }
}

implements!(forge::Forge: Send + Sync);

const _: [forge::Forge; 2] = forge::FORGES;

fn forge_login_literal<'e>(host: String, user: &'static str, token: &'e str) -> forge::Login<'e> {
    forge::Login { host, user, token }
}

const _: fn(&forge::Login<'static>) -> bool = forge::Login::is_usable;
implements!(forge::Login<'static>: Send + Sync);

const _: for<'e> fn(&Slot, &'e Entry) -> Option<forge::Login<'e>> = forge::login;
const _: for<'e> fn(&Slot, &'e Entry) -> Option<Result<forge::Login<'e>, &'static str>> =
    forge::explain;

fn git_request_new<'r>(
    text: &'r [u8],
    directory: &Path,
    git_dir: Option<&Path>,
    home: &Path,
) -> io::Result<git::Request<'r>> {
    git::Request::new(text, directory, git_dir, home)
}

fn git_request_is_in_a_scope<'r>(this: &git::Request<'r>) -> bool {
    git::Request::is_in_a_scope(this)
}

fn git_request_login<'r, 'c>(
    this: &git::Request<'r>,
    contents: &'c Contents,
) -> Option<forge::Login<'c>> {
    git::Request::login(this, contents)
}

fn git_request_reply<'r>(
    this: &git::Request<'r>,
    login: &forge::Login<'_>,
) -> Result<Secret, String> {
    git::Request::reply(this, login)
}

fn git_request_pass_on<'r>(this: &git::Request<'r>, operation: &str) -> io::Result<bool> {
    git::Request::pass_on(this, operation)
}

implements!(git::Request<'static>: Send + Sync);

fn git_wiring_literal(own_file: PathBuf, user_files: Vec<PathBuf>, home: PathBuf) -> git::Wiring {
    git::Wiring {
        own_file,
        user_files,
        home,
    }
}

const _: fn(&git::Wiring) -> bool = git::Wiring::is_wired;
const _: for<'s> fn(&'s git::Wiring, &Contents, &Path) -> Result<Option<&'s Path>, Error> =
    git::Wiring::update;
const _: fn(&git::Wiring) -> Result<(), Error> = git::Wiring::remove;
implements!(git::Wiring: Send + Sync);

const _: fn(&str) -> String = git::config_quoted;

fn sandbar_unreadable_variants(this: sandbar::Unreadable) {
    match this {
        sandbar::Unreadable::Syntax(value) => is::<usize>(value),
        sandbar::Unreadable::Shape => {}
        sandbar::Unreadable::Newer => {}
        sandbar::Unreadable::Invalid(first, second) => is::<(String, Invalid)>((first, second)),
    }
}

implements!(sandbar::Unreadable: Debug + Display + Send + Sync + std::error::Error);

const _: fn(&str, &str) -> String = sandbar::connection;
const _: fn(&str) -> Result<Contents, sandbar::Unreadable> = sandbar::parse;
const _: &str = text::HEADING;
const _: fn(&Owner) -> String = text::heading;
const _: fn(&str) -> Owner = text::owner;

fn text_line_error_literal(line: usize, mistake: text::Mistake) -> text::LineError {
    text::LineError { line, mistake }
}

implements!(text::LineError: Debug + Display + Eq + PartialEq + Send + Sync + std::error::Error);

fn text_mistake_variants(this: text::Mistake) {
    match this {
        text::Mistake::NoValue => {}
        text::Mistake::Duplicate => {}
        text::Mistake::Unclosed => {}
        text::Mistake::NotJson => {}
        text::Mistake::Invalid(value) => is::<Invalid>(value),
    }
}

implements!(text::Mistake: Debug + Display + Eq + From<Invalid> + PartialEq + Send + Sync);
implements!(text::Mistake: std::error::Error);

fn text_line_variants<'t>(this: text::Line<'t>) {
    match this {
        text::Line::Blank => {}
        text::Line::Comment => {}
        text::Line::Header(value) => is::<&'t str>(value),
        text::Line::Pair { key, value } => is::<(&'t str, &'t str)>((key, value)),
        text::Line::Opening { key } => is::<&'t str>(key),
        text::Line::Body(value) => is::<&'t str>(value),
        text::Line::Closing => {}
        text::Line::Stray => {}
    }
}

implements!(text::Line<'static>: Clone + Copy + Send + Sync);

fn text_classify<'t>(lines: impl Iterator<Item = &'t str>) -> impl Iterator<Item = text::Line<'t>> {
    text::classify(lines)
}

const _: fn(&Owner, &str) -> Result<Contents, text::LineError> = text::parse;
const _: fn(&Owner, &Contents) -> Zeroizing<String> = text::render;

fn contents_iter(this: &Contents) -> impl Iterator<Item = (&Slot, &Entry)> {
    Contents::iter(this)
}

fn contents_of<'c>(
    this: &'c Contents,
    owner: &Owner,
) -> impl Iterator<Item = (&'c Slot, &'c Entry)> {
    Contents::of(this, owner)
}

const _: for<'s> fn(&'s Contents, &Slot) -> Option<&'s Entry> = Contents::get;
const _: for<'s> fn(&'s Contents, &Slot) -> Option<&'s str> = Contents::value;
const _: fn(&mut Contents, Slot, Entry) -> bool = Contents::set;
const _: fn(&mut Contents, &Slot) -> bool = Contents::remove;

fn contents_retain(this: &mut Contents, is_kept: impl FnMut(&Slot) -> bool) {
    Contents::retain(this, is_kept)
}

const _: for<'s> fn(&'s Contents, &Whereabouts) -> Vec<(&'s Slot, &'s Entry)> = Contents::in_scope;

fn contents_differences<'c>(
    this: &'c Contents,
    other: &'c Contents,
) -> impl Iterator<Item = &'c Slot> {
    Contents::differences(this, other)
}

const _: fn(&mut Contents, &Contents, &Contents) -> Result<(), Slot> = Contents::merge;
implements!(Contents: Clone + Default + Send + Sync);

const _: fn(Entry) -> Vec<HostRule> = |this| this.hosts;
const _: fn(&str) -> Result<Entry, Invalid> = Entry::new;
const _: fn(&Entry) -> &str = Entry::expose;
implements!(Entry: Clone + Debug + Send + Sync);

fn guest_id_literal(name: String, connection: String) -> GuestId {
    GuestId { name, connection }
}

const _: &str = GuestId::LOCAL;
const _: fn(&str, &str) -> Result<GuestId, Invalid> = GuestId::new;
implements!(GuestId: Clone + Debug + DeserializeOwned + Display + Eq + Ord + PartialEq);
implements!(GuestId: PartialOrd + Send + Serialize + Sync);

fn invalid_variants(this: Invalid) {
    match this {
        Invalid::Key => {}
        Invalid::GuestScope => {}
        Invalid::Scope => {}
        Invalid::GuestName => {}
        Invalid::ZeroByte => {}
        Invalid::TooLarge => {}
    }
}

implements!(Invalid: Clone + Copy + Debug + Display + Eq + PartialEq + Send + Sync);
implements!(Invalid: std::error::Error);
implements!(text::Mistake: From<Invalid>);

fn owner(alias: Owner) -> Option<GuestId> {
    alias
}

fn slot_literal(owner: Owner, scope: Scope, key: String) -> Slot {
    Slot { owner, scope, key }
}

const _: fn(&Owner, &Scope, &str) -> Result<Slot, Invalid> = Slot::new;
implements!(Slot: Clone + Debug + Eq + Ord + PartialEq + PartialOrd + Send + Sync);

fn keeper_variants(this: Keeper) {
    match this {
        Keeper::Keychain => {}
        Keeper::File => {}
        Keeper::Passphrase => {}
    }
}

implements!(Keeper: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize);
implements!(Keeper: Sync);

fn error_literal(path: PathBuf, problem: Problem) -> Error {
    Error { path, problem }
}

implements!(Error: Debug + Display + Send + Sync + std::error::Error);

fn problem_variants(this: Problem) {
    match this {
        Problem::Locked => {}
        Problem::Damaged => {}
        Problem::Newer => {}
        Problem::WrongKey => {}
        Problem::NoKey(value) => is::<String>(value),
        Problem::Keychain(value) => is::<String>(value),
        Problem::NoCache(value) => is::<io::Error>(value),
        Problem::TooLarge => {}
        Problem::Io(value) => is::<io::Error>(value),
    }
}

implements!(Problem: Debug + Display + From<io::Error> + Send + Sync + std::error::Error);

const _: fn(&Owner, &str) -> Result<Scope, Invalid> = Scope::parse;
const _: fn(&Path, &Path) -> Result<Scope, Invalid> = Scope::of_folder;
const _: fn(&Scope) -> bool = Scope::is_global;
const _: fn(&Scope, &Scope) -> bool = Scope::holds;
const _: fn(&Scope) -> Option<&str> = Scope::below_home;
const _: fn(&Scope, &Path) -> PathBuf = Scope::folder;
const _: fn(&Scope, &Scope, &Path) -> bool = Scope::is_same_folder;
implements!(Scope: Clone + Debug + Default + Display + Eq + Ord + PartialEq + PartialOrd + Send);
implements!(Scope: Sync);

const _: fn(&Path, &Path) -> Whereabouts = Whereabouts::new;
const _: fn(&Whereabouts, &Scope) -> Option<usize> = Whereabouts::depth;
implements!(Whereabouts: Send + Sync);

const _: fn(Opened) -> Contents = |this| this.contents;
const _: fn(&Opened) -> Secret = Opened::key;
const _: fn(&Opened, &Owner) -> String = Opened::fingerprint;
implements!(Opened: Send + Sync);

fn protection_variants(this: Protection) {
    match this {
        Protection::Keychain => {}
        Protection::File => {}
        Protection::Passphrase(value) => is::<Secret>(value),
    }
}

implements!(Protection: Send + Sync);

fn store_literal(path: PathBuf, key_folder: PathBuf, runtime_folder: Option<PathBuf>) -> Store {
    Store {
        path,
        key_folder,
        runtime_folder,
    }
}

const _: fn(&Store) -> Result<Option<Opened>, Error> = Store::open;
const _: fn(&Store) -> Result<Contents, Error> = Store::contents;
const _: fn(&Store) -> Result<Option<Keeper>, Error> = Store::keeper;
const _: fn(&Store, Option<&Secret>) -> Result<(), Error> = Store::unlock;
const _: fn(&Store) -> Result<bool, Error> = Store::lock;
const _: fn(&Store) -> Result<Option<Keeper>, Error> = Store::create;
const _: fn(&Store, &Protection) -> Result<(), Error> = Store::protect;

fn store_change<T, E: From<Error>>(
    this: &Store,
    work: impl FnOnce(&mut Contents) -> Result<T, E>,
) -> Result<T, E> {
    Store::change(this, work)
}

implements!(Store: Clone + Send + Sync);
