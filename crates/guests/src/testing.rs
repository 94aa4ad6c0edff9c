//! Builds the guests and secrets that this crate's tests share.

use std::process::Command;

use hushgate_store::{Contents, GuestId, Owner, text};

use crate::{Guest, Kind};

/// Returns the local guest `vm` as an owner.
pub fn owner() -> Owner {
    Some(GuestId::new("vm", GuestId::LOCAL).unwrap())
}

/// Returns secrets of [`owner`], which `text` gives in the editor's grammar.
pub fn contents(text: &str) -> Contents {
    text::parse(&owner(), text).unwrap()
}

/// Returns an adopted Lima guest with no repository.
pub fn guest(name: &str, connection: &str) -> Guest {
    Guest {
        id: GuestId::new(name, connection).unwrap(),
        machine: Kind::Lima(name.to_owned()),
        recipe: None,
        repository: None,
        applied: None,
    }
}

/// Returns the program and the arguments of `command`, with spaces between them.
pub fn command_line(command: &Command) -> String {
    let mut line = command.get_program().to_string_lossy().into_owned();
    for argument in command.get_args() {
        line.push(' ');
        line.push_str(&argument.to_string_lossy());
    }
    line
}
