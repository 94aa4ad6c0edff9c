//! The project as the sandbox sees it: a FUSE file system that this process serves from the real folder.
//!
//! A mount over `.env` cannot be renamed over, and falls away when an editor outside replaces the file. Here each name
//! is judged when it is used, so that neither happens, and a file that appears later is covered from its first byte.
//!
//! The other folders that the sandbox shows are served in the same way, read-only.
//!
//! Security property: a source is read only with its stand-ins, and a write puts a value only where it was.

mod calls;
mod contents;
mod covers;
mod disk;
mod drafts;
mod locks;
mod moves;
mod names;
mod nature;
mod nodes;
mod notes;
mod rules;
mod sources;
mod take_out;

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use fuser::{Config, Session, SessionACL};
use rustix::io::Errno;

use self::contents::Open;
use self::disk::Disk;
use self::nature::Natures;
use self::nodes::Nodes;
pub use self::notes::Notes;
pub use self::rules::Rules;
use crate::stand_ins::Shared;

/// What the sandbox may do in a view.
pub enum Access {
    /// Change all that the rules do not protect.
    ReadWrite,
    /// Read all that is not `hidden`.
    ReadOnly { hidden: Vec<PathBuf> },
}

/// A folder, and the terms on which it is served.
pub struct View<'v> {
    pub root: &'v Path,
    pub access: Access,
    pub rules: Rules,
}

/// Paths are the real folder's, and absolute.
struct Project {
    disk: Disk,
    access: Access,
    user: u32,
    rules: Rules,
    disguise: Shared,
    nodes: Nodes,
    natures: RefCell<Natures>,
    /// For each file whose values were taken out for a move, where it had them.
    homes: HashMap<PathBuf, PathBuf>,
    open: HashMap<u64, Open>,
    listings: HashMap<u64, Vec<names::Listed>>,
    next_handle: u64,
    notes: Notes,
}

pub struct Served(Arc<Mutex<Project>>);

impl Served {
    /// The kernel may not have told of the last files being closed yet.
    pub fn finish(self) {
        let mut project = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for handle in Vec::from_iter(project.open.keys().copied()) {
            calls::contained(|| _ = project.release(handle));
        }
    }
}

/// Serves `view` on a thread of its own, to the mount that `device` belongs to.
pub fn serve(device: OwnedFd, view: View, disguise: &Shared, notes: &Notes) -> io::Result<Served> {
    let calls = calls::Calls::new(Project {
        disk: Disk::open(view.root)?,
        access: view.access,
        user: rustix::process::geteuid().as_raw(),
        rules: view.rules,
        disguise: disguise.clone(),
        nodes: Nodes::new(view.root),
        natures: RefCell::default(),
        homes: HashMap::new(),
        open: HashMap::new(),
        listings: HashMap::new(),
        next_handle: 0,
        notes: notes.clone(),
    });
    let served = Served(calls.shared_project());
    let session = Session::from_fd(calls, device, SessionACL::All, Config::default())?;
    std::thread::Builder::new().spawn(|| session.run())?;
    Ok(served)
}

impl Project {
    /// Notes why the file at `path` is not changed, and returns the error for that.
    fn refuse(&self, path: &Path, reason: &str) -> io::Error {
        self.notes
            .refused_write(&self.disguise.lock().context().shorten(path), reason);
        Errno::PERM.into()
    }

    /// Notes why the file at `path` is not shown, and returns the error for that.
    fn refuse_to_show(&self, path: &Path, reason: &str) -> io::Error {
        self.notes
            .refused_read(&self.disguise.lock().context().shorten(path), reason);
        // SQLite takes an I/O error for a sign that the database is corrupt.
        Errno::ACCESS.into()
    }

    fn new_handle(&mut self) -> u64 {
        self.next_handle += 1;
        self.next_handle
    }
}
