//! Remembers which files are known to hold nothing that is hidden from the agent.
//!
//! Such a file need not be searched before it gets another name. A build links and moves the same
//! large files many times.
//!
//! Security property: a clearance is for one state of a file and one version of the values. Only a
//! change that the sandbox makes by itself carries it on.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{OFlags, SeekFrom};
use rustix::io::Errno;

use super::stamp::{Stamp, is_settled};
use super::{View, disk, lock};

/// How many files are remembered.
const MOST_REMEMBERED: usize = 50_000;

/// The device and the inode of a file.
type FileId = (u64, u64);

/// The state in which each file was cleared, together with the version of the values.
#[derive(Default)]
pub struct Clearances(HashMap<FileId, Stamp>);

impl View {
    /// Tells whether the file that `found` describes holds nothing that is hidden.
    pub fn is_cleared(&self, found: &Metadata) -> bool {
        let cleared = lock(&self.clearances).0.get(&id_of(found)).copied();
        found.len() == 0 || cleared.is_some_and(|it| it == self.state_with_values(found))
    }

    /// Runs `search` on the `file` at `path`, unless that is cleared, and clears it if it is plain.
    pub fn search_unless_cleared(
        &self,
        file: &File,
        path: &Path,
        search: impl FnOnce() -> io::Result<Option<String>>,
    ) -> io::Result<Option<String>> {
        self.catch_up();
        let before = file.metadata()?;
        if self.is_cleared(&before) {
            return Ok(None);
        }
        let state = self.state_with_values(&before);
        let may_be_cleared =
            is_settled(&before) && self.role(path).is_searched && is_readable(file);

        let key = search()?;
        if key.is_none() && may_be_cleared {
            self.record_clearance(&before, state);
        }
        Ok(key)
    }

    /// Carries a clearance over the sandbox's own change to `file`, from `before` to `after`.
    ///
    /// The change has left a gap from the old end to `gap_end`, if that is beyond it. Something
    /// outside may have written there meanwhile.
    pub fn carry_clearance(&self, file: &File, before: &Metadata, after: &Metadata, gap_end: u64) {
        if self.is_cleared(before)
            && after.is_file()
            && has_only_zeros(file, before.len()..gap_end).unwrap_or(false)
        {
            self.record_clearance(after, self.state_with_values(after));
        }
    }

    /// Runs a `change` to the names or the attributes of `file`, which leaves its content as known.
    pub fn with_same_content(
        &self,
        file: &File,
        change: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let before = file.metadata()?;
        change()?;

        let after = file.metadata()?;
        if after.nlink() == 0 {
            self.revoke_clearance(&after);
        } else if after.len() == before.len() && after.modified()? == before.modified()? {
            self.carry_clearance(file, &before, &after, 0);
            self.carry_pages(&before, &after);
        }
        Ok(())
    }

    /// Takes its clearance from a file that has got something which the agent has not written.
    pub fn revoke_clearance(&self, found: &Metadata) {
        lock(&self.clearances).0.remove(&id_of(found));
    }

    fn record_clearance(&self, found: &Metadata, state: Stamp) {
        let clearances = &mut lock(&self.clearances).0;
        if clearances.len() >= MOST_REMEMBERED {
            clearances.clear();
        }
        clearances.insert(id_of(found), state);
    }
}

/// Tells whether `range` of `file` has nothing but zeros. Its holes are not read.
fn has_only_zeros(file: &File, mut range: Range<u64>) -> io::Result<bool> {
    while !range.is_empty() {
        let mut piece = [0; 4096];
        let size = piece.len().min((range.end - range.start) as usize);
        let length = file.read_at(&mut piece[..size], range.start)?;
        if length == 0 || piece.iter().any(|byte| *byte != 0) {
            return Ok(false);
        }
        range.start = match rustix::fs::seek(file, SeekFrom::Data(range.start + length as u64)) {
            Err(Errno::NXIO) => range.end,
            next => next?,
        };
    }
    Ok(true)
}

/// Tells whether this process can read `file`. Nothing is known of one that it cannot.
fn is_readable(file: &File) -> bool {
    disk::reopen(file, OFlags::RDONLY).is_ok()
}

fn id_of(found: &Metadata) -> FileId {
    (found.dev(), found.ino())
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::{Duration, Instant};

    use super::super::fixture::{Fixture, env_text, log_text, value};
    use super::*;

    fn is_cleared(fixture: &Fixture, name: &str) -> bool {
        let found = fixture.path(name).metadata().unwrap();
        fixture.view.is_cleared(&found)
    }

    #[test]
    fn what_the_agent_has_written_stays_cleared_until_something_outside_adds_to_it() {
        let mut fixture = Fixture::with(&[(".env", &env_text())]);
        fixture.write("out", "text\n").unwrap();
        fixture.rename("out", "app.log").unwrap();
        assert!(is_cleared(&fixture, "app.log"));

        let mut appending = std::fs::File::options();
        let mut log = appending
            .append(true)
            .open(fixture.path("app.log"))
            .unwrap();
        log.write_all(log_text().as_bytes()).unwrap();
        fixture.rename("app.log", "moved").unwrap();

        assert!(!fixture.on_disk("moved").contains(&value()));
    }

    #[test]
    fn a_gap_counts_as_empty_only_if_nothing_was_written_into_it() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(1 << 20).unwrap();
        assert!(has_only_zeros(&file, 0..1 << 20).unwrap());

        file.write_all_at(b"x", 500_000).unwrap();

        assert!(has_only_zeros(&file, 0..500_000).unwrap());
        assert!(!has_only_zeros(&file, 0..1 << 20).unwrap());
    }

    #[test]
    fn a_file_whose_cover_has_got_its_value_back_is_not_cleared() {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("app.log", &log_text())]);
        let seen = fixture.read("app.log").unwrap();

        fixture.write("app.log", &seen).unwrap();

        assert_eq!(fixture.on_disk("app.log"), log_text());
        assert!(!is_cleared(&fixture, "app.log"));
    }

    #[test]
    fn a_value_that_was_just_put_into_a_source_ends_a_clearance() {
        let fixture = Fixture::with(&[(".env", "A=1\n"), ("app.log", "")]);
        let log = fixture.path("app.log");
        std::fs::write(&log, value()).unwrap();
        while !is_cleared(&fixture, "app.log") {
            assert_eq!(fixture.view.key_of_a_copy_in(&log).unwrap(), None);
        }
        std::fs::write(fixture.path(".env"), env_text()).unwrap();

        let start = Instant::now();
        while fixture.view.key_of_a_copy_in(&log).unwrap().is_none() {
            assert!(start.elapsed() < Duration::from_secs(30));
            std::thread::yield_now();
        }
    }
}
