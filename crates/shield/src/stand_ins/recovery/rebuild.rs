//! Adds the line of a missing value to its file, with the stand-in in it.

use std::ops::Range;
use std::path::Path;

use hushgate_formats::dotenv::EntryKind;
use hushgate_formats::env_file::EnvFile;
use hushgate_formats::holds;
use hushgate_formats::spans::{line_around, replaced};
use hushgate_inventory::kept::{KeptValue, is_placeholder};
use hushgate_redact::stand_in;

use super::Remedy;

/// The credential files in which each line stands for itself.
const LISTS: [&str; 3] = [".npmrc", ".pgpass", ".git-credentials"];

/// A text to which a stand-in was added.
pub(super) struct Rebuilt {
    pub(super) text: Vec<u8>,
    /// How it was added.
    pub(super) remedy: Remedy,
}

impl Rebuilt {
    pub(super) fn put_back(text: Vec<u8>) -> Self {
        Self {
            text,
            remedy: Remedy::PutBack,
        }
    }
}

/// Returns an env file's `text` with the entry that `value` had in the `earlier` one.
///
/// It takes the place of a blank or a placeholder. Beside any other value it becomes a comment.
pub(super) fn with_entry(text: &[u8], earlier: &[u8], value: &KeptValue) -> Rebuilt {
    let old_file = EnvFile::parse(earlier);
    let Some(old) = old_file.entry(&value.range()) else {
        return Rebuilt::put_back(appended(
            text,
            &earlier[line_around(earlier, &value.range())],
        ));
    };
    let line = &earlier[line_around(earlier, &old.span)];

    let file = EnvFile::parse(text);
    let current = match file.assignments_of(&value.key).last() {
        Some(current) if old.kind == EntryKind::Assignment => current,
        _ => return Rebuilt::put_back(appended(text, line)),
    };

    let raw = current.value.raw();
    let old_value = &earlier[old.span.clone()];
    let is_cut_short = stand_in::is_in(raw)
        && old_value.starts_with(&text[current.span.clone()])
        && current.span.len() < old.span.len();
    if is_placeholder(raw) || is_cut_short {
        return Rebuilt::put_back(replaced(text, vec![(current.span.clone(), old_value)]).to_vec());
    }
    Rebuilt {
        text: appended(text, &[b"# ", line.trim_ascii()].concat()),
        remedy: Remedy::AsComment,
    }
}

/// Returns a credential file's `text` with the line that `value` had, if a line is enough there.
pub(super) fn with_line(
    path: &Path,
    text: &[u8],
    earlier: &[u8],
    value: &KeptValue,
) -> Option<Rebuilt> {
    if !LISTS.iter().any(|name| path.ends_with(name)) {
        return None;
    }
    let line = &earlier[line_around(earlier, &value.range())];
    Some(Rebuilt::put_back(appended(text, line)))
}

/// Returns `text` with a `line` of the `earlier` one, after the line that it followed there.
///
/// Returns `None` unless `text` has that line exactly once.
pub(super) fn with_line_in_place(
    text: &[u8],
    earlier: &[u8],
    line: &Range<usize>,
) -> Option<Vec<u8>> {
    let end_of_previous = line.start.checked_sub(1)?;
    let previous = line_around(earlier, &(end_of_previous..end_of_previous));
    let previous = &earlier[previous.start..line.start];

    let mut ends = Vec::new();
    let mut end = 0;
    for other in text.split_inclusive(|&byte| byte == b'\n') {
        end += other.len();
        if other == previous {
            ends.push(end);
        }
    }
    let [end] = ends[..] else {
        return None;
    };
    Some([&text[..end], &earlier[line.clone()], b"\n", &text[end..]].concat())
}

/// Returns `text` with `line` at its end, and with the line ends that it uses.
pub(super) fn appended(text: &[u8], line: &[u8]) -> Vec<u8> {
    let line_end: &[u8] = if holds(text, b"\r\n") { b"\r\n" } else { b"\n" };
    let gap = if text.is_empty() || text.ends_with(b"\n") {
        b""
    } else {
        line_end
    };
    [text, gap, line.trim_ascii(), line_end].concat()
}

#[cfg(test)]
mod tests {
    use hushgate_inventory::kept::OnDisk;

    use super::*;

    #[test]
    fn only_a_blank_or_a_placeholder_gives_way() {
        let value = KeptValue {
            key: "KEY".to_owned(),
            stand_in: "HUSHFAKE".to_owned(),
            on_disk: OnDisk::Stored,
            text: String::new(),
            start: 16,
            is_weak: false,
            was_hidden: true,
            absence: None,
            is_in_text: false,
            round: 0,
        };
        for (text, expected) in [
            ("A=1", "A=1\nexport KEY='HUSHFAKE'\n"),
            ("KEY=\r\nA=1\r\n", "KEY='HUSHFAKE'\r\nA=1\r\n"),
            ("KEY=your-key-here # note\n", "KEY='HUSHFAKE' # note\n"),
            ("KEY=<your key>\n", "KEY='HUSHFAKE'\n"),
            ("KEY='HUSHFAKE", "KEY='HUSHFAKE'"),
            ("KEY=new\r\n", "KEY=new\r\n# export KEY='HUSHFAKE'\r\n"),
        ] {
            let rebuilt = with_entry(text.as_bytes(), b"B=2\nexport KEY='HUSHFAKE'\n", &value);
            assert_eq!(String::from_utf8(rebuilt.text).unwrap(), expected);
        }
    }
}
