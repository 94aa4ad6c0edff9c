//! Remembers what the user has been told, as empty files named by a hash of the message.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::time::Duration;

use crate::{Context, Warning, WarningKind, files};

const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Whether to show `warning` now. A weak value is mentioned once; a gap in masking, once in each session.
pub fn is_news(context: &Context, warning: &Warning, session: &str) -> bool {
    let (folder, session) = if warning.kind == WarningKind::Weak {
        ("told", "")
    } else {
        ("told-in-session", session)
    };
    record(context, folder, &format!("{session} {warning}"))
}

/// Whether this is the first time for `advice`.
pub fn is_first(context: &Context, advice: &str) -> bool {
    record(context, "told", advice)
}

fn record(context: &Context, folder: &str, message: &str) -> bool {
    let Some(folder) = context.state_folder().map(|state| state.join(folder)) else {
        return true;
    };
    let path = folder.join(&files::digest(message.as_bytes())[..32]);
    let created = File::create_new(&path).or_else(|error| match error.kind() {
        ErrorKind::NotFound => fs::create_dir_all(&folder).and_then(|()| File::create_new(&path)),
        _ => Err(error),
    });
    !created.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
}

pub fn forget_old_sessions(context: &Context) {
    let entries = context
        .state_folder()
        .and_then(|state| state.join("told-in-session").read_dir().ok());
    for entry in entries.into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|found| found.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > SESSION_LIFE) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
