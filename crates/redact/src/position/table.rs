//! Finds secrets that only spaces or a table's borders tie to their name.
//!
//! ```text
//! api_key    SECRET          │ API_KEY │ SECRET │        a row
//!
//!  id | api_key
//! ----+---------                                         a column
//!   1 | SECRET
//!
//! Your API key is SECRET                                 a sentence
//! ```

use std::ops::Range;

use hushgate_core::text;

use super::assignment::{Assignment, Quoting};
use super::judge::Judge;
use super::{SECRET, field_name, literal, named};
use crate::findings::{Findings, Hold, Rank};
use crate::runs;

/// The border that most tools draw, besides `|`.
const BAR: &[u8] = "│".as_bytes();

const LONGEST_GAP: usize = 100;
/// The longest header, before and after the name.
const LONGEST_HEADER: usize = 400;
/// How much of a table is read.
const LONGEST_TABLE: usize = 256 << 10;

/// The shortest value in a sentence, and how much of it must be unguessable.
const SHORTEST_IN_SENTENCE: usize = 20;
const SENTENCE_PERCENT: usize = 65;

/// Masks the values that belong to the `name`, and returns the end of one that follows it.
pub fn examine(name: Range<usize>, judge: &mut Judge) -> Option<usize> {
    let text = judge.text;
    if !starts_cell(&text[..name.start]) {
        return in_sentence(name, judge);
    }
    let Some(next) = next_cell(text, name.end) else {
        return in_sentence(name, judge);
    };

    column(text, name.clone(), judge.findings);
    judge.value(next, is_in_cell, SECRET, |value| {
        let is_whole_cell = next_cell(text, next + value.len()).is_some();
        is_whole_cell && is_secret_cell(text, name.clone(), next..next + value.len())
    })
}

/// Masks the value in `token VALUE` or `key is VALUE`, and then returns its end.
fn in_sentence(name: Range<usize>, judge: &mut Judge) -> Option<usize> {
    let text = judge.text;
    let start = match text[name.end..] {
        [b' ', b'i', b's', b':', b' ', ..] => name.end + " is: ".len(),
        [b' ', b'i', b's', b' ', ..] => name.end + " is ".len(),
        [b' ', ..] => name.end + " ".len(),
        _ => return None,
    };
    let belongs = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+/=".contains(&byte);
    judge.value(start, belongs, SECRET, |value| {
        value.len() >= SHORTEST_IN_SENTENCE
            && value.iter().any(u8::is_ascii_digit)
            && literal::is_data(value)
            && text::is_random(value, SENTENCE_PERCENT)
            && field_name::suits(text, name.clone(), value)
    })
}

fn is_secret_cell(text: &[u8], name: Range<usize>, value: Range<usize>) -> bool {
    let assignment = Assignment {
        value_start: value.start,
        quoting: Quoting::Bare,
    };
    named::is_secret(text, name, &assignment, &text[value])
}

fn is_in_cell(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`|\\".contains(&byte)
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Returns whether what follows `before` starts a line or a cell.
fn starts_cell(before: &[u8]) -> bool {
    let gap = runs::trailing(before, LONGEST_GAP, is_blank);
    let rest = &before[..before.len() - gap];
    gap > 1
        || matches!(rest, [] | [.., b'\n' | b'|'])
        || rest.ends_with(BAR)
        || before.ends_with(b"\t")
}

/// Returns where the next cell starts or the line ends, if a cell ends at `at`.
fn next_cell(text: &[u8], at: usize) -> Option<usize> {
    let gap = runs::leading(&text[at..], LONGEST_GAP, is_blank);
    let rest = &text[at + gap..];
    let border = match rest {
        [b'|', b'|', ..] => return None,
        [b'|', ..] => 1,
        _ if rest.starts_with(BAR) => BAR.len(),
        [] | [b'\r' | b'\n', ..] => 0,
        _ if gap > 1 || text[at] == b'\t' => 0,
        _ => return None,
    };
    Some(at + gap + border + runs::leading(&rest[border..], LONGEST_GAP, is_blank))
}

/// Masks the secrets below the `name`, if a line of dashes shows that it heads a column.
fn column(text: &[u8], name: Range<usize>, findings: &mut Findings) {
    let rest = &text[name.end..text.len().min(name.end + LONGEST_HEADER)];
    let Some(length) = memchr::memchr(b'\n', rest) else {
        return;
    };
    let mut at = name.end + length + 1;
    let table = &text[..text.len().min(at + LONGEST_TABLE)];
    if !is_rule(&table[at..table.len().min(at + 6)]) {
        return;
    }
    let lead = runs::trailing(&text[..name.start], LONGEST_HEADER, |byte| byte != b'\n');
    let header = name.start - lead..name.end + length;
    let cells = cells_of(text, header.clone());
    let Some(number) = cells.iter().position(|cell| *cell == name) else {
        return;
    };

    let mut rows = table[at..].split_inclusive(|&byte| byte == b'\n');
    at += rows.next().map_or(0, <[u8]>::len);
    for row in rows {
        let values = cells_of(text, at..at + row.len());
        at += row.len();
        if values.is_empty() || is_rule(row) {
            break;
        }
        if let Some(value) = values.get(number)
            && !value.is_empty()
            && text[value.clone()].iter().all(|&byte| is_in_cell(byte))
            && is_secret_cell(text, name.clone(), value.clone())
        {
            findings.add(value.clone(), SECRET, Rank::Position);
        }
    }

    findings.keep_together(header.start..at);
    if at == text.len() {
        findings.hold(header.start, Hold::UntilPause);
    }
}

/// Returns whether `line` starts as the line below a header does.
fn is_rule(line: &[u8]) -> bool {
    let dash = "─".as_bytes();
    matches!(
        line,
        [b'-', b'-', ..] | [b'+' | b'|', b'-', b'-', ..] | [b'|', b' ', b'-', b'-', ..]
    ) || line
        .get(dash.len()..)
        .is_some_and(|rest| rest.starts_with(dash))
}

/// Splits the `line` into its cells, without the spaces around them.
fn cells_of(text: &[u8], line: Range<usize>) -> Vec<Range<usize>> {
    let row = text[..line.end].trim_ascii_end();
    let mut cells = Vec::new();
    let mut start = line.start + runs::leading(&text[line], LONGEST_GAP, is_blank);
    while start < row.len() {
        let mut end = start;
        let next = loop {
            match next_cell(row, end) {
                Some(next) => break next,
                None => end += 1,
            }
        };
        cells.push(start..end);
        start = next.max(start + 1);
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_value_is_masked_in_a_row_a_column_or_a_sentence() {
        for template in [
            "Key        Value\n---        -----\napi_key    <>\n",
            "│ STRIPE_KEY │ <> │ note │\n",
            "secret\t<>\n",
            " id | api_key | note\n----+---------+-----\n  1 | <> | a b\n    | <> |\n(2 rows)\n",
            "+---+\n| user | token |\n+------+-------+\n| ada  | <> |\n+---+\n",
            "Name  Password\n----  --------\nada   <>\n",
            "Your API key is <>.",
            "machine a login b password <>\n",
        ] {
            assert_found(template, VALUE, SECRET);
        }
    }

    #[test]
    fn other_columns_and_aligned_code_stay() {
        assert_left_alone(&format!(
            " id | token\n----+---\n {VALUE} | none\n\n a | {VALUE}\n"
        ));
        assert_left_alone("\tToken      oauth2.Token\n\tPassword   sql.NullString\n");
        assert_left_alone(&format!("the public key is {VALUE}\nkey    {VALUE}\n"));
    }
}
