//! What takes over the terminal: the board, the editor of secrets, and hidden prompts.

pub mod board;
pub mod editor;
pub mod prompt;

use std::io::{self, IsTerminal};

use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, KeyCode, KeyEvent, KeyModifiers,
};
use crossterm::{cursor, execute};
use ratatui::{DefaultTerminal, Frame};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::console::wrong_call;

/// What is shown in place of each character of a hidden value.
const HIDDEN: &str = "•";

/// The whole terminal, which is given back when this is dropped.
pub struct Screen {
    terminal: DefaultTerminal,
}

impl Screen {
    /// Takes over the terminal, or fails if input or output is not one.
    pub fn open() -> anyhow::Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(wrong_call(
                "this needs a terminal; in a script, use `hushgate secret set` or `import`",
            ));
        }
        forbid_core_dumps()?;

        // From here on, a failure drops the screen, which restores the terminal.
        let screen = Self {
            terminal: ratatui::try_init()?,
        };
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(screen)
    }

    /// Shows the frame that `render` draws.
    fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(render)?;
        Ok(())
    }

    /// Gives the terminal to `work`, and takes it over again afterwards.
    fn lend<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        execute!(io::stdout(), DisableBracketedPaste, cursor::Show)?;
        ratatui::try_restore()?;

        let outcome = work();

        self.terminal = ratatui::try_init()?;
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(outcome)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail when the terminal is gone, and then there is nothing to restore.
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

/// Turns core dumps off, because one would put the values on the disk.
fn forbid_core_dumps() -> rustix::io::Result<()> {
    let limit = Rlimit {
        current: Some(0),
        ..getrlimit(Resource::Core)
    };
    setrlimit(Resource::Core, limit)
}

fn has_control(key: KeyEvent) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL)
}

/// Returns whether `key` is Esc or Ctrl+C.
fn is_cancel(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || (key.code == KeyCode::Char('c') && has_control(key))
}

/// Turns each line end of a paste into a line feed. Terminals send them as they please.
fn with_line_feeds(pasted: &str) -> String {
    pasted.replace("\r\n", "\n").replace('\r', "\n")
}

/// Returns the press of `letter` with Ctrl held.
#[cfg(test)]
fn control(letter: char) -> KeyEvent {
    KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_becomes_one_line_feed() {
        assert_eq!(with_line_feeds("a\r\nb\rc\n\r\rd"), "a\nb\nc\n\n\nd");
    }

    #[test]
    fn escape_and_control_c_cancel() {
        assert!(is_cancel(KeyCode::Esc.into()));
        assert!(is_cancel(control('c')));
        assert!(!is_cancel(KeyCode::Char('c').into()));
    }
}
