//! Remembers for a day which files and variables a command has fetched secrets into.
//!
//! Each is one small file in the state folder, with a name or a path and never a value. If it
//! cannot be written or read, a later command's output gets only the usual masking.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hushgate_inventory::{Context, files, is_source};
use hushgate_platform::{debug, disk};
use hushgate_redact::fetched::Layout;
use serde::{Deserialize, Serialize};

use super::terraform;

const FOLDER: &str = "fetched";
const VERSION: u32 = 1;
const LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a command may take to make its file. After that, a missing file has been deleted.
const TIME_TO_WRITE: Duration = Duration::from_secs(60);

/// The layouts by the names that they are stored under.
const LAYOUTS: [(&str, Layout); 6] = [
    ("settings", Layout::Settings),
    ("handed", Layout::Handed),
    ("terraform", Layout::Terraform),
    ("record", Layout::Record),
    ("pairs", Layout::Pairs),
    ("bare", Layout::Bare),
];

/// Where secrets were fetched into.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    File(PathBuf),
    Variable(String),
    /// The output of a command that a client has left running.
    Running {
        session: String,
        id: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    place: Place,
    layout: String,
}

/// The remembered places that one command mentions.
#[derive(Default)]
pub struct Memory(Vec<(Place, Layout)>);

impl Place {
    /// Returns the place of the file that a script calls `path`, if that is worth remembering.
    ///
    /// A source is not, because its values are known from then on, each under its own name.
    pub fn file(context: &Context, path: &Path) -> Option<Self> {
        let path = absolute(context, path);
        let is_real = !path.starts_with("/dev") && !path.to_string_lossy().contains("${");
        (is_real && !is_source(&path)).then_some(Self::File(path))
    }

    fn is_mentioned_in(&self, text: &str) -> bool {
        match self {
            Self::File(path) => {
                text.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
            }
            Self::Variable(name) => text.contains(name),
            Self::Running { session, .. } => text == session,
        }
    }
}

impl Memory {
    /// Reads the places that `text` mentions, and forgets those that are out of date.
    pub fn recall(context: &Context, text: &str) -> Self {
        let mut memory = Self::default();
        let Some(Ok(listing)) = context
            .state_folder()
            .map(|state| state.join(FOLDER).read_dir())
        else {
            return memory;
        };

        for path in listing.flatten().map(|file| file.path()) {
            let Some((place, layout)) = terraform::read(&path).and_then(|text| parse(&text)) else {
                continue;
            };
            let age = path.metadata().and_then(|facts| facts.modified()).ok();
            let age = age.and_then(|time| time.elapsed().ok()).unwrap_or_default();
            let is_gone =
                age > TIME_TO_WRITE && matches!(&place, Place::File(file) if !file.exists());
            if age > LIFE || is_gone {
                if let Err(error) = fs::remove_file(&path) {
                    debug!("cannot forget where a secret was fetched to", cause = error);
                }
            } else if place.is_mentioned_in(text) {
                memory.0.push((place, layout));
            }
        }
        memory
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the layout of the secrets in the variable `name`, if it has any.
    pub fn of_variable(&self, name: &str) -> Option<Layout> {
        self.of(&Place::Variable(name.to_owned()))
    }

    /// Returns the layout of the secrets in the file at `path`, if it has any.
    pub fn of_file(&self, context: &Context, path: &Path) -> Option<Layout> {
        if self.is_empty() {
            return None;
        }
        let path = absolute(context, path);
        let layout = self.of(&Place::File(path.clone()))?;

        // One value was added to a longer text, which would be lost to the agent.
        let is_longer_text =
            |text: String| text.lines().count() > 20 && !text.starts_with(['{', '[']);
        if layout == Layout::Bare && terraform::read(&path).is_some_and(is_longer_text) {
            return Some(Layout::Handed);
        }
        Some(layout)
    }

    /// Returns the layout of the secrets in a place, if it has any.
    pub fn of(&self, wanted: &Place) -> Option<Layout> {
        let found = self.0.iter().find(|(place, _)| place == wanted);
        found.map(|(_, layout)| *layout)
    }
}

/// Records that `place` has secrets in this `layout`.
pub fn remember(context: &Context, place: &Place, layout: Layout) {
    let entry = Entry {
        version: VERSION,
        place: place.clone(),
        layout: name_of(layout).to_owned(),
    };
    let (Some(state), Ok(bytes)) = (context.state_folder(), serde_json::to_vec(&entry)) else {
        return;
    };
    let folder = state.join(FOLDER);
    let path = folder.join(files::digest(format!("{place:?}").as_bytes()));

    let written = disk::private_folder(&folder).and_then(|()| disk::write_private(&path, &bytes));
    if let Err(error) = written {
        debug!(
            "cannot remember where a secret was fetched to",
            cause = error
        );
    }
}

/// Returns the word for `layout` in the log and on the disk.
pub fn name_of(layout: Layout) -> &'static str {
    let found = LAYOUTS.iter().find(|(_, listed)| *listed == layout);
    found.map_or("bare", |(name, _)| name)
}

fn parse(text: &str) -> Option<(Place, Layout)> {
    let entry: Entry = serde_json::from_str(text).ok()?;
    let (_, layout) = LAYOUTS.iter().find(|(name, _)| *name == entry.layout)?;
    (entry.version == VERSION).then_some((entry.place, *layout))
}

fn absolute(context: &Context, path: &Path) -> PathBuf {
    match (path.strip_prefix("${HOME}"), context.home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => context.resolve(&context.directory, path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_of_version_1_is_read_and_a_newer_one_is_not() {
        let entry = r#"{"version":1,"place":{"file":"/tmp/a"},"layout":"bare"}"#;

        assert_eq!(
            parse(entry),
            Some((Place::File("/tmp/a".into()), Layout::Bare))
        );
        assert_eq!(parse(&entry.replace('1', "2")), None);
    }
}
