//! A text buffer of secrets that lives only in memory, with its values hidden until they are asked for.

use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use hushgate_store::text::{self, LineError};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};
use ratatui_textarea::{CursorMove, TextArea};
use zeroize::Zeroizing;

use super::Screen;

const KEYS: &str = "Ctrl+S save   Esc leave   Ctrl+R show or hide values   Ctrl+Z undo";
const GRAMMAR: &str =
    "KEY=VALUE, with no quotes. [folder] starts a scope. Several lines: KEY<<END, the lines, END.";
const DISCARD: &str = "There are unsaved changes. Esc again discards them.";
const GUTTER: u16 = 5;

struct Editor<'t> {
    title: &'t str,
    area: TextArea<'static>,
    is_revealed: bool,
    follows_paste: bool,
    problem: Option<String>,
    top: usize,
}

/// Returns what `save` did, or `None` if the user leaves. After an error of `save`, editing goes on.
pub fn run<T>(
    screen: &mut Screen,
    title: &str,
    text: &str,
    mut save: impl FnMut(&str) -> anyhow::Result<T>,
) -> anyhow::Result<Option<T>> {
    let mut editor = Editor {
        title,
        area: text.split('\n').into(),
        is_revealed: false,
        follows_paste: false,
        problem: None,
        top: 0,
    };
    editor.area.set_hard_tab_indent(true);
    editor.area.move_cursor(CursorMove::Bottom);
    let mut follows_enter = false;
    loop {
        if !event::poll(Duration::from_millis(1))? {
            screen.0.draw(|frame| editor.draw(frame))?;
        }
        let key = match event::read()? {
            Event::Key(key) => key,
            Event::Paste(pasted) => {
                editor.area.insert_str(super::with_line_feeds(&pasted));
                editor.follows_paste = true;
                continue;
            }
            _ => continue,
        };
        editor.follows_paste &= key.code != KeyCode::Enter;
        let was_warned = editor
            .problem
            .take_if(|problem| problem == DISCARD)
            .is_some();
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('s'), true) => match save(&editor.text()) {
                Ok(saved) => return Ok(Some(saved)),
                Err(error) => editor.show(&error),
            },
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true)
                if was_warned || *editor.text() == text =>
            {
                return Ok(None);
            }
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => {
                editor.problem = Some(DISCARD.to_owned())
            }
            (KeyCode::Char('r'), true) => editor.is_revealed ^= true,
            (KeyCode::Char('z'), true) => _ = editor.area.undo(),
            // A line feed, from a terminal that does not mark its pastes.
            (KeyCode::Char('j'), true) if follows_enter => {}
            (KeyCode::Char('j'), true) => editor.area.insert_newline(),
            _ => _ = editor.area.input(key),
        }
        follows_enter = key.code == KeyCode::Enter;
    }
}

impl Editor<'_> {
    fn text(&self) -> Zeroizing<String> {
        self.area.lines().join("\n").into()
    }

    fn show(&mut self, error: &anyhow::Error) {
        if let Some(LineError { line, .. }) = error.downcast_ref() {
            self.area.move_cursor(CursorMove::Jump(
                u16::try_from(line - 1).unwrap_or(u16::MAX),
                0,
            ));
        }
        self.problem = Some(format!("{error:#}"));
    }

    /// With one character for each of the buffer's, so that the cursor's column holds.
    fn shown_lines(&self) -> Vec<String> {
        let lines = self.area.lines();
        let shown = |(number, (line, role)): (usize, (&String, text::Line))| {
            // A key that is being typed has no = yet, but neither has a value that was pasted on a line of its own.
            let is_a_name_so_far = number == self.area.cursor().0
                && !self.follows_paste
                && (line.starts_with('[') || !line.contains(char::is_lowercase));
            let visible = match role {
                _ if self.is_revealed => line.len(),
                // Base64 and its padding.
                text::Line::Pair {
                    key,
                    value: "" | "=",
                } if key.len() >= 16 && key.contains(char::is_lowercase) => 0,
                text::Line::Pair { .. } | text::Line::Comment => {
                    line.find('=').map_or(line.len(), |at| at + 1)
                }
                text::Line::Body(_) => 0,
                text::Line::Stray if !is_a_name_so_far => 0,
                _ => line.len(),
            };
            line[..visible].replace(char::is_control, "␣")
                + &"•".repeat(line[visible..].chars().count())
        };
        lines
            .iter()
            .zip(text::classify(lines.iter().map(String::as_str)))
            .enumerate()
            .map(shown)
            .collect()
    }

    fn draw(&mut self, frame: &mut Frame) {
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(2),
            Constraint::Length(1),
        ];
        let [title, body, message, keys] = Layout::vertical(heights).areas(frame.area());
        let [numbers, body] =
            Layout::horizontal([Constraint::Length(GUTTER), Constraint::Fill(1)]).areas(body);
        let (lines, cursor) = (self.shown_lines(), self.area.cursor());
        self.top = self
            .top
            .min(cursor.0)
            .max((cursor.0 + 1).saturating_sub(body.height.max(1).into()));
        let skipped = (cursor.1 + 1).saturating_sub(body.width.max(1).into());
        let part =
            |line: &String, end: usize| line.chars().take(end).skip(skipped).collect::<String>();
        let visible = || {
            lines
                .iter()
                .zip(1..)
                .skip(self.top)
                .take(body.height.into())
        };

        frame.render_widget(Line::from(self.title).bold().reversed(), title);
        frame.render_widget(
            Paragraph::new(Vec::from_iter(
                visible().map(|(_, number)| format!("{number:4}").into()),
            ))
            .dim(),
            numbers,
        );
        frame.render_widget(
            Paragraph::new(Vec::from_iter(
                visible().map(|(line, _)| part(line, usize::MAX).into()),
            )),
            body,
        );
        let note = self.problem.as_deref().map_or(GRAMMAR.dim(), Stylize::bold);
        frame.render_widget(Paragraph::new(note).wrap(Wrap { trim: true }), message);
        frame.render_widget(Line::from(KEYS).reversed(), keys);
        let column = Span::from(part(&lines[cursor.0], cursor.1)).width() as u16;
        frame.set_cursor_position((
            body.x.saturating_add(column),
            body.y + (cursor.0 - self.top) as u16,
        ));
    }
}
