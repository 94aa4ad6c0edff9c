//! A view of a made-up project, which tests call as the kernel would, with nothing mounted.

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{OFlags, RenameFlags};
use rustix::io::Errno;

use super::attributes::Effort;
use super::lookup::{Entry, Lookup};
use super::nodes::ROOT;
use super::{Access, Journal, KnownPaths, PathRules, Terms, View};
use crate::sandbox::inputs::read_sources;
use crate::scratch::{Scratch, made_up_value};
use crate::stand_ins::Environment;

/// Returns the value of `API_KEY`.
pub fn value() -> String {
    made_up_value(1)
}

/// Returns the text of an env file that sets `API_KEY`.
pub fn env_text() -> String {
    format!("API_KEY={}\n", value())
}

/// Returns a text with a copy of that value.
pub fn log_text() -> String {
    format!("token: {}\ndone\n", value())
}

/// Returns the number of the error that the agent gets from a call that must fail.
#[track_caller]
pub fn errno<T>(outcome: io::Result<T>) -> Errno {
    match outcome {
        Ok(_) => panic!("the call succeeded"),
        Err(error) => Errno::from_io_error(&error).unwrap(),
    }
}

/// A project and its view. Names are relative to the project.
pub struct Fixture {
    pub view: View,
    scratch: Scratch,
}

impl Fixture {
    /// Starts a shield in a project with these files, each of which is a name and a text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        for (name, text) in files {
            scratch.write(&format!("project/{name}"), text);
        }

        let root = scratch.path("project");
        let projects = [root.clone()];
        let mut stand_ins = scratch.stand_ins();
        let mut sources = read_sources(&scratch.context(), &mut stand_ins, &projects, Vec::new());
        stand_ins
            .begin(&mut Environment::new(), &mut sources)
            .unwrap();

        let agent_files = [".claude", ".github/hooks"];
        let terms = Terms {
            rules: PathRules::new(&root, &root, &agent_files, &KnownPaths::of(&stand_ins)),
            access: Access::ReadWrite,
            root,
        };
        let view = View::new(terms, &stand_ins.share(), &Journal::default()).unwrap();
        Self { view, scratch }
    }

    /// Returns the real path of a file.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path("project").join(name)
    }

    /// Reads a file as a person outside the sandbox does.
    pub fn on_disk(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Looks up a file, and each folder on the way to it.
    pub fn entry(&self, name: &str) -> io::Result<Entry> {
        let path = Path::new(name);
        let folder = self.folder_of(name)?;
        match self
            .view
            .look_up(folder, path.file_name().unwrap(), Effort::Full)?
        {
            Lookup::Found(entry) => Ok(entry),
            Lookup::Absent(_) => Err(Errno::NOENT.into()),
        }
    }

    /// Looks a file up, and returns its node.
    pub fn node(&self, name: &str) -> io::Result<u64> {
        Ok(self.entry(name)?.node)
    }

    fn folder_of(&self, name: &str) -> io::Result<u64> {
        match name.rsplit_once('/') {
            Some((folder, _)) => self.node(folder),
            None => Ok(ROOT),
        }
    }

    /// Opens a file, and returns its handle.
    pub fn open(&mut self, name: &str, flags: OFlags) -> io::Result<u64> {
        let node = self.node(name)?;
        Ok(self.view.open(node, flags)?.handle)
    }

    /// Reads a short file as the agent does.
    pub fn read(&mut self, name: &str) -> io::Result<String> {
        let handle = self.open(name, OFlags::RDONLY)?;
        let bytes = self.view.read(handle, 0, 4096)?;
        self.view.release(handle)?;
        Ok(String::from_utf8(bytes).unwrap())
    }

    /// Makes or replaces a file as the agent does.
    pub fn write(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.folder_of(name)?;
        let flags = OFlags::WRONLY | OFlags::TRUNC;
        let handle = self
            .view
            .create(&self.path(name), flags, 0o644)?
            .opened
            .handle;
        self.view.take_in_changes();
        self.view.write(handle, 0, text.as_bytes())?;
        self.view.take_in_changes();
        self.view.release(handle)
    }

    /// Renames a file or a folder as the agent does.
    pub fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        self.node(from)?;
        self.folder_of(to)?;
        let _ = self.node(to);
        self.view
            .rename(&self.path(from), &self.path(to), RenameFlags::empty())
    }

    /// Returns the refused writes that the person would be told of.
    pub fn refused_writes(&self) -> Vec<String> {
        Vec::from_iter(self.view.journal.take().refused_writes)
    }
}
