//! Renames files and folders.
//!
//! Security property: a value does not follow its file to another folder or onto a file that git
//! tracks. Its stand-in goes there instead.

mod exchange;
#[cfg(test)]
mod tests;

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hushgate_inventory::{git, is_backup_of, is_env_file, save};
use hushgate_platform::debug;
use rustix::fs::{AtFlags, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::changes::Notice;
use super::nodes::path_after_move;
use super::path_rules::is_swap_file;
use super::refusal::Refusal;
use super::sources::Edit;
use super::{View, disk};

impl View {
    /// Renames a file or a folder. The `flags` may spare `to`, or have the two trade names.
    pub fn rename(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if flags == RenameFlags::EXCHANGE {
            return self.exchange(from, to);
        }
        if !RenameFlags::NOREPLACE.contains(flags) {
            debug!(
                "refused a kind of rename that the view lacks",
                from = from,
                to = to
            );
            return Err(Errno::INVAL.into());
        }
        let may_replace = flags.is_empty();
        if may_replace && self.save_git_tracking(from, to)? {
            self.disk.unlink(from, AtFlags::empty())?;
            self.record_save(from, to);
            return Ok(());
        }

        let found = self.disk.metadata(from)?;
        self.may_rename(from, to, &found)?;
        if !may_replace && self.disk.metadata(to).is_ok() {
            return Err(Errno::EXIST.into());
        }
        self.flush_below(from)?;

        let outcome = if found.is_dir() {
            self.move_folder(from, to, flags)
        } else if found.is_file() {
            self.move_file(from, to, flags, found.mode())
        } else {
            self.move_over(from, to, flags)
        };

        if outcome.is_err() {
            // Values that were stripped for the move go back.
            self.return_values(from);
        } else if found.is_dir() {
            // The folder may be back where its files had their values.
            self.return_values(to);
        }
        outcome
    }

    /// Gives their values back to the files at and below `top` that are where they had those.
    fn return_values(&self, top: &Path) {
        let changed = self.stand_ins.lock().return_values(top);
        for path in changed {
            if let Ok(found) = self.disk.metadata(&path) {
                self.note_values_back(&path, &found);
            }
        }
    }

    /// Refuses a rename that would change what is protected, or bring unchecked names into force.
    fn may_rename(&self, from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
        for path in [from, to] {
            self.may_change(path)?;
            if (!found.is_file() && self.rules.is_on_the_way(path)) || is_swap_file(path) {
                return Err(self.refuse_to_change(path, Refusal::NameMatters));
            }
        }
        if !found.is_file() && !found.is_dir() {
            self.may_be_link_or_pipe(to)?;
        }

        let leaves_unchecked = self.rules.is_unchecked(from) && !self.rules.is_unchecked(to);
        let crosses_git = self.rules.is_in_git(from) != self.rules.is_in_git(to);
        if found.is_dir() && (leaves_unchecked || crosses_git) {
            // As between file systems: `mv` then copies each file, and each is checked.
            debug!(
                "refused to move a folder to where other rules apply",
                from = from,
                to = to
            );
            return Err(Errno::XDEV.into());
        }
        Ok(())
    }

    fn move_folder(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if !self.rules.stays_unchecked(from, to) {
            self.strip_folder(from)?;
        }
        self.move_name(from, to, flags)
    }

    /// Renames a regular file that has this `mode`.
    fn move_file(
        &mut self,
        from: &Path,
        to: &Path,
        flags: RenameFlags,
        mode: u32,
    ) -> io::Result<()> {
        // What is replaced may be a source that nothing has looked at yet.
        self.judge(to);
        if self.is_source(from) {
            if self.prepare_to_carry_values(from, to)? {
                debug!(
                    "an env file took its values to another name",
                    from = from,
                    to = to
                );
                return self.move_name(from, to, flags);
            }
            self.strip_source(from)?;
            self.keep_before_removal(&self.disk.locate(from)?, from)?;
        } else if self.must_strip_copies(from, to)? {
            self.strip_copies(from)?;
        } else {
            self.carry_found_values(from, to)?;
        }

        if self.becomes_source(from, to) {
            return self.save_as_source(from, to, mode);
        }
        let file = self.disk.locate(from)?;
        self.prepare_new_name(&file, from, to);
        self.move_over(from, to, flags)?;
        self.uncover_all(&file, to)?;
        self.note_own_change(&file);
        Ok(())
    }

    /// Has the secrets that were found in the file at `from` covered at `to`, if it still has them.
    fn carry_found_values(&self, from: &Path, to: &Path) -> io::Result<()> {
        let has_found_values = self.stand_ins.lock().has_found_values(from);
        if !has_found_values || self.key_of_a_copy_in(from)?.is_none() {
            return Ok(());
        }
        let carried = self.stand_ins.lock().carry_found(from, to);
        carried.map_err(|error| self.refuse_to_change(from, Refusal::NotKept(error.to_string())))
    }

    /// Returns whether the file at `from`, which is no source, has copies that may not go to `to`.
    ///
    /// They may go among unchecked files, and between a file and a backup that git does not track.
    fn must_strip_copies(&self, from: &Path, to: &Path) -> io::Result<bool> {
        let gets_a_sources_name = self.is_named_like_a_source(to);
        if self.rules.stays_unchecked(from, to) && !gets_a_sources_name {
            return Ok(false);
        }
        if self.key_of_a_copy_in(from)?.is_none() {
            return Ok(false);
        }

        let is_backup = is_backup_of(to, from) || is_backup_of(from, to);
        Ok(gets_a_sources_name || !is_backup || git::is_tracked(to))
    }

    /// Returns whether an env file may take its values to `to`, and keeps them for both names.
    fn prepare_to_carry_values(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if !self.hides_something(from) || !is_env_files_other_name(from, to) {
            return Ok(false);
        }
        let bytes = self.disk.read(from)?;
        self.keep_before_change(from, &bytes, &bytes)?;

        let hides_the_same = self.stand_ins.lock().prepare_move(from, &bytes, to);
        if !hides_the_same {
            return Ok(false);
        }
        self.keep_before_change(to, &self.read_source(to)?, &bytes)?;
        self.with_stand_ins(to, &bytes)?;
        Ok(true)
    }

    /// Saves the text at `from` as the source `to`, and removes `from`.
    ///
    /// That is how an editor saves, so the text goes through the same checks as a write.
    fn save_as_source(&mut self, from: &Path, to: &Path, mode: u32) -> io::Result<()> {
        let text = self.disk.read(from)?;
        let values_from = match self.stripped_at.get(from) {
            Some(earlier) if is_env_files_other_name(earlier, to) => earlier.clone(),
            _ => to.to_owned(),
        };

        if let Ok(replaced) = self.disk.metadata(to)
            && (!replaced.is_file() || !self.is_source(to))
        {
            self.remove_file(to)?;
        }
        let edit = Edit {
            mode,
            values_from: &values_from,
            ..Edit::new(to, &text)
        };
        self.save(&self.read_source(to)?, &edit)?;

        self.disk.unlink(from, AtFlags::empty())?;
        self.record_save(from, to);
        Ok(())
    }

    /// Renames `from` on the disk, after keeping the values of a source that it replaces.
    fn move_over(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if let Ok(replaced) = self.disk.locate(to) {
            self.keep_before_removal(&replaced, to)?;
        }
        self.move_name(from, to, flags)
    }

    /// Renames `from` on the disk, with no more checks.
    fn move_name(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        let old = self.disk.name_in_folder(from)?;
        let new = self.disk.name_in_folder(to)?;
        let replaced = disk::locate_in(&new.folder, new.name).ok();
        let moved = disk::locate_in(&old.folder, old.name)?;
        self.with_same_content(&moved, || {
            let renamed = renameat_with(old.folder, old.name, new.folder, new.name, flags);
            Ok(renamed?)
        })?;
        self.record_move(from, to, replaced);
        self.note_own_change(&moved);
        Ok(())
    }

    /// Records that the text at `from` was saved at `to`, which the kernel takes for a rename.
    fn record_save(&mut self, from: &Path, to: &Path) {
        let moved = self.nodes().at(from);
        if let Some(node) = moved {
            self.open_files().leave_behind(node);
        }
        let saved = self.disk.locate(to).ok();
        self.record_move(from, to, saved);

        // Under its other names, the node still stands for the file that was at `from`.
        let mut nodes = self.nodes();
        if let Some(name) = nodes.name_at(to)
            && let Some(node) = nodes.at(to)
            && nodes.names_of(node).len() > 1
        {
            nodes.detach(&name);
            self.notices.push(Notice::Gone(name.clone()));
            self.notices.repeat(Notice::Doubtful(name));
        }
        drop(nodes);
        self.note_own_save(to);
    }

    /// Has the node and the stripped files at `from` follow a rename over a `replaced` file.
    fn record_move(&mut self, from: &Path, to: &Path, replaced: Option<File>) {
        let moved = self.nodes().at(from);
        self.note_removed(to, replaced);
        self.note_removed(from, None);

        let mut nodes = self.nodes();
        if let Some(name) = nodes.name_at(to)
            && let Some(node) = moved
        {
            nodes.attach(&name, node);
        }
        drop(nodes);
        self.move_stripped(from, to);
    }

    /// Has the stripped files at and below `from` follow a rename.
    fn move_stripped(&mut self, from: &Path, to: &Path) {
        let moved: Vec<(PathBuf, PathBuf)> = self
            .stripped_at
            .extract_if(|path, _| path.starts_with(from))
            .collect();
        for (path, stripped_at) in moved {
            let new = path_after_move(&path, from, to);
            self.journal.watch_for_covers(&new);
            self.stripped_at.insert(new, stripped_at);
        }
    }
}

/// Returns whether `to` is only another name for the env file at `from`, such as `.env.local`.
fn is_env_files_other_name(from: &Path, to: &Path) -> bool {
    let name = to.file_name().unwrap_or_default();
    let bytes = name.as_encoded_bytes();
    let is_hidden = bytes.starts_with(b".env") || bytes.starts_with(b".dev.vars");

    from.parent() == to.parent()
        && is_env_file(from)
        && is_env_file(to)
        && is_hidden
        && !save::is_temporary_name(name)
        && !git::is_tracked(to)
}
