//! Decodes the rows that xxd, od and hexdump print back into the bytes that they stand for.
//!
//! ```text
//! 00000010: 5a71 3831 4c6d    Zq81Lm      xxd keeps the bytes in order
//! 0000020 715a 3138 6d4c                  od and hexdump print little-endian words
//! 0000020   Z   q   8   1   L   m         od -c gives each byte four columns
//! ```
//!
//! A row is an *offset*, some *cells*, and perhaps a *gutter* that shows the same bytes as text.
//! Offsets and gutters break a value up, which is why it needs decoding. A dump that has neither
//! matches the value's hex patterns as it is.

use std::ops::Range;

use super::Decoded;
use crate::classes::{Class, Classified};
use crate::findings::End;
use crate::runs;

const SHORTEST_OFFSET: usize = 6;
const LONGEST_OFFSET: usize = 16;
const LONGEST_ROW: usize = 400;

/// The room between two rows of one dump, for what grep or a log puts before each line.
const LONGEST_PREFIX: usize = 80;
/// The room for a row's offset and first cell, without which it is not recognised.
const LONGEST_ROW_START: usize = 40;

/// The bytes that may come right before an offset.
const BEFORE_OFFSET: &[u8] = b"\n\t :-+>\"";

/// The number of columns in which `od -c` and `od -b` print a byte, with the space before it.
const OD_COLUMNS: usize = 4;

const OCTAL_DIGITS_PER_BYTE: usize = 3;
const HEX_DIGITS_PER_BYTE: usize = 2;

/// Returns the bytes of the dumps in `input`, with a stretch for each dump.
pub fn decode(input: &Classified, end: End) -> Option<Decoded> {
    let text = input.text;
    let mut copy = Decoded::default();
    let mut dump_start = 0;
    let mut last_row = 0..0;
    input.each_run::<SHORTEST_OFFSET>(
        Class::Hex,
        |at| text[at].is_ascii_digit(),
        |at| {
            if at < last_row.end {
                return;
            }
            let Some(row) = Row::read(text, at, end) else {
                return;
            };

            if copy.bytes.is_empty() || at - last_row.end > LONGEST_PREFIX {
                copy.start_stretch(at);
                dump_start = at;
            }
            row.decode(text, &mut copy);
            last_row = at..row.end;
        },
    );

    let is_near_end = text.len() - last_row.end <= LONGEST_PREFIX + LONGEST_ROW_START;
    if end.may_continue() && last_row.end > 0 && is_near_end {
        copy.open_from = Some(dump_start);
        if last_row.end == text.len() {
            copy.unfinished = Some(last_row.start);
        }
    }
    copy.unless_empty()
}

/// The program whose layout a row has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// A colon follows the offset, one space parts the cells, and their bytes are in order.
    Xxd,
    /// The cells are little-endian words or single bytes. hexdump prints them so too.
    Od,
}

/// One line of a dump.
struct Row {
    layout: Layout,
    /// Where the cells are in the text. There is at least one.
    cells: Vec<Range<usize>>,
    /// Whether something follows the cells, which is taken for the same bytes as text.
    has_gutter: bool,
    /// Where the line ends.
    end: usize,
}

impl Row {
    /// Reads the row whose offset starts at `start`, if there is one.
    fn read(text: &[u8], start: usize, end: End) -> Option<Self> {
        let offset_end = start
            + runs::leading(&text[start..], LONGEST_OFFSET, |byte| {
                byte.is_ascii_hexdigit()
            });
        let has_colon = text.get(offset_end) == Some(&b':');
        let layout = if has_colon { Layout::Xxd } else { Layout::Od };

        let mut at = offset_end + usize::from(has_colon);
        let starts_field = start == 0 || BEFORE_OFFSET.contains(&text[start - 1]);
        if text.get(at) != Some(&b' ') || !starts_field {
            return None;
        }

        let mut row = Self {
            layout,
            cells: Vec::new(),
            has_gutter: false,
            end: line_end(text, at),
        };
        loop {
            let word = next_word(text, at..row.end);
            let may_grow = end.may_continue() && word.end == text.len();
            let is_cell = row.is_od_column(&word, offset_end)
                || row.is_number(&text[word.clone()], word.start - at);
            if word.is_empty() || !is_cell || may_grow {
                row.has_gutter = !word.is_empty();
                break;
            }
            at = word.end;
            row.cells.push(word);
        }

        if row.cells.is_empty() {
            None
        } else {
            Some(row)
        }
    }

    /// Returns whether `word` is aligned as `od -c` prints a byte, whatever it prints there.
    #[inline]
    fn is_od_column(&self, word: &Range<usize>, offset_end: usize) -> bool {
        self.layout == Layout::Od
            && word.len() < OD_COLUMNS
            && (word.end - offset_end).is_multiple_of(OD_COLUMNS)
    }

    /// Returns whether `word`, which follows `gap` spaces, is a number like the row's first cell.
    #[inline]
    fn is_number(&self, word: &[u8], gap: usize) -> bool {
        let first_length = self.cells.first().map_or(word.len(), Range::len);
        let fits = match self.layout {
            // The last cell may be shorter, and a wider gap comes before the gutter.
            Layout::Xxd => word.len() <= first_length && gap <= 1,
            Layout::Od => word.len() == first_length,
        };
        matches!(word.len(), 2 | 4 | 6 | 8 | 16) && fits && word.iter().all(u8::is_ascii_hexdigit)
    }

    /// Appends the bytes of the cells to `copy`.
    fn decode(&self, text: &[u8], copy: &mut Decoded) {
        let gutter_end = self.end - usize::from(text[self.end - 1] == b'\r');
        for cell in &self.cells {
            // To mask a byte, the gutter that shows it again must be masked too.
            let end = if self.has_gutter {
                gutter_end
            } else {
                cell.end
            };
            self.decode_cell(&text[cell.clone()], cell.start..end, copy);
        }
    }

    #[inline]
    fn decode_cell(&self, cell: &[u8], original: Range<usize>, copy: &mut Decoded) {
        // `od -c` prints most bytes as themselves.
        if cell.len() == 1 {
            copy.push_decoded(cell, original);
            return;
        }

        // What is no number is a control character by name, such as `\n` or `nl`.
        let Some(Number { value, bytes }) = Number::parse(cell) else {
            copy.push_decoded(b"\n", original);
            return;
        };
        match self.layout {
            Layout::Xxd => {
                copy.push_decoded(&value.to_be_bytes()[size_of::<u64>() - bytes..], original)
            }
            Layout::Od => copy.push_decoded(&value.to_le_bytes()[..bytes], original),
        }
    }
}

/// The number in a cell.
struct Number {
    value: u64,
    /// How many bytes the cell stands for.
    bytes: usize,
}

impl Number {
    /// Reads `digits` as octal if there are three or six of them, and otherwise as hex.
    #[inline]
    fn parse(digits: &[u8]) -> Option<Self> {
        let digits = str::from_utf8(digits).ok()?;
        if digits.len().is_multiple_of(OCTAL_DIGITS_PER_BYTE) {
            let value = u64::from_str_radix(digits, 8).ok()?;
            Some(Self {
                value,
                bytes: digits.len() / OCTAL_DIGITS_PER_BYTE,
            })
        } else {
            let value = u64::from_str_radix(digits, 16).ok()?;
            Some(Self {
                value,
                bytes: digits.len() / HEX_DIGITS_PER_BYTE,
            })
        }
    }
}

/// Returns the end of the line that goes on at `at`, but no further than a row can be long.
fn line_end(text: &[u8], at: usize) -> usize {
    let limit = text.len().min(at + LONGEST_ROW);
    memchr::memchr(b'\n', &text[at..limit]).map_or(limit, |newline| at + newline)
}

/// Returns the first run without white space `within` the text. It is empty if there is none.
#[inline]
fn next_word(text: &[u8], within: Range<usize>) -> Range<usize> {
    let gap = text[within.clone()]
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace())
        .count();
    let start = within.start + gap;
    let length = text[start..within.end]
        .iter()
        .take_while(|byte| !byte.is_ascii_whitespace())
        .count();
    start..start + length
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{mask, masker_of};

    fn decoded(text: &str, end: End) -> Option<Decoded> {
        decode(&Classified::new(text.as_bytes()), end)
    }

    #[test]
    fn the_rows_of_each_program_give_their_bytes() {
        for dump in [
            "00000000: 5a71 3831  Zq81\n00000004: 4c0a       L.\n",
            "00000000  5a 71 38 31 4c 0a  |Zq81L.|\n",
            "0000000 715a 3138 0a4c\n",
            "0000000 070532 030470 005114\n",
            "0000000 132 161 070 061 114 012\n",
            "0000000   Z   q   8   1   L  \\n\n",
            "a.log:00000000: 5a71 3831\r\na.log:00000004: 4c0a\r\n",
        ] {
            assert_eq!(
                decoded(dump, End::Closed).unwrap().bytes,
                b"Zq81L\n",
                "{dump}"
            );
        }
    }

    #[test]
    fn other_lines_that_start_with_a_number_are_no_rows() {
        for line in [
            "12345 5a71\n",
            "1234567 files were read\n",
            "v.1234567 5a71\n",
            "1234567\n",
        ] {
            assert!(decoded(line, End::Closed).is_none(), "{line}");
        }
    }

    #[test]
    fn rows_far_apart_are_separate_dumps() {
        let text = format!(
            "0000000 715a\n{}\n0000002 3138\n",
            ".".repeat(LONGEST_PREFIX)
        );
        assert_eq!(decoded(&text, End::Closed).unwrap().bytes, b"Zq\n\xff\n81");
    }

    #[test]
    fn the_gutter_is_masked_with_the_cells() {
        let dump = "00000000: 2e2e 7837  ..x7\n00000004: 517a 3977  Qz9w\n";
        assert_eq!(
            mask(&masker_of("x7Qz9w"), dump),
            "00000000: 2e2e [REDACTED:K]\n"
        );
    }

    #[test]
    fn a_cell_at_the_end_of_an_open_text_waits() {
        let copy = decoded("> 00000000: 5a71 38", End::Open).unwrap();
        assert_eq!(copy.bytes, b"Zq");
        assert_eq!(copy.open_from, Some(2));
        assert_eq!(copy.unfinished, Some(2));
    }
}
