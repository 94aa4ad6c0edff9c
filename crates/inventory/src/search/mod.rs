//! Sources outside the project's own folders that a command, or its output, points at.

mod programs;
mod walk;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use self::walk::{Depth, Exhausted, Search};
pub use self::walk::{expand_pattern, is_other_peoples, sources_below};
use crate::{Context, Error};
use hushgate_formats::Format;

/// The limit on the search for one command. It is more than the largest repositories have.
const MOST_NAMES: usize = 2_000_000;
/// The system's own limits.
const LONGEST_PATH: usize = 4096;
const LONGEST_NAME: usize = 255;

/// The sources that `command` may read. It is split roughly on purpose: a wrong guess only masks one more file.
pub fn in_command(context: &Context, command: &str) -> Result<BTreeSet<PathBuf>, Error> {
    search(context, command, MOST_NAMES).map_err(|Exhausted(path)| {
        let reason = "the command may read more than 2,000,000 files, which is the limit on the search for secrets; \
                      run it on a smaller folder";
        Error::Unusable { path, reason: reason.to_owned() }
    })
}

fn search(
    context: &Context,
    command: &str,
    most_names: usize,
) -> Result<BTreeSet<PathBuf>, Exhausted> {
    let expanded = command.replace("${HOME}", "~");
    let rough = expanded.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,:@{}".contains(c));
    let quoted = shlex::split(command).unwrap_or_default();
    let spaced = quoted
        .iter()
        .map(String::as_str)
        .filter(|word| word.contains(' '));
    let words: Vec<&str> = rough
        .chain(spaced)
        .filter(|word| (1..LONGEST_PATH).contains(&word.len()))
        .collect();
    let depth = programs::depth(command, &words);
    let bases = bases(context, &words, &quoted);

    let mut search = Search::new(most_names);
    for base in bases
        .iter()
        .filter(|base| depth != Depth::Flat || **base != context.directory)
    {
        search.add_folder(base, depth)?;
    }
    let operands = if depth == Depth::Flat {
        Vec::new()
    } else {
        programs::operands(&expanded)
    };
    for operand in operands
        .iter()
        .filter(|operand| !operand.is_empty())
        .collect::<BTreeSet<_>>()
    {
        for base in &bases {
            add_operand(
                &mut search,
                &context.resolve(base, Path::new(operand)),
                depth,
            )?;
        }
    }
    let mut has_computed_path = false;
    for word in words
        .iter()
        .filter(|word| !word.starts_with('-'))
        .collect::<BTreeSet<_>>()
    {
        let is_source = Format::of_path(Path::new(word)).is_some();
        if !is_source && depth == Depth::Flat && !word.contains(['/', '*', '?']) {
            continue;
        }
        let paths: Vec<PathBuf> = bases
            .iter()
            .map(|base| context.resolve(base, Path::new(word)))
            .collect();
        for path in &paths {
            add_word(&mut search, context, path, depth)?;
        }
        has_computed_path |=
            is_source && word.contains('/') && !paths.iter().any(|path| path.exists());
    }
    // The shell will work out a path such as `$app/.env`, which is most likely one of the project's.
    if has_computed_path && command.contains(['$', '{', '`']) {
        search.add_folder(&context.directory, Depth::Deep)?;
    }
    Ok(search.sources)
}

/// The working directory, and each folder that the command may move to.
fn bases(context: &Context, words: &[&str], quoted: &[String]) -> BTreeSet<PathBuf> {
    let mut bases = BTreeSet::from([context.directory.clone()]);
    let mut current = context.directory.clone();
    for pair in words
        .windows(2)
        .filter(|pair| ["cd", "pushd", "-C"].contains(&pair[0]))
    {
        let whole = quoted.iter().find(|word| {
            word.strip_prefix(pair[1])
                .is_some_and(|rest| rest.starts_with(' '))
        });
        let name = Path::new(whole.map_or(pair[1], |word| word.trim_end_matches(';')));
        // A subshell or `git -C` leaves the directory as it was, and the command may make the folder first.
        let from_start = context.resolve(&context.directory, name);
        let from_current = context.resolve(&current, name);
        current = if from_current.is_dir() {
            from_current
        } else {
            from_start.clone()
        };
        bases.extend([from_start, current.clone()]);
    }
    bases
}

/// Adds the sources at a `path` that a searching program was given, however wide it is.
fn add_operand(search: &mut Search, path: &Path, depth: Depth) -> Result<(), Exhausted> {
    for path in search.expand(path)? {
        search.count(&path)?;
        if path.is_dir() {
            search.add_folder(&path, depth)?;
        }
    }
    Ok(())
}

/// Adds the sources at a `path` that some word may be.
fn add_word(
    search: &mut Search,
    context: &Context,
    path: &Path,
    depth: Depth,
) -> Result<(), Exhausted> {
    search.count(path)?;
    let before_stars: PathBuf = path
        .iter()
        .take_while(|name| !name.to_string_lossy().contains("**"))
        .collect();
    for path in search.expand(&before_stars)? {
        if !path.is_dir() {
            search.add_file(path);
        } else if path == before_stars {
            // `//` or `../` is more often a part of what is searched for than a place to search.
            search.add_folder(
                &path,
                if is_above(context, &path) {
                    Depth::Flat
                } else {
                    depth
                },
            )?;
        }
    }
    Ok(())
}

/// Whether `folder` holds the working directory or the home folder.
fn is_above(context: &Context, folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else {
        return false;
    };
    let mut own = [Some(context.directory.as_path()), context.home()]
        .into_iter()
        .flatten();
    own.any(|own| own.canonicalize().is_ok_and(|own| own.starts_with(&folder)))
}

/// The env files whose lines `output` shows, going by the names that grep, head, git and Claude Code put before them.
pub fn in_output(output: &[u8]) -> impl Iterator<Item = &Path> {
    const LEADS: [&str; 5] = [
        "==> ",
        "+++ b/",
        "\"file_path\":\"",
        "Note: ",
        "Contents of ",
    ];
    let is_separator = |byte: &u8| {
        matches!(
            byte,
            0..=b' ' | b':' | b'"' | b'\'' | b'(' | b')' | b',' | b';'
        )
    };
    let hits = extensions(output);
    // Source code is full of `process.env.NAME`.
    hits.filter(|&hit| !output[..hit].ends_with(b"process") && !output[..hit].ends_with(b"meta"))
        .filter_map(move |hit| {
            let end = hit
                + output[hit..]
                    .iter()
                    .take(LONGEST_NAME)
                    .take_while(|byte| !is_separator(byte))
                    .count();
            let near = &output[hit.saturating_sub(LONGEST_PATH)..hit];
            let line = memchr::memrchr(b'\n', near)
                .map_or(hit - near.len(), |newline| hit - near.len() + newline + 1);
            let after_lead = LEADS.iter().find_map(|lead| {
                Some(
                    line + memchr::memmem::rfind(&output[line..hit], lead.as_bytes())? + lead.len(),
                )
            });
            let start =
                after_lead.or(matches!(output.get(end), Some(b':' | b'\n')).then_some(line))?;
            Some(Path::new(OsStr::from_bytes(&output[start..end])))
                .filter(|path| Format::of_path(path).is_some())
        })
}

/// Where `.env` or `.dev.vars` starts. Each has a `v` as its fourth byte, so one pass over whole blocks finds both.
fn extensions(text: &[u8]) -> impl Iterator<Item = usize> {
    const BLOCK: usize = 128;
    let may_have = |&start: &usize| {
        text[start..]
            .first_chunk::<{ BLOCK + 3 }>()
            .is_none_or(|block| {
                (0..BLOCK).fold(0, |any, at| {
                    any | u8::from((block[at] == b'.') & (block[at + 3] == b'v'))
                }) != 0
            })
    };
    let dots = |start: usize| {
        memchr::memchr_iter(b'.', &text[start..text.len().min(start + BLOCK)])
            .map(move |at| start + at)
    };
    let is_there =
        |&at: &usize| text[at..].starts_with(b".env") || text[at..].starts_with(b".dev.vars");
    (0..text.len())
        .step_by(BLOCK)
        .filter(may_have)
        .flat_map(dots)
        .filter(is_there)
}

#[test]
fn an_extension_is_found_across_any_block_boundary() {
    for padding in 0..300 {
        let text = format!(
            "{}.env .enx a.dev.vars{}",
            "-".repeat(padding),
            "-".repeat(padding % 2 * 200)
        );
        assert_eq!(
            extensions(text.as_bytes()).collect::<Vec<_>>(),
            [padding, padding + 11]
        );
    }
}

#[test]
fn a_search_that_reaches_its_limit_fails() {
    let root = tempfile::tempdir().unwrap();
    for number in 0..20 {
        let folder = root.path().join(number.to_string());
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join(".env"), "").unwrap();
    }
    let context = Context {
        directory: root.path().into(),
        environment: [].into(),
        policy_file: PathBuf::new(),
    };
    for command in ["grep -rh TOKEN .", "cat */.e*", "cat $app/.env"] {
        assert!(
            search(&context, command, 200).unwrap().len() >= 20,
            "{command}"
        );
        assert!(search(&context, command, 30).is_err(), "{command}");
    }
    assert!(search(&context, "find . -name x", 30).unwrap().is_empty());
    assert_eq!(
        search(&context, "grep -rn '// TODO' . | cut -d / -f2", 500)
            .unwrap()
            .len(),
        20,
        "`/` is not searched"
    );
}
