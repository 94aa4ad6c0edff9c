//! What the editor looks like: a title, numbered lines, a message, and the list of keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::{Editor, Notice};

const KEYS: &str = "Ctrl+S save   Esc leave   Ctrl+R show or hide values   Ctrl+Z undo";
const GRAMMAR: &str =
    "KEY=VALUE, with no quotes. [folder] starts a scope. Several lines: KEY<<END, the lines, END.";
const UNSAVED_CHANGES: &str = "There are unsaved changes. Esc again discards them.";

/// The width of the column of line numbers.
const NUMBERS_WIDTH: u16 = 5;
const MESSAGE_HEIGHT: u16 = 2;

impl Editor<'_> {
    /// Draws the whole screen.
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(MESSAGE_HEIGHT),
            Constraint::Length(1),
        ];
        let [title, body, message, keys] = Layout::vertical(heights).areas(frame.area());

        frame.render_widget(Line::from(self.title).bold().reversed(), title);
        self.draw_text(frame, body);
        frame.render_widget(
            Paragraph::new(self.message()).wrap(Wrap { trim: true }),
            message,
        );
        frame.render_widget(Line::from(KEYS).reversed(), keys);
    }

    /// Draws the numbered lines, scrolled so that the cursor is among them.
    fn draw_text(&mut self, frame: &mut Frame, area: Rect) {
        let widths = [Constraint::Length(NUMBERS_WIDTH), Constraint::Fill(1)];
        let [numbers_area, text_area] = Layout::horizontal(widths).areas(area);

        let cursor = self.area.cursor();
        let cursor_row = cursor.0;
        let cursor_column = cursor.1;
        let least_top = least_scroll(cursor_row, text_area.height);
        self.top = self.top.clamp(least_top, cursor_row);
        let left = least_scroll(cursor_column, text_area.width);

        let lines = self.shown_lines();
        let mut numbers = Vec::new();
        let mut texts = Vec::new();
        let rows = lines.iter().enumerate().skip(self.top);
        for (row, line) in rows.take(text_area.height.into()) {
            numbers.push(Line::from(format!("{:4}", row + 1)));
            texts.push(Line::from(line.chars().skip(left).collect::<String>()));
        }
        frame.render_widget(Paragraph::new(numbers).dim(), numbers_area);
        frame.render_widget(Paragraph::new(texts), text_area);

        // Some characters are two cells wide.
        let before_cursor = lines[cursor_row].chars().take(cursor_column).skip(left);
        let indent = Span::from(before_cursor.collect::<String>()).width() as u16;
        let x = text_area.x.saturating_add(indent);
        let y = text_area.y + (cursor_row - self.top) as u16;
        frame.set_cursor_position((x, y));
    }

    /// Returns the notice, or a reminder of the grammar if there is none.
    fn message(&self) -> Span<'_> {
        match &self.notice {
            Some(Notice::NotSaved(reason)) => reason.as_str().bold(),
            Some(Notice::UnsavedChanges) => UNSAVED_CHANGES.bold(),
            None => GRAMMAR.dim(),
        }
    }
}

/// Returns how far a window of `size` cells must scroll to show `position`, at most that far.
fn least_scroll(position: usize, size: u16) -> usize {
    (position + 1).saturating_sub(size.max(1).into())
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    fn screen(text: &str, width: u16, height: u16) -> String {
        let mut editor = Editor::new("Secrets", text);
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| editor.draw(frame)).unwrap();
        terminal.backend().to_string()
    }

    #[test]
    fn the_text_scrolls_to_the_cursor_with_its_values_hidden() {
        let shown = screen("A=one\nB=two\nC=six", 40, 6);

        assert!(shown.contains("   2 B=•••"), "{shown}");
        assert!(shown.contains("   3 C=•••"), "{shown}");
        assert!(!shown.contains("A="), "{shown}");
    }

    #[test]
    fn a_terminal_with_no_room_for_the_text_shows_no_value() {
        for size in 1..6 {
            assert!(!screen("A=one\nB=two", size, size).contains("two"));
        }
    }
}
