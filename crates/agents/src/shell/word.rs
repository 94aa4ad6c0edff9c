//! Expands words as far as the script itself tells their values.

use tree_sitter::Node;

use super::statement::{Reader, children, field, source};
use super::{Origins, Place, Word};

/// Keeps the elements of an array apart in its text.
pub const BETWEEN_ELEMENTS: &str = "\u{1f}";
/// Starts the name that stands for the output of a substitution.
const OUTPUT: &str = "_output_";
const LONGEST_TEXT: usize = 256 << 10;
const MOST_VARIABLES: usize = 256;

impl Word {
    pub fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            origins: Origins::new(),
        }
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            origins: self.origins.clone(),
        }
    }

    pub fn append(&mut self, other: Self) {
        if self.text.len() + other.text.len() <= LONGEST_TEXT {
            self.text += &other.text;
        }
        self.origins.extend(other.origins);
    }

    pub fn join(words: &[Self], separator: &str) -> Self {
        let mut joined = Self::default();
        for (number, word) in words.iter().enumerate() {
            joined.append(Self::literal(if number == 0 { "" } else { separator }));
            joined.append(word.clone());
        }
        joined
    }
}

/// The names after each `$` or `${` that is not escaped.
pub fn variable_names(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices('$')
        .filter(|&(at, _)| !text[..at].ends_with('\\'));
    let names = starts.map(|(at, _)| text[at + 1..].trim_start_matches('{'));
    names.filter_map(|rest| {
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
    })
}

impl Reader {
    /// The words that `node` becomes.
    pub fn words(&mut self, node: Node, text: &str) -> Vec<Word> {
        let word = self.word(node, text);
        let is_split = source(node, text).starts_with('$') && !source(node, text).starts_with("$'");
        let pieces = word
            .text
            .split(|c: char| BETWEEN_ELEMENTS.contains(c) || (is_split && c.is_whitespace()));
        pieces
            .filter(|piece| !is_split || !piece.is_empty())
            .map(|piece| word.with_text(piece))
            .collect()
    }

    pub fn word(&mut self, node: Node, text: &str) -> Word {
        let written = source(node, text);
        let inside = |opening: usize| {
            written
                .get(opening..written.len().saturating_sub(1))
                .unwrap_or_default()
        };
        self.nested(|this| match node.kind() {
            "raw_string" => Word::literal(inside(1)),
            "ansi_c_string" => Word::literal(&inside(2).replace("\\n", "\n").replace("\\'", "'")),
            "string" => {
                let range = node.start_byte() + 1..node.end_byte().saturating_sub(1);
                this.interpolated(node, range, text, "$`\"\\\n")
            }
            "concatenation" | "command_name" | "translated_string" => {
                this.joined(&children(node), text)
            }
            "array" => {
                let elements: Vec<Word> = children(node)
                    .iter()
                    .map(|element| this.word(*element, text))
                    .collect();
                Word::join(&elements, BETWEEN_ELEMENTS)
            }
            "simple_expansion" => this.variable(written.trim_start().trim_start_matches('$')),
            "expansion" => this.expansion(node, text),
            "process_substitution" if written.starts_with('>') => Word::literal("/dev/fd/63"),
            "command_substitution" | "process_substitution" => this.substitution(node, text),
            _ => Word::literal(&unescaped(written, None)),
        })
    }

    pub fn joined(&mut self, nodes: &[Node], text: &str) -> Word {
        let words: Vec<Word> = nodes.iter().map(|node| self.word(*node, text)).collect();
        Word::join(&words, "")
    }

    pub fn here_document(&mut self, node: Node, text: &str) -> Word {
        let part = |kind: &str| {
            children(node)
                .into_iter()
                .find(|child| child.kind() == kind)
        };
        let Some(body) = part("heredoc_body") else {
            return Word::default();
        };
        if part("heredoc_start")
            .is_some_and(|start| source(start, text).contains(['\'', '"', '\\']))
        {
            return Word::literal(source(body, text));
        }
        let mut word = self.interpolated(body, body.byte_range(), text, "$`\\\n");
        // The parser overlooks backticks here, and an expansion at the start of an indented line.
        for name in variable_names(source(body, text)) {
            word.origins.extend(self.variable(name).origins);
        }
        for command in source(body, text)
            .replace("\\`", "")
            .split('`')
            .skip(1)
            .step_by(2)
        {
            word.origins.extend(
                self.in_subshell(|this| this.text(command, &Word::default()))
                    .origins,
            );
        }
        word
    }

    fn interpolated(
        &mut self,
        node: Node,
        range: std::ops::Range<usize>,
        text: &str,
        escapable: &str,
    ) -> Word {
        let plain = |range| {
            Word::literal(&unescaped(
                text.get(range).unwrap_or_default(),
                Some(escapable),
            ))
        };
        let (mut word, mut at) = (Word::default(), range.start);
        for part in children(node)
            .into_iter()
            .filter(|part| !part.kind().ends_with("_content"))
        {
            // The parser counts the blanks before a `$` as part of it.
            let start = part.end_byte() - source(part, text).trim_start().len();
            word.append(plain(at..start));
            word.append(self.word(part, text));
            at = part.end_byte();
        }
        word.append(plain(at..range.end));
        word
    }

    fn substitution(&mut self, node: Node, text: &str) -> Word {
        let parts = children(node);
        let output = match (
            &parts[..],
            parts.first().map(|first| field(*first, "destination")),
        ) {
            // `$(<file)`
            ([only], Some(names)) if only.kind() == "file_redirect" => {
                let name = self.joined(&names, text);
                let origins = self.script.file(&self.directory, &name.text);
                self.unknown(origins)
            }
            _ => self.in_subshell(|this| this.each(&parts, text, &Word::default())),
        };
        if node.kind() == "process_substitution" {
            return output.with_text("/dev/fd/63");
        }
        output.with_text(output.text.trim_end_matches('\n'))
    }

    fn expansion(&mut self, node: Node, text: &str) -> Word {
        let (written, parts) = (source(node, text).trim_start(), children(node));
        let Some((subject, rest)) = parts.split_first() else {
            return self.unknown(Origins::new());
        };
        let name = source(
            subject.child_by_field_name("name").unwrap_or(*subject),
            text,
        );
        let (value, operand) = (self.variable(name), self.joined(rest, text));
        let operator = text
            .get(subject.end_byte()..node.end_byte())
            .unwrap_or_default()
            .trim_start_matches(':');
        match (written.as_bytes().get(2), operator.as_bytes().first()) {
            (Some(b'#'), _) => self.unknown(Origins::new()),
            (Some(b'!'), _) if value.text.contains('$') => {
                self.unknown([Place::Environment.into()].into())
            }
            (Some(b'!'), _) => self.variable(&value.text),
            (_, Some(b'+')) => operand,
            (_, Some(b'}' | b'?')) => value,
            (_, Some(b'-' | b'=')) if value.text == format!("${{{name}}}") => Word {
                text: format!("${{{name}:-{}}}", operand.text),
                origins: &value.origins | &operand.origins,
            },
            _ => self.unknown(&value.origins | &operand.origins),
        }
    }

    pub fn variable(&self, name: &str) -> Word {
        let output = || {
            self.outputs
                .get(name.strip_prefix(OUTPUT)?.parse::<usize>().ok()?)
                .cloned()
        };
        self.variables
            .get(if name == "*" { "@" } else { name })
            .cloned()
            .unwrap_or_else(|| Word {
                text: format!("${{{name}}}"),
                origins: output()
                    .unwrap_or_else(|| [Place::Variable(name.to_owned()).into()].into()),
            })
    }

    /// Text that only running the script would tell. It keeps its origins even if `eval` reads it again.
    pub fn unknown(&mut self, origins: Origins) -> Word {
        self.outputs.push(origins.clone());
        Word {
            text: format!("${{{OUTPUT}{}}}", self.outputs.len() - 1),
            origins,
        }
    }

    pub fn assignment(&mut self, node: Node, text: &str) -> (String, Word) {
        let target = node.child_by_field_name("name").unwrap_or(node);
        let name = source(target.child_by_field_name("name").unwrap_or(target), text);
        let value = self.joined(&field(node, "value"), text);
        let is_added =
            target.kind() == "subscript" || node.child(1).is_some_and(|sign| sign.kind() == "+=");
        let is_list = target.kind() == "subscript"
            || field(node, "value")
                .iter()
                .any(|value| value.kind() == "array");
        let separator = if is_list { BETWEEN_ELEMENTS } else { "" };
        (
            name.to_owned(),
            if is_added {
                Word::join(&[self.variable(name), value], separator)
            } else {
                value
            },
        )
    }

    pub fn assign(&mut self, name: &str, mut value: Word) {
        if self.is_uncertain {
            let old = self.variable(name);
            value.origins.extend(old.origins);
            if self.variables.contains_key(name) && old.text != value.text {
                value = self.unknown(value.origins);
            }
        }
        if self.variables.len() < MOST_VARIABLES {
            self.variables.insert(name.to_owned(), value);
        } else {
            self.script.is_unclear = true;
        }
    }

    /// For one command alone.
    pub fn with_variables(
        &mut self,
        values: Vec<(String, Word)>,
        read: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        let before: Vec<_> = values
            .into_iter()
            .map(|(name, value)| (self.variables.insert(name.clone(), value), name))
            .collect();
        let output = read(self);
        for (value, name) in before.into_iter().rev() {
            match value {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        output
    }
}

/// A backslash escapes the characters in `escapable`, or without that any.
fn unescaped(text: &str, escapable: Option<&str>) -> String {
    let (mut plain, mut characters) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(character) = characters.next() {
        let is_escaped =
            |next: &char| character == '\\' && escapable.is_none_or(|some| some.contains(*next));
        match characters.next_if(is_escaped) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}
