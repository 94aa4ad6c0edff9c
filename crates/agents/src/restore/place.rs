//! Where a marker sits, in terms that survive reformatting: under which key, inside what, next to which hosts.
//!
//! One rough reading serves env files, JSON, YAML, TOML, INI and source code. Where it misreads, the old and the new
//! place differ and the write is refused, which loses nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use hushgate_core::url::UrlParts;
use hushgate_redact::marker;

const LONGEST_KEY: usize = 300;
const LONGEST_URL: usize = 2048;

pub struct Site {
    pub range: Range<usize>,
    pub label: String,
    /// Stands for the enclosing sections and objects, and the key.
    pub key: u64,
    pub hosts: u64,
    pub quote: Option<u8>,
    /// The statements before and after, which tell apart the entries of a list.
    pub neighbours: [u64; 2],
}

pub fn sites(text: &str) -> Vec<Site> {
    let text = text.as_bytes();
    let site = |(range, label): (Range<usize>, &str)| Site {
        range,
        label: label.to_owned(),
        key: 0,
        hosts: 0,
        quote: None,
        neighbours: [0; 2],
    };
    let mut reader = Reader {
        text,
        sites: marker::find(text).map(site).collect(),
        ..Reader::default()
    };
    let mut start = 0;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        reader.line(start..start + line.len());
        start += line.len();
    }
    reader.sites
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t [u8],
    sites: Vec<Site>,
    /// Those of the previous statement, and of the current one so far.
    in_previous: Range<usize>,
    in_statement: Range<usize>,
    previous: u64,
    section: u64,
    /// Lines that more indented ones belong to: the indentation and the path.
    parents: Vec<(usize, u64)>,
    /// Open brackets: the path inside, and the start of the statement outside.
    brackets: Vec<(u64, usize)>,
}

impl Reader<'_> {
    fn line(&mut self, line: Range<usize>) {
        let whole = &self.text[line.clone()];
        let unindented = whole.trim_ascii_start();
        let signs = unindented
            .iter()
            .take_while(|byte| b"#;/".contains(byte))
            .count();
        let body = unindented[signs..].trim_ascii();
        // YAML lets a list's items stand level with their key.
        let indent = whole.len() - unindented.len() + usize::from(body.starts_with(b"- "));
        let is_structure = signs == 0 && self.brackets.is_empty() && !body.is_empty();
        let has_marker = self
            .sites
            .get(self.in_statement.end)
            .is_some_and(|site| site.range.start < line.end);
        if is_structure && matches!(body, [b'[', .., b']']) && !has_marker {
            self.section = digest(0, body);
            return self.parents.clear();
        }
        let ancestors = self.parents.partition_point(|&(parent, _)| parent < indent);
        let path = self.parents[..ancestors]
            .last()
            .map_or(self.section, |&(_, path)| path);
        self.statements(
            line.end - unindented.len() + signs..line.end,
            path,
            signs > 0,
        );
        if is_structure {
            self.parents.truncate(ancestors);
            let body = body[..memchr::memmem::find(body, b" #").unwrap_or(body.len())].trim_ascii();
            let opens_block = !body.contains(&b'=') || matches!(body.last(), Some(b':' | b'>'));
            if self.brackets.is_empty() && opens_block && !is_signature(body) {
                self.parents.push((indent, digest(path, body)));
            }
        }
    }

    fn statements(&mut self, line: Range<usize>, line_path: u64, mut in_comment: bool) {
        let (mut start, mut at, mut quote) = (line.start, line.start, None);
        while at < line.end {
            let path = self.brackets.last().map_or(line_path, |&(path, _)| path);
            let lead = &self.text[start.max(at.saturating_sub(LONGEST_KEY))..at];
            if let Some(site) = self
                .sites
                .get_mut(self.in_statement.end)
                .filter(|site| site.range.start <= at)
            {
                // In `{"name": "A", "value": …}` the key is the statement before.
                let path = if digest(0, lead) == digest(0, b"value:") {
                    digest(path, &self.previous.to_le_bytes())
                } else {
                    path
                };
                (site.key, site.quote, at) =
                    (digest(path, &without_url(lead)), quote, site.range.end);
                self.in_statement.end += 1;
                continue;
            }
            match (quote, self.text[at]) {
                (Some(b'"'), b'\\') => at += 1,
                (Some(open), byte) if byte == open => quote = None,
                (Some(_), _) => {}
                (None, b'\'') if lead.last().is_some_and(u8::is_ascii_alphanumeric) => {}
                (None, byte @ (b'"' | b'\'' | b'`')) => quote = Some(byte),
                (None, b'#') if lead.last().is_some_and(u8::is_ascii_whitespace) => {
                    in_comment = true
                }
                _ if in_comment => {}
                (None, b'{' | b'[' | b'(') => {
                    let is_body = self.text[at] == b'{' && is_signature(lead);
                    self.brackets
                        .push((if is_body { path } else { digest(path, lead) }, start));
                    start = at + 1;
                }
                (None, b'}' | b']' | b')') => {
                    start = self
                        .brackets
                        .pop()
                        .map_or(start, |(_, outside)| outside.max(line.start));
                }
                (None, b',') if !self.brackets.is_empty() => {
                    self.end_statement(start..at);
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        self.end_statement(start..line.end);
    }

    fn end_statement(&mut self, statement: Range<usize>) {
        let statement = &self.text[statement];
        if statement.trim_ascii().is_empty() {
            return;
        }
        let own = digest(0, &statement[statement.len().saturating_sub(LONGEST_KEY)..]);
        self.sites[self.in_previous.clone()]
            .iter_mut()
            .for_each(|site| site.neighbours[1] = own);
        if let Some(first) = self.sites[self.in_statement.clone()].first() {
            // The URL around a marker may have started before a bracket or a comma.
            let word = self.text[..first.range.start]
                .iter()
                .rev()
                .take(LONGEST_URL)
                .take_while(|byte| is_in_url(byte));
            let around = &self.text[first.range.start - word.count()..];
            let hosts = hosts(statement)
                .chain(hosts(url_at(around)))
                .collect::<std::collections::BTreeSet<_>>();
            let hosts = hosts.into_iter().fold(0, digest);
            for site in &mut self.sites[self.in_statement.clone()] {
                (site.hosts, site.neighbours[0]) = (hosts, self.previous);
            }
        }
        self.previous = own;
        self.in_previous = self.in_statement.clone();
        self.in_statement.start = self.in_statement.end;
    }
}

/// A function's or a condition's head is no key: it may change around a value.
fn is_signature(head: &[u8]) -> bool {
    head.contains(&b')')
}

fn is_in_url(byte: &u8) -> bool {
    !matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`' | b'<' | b'>')
}

fn url_at(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .take(LONGEST_URL)
        .take_while(|byte| is_in_url(byte))
        .count()]
}

/// Without their ports.
fn hosts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memmem::find_iter(text, "://").filter_map(|at| {
        let url = url_at(&text[at.checked_sub(1)?..]);
        Some(hushgate_core::url::without_port(
            &url[UrlParts::parse(url)?.host],
        ))
    })
}

/// Inside a URL, what counts is the part that the value fills: the password, a parameter or the path.
fn without_url(lead: &[u8]) -> Vec<u8> {
    let Some(at) =
        memchr::memmem::rfind(lead, b"://").filter(|&at| lead[at..].iter().all(is_in_url))
    else {
        return lead.to_vec();
    };
    let scheme = lead[..at]
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'+')
        .count();
    let rest = &lead[at + 3..];
    let part: &[u8] = match rest.iter().rposition(|byte| b"?&".contains(byte)) {
        Some(parameter) => &rest[parameter + 1..],
        None if rest.contains(&b'/') => b"/",
        None if rest.contains(&b':') => b":",
        None => b"",
    };
    [&lead[..at - scheme], b"://", part].concat()
}

/// Spacing, quotes and `export` make no difference.
fn digest(path: u64, text: &[u8]) -> u64 {
    let text = text.trim_ascii_start();
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    let telling = text
        .strip_prefix(b"export ")
        .unwrap_or(text)
        .iter()
        .filter(|byte| !matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`'));
    telling.for_each(|&byte| hasher.write_u8(byte));
    hasher.finish()
}
