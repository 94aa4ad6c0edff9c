//! The words that every rule starts from.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// In lower case, and of 3 to 8 bytes. Those that start with a letter or `_` are parts of names.
const KEYWORDS: [&str; 16] = [
    " -a ", " -u ", " -p", " --user ", "-begin ", "bearer", "://", "key", "token", "secret",
    "pass", "pwd", "auth", "credenti", "v_diff", "__mise_",
];

/// Each word's group. Words share one if no mix of their first bytes is common.
#[cfg(target_arch = "x86_64")]
const GROUPS: [u8; KEYWORDS.len()] = [0, 0, 0, 0, 1, 1, 2, 3, 4, 5, 6, 2, 4, 7, 7, 7];

/// For each of a word's first four bytes, and each value of its bits from `shift` up, the groups that have it there.
#[cfg(target_arch = "x86_64")]
const fn openings<const VALUES: usize>(shift: u32) -> [[u8; VALUES]; 4] {
    let (mut tables, mut i) = ([[0; VALUES]; 4], 0);
    while i < KEYWORDS.len() * 4 * 256 {
        let (number, offset, byte) = (i / 1024, i / 256 % 4, (i % 256) as u8);
        let word = KEYWORDS[number].as_bytes();
        if offset >= word.len() || word[offset] == byte.to_ascii_lowercase() {
            tables[offset][(byte >> shift) as usize % VALUES] |= 1 << GROUPS[number];
        }
        i += 1;
    }
    tables
}

#[cfg(target_arch = "x86_64")]
fn openings_with_avx2(text: &[u8]) -> Option<Vec<u64>> {
    crate::avx2::openings(text, &const { [openings(0), openings(4)] })
}

/// Visits the start of each keyword, in any letter case.
pub fn each(text: &[u8], visit: impl FnMut(usize)) {
    #[cfg(target_arch = "x86_64")]
    if let Some(openings) = crate::avx512::Avx512::detect()
        .map(|vectors| vectors.openings(text, &const { openings(0) }))
        .or_else(|| openings_with_avx2(text))
    {
        let is_keyword = |at: usize| {
            let near_the_end =
                || std::array::from_fn(|offset| text.get(at + offset).copied().unwrap_or(0));
            let mut bytes: [u8; 8] = text
                .get(at..)
                .and_then(<[u8]>::first_chunk)
                .copied()
                .unwrap_or_else(near_the_end);
            bytes.make_ascii_lowercase();
            let bytes = u64::from_le_bytes(bytes);
            NUMBERS
                .iter()
                .fold(false, |any, &(word, mask)| any | (bytes & mask == word))
        };
        return crate::bits::each(&openings, is_keyword, visit);
    }
    each_portably(text, visit);
}

/// Each word as a number, and the bits that it takes.
#[cfg(target_arch = "x86_64")]
const NUMBERS: [(u64, u64); KEYWORDS.len()] = {
    let (mut numbers, mut i) = ([(0, 0); _], 0);
    while i < KEYWORDS.len() * 8 {
        let (word, offset) = (KEYWORDS[i / 8].as_bytes(), i % 8);
        if offset < word.len() {
            numbers[i / 8].0 |= (word[offset] as u64) << (8 * offset);
            numbers[i / 8].1 |= 0xff << (8 * offset);
        }
        i += 1;
    }
    numbers
};

fn each_portably(text: &[u8], visit: impl FnMut(usize)) {
    static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(KEYWORDS));
    let lower = text.to_ascii_lowercase();
    // Words may overlap.
    let next = |from: usize| {
        Some(
            SEARCHER
                .find(aho_corasick::Input::new(&lower).range(from..))?
                .start(),
        )
    };
    std::iter::successors(next(0), |at| next(at + 1)).for_each(visit);
}

/// For text in lower case: ignoring case would switch the vectorised prefilter off.
pub fn searcher<'w>(words: impl IntoIterator<Item = &'w str>) -> AhoCorasick {
    // The prefilter does the work, so the automaton that is quickest to build will do.
    let mut builder = AhoCorasick::builder();
    builder
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(MatchKind::LeftmostLongest);
    builder
        .build(words)
        .expect("the limits on sources keep names far below the automaton's")
}

#[test]
fn the_fast_and_the_portable_search_agree() {
    for word in KEYWORDS {
        for padding in 0..140 {
            let text = format!(
                "{}{word}é {} {} -password",
                ".".repeat(padding),
                &word[..word.len() - 1],
                word.to_uppercase()
            );
            let (mut fast, mut portable) = (Vec::new(), Vec::new());
            each(text.as_bytes(), |at| fast.push(at));
            each_portably(text.as_bytes(), |at| portable.push(at));
            assert!(fast == portable && fast[0] == padding, "{text}");
            #[cfg(target_arch = "x86_64")]
            assert!(
                openings_with_avx2(text.as_bytes()).is_none_or(|bits| fast.iter().all(|at| bits
                    [at / 64]
                    >> (at % 64)
                    & 1
                    == 1))
            );
        }
    }
}
