//! Finds unknown secrets that their provider gave a recognisable *shape*: a prefix, and a *body* of
//! a certain alphabet and length.
//!
//! ```text
//! shape("npm-token", &["npm_"], Alphanumeric, 36, 36)
//!
//! npm_ and 36 random letters or digits        a token
//! npm_config_user_agent                       the body is too short
//! npm_ and 36 times the letter x              the body is not random
//! ```
//!
//! A token must start and end at a word boundary, and its body must look random or end in a right
//! checksum. `table` lists the shapes, `prefixes` finds those that a word could have, and this
//! module tries them in the order of the table.

mod checksum;
pub mod jwt;
mod prefixes;
mod publishable;
mod random_part;
mod shape;
mod table;

use hushgate_core::text;

use self::prefixes::Candidate;
pub use self::publishable::is_publishable;
pub use self::random_part::{is_pem_frame, random_part};
use self::shape::Alphabet;
use self::table::SHAPES;
use crate::classes::{Class, Classified};
use crate::findings::{End, FIRM_MATCH, Findings, Hold, Rank};
use crate::runs;

/// The length of the shortest token of any shape, with its prefix.
const SHORTEST_TOKEN: usize = 16;

/// The longest body of a token that has a checksum.
const LONGEST_WITH_CHECKSUM: usize = 400;

/// How much of an unfinished body must be unguessable for it to be held through a pause.
const FIRM_PERCENT: usize = 40;

/// Whether a token's start may lie inside a *blob*: a long run of base64 that encodes other data.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Blobs {
    /// It may, and then only a right checksum makes it a token.
    Suspected,
    /// What precedes it does not count.
    Ignored,
}

/// Adds the tokens in `input` to `findings`. They may start at any word, and at `more_starts`.
pub fn find(input: &Classified, more_starts: impl Iterator<Item = usize>, findings: &mut Findings) {
    let text = input.text;
    input.each_run::<SHORTEST_TOKEN>(
        Class::Token,
        |start| prefixes::may_start(&text[start..]),
        |start| examine(text, start, Blobs::Suspected, findings),
    );

    for start in more_starts {
        if prefixes::may_start(&text[start..]) {
            examine(text, start, Blobs::Ignored, findings);
        }
    }

    // The last words are too short to be tokens so far, but a pause must not show the start of one.
    if findings.end == End::Paused {
        for start in text.len().saturating_sub(SHORTEST_TOKEN)..text.len() {
            let starts_word = start == 0 || !text[start - 1].is_ascii_alphanumeric();
            if starts_word && prefixes::may_start(&text[start..]) {
                examine(text, start, Blobs::Ignored, findings);
            }
        }
    }
}

/// Returns the kind of provider token that `value` is as a whole, such as `github-token`.
pub fn token_label(value: &[u8]) -> Option<&'static str> {
    if value.len() < SHORTEST_TOKEN || is_publishable(value) {
        return None;
    }

    let mut findings = Findings::new(End::Closed);
    examine(value, 0, Blobs::Ignored, &mut findings);
    let span = findings.spans.first()?;
    if span.range.end == value.len() {
        Some(span.label)
    } else {
        None
    }
}

/// Returns whether some shape has `label`.
pub fn is_label(label: &str) -> bool {
    SHAPES.iter().any(|shape| shape.label == label)
}

/// Returns whether `word`, in lower case, is the name of a provider that has a shape.
pub fn is_provider(word: &str) -> bool {
    let mut names = SHAPES
        .iter()
        .filter_map(|shape| shape.label.split_once('-'));
    names.any(|(name, kind)| name == word && !kind.contains('-'))
}

/// Masks the token at `start`, with the label of the first shape that it has.
#[inline(never)]
fn examine(text: &[u8], start: usize, blobs: Blobs, findings: &mut Findings) {
    for Candidate { shape, prefix } in prefixes::candidates(&text[start..]) {
        // Only a token with a checksum counts inside a blob, which bounds the work there.
        let is_in_blob = blobs == Blobs::Suspected && follows_blob(&text[..start]);
        let longest = if is_in_blob {
            shape.longest.min(LONGEST_WITH_CHECKSUM)
        } else {
            shape.longest
        };

        // One byte more shows whether the run is too long.
        let body_start = start + prefix.len();
        let run_length = runs::leading(&text[body_start..], longest + 1, |byte| {
            shape.alphabet.has(byte)
        });
        let run_end = body_start + run_length;
        let run = &text[body_start..run_end];
        let token = &text[start..run_end];
        if is_in_blob && !checksum::is_right(token, prefix.len()) {
            // Its checksum may yet come.
            if run_end == text.len() {
                findings.hold(start, Hold::UntilPause);
            }
            return;
        }

        if run_end == text.len() && run.len() <= longest {
            let is_firm = token.len() >= FIRM_MATCH && text::is_random(run, FIRM_PERCENT);
            findings.hold(start, Hold::through_pause_if(is_firm));
        }

        let body = without_full_stops(run);
        let end = body_start + body.len();
        let ends_word = !text.get(end).is_some_and(u8::is_ascii_alphanumeric);
        if !(shape.shortest..=longest).contains(&body.len()) || !ends_word {
            continue;
        }
        if shape.accepts(&text[..start], prefix, body) || checksum::is_right(token, prefix.len()) {
            // A prefix with a slash is a webhook's host, which is public.
            let secret_start = if prefix.contains('/') {
                body_start
            } else {
                start
            };
            findings.add(secret_start..end, shape.label, Rank::Shape);
            return;
        }
    }
}

/// Returns `run` without the full stops at its end, which end the sentence and not the token.
fn without_full_stops(mut run: &[u8]) -> &[u8] {
    while let [rest @ .., b'.'] = run {
        run = rest;
    }
    run
}

/// Returns whether the text `before` a prefix is the start of a blob.
///
/// Base64 holds every short prefix sooner or later, after a `+`, `/`, `-` or `_`.
fn follows_blob(before: &[u8]) -> bool {
    /// What a digest in base64 follows, as in the `RECORD` of a Python package.
    const DIGEST_LEADS: [&str; 3] = ["sha256=", "sha256=-", "sha256=_"];
    /// How many bytes are judged.
    const SAMPLE: usize = 24;
    /// How much of them must be unguessable.
    const BLOB_PERCENT: usize = 60;

    if DIGEST_LEADS
        .iter()
        .any(|lead| before.ends_with(lead.as_bytes()))
    {
        return true;
    }
    let Some(sample) = before.last_chunk::<SAMPLE>() else {
        return false;
    };

    let is_base64 = sample.iter().any(u8::is_ascii_uppercase)
        && sample.iter().any(u8::is_ascii_lowercase)
        && sample
            .iter()
            .all(|&byte| byte != b'=' && Alphabet::Base64.has(byte));
    if !is_base64 {
        return false;
    }

    // Binary data has runs of zeros, which do not look random.
    let encodes_zeros = sample.ends_with(b"+") && sample.windows(4).any(|four| four == b"AAAA");
    encodes_zeros || text::is_random(sample, BLOB_PERCENT)
}

#[cfg(test)]
mod tests {
    use super::shape::Rule;
    use super::*;
    use crate::Builder;
    use crate::testing::{assert_found, assert_left_alone, github_token, random};

    #[test]
    fn every_shape_matches_a_token_of_its_own_making() {
        let masker = Builder::default().build();
        let mut seed = 1u64;
        for shape in SHAPES.iter().filter(|shape| shape.rule != Rule::Jwt) {
            let letters: Vec<u8> = (0..128)
                .filter(|&byte: &u8| byte.is_ascii_alphanumeric() && shape.alphabet.has(byte))
                .collect();
            for prefix in shape.prefixes {
                assert!(prefix.len() + shape.shortest >= SHORTEST_TOKEN, "{prefix}");

                let mut text = format!("12345:{prefix}").into_bytes();
                for _ in 0..shape.shortest {
                    seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                    text.push(letters[(seed >> 33) as usize % letters.len()]);
                }
                let token_end = text.len();
                text.extend(b", x");

                let found = masker
                    .find(&text)
                    .into_iter()
                    .map(|found| (found.label, found.range.end));
                assert_eq!(Vec::from_iter(found), [(shape.label, token_end)]);
            }
        }
    }

    #[test]
    fn a_token_needs_word_boundaries_its_length_and_randomness() {
        assert_found("a_<>.", &format!("npm_{}", random(36)), "npm-token");
        assert_left_alone(&format!("anpm_{}", random(36)));
        assert_left_alone(&format!("npm_{}", random(35)));
        assert_left_alone(&format!("npm_{}", random(37)));
        assert_left_alone(&format!("npm_{}", "x".repeat(36)));
    }

    #[test]
    fn a_webhooks_host_and_a_sentences_full_stop_stay_visible() {
        assert_found("https://hook.eu1.make.com/<>", &random(32), "make-webhook");
        assert_found(
            "It is <>.",
            &format!("{}{}", "glpat-", random(20)),
            "gitlab-token",
        );
    }

    #[test]
    fn a_prefix_inside_a_blob_starts_no_token() {
        assert_left_alone(&format!("{}/{}", random(40), github_token()));
        assert_left_alone(&format!("a.py,sha256={}", github_token()));
        assert_found(
            "some/Ordinary/Path/To/A/Folder/<>",
            &github_token(),
            "github-token",
        );
    }

    #[test]
    fn the_start_of_a_token_is_held_through_a_pause() {
        let text = format!("> {}", &github_token()[..12]);
        let mut findings = Findings::new(End::Paused);
        find(
            &Classified::new(text.as_bytes()),
            std::iter::empty(),
            &mut findings,
        );
        assert_eq!(findings.held_from, Some(2));
    }

    #[test]
    fn only_a_whole_value_has_a_label() {
        assert_eq!(token_label(github_token().as_bytes()), Some("github-token"));
        assert_eq!(
            token_label(format!("{} more", github_token()).as_bytes()),
            None
        );
        assert_eq!(token_label(b""), None);
    }
}
