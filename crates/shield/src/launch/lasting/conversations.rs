//! Lets Claude Code continue inside a conversation that it began outside.
//!
//! Security property: the sandbox gets only the transcripts that the command asks for, only those
//! that began in this project, and only masked.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hushgate_platform::debug;

use super::transcript::{self, Maskers};
use super::{LARGEST_FILE, OwnHome};
use crate::launch::AgentHome;
use crate::stand_ins::StandIns;

/// How many conversations from outside the client's list offers.
const MOST_OFFERED: usize = 10;

/// How many characters of a directory's path the client keeps in the name of its folder.
const LONGEST_NAME: usize = 200;

const ENDING: &str = ".jsonl";

/// Which conversation a command asks for.
#[derive(Debug, PartialEq, Eq)]
enum Wish {
    Latest,
    WithId(String),
    /// The person picks one from a list, or by its title.
    Choice,
}

/// A transcript, and when it was last written to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Dated {
    modified: SystemTime,
    id: String,
}

/// The conversations of the working directory, on both sides.
pub struct Conversations<'c> {
    home: &'c OwnHome,
    /// The folder that has a folder of transcripts for each directory.
    all: PathBuf,
    /// The name of this directory's folder. If it is very long, the client adds a hash to it.
    name: String,
}

impl<'c> Conversations<'c> {
    /// Returns the conversations in `directory`, if the `agent` is Claude Code.
    pub fn of(agent: Option<&AgentHome>, directory: &Path, home: &'c OwnHome) -> Option<Self> {
        let agent = agent.filter(|agent| agent.name == "claude")?;
        let mut name = String::new();
        for unit in directory.to_string_lossy().encode_utf16() {
            let sign = char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
            name.push(sign.unwrap_or('-'));
        }
        Some(Self {
            home,
            all: agent.folder.join("projects"),
            name,
        })
    }

    /// Returns masked copies of the transcripts from outside that `command` asks for.
    ///
    /// The latest comes last, because the client goes by when each was written.
    pub fn asked_for(&self, command: &[OsString], stand_ins: &StandIns) -> Vec<(PathBuf, Vec<u8>)> {
        let Some(wish) = wish_of(command) else {
            return Vec::new();
        };
        let maskers = Maskers::of(stand_ins);
        let latest_inside = self.latest_inside().map(|inside| inside.modified);

        let mut copies = Vec::new();
        for (outside, path) in self.outside().into_iter().rev() {
            let (is_wanted, most) = match &wish {
                Wish::Latest => (Some(outside.modified) > latest_inside, 1),
                Wish::WithId(id) => (outside.id == *id, 1),
                Wish::Choice => (true, MOST_OFFERED),
            };
            if is_wanted
                && copies.len() < most
                && Some(outside.modified) > self.home.modified(&path)
                && let Ok(text) = std::fs::read(&path)
                && transcript::began_in(&text, stand_ins.root())
            {
                debug!("gave the sandbox a masked transcript", path = path);
                let inside = self.home.read(&path).unwrap_or_default();
                copies.push((path, transcript::continued(inside, &text, &maskers)));
            }
        }
        copies.reverse();
        copies
    }

    /// Returns the id of the latest conversation inside, if it was written to `since` then.
    pub fn held_since(&self, since: SystemTime) -> Option<String> {
        let latest = self.latest_inside()?;
        (latest.modified >= since).then_some(latest.id)
    }

    fn is_ours(&self, folder: &str) -> bool {
        match self.name.get(..LONGEST_NAME) {
            Some(start) => folder.starts_with(start),
            None => folder == self.name,
        }
    }

    fn latest_inside(&self) -> Option<Dated> {
        let mut folders = self.home.list(&self.all);
        folders.retain(|folder| self.is_ours(folder));

        let mut found = Vec::new();
        for folder in folders.iter().map(|name| self.all.join(name)) {
            for name in self.home.list(&folder) {
                if let Some(id) = id_in(&name)
                    && let Some(modified) = self.home.modified(&folder.join(&name))
                {
                    found.push(Dated { modified, id });
                }
            }
        }
        found.into_iter().max()
    }

    /// Lists the transcripts outside with their paths, the latest last.
    fn outside(&self) -> Vec<(Dated, PathBuf)> {
        let mut found = Vec::new();
        for folder in self.all.read_dir().into_iter().flatten().flatten() {
            if !self.is_ours(&folder.file_name().to_string_lossy()) {
                continue;
            }
            for entry in folder.path().read_dir().into_iter().flatten().flatten() {
                if let Some(id) = id_in(&entry.file_name().to_string_lossy())
                    && let Ok(file) = entry.metadata()
                    && file.is_file()
                    && file.len() <= LARGEST_FILE
                    && let Ok(modified) = file.modified()
                {
                    found.push((Dated { modified, id }, entry.path()));
                }
            }
        }
        found.sort();
        found
    }
}

/// Returns the id of the conversation whose transcript has this `name`.
fn id_in(name: &str) -> Option<String> {
    let id = name.strip_suffix(ENDING)?;
    is_id(id).then(|| id.to_owned())
}

fn is_id(text: &str) -> bool {
    let groups = text.split('-');
    groups.map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
}

/// Returns the position of the word in `command` that names the client.
pub fn position_of_client(command: &[OsString]) -> Option<usize> {
    command.iter().position(|word| {
        let name = Path::new(word).file_name().unwrap_or_default();
        name == "claude" || name.as_encoded_bytes().starts_with(b"claude-code")
    })
}

/// Reads the client's options in `command`. Those of a program that starts it do not count.
fn wish_of(command: &[OsString]) -> Option<Wish> {
    let options = &command[position_of_client(command)? + 1..];
    let mut words = options.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        let named = match word.as_ref() {
            "--" => return None,
            "--continue" | "-c" => return Some(Wish::Latest),
            "--resume" | "-r" => words.next().unwrap_or_default().into_owned(),
            other => match other.strip_prefix("--resume=") {
                Some(named) => named.to_owned(),
                None => continue,
            },
        };
        return Some(if is_id(&named) {
            Wish::WithId(named)
        } else {
            Wish::Choice
        });
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clients_own_options_ask_for_a_conversation() {
        let id = "01234567-89ab-cdef-0123-456789abcdef";
        for (command, expected) in [
            ("claude", None),
            ("bash -c claude", None),
            ("claude -p -- -c", None),
            ("/bin/claude --model x -c", Some(Wish::Latest)),
            ("npx @a/claude-code --resume", Some(Wish::Choice)),
            ("claude -r ../../x", Some(Wish::Choice)),
            ("claude -r ID", Some(Wish::WithId(id.into()))),
            ("claude --resume=ID", Some(Wish::WithId(id.into()))),
        ] {
            let words = command.split(' ').map(|word| word.replace("ID", id).into());
            assert_eq!(wish_of(&Vec::from_iter(words)), expected, "{command}");
        }
    }
}
