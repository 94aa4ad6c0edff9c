//! Puts off noting what the agent has written, while it writes many files in a row.
//!
//! A copy or a checkout then ends sooner, and a file that is removed at once is never searched.
//! The notes are made when the sandbox pauses, and before anything is taken for an unknown secret.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::view::{View, lock};

/// How soon after the last a file must be closed, in order to be in a row with it.
const IN_A_ROW: Duration = Duration::from_millis(5);

/// How many files of a row are noted at once. A tool outside may be about to format those.
const NOTED_AT_ONCE: usize = 50;

/// How many files may wait.
const MOST_WAITING: usize = 20_000;

/// The files whose writes are not noted yet.
#[derive(Default)]
pub struct Unnoted {
    waiting: VecDeque<PathBuf>,
    last_closed: Option<Instant>,
    /// How many files have been closed in a row.
    row: usize,
}

impl View {
    /// Notes what the agent has written to the `file` at `path`, which it has closed, now or soon.
    pub fn note_closed(&self, file: &File, path: &Path) {
        if !self.verdicts().has_writes(path) {
            return;
        }
        let mut unnoted = lock(&self.unnoted);
        let is_in_a_row = unnoted
            .last_closed
            .is_some_and(|it| it.elapsed() < IN_A_ROW);
        unnoted.row = if is_in_a_row { unnoted.row + 1 } else { 0 };

        if unnoted.row >= NOTED_AT_ONCE && unnoted.waiting.len() < MOST_WAITING {
            unnoted.waiting.push_back(path.to_owned());
        } else {
            self.note_writes(file, path);
        }
        unnoted.last_closed = Some(Instant::now());
    }

    /// Notes the writes to one file that waits for that, and returns whether there was one.
    pub fn note_one_waiting(&self) -> bool {
        // Whoever finds none waiting must find all noted, so the lock is held meanwhile.
        let mut unnoted = lock(&self.unnoted);
        let Some(path) = unnoted.waiting.pop_front() else {
            return false;
        };
        if self.verdicts().has_writes(&path)
            && let Ok(file) = self.disk.locate(&path)
        {
            self.note_writes(&file, &path);
        }
        true
    }

    /// Notes the writes to all files that wait for that.
    pub fn note_all_waiting(&self) {
        while self.note_one_waiting() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::made_up_value;
    use crate::view::fixture::Fixture;

    #[test]
    fn a_token_whose_note_is_put_off_is_still_the_agents_own_in_a_file_from_outside() {
        let mut fixture = Fixture::with(&[]);
        let text = format!("api_token = {}\n", made_up_value(2));
        *lock(&fixture.view.unnoted) = Unnoted {
            waiting: VecDeque::new(),
            last_closed: Some(Instant::now() + Duration::from_secs(3600)),
            row: NOTED_AT_ONCE,
        };
        fixture.write("source.txt", &text).unwrap();
        assert_eq!(lock(&fixture.view.unnoted).waiting.len(), 1);

        std::fs::write(fixture.path("built.txt"), &text).unwrap();

        assert_eq!(fixture.read("built.txt").unwrap(), text);
    }
}
