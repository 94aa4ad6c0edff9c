//! Goes through a text once, and fills in the site of each marker in it.
//!
//! A *statement* is a line, or what lies between two commas inside brackets. A *path* is the digest
//! of all that encloses a statement: its `[section]`, the less indented lines above it, and the
//! text before each open bracket. A marker's *lead* is its statement up to the marker. Its key is
//! made of the path and the lead.

use std::ops::Range;

use memchr::memmem;

use super::{Digest, MarkerSite, urls};

/// How many bytes at the end of a lead, or of a statement, count for its digest.
const LONGEST_KEY: usize = 300;

/// The characters that make a line a comment, at its start.
const COMMENT_SIGNS: &[u8] = b"#;/";

/// The state of the reading, between one line and the next.
pub(super) struct SiteReader<'r> {
    text: &'r [u8],
    sites: &'r mut [MarkerSite],
    /// The indexes of the sites in the previous statement.
    in_previous: Range<usize>,
    /// The indexes of the sites in the current statement so far. The next site is at its end.
    in_current: Range<usize>,
    previous_statement: Digest,
    section: Digest,
    /// The lines that more indented ones belong to, outermost first.
    parents: Vec<Parent>,
    /// The brackets that are open, outermost first.
    brackets: Vec<Bracket>,
}

/// A line such as YAML's `key:`, which the more indented lines below it belong to.
struct Parent {
    indent: usize,
    path_inside: Digest,
}

/// A bracket that has not been closed yet.
struct Bracket {
    path_inside: Digest,
    /// Where the statement starts that the bracket is part of.
    statement_start: usize,
}

/// The state of the reading within one line.
struct LineCursor {
    line: Range<usize>,
    /// The path of the line's statements that are outside all brackets.
    line_path: Digest,
    statement_start: usize,
    at: usize,
    quote: Option<u8>,
    in_comment: bool,
}

impl<'r> SiteReader<'r> {
    /// Returns a reader for `text`, whose markers are `sites`, in order.
    pub fn new(text: &'r [u8], sites: &'r mut [MarkerSite]) -> Self {
        Self {
            text,
            sites,
            in_previous: 0..0,
            in_current: 0..0,
            previous_statement: Digest::default(),
            section: Digest::default(),
            parents: Vec::new(),
            brackets: Vec::new(),
        }
    }

    /// Fills in all the sites.
    pub fn read(mut self) {
        let mut start = 0;
        for line in self.text.split_inclusive(|&byte| byte == b'\n') {
            self.read_line(start..start + line.len());
            start += line.len();
        }
    }

    /// Reads one line. A line that is commented out has the keys that it would otherwise have.
    fn read_line(&mut self, line: Range<usize>) {
        let unindented = self.text[line.clone()].trim_ascii_start();
        let blanks = line.len() - unindented.len();
        let comment_signs = unindented
            .iter()
            .take_while(|byte| COMMENT_SIGNS.contains(byte))
            .count();
        let body = unindented[comment_signs..].trim_ascii();

        let is_comment = comment_signs > 0;
        let shapes_the_file = !is_comment && self.brackets.is_empty() && !body.is_empty();
        if shapes_the_file && matches!(body, [b'[', .., b']']) && !self.has_marker_before(line.end)
        {
            self.section = Digest::of(body);
            self.parents.clear();
            return;
        }

        // YAML lets a list's items stand level with their key.
        let indent = blanks + usize::from(body.starts_with(b"- "));
        let depth = self
            .parents
            .partition_point(|parent| parent.indent < indent);
        let path = self.parents[..depth]
            .last()
            .map_or(self.section, |parent| parent.path_inside);

        let start = line.start + blanks + comment_signs;
        self.read_statements(LineCursor {
            line: start..line.end,
            line_path: path,
            statement_start: start,
            at: start,
            quote: None,
            in_comment: is_comment,
        });

        if shapes_the_file {
            self.parents.truncate(depth);
            let head = without_comment(body);
            if self.brackets.is_empty() && opens_a_block(head) {
                self.parents.push(Parent {
                    indent,
                    path_inside: path.then(head),
                });
            }
        }
    }

    /// Tells whether a marker that has not been read yet starts before `end`.
    fn has_marker_before(&self, end: usize) -> bool {
        self.sites
            .get(self.in_current.end)
            .is_some_and(|site| site.range.start < end)
    }

    /// Reads from `cursor` to the end of its line.
    fn read_statements(&mut self, mut cursor: LineCursor) {
        while cursor.at < cursor.line.end {
            if self.has_marker_before(cursor.at + 1) {
                self.read_marker(&mut cursor);
            } else {
                self.read_byte(&mut cursor);
            }
        }
        self.end_statement(cursor.statement_start..cursor.line.end);
    }

    /// Gives the next site its key and its quote, and moves `cursor` past it.
    fn read_marker(&mut self, cursor: &mut LineCursor) {
        let lead = self.lead(cursor);
        let mut path = self.path(cursor);
        // In `{"name": "A", "value": …}` the key is the statement before.
        if Digest::of(lead) == Digest::of(b"value:") {
            path = path.then_digest(self.previous_statement);
        }

        let site = &mut self.sites[self.in_current.end];
        site.key = path.then(&urls::key_in(lead));
        site.quote = cursor.quote;
        cursor.at = site.range.end;
        self.in_current.end += 1;
    }

    /// Moves `cursor` past one byte, which may start or end a string, a comment or a statement.
    fn read_byte(&mut self, cursor: &mut LineCursor) {
        let byte = self.text[cursor.at];
        let before = self.lead(cursor).last();

        match (cursor.quote, byte) {
            (Some(b'"'), b'\\') => cursor.at += 1,
            (Some(open), _) if byte == open => cursor.quote = None,
            (Some(_), _) => {}
            // An apostrophe in a word opens no string.
            (None, b'\'') if before.is_some_and(u8::is_ascii_alphanumeric) => {}
            (None, b'"' | b'\'' | b'`') => cursor.quote = Some(byte),
            (None, b'#') if before.is_some_and(u8::is_ascii_whitespace) => cursor.in_comment = true,
            _ if cursor.in_comment => {}
            (None, b'{' | b'[' | b'(') => self.open_bracket(byte, cursor),
            (None, b'}' | b']' | b')') => self.close_bracket(cursor),
            (None, b',') if !self.brackets.is_empty() => {
                self.end_statement(cursor.statement_start..cursor.at);
                cursor.statement_start = cursor.at + 1;
            }
            _ => {}
        }
        cursor.at += 1;
    }

    fn open_bracket(&mut self, bracket: u8, cursor: &mut LineCursor) {
        let lead = self.lead(cursor);
        let path = self.path(cursor);
        let opens_a_body = bracket == b'{' && is_signature(lead);

        self.brackets.push(Bracket {
            path_inside: if opens_a_body { path } else { path.then(lead) },
            statement_start: cursor.statement_start,
        });
        cursor.statement_start = cursor.at + 1;
    }

    /// Goes on with the statement outside the bracket, as far as that is on this line.
    fn close_bracket(&mut self, cursor: &mut LineCursor) {
        if let Some(bracket) = self.brackets.pop() {
            cursor.statement_start = bracket.statement_start.max(cursor.line.start);
        }
    }

    /// Gives the sites in `range` their hosts and their neighbours, unless it is blank.
    fn end_statement(&mut self, range: Range<usize>) {
        let statement = &self.text[range];
        if statement.trim_ascii().is_empty() {
            return;
        }
        let digest = Digest::of(end_of(statement));

        for site in &mut self.sites[self.in_previous.clone()] {
            site.next_statement = digest;
        }

        let sites = &mut self.sites[self.in_current.clone()];
        if let Some(first) = sites.first() {
            let hosts = urls::hosts_near(statement, self.text, first.range.start);
            for site in sites {
                site.hosts = hosts;
                site.previous_statement = self.previous_statement;
            }
        }

        self.previous_statement = digest;
        self.in_previous = self.in_current.clone();
        self.in_current.start = self.in_current.end;
    }

    /// Returns the current statement up to `cursor`.
    fn lead(&self, cursor: &LineCursor) -> &'r [u8] {
        end_of(&self.text[cursor.statement_start..cursor.at])
    }

    /// Returns the path of the statement at `cursor`.
    fn path(&self, cursor: &LineCursor) -> Digest {
        self.brackets
            .last()
            .map_or(cursor.line_path, |bracket| bracket.path_inside)
    }
}

/// Returns as much of the end of `text` as counts for a digest.
fn end_of(text: &[u8]) -> &[u8] {
    &text[text.len().saturating_sub(LONGEST_KEY)..]
}

fn without_comment(line: &[u8]) -> &[u8] {
    let end = memmem::find(line, b" #").unwrap_or(line.len());
    line[..end].trim_ascii()
}

/// Tells whether more indented lines belong to `line`, as they do to `key:` or to `<tag a="b">`.
fn opens_a_block(line: &[u8]) -> bool {
    let is_assignment = line.contains(&b'=') && !matches!(line.last(), Some(b':' | b'>'));
    !is_assignment && !is_signature(line)
}

/// Tells whether `head` is that of a function or a condition.
///
/// Such a head is no key, because it may change around a value.
fn is_signature(head: &[u8]) -> bool {
    head.contains(&b')')
}
