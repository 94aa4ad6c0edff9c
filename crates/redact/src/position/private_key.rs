//! Finds private-key blocks, also cut short, quoted in source code, or with a prefix on every line.
//!
//! A block is a *frame* (five dashes, a title with `BEGIN`, five dashes), lines of base64, and a
//! frame with `END`. So that it need not be well formed, the scanner goes from one long random run
//! of base64 to the next, over whatever lies between:
//!
//! ```text
//! a.py:7:    "<the first frame>\n"      masked from the first dash
//! a.py:8:    "<64 bytes of base64>\n"   the gap before this is passed over
//! a.py:9:    "<64 bytes of base64>\n"   masked to here, or to the end of a last frame
//! ```
//!
//! Frames with no such run between them, as in code that parses keys, are left alone.

use hushgate_core::text;
use memchr::memmem;

use super::PRIVATE_KEY;
use crate::findings::{FIRM_MATCH, Findings, Hold, Rank};
use crate::runs;

/// What stands on each side of a title.
const DASHES: &[u8] = b"-----";
const LONGEST_TITLE: usize = 48;

/// The most bytes between two lines of the body: headers, quotes, a file name and a line number.
const LONGEST_GAP: usize = 200;
const SHORTEST_LINE: usize = 24;

/// How much of a line must be unguessable. The zeros in an OpenSSH key's first lines make them look
/// far from random.
const LINE_PERCENT: usize = 30;

/// Masks the block whose first frame has its last dash before `BEGIN` at `dash`.
pub fn examine(text: &[u8], dash: usize, findings: &mut Findings) {
    let start = dash - runs::trailing(&text[..dash], DASHES.len() - 1, |byte| byte == b'-');
    let body = match Frame::read(text, dash + 1) {
        Frame::EndsAt(end) => end,
        Frame::Unfinished => return findings.hold(start, Hold::UntilPause),
        Frame::Invalid => return,
    };
    if memmem::find(&text[start..body], b"PRIVATE KEY").is_none() {
        return;
    }

    let end = block_end(text, start, body, findings);
    if end > body {
        findings.add(start..end, PRIVATE_KEY, Rank::Position);
    }
}

/// Returns the end of the block at `start`, or `body` if no line of a key follows from there.
///
/// If the text ends before the block does, it holds the block.
fn block_end(text: &[u8], start: usize, body: usize, findings: &mut Findings) -> usize {
    let mut at = body;
    let mut end = body;
    while at - end <= LONGEST_GAP && !text[at..].starts_with(b"-BEGIN ") {
        if text[at..].starts_with(b"-END ") {
            match Frame::read(text, at + 1) {
                Frame::EndsAt(frame_end) if end > body => end = frame_end,
                Frame::Unfinished => findings.hold(start, Hold::UntilPause),
                Frame::EndsAt(_) | Frame::Invalid => {}
            }
            break;
        }

        let run = text[at..]
            .iter()
            .take_while(|&&byte| is_base64(byte))
            .count();
        if run >= SHORTEST_LINE && text::is_random(&text[at..at + run], LINE_PERCENT) {
            end = at + run;
        }
        if at + run == text.len() {
            let is_firm = run > 0 && (end > body || run >= FIRM_MATCH);
            findings.hold(start, Hold::UntilPause);
            findings.hold(at, Hold::through_pause_if(is_firm));
            break;
        }
        at += run.max(1);
    }
    end
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// The outcome of reading a title, such as `BEGIN CERTIFICATE`, and the dashes after it.
enum Frame {
    /// The dashes are all there, and end at this position.
    EndsAt(usize),
    /// The text ends first.
    Unfinished,
    /// Something else follows the title.
    Invalid,
}

impl Frame {
    /// Reads the frame whose title starts at `title`.
    fn read(text: &[u8], title: usize) -> Self {
        let title_end = title + runs::leading(&text[title..], LONGEST_TITLE, is_in_title);
        let rest = &text[title_end..];
        if rest.starts_with(DASHES) {
            Self::EndsAt(title_end + DASHES.len())
        } else if DASHES.starts_with(rest) {
            Self::Unfinished
        } else {
            Self::Invalid
        }
    }
}

fn is_in_title(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::End;
    use crate::testing::{assert_found, assert_left_alone, random};

    fn frame(edge: &str) -> String {
        format!("-----{edge} RSA {} KEY-----", "PRIVATE")
    }

    #[test]
    fn a_block_is_masked_whatever_stands_between_its_lines() {
        for gap in ["\n", " ", "\\n", "\\n\"\na.py:8:    \""] {
            let block = [frame("BEGIN"), random(64), "Zq==".to_owned(), frame("END")].join(gap);
            assert_found("key: <>\nnext", &block, PRIVATE_KEY);
        }
    }

    #[test]
    fn a_block_that_is_cut_short_is_masked_to_its_last_line() {
        let block = format!("{}\n{}", frame("BEGIN"), random(64));
        assert_found("<>\n(truncated)", &block, PRIVATE_KEY);
        assert_found(
            &format!("<>{}{}", " ".repeat(LONGEST_GAP + 1), random(64)),
            &block,
            PRIVATE_KEY,
        );
    }

    #[test]
    fn empty_frames_and_certificates_are_left_alone() {
        assert_left_alone(&format!("{}\n...\n{}", frame("BEGIN"), frame("END")));
        assert_left_alone(&format!("-----BEGIN CERTIFICATE-----\n{}\n", random(64)));
    }

    #[test]
    fn the_start_of_a_line_is_held_through_a_pause() {
        let lines = format!("{}\n{}\n", frame("BEGIN"), random(64));
        let mut findings = Findings::new(End::Paused);
        examine(format!("{lines}Z").as_bytes(), 4, &mut findings);
        assert_eq!(findings.held_from, Some(lines.len()));
    }
}
