//! What takes over the terminal.

pub mod board;
pub mod editor;
pub mod prompt;

use std::io::{self, IsTerminal};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use ratatui::DefaultTerminal;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::console::wrong_call;

/// The whole terminal, given back when this is dropped.
pub struct Screen(DefaultTerminal);

impl Screen {
    pub fn open() -> anyhow::Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(wrong_call(
                "this needs a terminal; in a script, use `hushgate secret set` or `import`",
            ));
        }
        // A core dump would put the values on the disk.
        setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                ..getrlimit(Resource::Core)
            },
        )?;
        let screen = Self(ratatui::try_init()?);
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(screen)
    }

    /// Gives the terminal to `work` for a while.
    fn lend<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        execute!(io::stdout(), DisableBracketedPaste, crossterm::cursor::Show)?;
        ratatui::try_restore()?;
        let outcome = work();
        self.0 = ratatui::try_init()?;
        execute!(io::stdout(), EnableBracketedPaste).map(|()| outcome)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

/// Terminals send a paste's line ends as they please.
fn with_line_feeds(pasted: &str) -> String {
    pasted.replace("\r\n", "\n").replace('\r', "\n")
}
