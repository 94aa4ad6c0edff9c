//! Lines, comments and quotes, as the readers of credential files share them.

use std::borrow::Cow;
use std::ops::Range;

use super::spaces;
use crate::spans::{run_length, span_of};
use crate::{Endpoint, Endpoints};

/// A line of a file, which may be blank.
///
/// A value is looked for after a lone carriage return too, so that starts a line here. Programs end
/// a line only at a line feed, so hosts are taken from [`Self::for_hosts`].
#[derive(Clone, Copy)]
pub struct Line<'t> {
    file: &'t [u8],
    /// The line as a program reads it, if one starts here.
    whole: Option<&'t [u8]>,
    /// The line with its indentation, but without its line end.
    pub written: &'t [u8],
    /// The line without the spaces around it.
    pub trimmed: &'t [u8],
}

/// Lists the lines of `file`, but for empty ones.
pub fn lines(file: &[u8]) -> impl Iterator<Item = Line<'_>> {
    file.split(|&byte| byte == b'\n')
        .map(|whole| whole.strip_suffix(b"\r").unwrap_or(whole))
        .filter(|whole| !whole.is_empty())
        .flat_map(move |whole| {
            let mut unclaimed = Some(whole);
            whole.split(|&byte| byte == b'\r').map(move |written| Line {
                file,
                whole: unclaimed.take(),
                written,
                trimmed: spaces::trim(written),
            })
        })
}

impl<'t> Line<'t> {
    /// Returns where this line is in its file.
    pub fn span(&self) -> Range<usize> {
        self.span_of(self.written)
    }

    /// Returns where `part`, which was sliced from this line, is in the file.
    pub fn span_of(&self, part: &[u8]) -> Range<usize> {
        span_of(self.file, part)
    }

    /// Returns whether the line has nothing but spaces.
    pub fn is_blank(&self) -> bool {
        self.trimmed.is_empty()
    }

    /// Returns whether the line is commented out.
    pub fn is_comment(&self) -> bool {
        matches!(self.trimmed, [b'#' | b';', ..])
    }

    /// Returns the line without the signs that make it a comment.
    pub fn uncommented(&self) -> &'t [u8] {
        let signs = run_length(self.trimmed, |byte| b"#; \t".contains(byte));
        spaces::trim(&self.trimmed[signs..])
    }

    /// Returns the line as a program reads it, to take a host from, unless that began earlier.
    ///
    /// It keeps any invisible character, since a program finds no host behind one either.
    pub fn for_hosts(&self) -> Option<Cow<'t, str>> {
        self.whole.map(String::from_utf8_lossy)
    }
}

/// Lists the servers that the lines of `file` which are a [`strict_setting`] name.
pub fn every_server(
    file: &[u8],
    name: &str,
    separator: char,
    read: impl Fn(&str) -> Endpoint,
) -> Endpoints {
    lines(file)
        .filter_map(|line| strict_setting(&line.for_hosts()?, name, separator).map(&read))
        .collect()
}

/// Returns the entry that `line` has, or had before it was commented out.
pub fn entry_of(line: &str) -> &str {
    line.trim().trim_start_matches(['#', ';', ' '])
}

/// Returns the value that `line` gives to exactly `name`, if it is that setting and is in force.
///
/// A comment after the value stays in it, so that such a line names no host.
pub fn strict_setting<'l>(line: &'l str, name: &str, separator: char) -> Option<&'l str> {
    let (key, value) = line.split_once(separator)?;
    if key.trim() != name {
        return None;
    }
    Some(value.trim().trim_matches(['"', '\'']))
}

/// Returns `value` without the pair of quotes around it, if it has one.
pub fn unquote(value: &[u8]) -> &[u8] {
    match value {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside,
        _ => value,
    }
}

/// Returns `written` without the backslashes that escape the byte after them.
pub fn without_backslashes(written: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(written.len());
    let mut bytes = written.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            value.push(byte);
        } else if let Some(escaped) = bytes.next() {
            value.push(escaped);
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_parts_lines() {
        let spans: Vec<_> = lines(b"a\r\n b\rc\n\nd").map(|line| line.span()).collect();
        assert_eq!(spans, [0..1, 3..5, 6..7, 9..10]);
    }

    #[test]
    fn only_a_line_feed_starts_a_line_that_may_name_a_host() {
        let for_hosts: Vec<_> = lines(b"a\rb\r\nc").map(|line| line.for_hosts()).collect();
        assert_eq!(for_hosts, [Some("a\rb".into()), None, Some("c".into())]);
    }

    #[test]
    fn a_host_is_taken_only_from_its_exact_setting() {
        assert_eq!(strict_setting(" host = 'a' ", "host", '='), Some("a"));
        for line in ["# host = a", "ghost = a", "HOST = a", "host"] {
            assert_eq!(strict_setting(line, "host", '='), None, "{line}");
        }
    }
}
