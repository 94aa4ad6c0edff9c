//! What a person sees before anything is sent. Each line of the guest's text is marked, so that none can pose as ours.

use std::io::{self, Write};

use super::Publication;
use super::commits::Change;
use crate::printable;

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 2 << 20;

impl Publication<'_> {
    pub fn review(&self, out: &mut impl Write) -> io::Result<()> {
        for (number, commit) in self.commits.iter().enumerate() {
            let note = if number < self.present {
                ", already there"
            } else {
                ""
            };
            writeln!(
                out,
                "Commit {:.12}{note}, by {} <{}>",
                commit.id,
                printable(&commit.author),
                printable(&commit.email)
            )?;
            quoted(&commit.message, out)?;
            commit
                .changes
                .iter()
                .filter(|_| number >= self.present)
                .try_for_each(|change| show(change, out))?;
            writeln!(out)?;
        }
        writeln!(out, "Destination:   {}", self.describe())?;
        writeln!(
            out,
            "Target:        {}, branch {}",
            printable(&self.parent),
            printable(&self.target)
        )?;
        match &self.merge_request {
            Some(url) => writeln!(out, "Merge request: {url}, which is open already"),
            None => writeln!(out, "Merge request: {}", printable(&self.title)),
        }
    }
}

fn show(change: &Change, out: &mut impl Write) -> io::Result<()> {
    let origin = change
        .previous_path
        .as_ref()
        .map(|path| format!("{} to ", printable(path)))
        .unwrap_or_default();
    let mode = change.executable.map_or("", |is| {
        if is {
            " (executable)"
        } else {
            " (no longer executable)"
        }
    });
    writeln!(
        out,
        "  {} {origin}{}{mode}",
        change.action,
        printable(&change.path)
    )?;
    match super::as_text(&change.content) {
        Some(text) => quoted(text, out),
        None => writeln!(
            out,
            "    ({} bytes that are not text)",
            change.content.len()
        ),
    }
}

fn quoted(text: &str, out: &mut impl Write) -> io::Result<()> {
    let (mut lines, mut room) = (text.lines().peekable(), MOST_BYTES);
    for _ in 0..MOST_LINES {
        let Some(line) = lines.next_if(|line| line.len() <= room) else {
            break;
        };
        room -= line.len();
        writeln!(out, "    | {}", printable(line))?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(out, "    ({more} more lines are sent but not shown)"),
    }
}
