//! Lays listings out in columns, for a terminal.
//!
//! A cell with text from outside must be made by [`printable`] or by a function of this module,
//! so that no control character reaches the terminal.

use std::fmt::{self, Display};

use hushgate_core::quote::printable;
use serde_json::Value;

/// The length of the longest cell that widens its column.
const WIDEST: usize = 60;

/// What a cell shows when it has nothing to say.
const NOTHING: &str = "-";

/// A heading and rows, which are displayed with their columns aligned.
pub struct Table<const COLUMNS: usize> {
    /// The heading, and then each row.
    lines: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// Returns the table of `rows` under `heading`.
    pub fn new(
        heading: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        let mut lines = vec![heading.map(str::to_owned)];
        lines.extend(rows);
        Self { lines }
    }

    /// Returns the width of each column, in characters.
    fn widths(&self) -> [usize; COLUMNS] {
        let mut widths = [0; COLUMNS];
        for line in &self.lines {
            for (width, cell) in widths.iter_mut().zip(line) {
                let length = cell.chars().count();
                if length <= WIDEST {
                    *width = length.max(*width);
                }
            }
        }
        widths
    }
}

impl<const COLUMNS: usize> Display for Table<COLUMNS> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let widths = self.widths();
        let mut text = String::new();
        for line in &self.lines {
            let mut padded = String::new();
            for (cell, width) in line.iter().zip(widths) {
                padded.push_str(&format!("{cell:width$}  "));
            }
            text.push_str(padded.trim_end());
            text.push('\n');
        }

        // Standard output would make a system call for each line that it is given alone.
        formatter.write_str(&text)
    }
}

/// Returns the cell for a text that may be absent.
pub fn optional_cell(text: Option<&str>) -> String {
    printable(text.unwrap_or(NOTHING))
}

/// Returns the cell for a list, which may be empty.
pub fn list_cell(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut cells = Vec::new();
    for item in items {
        cells.push(printable(&item.to_string()));
    }

    if cells.is_empty() {
        NOTHING.to_owned()
    } else {
        cells.join(", ")
    }
}

/// Returns the cell for JSON of any shape. Only strings and lists of them are shown.
pub fn json_cell(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Array(items) if !items.is_empty() => {
            let cells: Vec<String> = items.iter().map(json_cell).collect();
            cells.join(", ")
        }
        _ => NOTHING.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn laid_out(rows: &[[&str; 2]]) -> String {
        let rows = rows.iter().map(|row| row.map(str::to_owned));
        Table::new(["KEY", "HOST"], rows).to_string()
    }

    #[test]
    fn columns_align_by_characters_and_no_line_ends_in_spaces() {
        let text = laid_out(&[["größer", "a"], ["b", ""]]);

        assert_eq!(text, "KEY     HOST\ngrößer  a\nb\n");
    }

    #[test]
    fn a_very_long_cell_does_not_widen_its_column() {
        let long = "x".repeat(WIDEST + 1);
        let widest = "x".repeat(WIDEST);

        assert_eq!(laid_out(&[[&long, "a"]]), format!("KEY  HOST\n{long}  a\n"));
        assert!(laid_out(&[[&widest, "a"]]).starts_with(&format!("{:WIDEST$}  HOST\n", "KEY")));
    }

    #[test]
    fn what_is_absent_or_is_no_text_shows_as_a_dash() {
        assert_eq!(optional_cell(None), "-");
        assert_eq!(list_cell([""; 0]), "-");
        for value in [json!(null), json!([]), json!(3), json!({"a": "b"})] {
            assert_eq!(json_cell(&value), "-");
        }
    }

    #[test]
    fn a_list_is_joined_by_commas() {
        assert_eq!(list_cell(["a", "b"]), "a, b");
        assert_eq!(json_cell(&json!(["a", ["b"], 3])), "a, b, -");
    }

    #[test]
    fn no_cell_has_a_control_character() {
        let text = "a\u{1b}[2J\nb";
        let cells = [
            optional_cell(Some(text)),
            list_cell([text]),
            json_cell(&json!([text])),
        ];
        for cell in cells {
            assert!(!cell.contains(char::is_control), "{cell:?}");
        }
    }
}
