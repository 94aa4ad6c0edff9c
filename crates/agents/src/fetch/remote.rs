//! Recognises a command that prints the variables or the mounted secrets of another machine or of
//! a container.

use hushgate_core::name;
use hushgate_redact::fetched::Layout;

/// Returns how the `arguments` of a program such as `ssh` or `docker exec` print secrets there.
///
/// The command may be several arguments, or a script in one.
pub fn layout(arguments: &[&str]) -> Option<Layout> {
    let script = arguments.join(" ").replace(['"', '\''], "");
    let script = script.replace("||", ";");
    let mut layout = None;
    for statement in script.split_inclusive([';', '&', '|', '\n']) {
        let words: Vec<&str> = statement
            .trim_end_matches([';', '&', '|'])
            .split_whitespace()
            .filter(|word| !word.starts_with("2>"))
            .collect();
        layout = layout.max(of_statement(&words, statement.ends_with('|')));
    }
    layout
}

fn of_statement(words: &[&str], is_piped: bool) -> Option<Layout> {
    let after = |program: &'static str| {
        let rest = words.iter().skip_while(move |word| **word != program);
        rest.skip(1).copied()
    };
    let prints_one = after("printenv").any(is_secret)
        || after("cat").any(|path| path.contains("/secrets/"))
        || after("echo").any(expands_a_secret);

    match words {
        [.., "env" | "printenv"] => Some(Layout::Settings),
        _ if !prints_one => None,
        _ if is_piped => Some(Layout::Handed),
        _ => Some(Layout::Bare),
    }
}

fn is_secret(variable: &str) -> bool {
    name::hint(variable.as_bytes()).is_secret()
}

/// Returns whether `word` has the value of a secret variable, and not just its length.
fn expands_a_secret(word: &str) -> bool {
    word.split('$').skip(1).any(|rest| {
        let rest = rest.trim_start_matches('{');
        let mut names = rest.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_');
        names.next().is_some_and(is_secret) && !rest.contains(":+")
    })
}
