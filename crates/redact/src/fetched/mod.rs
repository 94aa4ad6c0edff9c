//! Masks the output of a command that is known to print secrets, such as `vault kv get`.
//!
//! The masker looks for secrets in innocent text. This is the reverse: everything is a secret
//! unless it is a name, a table's frame, an error, or a value that plainly is none.
//!
//! ```text
//! Key         Value                 Key         Value
//! port        5432          →       port        5432
//! password    walrus                password    [REDACTED:fetched]
//! ```
//!
//! It works on what the masker has left, so a known value keeps the marker with its own name.
//! `reader` follows the structure from line to line, `syntax` splits one line, `zone` decides on a
//! value from where it sits, and `looks` judges a text on its own.
//!
//! Security property: no part of a line is shown before the whole line has been judged, except for
//! a prompt.

mod looks;
mod reader;
mod syntax;
#[cfg(test)]
mod tests;
mod zone;

use std::sync::Arc;

use self::reader::Reader;
use crate::{Masker, marker};

/// The label of the marker for a fetched value.
pub const LABEL: &str = "fetched";

/// The longest line that is read. A longer one is masked whole.
const LONGEST_LINE: usize = 32 << 20;

/// How a command lays out what it prints. Each hides more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    /// Settings, of which a few are secret, as `docker inspect` prints them.
    Settings,
    /// The output of a program that was given a secret, and may repeat it.
    Handed,
    /// Terraform's JSON.
    Terraform,
    /// A record with a secret and some facts about it, such as its name and its date.
    Record,
    /// Names with their values.
    Pairs,
    /// Values alone.
    Bare,
}

/// Text that the command or the client is known to print around the values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phrase {
    /// A whole line.
    Line(String),
    /// The start of a line that has no secret.
    Opening(String),
    /// What precedes a value on its line.
    Before(String),
    /// What follows a value on its line.
    After(String),
}

/// What is known of the output of a command that fetches secrets.
#[derive(Clone, Debug)]
pub struct Fetch {
    pub layout: Layout,
    /// The name that a bare value was asked for by, if that name may show it to be a setting.
    pub subject: String,
    /// Whether other programs print too, so that a sentence is more likely theirs than a secret.
    pub is_mixed: bool,
    pub phrases: Vec<Phrase>,
    /// The command's text. An error may repeat its words.
    pub command: String,
}

impl Fetch {
    /// Returns `text` with its fetched values masked, or `None` if nothing changes.
    pub fn changed(self: &Arc<Self>, masker: &Masker, text: &str) -> Option<String> {
        let mut stream = FetchStream::new(self.clone());
        let mut out = Vec::new();
        stream.push(masker, text.as_bytes(), &mut out);
        stream.finish(masker, &mut out);
        (out != text.as_bytes()).then(|| String::from_utf8_lossy(&out).into_owned())
    }
}

/// Masks the fetched values in output that arrives in pieces.
///
/// The `masker` that its methods take tells which values are public or freed.
pub struct FetchStream {
    reader: Reader,
    /// The line so far.
    line: Vec<u8>,
    /// Whether the rest of the line is dropped, because a marker stands for all of it.
    is_dropping: bool,
}

impl FetchStream {
    /// Starts to read the output that `fetch` describes.
    pub fn new(fetch: Arc<Fetch>) -> Self {
        Self {
            reader: Reader::new(fetch),
            line: Vec::new(),
            is_dropping: false,
        }
    }

    /// Takes more input, and appends its whole lines to `out`.
    pub fn push(&mut self, masker: &Masker, input: &[u8], out: &mut Vec<u8>) {
        for piece in input.split_inclusive(|byte| b"\r\n".contains(byte)) {
            let (text, line_end) = match piece {
                [text @ .., end @ (b'\r' | b'\n')] => (text, Some(*end)),
                _ => (piece, None),
            };
            if !self.is_dropping {
                self.line.extend_from_slice(text);
            }
            if self.line.len() > LONGEST_LINE {
                marker::write(LABEL, out);
                self.line.clear();
                self.is_dropping = true;
            }
            if let Some(line_end) = line_end {
                self.finish(masker, out);
                out.push(line_end);
            }
        }
    }

    /// Appends the unfinished line to `out`, if a person may be waiting to answer it.
    pub fn pause(&mut self, masker: &Masker, out: &mut Vec<u8>) {
        if !self.line.is_empty() && self.reader.may_be_prompt(&self.line) {
            self.finish(masker, out);
        }
    }

    /// Ends the line, and appends it to `out`.
    pub fn finish(&mut self, masker: &Masker, out: &mut Vec<u8>) {
        self.reader.write_line(masker, &self.line, out);
        self.line.clear();
        self.is_dropping = false;
    }
}
