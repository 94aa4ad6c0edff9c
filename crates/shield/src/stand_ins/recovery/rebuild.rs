//! Adds the line of a missing value to its file, with the stand-in in it.

use std::path::Path;

use hushgate_formats::dotenv::EntryKind;
use hushgate_formats::env_file::EnvFile;
use hushgate_formats::holds;
use hushgate_formats::spans::{line_around, replaced};
use hushgate_inventory::kept::{KeptValue, is_placeholder};
use hushgate_redact::stand_in;

use super::Remedy;

/// In these, each line stands for itself.
const LISTS: [&str; 3] = [".npmrc", ".pgpass", ".git-credentials"];

/// Returns `text` with `line` at its end, and the line ends that it uses.
fn appended(text: &[u8], line: &[u8]) -> Vec<u8> {
    let line_end: &[u8] = if holds(text, b"\r\n") { b"\r\n" } else { b"\n" };
    let gap = if text.is_empty() || text.ends_with(b"\n") {
        b""
    } else {
        line_end
    };
    [text, gap, line.trim_ascii(), line_end].concat()
}

/// Returns an env file's `text` with the entry that `value` had in the `earlier` one.
///
/// It takes the place of a blank or a placeholder. Beside any other value it becomes a comment.
pub fn with_entry(text: &[u8], earlier: &[u8], value: &KeptValue) -> (Vec<u8>, Remedy) {
    let old_places = EnvFile::parse(earlier);
    let old_entry = old_places.entry(&value.range());
    let line = &earlier[line_around(
        earlier,
        &old_entry.map_or(value.range(), |entry| entry.span.clone()),
    )];
    let places = EnvFile::parse(text);
    let current = places.assignments_of(&value.key).last();
    let (Some(old_entry), Some(current)) = (
        old_entry.filter(|entry| entry.kind == EntryKind::Assignment),
        current,
    ) else {
        return (appended(text, line), Remedy::PutBack);
    };
    let raw = current.value.raw();
    let is_cut_short = stand_in::is_in(raw)
        && earlier[old_entry.span.clone()].starts_with(&text[current.span.clone()]);
    if is_placeholder(raw) || (is_cut_short && current.span.len() < old_entry.span.len()) {
        let replacement = (current.span.clone(), &earlier[old_entry.span.clone()]);
        return (replaced(text, vec![replacement]).to_vec(), Remedy::PutBack);
    }
    (
        appended(text, &[b"# ", line.trim_ascii()].concat()),
        Remedy::AsComment,
    )
}

/// Returns a credential file's `text` with the line that `value` had, if a line is enough there.
pub fn with_line(path: &Path, text: &[u8], earlier: &[u8], value: &KeptValue) -> Option<Vec<u8>> {
    let is_list = LISTS.iter().any(|name| path.ends_with(name));
    is_list.then(|| appended(text, &earlier[line_around(earlier, &value.range())]))
}

#[test]
fn only_a_blank_or_a_placeholder_gives_way() {
    let value = KeptValue {
        key: "KEY".to_owned(),
        stand_in: "HUSHFAKE".to_owned(),
        on_disk: hushgate_inventory::kept::OnDisk::Stored,
        text: String::new(),
        start: 16,
        is_weak: false,
        was_hidden: true,
        absence: None,
    };
    for (text, expected) in [
        ("A=1", "A=1\nexport KEY='HUSHFAKE'\n"),
        ("KEY=\r\nA=1\r\n", "KEY='HUSHFAKE'\r\nA=1\r\n"),
        ("KEY=your-key-here # note\n", "KEY='HUSHFAKE' # note\n"),
        ("KEY=<your key>\n", "KEY='HUSHFAKE'\n"),
        ("KEY='HUSHFAKE", "KEY='HUSHFAKE'"),
        ("KEY=new\r\n", "KEY=new\r\n# export KEY='HUSHFAKE'\r\n"),
    ] {
        let (rebuilt, _) = with_entry(text.as_bytes(), b"B=2\nexport KEY='HUSHFAKE'\n", &value);
        assert_eq!(String::from_utf8(rebuilt).unwrap(), expected);
    }
}
