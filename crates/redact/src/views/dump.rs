//! The bytes that rows of xxd, od and hexdump stand for. Dumps without offsets need no view: they match as hex.

use std::ops::Range;

use super::View;
use crate::classes::{Class, Classified};

const SHORTEST_OFFSET: usize = 6;
const LONGEST_ROW: usize = 400;
/// Room between rows for what grep or a log puts before each line.
const LONGEST_PREFIX: usize = 80;

pub fn view(input: &Classified, open: bool) -> Option<View> {
    let text = input.text;
    let mut view = View::default();
    let (mut dump_start, mut row_start, mut row_end) = (0, 0, 0);
    input.each_run::<SHORTEST_OFFSET>(
        Class::Hex,
        |at| text[at].is_ascii_digit(),
        |at| {
            let Some(row) = (at >= row_end).then(|| Row::read(text, at, open)).flatten() else {
                return;
            };
            if view.bytes.is_empty() || at - row_end > LONGEST_PREFIX {
                view.separate(at);
                dump_start = at;
            }
            row.decode(text, &mut view);
            (row_start, row_end) = (at, row.end);
        },
    );
    if open && row_end > 0 && text.len() - row_end <= LONGEST_PREFIX + 40 {
        view.open_from = Some(dump_start);
        view.unfinished = (row_end == text.len()).then_some(row_start);
    }
    (!view.bytes.is_empty()).then_some(view)
}

struct Row {
    cells: Vec<Range<usize>>,
    /// xxd, which puts a colon after the offset, keeps bytes in order; od and hexdump print little-endian words.
    in_order: bool,
    /// Whether the same bytes follow as text.
    has_gutter: bool,
    end: usize,
}

impl Row {
    fn read(text: &[u8], start: usize, open: bool) -> Option<Self> {
        let offset_end = start
            + text[start..]
                .iter()
                .take(16)
                .take_while(|byte| byte.is_ascii_hexdigit())
                .count();
        let in_order = text.get(offset_end) == Some(&b':');
        let mut at = offset_end + usize::from(in_order);
        let starts_field = start == 0 || b"\n\t :-+>\"".contains(&text[start - 1]);
        if text.get(at) != Some(&b' ') || !starts_field {
            return None;
        }
        let limit = text.len().min(at + LONGEST_ROW);
        let end = memchr::memchr(b'\n', &text[at..limit]).map_or(limit, |newline| at + newline);
        let mut cells: Vec<Range<usize>> = Vec::new();
        loop {
            let gap = text[at..end]
                .iter()
                .take_while(|byte| byte.is_ascii_whitespace())
                .count();
            let length = text[at + gap..end]
                .iter()
                .take_while(|byte| !byte.is_ascii_whitespace())
                .count();
            let cell = at + gap..at + gap + length;
            let first = cells.first().map_or(length, Range::len);
            // `od -c` gives each byte four columns, whatever it prints there.
            let is_column = !in_order && length <= 3 && (cell.end - offset_end).is_multiple_of(4);
            let is_number = matches!(length, 2 | 4 | 6 | 8 | 16)
                && (length == first || (in_order && length < first))
                && !(in_order && gap > 1)
                && text[cell.clone()].iter().all(u8::is_ascii_hexdigit);
            if length == 0 || !(is_column || is_number) || (open && cell.end == text.len()) {
                return (!cells.is_empty()).then_some(Self {
                    cells,
                    in_order,
                    has_gutter: length > 0,
                    end,
                });
            }
            at = cell.end;
            cells.push(cell);
        }
    }

    fn decode(&self, text: &[u8], view: &mut View) {
        let end = self.end - usize::from(text[self.end - 1] == b'\r');
        for cell in &self.cells {
            let source = cell.start..if self.has_gutter { end } else { cell.end };
            let digits = &text[cell.clone()];
            let radix = if digits.len().is_multiple_of(3) {
                8
            } else {
                16
            };
            let number = str::from_utf8(digits)
                .ok()
                .and_then(|digits| u64::from_str_radix(digits, radix).ok());
            let width = digits.len() / if radix == 8 { 3 } else { 2 };
            match number {
                _ if digits.len() == 1 => view.replace(digits, source),
                Some(number) if self.in_order => {
                    view.replace(&number.to_be_bytes()[8 - width..], source)
                }
                Some(number) => view.replace(&number.to_le_bytes()[..width], source),
                // A control character by name, such as `\n` or `nl`.
                None => view.replace(b"\n", source),
            }
        }
    }
}
