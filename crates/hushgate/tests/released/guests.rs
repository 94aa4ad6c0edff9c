//! What `hushgate-guests` released.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::io;
use std::io::Write;
use std::process::Command;
use std::sync::Arc;

use hushgate_guests::{
    Error, Fleet, Followed, Guest, Keep, Kind, Machine, Profile, Recipe, Registry, Repository,
    Result, State, publish, sandbar_profiles,
};
use hushgate_sources::Inventory;
use hushgate_store::{Contents, Entry, GuestId, Owner, Slot, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::is;

fn publish_checkout_literal<'m>(machine: &'m Machine, path: &'m str) -> publish::Checkout<'m> {
    publish::Checkout { machine, path }
}

const _: fn(&publish::Checkout<'static>, &str) -> Result<String> = publish::Checkout::text;

/// The types of a commit and of its changes have no public path, but their fields can be read.
fn publish_checkout_commits(checkout: &publish::Checkout, base: &str) -> Result<()> {
    let (commits, paths) = checkout.commits(base)?;
    is::<&Vec<_>>(&commits);
    is::<BTreeSet<String>>(paths);
    for commit in commits {
        is::<[String; 4]>([commit.id, commit.author, commit.email, commit.message]);
        is::<&Vec<_>>(&commit.changes);
        for change in commit.changes {
            is::<&'static str>(change.action);
            is::<String>(change.path);
            is::<Option<String>>(change.previous_path);
            is::<[String; 2]>([change.old_blob, change.new_blob]);
            is::<Vec<u8>>(change.content);
            is::<Option<bool>>(change.executable);
        }
    }
    Ok(())
}

const _: fn(&publish::Checkout<'static>, &BTreeMap<String, String>) -> Result<Vec<String>> =
    publish::Checkout::blobs;
implements!(publish::Checkout<'static>: Send + Sync);

fn publish_wishes_literal<'w>(
    issue: Option<u32>,
    target: Option<&'w str>,
    may_leave_namespace: bool,
) -> publish::Wishes<'w> {
    publish::Wishes {
        issue,
        target,
        may_leave_namespace,
    }
}

implements!(publish::Wishes<'static>: Send + Sync);

fn publish_publication_review(
    this: &publish::Publication<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    publish::Publication::review(this, out)
}

fn publish_publication_prepare<'p>(
    inventory: &'p Inventory,
    checkout: publish::Checkout<'p>,
    wishes: &publish::Wishes<'_>,
) -> Result<publish::Publication<'p>> {
    publish::Publication::prepare(inventory, checkout, wishes)
}

fn publish_publication_describe<'p>(this: &publish::Publication<'p>) -> String {
    publish::Publication::describe(this)
}

fn publish_publication_has_new_commits<'p>(this: &publish::Publication<'p>) -> bool {
    publish::Publication::has_new_commits(this)
}

fn publish_publication_is_done<'p>(this: &publish::Publication<'p>) -> bool {
    publish::Publication::is_done(this)
}

fn publish_publication_send<'p>(
    this: &mut publish::Publication<'p>,
    report: impl FnMut(&str, &str),
) -> Result<String> {
    publish::Publication::send(this, report)
}

fn publish_publication_fetch<'p>(this: &publish::Publication<'p>) -> Result<publish::Standing> {
    publish::Publication::fetch(this)
}

fn publish_publication_follow<'p>(this: &publish::Publication<'p>) -> Result<()> {
    publish::Publication::follow(this)
}

implements!(publish::Publication<'static>: Send + Sync);

fn publish_standing_variants(this: publish::Standing) {
    match this {
        publish::Standing::InStep => {}
        publish::Standing::CanFollow => {}
        publish::Standing::Differs => {}
    }
}

implements!(publish::Standing: PartialEq + Send + Sync);

fn fleet_literal(
    store: Store,
    is_attended: bool,
    report: Arc<dyn Fn(String) + Send + Sync>,
) -> Fleet {
    Fleet {
        store,
        is_attended,
        report,
    }
}

const _: fn(&Fleet) -> Result<Registry> = Fleet::registry;

fn fleet_change<T>(this: &Fleet, work: impl FnOnce(&mut Registry) -> Result<T>) -> Result<T> {
    Fleet::change(this, work)
}

const _: fn(&Fleet, &GuestId) -> Result<Guest> = Fleet::guest;
const _: fn(&Fleet, &Guest) -> Result<Machine> = Fleet::machine;
const _: fn(&Fleet, &Guest) -> State = Fleet::state;
const _: fn(&Fleet, &Guest) -> Result<bool> = Fleet::is_pending;
const _: fn(&Fleet, &Guest) -> Result<()> = Fleet::warn_of_exposures;
const _: fn(&Fleet, &GuestId) -> Result<Followed> = Fleet::apply;
const _: fn(&Fleet, &GuestId) -> Result<()> = Fleet::start;
const _: fn(&Fleet, &GuestId) -> Result<()> = Fleet::stop;
const _: fn(&Fleet, GuestId, Kind, Option<Repository>, Option<&Entry>) -> Result<()> = Fleet::add;
const _: fn(&Fleet, GuestId, Recipe, Option<Repository>, Option<&Entry>) -> Result<()> =
    Fleet::create;
const _: fn(&Fleet, &GuestId, Keep, Option<&Entry>) -> Result<()> = Fleet::reset;
const _: fn(&Fleet, &GuestId, Keep) -> Result<Guest> = Fleet::resettable;
const _: fn(&Fleet, &GuestId, bool, bool) -> Result<()> = Fleet::remove;
implements!(Fleet: Clone + Send + Sync);

fn followed_variants(this: Followed) {
    match this {
        Followed::Applied => {}
        Followed::AtNextStart => {}
        Followed::NotAdded => {}
    }
}

implements!(Followed: Send + Sync);

fn keep_variants(this: Keep) {
    match this {
        Keep::Nothing => {}
        Keep::Checkout => {}
        Keep::Home => {}
    }
}

implements!(Keep: Clone + Copy + PartialEq + Send + Sync);

const _: fn(&Machine) -> State = Machine::state;
const _: fn(&Machine) -> Result<Vec<String>> = Machine::exposures;
const _: fn(&Machine, &[&str]) -> Result<Command> = Machine::shell;
implements!(Machine: Send + Sync);

fn state_variants(this: State) {
    match this {
        State::Running => {}
        State::Stopped => {}
        State::Missing => {}
        State::Unreachable(value) => is::<String>(value),
    }
}

const _: fn(&State) -> &'static str = State::name;
implements!(State: Clone + Debug + PartialEq + Send + Sync);

fn profile_literal(
    name: String,
    connection: String,
    destination: Option<String>,
    port: Option<u16>,
    identity: Option<String>,
    lima_home: Option<String>,
) -> Profile {
    Profile {
        name,
        connection,
        destination,
        port,
        identity,
        lima_home,
    }
}

const _: fn(&str, &str, Option<u16>) -> Result<Profile> = Profile::remote;
implements!(Profile: Clone + Debug + Default + DeserializeOwned + PartialEq + Send + Serialize);
implements!(Profile: Sync);

const _: fn(&str) -> Result<Vec<Profile>> = sandbar_profiles;

fn guest_literal(
    id: GuestId,
    machine: Kind,
    recipe: Option<Recipe>,
    repository: Option<Repository>,
    applied: Option<String>,
) -> Guest {
    Guest {
        id,
        machine,
        recipe,
        repository,
        applied,
    }
}

implements!(Guest: Clone + Debug + DeserializeOwned + Send + Serialize + Sync);

fn kind_variants(this: Kind) {
    match this {
        Kind::Ssh(value) => is::<String>(value),
        Kind::Lima(value) => is::<String>(value),
    }
}

implements!(Kind: Clone + Debug + DeserializeOwned + PartialEq + Send + Serialize + Sync);

fn recipe_literal(
    template: Option<String>,
    cpus: Option<u16>,
    memory: Option<u16>,
    disk: Option<u16>,
) -> Recipe {
    Recipe {
        template,
        cpus,
        memory,
        disk,
    }
}

implements!(Recipe: Clone + Debug + Default + DeserializeOwned + PartialEq + Send + Serialize);
implements!(Recipe: Sync);

const _: fn(Registry) -> Vec<Profile> = |this| this.profiles;
const _: fn(Registry) -> Vec<Guest> = |this| this.guests;
const _: for<'s> fn(&'s Registry, &GuestId) -> Option<&'s Guest> = Registry::guest;
const _: for<'s> fn(&'s Registry, &GuestId) -> Option<&'s Profile> = Registry::profile_of;
const _: fn(&Registry, &GuestId) -> String = Registry::label;
const _: fn(&Registry, &str, &Contents) -> Result<GuestId> = Registry::resolve;
const _: fn(&mut Registry, Profile) -> Result<()> = Registry::put_profile;
const _: fn(&mut Registry, &str) -> Result<()> = Registry::remove_profile;
implements!(Registry: Clone + Default + DeserializeOwned + Send + Serialize + Sync);

const _: fn(Repository) -> String = |this| this.url;
const _: fn(Repository) -> String = |this| this.checkout;
const _: fn(&str, &str) -> Result<Repository> = Repository::new;
const _: fn(&Repository, &Owner) -> Result<Slot> = Repository::token_slot;
implements!(Repository: Clone + Debug + DeserializeOwned + PartialEq + Send + Serialize + Sync);

fn error_variants(this: Error) {
    match this {
        Error::Invalid(value) => is::<String>(value),
        Error::Failed(value) => is::<String>(value),
        Error::Store(value) => is::<hushgate_store::Error>(value),
        Error::Io(value) => is::<io::Error>(value),
    }
}

implements!(Error: Debug + Display + From<hushgate_store::Error> + From<io::Error> + Send + Sync);
implements!(Error: std::error::Error);

fn result<T>(alias: Result<T>) -> std::result::Result<T, Error> {
    alias
}
