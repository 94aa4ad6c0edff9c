//! Turns a path as a command spells it into one that can be compared with others.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use hushgate_core::path::without_parents;
use hushgate_inventory::Context;

/// How many variables are filled in at the start of a path, each from the default of the last.
const DEEPEST_DEFAULT: usize = 4;

/// Makes `path` absolute, and fills in the variables that it starts with.
///
/// Those may have defaults, as in `${XDG_STATE_HOME:-${HOME}/x}/y`.
pub(super) fn absolute(context: &Context, path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..DEEPEST_DEFAULT {
        let Some(expanded) = with_leading_variable(context, &path) else {
            break;
        };
        path = expanded;
    }
    without_parents(&context.resolve(&context.directory, &path))
}

/// Fills in the variable that `path` starts with. Returns `None` if there is none, or no value.
fn with_leading_variable(context: &Context, path: &Path) -> Option<PathBuf> {
    let after_brace = path.to_str()?.strip_prefix("${")?;
    let end = closing_brace(after_brace)?;
    let expansion = &after_brace[..end];
    let rest = &after_brace[end + 1..];

    let (name, default) = expansion.split_once(":-").unwrap_or((expansion, ""));
    let value = context
        .variable(name)
        .and_then(|value| value.to_str())
        .unwrap_or(default);
    if value.is_empty() {
        return None;
    }
    Some(format!("{value}{rest}").into())
}

/// Returns where the brace closes that was opened just before `text`.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => return Some(at),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Follows the links in `path`, whose last part need not exist.
pub(super) fn resolved(path: &Path) -> Option<PathBuf> {
    if let Ok(real) = path.canonicalize() {
        return Some(real);
    }
    let folder = path.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

/// Tells whether a shell would expand `pattern` to `path`.
pub(super) fn is_match(pattern: &Path, path: &Path) -> bool {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };

    let mut names = path.iter();
    for wanted in pattern {
        let Some(name) = names.next() else {
            return false;
        };
        let matches = wanted == name
            || Pattern::new(&wanted.to_string_lossy())
                .is_ok_and(|wanted| wanted.matches_with(&name.to_string_lossy(), options));
        if !matches {
            return false;
        }
    }
    names.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gets_its_leading_variables_and_loses_its_detours() {
        let context = Context {
            directory: "/work/app".into(),
            environment: [
                ("HOME".into(), "/home/me".into()),
                ("SET".into(), "/set".into()),
            ]
            .into(),
            policy_file: PathBuf::new(),
        };

        for (path, expected) in [
            ("a/../b", "/work/app/b"),
            ("~/a", "/home/me/a"),
            ("${SET:-/other}/a", "/set/a"),
            ("${UNSET:-${HOME}/x}/y", "/home/me/x/y"),
            ("${UNSET}/a", "/work/app/${UNSET}/a"),
            ("${SET", "/work/app/${SET"),
        ] {
            assert_eq!(absolute(&context, Path::new(path)), Path::new(expected));
        }
    }

    #[test]
    fn a_pattern_matches_part_by_part_as_in_a_shell() {
        for (pattern, path, expected) in [
            ("/a/hush*", "/a/hushgate", true),
            ("/a/.c?nfig/[g-i]*", "/a/.config/hushgate", true),
            ("/a/[", "/a/[", true),
            ("/a/*", "/a/.config", false),
            ("/a/*", "/a/b/c", false),
            ("/a/*/c", "/a/b", false),
        ] {
            assert_eq!(
                is_match(Path::new(pattern), Path::new(path)),
                expected,
                "{pattern} {path}"
            );
        }
    }
}
