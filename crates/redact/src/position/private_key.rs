//! Private-key blocks, also cut short, quoted in source code, or with a prefix on every line.

use hushgate_core::text;

use super::PRIVATE_KEY;
use crate::findings::{Findings, Rank};

/// What may stand between two lines of the body: headers, quotes, a file name and a line number.
const LONGEST_GAP: usize = 200;
const SHORTEST_LINE: usize = 24;

/// `dash` is the last dash before `BEGIN`.
pub fn examine(text: &[u8], dash: usize, findings: &mut Findings) {
    let start = dash
        - text[..dash]
            .iter()
            .rev()
            .take(4)
            .take_while(|&&byte| byte == b'-')
            .count();
    let Some(body) = frame_end(text, dash + 1) else {
        return wait_for_frame(text, start, dash + 1, findings);
    };
    if memchr::memmem::find(&text[start..body], b"PRIVATE KEY").is_none() {
        return;
    }
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let (mut at, mut end) = (body, body);
    while at - end <= LONGEST_GAP && !text[at..].starts_with(b"-BEGIN ") {
        if text[at..].starts_with(b"-END ") {
            match frame_end(text, at + 1) {
                Some(frame_end) if end > body => end = frame_end,
                Some(_) => {}
                None => wait_for_frame(text, start, at + 1, findings),
            }
            break;
        }
        let run = text[at..].iter().take_while(is_base64).count();
        // The zeros in an OpenSSH key's first lines make them look far from random.
        if run >= SHORTEST_LINE && text::is_random(&text[at..at + run], 30) {
            end = at + run;
        }
        if at + run == text.len() {
            findings.undecided(start, false);
            findings.undecided(
                at,
                run > 0 && (end > body || run >= crate::findings::FIRM_MATCH),
            );
            break;
        }
        at += run.max(1);
    }
    if end > body {
        findings.add(start..end, PRIVATE_KEY, Rank::Position);
    }
}

fn title_length(text: &[u8]) -> usize {
    text.iter()
        .take(48)
        .take_while(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || **byte == b' ')
        .count()
}

/// The end of the dashes after a title such as `BEGIN RSA PRIVATE KEY`.
fn frame_end(text: &[u8], title: usize) -> Option<usize> {
    let dashes = title + title_length(&text[title..]);
    text[dashes..].starts_with(b"-----").then_some(dashes + 5)
}

fn wait_for_frame(text: &[u8], start: usize, title: usize, findings: &mut Findings) {
    if b"-----".starts_with(&text[title + title_length(&text[title..])..]) {
        findings.undecided(start, false);
    }
}
