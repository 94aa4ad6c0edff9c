//! Text without a terminal's colour and cursor codes.

use std::ops::Range;

use super::{Read, View};

const ESCAPE: u8 = 0x1b;

pub fn view(text: &[u8], open: bool) -> Option<View> {
    let mut view = View {
        open_from: open.then_some(0),
        ..View::default()
    };
    let mut copied = 0;
    for start in memchr::memchr_iter(ESCAPE, text) {
        let end = match code_length(&text[start..]) {
            Read::Complete(length) => start + length,
            Read::Unfinished if open => {
                view.unfinished = Some(start);
                text.len()
            }
            _ => continue,
        };
        view.copy(text, copied..start);
        copied = end;
    }
    (copied > 0).then(|| {
        view.copy(text, copied..text.len());
        view
    })
}

pub fn codes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(ESCAPE, text).filter_map(|start| match code_length(&text[start..]) {
        Read::Complete(length) => Some(start..start + length),
        _ => None,
    })
}

/// Only codes that have no room for a secret count: what is taken out here is never scanned.
fn code_length(code: &[u8]) -> Read<usize> {
    match code {
        [_] | [_, b'('] => Read::Unfinished,
        [_, b'(', b'B', ..] => Read::Complete(3),
        [_, b'[', rest @ ..] => {
            let length = rest
                .iter()
                .take(40)
                .take_while(|byte| b"0123456789;:?".contains(byte))
                .count();
            let private = rest.first() == Some(&b'?');
            match rest.get(length) {
                _ if length > 3
                    && !private
                    && rest[..length]
                        .split(|byte| !byte.is_ascii_digit())
                        .any(|n| n.len() > 3) =>
                {
                    Read::Invalid
                }
                None => Read::Unfinished,
                Some(b'h' | b'l') if private && length <= 5 => Read::Complete(length + 3),
                Some(last) if !private && b"mKJGHABCD".contains(last) => Read::Complete(length + 3),
                Some(_) => Read::Invalid,
            }
        }
        _ => Read::Invalid,
    }
}
