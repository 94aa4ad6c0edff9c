//! Finds the providers' prefixes that a word starts with, in time that does not grow with their
//! number.
//!
//! Two tables are built at compile time. The first has a bit for the hash of the first three bytes
//! of each token, and turns nearly every word away. The second has a set of shapes for each byte at
//! each of the first four places. Only the shapes that are in all four sets are tried:
//!
//! ```text
//! g    GitHub, GitLab, Groq, …
//! h    GitHub, Shopify, …
//! p    GitHub, Shopify, …
//! _    GitHub, Groq, npm, …      only GitHub's prefixes are compared with `ghp_`
//! ```

use super::shape::Shape;
use super::table::SHAPES;
use crate::bits;

/// How many bytes at the start of a word choose its shapes.
const HEAD: usize = 4;

/// The number of bytes in ASCII, which all prefixes and alphabets keep to.
const ASCII: usize = 128;

/// The number of different hashes.
const HASHES: usize = 1 << 16;

/// A bit for each row of [`SHAPES`].
type ShapeSet = [u64; SHAPES.len().div_ceil(64)];

struct Tables {
    /// A bit for the [`hash`] of each way in which a token can start.
    starts: [u64; HASHES / 64],
    /// For each place and byte, the shapes with a token that can have the byte there.
    shapes: [[ShapeSet; ASCII]; HEAD],
}

#[allow(long_running_const_eval)]
static TABLES: Tables = {
    let mut tables = Tables {
        starts: [0; _],
        shapes: [[[0; _]; ASCII]; HEAD],
    };
    let mut row = 0;
    while row < SHAPES.len() {
        let mut number = 0;
        while number < SHAPES[row].prefixes.len() {
            tables.add(row, SHAPES[row].prefixes[number].as_bytes());
            number += 1;
        }
        row += 1;
    }
    tables
};

impl Tables {
    /// Records one `prefix` of the shape in `row`. After a short prefix, any byte of the shape's
    /// alphabet may follow.
    const fn add(&mut self, row: usize, prefix: &[u8]) {
        let mut place = 0;
        while place < HEAD {
            let mut byte = 0u8;
            while byte.is_ascii() {
                let is_allowed = if place < prefix.len() {
                    prefix[place] == byte
                } else {
                    SHAPES[row].alphabet.has(byte)
                };
                if is_allowed {
                    self.shapes[place][byte as usize][row / 64] |= 1 << (row % 64);
                }
                // The third byte completes a hash. No prefix is shorter than two.
                if is_allowed && place == 2 {
                    let hash = hash([prefix[0], prefix[1], byte, 0]);
                    self.starts[hash / 64] |= 1 << (hash % 64);
                }
                byte += 1;
            }
            place += 1;
        }
    }
}

/// Hashes the first three of `bytes`. The fourth only makes for a single load, and the shifted
/// factor pushes it out of the product.
const fn hash(bytes: [u8; 4]) -> usize {
    (u32::from_le_bytes(bytes).wrapping_mul(0x9E37_79B1 << 8) >> 16) as usize
}

/// Returns whether a token may start as `text` does. It is never wrong when it says no.
#[inline(always)]
pub fn may_start(text: &[u8]) -> bool {
    text.first_chunk().is_some_and(|&bytes| {
        let hash = hash(bytes);
        TABLES.starts[hash / 64] >> (hash % 64) & 1 == 1
    })
}

/// A prefix that a text starts with, and the shape that has it.
pub struct Candidate {
    pub shape: &'static Shape,
    pub prefix: &'static str,
}

/// Returns the prefixes that `text` starts with, in the order of the table.
pub fn candidates(text: &[u8]) -> impl Iterator<Item = Candidate> {
    let mut set = match text.first_chunk() {
        Some(head) => shapes_allowing(head),
        None => [0; _],
    };
    std::iter::from_fn(move || take_first(&mut set))
        .flat_map(|shape| {
            shape
                .prefixes
                .iter()
                .map(move |&prefix| Candidate { shape, prefix })
        })
        .filter(|candidate| text.starts_with(candidate.prefix.as_bytes()))
}

/// Returns the shapes that allow each byte of `head` in its place.
#[inline]
fn shapes_allowing(head: &[u8; HEAD]) -> ShapeSet {
    std::array::from_fn(|word| {
        (0..HEAD).fold(!0, |set, place| {
            set & TABLES.shapes[place][usize::from(head[place]) % ASCII][word]
        })
    })
}

/// Takes the shape that comes first in the table out of `set`.
#[inline]
fn take_first(set: &mut ShapeSet) -> Option<&'static Shape> {
    let word = set.iter().position(|&bits| bits != 0)?;
    SHAPES.get(word * 64 + bits::take_lowest(&mut set[word]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefixes_of(text: &str) -> Vec<&'static str> {
        candidates(text.as_bytes())
            .map(|candidate| candidate.prefix)
            .collect()
    }

    #[test]
    fn every_prefix_of_the_table_is_found() {
        for shape in SHAPES {
            for prefix in shape.prefixes {
                let text = format!("{prefix}77");
                assert!(may_start(text.as_bytes()), "{prefix}");
                assert!(prefixes_of(&text).contains(prefix), "{prefix}");
            }
        }
    }

    #[test]
    fn candidates_come_in_the_order_of_the_table() {
        assert_eq!(
            prefixes_of("sk-ant-api03-"),
            ["sk-ant-api03-", "sk-ant-", "sk-"]
        );
    }

    #[test]
    fn other_words_and_very_short_ones_have_no_candidates() {
        for text in ["hello", "GHP_", "éééé", "sk-", ""] {
            assert!(prefixes_of(text).is_empty(), "{text}");
        }
    }
}
