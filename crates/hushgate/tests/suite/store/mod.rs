//! The encrypted store.

mod durability;
mod editor;
mod git;
mod keys;
mod scopes;
mod transfer;

use crate::world::World;

pub const STORE: &str = "~/.local/share/hushgate/secrets.store";
pub const AWKWARD: &str = "it's \"a\" $HOME `id` \\n \\' \\\\ é€\n#second ${X} line\\";

/// `options` has spaces between them.
#[track_caller]
pub fn set(world: &World, key: &str, value: &str, options: &str) -> String {
    let arguments: Vec<&str> = ["secret", "set", key]
        .into_iter()
        .chain(options.split_whitespace())
        .collect();
    let ran = world.pipe(&arguments, format!("{value}\n"));
    assert_eq!(ran.code, Some(0), "{}", ran.err);
    ran.err
}

/// The plain export, without its heading.
#[track_caller]
pub fn stored(world: &World, options: &str) -> String {
    world
        .shell(&format!("hushgate secret export --plain --yes {options}"))
        .ok()
        .split_once('\n')
        .unwrap()
        .1
        .to_owned()
}
