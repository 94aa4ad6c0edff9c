//! The refusals that the person is told of when the shield ends.
//!
//! The agent learns of a refusal only as an error's number.

use std::io;
use std::path::Path;

use hushgate_platform::debug;
use hushgate_platform::log::Cause;
use rustix::io::Errno;

use super::View;

/// Why a file was not changed, or not shown. The text follows the file's name in a message.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("programs outside the shield run what it holds, so change it outside")]
    Protected,
    #[error("protected files depend on its name")]
    NameMatters,
    #[error("it cannot be a link or a pipe")]
    LinkOrPipe,
    #[error("it is a hard link to a file of secrets")]
    LinkedToASource,
    #[error("SQLite has this database open outside the shield")]
    DatabaseInUse,

    #[error("a file of secrets cannot trade names with another; rename each in turn")]
    NotExchangeable,
    #[error("an extended attribute of it holds a secret")]
    SecretInAttribute,

    #[error("it has got a secret since it was opened; open it again")]
    BecameASource,
    #[error("it is larger than 8 MiB, the limit for a file of secrets")]
    SourceTooLarge,
    #[error("it was changed outside meanwhile")]
    ChangedOutside,
    /// The stand-ins could not be put into a source, for this reason.
    #[error("{0}")]
    NoStandIns(String),
    /// The agent's text of a source cannot get its values back, for this reason.
    #[error("{0}")]
    BadEdit(String),
    #[error("its values cannot be kept: {0}")]
    NotKept(String),
    #[error("it could not be saved: {0}")]
    NotSaved(String),

    #[error("that would cut through a copy of a value")]
    CutsACopy,
    #[error(
        "it holds the value of {key}, and is not a text file that can be shown with a stand-in; \
         use it outside, or add --pass {key}"
    )]
    CopyNotCoverable { key: String },
    #[error("it holds the value of {key}, which cannot be moved there")]
    CopyNotMovable { key: String },
    #[error("it holds the value of {key}, so it cannot get a second name")]
    CopyNotLinkable { key: String },
    #[error("it cannot be moved while it is unreadable")]
    Unreadable,
}

impl View {
    /// Records why the file at `path` is not changed, and returns the error for the agent.
    pub fn refuse_to_change(&self, path: &Path, refusal: Refusal) -> io::Error {
        self.record_failed_change(path, &refusal);
        Errno::PERM.into()
    }

    /// Records why the file at `path` is not changed, where the agent gets an error of its own.
    pub fn record_failed_change(&self, path: &Path, refusal: &Refusal) {
        debug!(
            "refused to change a file",
            path = path,
            reason = Cause(refusal)
        );
        self.journal
            .add_refused_write(&self.short_name(path), refusal);
    }

    /// Records why the file at `path` is not shown, and returns the error for the agent.
    pub fn refuse_to_show(&self, path: &Path, refusal: Refusal) -> io::Error {
        debug!(
            "refused to show a file",
            path = path,
            reason = Cause(&refusal)
        );
        self.journal
            .add_refused_read(&self.short_name(path), &refusal);

        // SQLite takes an I/O error for a sign that the database is corrupt.
        Errno::ACCESS.into()
    }

    fn short_name(&self, path: &Path) -> String {
        self.stand_ins.lock().context().shorten(path)
    }
}
