//! Decides how much of each line the editor shows.
//!
//! A shown line has one character for each of the text's, so that the cursor's column holds.

use hushgate_store::text::{self, Line};

use crate::tui::HIDDEN;

/// The length from which a key with small letters and no value is taken for base64.
const SHORTEST_BASE64: usize = 16;

/// Returns the lines with their values in plain sight.
pub fn revealed(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| shown(line, line.len())).collect()
}

/// Returns the lines with whatever may be a value hidden.
///
/// `typed_row` is the index of the line that the user is typing, as opposed to pasting.
pub fn hidden(lines: &[String], typed_row: Option<usize>) -> Vec<String> {
    let roles = text::classify(lines.iter().map(String::as_str));
    let mut shown_lines = Vec::new();
    for (row, (line, role)) in lines.iter().zip(roles).enumerate() {
        let visible = match role {
            Line::Pair { key, value } if is_padded_base64(key, value) => 0,
            Line::Pair { .. } | Line::Comment => length_before_value(line),
            // A key that is being typed has no = yet, but neither has a value that was pasted on a
            // line of its own.
            Line::Stray if typed_row == Some(row) && is_a_name_so_far(line) => line.len(),
            Line::Stray | Line::Body(_) => 0,
            Line::Blank | Line::Header(_) | Line::Opening { .. } | Line::Closing => line.len(),
        };
        shown_lines.push(shown(line, visible));
    }
    shown_lines
}

/// Returns whether what reads as `key=value` is more likely base64 and its padding.
fn is_padded_base64(key: &str, value: &str) -> bool {
    matches!(value, "" | "=") && key.len() >= SHORTEST_BASE64 && key.contains(char::is_lowercase)
}

/// Returns whether `line` may be the start of a key or of a scope's header.
fn is_a_name_so_far(line: &str) -> bool {
    line.starts_with('[') || !line.contains(char::is_lowercase)
}

/// Returns the length of `line` up to and including its first `=`, or all of it if it has none.
fn length_before_value(line: &str) -> usize {
    match line.find('=') {
        Some(position) => position + 1,
        None => line.len(),
    }
}

/// Returns the first `visible` bytes of `line` without control characters, and dots for the rest.
fn shown(line: &str, visible: usize) -> String {
    let (start, rest) = line.split_at(visible);
    start.replace(char::is_control, "␣") + &HIDDEN.repeat(rest.chars().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        text.split('\n').map(str::to_owned).collect()
    }

    #[test]
    fn a_value_is_hidden_from_the_first_equals_sign_even_in_a_comment() {
        let shown = hidden(&lines("[~/app]\nA=é=b\n# B=old\n# a note"), None);

        assert_eq!(shown, ["[~/app]", "A=•••", "# B=•••", "# a note"]);
    }

    #[test]
    fn a_value_of_several_lines_is_hidden_whatever_they_look_like() {
        let shown = hidden(&lines("KEY<<END\n# a\n[b]\nC=\nEND"), Some(2));

        assert_eq!(shown, ["KEY<<END", "•••", "•••", "••", "END"]);
    }

    #[test]
    fn padded_base64_is_not_shown_as_a_key() {
        for padding in ["=", "=="] {
            let line = "aB3d".repeat(4) + padding;

            assert_eq!(hidden(&lines(&line), Some(0)), ["•".repeat(line.len())]);
        }
        assert_eq!(
            hidden(&lines("A_LONG_NAME_OF_A_KEY="), None),
            ["A_LONG_NAME_OF_A_KEY="]
        );
    }

    #[test]
    fn a_line_without_a_value_shows_only_while_it_is_typed_like_a_name() {
        assert_eq!(hidden(&lines("AB\nCD"), Some(1)), ["••", "CD"]);
        assert_eq!(hidden(&lines("[~/a"), Some(0)), ["[~/a"]);
        assert_eq!(hidden(&lines("aB"), Some(0)), ["••"]);
    }

    #[test]
    fn a_revealed_line_sends_no_control_character() {
        assert_eq!(revealed(&lines("A=b\t\u{1b}c")), ["A=b␣␣c"]);
    }
}
