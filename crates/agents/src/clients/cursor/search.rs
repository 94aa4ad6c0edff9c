//! Judges Cursor's Grep before it runs, because no hook gets to see what it finds.
//!
//! Security property: a search is refused if it may match in a file that holds a secret. The hook is not told how many
//! lines around a match are shown, so any line of such a file counts. Each doubt counts as a match.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::Pattern;
use hushgate_inventory::{Context, files};
use hushgate_platform::failure::Failure;

use crate::hook::after;
use crate::shell::braces::{MOST_ALTERNATIVES, alternatives};
use crate::tool::{self, Search};

/// Past these bounds a search is refused.
pub const MOST_ROOTS: usize = 64;
const MOST_ENTRIES: usize = 100_000;
const LARGEST_FILE: u64 = 64 << 20;
/// ripgrep skips a file that has a zero byte this early, unless it is told of that file alone.
const BINARY_PROBE: u64 = 4096;
const ADVICE: &str = "Search with `rg` or `grep` in the terminal, where values are masked, or narrow the path or the glob.";

/// Says why `search` must not run, if it may show a secret. `roots` are the folders of the workspace.
pub fn refusal(
    context: Context,
    search: &Search,
    roots: &[PathBuf],
) -> Result<Option<String>, Failure> {
    if !search.shows_lines {
        return Ok(None);
    }
    let mut targets = vec![context.resolve(&context.directory, Path::new(&search.path))];
    if Path::new(&search.path).is_relative() {
        targets.extend(roots.iter().map(|root| root.join(&search.path)));
    }
    let Some(matching) = matching_files(search, targets) else {
        return Ok(Some(format!(
            "hushgate: this search covers too much to be checked for secrets. {ADVICE}"
        )));
    };
    let mut inventory = tool::project_inventory(context)?;
    for path in &matching {
        inventory.add_path(path)?;
    }
    let masker = Arc::new(inventory.masker());
    for path in &matching {
        let text = text_of(path, Binary::Searched).unwrap_or_default();
        if let Some(names) = after::secrets_in(&inventory, &masker, "Grep", &text) {
            let file = masker.text(&inventory.context().shorten(path));
            return Ok(Some(format!(
                "hushgate: this search may show {file}, which holds a secret ({names}). {ADVICE}"
            )));
        }
    }
    Ok(None)
}

/// Lists the files at or below `targets` in which `search` may match. Returns `None` if there is too much to read.
fn matching_files(search: &Search, targets: Vec<PathBuf>) -> Option<Vec<PathBuf>> {
    let mut walk = Walk {
        glob: Glob::new(&search.glob),
        folders: BTreeSet::new(),
        entries: 0,
        files: Vec::new(),
    };
    for target in targets {
        if target.is_dir() {
            walk.folder(&target)?;
        } else if target.is_file() {
            walk.files.push((target, Binary::Searched));
        }
    }
    let words = required_words(&search.pattern);
    let mut matching = Vec::new();
    for (path, binary) in walk.files {
        let mut text = text_of(&path, binary)?;
        text.make_ascii_lowercase();
        if !text.is_empty()
            && words
                .as_ref()
                .is_none_or(|words| words.iter().any(|word| text.contains(word)))
        {
            matching.push(path);
        }
    }
    Some(matching)
}

/// What ripgrep does with a file that is not text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binary {
    Skipped,
    Searched,
}

/// Reads what ripgrep would search of a file. Returns `None` if that is too much.
fn text_of(path: &Path, binary: Binary) -> Option<String> {
    let Ok(mut file) = std::fs::File::open(path) else {
        return Some(String::new());
    };
    let mut bytes = Vec::new();
    let _ = file.by_ref().take(BINARY_PROBE).read_to_end(&mut bytes);
    let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    if binary == Binary::Skipped && !is_utf16 && bytes.contains(&0) {
        return Some(String::new());
    }
    file.take(LARGEST_FILE)
        .read_to_end(&mut bytes)
        .ok()
        .filter(|&read| (read as u64) < LARGEST_FILE)?;
    // Cursor also reads UTF-16 that has no byte-order mark.
    Some(files::decode(&bytes).replace('\0', ""))
}

/// Goes through folders as `rg --hidden --follow` does, or further.
struct Walk {
    glob: Glob,
    /// Those that have been entered, without links.
    folders: BTreeSet<PathBuf>,
    entries: usize,
    files: Vec<(PathBuf, Binary)>,
}

impl Walk {
    /// Adds the files below `root`. Returns `None` if there are too many.
    fn folder(&mut self, root: &Path) -> Option<()> {
        let ignored = ignored_below(root);
        let mut pending = vec![root.to_owned()];
        while let Some(folder) = pending.pop() {
            let is_new = folder
                .canonicalize()
                .is_ok_and(|real| self.folders.insert(real));
            if !is_new || folder.ends_with(".git/objects") {
                continue;
            }
            let trusts_git = !folder
                .ancestors()
                .take_while(|above| above.starts_with(root))
                .any(unignores_files);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                self.entries += 1;
                let path = entry.path();
                // A glob beats the ignore files.
                let is_named = self.glob.may_name(&entry.file_name());
                if trusts_git && ignored.contains(&path) && !is_named {
                    continue;
                }
                if path.is_dir() {
                    pending.push(path);
                } else if path.is_file() && (is_named || self.glob.names.is_empty()) {
                    self.files.push((path, Binary::Skipped));
                }
            }
            if self.entries > MOST_ENTRIES {
                return None;
            }
        }
        Some(())
    }
}

/// Tells whether `folder` has an ignore file of ripgrep's own that may overrule git's.
fn unignores_files(folder: &Path) -> bool {
    let has_exception = |name: &&str| {
        files::read_text(&folder.join(name))
            .ok()
            .flatten()
            .is_some_and(|it| it.contains('!'))
    };
    [".ignore", ".rgignore", ".cursorignore"]
        .iter()
        .any(has_exception)
}

/// Asks git what it ignores below `root`. Without an answer, nothing counts as ignored.
fn ignored_below(root: &Path) -> BTreeSet<PathBuf> {
    let arguments = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let output = hushgate_platform::programs::git_in(root)
        .and_then(|mut git| git.args(arguments).output().ok());
    let listing = output
        .filter(|output| output.status.success())
        .map(|output| output.stdout)
        .unwrap_or_default();
    let names = listing
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty());
    let mut ignored: BTreeSet<PathBuf> = names
        .map(|name| root.join(OsStr::from_bytes(name)))
        .collect();
    // git also lists a folder that is not ignored itself, if all that is in it is.
    for path in ignored.clone() {
        for above in path.ancestors().skip(1) {
            ignored.remove(above);
        }
    }
    ignored
}

/// The names that a search is limited to, by the last part of its glob.
struct Glob {
    /// Empty if it is not limited. `None` stands for a pattern that is not understood, which may match anything.
    names: Vec<Option<Pattern>>,
}

impl Glob {
    fn new(glob: &str) -> Self {
        const LONGEST: usize = 4096;
        if glob.is_empty() || glob.starts_with('!') {
            return Self { names: Vec::new() };
        }
        let globs = if glob.len() > LONGEST {
            Vec::new()
        } else {
            alternatives(&glob.to_lowercase())
        };
        if globs.is_empty() || globs.len() == MOST_ALTERNATIVES {
            return Self { names: vec![None] };
        }
        let name = |glob: &String| {
            let last = glob.trim().trim_end_matches('/').rsplit('/').next()?;
            Pattern::new(last)
                .ok()
                .filter(|_| !glob.contains(['{', '\\', '[']))
        };
        Self {
            names: globs.iter().map(name).collect(),
        }
    }

    fn may_name(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy().to_lowercase();
        self.names.iter().any(|pattern| {
            pattern
                .as_ref()
                .is_none_or(|pattern| pattern.matches(&name))
        })
    }
}

/// Finds words, in small letters, of which each match of the regular expression `pattern` has one. Returns `None` if it
/// cannot tell.
fn required_words(pattern: &str) -> Option<Vec<String>> {
    // Other flags can make blanks and comments of what follows.
    if pattern
        .split("(?")
        .skip(1)
        .any(|group| !group.starts_with(':') && !group.starts_with("i)"))
    {
        return None;
    }
    let mut words = Vec::new();
    let mut longest = String::new();
    let mut current = String::new();
    let mut depth = 0_usize;
    let mut signs = pattern.chars().chain(['|']);
    while let Some(sign) = signs.next() {
        match sign {
            '[' => skip_class(&mut signs)?,
            '\\' => match signs.next()? {
                'b' | 'B' | 's' | 'S' | 'w' | 'W' | 'd' | 'D' | 'n' | 't' => {}
                escaped if escaped.is_ascii_punctuation() => {}
                _ => return None,
            },
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            // The letter before it may be absent.
            '?' | '*' => drop(current.pop()),
            '{' => {
                current.pop();
                signs.find(|&sign| sign == '}')?;
            }
            _ if depth == 0 && (sign.is_ascii_alphanumeric() || "_- ".contains(sign)) => {
                current.push(sign.to_ascii_lowercase());
                continue;
            }
            _ => {}
        }
        if current.len() > longest.len() {
            longest.clone_from(&current);
        }
        current.clear();
        if sign == '|' && depth == 0 {
            words.push(Some(std::mem::take(&mut longest)).filter(|word| !word.is_empty())?);
        }
    }
    (depth == 0 && longest.is_empty())
        .then_some(words)
        .filter(|words| !words.is_empty())
}

/// Skips to the end of a plain character class.
fn skip_class(signs: &mut impl Iterator<Item = char>) -> Option<()> {
    let mut is_empty = true;
    loop {
        match signs.next()? {
            '[' => return None,
            ']' => return (!is_empty).then_some(()),
            '^' => continue,
            '\\' => drop(signs.next()?),
            _ => {}
        }
        is_empty = false;
    }
}

#[test]
fn a_word_is_required_only_where_every_match_has_it() {
    for (pattern, words) in [
        ("TODO", &["todo"][..]),
        (r"fn\s+parse_\w+\(", &["parse_"]),
        ("colou?r|grays*", &["colo", "gray"]),
        ("(?i)(get|set)Item[|0-9]{2,3}", &["item"]),
    ] {
        assert_eq!(required_words(pattern).unwrap(), words, "{pattern}");
    }
    for pattern in [
        "",
        ".",
        "=",
        "a|",
        "(API)",
        "x?",
        r"\x41PI",
        "(?x)A P I",
        "(?ix)A P I",
        "[]word]",
        r"word\",
        "\\p{Lu}",
    ] {
        assert_eq!(required_words(pattern), None, "{pattern}");
    }
}
