//! The project as the sandbox sees it: a FUSE file system that this process serves from the real folder.
//!
//! A mount over `.env` cannot be renamed over, and falls away when an editor outside replaces the file. Here each name
//! is judged when it is used, so that neither happens, and a file that appears later is covered from its first byte.
//!
//! Security property: a source is read only with its stand-ins, and a write puts a value only where it was.

mod calls;
mod contents;
mod covers;
mod disk;
mod locks;
mod names;
mod nodes;
mod rules;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use fuser::{Config, Session, SessionACL};
use hushgate_sources::disguise::Shared;

use self::contents::Open;
use self::disk::Disk;
use self::nodes::Nodes;
use self::rules::Rules;

const MOST_REFUSALS: usize = 20;

#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<BTreeSet<String>>>);

impl Refusals {
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).into_iter().collect()
    }
}

/// Paths are the real folder's, and absolute.
struct Project {
    disk: Disk,
    rules: Rules,
    disguise: Shared,
    nodes: Nodes,
    open: HashMap<u64, Open>,
    listings: HashMap<u64, Vec<names::Listed>>,
    next_handle: u64,
    refusals: Refusals,
}

pub struct Served(Arc<Mutex<Project>>);

impl Served {
    /// The kernel may not have told of the last files being closed yet.
    pub fn finish(self) {
        let mut project = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Vec::from_iter(project.open.keys().copied()).into_iter().for_each(|handle| _ = project.release(handle));
    }
}

pub fn serve(
    device: OwnedFd,
    root: &Path,
    directory: &Path,
    disguise: &Shared,
    refusals: &Refusals,
) -> io::Result<Served> {
    let (open, listings, next_handle) = Default::default();
    let (rules, disguise, refusals) = (Rules::new(root, directory, disguise), disguise.clone(), refusals.clone());
    let project = Project {
        disk: Disk::open(root)?,
        nodes: Nodes::new(root),
        rules,
        disguise,
        open,
        listings,
        next_handle,
        refusals,
    };
    let project = Arc::new(Mutex::new(project));
    let session = Session::from_fd(calls::Calls::new(project.clone()), device, SessionACL::All, Config::default())?;
    std::thread::Builder::new().spawn(|| session.run()).map(|_| Served(project))
}

impl Project {
    fn refuse(&self, path: &Path, reason: &str) -> io::Error {
        let name = self.disguise.lock().context().shorten(path);
        let mut refusals = self.refusals.0.lock().unwrap_or_else(PoisonError::into_inner);
        if refusals.len() < MOST_REFUSALS {
            refusals.insert(hushgate_core::quote::printable(&format!("{name}: {reason}")));
        }
        rustix::io::Errno::PERM.into()
    }

    fn new_handle(&mut self) -> u64 {
        self.next_handle += 1;
        self.next_handle
    }
}
