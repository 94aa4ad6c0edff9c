//! Lets two files or folders trade their names in one step.
//!
//! Security property: both are stripped as for any move, and neither may be or become a source.

use std::io;
use std::path::Path;

use rustix::fs::RenameFlags;
use rustix::io::Errno;

use crate::view::View;
use crate::view::refusal::Refusal;

impl View {
    /// Gives each of `one` and `other` the name of the other.
    pub(super) fn exchange(&mut self, one: &Path, other: &Path) -> io::Result<()> {
        let moves = [(one, other), (other, one)];
        for (from, to) in moves {
            self.may_rename(from, to, &self.disk.metadata(from)?)?;
            if self.is_source(from) || self.is_named_like_a_source(from) {
                self.record_failed_change(from, &Refusal::NotExchangeable);
                // Programs take this for a file system that cannot, and rename twice.
                return Err(Errno::INVAL.into());
            }
        }

        let outcome = self.strip_and_exchange(one, other);
        // Values go back if it has failed, or if a folder is where its files had them.
        for path in [one, other] {
            self.return_values(path);
        }
        outcome?;

        for path in [one, other] {
            let file = self.disk.locate(path)?;
            if file.metadata()?.is_file() {
                self.uncover_all(&file, path)?;
            }
            self.note_own_change(&file);
        }
        Ok(())
    }

    fn strip_and_exchange(&mut self, one: &Path, other: &Path) -> io::Result<()> {
        for (from, to) in [(one, other), (other, one)] {
            self.flush_below(from)?;
            let found = self.disk.metadata(from)?;
            let is_checked = !self.rules.stays_unchecked(from, to);
            if found.is_dir() && is_checked {
                self.strip_folder(from)?;
            } else if found.is_file() && is_checked {
                self.strip_copies(from)?;
            }
            self.prepare_new_name(&self.disk.locate(from)?, from, to);
        }

        let first = self.disk.name_in_folder(one)?;
        let second = self.disk.name_in_folder(other)?;
        rustix::fs::renameat_with(
            first.folder,
            first.name,
            second.folder,
            second.name,
            RenameFlags::EXCHANGE,
        )?;

        self.nodes().exchange(one, other);
        for path in [one, other] {
            self.verdicts().forget(path);
        }
        let aside = Path::new("aside");
        for (from, to) in [(one, aside), (other, one), (aside, other)] {
            self.move_stripped(from, to);
        }
        Ok(())
    }
}
