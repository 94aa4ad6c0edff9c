//! Renaming files and folders.
//!
//! Security property: a value does not follow its file to another folder or onto a file that git
//! tracks. Its stand-in goes there instead.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_inventory::{git, is_backup_of, is_env_file, save};
use rustix::fs::{AtFlags, OFlags, RenameFlags};
use rustix::io::Errno;

use super::sources::Saving;
use super::{Project, rules};

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// Whether `to` is only another of the names that an env file at `from` goes by, such as `.env.local`.
fn is_env_files_other_name(from: &Path, to: &Path) -> bool {
    let is_hidden = name_of(to).starts_with(b".env") || name_of(to).starts_with(b".dev.vars");
    let is_lasting = !save::is_temporary_name(to.file_name().unwrap_or_default());
    let are_env_files = is_env_file(from) && is_env_file(to);
    from.parent() == to.parent() && are_env_files && is_hidden && is_lasting && !git::is_tracked(to)
}

impl Project {
    /// Renames a file or a folder.
    pub fn rename(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if !RenameFlags::NOREPLACE.contains(flags) {
            return Err(Errno::INVAL.into());
        }
        if flags.is_empty() && self.saves_tracking(from, to)? {
            return self.remove(from, AtFlags::empty());
        }
        let found = self.disk.metadata(from)?;
        self.may_rename(from, to, &found)?;
        if !flags.is_empty() && self.disk.metadata(to).is_ok() {
            return Err(Errno::EXIST.into());
        }
        self.flush_node(from)?;
        let outcome = if found.is_dir() {
            self.move_folder(from, to, flags)
        } else if found.is_file() {
            self.move_file(from, to, flags, &found)
        } else {
            self.expect_removal(to)
                .and_then(|()| self.move_name(from, to, flags))
        };
        // After a failure, values that were taken out for the move go back.
        if found.is_dir() || outcome.is_err() {
            self.disguise
                .lock()
                .return_values(if outcome.is_ok() { to } else { from });
        }
        outcome
    }

    /// Saves git's config from its lock file, if that changes only which branch tracks which.
    fn saves_tracking(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if !self.rules.is_gits_config(to) || from != to.with_extension("lock") {
            return Ok(false);
        }
        let old = self.disk.read(to)?;
        let text = self.disk.read(from)?;
        let new = self.disguise.lock().restore_lines(to, &old, &text);
        let Some(new) = new
            .ok()
            .filter(|new| rules::only_changes_tracking(&old, new))
        else {
            return Ok(false);
        };
        self.write_source(to, &old, &new, 0o600)?;
        Ok(true)
    }

    fn may_rename(&self, from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
        for path in [from, to] {
            self.may_change(path)?;
            if (!found.is_file() && self.rules.is_on_the_way(path)) || rules::is_swap_file(path) {
                return Err(self.refuse(path, "protected files depend on its name"));
            }
        }
        if !found.is_file() && !found.is_dir() {
            self.may_be_link(to)?;
        }
        let leaves_unchecked = self.rules.is_unchecked(from) && !self.rules.is_unchecked(to);
        if found.is_dir()
            && (leaves_unchecked || self.rules.is_in_git(from) != self.rules.is_in_git(to))
        {
            // As between file systems: `mv` then copies each file, and each is checked.
            return Err(Errno::XDEV.into());
        }
        Ok(())
    }

    fn move_name(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        let (old_folder, old_name) = self.disk.place(from)?;
        let (new_folder, new_name) = self.disk.place(to)?;
        rustix::fs::renameat_with(old_folder, old_name, new_folder, new_name, flags)?;
        self.note_move(from, to);
        Ok(())
    }

    fn note_move(&mut self, from: &Path, to: &Path) {
        self.nodes.rename(from, to);
        let moved: Vec<_> = self
            .homes
            .extract_if(|path, _| path.starts_with(from))
            .collect();
        for (path, home) in moved {
            let new: PathBuf = to
                .iter()
                .chain(path.iter().skip(from.iter().count()))
                .collect();
            self.notes.watch_for_covers(&new);
            self.homes.insert(new, home);
        }
    }

    /// Whether a move stays among installed packages, or within git's folder.
    pub fn stays_unchecked(&self, from: &Path, to: &Path) -> bool {
        let is_same_kind = self.rules.is_in_git(from) == self.rules.is_in_git(to);
        self.rules.is_unchecked(from) && self.rules.is_unchecked(to) && is_same_kind
    }

    fn move_folder(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if !self.stays_unchecked(from, to) {
            self.take_all_out(from)?;
        }
        self.move_name(from, to, flags)
    }

    fn move_file(
        &mut self,
        from: &Path,
        to: &Path,
        flags: RenameFlags,
        found: &Metadata,
    ) -> io::Result<()> {
        if self.is_source(from) {
            if self.carries_values(from, to)? {
                return self.move_name(from, to, flags);
            }
            self.take_values_out(from)?;
            self.expect_removal(from)?;
        } else if !self.stays_unchecked(from, to) || self.is_named_like_a_source(to) {
            let is_backup = (is_backup_of(to, from) || is_backup_of(from, to))
                && !self.is_named_like_a_source(to);
            if self.copy_in(from)?.is_some() && (!is_backup || git::is_tracked(to)) {
                self.take_copies_out(from)?;
            }
        }
        if self.becomes_source(from, to) {
            return self.save_as(from, to, found);
        }
        self.expect_removal(to)?;
        self.move_name(from, to, flags)?;
        self.uncover_all(&self.disk.file(to, OFlags::PATH, 0)?, to)
    }

    /// Whether the file at `from` would be a source at `to`.
    pub fn becomes_source(&self, from: &Path, to: &Path) -> bool {
        let is_named_like_a_key = self.disguise.lock().is_named_like_a_key(to);
        self.is_named_like_a_source(to) && (!is_named_like_a_key || self.may_be_a_key(from))
    }

    /// Prepares for an env file taking its values to `to`, if it may.
    fn carries_values(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if !self.hides_something(from) || !is_env_files_other_name(from, to) {
            return Ok(false);
        }
        let bytes = self.disk.read(from)?;
        self.expect_change(from, &bytes, &bytes)?;
        if !self.disguise.lock().prepare_move(from, &bytes, to) {
            return Ok(false);
        }
        self.expect_change(to, &self.read_source(to)?, &bytes)?;
        self.view_of(to, &bytes)?;
        Ok(true)
    }

    /// As an editor saves: the new text goes through the same checks as a write.
    fn save_as(&mut self, from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
        let text = self.disk.read(from)?;
        let home = self
            .homes
            .get(from)
            .filter(|home| is_env_files_other_name(home, to));
        let home = &home.map_or(to, PathBuf::as_path).to_owned();
        if self
            .disk
            .metadata(to)
            .is_ok_and(|old| !old.is_file() || !self.is_source(to))
        {
            self.remove(to, AtFlags::empty())?;
        }
        self.save(Saving {
            path: to,
            text: &text,
            mode: found.mode(),
            home,
            original: None,
        })?;
        let (folder, name) = self.disk.place(from)?;
        rustix::fs::unlinkat(folder, name, AtFlags::empty())?;
        self.note_move(from, to);
        Ok(())
    }
}
