//! The file through which refusals reach the sandbox.
//!
//! Each line is a number, a blank, and one refusal with its remedy. The numbers rise by one.
//!
//! Security property: a line is masked and printable, so a name that the agent chose can neither
//! bring a value in nor pass for a line of its own. The file is never read or locked here.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_core::quote::printable;
use hushgate_platform::debug;
use hushgate_redact::Masker;
use tempfile::{NamedTempFile, TempPath};

/// The size at which the file starts again from nothing.
const LARGEST_FILE: u64 = 256 << 10;

/// The most characters of a reason. The agent chooses the names in it.
const LONGEST_REASON: usize = 500;

/// How often a refusal that may be part of a client's routine is posted.
const MOST_REPEATS: usize = 3;

/// How many different such refusals are counted at a time.
const MOST_COUNTED: usize = 1000;

/// Where one shield's refusals are posted. Its clones share the file.
#[derive(Clone, Default)]
pub struct Bulletin(Arc<Mutex<Board>>);

#[derive(Default)]
struct Board {
    /// There is none without a sandbox.
    file: Option<File>,
    length: u64,
    /// How many lines have been posted.
    count: u64,
    repeats: HashMap<String, usize>,
}

impl Bulletin {
    /// Starts a file in `folder`. Its name goes with the result, and a mount of it outlasts that.
    pub fn open(&self, folder: &Path) -> io::Result<TempPath> {
        let (file, path) = NamedTempFile::with_prefix_in("refusals", folder)?.into_parts();
        self.board().file = Some(file);
        Ok(path)
    }

    /// Tells whether a sandbox gets what is posted.
    pub fn is_open(&self) -> bool {
        self.board().file.is_some()
    }

    /// Posts why something was refused, and what can be done about it.
    pub fn post(&self, masker: &Arc<Masker>, reason: &str, remedy: &str) {
        let line = line(masker, reason, remedy);
        self.board().append(&line);
    }

    /// Posts as [`Self::post`] does, unless the same has been posted a few times.
    ///
    /// A client that keeps calling its vendor would otherwise add a line to every result.
    pub fn post_sparingly(&self, masker: &Arc<Masker>, reason: &str, remedy: &str) {
        let line = line(masker, reason, remedy);
        let mut board = self.board();
        if board.repeats.len() >= MOST_COUNTED {
            board.repeats.clear();
        }
        let repeats = board.repeats.entry(line.clone()).or_default();
        if *repeats < MOST_REPEATS {
            *repeats += 1;
            board.append(&line);
        }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Board {
    fn append(&mut self, line: &str) {
        if let Err(error) = self.try_append(line) {
            debug!("could not tell the sandbox of a refusal", cause = error);
        }
    }

    fn try_append(&mut self, line: &str) -> io::Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        if self.length > LARGEST_FILE {
            file.set_len(0)?;
            self.length = 0;
        }

        let numbered = format!("{} {line}\n", self.count + 1);
        file.write_all_at(numbered.as_bytes(), self.length)?;
        self.count += 1;
        self.length += numbered.len() as u64;
        Ok(())
    }
}

fn line(masker: &Arc<Masker>, reason: &str, remedy: &str) -> String {
    // It is cut only after masking, because a part of a value would not be found.
    let reason = shortened(&printable(&masker.text(reason)));
    format!("{reason}. {}", printable(&masker.text(remedy)))
}

/// Leaves out the middle of a long `reason`, which is where its file's name is.
fn shortened(reason: &str) -> String {
    let length = reason.chars().count();
    if length <= LONGEST_REASON {
        return reason.to_owned();
    }
    let kept = LONGEST_REASON / 2;
    let start: String = reason.chars().take(kept).collect();
    let end: String = reason.chars().skip(length - kept).collect();
    format!("{start}…{end}")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use hushgate_redact::{Builder, Role};

    use super::*;
    use crate::scratch::{Scratch, made_up_value};

    fn masker() -> Arc<Masker> {
        let mut builder = Builder::for_programs(Vec::new());
        builder.secret("KEY", made_up_value(1).as_bytes(), Role::Value);
        Arc::new(builder.build())
    }

    #[test]
    fn a_name_can_bring_in_no_value_and_no_line_of_its_own() {
        let scratch = Scratch::new();
        let bulletin = Bulletin::default();
        let path = bulletin.open(scratch.top()).unwrap();
        let name = format!("{}\n2 \x1b[2J{}", made_up_value(1), "é".repeat(9000));

        bulletin.post(&masker(), &format!("{name}: why"), "Do this.");

        let text = fs::read_to_string(path).unwrap();
        assert!(text.starts_with(r"1 [REDACTED:KEY]\n2 \u{1b}[2J"), "{text}");
        assert!(text.ends_with(": why. Do this.\n"), "{text}");
        assert_eq!(text.lines().count(), 1);
        assert!(text.chars().count() < LONGEST_REASON + 20);
    }

    #[test]
    fn the_file_stays_small_and_the_numbers_go_on() {
        let scratch = Scratch::new();
        let bulletin = Bulletin::default();
        let path = bulletin.open(scratch.top()).unwrap();
        let masker = masker();

        for _ in 0..1500 {
            bulletin.post(&masker, &"a ".repeat(200), "Do this.");
        }

        let text = fs::read_to_string(path).unwrap();
        assert!(text.len() as u64 <= LARGEST_FILE + 1000);
        assert!(text.lines().last().unwrap().starts_with("1500 a"));
    }

    #[test]
    fn a_routine_refusal_stops_after_a_few_and_others_still_come() {
        let scratch = Scratch::new();
        let bulletin = Bulletin::default();
        let path = bulletin.open(scratch.top()).unwrap();

        for reason in ["a", "a", "a", "a", "a", "b"] {
            bulletin.post_sparingly(&masker(), reason, "R");
        }

        let expected = "1 a. R\n2 a. R\n3 a. R\n4 b. R\n";
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }
}
