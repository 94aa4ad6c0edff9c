//! Judges Cursor's Grep before it runs, because no hook gets to see what it finds.
//!
//! Security property: a search is refused if it may match in a file that holds a secret. The hook
//! is not told how many lines around a match are shown, so any line of such a file counts. Each
//! doubt counts as a match, and so does a search that covers too much to be checked.

mod glob;
mod pattern;
mod walk;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files};
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;

use self::glob::Glob;
use self::walk::{Binary, Walk};
use crate::hook::Text;
use crate::hook::after::Checker;
use crate::tool::{self, Search};

/// The size of the largest file that is checked, past its first bytes.
const LARGEST_FILE: u64 = 64 << 20;

/// ripgrep skips a file that has a zero byte this early, unless it is told of that file alone.
const BINARY_PROBE: u64 = 4096;

/// The byte-order marks of UTF-16, whose zero bytes do not make a file binary.
const UTF16_MARKS: [&[u8]; 2] = [&[0xff, 0xfe], &[0xfe, 0xff]];

const ADVICE: &str = "Search with `rg` or `grep` in the terminal, where values are masked, or \
                      narrow the path or the glob.";

/// A search covers more files, or a larger one, than can be checked.
#[derive(Debug)]
struct TooMuch;

/// Says why `search` must not run, if it may show a secret. `roots` are the workspace's folders.
pub fn refusal(
    context: Context,
    search: &Search,
    roots: &[PathBuf],
) -> Result<Option<Text>, Failure> {
    if !search.shows_lines {
        debug!("let a search run that shows no lines");
        return Ok(None);
    }

    let Ok(matching) = matching_files(search, targets(&context, search, roots)) else {
        debug!("refused a search that covers too much");
        let reason = "hushgate: this search covers too much to be checked for secrets. ";
        return Ok(Some(Text::from(reason).and(ADVICE)));
    };

    let mut inventory = tool::project_inventory(context)?;
    for path in &matching {
        inventory.add_path(path)?;
    }
    let checker = Checker::new(inventory);

    for path in &matching {
        let text = text_of(path, Binary::Searched).unwrap_or_default();
        if let Some(names) = checker.secrets_in("Grep", &text) {
            debug!(
                "refused a search that may match in a file with a secret",
                path = path
            );
            let file = checker.inventory.context().shorten(path);
            let reason = Text::from("hushgate: this search may show ")
                .and(checker.masker.text(&file))
                .and(", which holds a secret (")
                .and(names)
                .and("). ")
                .and(ADVICE);
            return Ok(Some(reason));
        }
    }
    debug!("let a search run", files = matching.len());
    Ok(None)
}

/// Lists the places that the search's path may mean. A relative one may start from any root.
fn targets(context: &Context, search: &Search, roots: &[PathBuf]) -> Vec<PathBuf> {
    let path = Path::new(&search.path);
    let mut targets = vec![context.resolve(&context.directory, path)];
    if path.is_relative() {
        targets.extend(roots.iter().map(|root| root.join(path)));
    }
    targets
}

/// Lists the files at or below `targets` in which `search` may match.
fn matching_files(search: &Search, targets: Vec<PathBuf>) -> Result<Vec<PathBuf>, TooMuch> {
    let mut walk = Walk::new(Glob::new(&search.glob));
    for target in targets {
        walk.add(target)?;
    }

    let required = pattern::required_words(&search.pattern);
    let mut matching = Vec::new();
    for file in walk.into_files() {
        let mut text = text_of(&file.path, file.binary)?;
        text.make_ascii_lowercase();

        let may_match = match &required {
            Some(words) => words.iter().any(|word| text.contains(word)),
            None => true,
        };
        if may_match && !text.is_empty() {
            matching.push(file.path);
        }
    }
    Ok(matching)
}

/// Reads what ripgrep would search of a file. That is nothing of one that cannot be opened.
fn text_of(path: &Path, binary: Binary) -> Result<String, TooMuch> {
    let Ok(mut file) = File::open(path) else {
        return Ok(String::new());
    };

    let mut bytes = Vec::new();
    // An error that lasts comes again below.
    let _ = file.by_ref().take(BINARY_PROBE).read_to_end(&mut bytes);
    let is_utf16 = UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark));
    if binary == Binary::Skipped && !is_utf16 && bytes.contains(&0) {
        return Ok(String::new());
    }

    match file.take(LARGEST_FILE).read_to_end(&mut bytes) {
        // Cursor also reads UTF-16 that has no byte-order mark.
        Ok(length) if (length as u64) < LARGEST_FILE => Ok(files::decode(&bytes).replace('\0', "")),
        Ok(_) => Err(TooMuch),
        Err(error) => {
            // The path is left out, because no secrets are loaded yet to mask it with.
            debug!("could not read a file that a search covers", cause = &error);
            Err(TooMuch)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Project, VALUE};

    fn search(pattern: &str, path: &str, glob: &str) -> Search {
        Search {
            pattern: pattern.to_owned(),
            path: path.to_owned(),
            glob: glob.to_owned(),
            shows_lines: true,
        }
    }

    fn is_refused(project: &Project, search: &Search) -> bool {
        refusal(project.context.clone(), search, &[])
            .unwrap()
            .is_some()
    }

    #[test]
    fn a_search_is_refused_if_it_may_match_any_line_of_a_file_with_a_secret() {
        let project = Project::new();
        project.write("src/keys.rs", &format!("// TODO\nlet key = \"{VALUE}\";\n"));
        project.write("src/plain.py", "# TODO FIXME\n");

        assert!(is_refused(&project, &search("todo", "src", "")));
        assert!(is_refused(&project, &search(".", "src", "")));
        assert!(!is_refused(&project, &search("FIXME", "src", "")));
        assert!(!is_refused(&project, &search("TODO", "src", "*.py")));
        assert!(!is_refused(&project, &search("TODO", "src/plain.py", "")));
    }

    #[test]
    fn a_search_that_shows_no_lines_is_not_refused() {
        let mut names_only = search("API_KEY", "", "");
        names_only.shows_lines = false;

        assert!(!is_refused(&Project::new(), &names_only));
    }

    #[test]
    fn a_binary_file_counts_only_if_the_search_names_it() {
        let project = Project::new();
        project.write("data/blob", &format!("\0 word {VALUE}"));

        assert!(!is_refused(&project, &search("word", "data", "")));
        assert!(is_refused(&project, &search("word", "data/blob", "")));
    }

    #[test]
    fn a_relative_path_is_checked_in_every_root_and_the_reason_is_masked() {
        let project = Project::new();
        project.write(
            &format!("../second/src/{VALUE}.txt"),
            &format!("word {VALUE}"),
        );
        let roots = [project.context.directory.with_file_name("second")];

        let reason = refusal(project.context.clone(), &search("word", "src", ""), &roots);

        let reason = reason.unwrap().unwrap();
        assert!(
            reason
                .as_str()
                .contains("[REDACTED:API_KEY].txt, which holds a secret (API_KEY)")
        );
    }
}
