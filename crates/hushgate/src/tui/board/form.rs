//! A few fields to fill in.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Stylize;
use ratatui::text::Line;
use zeroize::Zeroizing;

pub struct Field {
    label: &'static str,
    text: Zeroizing<String>,
    is_hidden: bool,
    choices: Vec<String>,
}

impl Field {
    pub fn text(label: &'static str) -> Self {
        Self {
            label,
            text: Zeroizing::default(),
            is_hidden: false,
            choices: Vec::new(),
        }
    }

    pub fn hidden(label: &'static str) -> Self {
        Self {
            is_hidden: true,
            ..Self::text(label)
        }
    }

    pub fn choice<'c>(label: &'static str, choices: impl IntoIterator<Item = &'c str>) -> Self {
        Self {
            choices: choices.into_iter().map(str::to_owned).collect(),
            ..Self::text(label)
        }
    }

    fn value(&self) -> &str {
        self.choices.first().unwrap_or(&self.text).trim()
    }
}

pub struct Form {
    pub title: String,
    pub problem: String,
    fields: Vec<Field>,
    current: usize,
}

impl Form {
    pub fn new(title: String, fields: Vec<Field>) -> Self {
        Self {
            title,
            problem: String::new(),
            fields,
            current: 0,
        }
    }

    /// `None` if it is empty.
    pub fn get(&self, label: &str) -> Option<&str> {
        self.fields
            .iter()
            .find(|field| field.label == label)
            .map(Field::value)
            .filter(|value| !value.is_empty())
    }

    pub fn paste(&mut self, text: &str) {
        self.fields[self.current]
            .text
            .extend(text.chars().filter(|c| !c.is_control()));
    }

    pub fn press(&mut self, key: KeyEvent) {
        let (count, field) = (self.fields.len(), &mut self.fields[self.current]);
        match key.code {
            KeyCode::Tab | KeyCode::Down => self.current = (self.current + 1) % count,
            KeyCode::BackTab | KeyCode::Up => self.current = (self.current + count - 1) % count,
            KeyCode::Right | KeyCode::Char(' ') if !field.choices.is_empty() => {
                field.choices.rotate_left(1)
            }
            KeyCode::Left if !field.choices.is_empty() => field.choices.rotate_right(1),
            KeyCode::Backspace => _ = field.text.pop(),
            KeyCode::Char('u') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                field.text.clear()
            }
            KeyCode::Char(typed) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                field.text.push(typed)
            }
            _ => {}
        }
    }

    pub fn lines(&self) -> Vec<Line<'_>> {
        let line = |(number, field): (usize, &Field)| {
            let shown = match field.value() {
                value if field.is_hidden => "•".repeat(value.chars().count().min(40)),
                value if !field.choices.is_empty() => format!("‹ {value} ›"),
                value => value.to_owned(),
            };
            let line = Line::from(format!(
                "{} {:12}{shown}",
                if number == self.current { ">" } else { " " },
                field.label
            ));
            if number == self.current {
                line.bold()
            } else {
                line
            }
        };
        self.fields
            .iter()
            .enumerate()
            .map(line)
            .chain([Line::default(), Line::from(self.problem.as_str()).bold()])
            .collect()
    }
}
