//! A form of a few fields, which are typed into or chosen from.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Stylize;
use ratatui::text::Line;
use zeroize::Zeroizing;

use crate::tui::{HIDDEN, has_control};

/// The most dots that a hidden field shows.
const MOST_DOTS: usize = 40;
const LABEL_WIDTH: usize = 12;

/// One line of a form.
pub struct Field {
    label: &'static str,
    input: Input,
}

/// What a field holds.
enum Input {
    /// Text that is shown.
    Text(Zeroizing<String>),
    /// Text that is shown as dots.
    Hidden(Zeroizing<String>),
    /// Words to choose from, of which the first is the chosen one.
    Choice(Vec<String>),
}

impl Field {
    /// Returns an empty field for text.
    pub fn text(label: &'static str) -> Self {
        let input = Input::Text(Zeroizing::default());
        Self { label, input }
    }

    /// Returns an empty field for a secret, which is never shown.
    pub fn hidden(label: &'static str) -> Self {
        let input = Input::Hidden(Zeroizing::default());
        Self { label, input }
    }

    /// Returns a field with the first of `choices` chosen. There must be at least one.
    pub fn choice(label: &'static str, choices: &[&str]) -> Self {
        let input = Input::Choice(choices.iter().map(ToString::to_string).collect());
        Self { label, input }
    }

    /// Returns what was typed or chosen, without spaces around it.
    fn value(&self) -> &str {
        match &self.input {
            Input::Text(text) | Input::Hidden(text) => text.trim(),
            Input::Choice(choices) => choices[0].trim(),
        }
    }

    /// Returns the value as it appears on the screen.
    fn shown(&self) -> String {
        let value = self.value();
        match self.input {
            Input::Text(_) => value.to_owned(),
            Input::Hidden(_) => HIDDEN.repeat(value.chars().count().min(MOST_DOTS)),
            Input::Choice(_) => format!("‹ {value} ›"),
        }
    }

    fn press(&mut self, key: KeyEvent) {
        match &mut self.input {
            Input::Choice(choices) => match key.code {
                KeyCode::Right | KeyCode::Char(' ') => choices.rotate_left(1),
                KeyCode::Left => choices.rotate_right(1),
                _ => {}
            },
            Input::Text(text) | Input::Hidden(text) => match (key.code, has_control(key)) {
                (KeyCode::Backspace, _) => {
                    text.pop();
                }
                (KeyCode::Char('u'), true) => text.clear(),
                (KeyCode::Char(typed), false) => text.push(typed),
                _ => {}
            },
        }
    }
}

/// Fields under a title, one of which takes the keys.
pub struct Form {
    /// The title on the form's frame.
    pub title: String,
    /// The reason why the form was last refused, or an empty text.
    problem: String,
    fields: Vec<Field>,
    /// The index of the field that takes the keys.
    current: usize,
}

impl Form {
    /// Returns a form that starts in the first of `fields`. There must be at least one.
    pub fn new(title: String, fields: Vec<Field>) -> Self {
        Self {
            title,
            problem: String::new(),
            fields,
            current: 0,
        }
    }

    /// Returns the value of the field `label`, which is empty if it was not filled in.
    pub fn value(&self, label: &str) -> &str {
        match self.fields.iter().find(|field| field.label == label) {
            Some(field) => field.value(),
            None => "",
        }
    }

    /// Adds a paste to the current field, without its line ends and other control characters.
    pub fn paste(&mut self, pasted: &str) {
        if let Input::Text(text) | Input::Hidden(text) = &mut self.fields[self.current].input {
            text.extend(pasted.chars().filter(|letter| !letter.is_control()));
        }
    }

    /// Moves to another field, or gives `key` to the current one.
    pub fn press(&mut self, key: KeyEvent) {
        let count = self.fields.len();
        match key.code {
            KeyCode::Tab | KeyCode::Down => self.current = (self.current + 1) % count,
            KeyCode::BackTab | KeyCode::Up => self.current = (self.current + count - 1) % count,
            _ => self.fields[self.current].press(key),
        }
    }

    /// Shows below the fields why the form was refused.
    pub fn show_error(&mut self, error: &anyhow::Error) {
        self.problem = format!("{error:#}");
    }

    /// Returns the lines to draw.
    pub fn lines(&self) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            let text = format!("{:LABEL_WIDTH$}{}", field.label, field.shown());
            if index == self.current {
                lines.push(Line::from(format!("> {text}")).bold());
            } else {
                lines.push(Line::from(format!("  {text}")));
            }
        }

        lines.push(Line::default());
        lines.push(Line::from(self.problem.as_str()).bold());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::control;

    fn form() -> Form {
        let fields = vec![
            Field::text("Name"),
            Field::choice("Size", &["small", "medium", "large"]),
            Field::hidden("Token"),
        ];
        Form::new(String::new(), fields)
    }

    fn press(form: &mut Form, keys: &[KeyCode]) {
        for &key in keys {
            form.press(key.into());
        }
    }

    #[test]
    fn a_hidden_field_shows_only_dots_and_not_too_many() {
        let mut form = form();
        let token = "x".repeat(100);
        press(&mut form, &[KeyCode::Up]);
        form.paste(&token);

        let lines: Vec<String> = form.lines().iter().map(ToString::to_string).collect();

        assert_eq!(form.value("Token"), token);
        assert_eq!(lines[1], "  Size        ‹ small ›");
        assert_eq!(lines[2], format!("> Token       {}", "•".repeat(40)));
    }

    #[test]
    fn a_paste_loses_its_control_characters_and_outer_spaces() {
        let mut form = form();

        form.paste(" a\u{1b}b\tc \r\n");

        assert_eq!(form.value("Name"), "abc");
    }

    #[test]
    fn text_can_be_corrected_and_cleared() {
        let mut form = form();
        press(&mut form, &[KeyCode::Char('u'), KeyCode::Char('x')]);
        press(&mut form, &[KeyCode::Backspace]);
        form.press(control('a'));
        assert_eq!(form.value("Name"), "u");

        form.press(control('u'));
        assert_eq!(form.value("Name"), "");
    }

    #[test]
    fn choices_go_round_and_take_no_text() {
        let mut form = form();
        press(
            &mut form,
            &[KeyCode::Tab, KeyCode::Left, KeyCode::Char('x')],
        );
        form.paste("pasted");
        assert_eq!(form.value("Size"), "large");

        press(&mut form, &[KeyCode::Right, KeyCode::Char(' ')]);
        assert_eq!(form.value("Size"), "medium");
    }

    #[test]
    fn the_first_field_follows_the_last() {
        let mut form = form();

        press(&mut form, &[KeyCode::Tab, KeyCode::Down, KeyCode::Tab]);
        press(&mut form, &[KeyCode::Char('a')]);

        assert_eq!(form.value("Name"), "a");
    }
}
