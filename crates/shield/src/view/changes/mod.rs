//! Keeps the kernel's caches true while the disk is changed from outside.
//!
//! The kernel may keep what it learns of a folder only while that is watched. Each name that
//! inotify reports is compared with the disk, and [`notices`] tells the kernel what has changed.
//! An open or a lock first takes in all changes so far, and is answered after their notices. Other
//! calls never reach this process, and see a change once the watching thread has passed it on.
//!
//! Security property: when a value is learnt, the kernel drops its pages of every open file. Those
//! of any other file are dropped when it is opened.

mod batch;
mod notices;
mod own;
mod patrol;
#[cfg(test)]
mod tests;
mod watches;
mod working_folders;

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::path::Path;
use std::time::Duration;

use hushgate_platform::debug;
use rustix::fs::inotify::ReadFlags;

use self::batch::{Batch, Change};
pub use self::notices::{Notice, Notices, pause_notices};
pub use self::own::OwnChanges;
pub use self::patrol::PATROL_EVERY;
use self::watches::NoWatch;
pub use self::watches::{Watch, Watches};
pub use self::working_folders::WorkingFolders;
use super::echo::{Due, Echo};
use super::journal::Slowness;
use super::nodes::{Known, Name, Nodes};
use super::stamp::Stamp;
use super::{View, lock};

/// How long the kernel may keep what it will be told the changes of.
const WHILE_WATCHED: Duration = Duration::from_secs(24 * 60 * 60);

/// How long it may keep what seldom changes, and may do so unreported.
pub const SHORT_WHILE: Duration = Duration::from_secs(1);

/// How many files that are open for writing outside are remembered.
const MOST_UNCLOSED: usize = 10_000;

/// What is remembered from one batch of changes to the next.
#[derive(Default)]
pub struct Tracker {
    /// The version of the values that the pages of open files were last dropped for.
    values_version: u64,
    /// The files that were changed outside, and have not been closed since.
    unclosed: HashSet<Name>,
}

/// A name that has changed, and what the disk has there now.
struct Finding<'f> {
    change: &'f Change,
    found: Option<Metadata>,
    /// What the kernel had been told of it.
    known: Known,
}

impl View {
    /// Returns how long the kernel may keep what it learns in a folder with this `watch`.
    pub fn lifetime_under(&self, watch: Watch) -> Duration {
        match watch {
            Watch::On(_) => WHILE_WATCHED,
            Watch::Remote if self.is_read_only() => SHORT_WHILE,
            Watch::Untried | Watch::Missing | Watch::Remote => Duration::ZERO,
        }
    }

    /// Watches the `folder` of a node, or else records why the kernel may keep nothing of it.
    pub fn watch(&self, nodes: &mut Nodes, node: u64, folder: &File) {
        let others =
            nodes.watch_count() - usize::from(matches!(nodes.watch_of(node), Watch::On(_)));
        let watch = match self.watches.add(folder, others) {
            Ok(watch) => Watch::On(watch),
            Err(NoWatch::RunOut) => {
                self.journal.tell_once(Slowness::NoWatchesLeft);
                Watch::Missing
            }
            Err(NoWatch::Remote) => {
                if !self.is_read_only() {
                    self.journal.tell_once(Slowness::RemoteFileSystem);
                }
                Watch::Remote
            }
            Err(NoWatch::Unreadable) => Watch::Missing,
        };
        nodes.set_watch(node, watch);
    }

    /// Queues the notices for all that has changed on the disk, or has been learnt, so far.
    pub fn take_in_changes(&self) {
        let mut tracker = lock(&self.tracker);
        let own = std::mem::take(&mut *lock(&self.own_changes));
        let events = self.watches.take_events();

        if !events.is_empty() {
            let mut batch = Batch::of(events, &self.nodes());
            if batch.has_overflowed {
                self.journal.tell_once(Slowness::Overflow);
                self.add_all_that_is_known(&mut batch);
            }
            self.take_in(&batch, &own, &mut tracker);
        }

        drop(tracker);
        self.take_in_values();
    }

    /// Queues the notices that drop the pages of all open files, if a value has been learnt.
    pub fn take_in_values(&self) {
        let mut tracker = lock(&self.tracker);
        let version = self.stand_ins.values_version();
        if std::mem::replace(&mut tracker.values_version, version) != version {
            let open = self.open_files().nodes();
            for node in open {
                self.notices.push(Notice::Pages(node));
            }
        }
    }

    /// Has the kernel and the sandbox's watchers learn that a node has lost a name outside.
    pub fn note_lost_name(&self, nodes: &mut Nodes, node: u64) {
        self.notices.drop_attributes(node);
        // A folder may only have moved. If it is gone, its watch tells.
        if nodes.names_of(node).is_empty() && nodes.folder(node).is_none() {
            self.echoes.push_end_of(node);
        }
    }

    /// Has the kernel ask again for all that is in the folder of a node, whose mode has changed.
    pub fn doubt_entries_of(&self, folder: u64) {
        let nodes = self.nodes();
        self.notices.push(Notice::Pages(folder));
        for name in nodes.names_in(folder) {
            if let Known::Node(node) = nodes.known(&name) {
                self.notices.drop_attributes(node);
            }
            self.notices.push(Notice::Doubtful(name));
        }
    }

    fn take_in(&self, batch: &Batch, own: &OwnChanges, tracker: &mut Tracker) {
        for &folder in &batch.gone_folders {
            self.retire_folder(folder);
        }
        for &folder in &batch.changed_folders {
            self.take_in_folder(folder, own);
        }

        let mut relisted = HashSet::new();
        let mut arrived = Vec::new();
        for change in &batch.changes {
            let Some(finding) = self.compare(change, own) else {
                continue;
            };
            if change.is_of_a_name() && relisted.insert(change.name.folder) {
                self.relist(change.name.folder);
            }
            self.echo(&finding, tracker);
            arrived.extend(finding.found.map(|found| (change, found, finding.known)));
        }

        // This comes last, since a folder can take its new name only after it has lost the old one.
        for (change, found, known) in arrived {
            self.take_in_arrival(change, &found, known);
        }

        // Watchers learn of a folder's end after that of the files in it.
        for &folder in &batch.gone_folders {
            self.echoes.push_in_turn(Due::EndOf(folder));
        }
        if batch.changes.iter().any(Change::takes_a_folder_away) {
            self.find_working_folders();
        }
    }

    /// Compares a name with the disk, and queues the notices for it.
    ///
    /// It returns `None` if the kernel knows of the change, as it does of the sandbox's own.
    fn compare<'c>(&self, change: &'c Change, own: &OwnChanges) -> Option<Finding<'c>> {
        let name = &change.name;
        let mut nodes = self.nodes();
        let known = nodes.known(name);
        if own.explains(change, known) {
            return None;
        }
        let path = nodes.path_of(name);
        let found = path.as_ref().and_then(|path| self.disk.metadata(path).ok());

        let is_right = match (known, &found) {
            (Known::Node(node), Some(found)) => nodes.is_same(node, found),
            (Known::Node(_), None) | (Known::Absent, Some(_)) => false,
            (Known::Nothing, _) | (Known::Absent, None) => true,
        };
        let node = match (known, &found) {
            (Known::Node(node), _) if is_right => Some(node),
            (_, Some(found)) => nodes.of_file(found),
            (_, None) => None,
        };
        if is_right
            && let Some(path) = &path
            && own.has_left(path, found.as_ref())
        {
            // The sandbox may have changed a file that had only just come from outside.
            if change.is_of_a_name() && !own.has_changed_name(name, path) {
                self.relist(name.folder);
            }
            if let (Some(Ok(node)), Some(found)) = (node.map(|node| nodes.get(node)), &found) {
                node.told = Stamp::of(found);
            }
            return None;
        }

        if !is_right {
            // Its watch ends only once nothing has it open.
            if let Known::Node(old) = known
                && change.removes_a_folder()
                && let Ok(old) = nodes.get(old)
            {
                old.is_retired = true;
            }
            self.withdraw(&mut nodes, name);
        }
        let mut has_changed = !is_right || change.is_certain();
        if let (Some(node), Some(found)) = (node, &found) {
            has_changed |= nodes
                .get(node)
                .is_ok_and(|node| node.told != Stamp::of(found));
            if has_changed {
                self.outdate(&mut nodes, node, change, found);
            }
        }
        if has_changed {
            self.notices.repeat(Notice::Doubtful(name.clone()));
        }
        Some(Finding {
            change,
            found,
            known,
        })
    }

    /// Has the kernel drop its list of the folder of a node.
    fn relist(&self, folder: u64) {
        self.notices.push(Notice::Pages(folder));
        self.notices.repeat(Notice::Pages(folder));
    }

    /// Takes back what the kernel has been told of `name`.
    fn withdraw(&self, nodes: &mut Nodes, name: &Name) {
        match nodes.detach(name) {
            Some(node) => {
                self.notices.push(Notice::Gone(name.clone()));
                self.note_lost_name(nodes, node);
            }
            None => self.notices.push(Notice::Changed(name.clone())),
        }
    }

    /// Has the kernel drop what it knows of a node, whose file is as it was `found` by now.
    fn outdate(&self, nodes: &mut Nodes, node: u64, change: &Change, found: &Metadata) {
        self.notices.drop_attributes(node);
        self.notices.repeat(Notice::Attributes(node));
        if found.is_dir() || change.flags == ReadFlags::ATTRIB {
            return;
        }
        nodes.drop_pages(node);
        self.revoke_clearance(found);
        if found.is_symlink() || self.open_files().is_open(node) {
            self.notices.push(Notice::Pages(node));
        }
    }

    /// Follows a file that has come to a name or has been written, and learns a source's values.
    fn take_in_arrival(&self, change: &Change, found: &Metadata, known: Known) {
        let name = &change.name;
        let mut nodes = self.nodes();
        let Some(path) = nodes.path_of(name) else {
            return;
        };
        if change.flags.contains(ReadFlags::MOVED_TO)
            && nodes.known(name) == Known::Nothing
            && let Some(node) = self.node_to_share(&mut nodes, name, &path, found)
        {
            nodes.attach(name, node);
        }
        drop(nodes);

        // Beside the folders that it shows, this view watches all of those above them.
        let is_shown = !self.is_read_only() || known != Known::Nothing;
        if change.is_complete() && is_shown && found.is_file() {
            self.learn_from(&path);
        }
    }

    /// Learns the values of the file at `path`, if that is a source.
    fn learn_from(&self, path: &Path) {
        if !self.is_hidden(path)
            && self.is_named_like_a_source(path)
            && let Some(bytes) = self.read_changed(path)
            && self.stand_ins.view(path, &bytes).is_err()
        {
            debug!("could not learn from a source that changed", path = path);
        }
    }

    /// Has the watchers in the sandbox learn of a change from outside.
    fn echo(&self, finding: &Finding, tracker: &mut Tracker) {
        let change = finding.change;
        let name = &change.name;
        if self.is_read_only() && finding.known == Known::Nothing {
            let mut nodes = self.nodes();
            if !nodes.folder(name.folder).is_some_and(|it| it.is_listed) {
                return;
            }
        }

        let was_unclosed = tracker.unclosed.remove(name);
        let mut echo = Echo::default();
        match &finding.found {
            Some(found) => {
                echo = change.echo_for(found, was_unclosed);
                if found.is_file() && !echo.is_closed && (change.is_certain() || was_unclosed) {
                    if tracker.unclosed.len() >= MOST_UNCLOSED {
                        tracker.unclosed.clear();
                    }
                    tracker.unclosed.insert(name.clone());
                }
            }
            None => {
                let was_known = matches!(finding.known, Known::Node(_));
                echo.is_removed = was_known || change.removes_an_old_name();
                echo.was_a_folder = change.is_of_a_folder;
            }
        }
        self.echoes.push(name, echo);
    }

    /// Takes in a change to the attributes of a node's folder.
    fn take_in_folder(&self, folder: u64, own: &OwnChanges) {
        if let Ok(reached) = self.reach(folder)
            && !own.has_left(&reached.path, Some(&reached.found))
        {
            let stamp = Stamp::of(&reached.found);
            let is_as_told = self.nodes().get(folder).is_ok_and(|it| it.told == stamp);
            self.notices.push(Notice::Pages(folder));
            self.notices.repeat(Notice::Attributes(folder));
            if !is_as_told {
                self.doubt_entries_of(folder);
            }
        }
    }

    /// Takes its name from a node whose folder is gone. The next may have the same number.
    fn retire_folder(&self, folder: u64) {
        let mut nodes = self.nodes();
        nodes.set_watch(folder, Watch::Missing);
        if let Ok(node) = nodes.get(folder) {
            node.is_retired = true;
        }
        for name in nodes.names_of(folder).to_vec() {
            self.withdraw(&mut nodes, &name);
        }
        self.notices.push(Notice::Pages(folder));
    }

    /// Has each name that the kernel knows compared with the disk, because events were lost.
    fn add_all_that_is_known(&self, batch: &mut Batch) {
        let watched = self.nodes().watched();
        for folder in watched {
            let reached = self.reach(folder);
            let mut nodes = self.nodes();
            // Its watch is gone if the folder was removed, and made again with the same number.
            match reached {
                Ok(reached) => self.watch(&mut nodes, folder, &reached.file),
                Err(_) => batch.gone_folders.push(folder),
            }
            batch.changed_folders.push(folder);
            for name in nodes.names_in(folder) {
                batch.add(name, ReadFlags::QUEUE_OVERFLOW);
            }
        }
    }
}
