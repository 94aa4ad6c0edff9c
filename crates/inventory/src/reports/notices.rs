//! Remembers what the user has been told, as empty files named by a hash of the message.
//!
//! If that cannot be remembered, the user is told again.

use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use hushgate_platform::log::debug;

use crate::{Context, Warning, WarningKind, files};

/// The folder for what is told only once.
const TOLD: &str = "told";

/// The folder for what is told once in each session.
const TOLD_IN_SESSION: &str = "told-in-session";

/// How long a session's notices are remembered.
const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// How many hex digits of a digest the name of a file has.
const NAME_LENGTH: usize = 32;

/// Tells whether to show `warning`, and records that it was shown.
///
/// A weak value is mentioned once. A gap in masking is mentioned once in each session.
pub fn is_news(context: &Context, warning: &Warning, session: &str) -> bool {
    if warning.kind == WarningKind::Weak {
        // It belongs to no session, so it is recorded as one with an empty name.
        record(context, TOLD, &format!(" {warning}"))
    } else {
        record(context, TOLD_IN_SESSION, &format!("{session} {warning}"))
    }
}

/// Tells whether the key `label` is masked for the first time in `session`, and records that.
///
/// Without a session's id, one conversation cannot be told from the next, so it always is.
pub fn is_first_masking(context: &Context, label: &str, session: &str) -> bool {
    session.is_empty()
        || record(
            context,
            TOLD_IN_SESSION,
            &format!("{session}\nmasked {label}"),
        )
}

/// Tells whether this is the first time for `advice`, and records that it was given.
pub fn is_first(context: &Context, advice: &str) -> bool {
    record(context, TOLD, advice)
}

/// Removes the records of what was told in sessions long ago.
pub fn forget_old_sessions(context: &Context) {
    let Some(state) = context.state_folder() else {
        return;
    };
    for entry in files::entries(&state.join(TOLD_IN_SESSION)) {
        if age_of(&entry).is_some_and(|age| age > SESSION_LIFE)
            && let Err(error) = fs::remove_file(entry.path())
        {
            debug!("cannot forget an old notice", cause = error);
        }
    }
}

fn age_of(entry: &DirEntry) -> Option<Duration> {
    let modified = entry.metadata().ok()?.modified().ok()?;
    modified.elapsed().ok()
}

/// Records `message` in `folder`. Returns false only if it was there already.
fn record(context: &Context, folder: &str, message: &str) -> bool {
    let Some(state) = context.state_folder() else {
        return true;
    };
    let folder = state.join(folder);
    let digest = files::digest(message.as_bytes());

    match create_new(&folder, &digest[..NAME_LENGTH]) {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            debug!("left out a notice that was shown before");
            false
        }
        Err(error) => {
            debug!("cannot remember a notice", folder = folder, cause = error);
            true
        }
    }
}

/// Makes a file that must not exist yet. Its `folder` is made only if that turns out to be missing.
fn create_new(folder: &Path, name: &str) -> io::Result<File> {
    let path = folder.join(name);
    match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            File::create_new(&path)
        }
        created => created,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    fn shown_in(context: &Context, kind: WarningKind, sessions: [&str; 3]) -> [bool; 3] {
        let warning = Warning {
            kind,
            path: ".env".into(),
            message: "something".to_owned(),
        };
        sessions.map(|session| is_news(context, &warning, session))
    }

    #[test]
    fn a_weak_value_is_news_once_and_a_gap_once_in_each_session() {
        let scratch = Scratch::new();

        let weak = shown_in(&scratch.context, WarningKind::Weak, ["a", "a", "b"]);
        let gap = shown_in(&scratch.context, WarningKind::Unavailable, ["a", "a", "b"]);

        assert_eq!(weak, [true, false, false]);
        assert_eq!(gap, [true, false, true]);
    }

    #[test]
    fn what_cannot_be_remembered_is_told_again() {
        let scratch = Scratch::new();
        scratch.write("~/.local/state", "a file");

        assert!(is_first(&scratch.context, "advice"));
        assert!(is_first(&scratch.context, "advice"));
    }
}
