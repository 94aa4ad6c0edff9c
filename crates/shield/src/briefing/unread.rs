//! Picks, inside the sandbox, the refusals that the model has not been told of.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The most refusals that come with one result.
const MOST_TOLD: usize = 8;

const HEADING: &str = "Since the last tool result, hushgate's shield has stepped in:";

/// Returns the text for those of the `refusals` that come after the number in `last_told`.
///
/// It moves that number on, so that of several hooks at once only one gets each refusal.
pub(super) fn take(refusals: &Path, last_told: &Path) -> Option<String> {
    if refusals.metadata().ok()?.len() == 0 {
        return None;
    }
    let mut cursor = open_locked(last_told).ok()?;
    let mut number = String::new();
    cursor.read_to_string(&mut number).ok()?;
    let told = number.parse().unwrap_or(0);

    let bytes = fs::read(refusals).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let mut unread: Vec<_> = text.split_inclusive('\n').filter_map(numbered).collect();
    unread.retain(|(number, _)| *number > told);

    let (last, _) = unread.last()?;
    // The number only grows, so it covers the old one.
    cursor.write_all_at(last.to_string().as_bytes(), 0).ok()?;
    Some(message(&unread, told))
}

fn open_locked(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    let file = options.open(path)?;
    file.lock()?;
    Ok(file)
}

/// Splits a line into its number and its text, unless it is still being written.
fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, text) = line.strip_suffix('\n')?.split_once(' ')?;
    Some((number.parse().ok()?, text))
}

/// Lists the first few different refusals, and counts the rest. `told` is the number before them.
fn message(unread: &[(u64, &str)], told: u64) -> String {
    let mut message = HEADING.to_owned();
    let mut seen = HashSet::new();
    for (_, text) in unread {
        if seen.insert(text) && seen.len() <= MOST_TOLD {
            message.push_str(&format!("\n- {text}"));
        }
    }

    // The file may have started again since the last look.
    let lost = unread.first().map_or(0, |(first, _)| first - told - 1);
    let more = lost + seen.len().saturating_sub(MOST_TOLD) as u64;
    if more > 0 {
        message.push_str(&format!("\n- It refused {more} more."));
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn take_from(scratch: &Scratch, lines: &str) -> Option<String> {
        let told = take(&scratch.write("refusals", lines), &scratch.path("told"))?;
        Some(told.strip_prefix(HEADING).unwrap().to_owned())
    }

    #[test]
    fn a_refusal_is_told_once_and_again_if_it_happens_again() {
        let scratch = Scratch::new();

        assert_eq!(take_from(&scratch, ""), None);
        assert_eq!(take_from(&scratch, "1 a\n2 a\n3 b").unwrap(), "\n- a");
        assert_eq!(take_from(&scratch, "1 a\n2 a\n3 b"), None);
        let later = take_from(&scratch, "1 a\n2 a\n3 bc\n4 a\n");
        assert_eq!(later.unwrap(), "\n- bc\n- a");
    }

    #[test]
    fn what_does_not_fit_or_was_lost_is_counted() {
        let lines = Vec::from_iter((5..15).map(|number| format!("{number} file {number}\n")));

        let told = take_from(&Scratch::new(), &lines.concat()).unwrap();

        assert!(told.ends_with("- file 12\n- It refused 6 more."), "{told}");
    }
}
