//! Chooses the helper's calls, and answers them as if each made the change that it tells of.
//!
//! The kernel makes only a name that is absent, and removes only one that is there. So the helper's
//! lookup of a new name finds nothing, and that of a removed name finds a *ghost*. The kernel keeps
//! neither answer, and holds the folder's lock until the call is over.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use fuser::FileType;
use rustix::io::Errno;

use super::helper::{Call, Helper};
use super::{Due, Echo};
use crate::view::attributes::{Described, Effort};
use crate::view::changes::SHORT_WHILE;
use crate::view::lookup::{Entry, Lookup};
use crate::view::nodes::{Known, Name, ROOT};
use crate::view::{View, lock};

/// The ghost folder in which a file that has lost its last name is removed once more.
const GRAVEYARD: &str = ".hushgate-removed";

/// The first of the numbers that ghosts get.
const FIRST_GHOST: u64 = 0xffff_0000_0000_0000;

/// The bits of a mode that let someone run the file.
const EXECUTABLE: u32 = 0o111;

/// What one of the helper's calls is about.
#[derive(Clone)]
enum Subject {
    Name(Name),
    /// A node that has no name.
    Node(u64),
    /// A name in a folder that has none.
    InRemoved(u64),
    /// A path, which is looked up as it is.
    Path,
}

/// One call for the helper to make.
#[derive(Clone)]
pub struct Step {
    call: Call,
    /// The path below the top folder.
    path: PathBuf,
    subject: Subject,
    /// Whether the helper's lookup has found what it may remove.
    is_ghost_found: bool,
}

/// What the helper is doing.
#[derive(Default)]
pub struct Pretence {
    /// The helper's process, or zero while it makes no call.
    caller: AtomicU32,
    step: Mutex<Option<Step>>,
    ghosts: AtomicU64,
}

impl Step {
    /// Tells whether it removes something.
    pub fn is_removal(&self) -> bool {
        matches!(self.call, Call::Unlink | Call::RemoveFolder)
    }
}

impl Pretence {
    /// Tells whether a call from the process `caller` is the helper's.
    pub fn is_helper(&self, caller: u32) -> bool {
        caller != 0 && caller == self.caller.load(Ordering::SeqCst)
    }

    /// Has `helper` take one `step`, and tells whether it could.
    pub fn perform(&self, helper: &mut Helper, step: Step) -> io::Result<bool> {
        *lock(&self.step) = Some(step.clone());
        self.caller.store(helper.id(), Ordering::SeqCst);
        let made = helper.make(step.call, &step.path);
        // It may still be at work, and its calls must stay harmless to the last.
        if made.is_err() {
            helper.end();
        }
        self.caller.store(0, Ordering::SeqCst);
        made
    }

    /// Answers a lookup of the helper.
    pub fn look_up(&self, view: &View, parent: u64, text: &OsStr) -> io::Result<Lookup> {
        let step = lock(&self.step).clone().ok_or(Errno::PERM)?;
        let name = Name::new(parent, text);
        let kind = match step.call {
            Call::RemoveFolder => FileType::Directory,
            _ => FileType::RegularFile,
        };

        let ghost = match (step.subject, step.call) {
            (Subject::Path, _) => return view.look_up(parent, text, Effort::Full),
            (Subject::Node(_) | Subject::InRemoved(_), _) if parent == ROOT => {
                return Ok(Lookup::Found(self.ghost(view, FileType::Directory)));
            }
            (Subject::Node(node), _) => view.entry_of_removed(node)?,
            (Subject::InRemoved(folder), _) if parent == folder => self.ghost(view, kind),
            (Subject::InRemoved(folder), _) => {
                return view.entry_of_removed(folder).map(Lookup::Found);
            }
            (Subject::Name(own), Call::Make(_)) if own == name && !view.is_open_as(&name) => {
                return Ok(Lookup::Absent(Duration::ZERO));
            }
            (Subject::Name(own), Call::Unlink | Call::RemoveFolder) if own == name => {
                self.ghost(view, kind)
            }
            (Subject::Name(_), _) => return view.look_up(parent, text, Effort::Least),
        };
        if let Some(step) = &mut *lock(&self.step) {
            step.is_ghost_found = true;
        }
        Ok(Lookup::Found(ghost))
    }

    /// Answers the helper's call to make a name with what has that name already.
    pub fn make(&self, view: &View, parent: u64, text: &OsStr) -> io::Result<Entry> {
        match view.look_up(parent, text, Effort::Least)? {
            Lookup::Found(entry) => Ok(entry),
            Lookup::Absent(_) => Err(Errno::NOENT.into()),
        }
    }

    /// Answers the helper's call to remove a name. The kernel must not take a real file for gone.
    pub fn remove(&self) -> io::Result<()> {
        match &*lock(&self.step) {
            Some(step) if step.is_ghost_found => Ok(()),
            _ => Err(Errno::PERM.into()),
        }
    }

    fn ghost(&self, view: &View, kind: FileType) -> Entry {
        let node = FIRST_GHOST + self.ghosts.fetch_add(1, Ordering::Relaxed);
        Entry {
            node,
            described: Described {
                attributes: view.blank_attributes(node, kind),
                lifetime: SHORT_WHILE,
                is_source: false,
            },
            lifetime: Duration::ZERO,
        }
    }
}

impl View {
    /// Lists the calls that raise the events which are `due`.
    pub fn steps_for(&self, due: &Due) -> Vec<Step> {
        match due {
            Due::Name(name, echo) => self.steps_for_name(name, *echo).unwrap_or_default(),
            Due::EndOf(node) => Vec::from_iter(self.step_for_end(*node)),
            Due::Visit(path) => Vec::from_iter(self.disk.below_root(path).map(|below| Step {
                call: Call::Visit,
                path: below.to_owned(),
                subject: Subject::Path,
                is_ghost_found: false,
            })),
        }
    }

    fn steps_for_name(&self, name: &Name, echo: Echo) -> Option<Vec<Step>> {
        let path = self.nodes().path_of(name);
        let Some(path) = path else {
            self.kind_of_removed(name.folder)
                .ok()
                .filter(|_| echo.is_removed)?;
            return Some(vec![Step {
                call: removal(echo.was_a_folder),
                path: grave_of(name.folder).join(&*name.text),
                subject: Subject::InRemoved(name.folder),
                is_ghost_found: false,
            }]);
        };

        let found = self.disk.metadata(&path).ok();
        let mut calls = Vec::new();
        if echo.is_removed && (found.is_none() || (echo.was_a_folder && echo.is_made)) {
            calls.push(removal(echo.was_a_folder));
        }
        if let Some(found) = found {
            // A program cannot be started while it is open for writing.
            let may_open = found.is_file() && found.mode() & EXECUTABLE == 0;
            calls.extend(echo.is_made.then_some(Call::Make(found.mode())));
            calls.extend(echo.is_written.then_some(Call::Write));
            calls.extend(echo.is_touched.then_some(Call::Touch));
            calls.extend((echo.is_closed && may_open).then_some(Call::Close));
        }

        let below = self.disk.below_root(&path).ok()?;
        let steps = calls.into_iter().map(|call| Step {
            call,
            path: below.to_owned(),
            subject: Subject::Name(name.clone()),
            is_ghost_found: false,
        });
        Some(steps.collect())
    }

    /// Returns the call that ends a node, unless the kernel has forgotten it or its file lives on.
    fn step_for_end(&self, node: u64) -> Option<Step> {
        let kind = self.kind_of_removed(node).ok()?;
        Some(Step {
            call: removal(kind == FileType::Directory),
            path: grave_of(node),
            subject: Subject::Node(node),
            is_ghost_found: false,
        })
    }

    /// Returns the type of a node whose file has no name any more.
    fn kind_of_removed(&self, node: u64) -> io::Result<FileType> {
        let held = self.open_files().file_of(node);
        let has_names = held.is_some_and(|file| file.metadata().is_ok_and(|it| it.nlink() > 0));

        let mut nodes = self.nodes();
        let is_named = node == ROOT || !nodes.names_of(node).is_empty();
        let node = nodes.get(node)?;
        // The number may have gone to a folder that has only moved.
        if has_names || is_named || (node.kind == FileType::Directory && !node.is_retired) {
            return Err(Errno::EXIST.into());
        }
        Ok(node.kind)
    }

    /// Returns an entry that leads to a node whose file has no name any more.
    fn entry_of_removed(&self, node: u64) -> io::Result<Entry> {
        let kind = self.kind_of_removed(node)?;
        // The kernel cuts an open file's pages to the length that it is told.
        let is_open = self.open_files().is_open(node);
        let attributes = if is_open {
            self.attributes(node, Effort::Least)?.attributes
        } else {
            self.blank_attributes(node, kind)
        };

        let mut nodes = self.nodes();
        nodes.count_lookup(node)?;
        nodes.get(node)?.is_retired = true;
        Ok(Entry {
            node,
            described: Described {
                attributes,
                lifetime: Duration::ZERO,
                is_source: false,
            },
            lifetime: Duration::ZERO,
        })
    }

    /// Tells whether the sandbox has the file at `name` open.
    ///
    /// If the kernel took the name for absent, `/proc` would show that file as deleted.
    fn is_open_as(&self, name: &Name) -> bool {
        let known = self.nodes().known(name);
        matches!(known, Known::Node(node) if self.open_files().is_open(node))
    }
}

/// Returns the path at which the helper finds a node that has no name.
fn grave_of(node: u64) -> PathBuf {
    Path::new(GRAVEYARD).join(node.to_string())
}

fn removal(is_a_folder: bool) -> Call {
    if is_a_folder {
        Call::RemoveFolder
    } else {
        Call::Unlink
    }
}
