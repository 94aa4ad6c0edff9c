//! Parses INI, of which every program has its own dialect. A line of any other kind is skipped.

use hushgate_core::name;

use crate::spans::{run_length, up_to};
use crate::syntax::document::tree::{Body, Broken, Kind, Node, Text};
use crate::syntax::lines::{Line, lines};
use crate::syntax::spaces;

/// A name of more words is a sentence.
const MOST_WORDS: usize = 3;

/// Parses `file`.
pub fn parse(file: &[u8]) -> Result<Body, Broken> {
    let mut members = Vec::new();
    let mut sections: Vec<(String, Vec<Node>)> = Vec::new();
    // The last setting's name and indentation, since deeper lines go on with its value.
    let mut open: Option<(String, usize)> = None;

    for line in lines(file).filter(|line| !line.is_blank() && !line.is_comment()) {
        if let [b'[', rest @ ..] = line.trimmed {
            let heading = up_to(rest, b"]");
            if heading.len() == rest.len() {
                return Err(Broken(line.span().start));
            }
            let heading = String::from_utf8_lossy(heading.trim_ascii());
            sections.push((heading.into_owned(), Vec::new()));
            open = None;
            continue;
        }

        let settings = sections.last_mut().map_or(&mut members, |(_, last)| last);
        let indentation = run_length(line.written, u8::is_ascii_whitespace);
        if let Some((name, depth)) = &open
            && indentation > *depth
            && is_more_of_a_value(line.trimmed)
        {
            let body = Body::written(line.trimmed, line.span_of(line.trimmed));
            settings.push(Node::new(name, body));
        } else if let Some(setting) = setting_of(&line) {
            open = Some((setting.name.clone(), indentation));
            settings.push(setting);
        }
    }

    for (heading, settings) in sections {
        members.push(Node::new(heading, Body::Map(settings)));
    }
    Ok(Body::Map(members))
}

/// Returns whether `line` is one word that sets nothing. Base64 may end in `=`.
fn is_more_of_a_value(line: &[u8]) -> bool {
    let after_name = &line[up_to(line, b"=").len()..];
    spaces::words(line).count() == 1 && after_name.iter().all(|&byte| byte == b'=')
}

/// Reads `name = value`, `name: value`, or Redis's `name value`.
fn setting_of(line: &Line) -> Option<Node> {
    let first_word = up_to(line.trimmed, b" \t=:");
    let after_word = spaces::trim(&line.trimmed[first_word.len()..]);
    let has_separator = matches!(after_word, [b'=' | b':', ..]);
    if !has_separator && spaces::words(after_word).count() == 1 && !after_word.contains(&b'=') {
        let word = after_word.strip_suffix(b";").unwrap_or(after_word);
        let name = match first_word {
            b"requirepass" => "requirepass.password".into(),
            other => String::from_utf8_lossy(other),
        };
        return Some(node_of(line, &name, word, Kind::Guessed));
    }

    let name = up_to(line.trimmed, b"=:");
    let written = line.trimmed.get(name.len() + 1..)?;
    let name = spaces::trim(name);
    let word_count = spaces::words(name).count();
    if word_count > MOST_WORDS {
        return None;
    }
    let is_sure = word_count == 1 || name::hint(name).is_secret();
    let kind = if is_sure {
        Kind::Written
    } else {
        Kind::Guessed
    };
    Some(node_of(line, &String::from_utf8_lossy(name), written, kind))
}

fn node_of(line: &Line, name: &str, written: &[u8], kind: Kind) -> Node {
    let value = value_of(spaces::trim(written));
    Node::new(
        name,
        Body::Text(Text::new(kind, value, line.span_of(value))),
    )
}

/// Returns `written` without its quotes and its comment.
fn value_of(written: &[u8]) -> &[u8] {
    if let [quote @ (b'"' | b'\''), rest @ ..] = written {
        for end in memchr::memchr_iter(*quote, rest) {
            if matches!(rest[end + 1..].trim_ascii_start(), [] | [b'#' | b';', ..]) {
                return &rest[..end];
            }
        }
    }
    let comment = written
        .windows(2)
        .position(|pair| matches!(pair, [b' ' | b'\t', b'#' | b';']));
    spaces::trim(&written[..comment.unwrap_or(written.len())])
}
