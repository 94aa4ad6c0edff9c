//! Reads a secret from the keyboard without showing it, or from standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{bail, ensure};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal;
use hushgate_core::Secret;
use hushgate_inventory::files;
use zeroize::Zeroizing;

const LARGEST: u64 = 1 << 20;
/// For a new one only. What was made with a shorter one still opens.
const SHORTEST_PASSPHRASE: usize = 8;
/// What follows Enter sooner than this is part of a paste, and must not reach the shell.
const PASTE_GAP: Duration = Duration::from_millis(50);

pub fn has_terminal() -> bool {
    io::stderr().is_terminal() && File::open("/dev/tty").is_ok()
}

pub fn hidden(question: &str) -> anyhow::Result<Secret> {
    Ok(Secret::new(typed(question)?.as_str()))
}

pub fn secret(question: &str) -> anyhow::Result<Secret> {
    Ok(Secret::new(text(question)?.as_str()))
}

/// From standard input, less one line end, if that is no terminal.
pub fn text(question: &str) -> anyhow::Result<Zeroizing<String>> {
    let text = if io::stdin().is_terminal() {
        typed(question)?
    } else {
        piped()?
    };
    ensure!(
        !text.is_empty(),
        "the input is empty, so nothing was changed"
    );
    Ok(text)
}

pub fn new_passphrase() -> anyhow::Result<Secret> {
    let first = text("A new passphrase: ")?;
    ensure!(
        first.trim().chars().count() >= SHORTEST_PASSPHRASE,
        "a new passphrase needs {SHORTEST_PASSPHRASE} or more characters, so nothing was changed; use several random words"
    );
    ensure!(
        !io::stdin().is_terminal() || first == typed("Once more: ")?,
        "the two differ, so nothing was changed"
    );
    Ok(Secret::new(first.as_str()))
}

fn piped() -> anyhow::Result<Zeroizing<String>> {
    let mut bytes = Zeroizing::new(Vec::new());
    ensure!(
        io::stdin().take(LARGEST).read_to_end(&mut bytes)? < LARGEST as usize,
        "a value may have 100 KiB"
    );
    let text = files::decode(&bytes);
    ensure!(
        !text.contains(char::REPLACEMENT_CHARACTER),
        "the input is not text; store it as base64"
    );
    Ok(text
        .strip_suffix("\r\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(&text)
        .to_owned()
        .into())
}

/// In raw mode, because the terminal's own line editing cuts a long token short.
fn typed(question: &str) -> anyhow::Result<Zeroizing<String>> {
    let mut screen = File::options().write(true).open("/dev/tty")?;
    terminal::enable_raw_mode()?;
    let text = screen
        .write_all(question.as_bytes())
        .map_err(Into::into)
        .and_then(|()| keys());
    terminal::disable_raw_mode()?;
    writeln!(screen)?;
    Ok(super::with_line_feeds(&text?)
        .trim_end_matches('\n')
        .to_owned()
        .into())
}

fn keys() -> anyhow::Result<Zeroizing<String>> {
    let mut text = Zeroizing::new(String::new());
    while !text.ends_with(['\r', '\n']) || event::poll(PASTE_GAP)? {
        let Event::Key(KeyEvent {
            code, modifiers, ..
        }) = event::read()?
        else {
            continue;
        };
        match (code, modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c' | 'd'), true) | (KeyCode::Esc, _) => bail!("nothing was changed"),
            (KeyCode::Char('u'), true) => text.clear(),
            (KeyCode::Char('j'), true) => text.push('\n'),
            (KeyCode::Char('h'), true) | (KeyCode::Backspace, _) => _ = text.pop(),
            (KeyCode::Enter, _) => text.push('\r'),
            (KeyCode::Tab, _) => text.push('\t'),
            (KeyCode::Char(typed), false) => text.push(typed),
            _ => {}
        }
    }
    Ok(text)
}
