//! Recognises code that can only read and write files, whatever its strings say.
//!
//! Agents edit a source file with a short script, whose strings then hold calls such as `fetch(`.
//!
//! Security property: code counts only if it loads no module but those for files, and has no way
//! to run a string. Whatever cannot be split into code and strings for certain does not count.

use hushgate_core::text::is_among;

use super::NETWORK_CALLS;
use crate::shell::is_name_character;

const PYTHON_MODULES: &str =
    "re io os os.path sys json glob shutil pathlib textwrap difflib fileinput collections";

const NODE_MODULES: &str = "fs fs/promises path node:fs node:fs/promises node:path";

/// The names by which code reaches the network, runs a string or finds a module, with no import.
const WAYS_OUT: &str = "eval system fork modules getattr globals vars breakpoint help Function \
    constructor fetch WebSocket EventSource Worker globalThis global module binding dlopen \
    getBuiltinModule Bun Deno";

/// The starts of more such names.
const STARTS_OF_WAYS_OUT: [&str; 5] = ["exec", "spawn", "popen", "posix_spawn", "__"];

/// The names of that form which only say where the code is.
const HARMLESS_NAMES: &str = "__name__ __file__ __dirname";

/// A language whose strings can be told from its code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    JavaScript,
}

/// Tells whether `code` can do nothing but read and write files.
pub(super) fn only_edits_files(code: &str, language: Language) -> bool {
    let Some(bare) = without_strings(code, language) else {
        return false;
    };
    let loads_only_file_modules = match language {
        Language::Python => bare.split(['\n', ';']).all(imports_only_for_files),
        Language::JavaScript => requires_only_for_files(&bare),
    };
    let has_call = NETWORK_CALLS.iter().any(|call| bare.contains(call));
    loads_only_file_modules && !has_call && !names_in(&bare).any(is_way_out)
}

pub(super) fn names_in(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character| !is_name_character(character))
}

fn is_way_out(name: &str) -> bool {
    let has_start = STARTS_OF_WAYS_OUT
        .iter()
        .any(|start| name.starts_with(start));
    is_among(WAYS_OUT, name) || (has_start && !is_among(HARMLESS_NAMES, name))
}

/// Tells whether a Python `statement` imports nothing, or only modules for files.
fn imports_only_for_files(statement: &str) -> bool {
    if !names_in(statement).any(|name| name == "import") {
        return true;
    }
    let statement = statement.trim();
    let is_for_files = |written: &str| {
        let module = written.split_whitespace().next();
        module.is_some_and(|module| is_among(PYTHON_MODULES, module))
    };
    match (
        statement.strip_prefix("import "),
        statement.strip_prefix("from "),
    ) {
        (Some(modules), _) => modules.split(',').all(is_for_files),
        (_, Some(module)) => is_for_files(module),
        _ => false,
    }
}

/// Tells whether the first string after each `require` and `import` names a module for files.
fn requires_only_for_files(bare: &str) -> bool {
    for (at, _) in bare
        .match_indices("require")
        .chain(bare.match_indices("import"))
    {
        let statement = bare[at..].split([';', '\n', ')']).next();
        let module = statement.and_then(|statement| statement.split('"').nth(1));
        if !module.is_some_and(|module| is_among(NODE_MODULES, module)) {
            return false;
        }
    }
    true
}

/// Returns `code` without its comments, and with `""` for each string that names no module.
///
/// A string that has code in it stays. Returns `None` if a string's end is in doubt.
fn without_strings(code: &str, language: Language) -> Option<String> {
    let comment = match language {
        Language::Python => "#",
        Language::JavaScript => "//",
    };

    let mut bare = String::new();
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        if rest.starts_with(comment) {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if "'\"`".contains(first) {
            rest = take_string(rest, language, &mut bare)?;
        } else if first == '/' && language == Language::JavaScript && may_hide_a_quote(rest) {
            return None;
        } else {
            bare.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    Some(bare)
}

/// Tells whether `text` may start with a comment, or a regular expression, that has a quote in it.
fn may_hide_a_quote(text: &str) -> bool {
    let inside = text[1..].split(['/', '\n']).next().unwrap_or_default();
    let is_end_of_expression = inside
        .trim_start_matches(['g', 'i', 'm', 's'])
        .starts_with([',', ')']);
    text.starts_with("/*") || (!is_end_of_expression && inside.contains(['\'', '"', '`']))
}

/// Adds what stands for the string at the start of `text` to `bare`, and returns what follows it.
fn take_string<'t>(text: &'t str, language: Language, bare: &mut String) -> Option<&'t str> {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let quote = &text[..if is_triple && language == Language::Python {
        3
    } else {
        1
    }];
    let after_quote = &text[quote.len()..];
    let content = &after_quote[..length_before(after_quote, quote)?];

    let has_code = match language {
        Language::Python => bare
            .trim_end_matches(['r', 'R'])
            .ends_with(['f', 'F', 't', 'T']),
        Language::JavaScript => quote == "`" && content.replace("\\$", "").contains("${"),
    };
    if has_code && content.matches('{').count() != content.matches('}').count() {
        return None;
    }

    bare.push('"');
    if has_code || is_among(NODE_MODULES, content) {
        bare.push_str(content);
    }
    bare.push('"');
    Some(&after_quote[content.len() + quote.len()..])
}

/// Returns how much of `text` lies before the first `quote` that no backslash escapes.
fn length_before(text: &str, quote: &str) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if text[at..].starts_with(quote) {
            return Some(at);
        }
    }
    None
}
