//! Finds a weak value after its name: assigned to it, or with only spaces between, as in `.netrc`.

use std::ops::Range;

use super::WeakValues;
use crate::findings::{Findings, Hold, Rank};
use crate::position::assignment::Assignment;

/// The most bytes of white space before a value.
const LONGEST_GAP: usize = 64;

/// The words in lower case that a value may follow with only spaces between.
const SPACED_NAMES: [&str; 4] = ["password", "passwd", "account", "bearer"];

/// Masks a weak value after the name at `range`, if that is the value's own name.
pub fn examine<'w>(
    text: &[u8],
    range: Range<usize>,
    weak: &'w WeakValues,
    findings: &mut Findings<'w>,
) {
    if text[..range.start]
        .last()
        .is_some_and(|&byte| is_in_word(byte))
    {
        return;
    }
    let Some(start) = value_start(text, range.clone()) else {
        return;
    };

    let name = &text[range];
    let rest = &text[start..];
    for weak in &weak.all {
        if !weak.name.as_bytes().eq_ignore_ascii_case(name) {
            continue;
        }

        let value = weak.value.expose();
        if value.starts_with(rest) {
            // A whole value is masked at a pause, and half of one or more waits.
            let is_firm = rest.len() < value.len() && rest.len() * 2 >= value.len();
            findings.hold(start, Hold::through_pause_if(is_firm));
        }
        if rest
            .strip_prefix(value)
            .is_some_and(|after| !goes_on(after))
        {
            findings.add(start..start + value.len(), &weak.label, Rank::Weak);
        }
    }
}

/// Returns where the value of the `name` starts, if it has one.
fn value_start(text: &[u8], name: Range<usize>) -> Option<usize> {
    let start = match Assignment::after(text, name.clone()) {
        Some(assignment) => assignment.value_start,
        None => spaced_value_start(text, name)?,
    };
    Some(skip_white_space(text, start))
}

/// Returns where the value starts that follows the name at `range` with only spaces between.
///
/// Most words in lower case are prose, so the name must be a variable's or one of a few keywords.
fn spaced_value_start(text: &[u8], range: Range<usize>) -> Option<usize> {
    let name = &text[range.clone()];
    let is_variable = name.contains(&b'_') || !name.iter().any(u8::is_ascii_lowercase);
    if !is_variable
        && !SPACED_NAMES
            .iter()
            .any(|spaced| name.eq_ignore_ascii_case(spaced.as_bytes()))
    {
        return None;
    }

    let start = skip_white_space(text, range.end);
    if start == range.end {
        return None;
    }
    let is_quoted = matches!(text.get(start), Some(b'"' | b'\''));
    Some(start + usize::from(is_quoted))
}

/// Returns the first position from `start` on that has no space, line end or no-break space.
fn skip_white_space(text: &[u8], start: usize) -> usize {
    let mut at = start;
    while at < start + LONGEST_GAP {
        match text[at..] {
            // A no-break space, in UTF-8.
            [0xc2, 0xa0, ..] => at += 2,
            [byte, ..] if byte.is_ascii_whitespace() => at += 1,
            _ => break,
        }
    }
    at
}

/// Returns whether what comes `after` a value makes it the start of a longer word, a URL or some
/// code, as in `password = password.trim()`.
fn goes_on(after: &[u8]) -> bool {
    match after {
        [b'(' | b'[', ..] | [b':', b'/' | b'[', ..] => true,
        [b'.' | b'-' | b':', next, ..] => next.is_ascii_alphanumeric(),
        [next, ..] => is_in_word(*next),
        [] => false,
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[cfg(test)]
mod tests {
    use super::super::WeakValue;
    use super::super::tests::assert_masks;
    use super::*;
    use crate::findings::End;

    #[test]
    fn the_name_may_have_any_letter_case_but_must_be_whole() {
        assert_masks(
            "DB_PIN",
            "shop",
            "db_pin: '<>', env.DB_PIN=<>. OLD_DB_PIN=shop DB_PINS=shop",
        );
    }

    #[test]
    fn a_longer_word_a_url_or_code_is_not_the_value() {
        assert_masks(
            "PIN",
            "shop",
            "PIN=shops PIN=shop-2 PIN=shop://a PIN=shop.trim() PIN=shop[0]",
        );
    }

    #[test]
    fn half_of_the_value_is_held_through_a_pause() {
        let weak = WeakValues::new(Vec::from_iter(WeakValue::new("PIN", "PIN", b"shop")));
        for (text, expected) in [("PIN=s", None), ("PIN=sh", Some(4)), ("PIN=shop", None)] {
            let mut findings = Findings::new(End::Paused);
            examine(text.as_bytes(), 0..3, &weak, &mut findings);
            assert_eq!(findings.held_from, expected, "{text}");
        }
    }
}
