//! Finds the URLs that are credentials themselves, because whoever has one may post to it.
//!
//! Such a URL has the word `hook` in its host or as a step of its path, and then ends in a random
//! step. Or it has a signature in its query. The host and the words of the path stay visible.

use std::ops::Range;

use hushgate_core::text;

use super::WEBHOOK;
use crate::findings::{Findings, Hold, Rank};
use crate::runs;

const LONGEST_URL: usize = 1024;
/// The shortest step that is taken for a token, and how much of it must be unguessable.
const SHORTEST_TOKEN: usize = 20;
const TOKEN_PERCENT: usize = 55;

/// The labels of hosts, and the steps of paths, that announce a webhook.
const WORDS: &str = "hook hooks webhook webhooks webhookb2 incomingwebhook incoming-webhook \
    incoming_webhooks deploy-hook deploy_hooks build_hooks";

/// What follows `://` in the URLs of other services with a token as the last step.
const STARTS: [&str; 2] = [
    "api.vercel.com/v1/integrations/deploy/",
    "maker.ifttt.com/trigger/",
];

/// Masks the token of the URL whose host is at `start`.
pub fn examine(text: &[u8], start: usize, findings: &mut Findings) {
    let mut end = start;
    let mut may_be_one = false;
    for &byte in text[start..].iter().take(LONGEST_URL) {
        // Stopping at the next URL keeps the work linear.
        if !IN_URL[usize::from(byte)] || (byte == b':' && text[end..].starts_with(b"://")) {
            break;
        }
        may_be_one |= matches!(byte, b'k' | b'?' | b'y');
        end += 1;
    }
    if end == text.len() {
        findings.hold(start, Hold::UntilPause);
    }
    if !may_be_one || end - start < SHORTEST_TOKEN {
        return;
    }

    let path_end = memchr::memchr(b'?', &text[start..end]).map_or(end, |length| start + length);
    let found =
        token_in_path(text, start..path_end).or_else(|| signature(text, start, path_end..end));
    if let Some(range) = found {
        findings.add(range, WEBHOOK, Rank::Position);
    }
}

/// For each byte, whether a URL in running text goes on with it.
static IN_URL: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_' | b'.' | b'~' | b'/' | b':' | b'@' | b'%')
            || matches!(byte, b'?' | b'&' | b'=' | b'+' | b';');
        byte += 1;
    }
    table
};

/// Returns the steps of the `url` from its first token after a word for a webhook.
fn token_in_path(text: &[u8], url: Range<usize>) -> Option<Range<usize>> {
    let mut written = &text[url.clone()];
    while let [rest @ .., b'.' | b'/' | b';' | b':'] = written {
        written = rest;
    }
    let mut steps = written.split(|&byte| byte == b'/');
    let host = steps.next()?;
    let mut last_steps = steps.clone().rev();
    let last = last_steps.next()?;
    // Some services take the format of the message as one more step.
    let names_format = matches!(last, b"slack" | b"github");
    let ends_in_token = is_token(last) || (names_format && last_steps.next().is_some_and(is_token));
    if !ends_in_token {
        return None;
    }

    let mut is_announced = host.split(|&byte| byte == b'.').any(is_word)
        || STARTS
            .iter()
            .any(|start| written.starts_with(start.as_bytes()));
    let mut at = url.start + host.len() + 1;
    for step in steps {
        if is_announced && is_token(step) {
            return Some(at..url.start + written.len());
        }
        is_announced |= is_word(step);
        at += step.len() + 1;
    }
    None
}

/// Returns the signature in the `query` of the URL at `start`, as Azure's services write it.
fn signature(text: &[u8], start: usize, query: Range<usize>) -> Option<Range<usize>> {
    let host = &text[start..][..runs::leading(&text[start..query.start], 256, |byte| byte != b'/')];
    let mut at = query.start;
    for field in text[query].split(|byte| b"?&;".contains(byte)) {
        let value = match field.strip_prefix(b"code=") {
            Some(code) if host.ends_with(b".azurewebsites.net") => Some(code),
            _ => field.strip_prefix(b"sig="),
        };
        at += field.len();
        if let Some(value) = value.filter(|value| is_token(value)) {
            return Some(at - value.len()..at);
        }
        at += 1;
    }
    None
}

fn is_word(step: &[u8]) -> bool {
    text::is_among_in_any_case(WORDS, &String::from_utf8_lossy(step))
}

fn is_token(step: &[u8]) -> bool {
    step.len() >= SHORTEST_TOKEN
        && !step.contains(&b'.')
        && super::literal::has_digit_or_mixed_case(step)
        && text::is_random(step, TOKEN_PERCENT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone, random};

    #[test]
    fn the_token_of_a_webhook_is_masked() {
        let steps = format!("{VALUE}@{VALUE}/IncomingWebhook/{}/{VALUE}", random(32));
        assert_found("https://a.webhook.office.com/webhookb2/<>", &steps, WEBHOOK);
        for template in [
            "post to https://chat.a.test/hooks/<>.",
            "https://hook.us2.make.com/<>",
            "https://a.logic.azure.com:443/workflows/b/run?sv=1.0&sig=<>&a=b",
            "https://a.azurewebsites.net/api/b?code=<>",
        ] {
            assert_found(template, VALUE, WEBHOOK);
        }
    }

    #[test]
    fn other_urls_stay() {
        assert_left_alone(&format!("https://github.com/a/react-hooks/commit/{VALUE}"));
        assert_left_alone(&format!("https://github.com/a/hooks/blob/{VALUE}/a.js"));
        assert_left_alone("https://a.test/webhooks/how-to-verify-a-signature-v2");
    }
}
