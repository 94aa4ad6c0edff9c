//! Reads a secret from the keyboard without showing it, or from standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{bail, ensure};
use crossterm::event::{self, Event, KeyCode, KeyEvent};
use crossterm::terminal;
use hushgate_core::Secret;
use hushgate_inventory::files;
use zeroize::Zeroizing;

use super::{has_control, with_line_feeds};

/// The process's terminal, wherever its standard streams lead.
const TERMINAL: &str = "/dev/tty";

/// The number of bytes at which piped input is given up. The store has a lower limit of its own.
const INPUT_LIMIT: usize = 1 << 20;

/// The fewest characters in a new passphrase. What was made with a shorter one still opens.
const SHORTEST_PASSPHRASE: usize = 8;

/// How long to wait after Enter. What follows sooner is part of a paste, and must not reach the
/// shell.
const PASTE_GAP: Duration = Duration::from_millis(50);

/// Returns whether there is a terminal to ask on, even if standard input is something else.
pub fn has_terminal() -> bool {
    io::stderr().is_terminal() && File::open(TERMINAL).is_ok()
}

/// Asks for a secret on the terminal, and leaves piped input to the command.
pub fn secret_from_terminal(question: &str) -> anyhow::Result<Secret> {
    Ok(Secret::new(read_typed(question)?.as_str()))
}

/// Reads a secret as [`text`] does.
pub fn secret(question: &str) -> anyhow::Result<Secret> {
    Ok(Secret::new(text(question)?.as_str()))
}

/// Asks for a hidden text, or reads standard input if that is no terminal. It must not be empty.
pub fn text(question: &str) -> anyhow::Result<Zeroizing<String>> {
    let text = if io::stdin().is_terminal() {
        read_typed(question)?
    } else {
        read_piped(io::stdin())?
    };
    ensure!(
        !text.is_empty(),
        "the input is empty, so nothing was changed"
    );
    Ok(text)
}

/// Reads a new passphrase. One that is typed must be typed twice.
pub fn new_passphrase() -> anyhow::Result<Secret> {
    let passphrase = text("A new passphrase: ")?;
    ensure!(
        passphrase.trim().chars().count() >= SHORTEST_PASSPHRASE,
        "a new passphrase needs {SHORTEST_PASSPHRASE} or more characters, so nothing was changed; \
         use several random words"
    );

    if io::stdin().is_terminal() {
        let repeated = read_typed("Once more: ")?;
        ensure!(
            passphrase == repeated,
            "the two differ, so nothing was changed"
        );
    }
    Ok(Secret::new(passphrase.as_str()))
}

/// Reads all of `input` as text, less one line end.
fn read_piped(input: impl Read) -> anyhow::Result<Zeroizing<String>> {
    let mut bytes = Zeroizing::new(Vec::new());
    let length = input.take(INPUT_LIMIT as u64).read_to_end(&mut bytes)?;
    ensure!(length < INPUT_LIMIT, "a value may have 100 KiB");

    let text = files::decode(&bytes);
    ensure!(
        !text.contains(char::REPLACEMENT_CHARACTER),
        "the input is not text; store it as base64"
    );

    let value = text
        .strip_suffix("\r\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(&text);
    Ok(Zeroizing::new(value.to_owned()))
}

/// Asks on the terminal, and returns what is typed or pasted, less the line ends at its end.
fn read_typed(question: &str) -> anyhow::Result<Zeroizing<String>> {
    let mut screen = File::options().write(true).open(TERMINAL)?;

    // The terminal's own line editing would cut a long token short.
    terminal::enable_raw_mode()?;
    let typed = ask_in_raw_mode(&mut screen, question);
    terminal::disable_raw_mode()?;
    writeln!(screen)?;

    let text = Zeroizing::new(with_line_feeds(&typed?));
    Ok(Zeroizing::new(text.trim_end_matches('\n').to_owned()))
}

/// Shows `question`, and collects keys up to a line end after which nothing follows.
fn ask_in_raw_mode(screen: &mut File, question: &str) -> anyhow::Result<Zeroizing<String>> {
    screen.write_all(question.as_bytes())?;

    let mut text = Zeroizing::new(String::new());
    while !text.ends_with(['\r', '\n']) || event::poll(PASTE_GAP)? {
        if let Event::Key(key) = event::read()? {
            apply_key(&mut text, key)?;
        }
    }
    Ok(text)
}

/// Edits `text` as `key` says, or fails if the key gives the prompt up.
fn apply_key(text: &mut String, key: KeyEvent) -> anyhow::Result<()> {
    match (key.code, has_control(key)) {
        (KeyCode::Char('c' | 'd'), true) | (KeyCode::Esc, _) => bail!("nothing was changed"),
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('j'), true) => text.push('\n'),
        (KeyCode::Char('h'), true) | (KeyCode::Backspace, _) => {
            text.pop();
        }
        (KeyCode::Enter, _) => text.push('\r'),
        (KeyCode::Tab, _) => text.push('\t'),
        (KeyCode::Char(typed), false) => text.push(typed),
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::control;

    fn after(start: &str, key: impl Into<KeyEvent>) -> anyhow::Result<String> {
        let mut text = start.to_owned();
        apply_key(&mut text, key.into())?;
        Ok(text)
    }

    #[test]
    fn piped_input_loses_one_line_end_and_nothing_else() {
        let cases = [
            ("a\n", "a"),
            ("a\r\n", "a"),
            ("a\n\n", "a\n"),
            (" a\nb ", " a\nb "),
        ];
        for (input, value) in cases {
            assert_eq!(*read_piped(input.as_bytes()).unwrap(), value);
        }
    }

    #[test]
    fn input_that_is_endless_or_is_no_text_is_refused() {
        let endless = read_piped(io::repeat(b'a')).unwrap_err();
        let binary = read_piped(&b"ab\xff\xc0cd"[..]).unwrap_err();

        assert_eq!(endless.to_string(), "a value may have 100 KiB");
        assert!(binary.to_string().contains("not text"));
    }

    #[test]
    fn keys_edit_the_hidden_text() {
        assert_eq!(after("a", KeyCode::Char('u')).unwrap(), "au");
        assert_eq!(after("a", KeyCode::Tab).unwrap(), "a\t");
        assert_eq!(after("aé", KeyCode::Backspace).unwrap(), "a");
        assert_eq!(after("", control('h')).unwrap(), "");
        assert_eq!(after("abc", control('u')).unwrap(), "");
        assert_eq!(after("a", control('j')).unwrap(), "a\n");
    }

    #[test]
    fn other_keys_add_nothing_to_a_value() {
        assert_eq!(after("a", KeyCode::Left).unwrap(), "a");
        assert_eq!(after("a", control('x')).unwrap(), "a");
    }

    #[test]
    fn a_prompt_can_be_given_up() {
        for key in [control('c'), control('d'), KeyCode::Esc.into()] {
            assert!(after("a", key).is_err());
        }
    }
}
