//! Sources outside the project's own folders that a command, or its output, points at.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::text::is_among;

use crate::Context;
use crate::format::Format;

/// Bounds on the search, so that no command waits for it.
const MOST_WORDS: usize = 400;
const MOST_MATCHES: usize = 400;
const MOST_FOLDERS: usize = 1000;
const LONGEST_PATH: usize = 512;
const OTHER_PEOPLES: &str = ".git node_modules target vendor .venv venv";

/// The sources that `command` may read. It is split roughly on purpose: a wrong guess only masks one more file.
pub fn in_command(context: &Context, command: &str) -> BTreeSet<PathBuf> {
    let expanded = command.replace("${HOME}", "~");
    let rough = expanded.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,:@{}".contains(c));
    let quoted = shlex::split(command).unwrap_or_default();
    let spaced = quoted.iter().map(String::as_str).filter(|word| word.contains(' '));
    let words: Vec<&str> = rough.chain(spaced).filter(|word| (1..LONGEST_PATH).contains(&word.len())).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_recursive_flag =
        |word: &&str| word.starts_with('-') && word.contains(['r', 'R']) && (word.len() < 8 || *word == "--recursive");
    let recurses = has(&["find", "fd", "rg", "ag"])
        || (has(&["grep", "egrep"]) && words.iter().any(is_recursive_flag))
        || command.contains("**/");

    let mut bases = vec![context.directory.clone()];
    for pair in words.windows(2).filter(|pair| ["cd", "pushd", "-C"].contains(&pair[0])).take(8) {
        let whole = quoted.iter().find(|word| word.strip_prefix(pair[1]).is_some_and(|rest| rest.starts_with(' ')));
        bases.push(
            context
                .resolve(&bases[bases.len() - 1], Path::new(whole.map_or(pair[1], |word| word.trim_end_matches(';')))),
        );
    }
    let mut sources = BTreeSet::new();
    let mut folders: VecDeque<PathBuf> = bases.iter().skip(usize::from(!recurses)).cloned().collect();
    let mut budget = MOST_WORDS;
    for word in words.iter().filter(|word| !word.starts_with('-')).collect::<BTreeSet<_>>() {
        let is_pattern = word.contains(['*', '?']) && !word.contains("**");
        let may_be_folder = (recurses || word.contains('/')) && budget > 0;
        if !is_pattern && !may_be_folder && Format::of_path(Path::new(word)).is_none() {
            continue;
        }
        budget = budget.saturating_sub(1);
        for path in bases.iter().map(|base| context.resolve(base, Path::new(word))) {
            if is_pattern {
                sources.extend(expand_pattern(&path).into_iter().filter(|path| Format::of_path(path).is_some()));
            } else if path.is_dir() {
                folders.push_back(path);
            } else if Format::of_path(&path).is_some() {
                sources.insert(path);
            }
        }
    }
    // The shell will work out a path such as `$app/.env`, which is most likely one of the project's.
    let is_found = |word: &str| bases.iter().any(|base| context.resolve(base, Path::new(word)).exists());
    let is_computed = |word: &&str| word.contains('/') && Format::of_path(Path::new(word)).is_some() && !is_found(word);
    let searches = command.contains(['$', '{', '`']) && words.iter().take(MOST_WORDS).any(is_computed);
    folders.extend(searches.then(|| context.directory.clone()));
    let enters = |name: &str| (recurses || searches) && !is_among(OTHER_PEOPLES, name);
    sources.extend(walk(folders, enters, MOST_FOLDERS, 50 * MOST_MATCHES));
    sources
}

/// Whether a folder called `name` holds other people's code, or what a tool made.
pub fn is_other_peoples(name: &OsStr) -> bool {
    is_among(OTHER_PEOPLES, &name.to_string_lossy())
}

/// Expands a pattern one level at a time, which keeps `/*/*/*/*` within bounds.
pub fn expand_pattern(pattern: &Path) -> Vec<PathBuf> {
    pattern.iter().fold(vec![PathBuf::new()], |paths, name| {
        match name.to_str().filter(|name| name.contains(['*', '?'])).and_then(|name| glob::Pattern::new(name).ok()) {
            None => paths.into_iter().map(|path| path.join(name)).collect(),
            Some(pattern) => {
                let entries = paths.iter().filter_map(|path| path.read_dir().ok()).flatten().flatten();
                let matching = entries
                    .take(50 * MOST_MATCHES)
                    .filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()));
                matching.take(MOST_MATCHES).map(|entry| entry.path()).collect()
            }
        }
    })
}

/// The sources in `root` and its nearest `most_folders` folders, leaving out those of other people's code.
pub fn sources_below(root: &Path, most_folders: usize) -> Vec<PathBuf> {
    Vec::from_iter(walk(
        [root.to_owned()].into(),
        |name| !is_among(OTHER_PEOPLES, name) && name != ".cache",
        most_folders,
        usize::MAX,
    ))
}

fn walk(
    mut folders: VecDeque<PathBuf>,
    enters: impl Fn(&str) -> bool,
    most_folders: usize,
    most_entries: usize,
) -> BTreeSet<PathBuf> {
    let (mut visited, mut sources) = (BTreeSet::new(), BTreeSet::new());
    while let Some(folder) = folders.pop_front().filter(|_| visited.len() < most_folders) {
        let is_new = !folder.starts_with("/proc") && !folder.starts_with("/sys") && visited.insert(folder.clone());
        for entry in is_new.then(|| folder.read_dir().ok()).flatten().into_iter().flatten().flatten().take(most_entries)
        {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                sources.extend(Some(entry.path()).filter(|path| Format::of_path(path).is_some()));
            } else if enters(&entry.file_name().to_string_lossy()) {
                folders.push_back(entry.path());
            }
        }
    }
    sources
}

/// The env files whose lines `output` shows, going by the names that grep, head, git and Claude Code put before them.
pub fn in_output(output: &[u8]) -> impl Iterator<Item = &Path> {
    const LEADS: [&str; 5] = ["==> ", "+++ b/", "\"file_path\":\"", "Note: ", "Contents of "];
    let is_separator = |byte: &u8| matches!(byte, 0..=b' ' | b':' | b'"' | b'\'' | b'(' | b')' | b',' | b';');
    let hits = extensions(output);
    // Source code is full of `process.env.NAME`.
    hits.filter(|&hit| !output[..hit].ends_with(b"process") && !output[..hit].ends_with(b"meta")).filter_map(
        move |hit| {
            let end = hit + output[hit..].iter().take(LONGEST_PATH).take_while(|byte| !is_separator(byte)).count();
            let near = &output[hit.saturating_sub(LONGEST_PATH)..hit];
            let line = memchr::memrchr(b'\n', near).map_or(hit - near.len(), |newline| hit - near.len() + newline + 1);
            let after_lead = LEADS
                .iter()
                .find_map(|lead| Some(line + memchr::memmem::rfind(&output[line..hit], lead.as_bytes())? + lead.len()));
            let start = after_lead.or(matches!(output.get(end), Some(b':' | b'\n')).then_some(line))?;
            Some(Path::new(OsStr::from_bytes(&output[start..end]))).filter(|path| Format::of_path(path).is_some())
        },
    )
}

/// Where `.env` or `.dev.vars` starts. Each has a `v` as its fourth byte, so one pass over whole blocks finds both.
fn extensions(text: &[u8]) -> impl Iterator<Item = usize> {
    const BLOCK: usize = 128;
    let may_have = |&start: &usize| {
        text[start..].first_chunk::<{ BLOCK + 3 }>().is_none_or(|block| {
            (0..BLOCK).fold(0, |any, at| any | u8::from((block[at] == b'.') & (block[at + 3] == b'v'))) != 0
        })
    };
    let dots =
        |start: usize| memchr::memchr_iter(b'.', &text[start..text.len().min(start + BLOCK)]).map(move |at| start + at);
    let is_there = |&at: &usize| text[at..].starts_with(b".env") || text[at..].starts_with(b".dev.vars");
    (0..text.len()).step_by(BLOCK).filter(may_have).flat_map(dots).filter(is_there)
}

#[test]
fn an_extension_is_found_across_any_block_boundary() {
    for padding in 0..300 {
        let text = format!("{}.env .enx a.dev.vars{}", "-".repeat(padding), "-".repeat(padding % 2 * 200));
        assert_eq!(extensions(text.as_bytes()).collect::<Vec<_>>(), [padding, padding + 11]);
    }
}
