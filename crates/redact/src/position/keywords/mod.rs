//! Finds the *keywords*: the few words that every rule of `position` starts from.
//!
//! `vectors` finds them where the processor allows, and an automaton does elsewhere.

#[cfg(target_arch = "x86_64")]
mod vectors;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

/// The keywords, in lower case and of 3 to 8 bytes, in the eight groups that `vectors` tells apart.
///
/// Most are parts of names. Some are only the ends of `data:`, `"value":` and a cookie jar's
/// `TRUE`, which are rarer than their starts. Words share a group only if no mix of their first
/// bytes is common in text.
const GROUPS: [&[&str]; 8] = [
    &[" -a ", " -u ", " -p", " --user "],
    &["-begin ", "bearer"],
    &["://", "pwd", "e\t/"],
    &["key"],
    &["token", "auth"],
    &["secret"],
    &["pass", "ta:\n", "ta:\r", "ta\":", "ue\":"],
    &["credenti", "v_diff", "__mise_", "cookie"],
];

/// Visits the start of each keyword in `text`, in any letter case, in order.
pub fn each(text: &[u8], visit: impl FnMut(usize)) {
    #[cfg(target_arch = "x86_64")]
    if let Some(openings) = vectors::find_openings(text) {
        crate::bits::each(&openings, |at| vectors::is_keyword_at(text, at), visit);
        return;
    }
    each_portably(text, visit);
}

/// Returns an automaton that finds the leftmost, longest of `words`.
///
/// It is for words and text in lower case: ignoring case would switch its vectorised prefilter off.
pub fn automaton<'w>(words: impl IntoIterator<Item = &'w str>) -> AhoCorasick {
    // The prefilter does the work, so the kind that is quickest to build will do.
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .build(words)
        .expect("the limits on sources keep names far below the automaton's")
}

fn each_portably(text: &[u8], mut visit: impl FnMut(usize)) {
    static AUTOMATON: LazyLock<AhoCorasick> = LazyLock::new(|| automaton(all()));

    let lower = text.to_ascii_lowercase();
    let mut from = 0;
    while let Some(found) = AUTOMATON.find(Input::new(&lower).range(from..)) {
        visit(found.start());
        // Keywords may overlap.
        from = found.start() + 1;
    }
}

/// Returns the keywords of all groups.
fn all() -> impl Iterator<Item = &'static str> {
    GROUPS.into_iter().flatten().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_and_the_portable_search_agree() {
        for word in all() {
            for padding in 0..140 {
                let lead = ".".repeat(padding);
                let cut = &word[..word.len() - 1];
                let text = format!("{lead}{word}é {cut} {} -password", word.to_uppercase());

                let mut fast = Vec::new();
                let mut portable = Vec::new();
                each(text.as_bytes(), |at| fast.push(at));
                each_portably(text.as_bytes(), |at| portable.push(at));
                assert_eq!(fast, portable, "{text}");
                assert_eq!(fast[0], padding, "{text}");

                #[cfg(target_arch = "x86_64")]
                if let Some(openings) = vectors::find_openings_with_avx2(text.as_bytes()) {
                    assert!(
                        fast.iter()
                            .all(|at| openings[at / 64] >> (at % 64) & 1 == 1)
                    );
                }
            }
        }
    }

    #[test]
    fn every_keyword_has_three_to_eight_bytes_in_lower_case() {
        for word in all() {
            assert!((3..=8).contains(&word.len()), "{word}");
            assert_eq!(word, word.to_lowercase());
        }
    }
}
