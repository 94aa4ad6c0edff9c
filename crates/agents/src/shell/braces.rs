//! Expands lists in braces, as shells and ripgrep's globs have them.

/// More alternatives than this are left out.
pub const MOST_ALTERNATIVES: usize = 64;

/// Lists the words that one such as `a/{b,c}` stands for.
pub fn alternatives(word: &str) -> Vec<String> {
    let mut pending = vec![word.to_owned()];
    let mut expanded = Vec::new();
    while expanded.len() < MOST_ALTERNATIVES
        && let Some(word) = pending.pop()
    {
        match innermost_list(&word) {
            Some((before, list, after)) => {
                let items = list.split(',').take(MOST_ALTERNATIVES);
                pending.extend(items.map(|item| format!("{before}{item}{after}")));
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// Splits `word` around a pair of braces that holds a comma and no other brace.
fn innermost_list(word: &str) -> Option<(&str, &str, &str)> {
    word.match_indices('{').find_map(|(at, _)| {
        let (list, after) = word[at + 1..].split_once('}')?;
        (list.contains(',') && !list.contains('{')).then_some((&word[..at], list, after))
    })
}

#[test]
fn braces_expand_as_in_a_shell() {
    let mut found = alternatives("${HOME}/{a,b{c,d}}/e");
    found.sort();
    found.dedup();
    assert_eq!(found, ["${HOME}/a/e", "${HOME}/bc/e", "${HOME}/bd/e"]);
    assert_eq!(alternatives(&"{a,b}".repeat(100)).len(), MOST_ALTERNATIVES);
}
