//! An editor for a text of secrets.
//!
//! Security property: the text lives only in memory, and its values are hidden on the screen until
//! the user asks to see them. [`hiding`] decides what is hidden.

mod draw;
mod hiding;

use std::mem;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent};
use hushgate_store::text::LineError;
use ratatui_textarea::{CursorMove, TextArea};
use zeroize::Zeroizing;

use super::{Screen, has_control, is_cancel, with_line_feeds};

/// How long the keys must pause before the screen is drawn, so that a paste is not drawn key by
/// key.
const PAUSE_BEFORE_DRAWING: Duration = Duration::from_millis(1);

/// Lets the user edit `text`. Returns what `save` returned, or `None` if the user leaves.
///
/// An error of `save` is shown, and editing goes on.
pub fn run<T>(
    screen: &mut Screen,
    title: &str,
    text: &str,
    mut save: impl FnMut(&str) -> anyhow::Result<T>,
) -> anyhow::Result<Option<T>> {
    let mut editor = Editor::new(title, text);
    loop {
        if !event::poll(PAUSE_BEFORE_DRAWING)? {
            screen.draw(|frame| editor.draw(frame))?;
        }

        match event::read()? {
            Event::Paste(pasted) => editor.paste(&pasted),
            Event::Key(key) => match editor.press(key) {
                Next::Edit => {}
                Next::Leave => return Ok(None),
                Next::Save => match save(&editor.text()) {
                    Ok(saved) => return Ok(Some(saved)),
                    Err(error) => editor.show_error(&error),
                },
            },
            _ => {}
        }
    }
}

/// The text that is being edited, and how it is shown.
struct Editor<'t> {
    title: &'t str,
    /// The text as it was at the start.
    original: &'t str,
    area: TextArea<'static>,
    /// Whether the user has asked to see the values.
    is_revealed: bool,
    /// Whether something was pasted since the last Enter.
    follows_paste: bool,
    /// Whether the last key was Enter.
    follows_enter: bool,
    notice: Option<Notice>,
    /// The index of the first line on the screen.
    top: usize,
}

/// A message below the text.
#[derive(Debug, PartialEq)]
enum Notice {
    /// The reason why the text was not saved.
    NotSaved(String),
    /// The warning that leaving would discard changes. It lasts for one key.
    UnsavedChanges,
}

/// What to do after a key.
#[derive(Debug, PartialEq)]
enum Next {
    Edit,
    Save,
    Leave,
}

impl<'t> Editor<'t> {
    /// Returns an editor with the values hidden, and the cursor on the last line.
    fn new(title: &'t str, text: &'t str) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_hard_tab_indent(true);
        area.move_cursor(CursorMove::Bottom);
        Self {
            title,
            original: text,
            area,
            is_revealed: false,
            follows_paste: false,
            follows_enter: false,
            notice: None,
            top: 0,
        }
    }

    fn text(&self) -> Zeroizing<String> {
        Zeroizing::new(self.area.lines().join("\n"))
    }

    fn paste(&mut self, pasted: &str) {
        self.area.insert_str(with_line_feeds(pasted));
        self.follows_paste = true;
    }

    /// Acts on a key, and returns what is left for the caller to do.
    fn press(&mut self, key: KeyEvent) -> Next {
        let is_enter = key.code == KeyCode::Enter;
        let follows_enter = mem::replace(&mut self.follows_enter, is_enter);
        if is_enter {
            self.follows_paste = false;
        }

        let was_warned = self.notice == Some(Notice::UnsavedChanges);
        if was_warned {
            self.notice = None;
        }
        if is_cancel(key) {
            if was_warned || *self.text() == self.original {
                return Next::Leave;
            }
            self.notice = Some(Notice::UnsavedChanges);
            return Next::Edit;
        }

        match (key.code, has_control(key)) {
            (KeyCode::Char('s'), true) => return Next::Save,
            (KeyCode::Char('r'), true) => self.is_revealed = !self.is_revealed,
            (KeyCode::Char('z'), true) => {
                self.area.undo();
            }
            // This is a line feed, from a terminal that does not mark its pastes. After Enter, it
            // is the second half of one line end.
            (KeyCode::Char('j'), true) => {
                if !follows_enter {
                    self.area.insert_newline();
                }
            }
            _ => {
                self.area.input(key);
            }
        }
        Next::Edit
    }

    /// Shows why the text was not saved, and goes to the line at fault if there is one.
    fn show_error(&mut self, error: &anyhow::Error) {
        if let Some(LineError { line, .. }) = error.downcast_ref() {
            let row = u16::try_from(line - 1).unwrap_or(u16::MAX);
            self.area.move_cursor(CursorMove::Jump(row, 0));
        }
        self.notice = Some(Notice::NotSaved(format!("{error:#}")));
    }

    /// Returns the lines as they appear on the screen.
    fn shown_lines(&self) -> Vec<String> {
        let lines = self.area.lines();
        if self.is_revealed {
            return hiding::revealed(lines);
        }

        let typed_row = if self.follows_paste {
            None
        } else {
            Some(self.area.cursor().0)
        };
        hiding::hidden(lines, typed_row)
    }
}

#[cfg(test)]
mod tests {
    use hushgate_store::text;

    use super::*;
    use crate::tui::control;

    fn type_in(editor: &mut Editor, text: &str) {
        for letter in text.chars() {
            editor.press(KeyCode::Char(letter).into());
        }
    }

    #[test]
    fn values_show_only_between_two_presses_of_control_r() {
        let mut editor = Editor::new("", "KEY=abc");
        assert_eq!(editor.shown_lines(), ["KEY=•••"]);

        editor.press(control('r'));
        assert_eq!(editor.shown_lines(), ["KEY=abc"]);

        editor.press(control('r'));
        assert_eq!(editor.shown_lines(), ["KEY=•••"]);
    }

    #[test]
    fn a_paste_in_capitals_is_hidden_though_a_typed_name_is_not() {
        let mut editor = Editor::new("", "");
        editor.paste("ABC123");
        assert_eq!(editor.shown_lines(), ["••••••"]);

        editor.press(KeyCode::Enter.into());
        type_in(&mut editor, "KEY");
        assert_eq!(editor.shown_lines(), ["••••••", "KEY"]);
    }

    #[test]
    fn an_unchanged_text_is_left_at_once() {
        let mut editor = Editor::new("", "KEY=abc\n");
        type_in(&mut editor, "A");
        editor.press(control('z'));

        assert_eq!(editor.press(KeyCode::Esc.into()), Next::Leave);
    }

    #[test]
    fn changes_are_discarded_only_by_two_cancels_in_a_row() {
        let mut editor = Editor::new("", "");
        type_in(&mut editor, "A");
        assert_eq!(editor.press(KeyCode::Esc.into()), Next::Edit);

        editor.press(KeyCode::Left.into());
        assert_eq!(editor.notice, None);

        assert_eq!(editor.press(KeyCode::Esc.into()), Next::Edit);
        assert_eq!(editor.press(control('c')), Next::Leave);
    }

    #[test]
    fn an_unmarked_paste_keeps_its_lines_and_tabs() {
        let mut editor = Editor::new("", "");
        type_in(&mut editor, "A=1");
        editor.press(KeyCode::Enter.into());
        editor.press(control('j'));
        type_in(&mut editor, "B=");
        editor.press(KeyCode::Tab.into());
        editor.press(control('j'));

        assert_eq!(editor.press(control('s')), Next::Save);
        assert_eq!(*editor.text(), "A=1\nB=\t\n");
    }

    #[test]
    fn a_mistake_moves_the_cursor_and_is_no_warning_to_leave_on() {
        let mut editor = Editor::new("", "A=1\nstray\n");
        type_in(&mut editor, "B=2");
        let mistake = text::parse(&None, &editor.text()).err().unwrap();

        editor.show_error(&mistake.into());

        assert_eq!(editor.area.cursor().0, 1);
        assert_eq!(editor.press(KeyCode::Esc.into()), Next::Edit);
    }
}
