//! Expands lists in braces, as shells and ripgrep's globs have them.

/// The most words that one word is expanded to. Further ones are left out.
pub(crate) const MOST_ALTERNATIVES: usize = 64;

/// Lists the words that one such as `a/{b,c}` stands for.
pub(crate) fn alternatives(word: &str) -> Vec<String> {
    let mut pending = vec![word.to_owned()];
    let mut expanded = Vec::new();

    while expanded.len() < MOST_ALTERNATIVES
        && let Some(word) = pending.pop()
    {
        let Some(BraceList {
            before,
            items,
            after,
        }) = BraceList::innermost(&word)
        else {
            expanded.push(word);
            continue;
        };
        for item in items.split(',').take(MOST_ALTERNATIVES) {
            pending.push(format!("{before}{item}{after}"));
        }
    }
    expanded
}

/// A word that is split around one pair of braces.
struct BraceList<'w> {
    before: &'w str,
    items: &'w str,
    after: &'w str,
}

impl<'w> BraceList<'w> {
    /// Finds the first pair of braces in `word` that holds a comma and no other brace.
    fn innermost(word: &'w str) -> Option<Self> {
        for (at, _) in word.match_indices('{') {
            let (items, after) = word[at + 1..].split_once('}')?;
            if items.contains(',') && !items.contains('{') {
                return Some(Self {
                    before: &word[..at],
                    items,
                    after,
                });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_alternatives(word: &str) -> Vec<String> {
        let mut found = alternatives(word);
        found.sort();
        found.dedup();
        found
    }

    #[test]
    fn braces_expand_as_in_a_shell() {
        assert_eq!(
            sorted_alternatives("${HOME}/{a,b{c,d}}/e"),
            ["${HOME}/a/e", "${HOME}/bc/e", "${HOME}/bd/e"]
        );
        assert_eq!(sorted_alternatives(".env{,.bak}"), [".env", ".env.bak"]);
    }

    #[test]
    fn braces_without_a_list_stay() {
        for word in ["", "{}", "{a}", "{a,b", "a,b}", "}{"] {
            assert_eq!(alternatives(word), [word]);
        }
    }

    #[test]
    fn the_number_of_words_is_bounded() {
        assert_eq!(alternatives(&"{a,b}".repeat(100)).len(), MOST_ALTERNATIVES);
    }
}
