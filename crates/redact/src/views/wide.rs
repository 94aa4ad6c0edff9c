//! UTF-16 text, in either byte order, as one byte a character.

use super::View;

/// Fewer characters are more likely binary data, or fields that end in a zero byte.
const SHORTEST: usize = 4;

pub fn view(text: &[u8], open: bool) -> Option<View> {
    let mut view = View::default();
    let mut at = 1;
    while let Some(zero) = text.get(at..).and_then(|rest| memchr::memchr(0, rest)) {
        let start = at + zero - 1;
        let is_narrow = |pair: &&[u8]| matches!(pair, [1..=0x7e] | [1..=0x7e, 0]);
        let count = text[start..].chunks(2).take_while(is_narrow).count();
        let end = start + count * 2;
        // Big-endian text ends in a character with no zero after it.
        let count = count + usize::from(text.get(end).is_some_and(u8::is_ascii_graphic));
        if count >= SHORTEST {
            view.separate(start);
            let narrow: Vec<u8> = text[start..]
                .iter()
                .step_by(2)
                .take(count)
                .copied()
                .collect();
            view.push(&narrow, start..start + count * 2 - 1, 2);
            view.open_from = (open && end >= text.len()).then_some(start);
        }
        at = end.max(start + 2);
        at += text
            .get(at..)
            .unwrap_or_default()
            .iter()
            .take_while(|&&byte| byte == 0)
            .count();
    }
    (!view.bytes.is_empty()).then_some(view)
}
