//! Why a view refuses something, and what can be done about it.
//!
//! A program learns of a refusal only as an error's number. The model is told with the tool's
//! result, and the person when the shield ends.

use std::io;
use std::path::Path;

use hushgate_platform::debug;
use hushgate_platform::log::Cause;
use rustix::io::Errno;

use super::View;
use crate::briefing;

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

impl Refusal {
    /// Returns what the model can do about it.
    fn remedy(&self) -> String {
        let remedy = match self {
            Self::Protected => {
                "No command in the shield can change it. Tell the user what to change or to run, \
                 and go on without it."
            }
            Self::NameMatters | Self::LinkedToASource | Self::SourceTooLarge => {
                "Ask the user to do this outside the shield."
            }
            Self::LinkOrPipe => "Use another name, or ask the user to make it outside the shield.",
            Self::DatabaseInUse => "Ask the user to close it there, and then try again.",
            Self::NotExchangeable => "Use plain renames, by way of a third name.",
            Self::SecretInAttribute => {
                "Leave its extended attributes out; its content is not affected."
            }
            Self::BecameASource | Self::ChangedOutside => {
                "Open and read it again, and repeat what you did."
            }
            Self::BadEdit(_) => {
                "The file is as it was. Edit only other lines, and leave each stand-in with its \
                 key and its host; or ask the user to make this change outside the shield."
            }
            Self::NoStandIns(_) | Self::NotKept(_) | Self::NotSaved(_) => {
                "Tell the user this reason, which they must put right outside the shield."
            }
            Self::CutsACopy => {
                "Keep or remove the whole stand-in, or write what you need to a new file."
            }
            Self::Unreadable => "Make it readable with `chmod u+r`, and move it then.",
            Self::CopyNotLinkable { .. } => "Use a symbolic link, or ask the user to link it.",
            Self::CopyNotMovable { .. } => "Leave it where it is, or ask the user to move it.",
            Self::CopyNotCoverable { key } => {
                return format!(
                    "Only the user can do either, the second by restarting the shield with \
                     `--pass {}`.",
                    briefing::word(key)
                );
            }
        };
        remedy.to_owned()
    }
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
        let name = self.short_name(path);
        self.journal.add_refused_write(&name, refusal);
        self.tell_the_model("change", &name, refusal);
    }

    /// Records why the file at `path` is not shown, and returns the error for the agent.
    pub fn refuse_to_show(&self, path: &Path, refusal: Refusal) -> io::Error {
        debug!(
            "refused to show a file",
            path = path,
            reason = Cause(&refusal)
        );
        let name = self.short_name(path);
        self.journal.add_refused_read(&name, &refusal);
        self.tell_the_model("show", &name, &refusal);

        // SQLite takes an I/O error for a sign that the database is corrupt.
        Errno::ACCESS.into()
    }

    fn tell_the_model(&self, verb: &str, name: &str, refusal: &Refusal) {
        let reason = format!("It refused to {verb} `{name}`: {refusal}");
        let snapshot = self.stand_ins.snapshot();
        let bulletin = self.stand_ins.bulletin();
        bulletin.post(snapshot.masker(), &reason, &refusal.remedy());
    }

    fn short_name(&self, path: &Path) -> String {
        self.stand_ins.lock().context().shorten(path)
    }
}
