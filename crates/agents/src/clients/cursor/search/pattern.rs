//! Finds words that a regular expression cannot match without.
//!
//! Security property: a word counts as required only where that is certain. A file that lacks all
//! of the words is not checked for secrets.

/// The letters that stand for a class or a place after a backslash, and take no argument.
const PLAIN_ESCAPES: &str = "bBsSwWdDnt";

/// Returns words, in small letters, of which each match of `pattern` has at least one.
///
/// They are the longest run of plain characters in each alternative, outside all groups. Returns
/// `None` if it cannot tell.
pub fn required_words(pattern: &str) -> Option<Vec<String>> {
    if has_unknown_flag(pattern) {
        return None;
    }

    let mut words = Vec::new();
    let mut longest = String::new();
    let mut run = String::new();
    let mut open_groups = 0_usize;
    // The added bar ends the last alternative.
    let mut signs = pattern.chars().chain(['|']);
    while let Some(sign) = signs.next() {
        if open_groups == 0 && is_plain(sign) {
            run.push(sign.to_ascii_lowercase());
            continue;
        }

        match sign {
            '[' => skip_class(&mut signs)?,
            '\\' => skip_escape(&mut signs)?,
            '(' => open_groups += 1,
            ')' => open_groups = open_groups.checked_sub(1)?,
            // The character before any of these may be absent.
            '?' | '*' => {
                run.pop();
            }
            '{' => {
                run.pop();
                signs.find(|&sign| sign == '}')?;
            }
            _ => {}
        }

        if run.len() > longest.len() {
            longest.clone_from(&run);
        }
        run.clear();

        if sign == '|' && open_groups == 0 {
            if longest.is_empty() {
                return None;
            }
            words.push(std::mem::take(&mut longest));
        }
    }

    let is_complete = open_groups == 0 && longest.is_empty();
    if !is_complete || words.is_empty() {
        return None;
    }
    Some(words)
}

/// Returns whether `pattern` has a flag other than `i`, which can make blanks and comments of what
/// follows it.
fn has_unknown_flag(pattern: &str) -> bool {
    let mut groups = pattern.split("(?").skip(1);
    groups.any(|group| !group.starts_with(':') && !group.starts_with("i)"))
}

/// Returns whether `sign` matches only itself, but for its letter case.
fn is_plain(sign: char) -> bool {
    sign.is_ascii_alphanumeric() || "_- ".contains(sign)
}

/// Skips what follows a backslash. Returns `None` for an escape that may be longer than one sign.
fn skip_escape(signs: &mut impl Iterator<Item = char>) -> Option<()> {
    let escaped = signs.next()?;
    if PLAIN_ESCAPES.contains(escaped) || escaped.is_ascii_punctuation() {
        return Some(());
    }
    None
}

/// Skips to the end of a character class. Returns `None` unless it is a plain one.
fn skip_class(signs: &mut impl Iterator<Item = char>) -> Option<()> {
    let mut is_empty = true;
    loop {
        match signs.next()? {
            '[' => return None,
            ']' if is_empty => return None,
            ']' => return Some(()),
            '^' => continue,
            '\\' => {
                signs.next()?;
            }
            _ => {}
        }
        is_empty = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_required_where_every_match_has_it() {
        for (pattern, words) in [
            ("TODO", &["todo"][..]),
            (r"fn\s+parse_\w+\(", &["parse_"]),
            ("colou?r|grays*", &["colo", "gray"]),
            ("(?i)(get|set)Item[|0-9]{2,3}", &["item"]),
        ] {
            assert_eq!(required_words(pattern).unwrap(), words, "{pattern}");
        }
    }

    #[test]
    fn no_word_is_required_where_there_is_a_doubt() {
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
            "word)",
            "word(",
            "word[[:alpha:]]",
        ] {
            assert_eq!(required_words(pattern), None, "{pattern}");
        }
    }
}
