//! Shows a person what will be sent.
//!
//! Each line of the guest's text is marked and made printable, so that none can pose as ours.

use std::io::{self, Write};

use hushgate_core::quote::printable;

use super::Publication;
use super::commits::{Change, Commit};

/// The most lines that are shown of one file or message.
const MOST_LINES: usize = 2000;
/// The most bytes that are shown of one file or message.
const MOST_BYTES: usize = 2 << 20;

impl Publication<'_> {
    /// Writes each commit, the files of the new ones, and where they will go.
    pub fn review(&self, out: &mut impl Write) -> io::Result<()> {
        let (present, new) = self.commits.split_at(self.present);
        for commit in present {
            write_heading(commit, ", already there", out)?;
            writeln!(out)?;
        }
        for commit in new {
            write_heading(commit, "", out)?;
            for change in &commit.changes {
                write_change(change, out)?;
            }
            writeln!(out)?;
        }

        let project = printable(&self.target.project);
        let branch = printable(&self.target.branch);
        writeln!(out, "Destination:   {}", self.describe())?;
        writeln!(out, "Target:        {project}, branch {branch}")?;
        match &self.merge_request {
            Some(url) => writeln!(out, "Merge request: {url}, which is open already"),
            None => writeln!(out, "Merge request: {}", printable(&self.title)),
        }
    }
}

/// Writes a commit's id with a `note`, its author and its message.
fn write_heading(commit: &Commit, note: &str, out: &mut impl Write) -> io::Result<()> {
    let author = printable(&commit.author);
    let email = printable(&commit.email);
    writeln!(
        out,
        "Commit {}{note}, by {author} <{email}>",
        commit.short_id()
    )?;
    write_quoted(&commit.message, out)
}

/// Writes what happens to a file, and its whole new content.
fn write_change(change: &Change, out: &mut impl Write) -> io::Result<()> {
    let moved_from = match &change.previous_path {
        Some(path) => format!("{} to ", printable(path)),
        None => String::new(),
    };
    let mode = match change.executable {
        Some(true) => " (executable)",
        Some(false) => " (no longer executable)",
        None => "",
    };
    writeln!(
        out,
        "  {} {moved_from}{}{mode}",
        change.action,
        printable(&change.path)
    )?;

    match change.text() {
        Some(text) => write_quoted(text, out),
        None => writeln!(
            out,
            "    ({} bytes that are not text)",
            change.content.len()
        ),
    }
}

/// Writes the guest's `text` with a mark before each line, and says how many lines are left out.
fn write_quoted(text: &str, out: &mut impl Write) -> io::Result<()> {
    let mut lines = text.lines().peekable();
    let mut room = MOST_BYTES;
    for _ in 0..MOST_LINES {
        let Some(line) = lines.next_if(|line| line.len() <= room) else {
            break;
        };
        room -= line.len();
        writeln!(out, "    | {}", printable(line))?;
    }

    match lines.count() {
        0 => Ok(()),
        hidden => writeln!(out, "    ({hidden} more lines are sent but not shown)"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::commits::CREATE;
    use super::super::commits::tests::change;
    use super::*;

    fn shown(content: &[u8]) -> String {
        let mut change = change(CREATE, "a");
        change.content = content.to_vec();
        let mut out = Vec::new();
        write_change(&change, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_file_cannot_pose_as_the_review() {
        assert_eq!(
            shown(b"x\rCommit 1\nDestination: \x1b[2J"),
            "  create a\n    | x\\rCommit 1\n    | Destination: \\u{1b}[2J\n"
        );
    }

    #[test]
    fn what_is_not_shown_is_counted() {
        let many_lines = "x\n".repeat(MOST_LINES + 3);
        let long_line = "x".repeat(MOST_BYTES + 1);

        assert!(shown(b"a\0b").ends_with("(3 bytes that are not text)\n"));
        assert!(shown(many_lines.as_bytes()).ends_with("(3 more lines are sent but not shown)\n"));
        assert!(shown(long_line.as_bytes()).ends_with("(1 more lines are sent but not shown)\n"));
    }
}
