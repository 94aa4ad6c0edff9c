//! Writes and reads one owner's secrets as text, for the editor and a plain export.
//!
//! ```text
//! GLOBAL=all of the line, with any quotes and spaces
//!
//! [~/a/scope]
//! SEVERAL_LINES<<END
//! the lines
//! END
//! CONTROL_CHARACTERS:="a JSON string\t"
//! ```
//!
//! The grammar is sandbar's, with two forms that are errors there: `<<` and `:=`.

#[cfg(test)]
mod tests;

use zeroize::Zeroizing;

use crate::{Contents, Entry, GuestId, Invalid, Owner, Scope, Slot};

/// The start of a plain export, whose quotes must not be read as those of `.env`.
pub const HEADING: &str = "# hushgate secrets, format 1";

/// The words between [`HEADING`] and a guest's identity.
const OF_GUEST: &str = ", of the guest ";

/// Returns the first line of an export of `owner`'s secrets.
pub fn heading(owner: &Owner) -> String {
    match owner {
        Some(guest) => format!("{HEADING}{OF_GUEST}{guest}\n"),
        None => format!("{HEADING}\n"),
    }
}

/// Returns the owner that the heading of `export` names.
pub fn owner(export: &str) -> Owner {
    let (_, guest) = export.lines().next()?.split_once(OF_GUEST)?;
    let (name, connection) = guest.trim().split_once('@')?;
    GuestId::new(name, connection).ok()
}

/// A mistake, with the line that has it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {mistake}")]
pub struct LineError {
    /// The number of the line, from 1. For a value of several lines it is the first.
    pub line: usize,
    /// What is wrong there.
    pub mistake: Mistake,
}

/// The reason why a line cannot be read. None quotes the line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    /// The line has none of the grammar's forms.
    #[error("no = here; write KEY=VALUE, or for several lines KEY<<END, the lines, and END")]
    NoValue,
    /// An earlier line sets the same slot.
    #[error("this key is in this scope already")]
    Duplicate,
    /// A value of several lines does not end.
    #[error("the word after << is never on a line of its own")]
    Unclosed,
    /// What follows `:=` is not a JSON string.
    #[error("after := comes a JSON string")]
    NotJson,
    /// The scope, the key or the value cannot be stored.
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// The part that one line plays in the text.
#[derive(Clone, Copy)]
pub enum Line<'t> {
    /// A line of nothing but white space.
    Blank,
    /// A line that starts with `#`.
    Comment,
    /// A `[scope]` line, with the scope of the lines that follow.
    Header(&'t str),
    /// A `KEY=VALUE` line. For `KEY:=VALUE`, the key ends with the colon.
    Pair { key: &'t str, value: &'t str },
    /// A `KEY<<END` line, which starts a value of several lines.
    Opening { key: &'t str },
    /// One line of such a value.
    Body(&'t str),
    /// The line that ends such a value.
    Closing,
    /// A line that has none of these forms.
    Stray,
}

/// Tells what each of `lines` is, so that the editor hides just what [`parse`] takes for a value.
pub fn classify<'t>(lines: impl Iterator<Item = &'t str>) -> impl Iterator<Item = Line<'t>> {
    let mut classifier = Classifier { closing_word: None };
    lines.map(move |line| classifier.classify(line))
}

/// The state that one line leaves for the next.
struct Classifier<'t> {
    /// The word that ends the value of several lines that is being read.
    closing_word: Option<&'t str>,
}

impl<'t> Classifier<'t> {
    fn classify(&mut self, line: &'t str) -> Line<'t> {
        let line = line.trim_end_matches('\r');
        let trimmed = line.trim();

        if let Some(word) = self.closing_word {
            if trimmed != word {
                return Line::Body(line);
            }
            self.closing_word = None;
            return Line::Closing;
        }

        if trimmed.is_empty() {
            return Line::Blank;
        }
        if trimmed.starts_with('#') {
            return Line::Comment;
        }
        if let Some(rest) = trimmed.strip_prefix('[')
            && let Some(scope) = rest.strip_suffix(']')
        {
            return Line::Header(scope.trim());
        }
        if let Some((key, value)) = line.split_once('=') {
            let key = key.trim();
            return Line::Pair { key, value };
        }
        if let Some((key, word)) = trimmed.split_once("<<")
            && !word.is_empty()
        {
            self.closing_word = Some(word.trim());
            return Line::Opening { key: key.trim() };
        }
        Line::Stray
    }
}

/// Reads `text` as the secrets of `owner`, and stops at the first mistake.
pub fn parse(owner: &Owner, text: &str) -> Result<Contents, LineError> {
    let mut parser = Parser {
        owner,
        scope: Scope::default(),
        contents: Contents::default(),
    };

    let mut lines = classify(text.lines()).zip(1..);
    while let Some((line, number)) = lines.next() {
        let following = lines.by_ref().map(|(line, _)| line);
        if let Err(mistake) = parser.read(line, following) {
            return Err(LineError {
                line: number,
                mistake,
            });
        }
    }
    Ok(parser.contents)
}

/// The secrets that have been read so far, and the scope that the next one gets.
struct Parser<'o> {
    owner: &'o Owner,
    scope: Scope,
    contents: Contents,
}

impl Parser<'_> {
    /// Reads `line`, and takes the rest of a value of several lines from `following`.
    fn read<'t>(
        &mut self,
        line: Line<'t>,
        following: impl Iterator<Item = Line<'t>>,
    ) -> Result<(), Mistake> {
        match line {
            Line::Header(scope) => {
                self.scope = Scope::parse(self.owner, scope)?;
                Ok(())
            }
            Line::Pair { key, value } => match key.strip_suffix(':') {
                Some(key) => self.add(key.trim_end(), &json_string(value)?),
                None => self.add(key, value),
            },
            Line::Opening { key } => self.add(key, &body(following)?),
            Line::Stray => Err(Mistake::NoValue),
            Line::Blank | Line::Comment | Line::Body(_) | Line::Closing => Ok(()),
        }
    }

    fn add(&mut self, key: &str, value: &str) -> Result<(), Mistake> {
        let slot = Slot::new(self.owner, &self.scope, key)?;
        let is_duplicate = self.contents.set(slot, Entry::new(value)?);
        if is_duplicate {
            return Err(Mistake::Duplicate);
        }
        Ok(())
    }
}

/// Decodes what follows `:=`. The parser's error is dropped, because it may quote the value.
fn json_string(json: &str) -> Result<Zeroizing<String>, Mistake> {
    serde_json::from_str(json).map_err(|_| Mistake::NotJson)
}

/// Joins the lines of a value, and consumes the line that closes it.
fn body<'t>(lines: impl Iterator<Item = Line<'t>>) -> Result<Zeroizing<String>, Mistake> {
    let mut body = Vec::new();
    for line in lines {
        match line {
            Line::Body(text) => body.push(text),
            _ => return Ok(Zeroizing::new(body.join("\n"))),
        }
    }
    Err(Mistake::Unclosed)
}

/// Returns the secrets of `owner`, with their values, as a text that [`parse`] reads back.
pub fn render(owner: &Owner, contents: &Contents) -> Zeroizing<String> {
    let mut text = Zeroizing::new(String::new());
    let mut scope = &Scope::default();

    for (slot, entry) in contents.of(owner) {
        if slot.scope != *scope {
            scope = &slot.scope;
            push_header(&mut text, scope);
        }
        push_secret(&mut text, &slot.key, entry.expose());
    }
    text
}

fn push_header(text: &mut String, scope: &Scope) {
    if !text.is_empty() {
        text.push('\n');
    }

    text.extend(["[", scope.as_str()]);
    // A header is trimmed when it is read, so a slash protects a space at the end of a name.
    if scope.as_str().ends_with(char::is_whitespace) {
        text.push('/');
    }
    text.push_str("]\n");
}

/// Writes a secret in the plainest form that keeps its value.
fn push_secret(text: &mut String, key: &str, value: &str) {
    text.push_str(key);
    if value.contains(|c: char| c.is_control() && c != '\n') {
        let json = Zeroizing::new(serde_json::Value::from(value).to_string());
        text.extend([":=", &json]);
    } else if value.contains('\n') {
        let word = closing_word_for(value);
        text.extend(["<<", &word, "\n", value, "\n", &word]);
    } else {
        text.extend(["=", value]);
    }
    text.push('\n');
}

/// Returns a word that no line of `value` could be taken for.
fn closing_word_for(value: &str) -> String {
    let mut word = "END".to_owned();
    while value.lines().any(|line| line.trim() == word) {
        word.push('_');
    }
    word
}
