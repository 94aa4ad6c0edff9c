//! Finds the sources whose lines a command's output shows.
//!
//! It runs over all output, so it must be fast on text that names none.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::{memchr, memchr_iter, memmem, memrchr, memrchr2};

use super::LONGEST_PATH;
use crate::finding::may_be_source;
use crate::{is_env_file, is_source};

/// The system's own limit on the length of a file's name.
const LONGEST_NAME: usize = 255;

/// What head, git and Claude Code put before the name of a file that they show.
const LEADS: [&[u8]; 5] = [
    b"==> ",
    b"+++ b/",
    b"\"file_path\":\"",
    b"Note: ",
    b"Contents of ",
];

/// How many bytes are tested at once for an extension.
const BLOCK: usize = 128;

/// Where both `.env` and `.dev.vars` have a `v`.
const V_OFFSET: usize = 3;

/// The length of the longest extension of a settings file, with its dot.
const LONGEST_EXTENSION: usize = ".properties".len();

/// Lists the files that may be sources and whose lines `output` shows, going by the names that
/// grep, head, git and Claude Code put before them.
pub(crate) fn in_output(output: &[u8]) -> impl Iterator<Item = &Path> {
    extensions(output)
        .filter_map(|extension| source_around(output, extension))
        .chain(before_colons(output).filter(|path| !is_env_file(path)))
        .chain(after_leads(output))
        .filter(|path| may_be_source(path))
}

/// Lists the paths with an extension that start a line and end in a colon, as grep's do.
fn before_colons(output: &[u8]) -> impl Iterator<Item = &Path> {
    memchr_iter(b':', output).filter_map(|colon| {
        let before = &output[..colon];
        let mut end = before.iter().rev().take(LONGEST_EXTENSION);
        if end.find(|byte| !byte.is_ascii_alphanumeric()) != Some(&b'.') {
            return None;
        }

        // Going back no further than the last colon keeps the whole search linear.
        let start = memrchr2(b'\n', b':', before).map_or(0, |at| at + 1);
        let name = &before[start..];
        let starts_line = start == 0 || output[start - 1] == b'\n';
        let is_path = name.len() < LONGEST_PATH && !name.starts_with(b" ");
        (starts_line && is_path).then(|| Path::new(OsStr::from_bytes(name)))
    })
}

/// Lists the paths that follow what head and git put before the lines of a file.
fn after_leads(output: &[u8]) -> impl Iterator<Item = &Path> {
    LEADS[..2].iter().flat_map(move |lead| {
        memmem::find_iter(output, lead).filter_map(move |at| {
            if at > 0 && output[at - 1] != b'\n' {
                return None;
            }
            let rest = &output[at + lead.len()..];
            let line = rest[..memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end();
            let name = line.strip_suffix(b" <==").unwrap_or(line);
            (name.len() < LONGEST_PATH).then(|| Path::new(OsStr::from_bytes(name)))
        })
    })
}

/// Returns the path that has its extension at the position `extension`, if it is a source's.
fn source_around(output: &[u8], extension: usize) -> Option<&Path> {
    // Source code is full of `process.env.NAME`.
    let before = &output[..extension];
    if before.ends_with(b"process") || before.ends_with(b"meta") {
        return None;
    }

    let rest_of_name = output[extension..]
        .iter()
        .take(LONGEST_NAME)
        .take_while(|&&byte| !ends_name(byte));
    let end = extension + rest_of_name.count();

    let line = line_start(before);
    let start = match after_lead(&before[line..]) {
        Some(offset) => line + offset,
        // grep starts a line with the name, and ends the name with a colon or a line break.
        None if matches!(output.get(end), Some(b':' | b'\n')) => line,
        None => return None,
    };

    let path = Path::new(OsStr::from_bytes(&output[start..end]));
    if is_source(path) { Some(path) } else { None }
}

fn ends_name(byte: u8) -> bool {
    matches!(
        byte,
        0..=b' ' | b':' | b'"' | b'\'' | b'(' | b')' | b',' | b';'
    )
}

/// Returns where the last line of `text` starts, looking back no further than a path is long.
fn line_start(text: &[u8]) -> usize {
    let earliest = text.len().saturating_sub(LONGEST_PATH);
    match memrchr(b'\n', &text[earliest..]) {
        Some(line_break) => earliest + line_break + 1,
        None => earliest,
    }
}

/// Returns the position that follows one of the [`LEADS`] in `line`.
fn after_lead(line: &[u8]) -> Option<usize> {
    LEADS
        .iter()
        .find_map(|lead| Some(memmem::rfind(line, lead)? + lead.len()))
}

/// Lists the positions at which `.env` or `.dev.vars` starts.
fn extensions(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len())
        .step_by(BLOCK)
        .filter(|&start| may_start_in_first_block(&text[start..]))
        .flat_map(|start| dots_in_block(text, start))
        .filter(|&dot| text[dot..].starts_with(b".env") || text[dot..].starts_with(b".dev.vars"))
}

/// Tells whether an extension may start in the first block of `text`.
///
/// Each has a `v` as its fourth byte, so one pass over the block finds both.
fn may_start_in_first_block(text: &[u8]) -> bool {
    let Some(block) = text.first_chunk::<{ BLOCK + V_OFFSET }>() else {
        return true;
    };
    // With no branch and no early exit, the compiler can test many bytes at once.
    let found = (0..BLOCK).fold(0, |found, at| {
        found | u8::from((block[at] == b'.') & (block[at + V_OFFSET] == b'v'))
    });
    found != 0
}

fn dots_in_block(text: &[u8], start: usize) -> impl Iterator<Item = usize> {
    let block = &text[start..text.len().min(start + BLOCK)];
    memchr_iter(b'.', block).map(move |offset| start + offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named_in(output: &str) -> Vec<&Path> {
        let mut paths = Vec::from_iter(in_output(output.as_bytes()));
        paths.dedup();
        paths
    }

    #[test]
    fn an_extension_is_found_across_any_block_boundary() {
        for padding in 0..300 {
            let before = "-".repeat(padding);
            let after = "-".repeat(padding % 2 * 200);
            let text = format!("{before}.env .enx a.dev.vars{after}");

            let found: Vec<_> = extensions(text.as_bytes()).collect();

            assert_eq!(found, [padding, padding + 11]);
        }
    }

    #[test]
    fn a_name_counts_where_a_program_puts_it_before_a_files_lines() {
        for output in [
            "first\nmy app/.env.local:3:A=b",
            "my app/.env.local\n3:A=b",
            "==> my app/.env.local <==",
            "+++ b/my app/.env.local",
            r#"{"file_path":"my app/.env.local"}"#,
        ] {
            assert_eq!(
                named_in(output),
                [Path::new("my app/.env.local")],
                "{output}"
            );
        }
    }

    #[test]
    fn a_settings_file_counts_before_a_colon_or_after_a_heading() {
        for output in [
            "x\nmy app/a.yml:3:b.yml: c",
            "==> my app/a.yml <==\n",
            "x\n+++ b/my app/a.yml\t\n",
        ] {
            assert_eq!(named_in(output), [Path::new("my app/a.yml")], "{output}");
        }
    }

    #[test]
    fn code_prose_and_examples_name_no_source() {
        for output in [
            "process.env\n",
            "import.meta.env:",
            "copy .env to",
            ".env.example:A=",
        ] {
            assert!(named_in(output).is_empty(), "{output}");
        }
    }
}
