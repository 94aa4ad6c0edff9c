//! Tells the *random part* of a value from what all values of its kind share.
//!
//! A fragment counts only in the random part. Otherwise one known key of a provider would have the
//! prefix of all its other keys masked, and one JSON Web Token the header of every other.
//!
//! Stand-ins keep what comes before the random part, so a change here changes stored stand-ins.

use std::ops::Range;

use memchr::memmem;

use super::{jwt, prefixes};

const DASHES: &[u8] = b"-----";

/// The most bytes at the start of a PEM block's body that count as shared.
const LONGEST_PEM_PREAMBLE: usize = 64;

/// Returns the part of `value` that other values of its kind do not share.
pub fn random_part(value: &[u8]) -> Range<usize> {
    if value.starts_with(b"-----BEGIN") {
        return random_part_of_pem(value);
    }
    if value.starts_with(jwt::OBJECT_START)
        && let Some(signature) = jwt::signature_start(value)
    {
        return signature..value.len();
    }

    let longest_prefix = prefixes::candidates(value)
        .map(|candidate| candidate.prefix.len())
        .max();
    longest_prefix.unwrap_or(0)..value.len()
}

/// Returns whether `line` is the first or the last line of a PEM block.
pub fn is_pem_frame(line: &[u8]) -> bool {
    line.starts_with(DASHES) && line.ends_with(DASHES)
}

fn random_part_of_pem(block: &[u8]) -> Range<usize> {
    let body = match memmem::find(&block[DASHES.len()..], DASHES) {
        Some(title_length) => title_length + 2 * DASHES.len(),
        None => 0,
    };
    let end = memmem::rfind(block, b"-----END").unwrap_or(block.len());

    // The first bytes of the body name the algorithm, in certificates too. They are taken to be a
    // third of a short body.
    let preamble = (end.saturating_sub(body) / 3).min(LONGEST_PEM_PREAMBLE);
    body + preamble..end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, random};

    #[test]
    fn the_random_part_follows_the_longest_prefix_or_a_tokens_claims() {
        for public in ["", "sk-", "sk-ant-api03-", "eyJhbGc.eyJzdWI."] {
            let value = format!("{public}{VALUE}");
            assert_eq!(random_part(value.as_bytes()), public.len()..value.len());
        }
    }

    #[test]
    fn the_random_part_of_a_pem_block_leaves_out_its_frames_and_its_preamble() {
        for (length, preamble) in [(30, 10), (600, 64)] {
            let block = format!("-----BEGIN A-----{}-----END A-----", random(length));
            assert_eq!(random_part(block.as_bytes()), 17 + preamble..17 + length);
        }
    }
}
