//! Listings for a terminal.

use hushgate_core::quote::printable;
use serde_json::Value;

/// A longer cell does not widen its column.
const WIDEST: usize = 60;

/// No control character reaches the terminal.
pub fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(cell).collect::<Vec<_>>().join(", ")
        }
        _ => "-".to_owned(),
    }
}

pub fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let lines: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let width = |column: usize| {
        lines
            .iter()
            .map(|line| line[column].chars().count())
            .filter(|&width| width <= WIDEST)
            .max()
    };
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let padded = |line: &[String; COLUMNS]| {
        line.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
    };
    lines
        .iter()
        .map(|line| padded(line).trim_end().to_owned() + "\n")
        .collect()
}
