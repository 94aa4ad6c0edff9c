//! Builds the script that writes a delivery, from the functions in `scripts/write.sh`.
//!
//! Security property: every path and text is quoted as one word, so that none is run as code.

use hushgate_core::quote;
use zeroize::Zeroizing;

/// The way in which a file is written.
#[derive(Clone, Copy, PartialEq)]
pub enum FileMode {
    /// The file may hold values, so only its owner can read it, from its first byte.
    Private,
    /// The file is the user's. It keeps its mode, and a link stays one.
    Unchanged,
}

/// One step of the script. Paths are below the guest's home.
#[derive(Clone, Copy)]
pub enum Step<'s> {
    /// Fails if the file's checksum is not this one, which the survey gave.
    CheckUnchanged { checksum: &'s str },
    /// Replaces the file in one step.
    Write { mode: FileMode, text: &'s [u8] },
    /// Deletes the file, if it exists.
    Remove,
    /// Keeps the `.env` in this folder out of `git add`.
    HideFromGit { folder: &'s str },
    /// Lets direnv load the `.env` in this folder.
    AllowInDirenv { folder: &'s str },
}

/// A script that has values in it, and is wiped when it is dropped.
pub struct Script(Zeroizing<Vec<u8>>);

impl Script {
    /// Starts a script with the definitions of its functions.
    pub fn new() -> Self {
        Self(Zeroizing::new(
            include_bytes!("../../scripts/write.sh").to_vec(),
        ))
    }

    /// Returns the script's text, with the values in it.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }

    /// Adds `steps` for the file at `path`. The first that fails is reported, and ends them.
    pub fn attempt(&mut self, path: &str, steps: &[Step]) {
        let file = path.as_bytes();
        for step in steps {
            match *step {
                Step::CheckUnchanged { checksum } => {
                    self.call("unchanged", &[file, checksum.as_bytes()]);
                }
                Step::Write { mode, text } => match mode {
                    FileMode::Private => self.call("private", &[file, text]),
                    FileMode::Unchanged => self.call("users", &[file, text]),
                },
                Step::Remove => self.call("rm -f --", &[file]),
                Step::HideFromGit { folder } => self.call("ignore", &[folder.as_bytes()]),
                Step::AllowInDirenv { folder } => self.call("approve", &[folder.as_bytes()]),
            }
            self.0.extend(b" && ");
        }
        self.0
            .extend(format!(": || failed {}\n", quote::word(path)).bytes());
    }

    /// Ends the script here with an error, if any step has failed.
    pub fn abort_after_failure(&mut self) {
        self.0.extend(b"$is_well\n");
    }

    /// Ends the script here if any step has failed, but with success, so that its report is read.
    pub fn finish_after_failure(&mut self) {
        self.0.extend(b"$is_well || exit 0\n");
    }

    fn call(&mut self, function: &'static str, arguments: &[&[u8]]) {
        self.0.extend(function.bytes());
        for argument in arguments {
            self.0.push(b' ');
            self.0
                .extend_from_slice(&Zeroizing::new(quote::bytes(argument)));
        }
    }
}
